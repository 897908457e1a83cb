"""Accurate probabilities of whole response patterns: EP with its error removed."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from ..core.correlations import as_matrices, as_pairs
from ..core.standard import Standard
from ..kernels import ep, ghk, product
from ..kernels.edges import standard_edges
from ..kernels.normal import FAR
from ..kernels.patterns import distinct_rows
from ..parallel import thread_map

_CHUNK = 512  # patterns per task
_POINTS_PER_PERSON = 256  # the gradient's noise then moves the mode by under 1/16 posterior SD
_MOST_POINTS = 2**18
_HUGE, _PILOT = 60_000, 10_000  # patterns
_NEGLIGIBLE = 7.0  # nats; EP errs by a few hundredths, so such a component moves a score by 1e-4 or less
_NO_MOMENTS = np.zeros((0, 0, 0, 0))


def _lattice_points(persons: np.ndarray) -> np.ndarray:
    return np.minimum(_POINTS_PER_PERSON * persons, _MOST_POINTS)


def corrected_log_probabilities(
    codes: np.ndarray,
    spans: np.ndarray,
    edges: np.ndarray,
    correlations: np.ndarray,
    cores: int | None = None,
    persons: np.ndarray | None = None,
    rough: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return EP's log probability of each pattern under each component, and the correction to add.

    Given each pattern's `persons`, the common ones get enough points for their total to be accurate too.
    `rough` log probabilities (patterns, components) are kept where they are negligible beside the best.
    """
    approximate, corrections = np.zeros((2, len(edges), len(codes)))
    points, wanted = np.zeros(len(codes)), np.ones(approximate.shape, bool)
    if persons is not None:
        points = _lattice_points(persons)
    if rough is not None:
        approximate[:], wanted = rough.T, ~(rough.max(axis=1) - _NEGLIGIBLE > rough.T)

    def fill(task: tuple[int, np.ndarray]) -> None:
        k, rows = task
        nothing, *out = np.zeros((3, len(rows)))
        if correlations.size or spans.size:
            ghk.correct(
                codes[rows], spans[rows], edges[k], correlations[k], points[rows], nothing, *out, _NO_MOMENTS
            )
        else:
            alone = Standard(np.zeros((1, 1)), edges[k : k + 1], correlations)
            product.mixture(codes[rows], nothing, *alone[:2], out[0], *alone.zeros(len(rows), 0)[:2])
        approximate[k, rows], corrections[k, rows] = out[0], np.nan_to_num(out[1])  # NaN if singular

    step = _CHUNK if correlations.size else max(len(codes), 1)
    chosen = enumerate(map(np.flatnonzero, wanted))
    thread_map(
        fill, [(k, rows[n : n + step]) for k, rows in chosen for n in range(0, len(rows), step)], cores
    )
    return approximate.T, corrections.T


def errors_of_ep(
    codes: np.ndarray, spans: np.ndarray, at: Standard, rough: np.ndarray, cores: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Do what `corrected_log_probabilities` does, sparing a huge sample where it can.

    If some of its patterns show that the error hardly varies, every pattern gets their mean.
    """

    def corrected(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        return corrected_log_probabilities(codes[rows], spans[rows], *at[1:], cores, rough=rough[rows])

    if len(codes) > _HUGE:
        some = slice(None, None, len(codes) // _PILOT)
        weights = at.log_weights[some] if len(at.log_weights) > 1 else at.log_weights
        errors = logsumexp(weights + sum(corrected(some)), axis=1) - logsumexp(weights + rough[some], axis=1)
        if errors.std() < ghk.TOLERANCE:
            return rough, np.full(rough.shape, errors.mean())
    return corrected(slice(None))


def box_log_probabilities(
    codes: np.ndarray,
    thresholds: Sequence[np.ndarray],
    means: np.ndarray,
    covariances: np.ndarray,
    cores: int | None = None,
    spans: np.ndarray | None = None,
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
    spans : ndarray, optional
        Of any continuous variables, for which the result is a log density.

    Returns
    -------
    ndarray of shape (rows, K)
    """
    boxes = Boxes(codes, thresholds, means, covariances, spans)
    parts = corrected_log_probabilities(boxes.codes, boxes.spans, boxes.edges, boxes.pairs, cores)
    return (parts[0] + parts[1])[boxes.inverse] - boxes.log_volumes[:, None]


class Boxes:
    """The distinct rows of answers under some Gaussians; the arguments are `box_log_probabilities`'s."""

    def __init__(
        self,
        codes: np.ndarray,
        thresholds: Sequence[np.ndarray],
        means: np.ndarray,
        covariances: np.ndarray,
        spans: np.ndarray | None = None,
    ) -> None:
        codes = np.asarray(codes, dtype=np.int8)
        spans = np.zeros((len(codes), 0, 3)) if spans is None else spans
        first, self.inverse = distinct_rows(np.packbits(codes < 0, axis=1), codes, spans[..., 0])
        self.codes, self.spans, self.log_volumes = codes[first], spans[first], spans[..., 2].sum(axis=1)
        n_cuts, sds = np.array(list(map(len, thresholds))), np.sqrt(covariances.diagonal(axis1=1, axis2=2))
        self.edges = standard_edges(
            np.concatenate(thresholds, dtype=float), n_cuts, np.array(means, float, order="C"), sds
        )
        pairs = as_pairs(covariances)
        self.pairs = pairs if pairs.any() or spans.size else pairs[:, :0]

    def mixed(self, weights: np.ndarray, cores: int | None, corrected: bool = True) -> np.ndarray:
        """Return each row's log probability under their mixture: by EP alone, unless `corrected`."""
        if self.pairs.size:
            even, values = (
                Standard(np.zeros((1, len(weights))), self.edges, self.pairs),
                np.empty(len(self.codes)),
            )
            out = even.zeros(len(values), 0)
            ep.mixture(self.codes, np.ones(len(values)), *even, ghk.SWEEPS, self.spans, values, *out)
            parts = values[:, None] + np.log(out.log_weights + 1e-300)
            if corrected:
                at = even._replace(log_weights=np.log(weights)[None])
                parts = np.add(*errors_of_ep(self.codes, self.spans, at, parts, cores))
        else:
            parts = np.add(
                *corrected_log_probabilities(self.codes, self.spans, self.edges, self.pairs, cores)
            )
        return logsumexp(parts + np.log(weights), axis=1)[self.inverse] - self.log_volumes


def accurate_slopes(codes: np.ndarray, at: Standard, members: np.ndarray, cores: int | None) -> Standard:
    """Return the total's slopes without EP's error, given each pattern's persons in each component."""

    def slopes(k: int) -> tuple[np.ndarray, np.ndarray]:
        rows = members[:, k] > np.exp(-2 * _NEGLIGIBLE) * members.sum(axis=1)
        persons = members[rows, k]
        moments = np.zeros((codes.shape[1], at.edges.shape[2], codes.shape[1] + 1, 2))
        points, unused = _lattice_points(persons), np.empty((2, len(persons)))
        ghk.correct(
            codes[rows],
            np.zeros((len(persons), 0, 3)),
            at.edges[k],
            at.correlations[k],
            points,
            persons,
            *unused,
            moments,
        )
        return _slopes_from_moments(moments, at.edges[k], at.correlations[k])

    by_edge, by_correlation = zip(*thread_map(slopes, range(len(at.edges)), cores), strict=True)
    by_weight = np.ascontiguousarray(
        members if len(at.log_weights) > 1 else members.sum(axis=0, keepdims=True)
    )
    return Standard(by_weight, np.array([by_edge]), np.array([by_correlation]))


def _slopes_from_moments(
    moments: np.ndarray, edges: np.ndarray, correlations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Stein's identities: shifting or scaling a variable equals moving the two bounds of its box."""
    size = len(edges)
    precision = np.linalg.inv(as_matrices(correlations, size))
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
    return by_edge, by_correlation[np.tril_indices(size, -1)]
