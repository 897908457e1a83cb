"""Persons gathered into distinct response patterns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data import OrdinalData
from ..kernels.patterns import distinct_rows

NO_COVARIATES = np.zeros((1, 0))


def row_frequencies(data: OrdinalData) -> np.ndarray:
    """Return what each row counts for in a fit: nothing if it is blank, and in all as many as answered."""
    counts = data.counts * (data.codes.max(axis=1) >= 0)
    if data.weights is None:
        return counts.astype(float)
    weighted = counts * data.weights
    scaled = weighted * (counts[weighted > 0].sum() / weighted.sum())
    return scaled.astype(np.float32).astype(float)  # so the weights' unit leaves no trace in a seeded fit


def weighting_effect(data: OrdinalData) -> float:
    """Return Kish's design effect of the weights: the persons worth one of a simple random sample."""
    if data.weights is None:
        return 1.0
    frequencies = row_frequencies(data)
    return float(np.sum(frequencies**2 / np.maximum(data.counts, 1)) / frequencies.sum())


@dataclass(frozen=True)
class Patterns:
    """Distinct combinations of answers and covariates.

    Attributes
    ----------
    codes : ndarray of shape (patterns, variables)
    covariates : ndarray of shape (patterns, columns), or (1, 0) if there are none
    frequencies : ndarray
        The summed weight of each pattern's persons.
    pattern_of_row : ndarray
        Each data row's pattern, or -1 if the row is left out.
    """

    codes: np.ndarray
    covariates: np.ndarray
    frequencies: np.ndarray
    pattern_of_row: np.ndarray

    @classmethod
    def gather(cls, codes: np.ndarray, design: np.ndarray, frequencies: np.ndarray) -> Self:
        """Gather the rows whose frequency is positive. Patterns with the same gaps end up together."""
        rows = np.flatnonzero(frequencies > 0)
        codes, design = codes[rows], design[rows]
        first, inverse = distinct_rows(np.packbits(codes < 0, axis=1), codes, design)
        pattern_of_row = np.full(len(frequencies), -1)
        pattern_of_row[rows] = inverse
        covariates = design[first] if design.shape[1] else NO_COVARIATES
        return cls(codes[first], covariates, np.bincount(inverse, frequencies[rows]), pattern_of_row)

    @classmethod
    def of(cls, data: OrdinalData, design: np.ndarray) -> Self:
        """Gather a fit's persons. Weights sum to the effective sample size, so the prior keeps its say."""
        return cls.gather(data.codes, design, row_frequencies(data) / weighting_effect(data))

    @property
    def n_persons(self) -> float:
        return float(self.frequencies.sum())

    def row_weights(self, data: OrdinalData) -> np.ndarray:
        """Return what each row adds to its pattern's frequency; `data` is what was gathered."""
        frequencies = row_frequencies(data)
        return frequencies * (self.n_persons / frequencies.sum())

    def squared_weights(self, data: OrdinalData) -> np.ndarray:
        """Return the sum of each pattern's persons' squared weights."""
        used = self.pattern_of_row >= 0
        return np.bincount(self.pattern_of_row[used], self.row_weights(data)[used] ** 2 / data.counts[used])

    def part(self, patterns: np.ndarray | slice, frequencies: np.ndarray | None = None) -> "Patterns":
        """Return some of the patterns, no longer tied to the data's rows."""
        covariates = self.covariates[patterns] if self.covariates.size else self.covariates
        frequencies = self.frequencies[patterns] if frequencies is None else frequencies
        return Patterns(self.codes[patterns], covariates, frequencies, np.zeros(0, int))

    def thinned(self, most_patterns: int, rng: np.random.Generator) -> "Patterns":
        """Return all the patterns or, if there are more than this, about that many of them."""
        if len(self.codes) <= most_patterns:
            return self
        expected = self.frequencies * (most_patterns / len(self.codes))
        counts = np.floor(expected + rng.random(len(expected)))
        return self.part(np.flatnonzero(counts), counts[counts > 0])
