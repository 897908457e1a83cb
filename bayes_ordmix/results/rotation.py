"""Oblique quartimin rotation, which psych and mirt call oblimin, of many draws at once."""

import numpy as np

from ..core.correlations import leading_axes

_TOLERANCE, _MOST_STEPS = 1e-4, 500
_STARTS = 10


def _criterion(loadings: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return its value, and its gradient among axes of length one."""
    inverse = np.linalg.inv(axes)
    rotated = loadings @ inverse.mT
    squares = rotated**2
    others = squares @ (1 - np.eye(axes.shape[-1]))
    gradient = -(rotated.mT @ (rotated * others) @ inverse).mT
    return np.einsum("diq,diq->d", squares, others) / 4, gradient - axes * (axes * gradient).sum(
        1, keepdims=True
    )


def quartimin(loadings: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return the best axes near these, by Jennrich's (2002) gradient projection with secant steps.

    `loadings` (draws, items, factors) are on independent factors. The rotated ones are
    ``loadings @ inv(axes).mT``, and their factors have the correlations ``axes.mT @ axes``.
    """
    axes, steps = axes.copy(), np.full(len(axes), 0.5)
    values, gradients = _criterion(loadings, axes)
    for _ in range(_MOST_STEPS):
        if not (rows := np.flatnonzero(np.abs(gradients).max(axis=(1, 2)) > _TOLERANCE)).size:
            break
        tried = axes[rows] - steps[rows, None, None] * gradients[rows]
        tried /= np.linalg.norm(tried, axis=1, keepdims=True)
        value, gradient = _criterion(loadings[rows], tried)
        better, change = value < values[rows], gradient - gradients[rows]
        secant = np.abs(((tried - axes[rows]) * change).sum(axis=(1, 2))) / (
            (change**2).sum(axis=(1, 2)) + 1e-300
        )
        steps[rows] = np.where(better, secant, steps[rows] / 4)
        moved = rows[better]
        axes[moved], values[moved], gradients[moved] = tried[better], value[better], gradient[better]
    return axes


def mean_products(loadings: np.ndarray) -> np.ndarray:
    """Return the mean over draws of the covariances that loadings imply, which no rotation changes."""
    side_by_side = np.moveaxis(loadings, 0, -2).reshape(*loadings.shape[1:-1], -1)
    return side_by_side @ side_by_side.mT / len(loadings)


def simple_axes(loadings: np.ndarray) -> np.ndarray:
    """Return the best axes of one matrix from several starts: largest factor first, and mostly positive."""
    size = loadings.shape[1]
    starts = np.linalg.qr(np.random.default_rng(0).standard_normal((_STARTS, size, size)))[0]
    copies = np.broadcast_to(loadings, (_STARTS, *loadings.shape))
    found = quartimin(copies, starts)
    axes = found[_criterion(copies, found)[0].argmin()]
    rotated = loadings @ np.linalg.inv(axes).T
    return (axes * np.copysign(1.0, rotated.sum(axis=0)))[:, np.argsort(-(rotated**2).sum(axis=0))]


def aligned_axes(loadings: np.ndarray) -> np.ndarray:
    """Return each draw's quartimin axes, in an order and with signs that all draws share."""
    typical = leading_axes(mean_products(loadings), loadings.shape[2])
    left, _, right = np.linalg.svd(loadings.mT @ typical)
    return quartimin(loadings, left @ right @ simple_axes(typical))
