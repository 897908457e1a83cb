"""Make the EP likelihood accurate where the posterior is: enough sweeps, and its bias taken out."""

from dataclasses import replace

import numpy as np

from ..kernels.boxes import accurate_slopes
from ..kernels.likelihoods import FullLikelihood
from .modes import Mode, ascend
from .target import Tilt

_SWEEPS = (2, 3, 4, 6, 9)
_GRADIENT_ERROR = 0.1  # in standard deviations: about the energy error that it adds to a NUTS trajectory
_HARMLESS_BIAS = 1.0  # nats over all persons; it changes by a small part of that across the posterior
_TRUSTED_SDS = 2.5  # the correction rises no further than it does across the posterior


def refine(mode: Mode, cores: int | None) -> Mode:
    """Return the mode of the corrected target. Other likelihoods need nothing and pass through."""
    if not mode.target.uses_ep:
        return mode
    return _remove_bias(_choose_sweeps(mode, cores), cores)


def _choose_sweeps(mode: Mode, cores: int | None) -> Mode:
    """Take the fewest sweeps whose gradient one more step on the ladder hardly changes."""
    sample = mode.target.sample
    targets = [
        replace(mode.target, likelihood=FullLikelihood(sample.codes, sample.frequencies, n, cores))
        for n in _SWEEPS
    ]
    chosen, gradient = targets[0], targets[0](mode.free)[1]
    for finer in targets[1:]:
        finer_gradient = finer(mode.free)[1]
        if np.linalg.norm((finer_gradient - gradient) @ mode.whitening) < _GRADIENT_ERROR:
            break
        chosen, gradient = finer, finer_gradient
    return replace(mode, target=chosen)


def _remove_bias(mode: Mode, cores: int | None) -> Mode:
    """Add to the target a term whose slope is the accurate gradient less EP's, at the mode."""
    target, free = mode.target, mode.free
    layout, sample, likelihood = target.layout, target.sample, target.likelihood
    assert isinstance(likelihood, FullLikelihood)
    for _ in range(3):
        bias, log_boxes = target.ep_bias(free, cores)
        if abs(bias) < _HARMLESS_BIAS:
            break
        at, state = layout.forward(free, sample.covariates)
        accurate = layout.log_prior(free)[1]
        layout.backward(
            accurate[None], sample.covariates, at, state, accurate_slopes(likelihood, at, log_boxes, cores)
        )
        slope = accurate - mode.target(free)[1]
        target = replace(target, tilt=Tilt(free, slope, abs(bias), abs(bias)))
        pull = np.linalg.norm(target(free)[1] @ mode.whitening)
        free = ascend(target, free, mode.whitening, 50, 0.05)[0]
        spread = float(np.linalg.norm(slope @ mode.whitening))  # the line's SD over the posterior
        target = replace(target, tilt=Tilt(free, slope, abs(bias), min(abs(bias), _TRUSTED_SDS * spread)))
        if pull < 1.0:
            break
    return replace(mode, target=target, free=free)
