"""What EP misses: quasi-Monte Carlo over each box, guided by EP's own Gaussian.

This is the GHK sampler with look-ahead. Each variable is drawn from its conditional under the fitted
Gaussian, with its site exchanged for the true bounds, so the weights are nearly constant and their
mean is the ratio of the true probability to EP's. Here a lane is a sample point.
"""

import math

import numpy as np

from .ep import (
    LOWER,
    MEAN,
    PRECISION,
    SHIFT,
    SITE_ROWS,
    UPPER,
    VARIANCE,
    gather_bounds,
    pair_index,
    propagate,
)
from .jit import helper, inlined, kernel
from .lanes import (
    WIDTH,
    Lanes,
    absolute,
    add_to,
    floor,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    where_less,
    workspace,
)
from .normal import exp, interval, log, mills, tail_quantile

SWEEPS = 3
_PILOT_BATCHES = 2  # their spread sets the number of points
TOLERANCE = 0.005  # plain Monte Carlo error of a rare pattern's log probability; the lattice does better
_TYPICAL_PERSONS = 5000.0  # a likely pattern recurs, and its error with it, so it gets more points
_LATTICE_RATE = 0.6  # plain Monte Carlo would need 1
_MOST_DRAWS = 4000.0  # points × variables for a rare pattern

_PRIMES = np.array([n for n in range(2, 1300) if all(n % m for m in range(2, math.isqrt(n) + 1))])
_STEPS = np.sqrt(_PRIMES) % 1  # Richtmyer's lattice
_LANE_NUMBERS = np.arange(float(WIDTH)).reshape(1, WIDTH)


@helper
def _cholesky(sites: np.ndarray, cross: np.ndarray, diagonal: np.ndarray) -> None:
    """Factor the fitted covariance; `cross` becomes the strict lower triangle of the factor."""
    for i in range(sites.shape[1]):
        rest = load(sites, (VARIANCE, i))
        for j in range(i):
            entry = load(cross, pair_index(i, j))
            for m in range(j):
                entry -= load(cross, pair_index(i, m)) * load(cross, pair_index(j, m))
            entry /= load(diagonal, j)
            store(cross, pair_index(i, j), entry)
            rest -= entry * entry
        store(diagonal, i, sqrt(maximum(rest, 1e-16)))


@inlined
def _draw(
    sites: np.ndarray, i: int, lane: int, mean: Lanes, sd: float, uniform: Lanes
) -> tuple[Lanes, Lanes]:
    """Draw variable i within its bounds from N(mean, sd²) less its site; return it and its log weight."""
    precision, shift = sites[PRECISION, i, lane], sites[SHIFT, i, lane]
    share = max(1.0 - precision * sd * sd, 1e-12)
    scale = math.sqrt(share) / sd
    centre = (mean - shift * sd * sd) * (1.0 / share)
    lower, upper = (sites[LOWER, i, lane] - centre) * scale, (sites[UPPER, i, lane] - centre) * scale
    mass, exponent, at_lower, at_upper = interval(lower, upper)
    log_weight = exponent + 0.5 * (
        log(mass * mass * (1.0 / share)) + centre * (precision * mean - shift) - shift * mean
    )

    side = lower + upper  # invert from the farther bound, where the tail keeps its digits
    beyond = minimum(at_lower, at_upper) * mills(maximum(absolute(lower), absolute(upper)))
    tail = mass * (beyond + where_less(side, 0.0, uniform, 1.0 - uniform))
    crossing = where_less(exponent, 0.0, -1.0, tail - 0.5)
    distance = tail_quantile(exponent + log(maximum(where_less(crossing, 0.0, tail, 1.0 - tail), 1e-300)))
    draw = where_less(crossing, 0.0, distance, 0.0 - distance)
    return centre + where_less(side, 0.0, 0.0 - draw, draw) * (1.0 / scale), log_weight


@helper
def _lattice_shift(pattern: np.ndarray, shifts: np.ndarray) -> None:
    """Hash a pattern into a shift: its score is then its own, and errors cancel over patterns."""
    state = np.uint64(0x9E3779B97F4A7C15)
    for step in range(2 * pattern.size):
        state = (state ^ np.uint64(pattern[step % pattern.size] + 2)) * np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(29)
        shifts[step % pattern.size] = (state >> np.uint64(11)) * 2.0**-53


@kernel
def correct(
    codes: np.ndarray,
    spans: np.ndarray,
    edges: np.ndarray,
    correlations: np.ndarray,
    least_points: np.ndarray,
    shares: np.ndarray,
    approximate: np.ndarray,
    corrections: np.ndarray,
    moments: np.ndarray,
) -> None:
    """For one component, fill in EP's log probability of each pattern and what must be added to it.

    If `moments` (variables, C + 1, variables + 1, 2) is not empty, add to it, by variable i and by the
    answer to it (missing last), the sums over patterns, weighted by `shares`, of E[x] and E[x_i x] in the
    box; the row after the variables takes the weights themselves.
    """
    n_patterns, size = codes.shape
    sites = workspace(SITE_ROWS, size)
    cross, products = workspace(correlations.size), workspace(correlations.size + size)
    diagonal, innovations, point, firsts = workspace(size), workspace(size), workspace(size), workspace(size)
    result, shifts = workspace(1), np.empty(size)
    for first in range(0, n_patterns, WIDTH):
        gather_bounds(codes, spans, first, np.arange(size), edges, sites)
        for pair in range(correlations.size):
            store(cross, pair, correlations[pair])
        store(result, 0, propagate(size, SWEEPS, sites, cross))
        _cholesky(sites, cross, diagonal)
        for lane in range(min(WIDTH, n_patterns - first)):
            pattern = first + lane
            _lattice_shift(codes[pattern], shifts)
            typical = splat(0.0)  # the log weight that EP assumes
            for i in range(size):
                sd = math.sqrt(sites[VARIANCE, i, lane])
                typical += _draw(sites, i, lane, splat(sites[MEAN, i, lane]), sd, splat(0.5))[1]

            mass, squares, batch, batches = splat(0.0), splat(0.0), 0, _PILOT_BATCHES
            while batch < batches:
                log_weight = 0.0 - typical
                for i in range(size):
                    mean = splat(sites[MEAN, i, lane])
                    for j in range(i):
                        mean += cross[pair_index(i, j), lane] * load(innovations, j)
                    position = (load(_LANE_NUMBERS, 0) + batch * WIDTH) * _STEPS[i] + shifts[i]
                    uniform = absolute(2.0 * (position - floor(position)) - 1.0)
                    value, term = _draw(sites, i, lane, mean, diagonal[i, lane], uniform)
                    store(point, i, value)
                    store(innovations, i, (value - mean) * (1.0 / diagonal[i, lane]))
                    log_weight += term
                weight = exp(minimum(log_weight, 300.0))
                mass += weight
                squares += (weight - 1.0) * (weight - 1.0)
                if moments.size:
                    for i in range(size):
                        weighted = weight * load(point, i)
                        add_to(firsts, i, weighted)
                        for j in range(i + 1):
                            add_to(products, pair_index(i + 1, j), weighted * load(point, j))
                batch += 1
                if batch == _PILOT_BATCHES:
                    spread = total(squares) / (_PILOT_BATCHES * WIDTH)
                    recurrence = 1.0 + _TYPICAL_PERSONS * math.exp(min(result[0, lane], 0.0))
                    points = min(_MOST_DRAWS / size, spread / TOLERANCE**2) * recurrence**_LATTICE_RATE
                    batches = int(max(least_points[pattern], points) / WIDTH)
            approximate[pattern] = result[0, lane]
            corrections[pattern] = math.log(max(total(mass) / (batch * WIDTH), 1e-30))

            if moments.size:
                share = shares[pattern] / max(total(mass), 1e-300)
                for i in range(size):
                    code = codes[pattern, i]
                    moments[i, code, size, 0] += shares[pattern]
                    for j in range(size):
                        product = load(products, pair_index(max(i, j) + 1, min(i, j)))
                        moments[i, code, j, 0] += share * total(load(firsts, j))
                        moments[i, code, j, 1] += share * total(product)
                for i in range(size):
                    store(firsts, i, 0.0)
                for pair in range(products.shape[0]):
                    store(products, pair, 0.0)
