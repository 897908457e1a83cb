"""The sum, over pairs of variables, of the log probability of the two answers."""

from functools import cache, cached_property

import numpy as np

from ..core.correlations import count_pairs, pair_numbers
from ..core.mixture import Mixture, Slopes
from ..core.patterns import NO_COVARIATES, Patterns
from ..core.standard import Standard
from ..core.structure import Structure
from ..kernels import pairwise
from ..kernels.lanes import WIDTH
from .base import CALL_SECONDS, KernelEngine
from .full import full_engine


@cache
def _pairs(size: int) -> np.ndarray:
    return np.column_stack(np.tril_indices(size, -1)).astype(np.uint64)


class PairwiseEngine(KernelEngine):
    name = "pairwise"
    composite = True

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """The cross-table of every pair, in blocks of lanes, and the pairs."""
        codes, pairs = self.patterns.codes, _pairs(self.patterns.codes.shape[1])
        side = max(self.structure.n_categories) + int(codes.min() < 0)
        counts = np.zeros((-(-len(pairs) // WIDTH), side, side, WIDTH))
        pairwise.tabulate(codes, self.patterns.frequencies, pairs, counts)
        return counts, pairs

    def _standard(self, mixture: Mixture) -> Standard:
        return _with_correlations(Standard.of(mixture))

    def _run(self, at: Standard, frequencies: np.ndarray, out: Standard) -> np.ndarray:
        values = np.zeros(len(frequencies))
        pairwise.by_pattern(self.patterns.codes, frequencies, *self._tables, *at, values, *out)
        return values

    def total(self, mixture: Mixture) -> tuple[float, Slopes]:
        if len(mixture.log_weights) > 1:
            return super().total(mixture)
        at = self._standard(mixture)
        out = at.zeros(1, 1)
        return pairwise.from_tables(*self._tables, *at, *out), at.pull(mixture, out)

    def classify(self, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
        return full_engine(self.patterns, self.structure, 1, True).with_effort(2).classify(mixture)

    @property
    def seconds(self) -> float:
        structure, patterns = self.structure, self.patterns
        by_person = 3e-9 * len(patterns.codes) if patterns.covariates.size else 0.0
        per_pair = 8e-9 * max(structure.n_categories) ** 2 + by_person
        return CALL_SECONDS + per_pair * structure.n_boxes * count_pairs(structure.n_variables)


def _with_correlations(at: Standard) -> Standard:
    if at.correlations.size:
        return at
    return Standard(at.log_weights, at.edges, np.zeros((len(at.edges), count_pairs(at.edges.shape[1]))))


@cache
def _every_cell(shape: tuple[int, int], most_categories: int) -> PairwiseEngine:
    cells = np.ascontiguousarray(np.indices(shape).reshape(2, -1).T, np.int8)
    structure = Structure((most_categories,) * 2, 1, 1, "equal", "equal", 2, 1)
    return PairwiseEngine(Patterns(cells, NO_COVARIATES, np.ones(len(cells)), np.zeros(0, int)), structure)


def cross_table(at: Standard, first: int, second: int, shape: tuple[int, int]) -> np.ndarray:
    """Return the probability of each combination of two variables' answers."""
    place = pair_numbers(at.edges.shape[1])[first, second]
    pair = map(np.ascontiguousarray, (at.edges[:, [first, second]], at.correlations[:, place : place + 1]))
    engine = _every_cell(shape, at.edges.shape[2] - 1)
    return np.exp(engine.evaluate(_with_correlations(Standard(at.log_weights, *pair)), 0)[0]).reshape(shape)
