"""The full likelihood with zero correlations: a product over items. A lane is a component."""

import numpy as np

from .jit import kernel
from .lanes import WIDTH, add_to, load, splat, store, workspace
from .normal import interval, log, normalize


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
    n_rows, last_row = edge_slopes.shape[0], log_weights.shape[0] - 1
    n_blocks = -(-n_components // WIDTH)
    # Cell 0 of each variable is the missing answer, whose log probability stays zero.
    table = workspace(4, n_blocks, size * n_edges)
    log_cells, at_lower, at_upper, expected = table[0], table[1], table[2], table[3]
    small = workspace(2)
    for block in range(n_blocks):
        for i in range(size):
            for category in range(n_edges - 1):
                for k in range(block * WIDTH, min((block + 1) * WIDTH, n_components)):
                    small[0, k % WIDTH] = edges[k, i, category]
                    small[1, k % WIDTH] = edges[k, i, category + 1]
                mass, exponent, lower, upper = interval(load(small, 0), load(small, 1))
                cell = block, i * n_edges + category + 1
                store(log_cells, cell, exponent + log(mass))
                store(at_lower, cell, lower)
                store(at_upper, cell, upper)

    blocks, by_component = workspace(WIDTH, n_blocks), workspace(n_components + 1)
    by_pattern = blocks.reshape((WIDTH, n_blocks * WIDTH))
    for first in range(0, n_patterns, WIDTH):
        used = min(WIDTH, n_patterns - first)
        for block in range(n_blocks):
            for lane in range(used):
                joint = splat(0.0)
                for i in range(size):
                    joint += load(log_cells, (block, i * n_edges + codes[first + lane, i] + 1))
                store(blocks, (lane, block), joint)
        for k in range(n_components):
            for lane in range(used):
                by_component[k, lane] = by_pattern[lane, k] + log_weights[min(first + lane, last_row), k]
        normalize(by_component)
        for lane in range(used):
            values[first + lane] = by_component[n_components, lane]
            for k in range(n_components):
                by_pattern[lane, k] = responsibilities[first + lane, k] = by_component[k, lane]

        for block in range(n_blocks if n_rows == 1 else 0):
            for lane in range(used):
                shares = frequencies[first + lane] * load(blocks, (lane, block))
                for i in range(size):
                    add_to(expected, (block, i * n_edges + codes[first + lane, i] + 1), shares)
        for pattern in range(first, first + used if n_rows > 1 else first):
            for k in range(n_components):
                share = frequencies[pattern] * responsibilities[pattern, k]
                for i in range(size):
                    code = codes[pattern, i]
                    if code >= 0:
                        place = k // WIDTH, i * n_edges + code + 1, k % WIDTH
                        edge_slopes[pattern, k, i, code] -= share * at_lower[place]
                        edge_slopes[pattern, k, i, code + 1] += share * at_upper[place]

    for k in range(n_components if n_rows == 1 else 0):
        for i in range(size):
            for category in range(n_edges - 1):
                place = k // WIDTH, i * n_edges + category + 1, k % WIDTH
                edge_slopes[0, k, i, category] -= expected[place] * at_lower[place]
                edge_slopes[0, k, i, category + 1] += expected[place] * at_upper[place]
