"""The full likelihood with several factors, by expectation propagation. A lane is a response pattern.

The fixed point is that of `ep`, but the Gaussian is kept over the q factors, and each site acts on an
item's common part. A sweep costs p q² in place of p³.
"""

import numpy as np

from .ep import (
    GAIN,
    LOWER,
    PRECISION,
    SHIFT,
    SLOPE_LOWER,
    SLOPE_UPPER,
    UPPER,
    add_edge_slopes,
    gather_bounds,
    unless_absurd,
    weigh_components,
)
from .jit import helper, inlined, kernel
from .lanes import Lanes, add_to, load, maximum, minimum, splat_like, sqrt, store, total, workspace_of
from .normal import interval, log, truncated_moments

_SITE_ROWS = GAIN
_COLUMN = 0  # rows of `gaussian`: an item's covariances with the factors, their means, then their matrix
_MEANS, _MATRIX = 1, 2
_RUN = 4  # sites whose determinants can be multiplied without overflow


@inlined
def _common_part(loadings: np.ndarray, i: int, gaussian: np.ndarray) -> tuple[Lanes, Lanes, float]:
    """Return the mean and variance of item i's common part, and its unique variance; fill the column."""
    mean, variance, unique = splat_like(gaussian, 0.0), splat_like(gaussian, 0.0), 1.0
    for a in range(loadings.shape[1]):
        entry = splat_like(gaussian, 0.0)
        for b in range(loadings.shape[1]):
            entry += loadings[i, b] * load(gaussian, (_MATRIX + a, b))
        store(gaussian, (_COLUMN, a), entry)
        mean += loadings[i, a] * load(gaussian, (_MEANS, a))
        variance += loadings[i, a] * entry
        unique -= loadings[i, a] * loadings[i, a]
    return mean, variance, max(unique, 1e-6)


@inlined
def _cavity(sites: np.ndarray, i: int, mean: Lanes, variance: Lanes, unique: float) -> tuple[Lanes, ...]:
    """Without site i: the common part's mean and growth in variance, the item's 1/SD, and its bounds."""
    growth = 1.0 / maximum(1.0 - load(sites, (PRECISION, i)) * variance, 1e-12)
    centre = (mean - load(sites, (SHIFT, i)) * variance) * growth
    scale = 1.0 / sqrt(variance * growth + unique)
    lower, upper = (load(sites, (LOWER, i)) - centre) * scale, (load(sites, (UPPER, i)) - centre) * scale
    return centre, growth, scale, lower, upper


@helper
def _propagate(
    loadings: np.ndarray, sweeps: int, sites: np.ndarray, gaussian: np.ndarray, by_loading: np.ndarray
) -> Lanes:
    """Fit the sites from a cold start; return the boxes' log probability, and leave its slopes."""
    size, n_factors = loadings.shape
    for a in range(n_factors):
        store(gaussian, (_MEANS, a), 0.0)
        for b in range(n_factors):
            store(gaussian, (_MATRIX + a, b), 1.0 * (a == b))
    for i in range(size):
        store(sites, (PRECISION, i), 0.0)
        store(sites, (SHIFT, i), 0.0)

    log_probability, narrowing = splat_like(sites, 0.0), splat_like(sites, 1.0)
    for _sweep in range(sweeps):
        for i in range(size):
            mean, variance, unique = _common_part(loadings, i, gaussian)
            centre, growth, scale, lower, upper = _cavity(sites, i, mean, variance, unique)
            _, _, at_lower, at_upper = interval(lower, upper)
            offset, spread = truncated_moments(lower, upper, at_lower, at_upper)
            pull, bend = offset * scale, (1.0 - spread) * scale * scale
            left = (unique + spread * variance * growth) * scale * scale  # of the cavity's variance
            inverse = 1.0 / left
            precision, shift = bend * inverse, (pull + bend * centre) * inverse
            added, ratio = precision - load(sites, (PRECISION, i)), left * growth
            step = (shift - load(sites, (SHIFT, i)) - added * mean) * ratio
            store(sites, (PRECISION, i), precision)
            store(sites, (SHIFT, i), shift)
            for a in range(n_factors):
                entry = load(gaussian, (_COLUMN, a))
                add_to(gaussian, (_MEANS, a), step * entry)
                entry *= 0.0 - added * ratio
                for b in range(n_factors):
                    add_to(gaussian, (_MATRIX + a, b), entry * load(gaussian, (_COLUMN, b)))
            narrowing *= ratio
            if i % _RUN == _RUN - 1 or i == size - 1:
                log_probability += 0.5 * log(narrowing)
                narrowing = splat_like(sites, 1.0)

    soundness = splat_like(sites, 1.0)
    for i in range(size):
        mean, variance, unique = _common_part(loadings, i, gaussian)
        centre, growth, scale, lower, upper = _cavity(sites, i, mean, variance, unique)
        mass, exponent, at_lower, at_upper = interval(lower, upper)
        slope = load(sites, (PRECISION, i)) * mean - load(sites, (SHIFT, i))
        log_probability += exponent + 0.5 * (log(mass * mass * growth) + centre * slope)
        store(sites, (SLOPE_LOWER, i), -1.0 * at_lower * scale)
        store(sites, (SLOPE_UPPER, i), at_upper * scale)
        by_mean = (at_lower - at_upper) * scale
        by_spread = (lower * at_lower - upper * at_upper) * scale * scale
        along_column = (by_mean * slope + by_spread) * growth
        for a in range(n_factors):
            direct = by_mean * load(gaussian, (_MEANS, a)) - by_spread * loadings[i, a]
            store(by_loading, (i, a), direct + along_column * load(gaussian, (_COLUMN, a)))
        soundness = minimum(soundness, 1.0 / growth)
    return unless_absurd(log_probability, soundness)


@kernel
def mixture(
    codes: np.ndarray,
    frequencies: np.ndarray,
    log_weights: np.ndarray,
    edges: np.ndarray,
    loadings: np.ndarray,
    sweeps: int,
    spans: np.ndarray,
    values: np.ndarray,
    responsibilities: np.ndarray,
    edge_slopes: np.ndarray,
    loading_slopes: np.ndarray,
) -> None:
    """Do what `ep.mixture` does, given loadings (K, variables, factors)."""
    n_components, size, n_factors = loadings.shape
    n_rows, variables = edge_slopes.shape[0], np.arange(size)
    sites = workspace_of(edges.dtype, n_components, _SITE_ROWS, size)
    gaussian = workspace_of(edges.dtype, _MATRIX + n_factors, n_factors)
    by_loading = workspace_of(edges.dtype, n_components, size, n_factors)
    summed = workspace_of(edges.dtype, n_components, size, n_factors)
    joint = workspace_of(edges.dtype, n_components + 1)
    width = joint.shape[1]

    for first in range(0, len(codes), width):
        for k in range(n_components):
            gather_bounds(codes, spans, first, variables, edges[k], sites[k])
            store(joint, k, _propagate(loadings[k], sweeps, sites[k], gaussian, by_loading[k]))
        weigh_components(first, frequencies, log_weights, joint, values, responsibilities)
        for k in range(n_components if n_rows else 0):
            add_edge_slopes(codes, spans, first, variables, joint[k], sites[k], k, edge_slopes)
            for i in range(size):
                for a in range(n_factors):
                    add_to(summed, (k, i, a), load(joint, k) * load(by_loading, (k, i, a)))
            for lane in range(min(width, len(codes) - first) if n_rows > 1 else 0):
                for i in range(size):
                    for a in range(n_factors):
                        loading_slopes[first + lane, k, i, a] = joint[k, lane] * by_loading[k, i, a, lane]

    for k in range(n_components if n_rows == 1 else 0):
        for i in range(size):
            for a in range(n_factors):
                loading_slopes[0, k, i, a] += total(load(summed, (k, i, a)))
