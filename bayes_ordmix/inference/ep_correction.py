"""Make an approximate likelihood accurate where the posterior is: enough sweeps, and its bias taken out."""

from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

import numpy as np
from numpy.linalg import norm

from ..core.target import Target
from .modes import Mode, ascend

_SWEEPS = (2, 3, 4, 6, 9)
_GRADIENT_ERROR = 0.1  # in standard deviations: about the energy error that it adds to a NUTS trajectory
_ROUNDING_ERROR = 0.005  # likewise; the Hessian is a difference of gradients
_HARMLESS_BIAS = 1.0  # nats over all persons; it changes by a small part of that across the posterior
_MOST_CORRECTED = 50_000  # patterns; they show the error of all
_LONGEST_MOVE = 3.0  # times the length of a Newton step
_NEARLY_SINGULAR = 0.03  # the least eigenvalue of a correlation matrix


def ep_bias(mode: Mode, cores: int | None = 1) -> float:
    """Return the nats that the engine misses at a mode."""
    engine = mode.target.engine
    return engine.correction(mode.target.mixture(mode.free), cores).bias if engine.approximate else 0.0


def ep_overshoot(mode: Mode, cores: int | None = 1) -> float:
    """Return the nats by which EP overstates the likelihood at a nearly singular mode; 0 at any other.

    As a correlation nears ±1, EP's probabilities sum to more than one, which raises false modes.
    """
    target = mode.target
    if not target.engine.approximate:
        return 0.0
    if target.mixture(mode.free).correlations.least_eigenvalue() > _NEARLY_SINGULAR:
        return 0.0
    bias = ep_bias(mode, cores)
    return max(-bias, 0.0) if np.isfinite(bias) else target.patterns.n_persons


def accurate_log_likelihood(target: Target, free: np.ndarray, cores: int | None) -> float:
    """Return the full log-likelihood with EP's error taken out; minus infinity where that is not possible."""
    scores = target.engine.correction(target.mixture(free), cores, for_total=True).classify()[0]
    return float(np.nan_to_num(target.patterns.frequencies @ scores, nan=-np.inf))


def with_enough_sweeps(mode: Mode) -> Target:
    """Take the fewest sweeps whose gradient one more step on the ladder hardly changes.

    They run in single precision if that hardly changes it either.
    """
    if not mode.target.engine.approximate:
        return mode.target

    def with_effort(sweeps: int, single: bool = True) -> Target:
        return replace(mode.target, engine=mode.target.engine.with_effort(sweeps, single))

    @cache
    def gradient(sweeps: int, single: bool = True) -> np.ndarray:
        return with_effort(sweeps, single)(mode.free)[1] @ mode.whitening

    sweeps = next(
        (few for few, more in pairwise(_SWEEPS) if norm(gradient(more) - gradient(few)) < _GRADIENT_ERROR),
        _SWEEPS[-1],
    )
    return with_effort(sweeps, bool(norm(gradient(sweeps, False) - gradient(sweeps)) < _ROUNDING_ERROR))


def accurate_mode(mode: Mode, cores: int | None) -> np.ndarray:
    """Return where the mode would be if EP made no error. All draws are then moved as far.

    Adding EP's error to the target instead would do the same nearby, but raise false modes far away.
    """
    target, free = mode.target, mode.free
    if not target.engine.approximate:
        return free
    some = replace(target.on(target.patterns.thinned(_MOST_CORRECTED, np.random.default_rng(0))), flat=True)
    scale = target.patterns.n_persons / some.patterns.n_persons
    for _ in range(3):
        mixture, state = some.parameterization.forward(free, some.patterns.covariates)
        correction = some.engine.correction(mixture, cores)
        if not (reach := scale * abs(correction.bias)) >= _HARMLESS_BIAS:
            break
        missed = scale * (some.parameterization.backward(state, correction.slopes())[0] - some(free)[1])
        accurate = target(free)[1] + missed
        pull = float(norm(accurate @ mode.whitening))
        tilted = partial(_tilted, target, free, missed, reach)
        moved = ascend(tilted, free, mode.whitening, 50, 0.05)[0]
        if not norm(np.linalg.solve(mode.whitening, moved - free)) < _LONGEST_MOVE * pull:
            return free + mode.whitening @ (accurate @ mode.whitening)  # it left the peak: take Newton's step
        free = moved
        if pull < 0.7 * np.sqrt(scale):
            break
    return free


def _tilted(
    target: Target, centre: np.ndarray, slope: np.ndarray, reach: float, free: np.ndarray
) -> tuple[float, np.ndarray]:
    """The target plus what EP misses: linear near `centre`, and never more than `reach`."""
    value, gradient = target(free)
    share = np.tanh(slope @ (free - centre) / reach)
    return value + reach * share, gradient + (1.0 - share**2) * slope
