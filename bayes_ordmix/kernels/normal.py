"""Branch-free elementary and normal-distribution functions on lanes."""

import math
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import erfcx, ndtri_exp

from .jit import inlined
from .lanes import (
    Lanes,
    absolute,
    binary_exponent,
    by_precision,
    floor,
    load,
    maximum,
    minimum,
    polynomial,
    power_of_two,
    splat_like,
    sqrt,
    store,
    where_less,
)

FAR = 1e4  # stands for infinity among standardised edges
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
_LOG_TWO = math.log(2.0)
_LOG_TWO_HIGH = 355 / 512  # short enough for its multiples to be exact
_LOG_TWO_LOW = -2.1219444005469058e-04  # log 2 less the above
_ROOT_TWO = math.sqrt(2.0)
_MILLS_CENTRE = 5.0
_QUANTILE_RANGE = (1 / 40.0, 1 / math.sqrt(2 * _LOG_TWO))


def _scaled_mills(t: Any) -> Any:
    x = _MILLS_CENTRE * (1 + t) / (1 - t)
    return math.sqrt(math.pi / 2) * erfcx(x / _ROOT_TWO) * (x + _MILLS_CENTRE)


def _scaled_quantile(t: Any) -> Any:
    low, high = np.sqrt(_QUANTILE_RANGE)
    radius = (low + (high - low) * (t + 1) / 2) ** -2
    return -ndtri_exp(-0.5 * radius**2) / radius


def _interpolant(function: Any, degree: int) -> np.ndarray:
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(function, degree))


# The two lengths are for doubles and for singles.
_exp_series = polynomial(*([1 / math.factorial(n) for n in range(length)] for length in (13, 8)))
_atanh_series = polynomial(*([2 / (2 * n + 1) for n in range(length)] for length in (10, 4)))
_mills_series = polynomial(*(_interpolant(_scaled_mills, length - 1) for length in (22, 11)))
_quantile_series = polynomial(_interpolant(_scaled_quantile, 11))
_QUANTILE_LOW, _QUANTILE_HIGH = (math.sqrt(bound) for bound in _QUANTILE_RANGE)


@inlined
def exp(x: Lanes) -> Lanes:
    """exp(x), short of overflow. Tiny results are zero, which keeps slow subnormals out of products."""
    least = by_precision(x, -345.0, -30.0)
    twos = floor(maximum(x, least) * (1 / _LOG_TWO) + 0.5)
    rest = maximum(x, least) - twos * _LOG_TWO_HIGH - twos * _LOG_TWO_LOW
    return where_less(x, least, 0.0, _exp_series(rest) * power_of_two(twos))


@inlined
def log(x: Lanes) -> Lanes:
    """log(x) for positive x."""
    twos = binary_exponent(x * _ROOT_TWO)
    mantissa = x * power_of_two(0.0 - twos)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return twos * _LOG_TWO + ratio * _atanh_series(ratio * ratio)


@inlined
def normalize(rows: np.ndarray) -> None:
    """Turn all rows but the last from logarithms into shares, and put the log of their sum in the last."""
    count, peak, mass = rows.shape[0] - 1, load(rows, 0), splat_like(rows, 0.0)
    for k in range(count):
        peak = maximum(peak, load(rows, k))
    for k in range(count):
        store(rows, k, exp(load(rows, k) - peak))
        mass += load(rows, k)
    for k in range(count):
        store(rows, k, load(rows, k) / mass)
    store(rows, count, peak + log(mass))


@inlined
def density(x: Lanes) -> Lanes:
    return exp(-0.5 * x * x - LOG_ROOT_TWO_PI)


@inlined
def mills(x: Lanes) -> Lanes:
    """The upper tail over the density, for x ≥ 0."""
    inverse = 1.0 / (x + _MILLS_CENTRE)
    return _mills_series((x - _MILLS_CENTRE) * inverse) * inverse


@inlined
def cdf(x: Lanes) -> Lanes:
    tail = density(x) * mills(absolute(x))
    return where_less(x, 0.0, tail, 1.0 - tail)


@inlined
def tail_quantile(log_tail: Lanes) -> Lanes:
    """The x ≥ 0 whose upper tail has this logarithm, to about 1e-7."""
    radius = sqrt(-2.0 * log_tail)
    position = (maximum(1.0 / sqrt(radius), _QUANTILE_LOW) - _QUANTILE_LOW) / (_QUANTILE_HIGH - _QUANTILE_LOW)
    return radius * _quantile_series(2.0 * position - 1.0)


@inlined
def interval(lower: Lanes, upper: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The standard normal mass between two bounds, accurate in any tail.

    Returns ``mass, exponent, at_lower, at_upper``. The probability is ``mass * exp(exponent)``;
    the other two are the density at each bound divided by that probability.
    """
    centre = lower + upper  # mirror the interval, so that `near` is the bound closer to zero
    near = where_less(centre, 0.0, 0.0 - upper, lower)
    far = where_less(centre, 0.0, 0.0 - lower, upper)
    log_density = -0.5 * near * near - LOG_ROOT_TWO_PI
    near_density = where_less(near, 0.0, exp(log_density), 1.0)
    decay = exp(0.5 * (near - far) * (near + far))
    near_tail, far_tail = mills(absolute(near)), decay * mills(far)
    mass = where_less(near, 0.0, 1.0 - near_density * (near_tail + far_tail), near_tail - far_tail)
    mass = maximum(mass, 1e-17)
    at_near = near_density / mass
    at_far = at_near * decay
    return (
        mass,
        where_less(near, 0.0, 0.0, log_density),
        where_less(centre, 0.0, at_far, at_near),
        where_less(centre, 0.0, at_near, at_far),
    )


@inlined
def truncated_moments(lower: Lanes, upper: Lanes, at_lower: Lanes, at_upper: Lanes) -> tuple[Lanes, Lanes]:
    """Mean and variance of the standard normal between two bounds, given `interval`'s ratios."""
    mean = at_lower - at_upper
    variance = 1.0 + lower * at_lower - upper * at_upper - mean * mean
    widest = minimum((upper - lower) * (upper - lower) * (1 / 12), 1.0)  # holds where the above cancels
    narrowest = by_precision(mean, 1e-8, 1e-4)  # a cavity loses as many digits
    return minimum(maximum(mean, lower), upper), maximum(minimum(variance, widest), narrowest)
