"""A likelihood as a function of one vector: weights, means, covariances and thresholds, end to end."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ..core.correlations import Dense
from ..core.engine import Engine
from ..core.membership import Cells
from ..core.mixture import Mixture, Slopes
from ..core.parameterization import NoMixtureError
from ..core.structure import Structure
from ..data import OrdinalData
from ..kernels.correlation import from_covariances, pull_covariances


@dataclass(frozen=True)
class MixtureVector:
    """Reads a mixture from that vector. With several rows of weights, a person's covariate is their row."""

    structure: Structure
    weight_rows: int

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        n_components, size = self.structure.n_components, self.structure.n_variables
        return {
            "weights": (self.weight_rows, n_components),
            "means": (n_components, size),
            "covariances": (n_components, size, size),
            "thresholds": (int(self.structure.n_cuts.sum()),),
        }

    @cached_property
    def _places(self) -> list[tuple[slice, tuple[int, ...]]]:
        ends = np.cumsum([0, *map(prod, self.shapes.values())]).tolist()
        return list(zip(map(slice, ends, ends[1:]), self.shapes.values(), strict=True))

    @cached_property
    def _cuts(self) -> tuple[np.ndarray, np.ndarray]:
        """Each item's number of thresholds, and the places of those that have one above them."""
        n_cuts = self.structure.n_cuts
        return n_cuts, np.delete(np.arange(n_cuts.sum()), n_cuts.cumsum() - 1)

    def split(self, vector: np.ndarray) -> list[np.ndarray]:
        return [vector[place].reshape(shape) for place, shape in self._places]

    def mixture(self, vector: np.ndarray, covariates: np.ndarray) -> Mixture:
        """Return the mixture. Weights count in proportion, and only the lower triangles are read."""
        (weights, means, covariances, thresholds), (n_cuts, lower) = self.split(vector), self._cuts
        sds, pairs, definite = from_covariances(covariances)
        if not (np.isfinite(vector.sum()) and weights.min() > 0):
            raise NoMixtureError("a weight is not positive, or a value is not finite")
        if not definite:
            raise NoMixtureError("a covariance matrix is not positive definite")
        if (thresholds[lower] > thresholds[lower + 1]).any():
            raise NoMixtureError("an item's thresholds are out of order")
        shares = weights / weights.sum(axis=1, keepdims=True)
        correlations = Dense(pairs if self.structure.correlated else pairs[:, :0])
        mixture = Mixture(n_cuts, shares[0], means, sds, correlations, thresholds, None, np.log(shares[:1]))
        if self.weight_rows > 1:
            mixture.weights, mixture.membership = shares.mean(axis=0), Cells(shares.T)
            mixture.log_weights = mixture.membership.log_weights(covariates)
        return mixture

    def pull_shared(self, mixture: Mixture, slopes: Slopes) -> list[np.ndarray]:
        """Return the rows of slopes by the means, by the covariances and by the thresholds."""
        by_pair, pairs = (np.ascontiguousarray(of.correlations[0]) for of in (slopes, mixture))
        by_field = (
            slopes.means,
            pull_covariances(slopes.log_sds, by_pair, mixture.sds, pairs),
            slopes.thresholds,
        )
        return [rows.reshape(len(rows), -1) for rows in by_field]

    def pull_weights(self, vector: np.ndarray, rows: np.ndarray, by_log_weight: np.ndarray) -> np.ndarray:
        """Return the slopes by these rows of the weights, given those by their log shares."""
        weights = self.split(vector)[0][rows]
        return by_log_weight / weights - (by_log_weight.sum(axis=1) / weights.sum(axis=1))[:, None]

    def rows_of(self, covariates: np.ndarray) -> np.ndarray:
        return covariates[:, 0].astype(np.intp) if self.weight_rows > 1 else np.zeros(1, np.intp)

    def pull(
        self, vector: np.ndarray, covariates: np.ndarray, mixture: Mixture, slopes: Slopes
    ) -> np.ndarray:
        """Return the gradient that one row of slopes implies."""
        rows = self.rows_of(covariates)
        by_weight = self.pull_weights(vector, rows, slopes.log_weights)
        if self.weight_rows > 1:
            by_weight = np.transpose([np.bincount(rows, column, self.weight_rows) for column in by_weight.T])
        return np.concatenate([by_weight.reshape(1, -1), *self.pull_shared(mixture, slopes)], axis=1)[0]


@dataclass(frozen=True)
class Term:
    """The raw log-likelihood of `data`, and its gradient, at a vector; minus infinity if it is no mixture."""

    data: OrdinalData
    form: MixtureVector
    engine: Engine

    def __call__(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        covariates = self.engine.patterns.covariates
        try:
            mixture = self.form.mixture(vector, covariates)
        except NoMixtureError:
            return -np.inf, np.zeros_like(vector)
        value, slopes = self.engine.total(mixture)
        return value, self.form.pull(vector, covariates, mixture, slopes)
