"""The full likelihood with any correlations, by expectation propagation (EP)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.engine import Correction, Engine
from ..core.mixture import Mixture, Slopes
from ..core.standard import Standard, by_class
from ..kernels import ep
from .base import CALL_SECONDS, KernelEngine
from .boxes import accurate_slopes, corrected_log_probabilities, errors_of_ep


@dataclass
class DenseEngine(KernelEngine):
    """With `single`, EP runs in single precision: twice as fast, and still far finer than its own error.

    `offsets` (patterns, components) are added to its log probabilities.
    """

    name = "full"
    approximate = True
    sweeps: int = 3  # two give the value, but too rough a gradient for NUTS on skewed items
    single: bool = False
    offsets: np.ndarray | None = None

    _kernel = staticmethod(ep.mixture)

    def __post_init__(self) -> None:
        self.single &= not self.structure.continuous  # a narrow box takes half the digits

    def _run(self, at: Standard, frequencies: np.ndarray, out: Standard) -> np.ndarray:
        log_weights = at.log_weights if self.offsets is None else at.log_weights + self.offsets
        at = Standard(log_weights, at.edges.astype(np.float32) if self.single else at.edges, at.correlations)
        return self._in_runs(self._kernel, at, frequencies, out, self.sweeps, self.patterns.spans)

    def _box_seconds(self, answered: np.ndarray) -> Any:
        """Return roughly what single precision takes for one component and patterns of these sizes."""
        return 1.4e-8 * answered + 2.7e-11 * answered**3

    @cached_property
    def seconds(self) -> float:
        codes = self.patterns.codes
        answered = (codes[:: max(1, len(codes) // 2000)] >= 0).sum(axis=1)
        return CALL_SECONDS + len(codes) * self.structure.n_boxes * float(
            np.mean(self._box_seconds(answered))
        )

    @property
    def effort(self) -> float:
        return (self.sweeps + 1) / 3 * (1 if self.single or self.structure.continuous else 2)

    def with_effort(self, sweeps: int, single: bool = True) -> Self:
        return replace(self, sweeps=sweeps, single=single)

    def by_component(self, mixture: Mixture) -> np.ndarray:
        """Return EP's log probability of each pattern's box under each component."""
        at = self._standard(mixture)
        even = at._replace(log_weights=np.zeros((1, len(at.edges))))
        values, out = replace(self, offsets=None).evaluate(even, 0)
        return (values + self.patterns.log_volumes)[:, None] + np.log(out.log_weights + 1e-300)

    def correction(self, mixture: Mixture, cores: int | None, for_total: bool = False) -> Correction:
        return _Integrated(self, mixture, cores, for_total)


class _Integrated(Correction):
    """EP's error, by quasi-Monte Carlo."""

    def __init__(self, engine: DenseEngine, mixture: Mixture, cores: int | None, for_total: bool) -> None:
        self._engine, self._mixture, self._cores = engine, mixture, cores
        self._at = at = Standard.of(mixture)
        codes, frequencies = engine.patterns.codes, engine.patterns.frequencies
        spans, rough = engine.patterns.spans, engine.by_component(mixture)
        approximate, self._offsets = (
            corrected_log_probabilities(codes, spans, *at[1:], cores, frequencies, rough)
            if for_total
            else errors_of_ep(codes, spans, at, rough, cores)
        )
        joint = at.log_weights + approximate
        with np.errstate(invalid="ignore"):
            self._scores = np.logaddexp.reduce(joint + self._offsets, axis=1)
            self._shares = np.exp(joint + self._offsets - self._scores[:, None])
            self.bias = float(frequencies @ (self._scores - np.logaddexp.reduce(joint, axis=1)))
        self._scores -= engine.patterns.log_volumes

    def classify(self) -> tuple[np.ndarray, np.ndarray]:
        return self._scores, by_class(self._mixture, self._shares)

    def slopes(self) -> Slopes:
        patterns = self._engine.patterns
        if patterns.spans.size:  # the moments of boxes are kept by category, so only the shares are corrected
            return self.engine().total(self._mixture)[1]
        members = patterns.frequencies[:, None] * self._shares
        return self._at.pull(self._mixture, accurate_slopes(patterns.codes, self._at, members, self._cores))

    def engine(self) -> Engine:
        return replace(self._engine, offsets=np.ascontiguousarray(self._offsets))
