"""Accurate probabilities of whole response patterns: EP with its error removed."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import softmax

from ..parallel import thread_map
from . import ghk
from .likelihoods import Components, FullLikelihood
from .normal import FAR
from .patterns import distinct_rows
from .responses import correlation_matrix

_CHUNK = 512  # patterns per task
_POINTS_PER_PERSON = 256  # the gradient's noise then moves the mode by under 1/16 posterior SD
_MOST_POINTS = 2**18
_NO_MOMENTS = np.zeros((0, 0, 0, 0))


@cache
def _lower_triangle(size: int) -> tuple[np.ndarray, ...]:
    return np.tril_indices(size, -1)


def _lattice_points(persons: np.ndarray) -> np.ndarray:
    return np.minimum(_POINTS_PER_PERSON * persons, _MOST_POINTS)


def padded_edges(thresholds: np.ndarray, n_cuts: np.ndarray) -> np.ndarray:
    """Return flat thresholds as edges (..., items, C + 1), infinite beyond each item's own."""
    positions = np.arange(n_cuts.max() + 2)
    edges = np.full((*thresholds.shape[:-1], len(n_cuts), len(positions)), np.inf)
    edges[..., 0] = -np.inf
    edges[..., (positions > 0) & (positions <= n_cuts[:, None])] = thresholds
    return edges


def standardize(
    thresholds: Sequence[np.ndarray], means: np.ndarray, covariances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the kernels' edges and correlations, given each variable's thresholds."""
    edges = padded_edges(np.concatenate(thresholds), np.array([len(cuts) for cuts in thresholds]))
    return standardize_edges(edges, means, covariances)


def standardize_edges(
    edges: np.ndarray, means: np.ndarray, covariances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `standardize` for thresholds that are already `padded_edges`."""
    sds = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    scaled = np.minimum(np.maximum((edges - means[..., None]) / sds[..., None], -FAR), FAR)
    rows, columns = _lower_triangle(means.shape[1])
    correlations = covariances[:, rows, columns] / (sds[:, rows] * sds[:, columns])
    return np.ascontiguousarray(scaled), np.ascontiguousarray(
        correlations if correlations.any() else correlations[:, :0]
    )


def corrected_log_probabilities(
    codes: np.ndarray,
    edges: np.ndarray,
    correlations: np.ndarray,
    cores: int | None = None,
    persons: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return EP's log probability of each pattern under each component, and the correction to add.

    Given each pattern's `persons`, the common ones get enough points for their total to be accurate too.
    """
    approximate, corrections = np.zeros((2, len(edges), len(codes)))
    nothing = np.zeros(len(codes))
    points = nothing if persons is None else _lattice_points(persons)

    def fill(task: tuple[int, slice]) -> None:
        k, rows = task
        out = approximate[k, rows], corrections[k, rows]
        if correlations.size:
            ghk.correct(codes[rows], edges[k], correlations[k], points[rows], nothing, *out, _NO_MOMENTS)
        else:
            alone = Components(np.zeros((1, 1)), edges[k : k + 1], correlations[:1])
            approximate[k, rows] = FullLikelihood(codes[rows], nothing).terms(alone)

    step = _CHUNK if correlations.size else len(codes)
    chunks = [slice(start, start + step) for start in range(0, len(codes), step)]
    thread_map(fill, [(k, rows) for k in range(len(edges)) for rows in chunks], cores)
    return approximate.T, corrections.T


def box_log_probabilities(
    codes: np.ndarray,
    thresholds: Sequence[np.ndarray],
    means: np.ndarray,
    covariances: np.ndarray,
    cores: int | None = None,
) -> np.ndarray:
    """Return the log probability of each row's box under each Gaussian.

    Parameters
    ----------
    codes : ndarray of shape (rows, variables)
        0-based categories; -1 leaves the variable unbounded.
    thresholds : sequence of ndarray
        The increasing thresholds of each variable.
    means, covariances : ndarray
        Of shapes (K, variables) and (K, variables, variables).
    cores : int, optional
        Threads to use; all by default.

    Returns
    -------
    ndarray of shape (rows, K)
    """
    codes = np.asarray(codes, dtype=np.int8)
    first, inverse = distinct_rows(codes)
    parts = corrected_log_probabilities(codes[first], *standardize(thresholds, means, covariances), cores)
    return (parts[0] + parts[1])[inverse]


def accurate_slopes(
    likelihood: FullLikelihood, at: Components, log_boxes: np.ndarray, cores: int | None = None
) -> Components:
    """Return what `likelihood.total` would give as slopes if EP made no error.

    `log_boxes` holds the corrected log probability of each pattern under each component.
    """
    codes = likelihood.codes
    shares = likelihood.frequencies[:, None] * softmax(at.log_weights + log_boxes, axis=1)

    def slopes(k: int) -> tuple[np.ndarray, np.ndarray]:
        own = np.ascontiguousarray(shares[:, k])
        moments = np.zeros((codes.shape[1], at.edges.shape[2], codes.shape[1] + 1, 2))
        points = _lattice_points(own)
        ghk.correct(codes, at.edges[k], at.correlations[k], points, own, *np.empty((2, len(codes))), moments)
        return _slopes_from_moments(moments, at.edges[k], at.correlations[k])

    by_edge, by_correlation = zip(*thread_map(slopes, range(len(at.edges)), cores), strict=True)
    by_weight = shares if len(at.log_weights) > 1 else shares.sum(axis=0, keepdims=True)
    return Components(by_weight, np.array([by_edge]), np.array([by_correlation]))


def _slopes_from_moments(
    moments: np.ndarray, edges: np.ndarray, correlations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Stein's identities: shifting or scaling a variable equals moving the two bounds of its box."""
    size = len(edges)
    precision = np.linalg.inv(correlation_matrix(correlations, size))
    persons, firsts, seconds = moments[:, :, size, 0], moments[:, :, :size, 0], moments[:, :, :size, 1]
    by_correlation = precision @ seconds.sum(axis=1) @ precision - persons[0].sum() * precision

    shift = -np.einsum("icj,ij->ic", firsts, precision)[:, :-1]
    scale = (persons - np.einsum("icj,ij->ic", seconds, precision))[:, :-1]
    lower, upper = edges[:, :-1], edges[:, 1:]
    two_sided = (scale - lower * shift) / np.maximum(upper - lower, 1e-12)
    by_upper = np.where(upper >= FAR, 0.0, np.where(lower <= -FAR, shift, two_sided))
    by_edge = np.zeros_like(edges)
    by_edge[:, 1:] = by_upper
    by_edge[:, :-1] += shift - by_upper
    return by_edge, by_correlation[_lower_triangle(size)]
