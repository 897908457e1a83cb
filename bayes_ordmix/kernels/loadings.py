"""Each class's SDs and standardised loadings, from shared loadings, and the way back for rows of slopes.

Class k's items have the covariance Λ T_k T_kᵀ Λᵀ + diag(u_k²). Its `sds` (K, variables) come as u_k times
each occasion's factor, whose geometric mean is one.
"""

import math

import numpy as np

from .jit import brief_kernel


@brief_kernel
def from_loadings(
    shared: np.ndarray, roots: np.ndarray, sds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the whole SDs, the standardised loadings (K, items, factors) and the items' 1/SD."""
    (n_items, n_factors), (n_classes, size) = shared.shape, sds.shape
    whole, loadings = np.empty_like(sds), np.zeros((n_classes, n_items, n_factors))
    inverses = np.empty((n_classes, n_items))
    for k in range(n_classes):
        for i in range(n_items):
            unique, common = 1.0, 0.0
            for variable in range(i, size, n_items):
                unique *= sds[k, variable] ** (n_items / size)
            for a in range(n_factors):
                for b in range(n_factors):
                    loadings[k, i, a] += shared[i, b] * roots[k, b, a]
                common += loadings[k, i, a] ** 2
            inverses[k, i] = 1.0 / math.sqrt(unique * unique + common)
            for a in range(n_factors):
                loadings[k, i, a] *= inverses[k, i]
            for variable in range(i, size, n_items):
                whole[k, variable] = sds[k, variable] / (unique * inverses[k, i])
    return whole, loadings, inverses


@brief_kernel
def pull_loadings(
    by_loading: np.ndarray, by_log_sd: np.ndarray, loadings: np.ndarray, inverses: np.ndarray
) -> np.ndarray:
    """Return slopes by each Λ T_k, as (rows, items, K, factors); `by_log_sd` goes back in place."""
    (n_items, n_factors), (n_rows, n_classes, size) = loadings.shape[1:], by_log_sd.shape
    by_product, share = np.empty((n_rows, n_items, n_classes, n_factors)), n_items / size
    for row in range(n_rows):
        for k in range(n_classes):
            for i in range(n_items):
                by_scale, communality, by_unique = 0.0, 0.0, 0.0
                for occasion in range(size // n_items):
                    by_unique -= by_log_sd[row, k, occasion * n_items + i]
                for a in range(n_factors):
                    by_scale -= by_loading[row, k, i, a] * loadings[k, i, a]
                    communality += loadings[k, i, a] ** 2
                by_scale -= by_unique
                by_unique += by_scale * (1.0 - communality)
                for occasion in range(size // n_items):
                    by_log_sd[row, k, occasion * n_items + i] += by_unique * share
                for a in range(n_factors):
                    slope = by_loading[row, k, i, a] + by_scale * loadings[k, i, a]
                    by_product[row, i, k, a] = slope * inverses[k, i]
    return by_product
