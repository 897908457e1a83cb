"""The two likelihoods of a set of response patterns, behind one array interface."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..parallel import thread_map
from . import ep, pairwise, product
from .lanes import SINGLE_WIDTH, WIDTH

DEFAULT_SWEEPS = 3  # two give the value, but too rough a gradient for NUTS on skewed items
_WORTH_THREADS = 0.05  # seconds
_TASKS = 8


def ep_seconds(size: Any) -> Any:
    """Return roughly what single-precision EP takes for one component and a pattern of this size."""
    return 1.4e-8 * size + 2.7e-11 * size**3


class Components(NamedTuple):
    """Components on their standard scales (see `bayes_ordmix.kernels`), or slopes of the same shapes.

    Correlations without columns mean that all are zero.
    """

    log_weights: np.ndarray
    edges: np.ndarray
    correlations: np.ndarray


class Likelihood(ABC):
    """A log-likelihood that is a weighted sum of one term per response pattern."""

    name: str
    single = False

    def __init__(self, codes: np.ndarray, frequencies: np.ndarray) -> None:
        self.codes = np.ascontiguousarray(codes, dtype=np.int8)
        self.frequencies = np.ascontiguousarray(frequencies, dtype=float)

    @abstractmethod
    def _run(self, at: Components, frequencies: np.ndarray, out: Components) -> np.ndarray:
        """Return each pattern's term; `out` takes the responsibilities and the other slopes."""

    def _evaluate(self, at: Components, frequencies: np.ndarray, rows: int) -> tuple[np.ndarray, Components]:
        out = _zero_slopes(at, len(self.codes), rows)
        return self._run(at, frequencies, out), out

    def terms(self, at: Components) -> np.ndarray:
        """Return each pattern's term."""
        return self._evaluate(at, self.frequencies, 0)[0]

    def total(self, at: Components) -> tuple[float, Components]:
        """Return the log-likelihood and its slopes; edges and correlations have a leading axis of one."""
        values, out = self._evaluate(at, self.frequencies, 1)
        if len(at.log_weights) == 1:
            by_weight = self.frequencies[None] @ out.log_weights
        else:
            by_weight = self.frequencies[:, None] * out.log_weights
        return float(self.frequencies @ values), Components(by_weight, out.edges, out.correlations)

    def term_slopes(self, at: Components) -> Components:
        """Return the slopes of each pattern's term, along a leading axis."""
        return self._evaluate(at, np.ones(len(self.codes)), len(self.codes))[1]

    def of(self, codes: np.ndarray, frequencies: np.ndarray) -> "Likelihood":
        """Return the same kind of likelihood for other patterns."""
        return type(self)(codes, frequencies)


def _zero_slopes(at: Components, weight_rows: int, rows: int) -> Components:
    return Components(
        np.zeros((weight_rows, len(at.edges))),
        np.zeros((rows, *at.edges.shape)),
        np.zeros((rows, *at.correlations.shape)),
    )


class FullLikelihood(Likelihood):
    """The probability of each whole pattern: exact with zero correlations, otherwise by EP.

    Dear evaluations are split over `cores` threads, in a way that does not depend on their number.
    With `single`, EP runs in single precision: twice as fast, and still far finer than its own error.
    """

    name = "full"

    def __init__(
        self,
        codes: np.ndarray,
        frequencies: np.ndarray,
        sweeps: int = DEFAULT_SWEEPS,
        cores: int | None = 1,
        single: bool = False,
    ) -> None:
        super().__init__(codes, frequencies)
        self.sweeps, self.cores, self.single = sweeps, cores, single

    def _run(self, at: Components, frequencies: np.ndarray, out: Components) -> np.ndarray:
        values, size = np.empty(len(self.codes)), self.codes.shape[1]
        if self.single and at.correlations.size:
            at = at._replace(edges=at.edges.astype(np.float32))
        if not at.correlations.size:
            product.mixture(self.codes, frequencies, at.log_weights, at.edges, values, *out[:2])
        elif len(out.edges) > 1 or out.log_weights.size * ep_seconds(size) < _WORTH_THREADS:
            ep.mixture(self.codes, frequencies, *at, self.sweeps, values, *out)
        else:

            def run(rows: slice) -> Components:
                own = _zero_slopes(at, 0, len(out.edges))._replace(log_weights=out.log_weights[rows])
                log_weights = at.log_weights[rows] if len(at.log_weights) > 1 else at.log_weights
                ep.mixture(
                    self.codes[rows], frequencies[rows], log_weights, *at[1:], self.sweeps, values[rows], *own
                )
                return own

            step = -(-len(values) // (_TASKS * SINGLE_WIDTH)) * SINGLE_WIDTH
            for part in thread_map(
                run, [slice(n, n + step) for n in range(0, len(values), step)], self.cores
            ):
                out.edges[:] += part.edges
                out.correlations[:] += part.correlations
        return values

    def classify(self, at: Components) -> tuple[np.ndarray, np.ndarray]:
        """Return each pattern's log probability and class probabilities."""
        values, out = self._evaluate(at, self.frequencies, 0)
        return values, out.log_weights

    def of(self, codes: np.ndarray, frequencies: np.ndarray) -> "FullLikelihood":
        return FullLikelihood(codes, frequencies, self.sweeps, self.cores, self.single)


class PairwiseLikelihood(Likelihood):
    """The sum, over pairs of variables, of the log probability of the two answers."""

    name = "pairwise"

    def __init__(self, codes: np.ndarray, frequencies: np.ndarray, n_categories: int) -> None:
        super().__init__(codes, frequencies)
        self.n_categories = n_categories
        self.pairs = np.column_stack(np.tril_indices(codes.shape[1], -1)).astype(np.uint64)

    @cached_property
    def counts(self) -> np.ndarray:
        """The cross-table of every pair, in blocks of lanes."""
        side = self.n_categories + int(self.codes.min() < 0)
        counts = np.zeros((-(-len(self.pairs) // WIDTH), side, side, WIDTH))
        pairwise.tabulate(self.codes, self.frequencies, self.pairs, counts)
        return counts

    def _with_correlations(self, at: Components) -> Components:
        if at.correlations.size:
            return at
        return Components(at.log_weights, at.edges, np.zeros((len(at.edges), len(self.pairs))))

    def _evaluate(self, at: Components, frequencies: np.ndarray, rows: int) -> tuple[np.ndarray, Components]:
        return super()._evaluate(self._with_correlations(at), frequencies, rows)

    def _run(self, at: Components, frequencies: np.ndarray, out: Components) -> np.ndarray:
        values = np.zeros(len(self.codes))
        pairwise.by_pattern(self.codes, frequencies, self.counts, self.pairs, *at, values, *out)
        return values

    def total(self, at: Components) -> tuple[float, Components]:
        if len(at.log_weights) > 1:
            return super().total(at)
        at = self._with_correlations(at)
        out = _zero_slopes(at, 1, 1)
        return pairwise.from_tables(self.counts, self.pairs, *at, *out), out

    def of(self, codes: np.ndarray, frequencies: np.ndarray) -> "PairwiseLikelihood":
        return PairwiseLikelihood(codes, frequencies, self.n_categories)
