"""What all engines do around their kernel."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..core.engine import Engine
from ..core.mixture import Mixture, Slopes
from ..core.patterns import Patterns
from ..core.standard import Standard, by_class
from ..core.structure import Structure
from ..kernels.lanes import SINGLE_WIDTH
from ..parallel import thread_map

CALL_SECONDS = 2e-5
_TASK_SECONDS, _MOST_TASKS = 7e-4, 8  # nominal; a shorter task is not worth a thread


@dataclass
class KernelEngine(Engine):
    """An engine whose kernel fills in each pattern's term, its responsibilities and the other slopes."""

    patterns: Patterns
    structure: Structure
    cores: int | None = 1

    @abstractmethod
    def _run(self, at: Standard, frequencies: np.ndarray, out: Standard) -> np.ndarray:
        """Return each pattern's term. The slopes in `out` have no rows, one, or one for each pattern."""

    def _standard(self, mixture: Mixture) -> Standard:
        return Standard.of(mixture)

    def evaluate(self, at: Standard, rows: int) -> tuple[np.ndarray, Standard]:
        """Return the terms and their slopes: none, their weighted sum, or each one's own."""
        frequencies = self.patterns.frequencies
        out = at.zeros(len(frequencies), rows)
        return self._run(at, frequencies, out), out

    def terms(self, mixture: Mixture) -> np.ndarray:
        return self.evaluate(self._standard(mixture), 0)[0]

    def total(self, mixture: Mixture) -> tuple[float, Slopes]:
        at, frequencies = self._standard(mixture), self.patterns.frequencies
        values, (shares, by_edge, by_correlation) = self.evaluate(at, 1)
        by_weight = frequencies[None] @ shares if len(at.log_weights) == 1 else frequencies[:, None] * shares
        return float(frequencies @ values), at.pull(mixture, Standard(by_weight, by_edge, by_correlation))

    def term_slopes(self, mixture: Mixture) -> Slopes:
        at, n_patterns = self._standard(mixture), len(self.patterns.codes)
        out = at.zeros(n_patterns, n_patterns)
        self._run(at, np.ones(n_patterns), out)
        return at.pull(mixture, out)

    def classify(self, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
        values, out = self.evaluate(self._standard(mixture), 0)
        return values, by_class(mixture, out.log_weights)

    def styles(self, mixture: Mixture) -> np.ndarray:
        """Return each pattern's probability of each node of the mixture's response style."""
        shares = self.evaluate(self._standard(mixture), 0)[1].log_weights
        return shares.reshape(len(shares), len(mixture.weights), -1).sum(axis=1)

    def _in_runs(
        self, kernel: Callable[..., None], at: Standard, frequencies: np.ndarray, out: Standard, *rest: Any
    ) -> np.ndarray:
        """Call a kernel of whole patterns. A slow call is split alike for any number of threads."""
        codes, values = self.patterns.codes, np.empty(len(frequencies))
        if len(out.edges) > 1 or self.seconds < 2 * _TASK_SECONDS:
            kernel(codes, frequencies, *at, *rest, values, *out)
            return values - self.patterns.log_volumes if self.patterns.spans.size else values

        def run(rows: slice) -> Standard:
            part = at.zeros(0, len(out.edges))._replace(log_weights=out.log_weights[rows])
            log_weights = at.log_weights[rows] if len(at.log_weights) > 1 else at.log_weights
            theirs = (each[rows] if np.ndim(each) else each for each in rest)
            kernel(codes[rows], frequencies[rows], log_weights, *at[1:], *theirs, values[rows], *part)
            return part

        n_tasks = min(2 ** int(np.log2(self.seconds / _TASK_SECONDS) / 2 + 0.5), _MOST_TASKS)
        step = -(-len(values) // (n_tasks * SINGLE_WIDTH)) * SINGLE_WIDTH
        for part in thread_map(run, [slice(n, n + step) for n in range(0, len(values), step)], self.cores):
            out.edges[:] += part.edges
            out.correlations[:] += part.correlations
        return values - self.patterns.log_volumes

    def on(self, patterns: Patterns) -> Self:
        return replace(self, patterns=patterns)
