"""The pairwise likelihood with continuous items, whose pairs have no cross-table."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..core.correlations import count_pairs, pair_numbers
from ..core.standard import Standard
from ..kernels import ep
from .base import CALL_SECONDS, KernelEngine
from .pairwise import PairwiseEngine


class MeasuredPairwiseEngine(PairwiseEngine):
    """A pair with a continuous item goes through EP, which is exact once one side of a box is so narrow."""

    @cached_property
    def _coded(self) -> tuple[np.ndarray, PairwiseEngine]:
        """The variables that are not continuous, and their engine."""
        kept = np.flatnonzero(~self.structure.of_variables(self.structure.continuous))
        codes = np.ascontiguousarray(self.patterns.codes[:, kept])
        return kept, PairwiseEngine(replace(self.patterns, codes=codes), self.structure)

    total = KernelEngine.total

    def _run(self, at: Standard, frequencies: np.ndarray, out: Standard) -> np.ndarray:
        (kept, coded), codes, spans = self._coded, self.patterns.codes, self.patterns.spans
        numbers, values = pair_numbers(codes.shape[1]), np.zeros(len(codes))
        mixed = [
            np.array([i, j])
            for i in range(codes.shape[1])
            for j in range(i)
            if i not in kept or j not in kept
        ]
        for variables in [*mixed, *[kept] * (len(kept) > 1)]:
            pairs = numbers[np.ix_(variables, variables)][np.tril_indices(len(variables), -1)]
            some = Standard(
                at.log_weights, at.edges.take(variables, axis=1), at.correlations.take(pairs, axis=1)
            )
            slopes = some.zeros(len(codes), len(out.edges))
            if variables is kept:
                values += coded._run(some, frequencies, slopes)
            else:
                terms, boxes = np.empty(len(codes)), spans.take(variables, axis=1)
                ep.mixture(codes.take(variables, axis=1), frequencies, *some, 2, boxes, terms, *slopes)
                values += terms - boxes[..., 2].sum(axis=1)
            out.log_weights[:] += slopes.log_weights
            out.edges[:, :, variables] += slopes.edges
            out.correlations[..., pairs] += slopes.correlations
        return values

    @property
    def seconds(self) -> float:
        by_pair = CALL_SECONDS + 6e-8 * self.structure.n_boxes * len(self.patterns.codes)
        return by_pair * count_pairs(self.structure.n_variables)
