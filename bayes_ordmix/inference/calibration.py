"""The curvature adjustment (Ribatet, Cooley & Davison, 2012) for pairwise and survey-weighted targets.

With H the sensitivity, J the covariance of the summed scores and P the prior's precision, the raw
posterior has covariance (H + P)⁻¹ but its centre varies by (H + P)⁻¹ (J + P) (H + P)⁻¹. Along the
axes that diagonalise both, the ratio of the two is λ, and the posterior is stretched by √λ.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from ..data import OrdinalData
from ..model.sample import row_frequencies
from .curvature import prior_precision, score_covariance
from .modes import Mode
from .target import Target

_PRIOR_CLUSTERS = 5.0  # the weight, in clusters, of the design effect's average over directions


@dataclass(frozen=True)
class Stretch:
    """Axes that whiten the raw posterior around `centre`, and the factor √λ along each."""

    centre: np.ndarray
    axes: np.ndarray
    factors: np.ndarray

    def apply(self, positions: np.ndarray, power: int = 1) -> np.ndarray:
        """Return the free parameters at whitened positions.

        Power 1 gives the calibrated posterior and 0 the raw one. Power -1 gives the points at which a
        person's own term tells how a refit without that person would move the calibrated posterior.
        """
        return self.centre + (positions * self.factors**power) @ self.axes.T


def needs_calibration(likelihood: str, data: OrdinalData) -> bool:
    return likelihood == "pairwise" or any(
        part is not None for part in (data.weights, data.cluster, data.strata)
    )


def stretch_from(centre: np.ndarray, whitening: np.ndarray, variability: np.ndarray) -> Stretch:
    """Solve (J + P) v = λ (H + P) v, given a whitening of H + P and the `variability` J + P."""
    ratios, rotation = np.linalg.eigh(whitening.T @ variability @ whitening)
    return Stretch(centre, whitening @ rotation, np.sqrt(np.maximum(ratios, 1e-6)))


def calibrate(mode: Mode, data: OrdinalData, rng: np.random.Generator) -> Stretch:
    """Return the stretch that gives the posterior its sampling variance; all ones if it has it already."""
    if not needs_calibration(mode.target.likelihood.name, data):
        return Stretch(mode.free, mode.whitening, np.ones(len(mode.free)))
    scores = score_covariance(mode.target, mode.free, mode.target.sample.squared_weights(data), rng)
    if data.cluster is not None or data.strata is not None:
        design, degrees = _design_covariance(mode.target, mode.free, data)
        # Few clusters leave most directions unseen; those get the average design effect.
        whiten = mode.whitening
        effect = np.sum(whiten * (design @ whiten)) / np.sum(whiten * (scores @ whiten))
        scores = (degrees * design + _PRIOR_CLUSTERS * effect * scores) / (degrees + _PRIOR_CLUSTERS)
        scores *= (stdtrit(degrees + _PRIOR_CLUSTERS, 0.95) / ndtri(0.95)) ** 2  # J itself is an estimate
    return stretch_from(mode.free, mode.whitening, scores + prior_precision(mode.target.layout, mode.free))


def _design_covariance(target: Target, free: np.ndarray, data: OrdinalData) -> tuple[np.ndarray, int]:
    """Return J between clusters within strata, drawn with replacement, and its degrees of freedom."""
    pattern_of_row, weights = target.sample.pattern_of_row, row_frequencies(data)
    rows = np.repeat(np.arange(len(weights)), data.counts)
    units = (
        np.arange(len(rows))
        if data.cluster is None
        else np.unique(data.cluster[rows], return_inverse=True)[1]
    )
    strata = np.zeros(units.max() + 1, int)
    if data.strata is not None:
        strata[units] = np.unique(data.strata[rows], return_inverse=True)[1]
    used = pattern_of_row[rows] >= 0  # the others still count as units, with a score of zero
    entries = (weights[rows] / data.counts[rows])[used], (units[used], pattern_of_row[rows][used])
    membership = sparse.csc_array(entries, shape=(len(strata), len(target.sample.codes)))
    totals = np.zeros((len(strata), len(free)))
    for patterns, gradients in target.pattern_gradients(free):
        totals += membership[:, patterns] @ gradients

    sizes = np.bincount(strata)
    centres = np.zeros((len(sizes), len(free)))
    np.add.at(centres, strata, totals)
    centres /= sizes[:, None]
    centres[sizes == 1] = totals.mean(axis=0)  # a lone cluster is compared with all the others
    totals -= centres[strata]
    totals *= np.sqrt(sizes / np.maximum(sizes - 1, 1))[strata, None]
    return totals.T @ totals, int(np.maximum(sizes - 1, 1).sum())
