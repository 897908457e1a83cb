"""Thresholds from marginal probits.

The sampler moves each item's ordered probits z, which the data pin down whatever the components do.
The threshold is the point where the mixture's marginal distribution function equals Φ(z).
"""

import math

import numpy as np

from .jit import brief_kernel
from .lanes import WIDTH, absolute, largest, load, maximum, minimum, splat, store, where_less, workspace
from .normal import FAR, cdf, density, log
from .threshold_prior import add_log_gaps, add_log_slopes, add_probit_slopes, add_sorted_normals

_MOST_PROBIT = 20.0


@brief_kernel
def from_probits(
    raw: np.ndarray,
    n_cuts: np.ndarray,
    weights: np.ndarray,
    occasion_shares: np.ndarray,
    class_means: np.ndarray,
    class_sds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Solve for the thresholds by safeguarded Newton steps; a lane is an item.

    `raw` holds each item's first probit and then its log gaps. An item's margin mixes its parts, the classes
    on each occasion. The second result (thresholds, parts + 1, 2) has each threshold's derivatives by each
    part's mean and log share, and in its last row by the probit and by the log gap below it.
    """
    means, sds = class_means.reshape(-1, n_cuts.size), class_sds.reshape(-1, n_cuts.size)
    n_parts, n_items = means.shape
    parts, small = workspace(n_parts, 5), workspace(3)
    thresholds, implicit = np.empty(raw.size), np.empty((raw.size, n_parts + 1, 2))
    starts, most_cuts, n_occasions = np.zeros(n_items + 1, np.int64), 0, len(occasion_shares)
    for item in range(n_items):
        starts[item + 1], most_cuts = starts[item] + n_cuts[item], max(most_cuts, n_cuts[item])
    for first in range(0, n_items, WIDTH):
        used = min(WIDTH, n_items - first)
        for part in range(n_parts):
            for lane in range(WIDTH):
                item = first + lane % used
                parts[part, 0, lane], parts[part, 1, lane] = means[part, item], 1.0 / sds[part, item]
                parts[part, 4, lane] = (
                    weights[part // n_occasions] * occasion_shares[part % n_occasions, item]
                )
        for cut in range(most_cuts):
            for lane in range(used):
                place = starts[first + lane] + cut
                if cut == 0:
                    small[0, lane], implicit[place, n_parts, 1] = raw[place], 1.0
                elif cut < n_cuts[first + lane]:
                    implicit[place, n_parts, 1] = math.exp(raw[place])
                    small[0, lane] += implicit[place, n_parts, 1]
            probit = minimum(maximum(load(small, 0), -_MOST_PROBIT), _MOST_PROBIT)
            side = where_less(probit, 0.0, 1.0, -1.0)  # work in the smaller tail
            wanted = cdf(side * probit)
            low, high, root = splat(FAR), splat(-FAR), splat(0.0)
            for part in range(n_parts):
                alone = load(parts, (part, 0)) + probit / load(parts, (part, 1))
                low, high, root = (
                    minimum(low, alone),
                    maximum(high, alone),
                    root + load(parts, (part, 4)) * alone,
                )
            height = splat(1.0)
            for _ in range(80):
                tail, height = splat(0.0), splat(1e-300)
                for part in range(n_parts):
                    scaled = (root - load(parts, (part, 0))) * load(parts, (part, 1))
                    share, below = load(parts, (part, 4)), cdf(side * scaled)
                    store(parts, (part, 2), share * density(scaled) * load(parts, (part, 1)))
                    store(parts, (part, 3), share * side * (wanted - below))
                    tail += share * below
                    height += load(parts, (part, 2))
                excess = side * log(maximum(tail / wanted, 1e-300))
                low, high = where_less(excess, 0.0, root, low), where_less(excess, 0.0, high, root)
                step = where_less(0.0, tail, excess * tail / height, FAR)
                outside = maximum(low - root + step, root - step - high)
                step = where_less(outside, 1e-9, step, root - 0.5 * (low + high))
                root -= step
                if largest(absolute(step)) < 1e-9:
                    break
            store(small, 1, root)
            store(small, 2, density(probit) / height)
            for part in range(n_parts):
                store(parts, (part, 2), load(parts, (part, 2)) / height)
                store(parts, (part, 3), load(parts, (part, 3)) / height)
            for lane in range(used):
                if cut < n_cuts[first + lane]:
                    place = starts[first + lane] + cut
                    thresholds[place], implicit[place, n_parts, 0] = small[1, lane], small[2, lane]
                    for part in range(n_parts):
                        implicit[place, part, 0] = parts[part, 2, lane]
                        implicit[place, part, 1] = parts[part, 3, lane]
    return thresholds, implicit


@brief_kernel
def pull_probits(
    by_threshold: np.ndarray,
    by_class_mean: np.ndarray,
    by_class_log_sd: np.ndarray,
    raw: np.ndarray,
    n_cuts: np.ndarray,
    weights: np.ndarray,
    class_means: np.ndarray,
    class_sds: np.ndarray,
    thresholds: np.ndarray,
    implicit: np.ndarray,
    prior_scale: float,
    sampled: bool,
) -> tuple[float, np.ndarray]:
    """Turn rows of slopes by the thresholds into slopes by `raw`, in place; add to the means' and log SDs'.

    Return the log prior, and the slopes by the class logits. The prior counts if `prior_scale` is positive:
    as a density of `raw` if `sampled`, and otherwise of the thresholds' own first values and log gaps.
    """
    n_rows, n_items = len(by_threshold), n_cuts.size
    means, sds = class_means.reshape(-1, n_items), class_sds.reshape(-1, n_items)
    by_mean, by_log_sd = (
        by_class_mean.reshape(n_rows, -1, n_items),
        by_class_log_sd.reshape(n_rows, -1, n_items),
    )
    prior, by_logit, n_parts = 0.0, np.zeros((n_rows, weights.size)), len(means)
    n_occasions = n_parts // weights.size
    for row in range(n_rows):
        first = 0
        for i in range(n_items):
            cuts = slice(first, first + n_cuts[i])
            first += n_cuts[i]
            by_cut, at, moves = by_threshold[row, cuts], thresholds[cuts], implicit[cuts]
            if prior_scale > 0:
                item, slopes = (
                    (at, means[:, i], sds[:, i]),
                    (by_cut, by_mean[row, :, i], by_log_sd[row, :, i]),
                )
                prior += add_sorted_normals(*item, prior_scale, *slopes)
                if sampled:
                    prior += add_log_slopes(*item, weights, moves, *slopes, by_logit[row])
                else:
                    prior += add_log_gaps(at, by_cut)
            for part in range(n_parts):
                shifts, stretches, by_share = 0.0, 0.0, 0.0
                for cut in range(at.size):
                    shift = by_cut[cut] * moves[cut, part, 0]
                    shifts += shift
                    stretches += shift * (at[cut] - means[part, i])
                    by_share += by_cut[cut] * moves[cut, part, 1]
                by_mean[row, part, i] += shifts
                by_log_sd[row, part, i] += stretches
                by_logit[row, part // n_occasions] += by_share
            by_probit = 0.0
            for cut in range(at.size - 1, -1, -1):
                by_probit += by_cut[cut] * moves[cut, n_parts, 0]
                by_cut[cut] = by_probit * moves[cut, n_parts, 1]
            if prior_scale > 0 and sampled:
                prior += add_probit_slopes(raw[cuts], by_cut)
    return prior, by_logit
