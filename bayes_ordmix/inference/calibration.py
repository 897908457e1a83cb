"""The curvature adjustment (Ribatet, Cooley & Davison, 2012) for pairwise and survey-weighted targets.

With H the sensitivity, J the covariance of the summed scores and P the prior's precision, the raw
posterior has covariance (H + P)⁻¹ but its centre varies by (H + P)⁻¹ (J + P) (H + P)⁻¹. Along the
axes that diagonalise both, the ratio of the two is λ, and the posterior is stretched by √λ.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtrit

from ..data import OrdinalData
from ..data.sampling_units import SamplingUnits
from ..model.target import Target
from .curvature import prior_precision, score_covariance
from .modes import Mode

_PRIOR_CLUSTERS = 5.0  # the weight, in clusters, of the design effect's average over directions


@dataclass(frozen=True)
class Stretch:
    """Axes that whiten the raw posterior around `raw_centre`, and the factor √λ along each.

    The calibrated posterior lies around `centre`, which differs only by EP's correction.
    """

    centre: np.ndarray
    raw_centre: np.ndarray
    axes: np.ndarray
    factors: np.ndarray
    cluster_effect: float = 1.0  # the design effect of clusters and strata, averaged over directions

    def apply(self, positions: np.ndarray, power: int = 1) -> np.ndarray:
        """Return the free parameters at whitened positions.

        Power 1 gives the calibrated posterior and 0 the raw one. Power -1 gives the points at which a
        person's own term tells how a refit without that person would move the calibrated posterior.
        """
        return (self.centre if power else self.raw_centre) + (positions * self.factors**power) @ self.axes.T


def needs_calibration(likelihood: str, data: OrdinalData) -> bool:
    return likelihood == "pairwise" or any(
        part is not None for part in (data.weights, data.cluster, data.strata)
    )


def stretch_from(centre: np.ndarray, whitening: np.ndarray, variability: np.ndarray) -> Stretch:
    """Solve (J + P) v = λ (H + P) v, given a whitening of H + P and the `variability` J + P."""
    ratios, rotation = np.linalg.eigh(whitening.T @ variability @ whitening)
    return Stretch(centre, centre, whitening @ rotation, np.sqrt(np.maximum(ratios, 1e-6)))


def calibrate(mode: Mode, data: OrdinalData, rng: np.random.Generator) -> Stretch:
    """Return the stretch that gives the posterior its sampling variance; all ones if it has it already."""
    if not needs_calibration(mode.target.likelihood.name, data):
        return Stretch(mode.free, mode.free, mode.whitening, np.ones(len(mode.free)))
    scores = score_covariance(mode.target, mode.free, mode.target.sample.squared_weights(data), rng)
    effect = 1.0
    if data.cluster is not None or data.strata is not None:
        design, degrees = _design_covariance(mode.target, mode.free, data)
        # Few clusters leave most directions unseen; those get the average design effect.
        whiten = mode.whitening
        effect = np.sum(whiten * (design @ whiten)) / np.sum(whiten * (scores @ whiten))
        scores = (degrees * design + _PRIOR_CLUSTERS * effect * scores) / (degrees + _PRIOR_CLUSTERS)
        scores *= (stdtrit(degrees + _PRIOR_CLUSTERS, 0.95) / ndtri(0.95)) ** 2  # J itself is an estimate
    variability = scores + prior_precision(mode.target.layout, mode.free)
    return replace(stretch_from(mode.free, mode.whitening, variability), cluster_effect=float(effect))


def _design_covariance(target: Target, free: np.ndarray, data: OrdinalData) -> tuple[np.ndarray, int]:
    """Return J between clusters within strata, drawn with replacement, and its degrees of freedom."""
    pattern_of_row = target.sample.pattern_of_row
    rows = np.flatnonzero(pattern_of_row >= 0)
    units = SamplingUnits(data, rows)
    entries = target.sample.row_weights(data)[rows], (units.unit_of_row, pattern_of_row[rows])
    membership = sparse.csc_array(entries, shape=(len(units.copies), len(target.sample.codes)))
    totals = np.zeros((len(units.copies), len(free)))
    for patterns, gradients in target.pattern_gradients(free):
        totals += membership[:, patterns] @ gradients
    return units.covariance_of_totals(totals.T), units.degrees
