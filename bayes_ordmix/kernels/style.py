"""A response style, as tied components: each class once for every node of the style.

A person of style z sees an item's edges drawn towards their mean by exp(-stretch z), and lowered by
shift z. So a high z gives extreme answers.
"""

import math

import numpy as np

from .jit import brief_kernel

# Gauss and Hermite's rule: it has the first five moments of a standard normal style.
NODES = np.array([-math.sqrt(3.0), 0.0, math.sqrt(3.0)])
SHARES = np.array([1 / 6, 2 / 3, 1 / 6])
_MOST_STRETCH = 2.0


@brief_kernel
def styled_edges(edges: np.ndarray, n_cuts: np.ndarray, style: np.ndarray) -> np.ndarray:
    """Return the edges of component ``k * nodes + node``, given the classes' and the stretch and shift.

    Items whose `n_cuts` are given as zero are left as they are.
    """
    n_classes, size, n_edges = edges.shape
    styled = np.empty((n_classes * NODES.size, size, n_edges))
    for node in range(NODES.size):
        factor = math.exp(-min(max(style[0], -_MOST_STRETCH), _MOST_STRETCH) * NODES[node])
        for k in range(n_classes):
            for variable in range(size):
                count, centre = n_cuts[variable % n_cuts.size], 0.0
                for cut in range(1, count + 1):
                    centre += edges[k, variable, cut]
                offset = (1.0 - factor) * centre / max(count, 1) - style[1] * NODES[node]
                for cut in range(n_edges):
                    edge = edges[k, variable, cut]
                    styled[k * NODES.size + node, variable, cut] = (
                        factor * edge + offset if 0 < cut <= count else edge
                    )
    return styled


@brief_kernel
def pull_styled(
    by_styled: np.ndarray, edges: np.ndarray, n_cuts: np.ndarray, style: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of slopes by the classes' edges, and by the style."""
    n_rows, (n_classes, size, n_edges) = len(by_styled), edges.shape
    by_edge, by_style = np.zeros((n_rows, n_classes, size, n_edges)), np.zeros((n_rows, 2))
    for row in range(n_rows):
        for node in range(NODES.size):
            factor = math.exp(-min(max(style[0], -_MOST_STRETCH), _MOST_STRETCH) * NODES[node])
            by_factor, by_offset = 0.0, 0.0
            for k in range(n_classes):
                item = 0
                for variable in range(size):
                    count, centre, slopes = n_cuts[item], 0.0, 0.0
                    for cut in range(1, count + 1):
                        slope = by_styled[row, k * NODES.size + node, variable, cut]
                        centre += edges[k, variable, cut]
                        slopes += slope
                        by_factor += slope * edges[k, variable, cut]
                    for cut in range(0 if count else n_edges):
                        by_edge[row, k, variable, cut] += by_styled[row, k * NODES.size + node, variable, cut]
                    by_offset += slopes
                    slopes /= max(count, 1)
                    by_factor -= slopes * centre
                    for cut in range(1, count + 1):
                        slope = by_styled[row, k * NODES.size + node, variable, cut]
                        by_edge[row, k, variable, cut] += factor * slope + (1.0 - factor) * slopes
                    item = item + 1 if item + 1 < n_cuts.size else 0
            by_style[row, 0] -= NODES[node] * factor * by_factor
            by_style[row, 1] -= NODES[node] * by_offset
    return by_edge, by_style
