"""Bivariate normal rectangles and their derivatives."""

import math

import numpy as np
from scipy.special import roots_legendre

from .jit import helper, inlined
from .lanes import WIDTH, Lanes, absolute, add_to, largest, load, sqrt, store, total, where_less
from .normal import FAR, LOG_ROOT_TWO_PI, cdf, density, exp, interval, log, mills

# What `corner_grid` holds at each corner, and what `tail_rectangle` returns for a cell.
CDF, BY_CORRELATION, BY_FIRST, BY_SECOND = range(4)
_HERMITE, GRID_PLANES = 4, 6  # two more planes are scratch
MASS, SLOPE, FIRST_LOWER, FIRST_UPPER, SECOND_LOWER, SECOND_UPPER = range(6)

# Gauss-Legendre rules on (0, 1), one after another.
_ORDERS = np.array([3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128])
_STARTS = np.cumsum(_ORDERS) - _ORDERS
_NODES, _WEIGHTS = (np.hstack([roots_legendre(order) for order in _ORDERS]) + np.array([[1.0], [0.0]])) / 2
_PANEL = np.array(roots_legendre(WIDTH)) / 2 + np.array([[0.5], [0.0]])
_EVEN = np.linspace(0.0, 1.0, WIDTH).reshape(1, WIDTH)
_SERIES_REACH, _SERIES_DIGITS = 0.25, 30.0  # up to a correlation of 0.47, a series is quicker; to 1e-15
_NEGLIGIBLE = 36.0  # nats below the peak of an integrand


@helper
def _rule(reach: float) -> int:
    """The shortest rule that integrates to 1e-14 up to `reach`, given the singularity at 1."""
    distance = 2.0 / max(reach, 1e-9) - 1.0
    needed = 19.0 / math.log(distance + math.sqrt(distance * distance - 1.0) + 1e-9) + 0.5
    rule = 0
    while rule < _ORDERS.size - 1 and _ORDERS[rule] < needed:
        rule += 1
    return rule


@inlined
def _edge_slope(edge: Lanes, other: Lanes, rho: Lanes, sd: Lanes, marginal: Lanes, joint: Lanes) -> Lanes:
    conditional = (other - rho * edge) / sd
    tail = joint * sd * mills(absolute(conditional))
    return where_less(conditional, 0.0, tail, marginal - tail)


@helper
def _add_series(first: np.ndarray, second: np.ndarray, rho: Lanes, grid: np.ndarray) -> None:
    """Add the tetrachoric series to the CDF. Its terms are products of Hermite functions of the two edges."""
    top, power = first.shape[0] - 1, rho
    for a in range(1, top):
        store(grid, (_HERMITE, 0, a), load(grid, (BY_FIRST, a, top)))
        store(grid, (_HERMITE + 1, 0, a), load(grid, (BY_SECOND, top, a)))
        store(grid, (_HERMITE, 1, a), 0.0)
        store(grid, (_HERMITE + 1, 1, a), 0.0)
    for n in range(1, int(_SERIES_DIGITS / -math.log(max(largest(absolute(rho)), 1e-300))) + 2):
        now, before, scale, back = 1 - n % 2, n % 2, 1.0 / math.sqrt(n), math.sqrt(n - 1.0)
        for a in range(1, top):
            factor = load(grid, (_HERMITE, now, a)) * power * (1.0 / n)
            for b in range(1, top):
                add_to(grid, (CDF, a, b), factor * load(grid, (_HERMITE + 1, now, b)))
        for plane, edges in ((_HERMITE, first), (_HERMITE + 1, second)):
            for a in range(1, top):
                raised = load(edges, a) * load(grid, (plane, now, a)) - back * load(grid, (plane, before, a))
                store(grid, (plane, before, a), raised * scale)
        power *= rho


@helper
def corner_grid(first: np.ndarray, second: np.ndarray, rho: Lanes, grid: np.ndarray) -> None:
    """Fill `grid` (planes, edges, edges) with the CDF and its derivatives; a lane is a pair of variables.

    Unless weak correlations allow a series, the CDF is Plackett's integral over the correlation
    r = 2t / (1 + t²), a substitution that removes the square root and needs no trigonometry. Row and
    column 0, at minus infinity, are left at zero.
    """
    top = first.shape[0] - 1
    sd = sqrt((1.0 - rho) * (1.0 + rho))
    store(grid, (CDF, top, top), 1.0)
    for a in range(1, top):
        store(grid, (CDF, a, top), cdf(load(first, a)))
        store(grid, (CDF, top, a), cdf(load(second, a)))
        store(grid, (BY_FIRST, a, top), density(load(first, a)))
        store(grid, (BY_SECOND, top, a), density(load(second, a)))
    exponent, height = -0.5 / (sd * sd), 1.0 / (2.0 * math.pi * sd)
    for a in range(1, top):
        for b in range(1, top):
            h, k = load(first, a), load(second, b)
            joint = height * exp(exponent * (h * h + k * k - 2.0 * rho * h * k))
            store(grid, (CDF, a, b), load(grid, (CDF, a, top)) * load(grid, (CDF, top, b)))
            store(grid, (BY_CORRELATION, a, b), joint)
            store(grid, (BY_FIRST, a, b), _edge_slope(h, k, rho, sd, load(grid, (BY_FIRST, a, top)), joint))
            store(grid, (BY_SECOND, a, b), _edge_slope(k, h, rho, sd, load(grid, (BY_SECOND, top, b)), joint))

    reach = rho / (1.0 + sd)
    widest = largest(absolute(reach))
    if widest < _SERIES_REACH:
        _add_series(first, second, rho, grid)
        return
    rule = _rule(widest)
    for node in range(_STARTS[rule], _STARTS[rule] + _ORDERS[rule]):
        t = reach * _NODES[node]
        above, below = 1.0 + t * t, 1.0 - t * t
        weight = reach * (_WEIGHTS[node] / math.pi) / above
        factor = above / (below * below)
        on_squares, on_product = -0.5 * above * factor, 2.0 * t * factor
        for a in range(1, top):
            h = load(first, a)
            for b in range(1, top):
                k = load(second, b)
                add_to(grid, (CDF, a, b), weight * exp(on_squares * (h * h + k * k) + on_product * h * k))


@helper
def _log_section(x: Lanes, lower: float, upper: float, rho: float, sd: float) -> Lanes:
    """Log of the density of one variable at x, times the chance that the other is within bounds."""
    mass, exponent, _, _ = interval((lower - rho * x) / sd, (upper - rho * x) / sd)
    return exponent + log(mass) - 0.5 * x * x - LOG_ROOT_TWO_PI


@helper
def tail_rectangle(
    a: float, b: float, c: float, d: float, rho: float, slopes: np.ndarray, scratch: np.ndarray
) -> float:
    """Return the log probability of (a, b) × (c, d), and put its derivatives in `slopes`.

    For rectangles so unlikely that differences of the CDF cancel. The log-concave integrand is
    bracketed and summed in log space; a lane is a quadrature node.
    """
    sd = math.sqrt((1.0 - rho) * (1.0 + rho))
    reach = 12.0
    for bound in (a, b, c, d):
        if abs(bound) < FAR:
            reach = max(reach, abs(bound) + 12.0)
    start, stop = max(a, -reach), min(b, reach)
    peak = 0.0
    for _ in range(20):
        width = stop - start
        store(scratch, 0, _log_section(start + width * load(_EVEN, 0), c, d, rho, sd))
        peak = largest(load(scratch, 0))
        left, right = 0, WIDTH - 1
        while left < WIDTH - 2 and max(scratch[0, left], scratch[0, left + 1]) < peak - _NEGLIGIBLE:
            left += 1
        while right > 1 and max(scratch[0, right], scratch[0, right - 1]) < peak - _NEGLIGIBLE:
            right -= 1
        start, stop = start + width * _EVEN[0, left], start + width * _EVEN[0, right]
        if right - left > WIDTH // 2:
            break
    panels = int(min(4.0 + abs(rho) * (stop - start) / (4.0 * sd), 500.0))
    width, mass = (stop - start) / panels, 0.0
    for panel in range(panels):
        section = _log_section(start + width * (panel + load(_PANEL, 0)), c, d, rho, sd)
        mass += width * total(load(_PANEL, 1) * exp(section - peak))
    log_mass = peak + math.log(max(mass, 1e-300))

    slopes[MASS], slopes[SLOPE] = 1.0, 0.0
    scratch[0, 0], scratch[0, 1], scratch[1, 0], scratch[1, 1] = a, b, c, d
    for h, k, sign in ((a, c, 1.0), (a, d, -1.0), (b, c, -1.0), (b, d, 1.0)):
        log_joint = -0.5 * (((k - rho * h) / sd) ** 2 + h * h)
        slopes[SLOPE] += sign * math.exp(log_joint - log_mass) / (2.0 * math.pi * sd)
    store(scratch, 0, _log_section(load(scratch, 0), c, d, rho, sd))
    store(scratch, 1, _log_section(load(scratch, 1), a, b, rho, sd))
    for variable in range(2):
        slopes[FIRST_LOWER + 2 * variable] = -math.exp(scratch[variable, 0] - log_mass)
        slopes[FIRST_UPPER + 2 * variable] = math.exp(scratch[variable, 1] - log_mass)
    return log_mass
