"""Checks and shares for a mixture that a graph has given on its natural scale."""

import math

import numpy as np

from .jit import brief_kernel

FINE, NOT_FINITE, NOT_POSITIVE, NOT_ORDERED = range(4)


@brief_kernel
def find_fault(vector: np.ndarray, n_weights: int, n_cuts: np.ndarray) -> int:
    """Check a vector that starts with the weights and ends with the thresholds."""
    for place in range(vector.size):
        if not math.isfinite(vector[place]):
            return NOT_FINITE
        if place < n_weights and vector[place] <= 0:
            return NOT_POSITIVE
    last = vector.size - 1
    for item in range(n_cuts.size - 1, -1, -1):
        for place in range(last - n_cuts[item] + 1, last):
            if vector[place] > vector[place + 1]:
                return NOT_ORDERED
        last -= n_cuts[item]
    return FINE


@brief_kernel
def log_shares(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row in proportion, and the logarithms of that."""
    shares, logs = np.empty_like(weights), np.empty_like(weights)
    for row in range(len(weights)):
        mass = 0.0
        for weight in weights[row]:
            mass += weight
        for k in range(weights.shape[1]):
            shares[row, k] = weights[row, k] / mass
            logs[row, k] = math.log(shares[row, k])
    return shares, logs


@brief_kernel
def pull_shares(by_log_share: np.ndarray, weights: np.ndarray, rows: np.ndarray, summed: bool) -> np.ndarray:
    """Return slopes by the weights, where each row of `by_log_share` is of that row of them in `rows`.

    They are `summed` by row of the weights, or else stay apart.
    """
    by_weight = np.zeros(weights.shape if summed else by_log_share.shape)
    for source in range(len(by_log_share)):
        row, mass, pull = rows[min(source, rows.size - 1)], 0.0, 0.0
        for k in range(weights.shape[1]):
            mass += weights[row, k]
            pull += by_log_share[source, k]
        for k in range(weights.shape[1]):
            by_weight[row if summed else source, k] += by_log_share[source, k] / weights[row, k] - pull / mass
    return by_weight
