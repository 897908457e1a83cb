"""The pairwise likelihood (Ranalli & Rocci). A lane is a pair of variables.

A missing answer is one more category, the last, which spans the whole line. Its partner then counts
through its margin, so every answer enters the same number of pairs.
"""

import math

import numpy as np

from .bivariate import (
    BY_CORRELATION,
    BY_FIRST,
    BY_SECOND,
    CDF,
    FIRST_LOWER,
    FIRST_UPPER,
    GRID_PLANES,
    MASS,
    SECOND_LOWER,
    SECOND_UPPER,
    SLOPE,
    corner_grid,
    tail_rectangle,
)
from .jit import allocating_helper, helper, inlined, kernel
from .lanes import WIDTH, Lanes, add_to, largest, load, maximum, splat, store, total, where_less, workspace
from .normal import log

_CANCELLING = 1e-7  # below this, differences of the CDF keep fewer than seven digits
_MOST_CORRELATED = 1 - 1e-10


@kernel
def tabulate(codes: np.ndarray, frequencies: np.ndarray, pairs: np.ndarray, counts: np.ndarray) -> None:
    """Add each pattern to `counts` (blocks of pairs, categories, categories, lanes)."""
    for block in range(counts.shape[0]):
        for pattern in range(codes.shape[0]):
            for pair in range(block * WIDTH, min((block + 1) * WIDTH, pairs.shape[0])):
                a, b = codes[pattern, pairs[pair, 0]], codes[pattern, pairs[pair, 1]]
                counts[block, a, b, pair % WIDTH] += frequencies[pattern]


@inlined
def _span(category: int, top: int) -> tuple[int, int]:
    """The edges of a category, or of a missing answer."""
    return (category, category + 1) if 0 <= category < top else (0, top)


@inlined
def _between(grid: np.ndarray, kind: int, a0: int, b0: int, a1: int, b1: int) -> Lanes:
    return load(grid, (kind, a1, b1)) - load(grid, (kind, a0, b0))


@allocating_helper
def _workspaces(edges: np.ndarray, n_cells: int) -> tuple[np.ndarray, ...]:
    n_components, n_edges = edges.shape[0], edges.shape[2]
    return (
        workspace(n_components, 2, n_edges),
        workspace(GRID_PLANES, n_edges, n_edges),
        workspace(n_cells, n_cells, n_components, 6),
        workspace(n_cells, n_cells),
        workspace(n_components + 2),
    )


@helper
def _fill_cells(
    block: int,
    counts: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    edges: np.ndarray,
    correlations: np.ndarray,
    work: tuple[np.ndarray, ...],
) -> None:
    """Fill `cells` with each component's cell probabilities and slopes, over exp(`log_scales`)."""
    bounds, grid, cells, log_scales, small = work
    n_components, top, n_cells = edges.shape[0], edges.shape[2] - 1, counts.shape[1]
    for k in range(n_components):
        for lane in range(WIDTH):
            pair = min(block * WIDTH + lane, pairs.shape[0] - 1)
            small[2 + k, lane] = min(max(correlations[k, pair], -_MOST_CORRELATED), _MOST_CORRELATED)
            for edge in range(top + 1):
                bounds[k, 0, edge, lane] = edges[k, pairs[pair, 0], edge]
                bounds[k, 1, edge, lane] = edges[k, pairs[pair, 1], edge]
        corner_grid(bounds[k, 0], bounds[k, 1], load(small, 2 + k), grid)
        for a in range(n_cells):
            a0, a1 = _span(a, top)
            for b in range(n_cells):
                b0, b1 = _span(b, top)
                for entry, kind in ((MASS, CDF), (SLOPE, BY_CORRELATION)):
                    inside = _between(grid, kind, a1, b0, a1, b1) - _between(grid, kind, a0, b0, a0, b1)
                    store(cells, (a, b, k, entry), inside)
                store(cells, (a, b, k, FIRST_LOWER), _between(grid, BY_FIRST, a0, b1, a0, b0))
                store(cells, (a, b, k, FIRST_UPPER), _between(grid, BY_FIRST, a1, b0, a1, b1))
                store(cells, (a, b, k, SECOND_LOWER), _between(grid, BY_SECOND, a1, b0, a0, b0))
                store(cells, (a, b, k, SECOND_UPPER), _between(grid, BY_SECOND, a0, b1, a1, b1))

    for a in range(n_cells):
        for b in range(n_cells):
            store(log_scales, (a, b), 0.0)
            mixed = splat(0.0)
            for k in range(n_components):
                mixed += weights[k] * load(cells, (a, b, k, MASS))
            doubtful = where_less(mixed, _CANCELLING, load(counts, (block, a, b)), 0.0)
            if largest(doubtful) > 0.0:
                _redo_in_log_space(a, b, doubtful, work)


@allocating_helper
def _redo_in_log_space(a: int, b: int, doubtful: Lanes, work: tuple[np.ndarray, ...]) -> None:
    bounds, _, cells, log_scales, small = work
    n_components, top = bounds.shape[0], bounds.shape[2] - 1
    (a0, a1), (b0, b1) = _span(a, top), _span(b, top)
    log_masses, slopes = np.empty(n_components), np.empty((n_components, 6))
    for lane in range(WIDTH):
        store(small, 0, doubtful)
        if small[0, lane] == 0.0:
            continue
        peak = -np.inf
        for k in range(n_components):
            first, second = bounds[k, 0], bounds[k, 1]
            box = (first[a0, lane], first[a1, lane], second[b0, lane], second[b1, lane])
            log_masses[k] = tail_rectangle(*box, small[2 + k, lane], slopes[k], small)
            peak = max(peak, log_masses[k])
        log_scales[a, b, lane] = peak
        for k in range(n_components):
            for entry in range(6):
                cells[a, b, k, entry, lane] = slopes[k, entry] * math.exp(log_masses[k] - peak)


@kernel
def from_tables(
    counts: np.ndarray,
    pairs: np.ndarray,
    log_weights: np.ndarray,
    edges: np.ndarray,
    correlations: np.ndarray,
    weight_slopes: np.ndarray,
    edge_slopes: np.ndarray,
    correlation_slopes: np.ndarray,
) -> float:
    """Return the pairwise log-likelihood and add its slopes to row 0, at a cost that is free of N."""
    n_components, top, n_cells = edges.shape[0], edges.shape[2] - 1, counts.shape[1]
    work = _workspaces(edges, n_cells)
    bounds, _, cells, log_scales, small = work
    ratios = workspace(n_cells, n_cells)
    weights = np.empty(n_components)
    for k in range(n_components):
        weights[k] = math.exp(log_weights[0, k])
    value = splat(0.0)
    for block in range(counts.shape[0]):
        _fill_cells(block, counts, pairs, weights, edges, correlations, work)
        for a in range(n_cells):
            for b in range(n_cells):
                mixed, count = splat(0.0), load(counts, (block, a, b))
                for k in range(n_components):
                    mixed += weights[k] * load(cells, (a, b, k, MASS))
                mixed = maximum(mixed, 1e-100)
                value += count * (log(mixed) + load(log_scales, (a, b)))
                store(ratios, (a, b), count / mixed)
        for k in range(n_components):
            by_edge = bounds[k]  # the bounds have served; their room takes the slopes
            for edge in range(top + 1):
                store(by_edge, (0, edge), 0.0)
                store(by_edge, (1, edge), 0.0)
            by_weight, by_correlation = splat(0.0), splat(0.0)
            for a in range(n_cells):
                a0, a1 = _span(a, top)
                for b in range(n_cells):
                    b0, b1 = _span(b, top)
                    ratio = weights[k] * load(ratios, (a, b))
                    by_weight += ratio * load(cells, (a, b, k, MASS))
                    by_correlation += ratio * load(cells, (a, b, k, SLOPE))
                    add_to(by_edge, (0, a0), ratio * load(cells, (a, b, k, FIRST_LOWER)))
                    add_to(by_edge, (0, a1), ratio * load(cells, (a, b, k, FIRST_UPPER)))
                    add_to(by_edge, (1, b0), ratio * load(cells, (a, b, k, SECOND_LOWER)))
                    add_to(by_edge, (1, b1), ratio * load(cells, (a, b, k, SECOND_UPPER)))
            weight_slopes[0, k] += total(by_weight)
            store(small, 0, by_correlation)
            for pair in range(block * WIDTH, min((block + 1) * WIDTH, pairs.shape[0])):
                correlation_slopes[0, k, pair] += small[0, pair % WIDTH]
                for edge in range(1, top):
                    edge_slopes[0, k, pairs[pair, 0], edge] += by_edge[0, edge, pair % WIDTH]
                    edge_slopes[0, k, pairs[pair, 1], edge] += by_edge[1, edge, pair % WIDTH]
    return total(value)


@kernel
def by_pattern(
    codes: np.ndarray,
    frequencies: np.ndarray,
    counts: np.ndarray,
    pairs: np.ndarray,
    log_weights: np.ndarray,
    edges: np.ndarray,
    correlations: np.ndarray,
    values: np.ndarray,
    responsibilities: np.ndarray,
    edge_slopes: np.ndarray,
    correlation_slopes: np.ndarray,
) -> None:
    """Add up each pattern's own pairs; `responsibilities` sum over pairs. Slopes are as in `ep.mixture`."""
    n_components, top, n_rows = edges.shape[0], edges.shape[2] - 1, edge_slopes.shape[0]
    work = _workspaces(edges, counts.shape[1])
    cells, log_scales = work[2], work[3]
    weights, typical = np.empty_like(log_weights), np.zeros(n_components)
    for row in range(weights.shape[0]):
        for k in range(n_components):
            weights[row, k] = math.exp(log_weights[row, k])
            typical[k] += weights[row, k] / weights.shape[0]
    for block in range(counts.shape[0]):
        _fill_cells(block, counts, pairs, typical, edges, correlations, work)
        for pattern in range(codes.shape[0]):
            person, row = min(pattern, weights.shape[0] - 1), min(pattern, n_rows - 1)
            product, log_scale = 1.0, 0.0  # sixteen cells of at least 1e-18 cannot underflow
            for lane in range(min(WIDTH, pairs.shape[0] - block * WIDTH)):
                pair = block * WIDTH + lane
                i, j = pairs[pair, 0], pairs[pair, 1]
                a, b = codes[pattern, i], codes[pattern, j]
                mixed = 0.0
                for k in range(n_components):
                    mixed += weights[person, k] * cells[a, b, k, MASS, lane]
                mixed = max(mixed, 1e-18)
                product *= mixed
                log_scale += log_scales[a, b, lane]
                if n_rows == 0:
                    continue
                (a0, a1), (b0, b1) = _span(a, top), _span(b, top)
                for k in range(n_components):
                    ratio = weights[person, k] / mixed
                    responsibilities[pattern, k] += ratio * cells[a, b, k, MASS, lane]
                    ratio *= frequencies[pattern]
                    correlation_slopes[row, k, pair] += ratio * cells[a, b, k, SLOPE, lane]
                    edge_slopes[row, k, i, a0] += ratio * cells[a, b, k, FIRST_LOWER, lane]
                    edge_slopes[row, k, i, a1] += ratio * cells[a, b, k, FIRST_UPPER, lane]
                    edge_slopes[row, k, j, b0] += ratio * cells[a, b, k, SECOND_LOWER, lane]
                    edge_slopes[row, k, j, b1] += ratio * cells[a, b, k, SECOND_UPPER, lane]
            values[pattern] += math.log(product) + log_scale
