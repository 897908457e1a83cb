"""A sparse affine map, and its transpose for slopes."""

import numpy as np

from .jit import brief_kernel


@brief_kernel
def spread(free: np.ndarray, offset: np.ndarray, links: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Add each factor times a free parameter to the offset. `links` has the rows target and source."""
    values = offset.copy()
    for entry in range(factors.size):
        values[links[0, entry]] += factors[entry] * free[links[1, entry]]
    return values


@brief_kernel
def gather(by_value: np.ndarray, size: int, links: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Return the rows of slopes by the free parameters, given those by the values."""
    by_free = np.zeros((by_value.shape[0], size))
    for row in range(by_value.shape[0]):
        for entry in range(factors.size):
            by_free[row, links[1, entry]] += factors[entry] * by_value[row, links[0, entry]]
    return by_free
