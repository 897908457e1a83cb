"""A likelihood as a function of one vector: weights, means, covariances, any extras, and thresholds."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from ..core.correlations import Dense
from ..core.engine import Engine
from ..core.markov import Markov
from ..core.membership import Cells
from ..core.mixture import Mixture, Slopes
from ..core.parameterization import NoMixtureError
from ..core.structure import Structure
from ..core.vectors import slices
from ..data import OrdinalData
from ..data.covariates import CovariateCoding
from ..kernels import natural
from ..kernels.correlation import from_covariances, pull_covariances
from .ops import split

_FAULTS = {
    natural.NOT_FINITE: "a value is not finite",
    natural.NOT_POSITIVE: "a weight is not positive",
    natural.NOT_ORDERED: "an item's thresholds are out of order",
}


@dataclass(frozen=True)
class MixtureVector:
    """Reads a mixture from that vector. With several rows of weights, a person's covariate is their row."""

    structure: Structure
    weight_rows: int
    n_covariates: int = 0  # of a transition model

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        n_components, size = self.structure.n_components, self.structure.n_variables
        return {
            "weights": (self.weight_rows, n_components),
            "means": (n_components, size),
            "covariances": (n_components, size, size),
            "style": (2 * self.structure.styled,),
            "tilts": self.structure.tilts_shape,
            "trait": (size * self.structure.traited,),
            "markov": (sum(map(prod, self._markov_shapes)),),
            "thresholds": (int(self.structure.n_cuts.sum()),),
        }

    @cached_property
    def _markov_shapes(self) -> list[tuple[int, ...]]:
        return list(self.structure.markov_shapes(self.n_covariates).values()) * (self.structure.n_waves > 1)

    @cached_property
    def _places(self) -> list[tuple[slice, tuple[int, ...]]]:
        return list(zip(slices(map(prod, self.shapes.values())), self.shapes.values(), strict=True))

    @cached_property
    def _n_cuts(self) -> np.ndarray:
        return self.structure.n_cuts

    def split(self, vector: np.ndarray) -> list[np.ndarray]:
        return [vector[place].reshape(shape) for place, shape in self._places]

    def checked(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the SDs and correlations, if the vector is a mixture. Only the lower triangles are read."""
        if fault := natural.find_fault(vector, self._places[0][0].stop, self._n_cuts):
            raise NoMixtureError(_FAULTS[fault])
        place, shape = self._places[2]
        sds, pairs, definite = from_covariances(vector[place].reshape(shape))
        if not definite:
            raise NoMixtureError("a covariance matrix is not positive definite")
        return sds, pairs

    def mixture(self, vector: np.ndarray, covariates: np.ndarray) -> Mixture:
        """Return the mixture. Weights count in proportion."""
        (sds, pairs), (weights, means, _, *optional, markov, thresholds) = (
            self.checked(vector),
            self.split(vector),
        )
        shares, logs = natural.log_shares(weights)
        correlations = Dense(pairs if self.structure.correlated else pairs[:, :0])
        mixture = Mixture(self._n_cuts, shares[0], means, sds, correlations, thresholds, None, logs)
        mixture.style, mixture.tilts, mixture.trait = (each if each.size else None for each in optional)
        if markov.size:
            mixture.membership = Markov._make(
                [*split(markov, self._markov_shapes), np.zeros((*logs.shape[1:] * 2, 0))]
            )
        mixture.kinds = self.structure.kinds
        if self.weight_rows > 1:
            mixture.weights, mixture.membership = shares.mean(axis=0), Cells(shares.T)
            mixture.log_weights = logs.take(self.rows_of(covariates), axis=0)
        return mixture

    def pull_shared(self, mixture: Mixture, slopes: Slopes) -> list[np.ndarray]:
        """Return the rows of slopes by all but the weights."""
        by_pair, pairs = (np.ascontiguousarray(of.correlations[0]) for of in (slopes, mixture))
        by_field = (
            slopes.means,
            pull_covariances(slopes.log_sds, by_pair, mixture.sds, pairs),
            *[slopes.style] * self.structure.styled,
            *[slopes.tilts] * bool(self.structure.nominal),
            *[slopes.trait] * self.structure.traited,
            np.zeros((len(by_pair), *self.shapes["markov"])) if slopes.markov is None else slopes.markov,
            slopes.thresholds,
        )
        return [rows.reshape(len(rows), rows[0].size) for rows in by_field]

    def pull_weights(
        self, vector: np.ndarray, covariates: np.ndarray, slopes: Slopes, summed: bool
    ) -> np.ndarray:
        """Return the slopes by each pattern's row of the weights, or `summed` by row."""
        place, shape = self._places[0]
        return natural.pull_shares(
            slopes.log_weights, vector[place].reshape(shape), self.rows_of(covariates), summed
        )

    def rows_of(self, covariates: np.ndarray) -> np.ndarray:
        return covariates[:, 0].astype(np.intp) if self.weight_rows > 1 else np.zeros(1, np.intp)

    def pull(
        self, vector: np.ndarray, covariates: np.ndarray, mixture: Mixture, slopes: Slopes
    ) -> np.ndarray:
        """Return the gradient that one row of slopes implies."""
        by_weight = self.pull_weights(vector, covariates, slopes, summed=True)
        return np.concatenate([by_weight.reshape(1, -1), *self.pull_shared(mixture, slopes)], axis=1)[0]


@dataclass(frozen=True)
class Term:
    """The raw log-likelihood of `data`, and its gradient, at a vector; minus infinity if it is no mixture."""

    data: OrdinalData
    form: MixtureVector
    engine: Engine
    coding: CovariateCoding | None = None  # of the covariates in a transition model's engine

    def __call__(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        covariates = self.engine.patterns.covariates
        try:
            mixture = self.form.mixture(vector, covariates)
        except NoMixtureError:
            return -np.inf, np.zeros_like(vector)
        value, slopes = self.engine.total(mixture)
        return value, self.form.pull(vector, covariates, mixture, slopes)
