"""Whether the posterior is close to normal around its mode, as Laplace draws and the calibration assume.

Each probe compares the fall in log density with that of the normal approximation. Too small a fall
means a heavy tail, too large a one a wall, and the two sides are judged apart, so skew cannot cancel.
"""

import numpy as np

from .modes import Mode, ascend

MOST_EXCESS = 0.3  # at typical draws
_PROBES = 6  # mirrored pairs of typical draws
_LEAST_FALL, _MOST_FALL = 1 / 3, 3.0  # along single directions, over a quadratic's
_SHARE_SDS = 3.0
_SLOW_CALL = 0.05  # nominal seconds; past it only the least certain share is probed
_VERY_SLOW_CALL, _SETTLED_SHARE = 0.5, 0.03  # and past this, none whose logit has so small an SD


def excess_fall(mode: Mode, rng: np.random.Generator, spread: np.ndarray | float = 1.0) -> float:
    """Return by what share the fall departs from a quadratic's, at typical draws times `spread`."""
    n_probes = (
        _PROBES if mode.target.engine.seconds < _VERY_SLOW_CALL else 1
    )  # a large problem averages itself
    half = rng.standard_normal((n_probes, len(mode.free)))
    offsets = np.vstack([half, -half]) * spread
    falls = np.array([mode.value - mode.target(free)[0] for free in mode.points(offsets)])
    return float(np.nan_to_num(np.median(np.abs(2 * falls / (offsets**2).sum(axis=1) - 1)), nan=np.inf))


def widest_falls(mode: Mode) -> np.ndarray:
    """Return the falls over a quadratic's, one SD to either side along the widest axis.

    Among hundreds of parameters, one such axis hardly shows at typical draws.
    """
    position = np.ones(len(mode.free))
    for _ in range(12):  # power iteration
        position = (mode.whitening @ position) @ mode.whitening
        position /= np.linalg.norm(position)
    points = mode.points(np.array([position, -position]))
    return np.array([2 * (mode.value - mode.target(free)[0]) for free in points])


def share_falls(mode: Mode) -> np.ndarray:
    """Return the falls over a quadratic's with each class's logit held far to either side, and all else free.

    A straight line would leave the curved ridge along which a class grows or vanishes.
    """
    n_components = mode.target.structure.n_components
    slopes = mode.target.share_gradients(mode.free) @ mode.whitening
    slopes = slopes[np.argsort(-np.linalg.norm(slopes, axis=1))]
    n_probed = 1 if n_components == 2 or mode.target.engine.seconds > _SLOW_CALL else n_components
    least = (
        _SETTLED_SHARE if mode.target.engine.seconds > _VERY_SLOW_CALL else 1e-9
    )  # a model may fix its weights
    falls = []
    for slope in slopes[np.linalg.norm(slopes, axis=1) > least][:n_probed]:
        direction = slope / np.linalg.norm(slope)
        step = mode.whitening @ direction
        across = mode.whitening - np.outer(step, direction)
        for side in (_SHARE_SDS, -_SHARE_SDS):
            falls.append(mode.value - ascend(mode.target, mode.free + side * step, across, 15, 0.5)[1])
    return 2 * np.array(falls) / _SHARE_SDS**2


def is_nearly_normal(mode: Mode, rng: np.random.Generator, thorough: bool = True) -> bool:
    """Whether all probes pass. Unless `thorough`, those of the shares, which take longest, are left out."""
    if not excess_fall(mode, rng) < MOST_EXCESS:
        return False
    widest = widest_falls(mode)
    if not (widest.min() > _LEAST_FALL and widest.mean() < _MOST_FALL):
        return False
    return not thorough or all(_LEAST_FALL < fall < _MOST_FALL for fall in share_falls(mode))
