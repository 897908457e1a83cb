"""The full likelihood by expectation propagation (Cunningham, Hennig & Lacoste-Julien, 2011).

A lane is a response pattern. EP replaces each side of the pattern's box by a Gaussian site.
"""

import numpy as np

from .jit import helper, inlined, kernel
from .lanes import (
    Lanes,
    add_to,
    by_precision,
    load,
    maximum,
    minimum,
    splat_like,
    sqrt,
    store,
    total,
    where_less,
    workspace_of,
)
from .normal import interval, log, normalize, truncated_moments

# Rows of the `sites` workspace, which holds one value per variable and lane.
LOWER, UPPER, PRECISION, SHIFT, MEAN, VARIANCE, SLOPE_LOWER, SLOPE_UPPER, GAIN, COLUMN = range(10)
_DELAY = 4  # sites whose rank-one updates are applied together, in one pass over the covariances
_FAILED = -1e9
SITE_ROWS = COLUMN + _DELAY


@inlined
def pair_index(row: int, column: int) -> int:
    """Position of (row, column), column < row, in the strict lower triangle."""
    return row * (row - 1) // 2 + column


@helper
def _answered(codes: np.ndarray, variables: np.ndarray, pairs: np.ndarray) -> int:
    """List the variables, and their pairs, that some pattern answers; return their number.

    The others integrate out, so persons who dropped out cost only what they answered.
    """
    size = 0
    for i in range(codes.shape[1]):
        for pattern in range(codes.shape[0]):
            if codes[pattern, i] >= 0:
                variables[size] = i
                for j in range(size):
                    pairs[pair_index(size, j)] = pair_index(i, variables[j])
                size += 1
                break
    return size


@helper
def gather_bounds(
    codes: np.ndarray,
    spans: np.ndarray,
    first: int,
    variables: np.ndarray,
    edges: np.ndarray,
    sites: np.ndarray,
) -> None:
    """Put the boxes of the patterns from `first` into the lanes; spare lanes repeat the last pattern."""
    top = edges.shape[1] - 1
    for lane in range(sites.shape[2]):
        pattern = min(first + lane, codes.shape[0] - 1)
        for i in range(variables.size):
            variable = np.uint64(variables[i])
            code = codes[pattern, variable]
            sites[LOWER, i, lane] = edges[variable, np.uint64(max(code, 0))]
            sites[UPPER, i, lane] = edges[variable, np.uint64(top if code < 0 else code + 1)]
        for i in range(variables.size if spans.shape[1] else 0):
            variable = np.uint64(variables[i])
            if spans[pattern, variable, 1] > spans[pattern, variable, 0]:
                unit = edges[variable, 2] - edges[variable, 1]
                sites[LOWER, i, lane] = edges[variable, 1] + unit * spans[pattern, variable, 0]
                sites[UPPER, i, lane] = edges[variable, 1] + unit * spans[pattern, variable, 1]


@inlined
def cavity(sites: np.ndarray, i: int) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """Variable i without its site: mean, 1/SD, the share of precision left, and the standardised bounds."""
    variance = load(sites, (VARIANCE, i))
    share = maximum(1.0 - load(sites, (PRECISION, i)) * variance, 1e-12)
    mean = (load(sites, (MEAN, i)) - load(sites, (SHIFT, i)) * variance) / share
    scale = sqrt(share / variance)
    lower = (load(sites, (LOWER, i)) - mean) * scale
    return mean, scale, share, lower, (load(sites, (UPPER, i)) - mean) * scale


@inlined
def _load_column(size: int, i: int, sites: np.ndarray, cross: np.ndarray) -> None:
    """Put variable i's current covariances in its column row, adding the updates that are still delayed."""
    delayed = i % _DELAY
    column = COLUMN + delayed
    for j in range(i):
        store(sites, (column, j), load(cross, pair_index(i, j)))
    for j in range(i + 1, size):
        store(sites, (column, j), load(cross, pair_index(j, i)))
    for earlier in range(delayed):
        scaled = load(sites, (GAIN, i - delayed + earlier)) * load(sites, (COLUMN + earlier, i))
        for j in range(size):
            add_to(sites, (column, j), scaled * load(sites, (COLUMN + earlier, j)))
    store(sites, (column, i), load(sites, (VARIANCE, i)))


@inlined
def _columns(sites: np.ndarray, j: int) -> tuple[Lanes, ...]:
    return (
        load(sites, (COLUMN, j)),
        load(sites, (COLUMN + 1, j)),
        load(sites, (COLUMN + 2, j)),
        load(sites, (COLUMN + 3, j)),
    )


@inlined
def _times(a: tuple[Lanes, ...], b: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]


@inlined
def _add_products(cross: np.ndarray, pair: int, a: tuple[Lanes, ...], b: tuple[Lanes, ...]) -> None:
    store(cross, pair, load(cross, pair) + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3])


@inlined
def _apply_delayed(size: int, last: int, sites: np.ndarray, cross: np.ndarray) -> None:
    """Apply the updates of the run of sites that ends at `last`."""
    first = last - last % _DELAY
    gain_a = load(sites, (GAIN, first))
    gain_b = load(sites, (GAIN, first + 1)) if first + 1 <= last else splat_like(sites, 0.0)
    gain_c = load(sites, (GAIN, first + 2)) if first + 2 <= last else splat_like(sites, 0.0)
    gain_d = load(sites, (GAIN, first + 3)) if first + 3 <= last else splat_like(sites, 0.0)
    gains = gain_a, gain_b, gain_c, gain_d
    for j in range(size - 1, 0, -2):  # two rows at a time share the loads of the columns
        upper, lower = _times(gains, _columns(sites, j)), _times(gains, _columns(sites, j - 1))
        for m in range(j - 1):
            columns = _columns(sites, m)
            _add_products(cross, pair_index(j, m), upper, columns)
            _add_products(cross, pair_index(j - 1, m), lower, columns)
        _add_products(cross, pair_index(j, j - 1), upper, _columns(sites, j - 1))


@helper
def propagate(size: int, sweeps: int, sites: np.ndarray, cross: np.ndarray) -> Lanes:
    """Fit the sites from a cold start and return the log probability of the boxes.

    `cross` comes with the correlations. The fitted Gaussian is left in it and in `sites`, whose slope
    rows take the derivatives of the result by each bound.
    """
    for i in range(size):
        store(sites, (PRECISION, i), 0.0)
        store(sites, (SHIFT, i), 0.0)
        store(sites, (MEAN, i), 0.0)
        store(sites, (VARIANCE, i), 1.0)

    log_probability = splat_like(sites, 0.0)
    shrinkage = splat_like(sites, 1.0)  # of the determinant; moved into the logarithm before it can underflow
    for _sweep in range(sweeps):
        for i in range(size):
            cavity_mean, scale, _, lower, upper = cavity(sites, i)
            _, _, at_lower, at_upper = interval(lower, upper)
            offset, spread = truncated_moments(lower, upper, at_lower, at_upper)
            old_precision = 1.0 / load(sites, (VARIANCE, i))
            deviation = 1.0 / scale
            mean, variance = cavity_mean + offset * deviation, spread * deviation * deviation
            precision = scale * scale / spread
            store(sites, (PRECISION, i), precision - scale * scale)
            store(sites, (SHIFT, i), mean * precision - cavity_mean * scale * scale)

            ratio = variance * old_precision
            step = (mean - load(sites, (MEAN, i))) * old_precision
            gain = (ratio - 1.0) * old_precision
            store(sites, (GAIN, i), gain)
            _load_column(size, i, sites, cross)
            for j in range(size):
                entry = load(sites, (COLUMN + i % _DELAY, j))
                add_to(sites, (MEAN, j), step * entry)
                add_to(sites, (VARIANCE, j), gain * entry * entry)
            store(sites, (VARIANCE, i), variance)
            shrinkage *= ratio
            if i % _DELAY == _DELAY - 1 or i == size - 1:
                _apply_delayed(size, i, sites, cross)
                log_probability += 0.5 * log(shrinkage)
                shrinkage = splat_like(sites, 1.0)

    soundness = splat_like(sites, 1.0)
    for i in range(size):
        cavity_mean, scale, share, lower, upper = cavity(sites, i)
        mass, exponent, at_lower, at_upper = interval(lower, upper)
        slope = load(sites, (PRECISION, i)) * load(sites, (MEAN, i)) - load(sites, (SHIFT, i))
        log_probability += exponent + 0.5 * (log(mass * mass / share) + cavity_mean * slope)
        store(sites, (SLOPE_LOWER, i), -1.0 * at_lower * scale)
        store(sites, (SLOPE_UPPER, i), at_upper * scale)
        soundness = minimum(soundness, minimum(share, 1e9 * load(sites, (VARIANCE, i))))
    return unless_absurd(log_probability, soundness)


@inlined
def unless_absurd(log_probability: Lanes, soundness: Lanes) -> Lanes:
    """Absurd parameters exhaust the digits of a cavity; an optimiser must not take the result for a peak."""
    log_probability = where_less(log_probability, 1e-3, log_probability, _FAILED)
    return where_less(by_precision(soundness, 1e-10, 1e-6), soundness, log_probability, _FAILED)


@helper
def weigh_components(
    first: int,
    frequencies: np.ndarray,
    log_weights: np.ndarray,
    joint: np.ndarray,
    values: np.ndarray,
    responsibilities: np.ndarray,
) -> None:
    """Mix the lanes' log probabilities in `joint`, and leave there each component's persons."""
    n_components, width = joint.shape[0] - 1, joint.shape[1]
    used = min(width, len(values) - first)
    for k in range(n_components):
        for lane in range(used):
            joint[k, lane] += log_weights[min(first + lane, log_weights.shape[0] - 1), k]
    normalize(joint)
    for lane in range(used):
        values[first + lane] = joint[n_components, lane]
    for k in range(n_components):
        for lane in range(used):
            responsibilities[first + lane, k] = joint[k, lane]
            joint[k, lane] *= frequencies[first + lane]
        for lane in range(used, width):
            joint[k, lane] = 0.0


@helper
def add_edge_slopes(
    codes: np.ndarray,
    spans: np.ndarray,
    first: int,
    variables: np.ndarray,
    persons: np.ndarray,
    sites: np.ndarray,
    k: int,
    edge_slopes: np.ndarray,
) -> None:
    """Add component k's slopes by the lanes' bounds to those by the edges that they were."""
    top = edge_slopes.shape[3] - 1
    for lane in range(min(persons.size, len(codes) - first)):
        row, share = min(first + lane, len(edge_slopes) - 1), persons[lane]
        for i in range(variables.size if share > 0.0 else 0):
            variable = np.uint64(variables[i])
            code = codes[first + lane, variable]
            if spans.shape[1] and spans[first + lane, variable, 1] > spans[first + lane, variable, 0]:
                for side in range(2):
                    slope, place = (
                        share * sites[SLOPE_LOWER + side, i, lane],
                        spans[first + lane, variable, side],
                    )
                    edge_slopes[row, k, variable, 1] += slope * (1.0 - place)
                    edge_slopes[row, k, variable, 2] += slope * place
                continue
            lower, upper = np.uint64(max(code, 0)), np.uint64(top if code < 0 else code + 1)
            edge_slopes[row, k, variable, lower] += share * sites[SLOPE_LOWER, i, lane]
            edge_slopes[row, k, variable, upper] += share * sites[SLOPE_UPPER, i, lane]


@helper
def _correlation_slopes(size: int, sites: np.ndarray, cross: np.ndarray) -> None:
    """Overwrite the fitted covariances with the derivatives by each correlation."""
    pair = 0
    for i in range(size):
        precision = load(sites, (PRECISION, i))
        pull = load(sites, (SHIFT, i)) - precision * load(sites, (MEAN, i))
        store(sites, (COLUMN, i), pull)
        for j in range(i):
            fitted = precision * load(sites, (PRECISION, j)) * load(cross, pair + j)
            store(cross, pair + j, pull * load(sites, (COLUMN, j)) + fitted)
        pair += i


@kernel
def mixture(
    codes: np.ndarray,
    frequencies: np.ndarray,
    log_weights: np.ndarray,
    edges: np.ndarray,
    correlations: np.ndarray,
    sweeps: int,
    spans: np.ndarray,
    values: np.ndarray,
    responsibilities: np.ndarray,
    edge_slopes: np.ndarray,
    correlation_slopes: np.ndarray,
) -> None:
    """Fill in each pattern's log probability and class probabilities, and add up the slopes.

    The slope arrays have no rows (skip them), one row (their sum) or a row per pattern; each pattern's
    slopes are multiplied by its frequency. The dtype of `edges` sets the precision of the arithmetic.
    """
    n_patterns, size = codes.shape
    n_components, n_pairs = correlations.shape
    n_rows = edge_slopes.shape[0]
    sites = workspace_of(edges.dtype, n_components, SITE_ROWS, size)
    cross = workspace_of(edges.dtype, n_components, n_pairs)
    summed = workspace_of(edges.dtype, n_components, n_pairs)
    joint = workspace_of(edges.dtype, n_components + 1)
    width = joint.shape[1]
    variables, pairs = np.empty(size, np.int64), np.empty(n_pairs, np.uint64)

    for first in range(0, n_patterns, width):
        size = _answered(codes[first : first + width], variables, pairs)
        n_answered_pairs = size * (size - 1) // 2
        used = min(width, n_patterns - first)
        for k in range(n_components):
            gather_bounds(codes, spans, first, variables[:size], edges[k], sites[k])
            for pair in range(n_answered_pairs):
                store(cross, (k, pair), correlations[k, pairs[pair]])
            store(joint, k, propagate(size, sweeps, sites[k], cross[k]))
        weigh_components(first, frequencies, log_weights, joint, values, responsibilities)

        for k in range(n_components if n_rows else 0):
            add_edge_slopes(codes, spans, first, variables[:size], joint[k], sites[k], k, edge_slopes)
            _correlation_slopes(size, sites[k], cross[k])
            for lane in range(used if n_rows > 1 else 0):
                for pair in range(n_answered_pairs):
                    correlation_slopes[first + lane, k, pairs[pair]] += joint[k, lane] * cross[k, pair, lane]
            if n_rows == 1:
                for pair in range(n_answered_pairs):
                    add_to(summed, (k, pairs[pair]), load(joint, k) * load(cross, (k, pair)))

    if n_rows == 1:
        for k in range(n_components):
            for pair in range(n_pairs):
                correlation_slopes[0, k, pair] += total(load(summed, (k, pair)))
