"""What inference asks of a model's parameters."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from .mixture import Mixture, Slopes
from .patterns import Patterns
from .structure import Structure


class NoMixtureError(ValueError):
    """The parameters give no mixture: a weight, a variance or a gap between thresholds is not positive."""


class Moments(NamedTuple):
    """A rough partition of the persons, and its classes' moments on the scale of the normal scores."""

    patterns: Patterns
    members: np.ndarray  # (patterns, K): each pattern's frequency, divided over the classes
    means: np.ndarray  # (K, variables)
    variances: np.ndarray  # (K, variables)
    pooled_variances: np.ndarray  # (variables,)
    scatters: np.ndarray  # (K, variables, variables), or empty if correlations are zero
    probits: np.ndarray  # of the items' cumulative shares, end to end


class Parameterization(ABC):
    """A map from one unconstrained vector to a mixture, and the prior on that vector.

    Where a method takes `sampled`, true asks for the density of the vector itself, which samplers need.
    Otherwise the density may be that of other coordinates, whose mode lies nearer to the mass.

    Attributes
    ----------
    symmetric : bool
        Whether the order of the classes is known not to matter.
    charted : bool
        Whether `recentred` can change the coordinates.
    """

    size: int
    structure: Structure
    symmetric = False
    charted = False

    @abstractmethod
    def forward(self, free: np.ndarray, covariates: np.ndarray) -> tuple[Mixture, Any]:
        """Return the mixture for persons with these covariates, and what the way back needs."""

    @abstractmethod
    def backward(self, state: Any, slopes: Slopes) -> np.ndarray:
        """Return the rows of gradients that rows of slopes imply."""

    @abstractmethod
    def add_prior(self, state: Any, slopes: Slopes, sampled: bool) -> tuple[float, np.ndarray]:
        """Return the log prior, up to a constant, and its gradient plus the one that the slopes imply."""

    @abstractmethod
    def log_prior(self, free: np.ndarray, sampled: bool) -> tuple[float, np.ndarray]:
        """Return the log prior and its gradient."""

    @abstractmethod
    def prior_precision(self, free: np.ndarray) -> np.ndarray:
        """Return the prior's curvature, made positive semi-definite."""

    def rough_precision(self, free: np.ndarray) -> np.ndarray:
        """Return about the diagonal of that."""
        return self.prior_precision(free).diagonal()

    def has_collapsed(self, free: np.ndarray) -> bool:
        """Whether a scale of the prior has shrunk to nothing here, where the density has no bound or mass."""
        return False

    @abstractmethod
    def start(self, moments: Moments, like: tuple[Any, np.ndarray] | None = None) -> tuple[Self, np.ndarray]:
        """Return coordinates, and a point in them, that about match the moments.

        `like` is a related parameterization and its mode, from which the moments' classes come.
        """

    def recentred(self, free: np.ndarray) -> tuple[Self, np.ndarray]:
        """Return the same mixture in coordinates that suit its neighbourhood."""
        return self, free

    @abstractmethod
    def adopted(self, other: Self, free: np.ndarray, order: np.ndarray, patterns: Patterns) -> np.ndarray:
        """Return, in these coordinates, a point of the other's with its classes in this order."""

    def permuted(self, free: np.ndarray, order: np.ndarray, patterns: Patterns) -> np.ndarray:
        """Return a point with its classes in this order; if the model is `symmetric`, by a linear map."""
        return self.adopted(self, free, order, patterns)

    @abstractmethod
    def prior_terms(self, draws: np.ndarray) -> dict[str, np.ndarray]:
        """Return each declared prior's log density at each row."""

    def declared(self, draws: np.ndarray) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
        """Return the model's own variables at each row, by name, with their dimensions."""
        return {}

    @property
    def coordinates(self) -> dict[str, Any]:
        """The labels along those dimensions."""
        return {}
