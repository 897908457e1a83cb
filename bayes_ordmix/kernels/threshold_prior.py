"""The prior on one item's thresholds, and the Jacobian from its marginal probits to them.

The prior must not involve the class weights: each item would then count as a few persons who are spread
evenly over the classes, and a long scale would pull every share towards 1/K.

Both functions take one item's `thresholds` (cuts,), and the `means` and `sds` of its parts: the
components on each occasion. They return a log density, up to a constant, and add its slopes.
"""

import math

import numpy as np

from .jit import helper

_LEAST = 1e-300


@helper
def add_sorted_normals(
    thresholds: np.ndarray,
    means: np.ndarray,
    sds: np.ndarray,
    scale: float,
    by_threshold: np.ndarray,
    by_mean: np.ndarray,
    by_log_sd: np.ndarray,
) -> float:
    """Sorted normal draws, with the mean and `scale` times the SD of the parts in equal shares."""
    n_parts, n_cuts = means.size, thresholds.size
    centre, variance = 0.0, 0.0
    for part in range(n_parts):
        centre += means[part] / n_parts
    for part in range(n_parts):
        variance += ((means[part] - centre) ** 2 + sds[part] ** 2) / n_parts
    squares, by_centre = 0.0, 0.0
    for cut in range(n_cuts):
        pull = (thresholds[cut] - centre) / (scale**2 * variance)
        squares += pull * (thresholds[cut] - centre)
        by_threshold[cut] -= pull
        by_centre += pull
    by_variance = (squares - n_cuts) / (variance * n_parts)
    for part in range(n_parts):
        by_mean[part] += by_centre / n_parts + by_variance * (means[part] - centre)
        by_log_sd[part] += by_variance * sds[part] ** 2
    return -0.5 * (squares + n_cuts * math.log(variance))


@helper
def add_log_gaps(thresholds: np.ndarray, by_threshold: np.ndarray) -> float:
    """The Jacobian from the first threshold and the logarithms of the gaps, in which modes are sought."""
    value = 0.0
    for cut in range(1, thresholds.size):
        gap = max(thresholds[cut] - thresholds[cut - 1], _LEAST)
        value += math.log(gap)
        by_threshold[cut] += 1.0 / gap
        by_threshold[cut - 1] -= 1.0 / gap
    return value


@helper
def add_log_slopes(
    thresholds: np.ndarray,
    means: np.ndarray,
    sds: np.ndarray,
    weights: np.ndarray,
    implicit: np.ndarray,
    by_threshold: np.ndarray,
    by_mean: np.ndarray,
    by_log_sd: np.ndarray,
    by_logit: np.ndarray,
) -> float:
    """The Jacobian from the probits z: each threshold moves by φ(z) over the mixture's density there.

    The slopes are those of the density alone; `add_probit_slopes` adds the rest.
    """
    n_parts, value = means.size, 0.0
    n_occasions = n_parts // weights.size
    for cut in range(thresholds.size):
        value += math.log(max(implicit[cut, n_parts, 0], _LEAST))
        for part in range(n_parts):
            share, edge = implicit[cut, part, 0], (thresholds[cut] - means[part]) / sds[part]
            by_threshold[cut] += share * edge / sds[part]
            by_mean[part] -= share * edge / sds[part]
            by_log_sd[part] += share * (1.0 - edge**2)
            by_logit[part // n_occasions] += weights[part // n_occasions] / n_occasions - share
    return value


@helper
def add_probit_slopes(raw: np.ndarray, by_raw: np.ndarray) -> float:
    """Add the slopes of Σ log φ(z) and of the probits' log gaps, and return the sum of those gaps.

    `raw` holds the first probit and the logarithms of the gaps.
    """
    probit, value, pull = raw[0], 0.0, 0.0
    for cut in range(1, raw.size):
        probit += math.exp(raw[cut])
        value += raw[cut]
    for cut in range(raw.size - 1, 0, -1):
        gap = math.exp(raw[cut])
        pull -= probit
        by_raw[cut] += 1.0 + pull * gap
        probit -= gap
    by_raw[0] += pull - probit
    return value
