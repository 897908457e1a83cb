"""The full likelihood with any correlations, by expectation propagation (EP)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.engine import Correction, Engine
from ..core.mixture import Mixture, Slopes
from ..kernels import ep
from ..kernels.lanes import SINGLE_WIDTH
from ..parallel import thread_map
from .base import CALL_SECONDS, KernelEngine
from .boxes import accurate_slopes, corrected_log_probabilities
from .standard import Standard

_WORTH_THREADS = 0.05  # seconds
_TASKS = 8


def _box_seconds(size: Any) -> Any:
    """Return roughly what single-precision EP takes for one component and a pattern of this size."""
    return 1.4e-8 * size + 2.7e-11 * size**3


@dataclass
class DenseEngine(KernelEngine):
    """Slow evaluations are split over `cores` threads, in a way that does not depend on their number.

    With `single`, EP runs in single precision: twice as fast, and still far finer than its own error.
    `offsets` (patterns, components) are added to its log probabilities.
    """

    name = "full"
    approximate = True
    sweeps: int = 3  # two give the value, but too rough a gradient for NUTS on skewed items
    cores: int | None = 1
    single: bool = False
    offsets: np.ndarray | None = None

    def _run(self, at: Standard, frequencies: np.ndarray, out: Standard) -> np.ndarray:
        codes, values = self.patterns.codes, np.empty(len(frequencies))
        log_weights = at.log_weights if self.offsets is None else at.log_weights + self.offsets
        boxes = at.edges.astype(np.float32) if self.single else at.edges, at.correlations, self.sweeps
        if len(out.edges) > 1 or out.log_weights.size * _box_seconds(codes.shape[1]) < _WORTH_THREADS:
            ep.mixture(codes, frequencies, log_weights, *boxes, values, *out)
            return values

        def run(rows: slice) -> Standard:
            part = at.zeros(0, len(out.edges))._replace(log_weights=out.log_weights[rows])
            of_rows = log_weights[rows] if len(log_weights) > 1 else log_weights
            ep.mixture(codes[rows], frequencies[rows], of_rows, *boxes, values[rows], *part)
            return part

        step = -(-len(values) // (_TASKS * SINGLE_WIDTH)) * SINGLE_WIDTH
        for part in thread_map(run, [slice(n, n + step) for n in range(0, len(values), step)], self.cores):
            out.edges[:] += part.edges
            out.correlations[:] += part.correlations
        return values

    @cached_property
    def seconds(self) -> float:
        codes = self.patterns.codes
        answered = (codes[:: max(1, len(codes) // 2000)] >= 0).sum(axis=1)
        return CALL_SECONDS + len(codes) * self.structure.n_components * float(
            np.mean(_box_seconds(answered))
        )

    def with_effort(self, sweeps: int, single: bool = True) -> Self:
        return replace(self, sweeps=sweeps, single=single)

    def correction(self, mixture: Mixture, cores: int | None, for_total: bool = False) -> Correction:
        return _Integrated(self, mixture, cores, for_total)


class _Integrated(Correction):
    """EP's error, by quasi-Monte Carlo."""

    def __init__(self, engine: DenseEngine, mixture: Mixture, cores: int | None, for_total: bool) -> None:
        self._engine, self._mixture, self._cores = engine, mixture, cores
        self._at = at = Standard.of(mixture)
        codes, frequencies = engine.patterns.codes, engine.patterns.frequencies
        approximate, self._offsets = corrected_log_probabilities(
            codes, at.edges, at.correlations, cores, frequencies if for_total else None
        )
        joint = at.log_weights + approximate
        with np.errstate(invalid="ignore"):
            self._scores = np.logaddexp.reduce(joint + self._offsets, axis=1)
            self._shares = np.exp(joint + self._offsets - self._scores[:, None])
            self.bias = float(frequencies @ (self._scores - np.logaddexp.reduce(joint, axis=1)))

    def classify(self) -> tuple[np.ndarray, np.ndarray]:
        return self._scores, self._shares

    def slopes(self) -> Slopes:
        patterns = self._engine.patterns
        members = patterns.frequencies[:, None] * self._shares
        return self._at.pull(self._mixture, accurate_slopes(patterns.codes, self._at, members, self._cores))

    def engine(self) -> Engine:
        return replace(self._engine, offsets=np.ascontiguousarray(self._offsets))
