"""From the free parameters to the components that the likelihoods take, and back for slopes.

The free parameters first spread out, linearly, into the blocks named in `BLOCKS`. Families, contrasts
and ranks differ only in that linear map (`Wiring`), so one compiled function serves every model.
A two-way model is a three-way model with one occasion and identity loadings.
"""

import math
from typing import NamedTuple

import numpy as np

from .correlation import fill_correlation, pull_correlation
from .jit import helper, kernel
from .normal import FAR
from .threshold_prior import add_log_gaps, add_log_slopes, add_probit_slopes, add_sorted_normals
from .thresholds import fill_thresholds

BLOCKS = (
    "logits",  # (K,)
    "effects",  # (K, covariates)
    "core",  # (K, item rank, occasion rank)
    "item_loadings",  # (items, item rank)
    "occasion_loadings",  # (occasions, occasion rank)
    "intercept",  # (occasions, items)
    "item_log_sds",  # (K, items)
    "occasion_log_sds",  # (K, occasions)
    "item_fisher",  # (K, pairs of items), or nothing with zero correlations
    "occasion_fisher",  # (K, pairs of occasions), likewise
    "probits",  # each item's first marginal probit, then its log gaps
)
(LOGITS, EFFECTS, CORE, ITEM_LOADINGS, OCCASION_LOADINGS, INTERCEPT) = range(6)
(ITEM_LOG_SDS, OCCASION_LOG_SDS, ITEM_FISHER, OCCASION_FISHER, PROBITS) = range(6, 11)
_MOST_LOG_SD = 8.0


class Wiring(NamedTuple):
    """A sparse affine map into the blocks, and the sizes that they have."""

    targets: np.ndarray
    sources: np.ndarray
    factors: np.ndarray
    offset: np.ndarray
    starts: np.ndarray  # of each block
    n_cuts: np.ndarray  # of each item
    occasion_shares: np.ndarray  # (occasions, items): of each item's margin


class State(NamedTuple):
    """The parameters on their natural scale, with what the way back needs."""

    blocks: np.ndarray
    weights: np.ndarray  # (K,), at the mean of the covariates
    means: np.ndarray  # (K × occasions, items)
    sds: np.ndarray  # (K × occasions, items)
    thresholds: np.ndarray  # (items, most cuts)
    item_correlations: np.ndarray  # (K, items, items)
    occasion_correlations: np.ndarray  # (K, occasions, occasions)
    item_factors: np.ndarray
    occasion_factors: np.ndarray
    implicit: np.ndarray


@helper
def _log_softmax(logits: np.ndarray) -> None:
    peak, mass = -np.inf, 0.0
    for k in range(logits.size):
        peak = max(peak, logits[k])
    for k in range(logits.size):
        mass += math.exp(logits[k] - peak)
    for k in range(logits.size):
        logits[k] -= peak + math.log(mass)


@helper
def _sizes(wiring: Wiring) -> tuple[int, int, int, int, int]:
    """Components, items, occasions and the two ranks."""
    at = wiring.starts
    n_components, n_items = at[LOGITS + 1], wiring.n_cuts.size
    n_occasions = (at[INTERCEPT + 1] - at[INTERCEPT]) // n_items
    item_rank = (at[ITEM_LOADINGS + 1] - at[ITEM_LOADINGS]) // n_items
    occasion_rank = (at[OCCASION_LOADINGS + 1] - at[OCCASION_LOADINGS]) // n_occasions
    return n_components, n_items, n_occasions, item_rank, occasion_rank


@kernel
def forward(free: np.ndarray, covariates: np.ndarray, *arrays: np.ndarray) -> tuple[tuple, tuple]:
    """Return the fields of `Components` and of `State`; `arrays` are the fields of a `Wiring`.

    `covariates` has a row per pattern, or is of shape (1, 0).
    """
    wiring = Wiring(*arrays)
    n_components, n_items, n_occasions, item_rank, occasion_rank = _sizes(wiring)
    at, n_cuts, size, most_cuts = wiring.starts, wiring.n_cuts, n_items * n_occasions, 0
    blocks = wiring.offset.copy()
    for entry in range(wiring.factors.size):
        blocks[wiring.targets[entry]] += wiring.factors[entry] * free[wiring.sources[entry]]
    for item in range(n_items):
        most_cuts = max(most_cuts, n_cuts[item])

    n_rows, n_covariates = covariates.shape
    log_weights, weights = np.empty((n_rows, n_components)), blocks[:n_components].copy()
    for row in range(n_rows):
        for k in range(n_components):
            log_weights[row, k] = blocks[k]
            for column in range(n_covariates):
                log_weights[row, k] += (
                    blocks[at[EFFECTS] + k * n_covariates + column] * covariates[row, column]
                )
        _log_softmax(log_weights[row])
    _log_softmax(weights)

    n_parts = n_components * n_occasions
    means, sds, shares = (
        np.empty((n_parts, n_items)),
        np.empty((n_parts, n_items)),
        np.empty((n_parts, n_items)),
    )
    for k in range(n_components):
        weights[k] = math.exp(weights[k])
        for t in range(n_occasions):
            part = k * n_occasions + t
            for i in range(n_items):
                shares[part, i] = weights[k] * wiring.occasion_shares[t, i]
                means[part, i] = blocks[at[INTERCEPT] + t * n_items + i]
                log_sd = blocks[at[ITEM_LOG_SDS] + k * n_items + i] + blocks[at[OCCASION_LOG_SDS] + part]
                sds[part, i] = math.exp(min(max(log_sd, -_MOST_LOG_SD), _MOST_LOG_SD))
            for q in range(item_rank):
                score = 0.0
                for s in range(occasion_rank):
                    core = blocks[at[CORE] + (k * item_rank + q) * occasion_rank + s]
                    score += core * blocks[at[OCCASION_LOADINGS] + t * occasion_rank + s]
                for i in range(n_items):
                    means[part, i] += score * blocks[at[ITEM_LOADINGS] + i * item_rank + q]

    thresholds, implicit = np.empty((n_items, most_cuts)), np.zeros((n_items, most_cuts, n_parts + 1, 2))
    fill_thresholds(blocks[at[PROBITS] :], n_cuts, shares, means, sds, thresholds, implicit)
    edges = np.empty((n_components, size, most_cuts + 2))
    for part in range(n_parts):
        for i in range(n_items):
            k, variable = part // n_occasions, part % n_occasions * n_items + i
            edges[k, variable, 0] = -FAR
            for cut in range(most_cuts + 1):
                edge = (thresholds[i, cut] - means[part, i]) / sds[part, i] if cut < n_cuts[i] else FAR
                edges[k, variable, cut + 1] = min(max(edge, -FAR), FAR)

    correlated = at[PROBITS] > at[ITEM_FISHER]
    kept = n_components if correlated else 0
    by_item, item_factors = np.empty((kept, n_items, n_items)), np.empty((kept, 2, n_items, n_items))
    by_occasion = np.empty((kept, n_occasions, n_occasions))
    occasion_factors = np.empty((kept, 2, n_occasions, n_occasions))
    correlations = np.empty((n_components, size * (size - 1) // 2 if correlated else 0))
    for k in range(kept):
        own = at[ITEM_FISHER] + k * n_items * (n_items - 1) // 2
        fill_correlation(blocks[own:], item_factors[k], by_item[k])
        own = at[OCCASION_FISHER] + k * n_occasions * (n_occasions - 1) // 2
        fill_correlation(blocks[own:], occasion_factors[k], by_occasion[k])
        pair = 0
        for t in range(n_occasions):
            for i in range(n_items):
                for u in range(t + 1):
                    for j in range(i if u == t else n_items):
                        correlations[k, pair] = by_occasion[k, t, u] * by_item[k, i, j]
                        pair += 1
    state = (blocks, weights, means, sds, thresholds, by_item, by_occasion, item_factors, occasion_factors)
    return (log_weights, edges, correlations), (*state, implicit)


@helper
def _add_threshold_prior(
    wiring: Wiring,
    state: State,
    scale: float,
    sampled: bool,
    by_mean: np.ndarray,
    out: np.ndarray,
    by_log_sd: np.ndarray,
) -> float:
    """Return the thresholds' log prior. Its slopes by them go where `_pull_edges` expects them in `out`."""
    _, n_items, n_occasions, _, _ = _sizes(wiring)
    at, value = wiring.starts, 0.0
    position = at[PROBITS]
    for i in range(n_items):
        n_cuts = wiring.n_cuts[i]
        item = state.thresholds[i, :n_cuts], state.means[:, i], state.sds[:, i]
        slopes = out[position : position + n_cuts], by_mean[:, i], by_log_sd
        for part in range(by_log_sd.size):
            by_log_sd[part] = 0.0
        value += add_sorted_normals(*item, scale, *slopes)
        if sampled:
            value += add_log_slopes(*item, state.weights, state.implicit[i], *slopes, out)
        else:
            value += add_log_gaps(item[0], slopes[0])
        for part in range(by_log_sd.size):
            out[at[ITEM_LOG_SDS] + part // n_occasions * n_items + i] += by_log_sd[part]
            out[at[OCCASION_LOG_SDS] + part] += by_log_sd[part]
        position += n_cuts
    return value


@helper
def _pull_edges(
    wiring: Wiring, state: State, by_edge: np.ndarray, by_mean: np.ndarray, out: np.ndarray
) -> None:
    """Carry slopes by the edges to the probits, weights and SDs in `out`, and to `by_mean`."""
    n_components, n_items, n_occasions, _, _ = _sizes(wiring)
    at, n_parts = wiring.starts, n_components * n_occasions
    position = at[PROBITS]
    for i in range(n_items):
        n_cuts = wiring.n_cuts[i]
        by_threshold, implicit = out[position : position + n_cuts], state.implicit[i]
        for k in range(n_components):
            for t in range(n_occasions):
                own, inverse_sd = by_edge[k, t * n_items + i, 1:], 1.0 / state.sds[k * n_occasions + t, i]
                for cut in range(n_cuts):
                    by_threshold[cut] += own[cut] * inverse_sd
        for k in range(n_components):
            for t in range(n_occasions):
                part = k * n_occasions + t
                own, inverse_sd = by_edge[k, t * n_items + i, 1:], 1.0 / state.sds[part, i]
                mean, shifts, stretches, by_logit = state.means[part, i], 0.0, 0.0, 0.0
                for cut in range(n_cuts):
                    shift = by_threshold[cut] * implicit[cut, part, 0] - own[cut] * inverse_sd
                    shifts += shift
                    stretches += shift * (state.thresholds[i, cut] - mean)
                    by_logit += by_threshold[cut] * implicit[cut, part, 1]
                by_mean[part, i] += shifts
                out[at[ITEM_LOG_SDS] + k * n_items + i] += stretches
                out[at[OCCASION_LOG_SDS] + part] += stretches
                out[k] += by_logit
        by_probit = 0.0
        for cut in range(n_cuts - 1, -1, -1):
            by_probit += by_threshold[cut] * implicit[cut, n_parts, 0]
            by_threshold[cut] = by_probit * implicit[cut, n_parts, 1]
        position += n_cuts


@helper
def _pull_means(wiring: Wiring, blocks: np.ndarray, by_mean: np.ndarray, out: np.ndarray) -> None:
    n_components, n_items, n_occasions, item_rank, occasion_rank = _sizes(wiring)
    at = wiring.starts
    for part in range(n_components * n_occasions):
        k, t = part // n_occasions, part % n_occasions
        for i in range(n_items):
            out[at[INTERCEPT] + t * n_items + i] += by_mean[part, i]
        for q in range(item_rank):
            core, loading = (
                at[CORE] + (k * item_rank + q) * occasion_rank,
                at[OCCASION_LOADINGS] + t * occasion_rank,
            )
            score, by_score = 0.0, 0.0
            for s in range(occasion_rank):
                score += blocks[core + s] * blocks[loading + s]
            for i in range(n_items):
                by_score += by_mean[part, i] * blocks[at[ITEM_LOADINGS] + i * item_rank + q]
                out[at[ITEM_LOADINGS] + i * item_rank + q] += by_mean[part, i] * score
            for s in range(occasion_rank):
                out[core + s] += by_score * blocks[loading + s]
                out[loading + s] += by_score * blocks[core + s]


@helper
def _pull_kronecker(
    wiring: Wiring, state: State, by_correlation: np.ndarray, out: np.ndarray, scratch: tuple
) -> None:
    _, n_items, n_occasions, _, _ = _sizes(wiring)
    at, (by_item, by_occasion, row) = wiring.starts, scratch
    for k in range(state.item_correlations.shape[0]):
        for matrix in (by_item, by_occasion):
            for i in range(matrix.shape[0]):
                for j in range(i):
                    matrix[i, j] = 0.0
        pair = 0
        for t in range(n_occasions):
            for i in range(n_items):
                for u in range(t + 1):
                    for j in range(i if u == t else n_items):
                        slope = by_correlation[k, pair]
                        by_item[max(i, j), min(i, j)] += slope * state.occasion_correlations[k, t, u]
                        by_occasion[t, u] += slope * state.item_correlations[k, i, j]
                        pair += 1
        own = at[ITEM_FISHER] + k * n_items * (n_items - 1) // 2
        pull_correlation(by_item, state.item_factors[k], out[own:], row)
        own = at[OCCASION_FISHER] + k * n_occasions * (n_occasions - 1) // 2
        pull_correlation(by_occasion, state.occasion_factors[k], out[own:], row)


@kernel
def backward(
    by_free: np.ndarray,
    covariates: np.ndarray,
    log_weights: np.ndarray,
    slopes: tuple,
    state_fields: tuple,
    prior_scale: float,
    sampled: bool,
    *arrays: np.ndarray,
) -> float:
    """Add to `by_free` (1 or patterns, free) the slopes that `slopes`, the fields of `Components`, imply.

    With a positive `prior_scale`, also add those of the thresholds' log prior, and return it: as a density
    of the free parameters if `sampled`, and otherwise of the thresholds' own first values and log gaps.
    """
    wiring, state = Wiring(*arrays), State(*state_fields)
    by_weight, by_edge, by_correlation = slopes
    n_components, n_covariates = log_weights.shape[1], covariates.shape[1]
    out, by_mean = np.empty_like(state.blocks), np.empty_like(state.means)
    _, n_items, n_occasions, _, _ = _sizes(wiring)
    scratch = (
        np.zeros((n_items, n_items)),
        np.zeros((n_occasions, n_occasions)),
        np.empty(n_items + n_occasions),
    )
    prior, by_log_sd = 0.0, np.empty(len(by_mean))
    for row in range(by_free.shape[0]):
        for entry in range(out.size):
            out[entry] = 0.0
        by_mean.fill(0.0)
        if prior_scale > 0:
            prior = _add_threshold_prior(wiring, state, prior_scale, sampled, by_mean, out, by_log_sd)
        for source in range(row, by_weight.shape[0] if by_free.shape[0] == 1 else row + 1):
            own, mass = min(source, log_weights.shape[0] - 1), 0.0
            for k in range(n_components):
                mass += by_weight[source, k]
            for k in range(n_components):
                slope = by_weight[source, k] - mass * math.exp(log_weights[own, k])
                out[k] += slope
                for column in range(n_covariates):
                    out[wiring.starts[EFFECTS] + k * n_covariates + column] += slope * covariates[own, column]
        _pull_edges(wiring, state, by_edge[row], by_mean, out)
        if prior_scale > 0 and sampled:
            first = wiring.starts[PROBITS]
            for n_cuts in wiring.n_cuts:
                prior += add_probit_slopes(state.blocks[first : first + n_cuts], out[first : first + n_cuts])
                first += n_cuts
        _pull_means(wiring, state.blocks, by_mean, out)
        _pull_kronecker(wiring, state, by_correlation[row], out, scratch)
        for entry in range(wiring.factors.size):
            free, target = np.uint64(wiring.sources[entry]), np.uint64(wiring.targets[entry])
            by_free[row, free] += wiring.factors[entry] * out[target]
    return prior
