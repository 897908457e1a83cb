"""The log posterior density of the free parameters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import iadd

import numpy as np

from ..parallel import thread_map
from .engine import Engine
from .mixture import Mixture, Slopes
from .parameterization import NoMixtureError, Parameterization
from .patterns import Patterns
from .stretch import Stretch
from .structure import Structure

_CHUNK_VALUES = 250_000  # per-pattern slopes held at once: they stay in the cache
_LEAST_CHUNK = 256  # patterns
_MOST_TASKS, _LARGE_MODEL = 4, 1000  # each task holds a square of the parameters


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

    def on(self, patterns: Patterns) -> Target:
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

    def _runs(self) -> list[slice]:
        """Return runs of patterns whose slopes fit in the cache."""
        structure, n_patterns = self.structure, len(self.patterns.codes)
        by_variable = structure.correlated * structure.n_variables / 2
        if structure.n_factors and not (structure.kronecker or self.engine.composite):
            by_variable = structure.n_factors
        width = max(
            structure.n_waves
            * structure.n_boxes
            * structure.n_variables
            * (by_variable + max(structure.n_categories)),
            self.parameterization.size,
        )
        step = max(_LEAST_CHUNK, int(_CHUNK_VALUES / width))
        return [slice(start, start + step) for start in range(0, n_patterns, step)]

    def _gradients(self, free: np.ndarray, rows: slice) -> np.ndarray:
        whole = rows.stop - rows.start >= len(self.patterns.codes)
        engine = self.engine if whole else self.engine.on(self.patterns.part(rows))
        mixture, state = self.parameterization.forward(free, engine.patterns.covariates)
        return self.parameterization.backward(state, engine.term_slopes(mixture))

    def pattern_gradients(self, free: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield runs of patterns, with the gradient of each one's own raw term."""
        return ((rows, self._gradients(free, rows)) for rows in self._runs())

    def sum_over_runs(self, free: np.ndarray, term: Callable[[slice, np.ndarray], np.ndarray]) -> np.ndarray:
        """Add up a function of what `pattern_gradients` yields, in an order that no thread changes."""

        def add_up(runs: list[slice]) -> np.ndarray:
            return reduce(iadd, (term(rows, self._gradients(free, rows)) for rows in runs))

        runs = self._runs()
        n_tasks = min(len(runs), _MOST_TASKS if len(free) < _LARGE_MODEL else 2)
        return reduce(iadd, thread_map(add_up, [runs[n::n_tasks] for n in range(n_tasks)], self.engine.cores))

    def outer_products(self, free: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the outer products of the patterns' gradients."""

        def products(rows: slice, gradients: np.ndarray) -> np.ndarray:
            gradients *= np.sqrt(weights[rows, None])
            return gradients.T @ gradients

        return self.sum_over_runs(free, products)
