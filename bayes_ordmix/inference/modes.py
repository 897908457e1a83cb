"""The climb from one point to a posterior mode."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from ..core.target import Target
from .curvature import exact_whitening, information_whitening, rough_whitening

_MOST_ROUNDS = 12
_MOST_FOR_NEWTON = 2500  # parameters; outer products precondition a pairwise target poorly
_SLOW_HESSIAN = 12.0  # nominal seconds


@dataclass(frozen=True)
class Mode:
    """A local maximum of a target, with a matrix that whitens the target around it."""

    target: Target
    free: np.ndarray
    value: float
    whitening: np.ndarray
    is_peak: bool = False  # the whitening comes from a Hessian that is negative definite, at a flat point

    def points(self, positions: np.ndarray) -> np.ndarray:
        """Return the free parameters at whitened positions."""
        return self.free + positions @ self.whitening.T


def ascend(
    target: Callable[[np.ndarray], tuple[float, np.ndarray]],
    free: np.ndarray,
    whitening: np.ndarray,
    steps: int,
    tolerance: float,
) -> tuple[np.ndarray, float, bool]:
    """Run L-BFGS in whitened coordinates; return the point, its value and whether it is flat."""

    def objective(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = target(free + whitening @ position)
        if not np.isfinite(value + gradient.sum()):
            return 1e300, np.zeros_like(position)
        return -value, -(gradient @ whitening)

    options = {
        "maxiter": steps,
        "maxls": 8,
        "ftol": 0.0,
        "gtol": tolerance / np.sqrt(len(free)),
        "maxcor": 20,
    }
    found = minimize(objective, np.zeros(len(free)), jac=True, method="L-BFGS-B", options=options)
    return free + whitening @ found.x, -float(found.fun), found.status == 0


def climb(
    target: Target, free: np.ndarray, tolerance: float = 0.1, rounds: int = _MOST_ROUNDS, steps: int = 30
) -> Mode:
    """Climb to a mode in rounds, each with a fresh chart and preconditioner.

    It stops where the gradient's length is `tolerance`, in standard deviations, or a round gains as little.
    """
    value = -np.inf
    pairwise = target.engine.composite
    for number in range(rounds):
        chart, free = target.parameterization.recentred(free)
        target = replace(target, parameterization=chart)
        whitening = rough_whitening(target, free)
        if pairwise and number > 0 and len(free) < _MOST_FOR_NEWTON:
            whitening = exact_whitening(target, free, whitening)[0]
        before = value
        free, value, flat = ascend(target, free, whitening, steps + 10 * number, tolerance)
        if chart.has_collapsed(free):  # the density rises for ever that way
            break
        if value - before < tolerance**2 or (
            flat and (number > 0 or not pairwise) and chart.recentred(free)[0] is chart
        ):
            break
    return Mode(target, free, value, whitening)


def settle(mode: Mode, cores: int | None = 1) -> Mode:
    """Refine a mode with its Hessian, which then whitens it."""
    target, free, whitening, is_peak = mode.target, mode.free, mode.whitening, False
    if target.parameterization.has_collapsed(free):
        return mode
    if not target.engine.composite and target.engine.seconds * len(free) > _SLOW_HESSIAN:
        whitening = information_whitening(target, free)
        is_peak = True
    else:
        for _ in range(6):
            whitening, is_peak = exact_whitening(target, free, whitening, cores)
            start = free
            free = ascend(target, free, whitening, 50, 1e-3)[0]
            if is_peak and np.linalg.norm(np.linalg.solve(whitening, free - start)) < 1.0:
                break
    value, gradient = target(free)
    return Mode(target, free, value, whitening, is_peak and bool(np.linalg.norm(gradient @ whitening) < 1.0))
