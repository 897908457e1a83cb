"""Correlation matrices from unconstrained partial correlations, and the way back for slopes."""

import math

import numpy as np

from .jit import helper

_MOST_PARTIAL = 7.0  # on Fisher's scale: 0.999998


@helper
def fill_correlation(fisher: np.ndarray, factor: np.ndarray, matrix: np.ndarray) -> None:
    """Build the matrix whose C-vine partial correlations are tanh(`fisher`).

    `factor` (2, size, size) keeps, for the way back, the Cholesky factor and the partial correlations.
    """
    pair = 0
    for i in range(matrix.shape[0]):
        rest = 1.0
        for j in range(i):
            grown = math.exp(min(max(fisher[pair], -_MOST_PARTIAL), _MOST_PARTIAL))
            sech = 2.0 * grown / (grown * grown + 1.0)
            factor[1, i, j] = 1.0 - sech / grown
            factor[1, j, i] = sech
            factor[0, i, j] = factor[1, i, j] * rest
            rest *= sech
            pair += 1
        factor[0, i, i] = rest
        matrix[i, i] = 1.0
        for j in range(i):
            entry = 0.0
            for m in range(j + 1):
                entry += factor[0, i, m] * factor[0, j, m]
            matrix[i, j] = matrix[j, i] = entry


@helper
def pull_correlation(
    by_entry: np.ndarray, factor: np.ndarray, by_fisher: np.ndarray, row: np.ndarray
) -> None:
    """Turn slopes by the strict lower triangle into slopes by Fisher's values; `row` is scratch."""
    size = by_entry.shape[0]
    for i in range(1, size):
        for m in range(i + 1):
            row[m] = 0.0
        for j in range(size):
            if j != i:
                slope = by_entry[max(i, j), min(i, j)]
                for m in range(min(i, j) + 1):
                    row[m] += slope * factor[0, j, m]
        later, rest = row[i] * factor[0, i, i], factor[0, i, i]
        for j in range(i - 1, -1, -1):
            partial, sech = factor[1, i, j], factor[1, j, i]
            rest /= sech
            by_fisher[i * (i - 1) // 2 + j] = row[j] * rest * sech * sech - partial * later
            later += row[j] * factor[0, i, j]
