"""The linear map that gives a likelihood the width of its sampling distribution."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Stretch:
    """The likelihood is widened around `centre`, by a factor along each of the `axes`.

    Where a factor is below one, a quadratic term narrows it instead. A linear map would reach there into
    the raw likelihood's tails, which are far from normal.

    Attributes
    ----------
    centre : ndarray
        The likelihood's own peak, as far as the data determine it.
    axes : ndarray
        Columns that whiten the posterior as it is before the stretch.
    factors : ndarray
    curvatures : ndarray or float
        The raw likelihood's along the axes; the prior has the rest of 1.
    cluster_effect : float
        The design effect of clusters and strata, averaged over directions.
    """

    centre: np.ndarray
    axes: np.ndarray
    factors: np.ndarray
    curvatures: np.ndarray | float = 1.0
    cluster_effect: float = 1.0

    @cached_property
    def inverse_axes(self) -> np.ndarray:
        return np.linalg.inv(self.axes)

    @property
    def widening(self) -> np.ndarray:
        return np.maximum(self.factors, 1.0)

    @property
    def narrowing(self) -> np.ndarray:
        """The curvature that is added along each axis."""
        return np.maximum(self.factors**-2.0 - 1.0, 0.0) * self.curvatures

    @cached_property
    def matrix(self) -> np.ndarray:
        """Takes an offset from the centre to the raw likelihood's, and then to the quadratic term's roots."""
        roots = (np.sqrt(self.narrowing)[:, None] * self.inverse_axes)[self.narrowing > 0]
        return np.vstack([self.axes / self.widening @ self.inverse_axes, roots])

    def shrunk(self, free: np.ndarray) -> np.ndarray:
        """Return where the raw likelihood is evaluated, for a point or for rows of points."""
        return self.centre + (free - self.centre) @ self.matrix[: len(self.centre)].T

    def applied(
        self, raw: Callable[[np.ndarray], tuple[float, np.ndarray]], free: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return the stretched log-likelihood and its gradient, given the raw one."""
        both, size = self.matrix @ (free - self.centre), len(free)
        value, both[:size] = raw(self.centre + both[:size])
        roots = both[size:]
        roots *= -1.0
        return value - 0.5 * roots.dot(roots), both @ self.matrix
