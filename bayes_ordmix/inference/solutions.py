"""Modes as solutions: two are the same if they put the same persons together, whatever their heights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core.patterns import Patterns
from ..kernels.partitions import rand_index
from .modes import Mode

_SAME_CLASSES = 0.9  # the adjusted Rand index from which two modes are one solution
_LEAST_OVERLAP = 0.5  # and of each class with its match, as that index hardly sees a small class


def class_probabilities(mode: Mode, patterns: Patterns) -> np.ndarray:
    target = mode.target.on(patterns)
    return (
        target.engine.with_effort(2)
        .classify(target.mixture(mode.free))[1]
        .reshape(-1, target.structure.n_components)
    )


@dataclass(frozen=True)
class Solution:
    """A mode, its height with EP's error allowed for, the starts that led to it, and persons to classify."""

    mode: Mode
    height: float
    starts: frozenset[int]
    patterns: Patterns

    @cached_property
    def probabilities(self) -> np.ndarray:
        return class_probabilities(self.mode, self.patterns)

    @cached_property
    def frequencies(self) -> np.ndarray:
        """Of the rows of `probabilities`: the patterns or, where persons move, each one on each wave."""
        return self.patterns.stacked(self.mode.target.structure.n_waves).frequencies

    @cached_property
    def shares(self) -> np.ndarray:
        return self.frequencies @ self.probabilities / self.frequencies.sum()

    @cached_property
    def classes(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    def agreement(self, other: Solution) -> float:
        """Return the adjusted Rand index of the persons' likeliest classes."""
        return rand_index(self.classes, other.classes, self.frequencies)

    def matched(self, other: Solution) -> tuple[np.ndarray, np.ndarray]:
        """Return the other's class that matches each of ours, and how much the two overlap, from 0 to 1."""
        common = np.minimum(self.probabilities[:, :, None], other.probabilities[:, None])
        common = np.tensordot(self.frequencies, common, 1) / self.frequencies.sum()
        overlaps = common / (self.shares[:, None] + other.shares - common + 1e-12)
        ours, theirs = linear_sum_assignment(np.nan_to_num(overlaps), maximize=True)
        return theirs, overlaps[ours, theirs]

    def is_same(self, other: Solution) -> bool:
        return self.agreement(other) >= _SAME_CLASSES and self.matched(other)[1].min() >= _LEAST_OVERLAP


@dataclass(frozen=True)
class Search:
    """The distinct solutions that a number of starts led to, highest first."""

    solutions: list[Solution]
    n_starts: int

    @classmethod
    def of(cls, solutions: list[Solution], n_starts: int) -> Search:
        """Merge the modes that give the same classes into the highest of them."""
        merged: list[tuple[Solution, set[int]]] = []
        for solution in sorted(solutions, key=lambda each: -each.height):
            starts = next((starts for higher, starts in merged if higher.is_same(solution)), None)
            if starts is None:
                merged.append((solution, set(solution.starts)))
            else:
                starts |= solution.starts
        distinct = [
            each if each.starts == starts else replace(each, starts=frozenset(starts))
            for each, starts in merged
        ]
        return cls(distinct, n_starts)

    @property
    def best(self) -> Mode:
        return self.solutions[0].mode

    @property
    def n_at_best(self) -> int:
        return len(self.solutions[0].starts)

    @property
    def is_clear(self) -> bool:
        """Whether so many starts agree that more would be wasted."""
        return self.n_at_best >= max(2, self.n_starts / 2)

    @property
    def is_replicated(self) -> bool:
        """Whether the best solution recurs often enough for another seed to find it too."""
        return self.is_clear or self.n_at_best >= max(3, self.n_starts / 5)

    def within(self, nats: float) -> list[Solution]:
        """Return the solutions this close to the best; more for pairs, which count answers many times."""
        target, top = self.best.target, self.solutions[0].height
        if target.engine.composite:
            nats *= np.sqrt(target.structure.n_variables - 1)
        return [each for each in self.solutions if not top - each.height > nats]
