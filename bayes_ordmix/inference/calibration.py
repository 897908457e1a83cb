"""The curvature adjustment (Ribatet, Cooley & Davison, 2012) for pairwise and survey-weighted likelihoods.

With H the likelihood's curvature and J the covariance of the summed scores, the likelihood is J H⁻¹ times
too sure of itself. It is stretched by √λ along the axes that solve (J + P) v = λ (H + P) v. The prior's
precision P makes λ one wherever the data say nothing. The prior itself is never stretched.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from ..core.engine import Engine
from ..core.parameterization import Parameterization
from ..core.stretch import Stretch
from ..core.target import Target
from ..data import OrdinalData
from ..data.sampling_units import SamplingUnits
from .curvature import inverse_root, score_covariance
from .modes import Mode, ascend

_PRIOR_CLUSTERS = 5.0  # the weight, in clusters, of the design effect's average over directions
_LEAST_SHARE = 0.5  # of the curvature; where the likelihood has less, its own peak is too uncertain to seek


def needs_calibration(engine: Engine, data: OrdinalData) -> bool:
    return engine.composite or any(part is not None for part in (data.weights, data.cluster, data.strata))


def calibrated(mode: Mode, data: OrdinalData, rng: np.random.Generator) -> Mode:
    """Return the mode of the posterior whose likelihood has its sampling variance."""
    if not needs_calibration(mode.target.engine, data):
        return mode
    scores, effect = score_variability(mode, data, rng)
    stretch, whitening = stretch_at(mode, scores, mode.target.parameterization)
    target = replace(mode.target, stretch=replace(stretch, cluster_effect=effect))
    free, value, _ = ascend(target, mode.free, whitening, 30, 0.02)
    return Mode(target, free, value, whitening, mode.is_peak)


def score_variability(mode: Mode, data: OrdinalData, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return J under the survey design, and the mean design effect of its clusters and strata."""
    scores = score_covariance(mode.target, mode.free, mode.target.patterns.squared_weights(data), rng)
    if data.cluster is None and data.strata is None:
        return scores, 1.0
    design, degrees = _design_covariance(mode.target, mode.free, data)
    # Few clusters leave most directions unseen; those get the average design effect.
    whiten = mode.whitening
    effect = float(np.sum(whiten * (design @ whiten)) / np.sum(whiten * (scores @ whiten)))
    scores = (degrees * design + _PRIOR_CLUSTERS * effect * scores) / (degrees + _PRIOR_CLUSTERS)
    return scores * (stdtrit(degrees + _PRIOR_CLUSTERS, 0.95) / ndtri(0.95)) ** 2, effect  # J is an estimate


def stretch_at(mode: Mode, scores: np.ndarray, prior: Parameterization) -> tuple[Stretch, np.ndarray]:
    """Return the stretch, given J at a raw mode, and a matrix that whitens the calibrated posterior."""
    precision, whitening = prior.prior_precision(mode.free), mode.whitening
    ratios, rotation = np.linalg.eigh(whitening.T @ (scores + precision) @ whitening)
    axes, factors = whitening @ rotation, np.sqrt(np.maximum(ratios, 1e-6))

    by_prior = axes.T @ precision @ axes  # along the axes, H + P is the identity
    shares, directions = np.linalg.eigh(np.eye(len(axes)) - by_prior)
    slope = -prior.log_prior(mode.free, False)[1] @ axes @ directions  # the likelihood's, at a mode
    centre = mode.free + axes @ (directions @ (slope / np.maximum(shares, _LEAST_SHARE)))
    roots = directions * np.sqrt(np.maximum(shares, 1e-9))
    stretch = Stretch(centre, axes, factors, (roots**2).sum(axis=1))
    roots /= stretch.widening[:, None]
    return stretch, axes @ inverse_root(roots @ roots.T + np.diag(stretch.narrowing) + by_prior)


def _design_covariance(target: Target, free: np.ndarray, data: OrdinalData) -> tuple[np.ndarray, int]:
    """Return J between clusters within strata, drawn with replacement, and its degrees of freedom."""
    pattern_of_row = target.patterns.pattern_of_row
    rows = np.flatnonzero(pattern_of_row >= 0)
    units = SamplingUnits(data, rows)
    entries = target.patterns.row_weights(data)[rows], (units.unit_of_row, pattern_of_row[rows])
    membership = sparse.csc_array(entries, shape=(len(units.copies), len(target.patterns.codes)))
    totals = np.zeros((len(units.copies), len(free)))
    for patterns, gradients in target.pattern_gradients(free):
        totals += membership[:, patterns] @ gradients
    return units.covariance_of_totals(totals.T), units.degrees
