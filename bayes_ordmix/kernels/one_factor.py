"""The full likelihood with one factor, by the trapezoidal rule. A lane is a value of the factor.

Given the factor the items are independent, so each cell's log probability is tabulated once for all
patterns. The rule's error falls as exp(-2π² SD² / step²) with the SD of the factor given the answers.
"""

import math

import numpy as np

from .jit import helper, inlined, kernel
from .lanes import WIDTH, Lanes, add_to, largest, load, maximum, splat, store, total, workspace
from .normal import exp, interval, log

_STEP = 1.35  # in the least SD that any answers can leave: a relative error below 4e-5
_LONGEST_STEP, _REACH, _MOST_BLOCKS = 0.5, 5.2, 16
_NEGLIGIBLE = 25.0  # nats below a pattern's likeliest node
_CHUNK = 64  # patterns that pass over one block's table while it is in the cache
_NODE_NUMBERS = np.arange(float(WIDTH)).reshape(1, WIDTH)
LOG_CELL, AT_LOWER, AT_UPPER, EXPECTED = range(4)


@inlined
def _unique_variance(loading: float) -> float:
    return max(1.0 - loading * loading, 1e-12)


@helper
def _spacing(loadings: np.ndarray) -> tuple[float, int]:
    """Return the step between nodes, which is continuous in the loadings, and the blocks of lanes."""
    precision = 1.0
    for loading in loadings:
        precision += loading * loading / _unique_variance(loading)
    step, shortest = min(_STEP / math.sqrt(precision), _LONGEST_STEP), 2 * _REACH / (WIDTH * _MOST_BLOCKS)
    step = step if step > shortest else shortest
    return step, math.ceil(2 * _REACH / (WIDTH * step))


@helper
def _tabulate(edges: np.ndarray, loadings: np.ndarray, nodes: Lanes, table: np.ndarray) -> None:
    """Fill one block's cells. Cell 0 of each variable is the missing answer, which stays zero."""
    n_edges = edges.shape[1]
    for i in range(edges.shape[0]):
        scale = 1.0 / math.sqrt(_unique_variance(loadings[i]))
        mean = nodes * (loadings[i] * scale)
        for category in range(n_edges - 1):
            if edges[i, category] < edges[i, -1]:
                lower, upper = edges[i, category] * scale - mean, edges[i, category + 1] * scale - mean
                mass, exponent, at_lower, at_upper = interval(lower, upper)
                cell = i * n_edges + category + 1
                store(table, (LOG_CELL, cell), exponent + log(mass))
                store(table, (AT_LOWER, cell), at_lower * scale)
                store(table, (AT_UPPER, cell), at_upper * scale)


@inlined
def _add_slopes(
    persons: Lanes,
    nodes: Lanes,
    table: np.ndarray,
    cell: int,
    category: int,
    edges: np.ndarray,
    loading: float,
    by_edge: np.ndarray,
) -> float:
    """Add the slopes of one cell's persons by its two edges, and return that by the loading."""
    lower, upper = persons * load(table, (AT_LOWER, cell)), persons * load(table, (AT_UPPER, cell))
    by_lower, by_upper = -total(lower), total(upper)
    by_edge[category] += by_lower
    by_edge[category + 1] += by_upper
    widening = by_lower * edges[category] + by_upper * edges[category + 1]
    return (loading * widening + total((lower - upper) * nodes)) / _unique_variance(loading)


@kernel
def mixture(
    codes: np.ndarray,
    frequencies: np.ndarray,
    log_weights: np.ndarray,
    edges: np.ndarray,
    loadings: np.ndarray,
    values: np.ndarray,
    responsibilities: np.ndarray,
    edge_slopes: np.ndarray,
    loading_slopes: np.ndarray,
) -> None:
    """Do what `ep.mixture` does, given loadings (K, variables). `responsibilities` come as zeros."""
    (n_patterns, size), n_edges = codes.shape, edges.shape[2]
    n_rows, last_row, n_blocks = edge_slopes.shape[0], log_weights.shape[0] - 1, 0
    for k in range(len(edges)):
        n_blocks += _spacing(loadings[k])[1]
    tables, nodes, log_nodes = (
        workspace(n_blocks, 4, size * n_edges),
        workspace(n_blocks),
        workspace(n_blocks),
    )
    component, block = np.empty(n_blocks, np.int64), 0
    for k in range(len(edges)):
        step, count = _spacing(loadings[k])
        for number in range(count):
            at = (load(_NODE_NUMBERS, 0) + (number - 0.5 * count) * WIDTH + 0.5) * step
            store(nodes, block, at)
            store(log_nodes, block, math.log(step / math.sqrt(2 * math.pi)) - 0.5 * at * at)
            _tabulate(edges[k], loadings[k], at, tables[block])
            component[block] = k
            block += 1

    joint, peaks, cells = workspace(n_blocks, _CHUNK), workspace(_CHUNK), np.empty((_CHUNK, size), np.uint32)
    masses, tops, scales = np.empty((n_blocks, _CHUNK)), np.empty(_CHUNK), np.empty(_CHUNK)
    for first in range(0, n_patterns, _CHUNK):
        used = min(_CHUNK, n_patterns - first)
        for n in range(used):
            store(peaks, n, -1e300)
            for i in range(size):
                cells[n, i] = i * n_edges + codes[first + n, i] + 1
        for block in range(n_blocks):
            for n in range(used):
                even = load(log_nodes, block) + log_weights[min(first + n, last_row), component[block]]
                odd = load(tables, (block, LOG_CELL, cells[n, 0])) if size % 2 else splat(0.0)
                for i in range(size % 2, size, 2):
                    even += load(tables, (block, LOG_CELL, cells[n, np.uint64(i)]))
                    odd += load(tables, (block, LOG_CELL, cells[n, np.uint64(i + 1)]))
                store(joint, (block, n), even + odd)
                store(peaks, n, maximum(load(peaks, n), even + odd))
        for n in range(used):
            tops[n], scales[n] = largest(load(peaks, n)), 0.0
        for block in range(n_blocks):
            for n in range(used):
                masses[block, n] = 0.0
                if largest(load(joint, (block, n))) > tops[n] - _NEGLIGIBLE:
                    store(joint, (block, n), exp(load(joint, (block, n)) - tops[n]))
                    masses[block, n] = total(load(joint, (block, n)))
                    scales[n] += masses[block, n]
        for n in range(used):
            values[first + n], scales[n] = tops[n] + math.log(scales[n]), 1.0 / scales[n]

        for block in range(n_blocks):
            k, table = component[block], tables[block]
            for n in range(used):
                pattern = first + n
                responsibilities[pattern, k] += masses[block, n] * scales[n]
                if n_rows == 0 or masses[block, n] == 0.0:
                    continue
                persons = load(joint, (block, n)) * (frequencies[pattern] * scales[n])
                if n_rows == 1:
                    for i in range(size):
                        add_to(table, (EXPECTED, cells[n, i]), persons)
                    continue
                for i in range(size):
                    code = codes[pattern, i]
                    if code >= 0:
                        item = edges[k, i], loadings[k, i], edge_slopes[pattern, k, i]
                        loading_slopes[pattern, k, i] += _add_slopes(
                            persons, load(nodes, block), table, i * n_edges + code + 1, np.int64(code), *item
                        )

    for block in range(n_blocks if n_rows == 1 else 0):
        k, table = component[block], tables[block]
        for i in range(size):
            item = edges[k, i], loadings[k, i], edge_slopes[0, k, i]
            for category in range(n_edges - 1):
                cell = i * n_edges + category + 1
                loading_slopes[0, k, i] += _add_slopes(
                    load(table, (EXPECTED, cell)), load(nodes, block), table, cell, category, *item
                )
