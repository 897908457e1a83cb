"""Correlations from unconstrained partial ones, from two Kronecker factors or from covariances.

Each way has its way back for rows of slopes. Correlations are strict lower triangles, as (K, pairs).
"""

import math

import numpy as np

from .jit import brief_kernel, inlined

_MOST_PARTIAL = 7.0  # on Fisher's scale: 0.999998


@inlined
def _side(n_pairs: int) -> int:
    return int(0.5 + math.sqrt(0.25 + 2 * n_pairs) + 1e-9)


@inlined
def _place(i: int, j: int) -> int:
    return max(i, j) * (max(i, j) - 1) // 2 + min(i, j)


@brief_kernel
def from_partials(fisher: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the correlations whose C-vine partial correlations are tanh(`fisher`).

    The second result (K, 2, size, size) keeps the Cholesky factors and the partials, for the way back.
    """
    n_components, size = fisher.shape[0], _side(fisher.shape[1])
    pairs, factors = np.empty_like(fisher), np.empty((n_components, 2, size, size))
    for k in range(n_components):
        root, partials = factors[k, 0], factors[k, 1]
        for i in range(size):
            rest = 1.0
            for j in range(i):
                grown = math.exp(min(max(fisher[k, _place(i, j)], -_MOST_PARTIAL), _MOST_PARTIAL))
                sech = 2.0 * grown / (grown * grown + 1.0)
                partials[i, j], partials[j, i] = 1.0 - sech / grown, sech
                root[i, j] = partials[i, j] * rest
                rest *= sech
            root[i, i] = rest
            for j in range(i):
                entry = 0.0
                for m in range(j + 1):
                    entry += root[i, m] * root[j, m]
                pairs[k, _place(i, j)] = entry
    return pairs, factors


@brief_kernel
def pull_partials(by_pair: np.ndarray, factors: np.ndarray) -> np.ndarray:
    size = factors.shape[2]
    by_fisher, by_root = np.empty_like(by_pair), np.empty(size)
    for row in range(by_pair.shape[0]):
        for k in range(by_pair.shape[1]):
            root, partials = factors[k, 0], factors[k, 1]
            for i in range(1, size):
                for m in range(i + 1):
                    by_root[m] = 0.0
                for j in range(size):
                    if j != i:
                        slope = by_pair[row, k, _place(i, j)]
                        for m in range(min(i, j) + 1):
                            by_root[m] += slope * root[j, m]
                later, rest = by_root[i] * root[i, i], root[i, i]
                for j in range(i - 1, -1, -1):
                    partial, sech = partials[i, j], partials[j, i]
                    rest /= sech
                    by_fisher[row, k, _place(i, j)] = by_root[j] * rest * sech * sech - partial * later
                    later += by_root[j] * root[i, j]
    return by_fisher


@brief_kernel
def from_kronecker(items: np.ndarray, occasions: np.ndarray) -> np.ndarray:
    n_items, n_occasions = _side(items.shape[1]), _side(occasions.shape[1])
    pairs = np.empty((len(items), _place(n_items * n_occasions, 0)))
    for k in range(len(items)):
        pair = 0
        for t in range(n_occasions):
            for i in range(n_items):
                for u in range(t + 1):
                    over_time = 1.0 if u == t else occasions[k, _place(t, u)]
                    for j in range(i if u == t else n_items):
                        pairs[k, pair] = over_time * (1.0 if i == j else items[k, _place(i, j)])
                        pair += 1
    return pairs


@brief_kernel
def pull_kronecker(
    by_pair: np.ndarray, items: np.ndarray, occasions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_items, n_occasions = len(by_pair), _side(items.shape[1]), _side(occasions.shape[1])
    by_item, by_occasion = np.zeros((n_rows, *items.shape)), np.zeros((n_rows, *occasions.shape))
    for row in range(n_rows):
        for k in range(len(items)):
            pair = 0
            for t in range(n_occasions):
                for i in range(n_items):
                    for u in range(t + 1):
                        over_time, by_time = 1.0 if u == t else occasions[k, _place(t, u)], 0.0
                        for j in range(i if u == t else n_items):
                            slope = by_pair[row, k, pair]
                            if i == j:
                                by_time += slope
                            else:
                                by_item[row, k, _place(i, j)] += slope * over_time
                                by_time += slope * items[k, _place(i, j)]
                            pair += 1
                        if u < t:
                            by_occasion[row, k, _place(t, u)] += by_time
    return by_item, by_occasion


@brief_kernel
def from_covariances(covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the SDs, the correlations, and whether all the matrices are positive definite."""
    n_components, size = covariances.shape[:2]
    sds, pairs = np.empty((n_components, size)), np.empty((n_components, _place(size, 0)))
    root, definite = np.empty((size, size)), True
    for k in range(n_components):
        for i in range(size):
            sds[k, i], rest = np.sqrt(covariances[k, i, i]), 1.0
            for j in range(i):
                entry = pairs[k, _place(i, j)] = covariances[k, i, j] / (sds[k, i] * sds[k, j])
                for m in range(j):
                    entry -= root[i, m] * root[j, m]
                root[i, j] = entry / root[j, j]
                rest -= root[i, j] ** 2
            root[i, i] = np.sqrt(rest)
            definite &= rest > 0 and sds[k, i] > 0
    return sds, pairs, definite


@brief_kernel
def pull_covariances(
    by_log_sd: np.ndarray, by_pair: np.ndarray, sds: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Return slopes by the lower triangles. `by_pair` may have no columns."""
    n_rows, n_components, size = by_log_sd.shape
    by_entry = np.zeros((n_rows, n_components, size, size))
    for row in range(n_rows):
        for k in range(n_components):
            out = by_entry[row, k]
            for i in range(size):
                out[i, i] = by_log_sd[row, k, i]
                for j in range(i if by_pair.size else 0):
                    slope = by_pair[row, k, _place(i, j)]
                    out[i, j] = slope / (sds[k, i] * sds[k, j])
                    out[i, i] -= slope * pairs[k, _place(i, j)]
                    out[j, j] -= slope * pairs[k, _place(i, j)]
            for i in range(size):
                out[i, i] /= 2 * sds[k, i] ** 2
    return by_entry
