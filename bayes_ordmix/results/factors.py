"""Factors as identified variables: loadings that the classes share, and each class's factor covariances.

Each factor has variance 1 within classes, on average over them.
"""

from types import ModuleType
from typing import Any

import numpy as np

from ..core.correlations import Factored, leading_axes
from ..core.structure import Structure
from .rotation import aligned_axes, mean_products


def factor_variables(
    weights: Any, item_sds: Any, factored: Factored, structure: Structure, linalg: ModuleType
) -> dict[str, Any]:
    """Return the variables with their dimensions. Tensors are neither rotated nor reflected."""
    by_class = factored.loadings * item_sds[..., None]
    shared = by_class[:, 0] @ linalg.inv(factored.roots[:, 0])
    roots = (linalg.inv(shared.mT @ shared) @ shared.mT)[:, None] @ by_class
    covariances = roots @ roots.mT
    pooled = (weights[..., None, None] * covariances).sum(axis=1)
    identity = np.eye(structure.n_factors)
    change = (pooled * identity).sum(axis=1, keepdims=True) ** 0.5 * identity
    if linalg is np.linalg:
        change = _identifying(shared, pooled, change, structure)
    loadings, back = shared @ change, linalg.inv(change)[:, None]
    if structure.scales:  # exactly zero, so that they do not seem to vary
        loadings = loadings * structure.free_loadings
    return {
        "factor_loadings": (("item", "factor"), loadings),
        "factor_covariances": (("component", "factor", "factor_2"), back @ covariances @ back.mT),
        "unique_variances": (("component", "item"), item_sds**2 - (by_class**2).sum(axis=3)),
    }


def _identifying(shared: np.ndarray, pooled: np.ndarray, sds: np.ndarray, structure: Structure) -> np.ndarray:
    """Return the change of basis that rotates exploratory factors, or gives named ones a steady sign."""
    if not structure.scales:
        root = np.linalg.cholesky(pooled)
        return root @ np.linalg.inv(aligned_axes(shared @ root)).mT
    typical = leading_axes(mean_products(shared.mT[..., None]), 1)[..., 0].T
    typical *= np.copysign(1.0, typical.sum(axis=0))
    return sds * np.copysign(1.0, (shared * typical).sum(axis=1, keepdims=True))


def as_factored(rows: dict[str, np.ndarray], item_sds: np.ndarray, occasions: np.ndarray) -> Factored:
    """Undo `factor_variables`."""
    roots = leading_axes(rows["factor_covariances"], rows["factor_loadings"].shape[2])
    return Factored(rows["factor_loadings"][:, None] @ roots / item_sds[..., None], occasions, roots)


def mean_loadings(draws: Factored) -> np.ndarray:
    """Return, as one draw, the loadings that come closest to the mean correlations."""
    return np.ascontiguousarray(leading_axes(mean_products(draws.loadings), draws.loadings.shape[3])[None])
