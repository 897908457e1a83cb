"""The Tucker2 factors of three-way means, read from the means themselves."""

from types import ModuleType
from typing import Any

import numpy as np
from scipy.linalg import qr

from ..core.mixture import Mixture
from ..core.structure import Structure

type Anchors = tuple[np.ndarray, np.ndarray]  # the items, and the occasions, whose loadings are the identity

_ANCHOR_QUALITY = 0.5  # the first rows anchor the loadings if their volume is this share of the best rows'
_MOST_DRAWS = 500


def reduced_means(standardised: Mixture, shift: Any, structure: Structure) -> Any:
    """Return the part of the means that has the structure's ranks, as (draws, K, occasions, items)."""
    means, weights = standardised.means, standardised.weights[..., None]
    reduced = means - (weights * means).sum(axis=1, keepdims=True) if structure.intercept else means + shift
    return reduced.reshape((-1, structure.n_components, structure.n_occasions, structure.n_items))


def _scatters(reduced: Any) -> tuple[Any, Any]:
    return (reduced.mT @ reduced).sum(axis=1), (reduced @ reduced.mT).sum(axis=1)


def choose_anchors(reduced: np.ndarray, structure: Structure) -> Anchors:
    """Take the first rows, as Ranalli and Rocci do, unless others pin the subspace down far better."""

    def rows(scatters: np.ndarray, rank: int) -> np.ndarray:
        bases = np.linalg.eigh(scatters)[1][..., -rank:]
        typical = np.linalg.eigh(np.einsum("diq,djq->ij", bases, bases))[1][:, -rank:]
        best, first = np.sort(qr(typical.T, pivoting=True)[2][:rank]), np.arange(rank)
        volumes = [np.quantile(np.abs(np.linalg.det(bases[:, tried])), 0.05) for tried in (first, best)]
        return first if volumes[0] >= _ANCHOR_QUALITY * volumes[1] else best

    items, occasions = _scatters(reduced[:: -(-len(reduced) // _MOST_DRAWS)])
    return rows(items, structure.item_rank), rows(occasions, structure.occasion_rank)


def tucker_variables(
    means: Any, reduced: Any, structure: Structure, anchors: Anchors, linalg: ModuleType
) -> dict[str, Any]:
    """Return B, C, N and the rest of the means, ``intercept + B N Cᵀ``, for arrays or tensors."""

    def loadings(scatter: Any, rows: np.ndarray, size: int) -> Any:
        fixed = np.eye(size)[:, rows]  # exactly, so that they do not seem to vary
        free = scatter[..., rows] @ linalg.inv(scatter[:, rows][..., rows])
        return free * (1 - fixed.sum(axis=1, keepdims=True)) + fixed

    items, occasions = map(
        loadings, _scatters(reduced), anchors, (structure.n_items, structure.n_occasions), strict=True
    )
    return {
        "item_loadings": (("item", "item_factor"), items),
        "occasion_loadings": (("occasion", "occasion_factor"), occasions),
        "scores": (
            ("component", "item_factor", "occasion_factor"),
            reduced[:, :, anchors[1]][..., anchors[0]].mT,
        ),
        "intercept": (("item", "occasion"), (means - reduced)[:, 0].mT),
    }
