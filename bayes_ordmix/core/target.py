"""The log posterior density of the free parameters."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .engine import Engine
from .mixture import Mixture, Slopes
from .parameterization import NoMixtureError, Parameterization
from .patterns import Patterns
from .stretch import Stretch
from .structure import Structure

_CHUNK_VALUES = 250_000  # per-pattern slopes held at once: they stay in the cache
_LEAST_CHUNK = 256  # patterns


@dataclass(frozen=True)
class Target:
    """Prior plus log-likelihood.

    Attributes
    ----------
    sampled : bool
        See `Parameterization`.
    flat : bool
        Whether the prior is left out.
    stretch : Stretch or None
        Calibrates the likelihood, and leaves the prior as it was declared.
    """

    parameterization: Parameterization
    engine: Engine
    sampled: bool = False
    flat: bool = False
    stretch: Stretch | None = None

    @property
    def patterns(self) -> Patterns:
        return self.engine.patterns

    @property
    def structure(self) -> Structure:
        return self.parameterization.structure

    def __call__(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the log density, up to a constant, and its gradient."""
        parameterization, stretch = self.parameterization, self.stretch
        try:
            if stretch is None and not self.flat:
                mixture, state = parameterization.forward(free, self.engine.patterns.covariates)
                value, slopes = self.engine.total(mixture)
                prior, gradient = parameterization.add_prior(state, slopes, self.sampled)
                return prior + value, gradient
            value, gradient = stretch.applied(self._raw, free) if stretch else self._raw(free)
            prior, by_prior = (0.0, 0.0) if self.flat else parameterization.log_prior(free, self.sampled)
            return prior + value, gradient + by_prior
        except NoMixtureError:
            return -np.inf, np.zeros_like(free)

    def _raw(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        mixture, state = self.parameterization.forward(free, self.engine.patterns.covariates)
        value, slopes = self.engine.total(mixture)
        return value, self.parameterization.backward(state, slopes)[0]

    def on(self, patterns: Patterns) -> "Target":
        """Return the same model's target for other persons."""
        return self if patterns is self.patterns else replace(self, engine=self.engine.on(patterns))

    def mixture(self, free: np.ndarray) -> Mixture:
        return self.parameterization.forward(free, self.patterns.covariates)[0]

    def log_likelihood(self, free: np.ndarray) -> float:
        """Return the raw log-likelihood."""
        return self.engine.total(self.mixture(free))[0]

    def share_gradients(self, free: np.ndarray) -> np.ndarray:
        """Return the gradient of each class's log weight, less the classes' mean, averaged over persons."""
        mixture, state = self.parameterization.forward(free, self.patterns.covariates)
        gradients = []
        for contrast in np.eye(len(mixture.weights)) - 1 / len(mixture.weights):
            slopes = Slopes.zeros(mixture)
            slopes.log_weights += contrast / len(slopes.log_weights)
            gradients.append(self.parameterization.backward(state, slopes)[0])
        return np.array(gradients)

    def pattern_gradients(self, free: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield runs of patterns, with the gradient of each one's own raw term."""
        structure, n_patterns = self.structure, len(self.patterns.codes)
        by_variable = structure.correlated * structure.n_variables / 2
        if structure.n_factors and not (structure.kronecker or self.engine.composite):
            by_variable = structure.n_factors
        width = max(
            structure.n_waves
            * structure.n_boxes
            * structure.n_variables
            * (by_variable + max(structure.n_categories)),
            len(free),
        )
        step = max(_LEAST_CHUNK, int(_CHUNK_VALUES / width))
        for start in range(0, n_patterns, step):
            rows = slice(start, start + step)
            engine = self.engine if step >= n_patterns else self.engine.on(self.patterns.part(rows))
            mixture, state = self.parameterization.forward(free, engine.patterns.covariates)
            yield rows, self.parameterization.backward(state, engine.term_slopes(mixture))

    def outer_products(self, free: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the outer products of the patterns' gradients."""
        total = np.zeros((len(free), len(free)))
        for rows, gradients in self.pattern_gradients(free):
            gradients *= np.sqrt(weights[rows, None])
            total += gradients.T @ gradients
        return total
