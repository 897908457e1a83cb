"""Make the EP likelihood accurate where the posterior is: enough sweeps, and its bias taken out."""

from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

import numpy as np
from numpy.linalg import norm

from ..kernels.boxes import accurate_slopes, corrected_log_probabilities
from ..kernels.likelihoods import FullLikelihood
from ..model.target import Target
from .modes import Mode, ascend

_SWEEPS = (2, 3, 4, 6, 9)
_GRADIENT_ERROR = 0.1  # in standard deviations: about the energy error that it adds to a NUTS trajectory
_ROUNDING_ERROR = 0.005  # likewise; the Hessian is a difference of gradients
_HARMLESS_BIAS = 1.0  # nats over all persons; it changes by a small part of that across the posterior
_LONGEST_MOVE = 3.0  # times the length of a Newton step
_NEARLY_SINGULAR = 0.03  # the least eigenvalue of a correlation matrix


def ep_overshoot(mode: Mode, cores: int | None = 1) -> float:
    """Return the nats by which EP overstates the likelihood at a nearly singular mode; 0 at any other.

    As a correlation nears ±1, EP's probabilities sum to more than one, which raises false modes.
    """
    target = mode.target
    if not target.uses_ep:
        return 0.0
    state = target.layout.forward(mode.free, target.sample.covariates)[1]
    factors = state.item_correlations, state.occasion_correlations
    if min(np.linalg.eigvalsh(own).min() for own in factors) > _NEARLY_SINGULAR:
        return 0.0
    with np.errstate(invalid="ignore"):
        bias = target.ep_bias(mode.free, cores)[0]
    return max(-bias, 0.0) if np.isfinite(bias) else target.sample.n_persons


def accurate_log_likelihood(target: Target, free: np.ndarray, cores: int | None) -> float:
    """Return the full log-likelihood with EP's error taken out; minus infinity where that is not possible."""
    sample = target.sample
    at = target.layout.forward(free, sample.covariates)[0]
    with np.errstate(invalid="ignore"):
        log_boxes = sum(corrected_log_probabilities(sample.codes, *at[1:], cores, sample.frequencies))
        scores = np.logaddexp.reduce(at.log_weights + log_boxes, axis=1)
    return float(np.nan_to_num(sample.frequencies @ scores, nan=-np.inf))


def with_enough_sweeps(mode: Mode, cores: int | None) -> Mode:
    """Take the fewest sweeps whose gradient one more step on the ladder hardly changes.

    They run in single precision if that hardly changes it either.
    """
    if not mode.target.uses_ep:
        return mode
    sample = mode.target.sample

    def with_ep(sweeps: int, single: bool = True) -> Target:
        likelihood = FullLikelihood(sample.codes, sample.frequencies, sweeps, cores, single)
        return replace(mode.target, likelihood=likelihood)

    @cache
    def gradient(sweeps: int, single: bool = True) -> np.ndarray:
        return with_ep(sweeps, single)(mode.free)[1] @ mode.whitening

    sweeps = next(
        (few for few, more in pairwise(_SWEEPS) if norm(gradient(more) - gradient(few)) < _GRADIENT_ERROR),
        _SWEEPS[-1],
    )
    single = bool(norm(gradient(sweeps, False) - gradient(sweeps)) < _ROUNDING_ERROR)
    return replace(mode, target=with_ep(sweeps, single))


def accurate_mode(mode: Mode, cores: int | None) -> np.ndarray:
    """Return where the mode would be if EP made no error. All draws are then moved as far.

    Adding EP's error to the target instead would do the same nearby, but raise false modes far away.
    """
    target, free = mode.target, mode.free
    layout, sample, likelihood = target.layout, target.sample, target.likelihood
    if not (target.uses_ep and isinstance(likelihood, FullLikelihood)):
        return free
    for _ in range(3):
        bias, log_boxes = target.ep_bias(free, cores)
        if abs(bias) < _HARMLESS_BIAS:
            break
        at, state = layout.forward(free, sample.covariates)
        slopes = accurate_slopes(likelihood, at, log_boxes, cores)
        accurate = layout.add_prior(free, sample.covariates, at, state, slopes)[1]
        pull = float(norm(accurate @ mode.whitening))
        tilted = partial(_tilted, target, free, accurate - target(free)[1], abs(bias))
        moved = ascend(tilted, free, mode.whitening, 50, 0.05)[0]
        if not norm(np.linalg.solve(mode.whitening, moved - free)) < _LONGEST_MOVE * pull:
            return free + mode.whitening @ (accurate @ mode.whitening)  # it left the peak: take Newton's step
        free = moved
        if pull < 0.7:
            break
    return free


def _tilted(
    target: Target, centre: np.ndarray, slope: np.ndarray, reach: float, free: np.ndarray
) -> tuple[float, np.ndarray]:
    """The target plus what EP misses: linear near `centre`, and never more than `reach`."""
    value, gradient = target(free)
    share = np.tanh(slope @ (free - centre) / reach)
    return value + reach * share, gradient + (1.0 - share**2) * slope
