"""The full likelihood with zero correlations: a product over items. A lane is a component."""

import math

import numpy as np

from .jit import kernel
from .lanes import add_to, largest, load, store, total, workspace
from .normal import exp, interval, log


@kernel
def mixture(
    codes: np.ndarray,
    frequencies: np.ndarray,
    log_weights: np.ndarray,
    edges: np.ndarray,
    values: np.ndarray,
    responsibilities: np.ndarray,
    edge_slopes: np.ndarray,
) -> None:
    """Fill in each pattern's log probability and class probabilities; slopes are as in `ep.mixture`."""
    n_patterns, size = codes.shape
    n_components, n_edges = edges.shape[0], edges.shape[2]
    n_rows = edge_slopes.shape[0]
    # Cell 0 of each variable is the missing answer, whose log probability stays zero.
    table = workspace(4, size * n_edges)
    log_cells, at_lower, at_upper, expected = table[0], table[1], table[2], table[3]
    small = workspace(4)
    for i in range(size):
        for category in range(n_edges - 1):
            for k in range(n_components):
                small[0, k], small[1, k] = edges[k, i, category], edges[k, i, category + 1]
            mass, exponent, lower, upper = interval(load(small, 0), load(small, 1))
            cell = i * n_edges + category + 1
            store(log_cells, cell, exponent + log(mass))
            store(at_lower, cell, lower)
            store(at_upper, cell, upper)

    store(small, 2, -1e300)
    for pattern in range(n_patterns):
        if pattern < log_weights.shape[0]:
            for k in range(n_components):
                small[2, k] = log_weights[pattern, k]
        joint = load(small, 2)
        for i in range(size):
            joint += load(log_cells, i * n_edges + codes[pattern, i] + 1)
        peak = largest(joint)
        joint = exp(joint - peak)
        mass = total(joint)
        values[pattern] = peak + math.log(mass)
        joint *= 1.0 / mass
        store(small, 3, joint)
        for k in range(n_components):
            responsibilities[pattern, k] = small[3, k]
        if n_rows == 1:
            joint *= frequencies[pattern]
            for i in range(size):
                add_to(expected, i * n_edges + codes[pattern, i] + 1, joint)
        elif n_rows > 1:
            for k in range(n_components):
                share = frequencies[pattern] * small[3, k]
                for i in range(size):
                    code = codes[pattern, i]
                    if code >= 0:
                        edge_slopes[pattern, k, i, code] -= share * at_lower[i * n_edges + code + 1, k]
                        edge_slopes[pattern, k, i, code + 1] += share * at_upper[i * n_edges + code + 1, k]

    if n_rows == 1:
        for k in range(n_components):
            for i in range(size):
                for category in range(n_edges - 1):
                    cell = i * n_edges + category + 1
                    edge_slopes[0, k, i, category] -= expected[cell, k] * at_lower[cell, k]
                    edge_slopes[0, k, i, category + 1] += expected[cell, k] * at_upper[cell, k]
