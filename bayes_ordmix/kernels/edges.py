"""Thresholds on each component's standard scale, and the way back for slopes."""

import numpy as np

from .jit import brief_kernel
from .normal import FAR


@brief_kernel
def standard_edges(
    thresholds: np.ndarray, n_cuts: np.ndarray, means: np.ndarray, sds: np.ndarray
) -> np.ndarray:
    """Return the edges (K, variables, C + 1). The items, whose thresholds lie end to end, recur."""
    (n_components, size), most_cuts = means.shape, 0
    for count in n_cuts:
        most_cuts = max(most_cuts, count)
    edges = np.empty((n_components, size, most_cuts + 2))
    for k in range(n_components):
        first = 0
        for variable in range(size):
            count, inverse_sd = n_cuts[variable % n_cuts.size], 1.0 / sds[k, variable]
            edges[k, variable, 0] = -FAR
            for cut in range(most_cuts + 1):
                edge = (thresholds[first + cut] - means[k, variable]) * inverse_sd if cut < count else FAR
                edges[k, variable, cut + 1] = min(max(edge, -FAR), FAR)
            first = (first + count) % thresholds.size
    return edges


@brief_kernel
def pull_edges(
    by_edge: np.ndarray, edges: np.ndarray, n_cuts: np.ndarray, sds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return rows of slopes by the means, the log SDs and the thresholds."""
    (n_rows, n_components, size), n_thresholds = by_edge.shape[:3], 0
    for count in n_cuts:
        n_thresholds += count
    by_mean, by_log_sd = np.empty((n_rows, n_components, size)), np.empty((n_rows, n_components, size))
    by_threshold = np.zeros((n_rows, n_thresholds))
    for row in range(n_rows):
        for k in range(n_components):
            first, item = 0, 0
            for variable in range(size):
                inverse_sd, shifts, stretches = 1.0 / sds[k, variable], 0.0, 0.0
                for cut in range(n_cuts[item]):
                    slope = by_edge[row, k, variable, cut + 1]
                    by_threshold[row, first + cut] += slope * inverse_sd
                    shifts += slope
                    stretches += slope * edges[k, variable, cut + 1]
                by_mean[row, k, variable], by_log_sd[row, k, variable] = -shifts * inverse_sd, -stretches
                first, item = (first + n_cuts[item], item + 1) if item + 1 < n_cuts.size else (0, 0)
    return by_mean, by_log_sd, by_threshold
