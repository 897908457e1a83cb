"""Which classes are separate groups, and which only describe the shape of one group.

A mixture buys a class for any misfit, so two sets of classes count as separate groups only if

- a deep gap lies between them, or
- their difference is a fair share of all that the items have in common, and either there is a gap, or the
  difference does not lie along the dimensions on which persons vary within classes anyway.
"""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr

from ..core.draws import spread_out
from ..core.mixture import Mixture
from ..core.standard import Standard

GAP, DEEP_GAP = 0.8, 0.2  # the density between two peaks, over the lower peak
ALONG = 0.8  # of a squared difference
MINOR = 0.09  # of the common variance
_DIMENSION = 1.5  # the variance along a direction, in unique variances, from which it is a dimension
_MOST_DRAWS, _WORK = 200, 2e8  # fewer draws where draws × variables³ would pass the second
_STEPS = np.linspace(0, 1, 41)


class Difference(NamedTuple):
    """How two sets of classes differ, in each draw.

    Attributes
    ----------
    distance : ndarray
        Mahalanobis's, between their means.
    valley : ndarray
        The least density between the means, over the lower peak; 1 where it does not dip.
    along : ndarray
        The share of the squared difference, in unique SDs, that lies along the dimensions within classes.
    share : ndarray
        The variance between the two, over all that the items have in common.
    level : ndarray
        As `along`; but where there are no dimensions, the share that all items have alike.
    spread : ndarray
        The second's typical SD within classes, over the first's.
    """

    distance: np.ndarray
    valley: np.ndarray
    along: np.ndarray
    share: np.ndarray
    level: np.ndarray
    spread: np.ndarray

    @property
    def separate(self) -> float:
        """The posterior probability that they are separate groups."""
        apart = (self.valley < GAP) | (self.along < ALONG)
        return float(np.mean((self.valley < DEEP_GAP) | (apart & (self.share >= MINOR))))


class _Products(NamedTuple):
    """Of the classes' centred means (K, K), in the metrics that `Difference` needs."""

    weights: np.ndarray
    whitened: np.ndarray
    spreads: np.ndarray  # whitened, and then under each class's own covariances
    unique: np.ndarray
    along: np.ndarray
    common: np.ndarray
    level: np.ndarray
    log_sds: np.ndarray


class Geometry:
    """Inner products of the classes' means, for some of a mixture's draws."""

    def __init__(self, draws: Mixture) -> None:
        most = int(np.clip(_WORK / draws.means.shape[2] ** 3, 25, _MOST_DRAWS))
        measured = (_products(draws.at(draw)) for draw in spread_out(len(draws), most))
        self._of = _Products(*map(np.array, zip(*measured, strict=True)))

    def difference(self, first: np.ndarray, second: np.ndarray) -> Difference:
        """Compare two sets of classes, given as masks."""
        sizes = [self._of.weights @ members for members in (first, second)]
        contrast = self._of.weights * (second / sizes[1][:, None] - first / sizes[0][:, None])

        def squared(products: np.ndarray) -> np.ndarray:
            return np.einsum("da,d...ab,db->d...", contrast, products, contrast) + 1e-12

        # Each class as seen along the line that tells the two sets apart best.
        places, variances = np.einsum("dab,db->da", self._of.whitened, contrast), squared(self._of.spreads)
        start = (self._of.weights * places) @ first / sizes[0]
        line = start[:, None] + squared(self._of.whitened)[:, None] * _STEPS
        heights = np.exp(-0.5 * (line[..., None] - places[:, None]) ** 2 / variances[:, None])
        density = (
            np.einsum("dxk,dk->dx", heights, self._of.weights * (first | second) / np.sqrt(variances))
            + 1e-300
        )
        peaks = np.minimum(
            np.maximum.accumulate(density, 1), np.maximum.accumulate(density[:, ::-1], 1)[:, ::-1]
        )
        unique = squared(self._of.unique)
        return Difference(
            np.sqrt(squared(self._of.whitened)),
            (density / peaks).min(axis=1),
            squared(self._of.along) / unique,
            unique * sizes[0] * sizes[1] / (sizes[0] + sizes[1]) / self._of.common,
            (squared(self._of.level) / unique).clip(0, 1),
            np.exp((contrast * self._of.log_sds).sum(axis=1)),
        )

    def groups(self) -> np.ndarray:
        """Return each class's group, numbered by falling weight.

        The closest two sets that are probably not separate are joined, until none are left. Judging whole
        sets anew keeps a broad class from chaining two groups together.
        """
        sets = list(np.eye(self._of.weights.shape[1], dtype=bool))
        while True:
            pairs = {
                pair: self.difference(sets[pair[0]], sets[pair[1]])
                for pair in combinations(range(len(sets)), 2)
            }
            joinable = {pair: found.distance.mean() for pair, found in pairs.items() if found.separate <= 0.5}
            if not joinable:
                order = np.argsort(-np.array(sets, float) @ self._of.weights.mean(axis=0), kind="stable")
                return np.array(sets)[order].argmax(axis=0)
            first, second = min(joinable, key=joinable.__getitem__)
            sets[first] = sets[first] | sets.pop(second)


def _products(mixture: Mixture) -> _Products:
    """An item's unique part is what the others do not predict within classes, in any family."""
    weights, covariances = mixture.weights, mixture.covariances()
    if mixture.style is not None:  # its shift moves all answers together, as a factor would
        covariances = covariances + mixture.style[1] ** 2 * mixture.sds[:, None] * mixture.sds[..., None]
    if mixture.trait is not None:
        covariances = (
            covariances + (mixture.trait * mixture.sds)[:, None] * (mixture.trait * mixture.sds)[..., None]
        )
    means = mixture.means
    if mixture.tilts is not None and mixture.kinds:  # on this scale a nominal answer has unit variance
        roots = 2 * np.sqrt(
            np.diff(
                ndtr(Standard.of(replace(mixture, style=None, trait=None)).edges[:, mixture.kinds.nominal])
            )
        )
        means = np.hstack([means, roots.reshape(len(means), -1)])
        covariances = np.array([block_diag(each, np.eye(roots[0].size)) for each in covariances])
    pooled, means = np.tensordot(weights, covariances, 1), means - weights @ means
    precision = np.linalg.inv(pooled)
    scales = np.sqrt(precision.diagonal())
    variances, axes = np.linalg.eigh(pooled * np.outer(scales, scales))
    directions, unique = means @ precision, means * scales
    along = unique @ axes[:, variances > _DIMENSION]
    common = (variances[variances > _DIMENSION] - 1).sum() + weights @ (unique**2).sum(axis=1) + 1e-12
    spreads = directions @ covariances @ directions.T
    level = along if along.size else unique.sum(axis=1, keepdims=True) / np.sqrt(len(scales))
    return _Products(
        weights,
        directions @ means.T,
        spreads,
        unique @ unique.T,
        along @ along.T,
        common,
        level @ level.T,
        np.log(mixture.sds).mean(axis=1),
    )
