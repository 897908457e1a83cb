"""A better metric for NUTS, learnt from pilot draws and their gradients."""

from dataclasses import dataclass

import numpy as np

_RIDGE = 0.1  # towards the present metric, in directions that the draws say little about


@dataclass(frozen=True)
class Metric:
    """Sampler coordinates y stand for the whitened position ``shift + y @ scales.T``."""

    shift: np.ndarray
    scales: np.ndarray
    change: float = 1.0  # the largest factor by which a direction was rescaled

    def positions(self, points: np.ndarray) -> np.ndarray:
        return self.shift + points @ self.scales.T

    def points(self, positions: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.scales, (positions - self.shift).T).T

    def adapted(self, points: np.ndarray, gradients: np.ndarray) -> Metric:
        """Take the geometric mean of the draws' covariance and the inverse of the gradients'.

        Where the posterior is already standard normal the two cancel draw by draw, so their noise does too.
        """
        ridge = _RIDGE * np.eye(points.shape[1])
        spread, steepness = (np.atleast_2d(np.cov(values.T)) + ridge for values in (points, gradients))
        root = np.linalg.cholesky(steepness)
        values, axes = np.linalg.eigh(root.T @ spread @ root)
        scales = np.linalg.solve(root.T, axes * values**0.25)
        axes, factors, _ = np.linalg.svd(scales)
        change = float(max(factors[0], 1 / factors[-1]))
        return Metric(self.positions(points.mean(axis=0)), self.scales @ (axes * factors), change)
