"""The full likelihood of a panel whose persons change class, over any engine for one occasion."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..core.engine import Correction, Engine
from ..core.markov import Markov, by_occasion
from ..core.mixture import Mixture, Slopes
from ..core.patterns import Patterns
from ..core.standard import Standard, node_shares, style_shares
from ..kernels.markov import forward_backward
from .base import KernelEngine

_LEAST_EMISSION = 1e-100


class Pass(NamedTuple):
    """What `kernels.markov.forward_backward` took and gave."""

    at: Standard
    emissions: np.ndarray
    chances: tuple[np.ndarray, np.ndarray]
    values: np.ndarray
    states: np.ndarray
    nodes: np.ndarray
    messages: np.ndarray
    step_counts: np.ndarray


@dataclass
class MarkovEngine(Engine):
    """`inner` has the distinct patterns of single occasions, and `seen` says who gave which, and when."""

    name = "full"
    patterns: Patterns
    inner: KernelEngine
    seen: np.ndarray

    def __post_init__(self) -> None:
        self.approximate, self.single, self.cores = (
            self.inner.approximate,
            self.inner.single,
            self.inner.cores,
        )

    @classmethod
    def over(cls, inner: KernelEngine, patterns: Patterns, shared: bool = True) -> Self:
        """Unless patterns are `shared`, each person has their own."""
        stacked = patterns.stacked(inner.structure.n_waves)
        distinct, seen = stacked.distinct() if shared else (stacked, np.arange(len(stacked.codes)))
        return cls(patterns, inner.on(distinct), seen.reshape(len(patterns.codes), -1).astype(np.uint32))

    def on(self, patterns: Patterns) -> Self:
        return self.over(self.inner, patterns)

    @property
    def effort(self) -> float:
        return self.inner.effort

    def with_effort(self, sweeps: int, single: bool = True) -> Self:
        return replace(self, inner=self.inner.with_effort(sweeps, single))

    @cached_property
    def seconds(self) -> float:
        structure, by_person = self.inner.structure, 8 * bool(self.patterns.covariates.size)
        return (
            2 * self.inner.seconds
            + 1e-4
            + 3e-9
            * self.seen.size
            * structure.n_components
            * (structure.n_boxes + by_person * structure.n_components)
        )

    def run(self, mixture: Mixture, frequencies: np.ndarray, rows: int) -> Pass:
        """Make the pass; the moves are counted in this many rows, and with none there is no way back."""
        markov, (n_persons, n_occasions), size = mixture.membership, self.seen.shape, len(mixture.weights)
        assert isinstance(markov, Markov)
        at = self.inner._standard(mixture)
        offsets, out = self.inner.evaluate(at._replace(log_weights=np.zeros((1, len(at.edges)))), 0)
        emissions = np.maximum(out.log_weights, _LEAST_EMISSION).reshape(len(offsets), size, -1)
        first, steps = map(
            np.ascontiguousarray,
            markov.chances(self.patterns.covariates, n_occasions, markov.effects.shape[1]),
        )
        found = Pass(
            at,
            emissions,
            (first, steps),
            np.empty(n_persons),
            np.zeros((n_persons * bool(rows), first.shape[1], n_occasions, size)),
            np.zeros((n_persons, emissions.shape[2])),
            np.zeros(emissions.shape),
            np.zeros((max(rows, 1), *steps.shape[1:])),
        )
        forward_backward(emissions, self.seen, node_shares(mixture), first, steps, frequencies, *found[3:])
        found.values[:] += offsets[self.seen] @ np.ones(n_occasions)
        return found

    def _slopes(self, mixture: Mixture, frequencies: np.ndarray, summed: bool) -> tuple[np.ndarray, Slopes]:
        """An occasion's slopes are those of a mixture whose weights are what the other occasions say."""
        markov, (n_persons, n_occasions) = mixture.membership, self.seen.shape
        assert isinstance(markov, Markov)
        by_person = bool(self.patterns.covariates.size) or not summed
        found, rows = (
            self.run(mixture, frequencies, n_persons if by_person else 1),
            1 if summed else self.seen.size,
        )
        messages = found.messages.reshape(len(found.messages), -1)
        persons = np.einsum("uc,uc->u", messages, found.emissions.reshape(messages.shape))
        out = found.at.zeros(len(messages), rows)
        self.inner._run(found.at._replace(log_weights=np.log(messages + 1e-300)), persons, out)
        if not summed:
            out = Standard._make(
                each.reshape(n_persons, n_occasions, *each.shape[1:]).sum(axis=1) for each in out
            )
        slopes = found.at.pull(
            mixture, out._replace(log_weights=np.zeros((len(out.edges), messages.shape[1])))
        )
        firsts = found.states[:, :, 0]
        firsts = (
            firsts * frequencies[:, None, None] if by_person else np.tensordot(frequencies, firsts, 1)[None]
        )
        design = by_occasion(self.patterns.covariates, n_occasions, markov.effects.shape[1])
        slopes.markov = markov.pull(design, found.chances, (firsts, found.step_counts), summed)
        return found.values, slopes

    def total(self, mixture: Mixture) -> tuple[float, Slopes]:
        values, slopes = self._slopes(mixture, self.patterns.frequencies, summed=True)
        return float(self.patterns.frequencies @ values), slopes

    def terms(self, mixture: Mixture) -> np.ndarray:
        return self.run(mixture, self.patterns.frequencies, 0).values

    def term_slopes(self, mixture: Mixture) -> Slopes:
        return self.over(self.inner, self.patterns, shared=False)._slopes(
            mixture, np.ones(len(self.seen)), False
        )[1]

    def classify(self, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities run over the classes on one occasion after another."""
        found = self.run(mixture, self.patterns.frequencies, 1)
        return found.values, found.states.sum(axis=1).reshape(len(self.seen), -1)

    def styles(self, mixture: Mixture) -> np.ndarray:
        return style_shares(self.run(mixture, self.patterns.frequencies, 1).nodes)

    def correction(self, mixture: Mixture, cores: int | None, for_total: bool = False) -> Correction:
        inner = self.inner.correction(mixture, cores, for_total).engine()
        assert isinstance(inner, KernelEngine)
        return _ByOccasion(self, replace(self, inner=inner), mixture)


class _ByOccasion(Correction):
    """Each occasion's error is taken out before the pass."""

    def __init__(self, rough: MarkovEngine, accurate: MarkovEngine, mixture: Mixture) -> None:
        self._accurate, self._mixture = accurate, mixture
        self.bias = float(rough.patterns.frequencies @ (accurate.terms(mixture) - rough.terms(mixture)))

    def classify(self) -> tuple[np.ndarray, np.ndarray]:
        return self._accurate.classify(self._mixture)

    def slopes(self) -> Slopes:
        return self._accurate.total(self._mixture)[1]

    def engine(self) -> Engine:
        return self._accurate
