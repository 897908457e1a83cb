"""What all engines do around their kernel."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.engine import Engine
from ..core.mixture import Mixture, Slopes
from ..core.patterns import Patterns
from ..core.structure import Structure
from .standard import Standard

CALL_SECONDS = 2e-5


@dataclass
class KernelEngine(Engine):
    """An engine whose kernel fills in each pattern's term, its responsibilities and the other slopes."""

    patterns: Patterns
    structure: Structure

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
        return values, out.log_weights

    def on(self, patterns: Patterns) -> Self:
        return replace(self, patterns=patterns)
