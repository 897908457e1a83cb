"""Thresholds from marginal probits.

The sampler moves each item's ordered probits z, which the data pin down whatever the components do.
The threshold is the point where the mixture's marginal distribution function equals Φ(z).
"""

import math

import numpy as np

from .jit import allocating_helper
from .lanes import WIDTH, absolute, largest, load, maximum, minimum, splat, store, where_less, workspace
from .normal import FAR, cdf, density, log

_MOST_PROBIT = 20.0


@allocating_helper
def fill_thresholds(
    raw: np.ndarray,
    n_cuts: np.ndarray,
    shares: np.ndarray,
    means: np.ndarray,
    sds: np.ndarray,
    thresholds: np.ndarray,
    implicit: np.ndarray,
) -> None:
    """Solve for `thresholds` (items, cuts) by safeguarded Newton steps; a lane is an item.

    Each item's margin mixes the rows of `means` and `sds` by `shares`, all (parts, items). `implicit`
    (items, cuts, parts + 1, 2) takes each threshold's derivatives by each part's mean and log share,
    and in its last row by the probit and the gap below it.
    """
    n_parts, n_items = means.shape
    parts, small = workspace(n_parts, 5), workspace(3)
    starts = np.zeros(n_items + 1, np.int64)
    for item in range(n_items):
        starts[item + 1] = starts[item] + n_cuts[item]
    for first in range(0, n_items, WIDTH):
        used = min(WIDTH, n_items - first)
        for part in range(n_parts):
            for lane in range(WIDTH):
                parts[part, 0, lane] = means[part, first + lane % used]
                parts[part, 1, lane] = 1.0 / sds[part, first + lane % used]
                parts[part, 4, lane] = shares[part, first + lane % used]
        for cut in range(thresholds.shape[1]):
            for lane in range(used):
                item = first + lane
                if cut == 0:
                    small[0, lane] = raw[starts[item]]
                    implicit[item, 0, n_parts, 1] = 1.0
                elif cut < n_cuts[item]:
                    implicit[item, cut, n_parts, 1] = math.exp(raw[starts[item] + cut])
                    small[0, lane] += implicit[item, cut, n_parts, 1]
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
                thresholds[first + lane, cut] = small[1, lane]
                implicit[first + lane, cut, n_parts, 0] = small[2, lane]
                for part in range(n_parts):
                    implicit[first + lane, cut, part, 0] = parts[part, 2, lane]
                    implicit[first + lane, cut, part, 1] = parts[part, 3, lane]
