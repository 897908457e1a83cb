"""Persons gathered into distinct response patterns."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..data import OrdinalData
from ..data.design import row_frequencies, weighting_effect
from ..kernels.patterns import distinct_rows

NO_COVARIATES = np.zeros((1, 0))


def _ranks(measured: np.ndarray) -> np.ndarray:
    """Number the distinct rows by size, so that their order does not depend on the units."""
    return np.unique(measured, axis=0, return_inverse=True)[1].reshape(-1, 1) if measured.size else measured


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
    spans : ndarray of shape (patterns, variables or 0, 3)
        Of any continuous items.
    """

    codes: np.ndarray
    covariates: np.ndarray
    frequencies: np.ndarray
    pattern_of_row: np.ndarray
    spans: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        if not self.spans.size:
            object.__setattr__(self, "spans", np.zeros((len(self.codes), 0, 3)))

    @classmethod
    def gather(cls, data: OrdinalData, design: np.ndarray, frequencies: np.ndarray | None = None) -> Self:
        """Gather all rows, or those whose frequency is positive. Those with the same gaps end up together."""
        frequencies = np.ones(len(data.codes)) if frequencies is None else frequencies
        rows = np.flatnonzero(frequencies > 0)
        codes, design, measured = data.codes[rows], design[rows], np.nan_to_num(data.measurements[rows])
        first, inverse = distinct_rows(np.packbits(codes < 0, axis=1), codes, design, _ranks(measured))
        pattern_of_row = np.full(len(frequencies), -1)
        pattern_of_row[rows] = inverse
        covariates = design[first] if design.shape[1] else NO_COVARIATES
        return cls(
            codes[first],
            covariates,
            np.bincount(inverse, frequencies[rows]),
            pattern_of_row,
            data.spans[rows[first]],
        )

    @classmethod
    def of(cls, data: OrdinalData, design: np.ndarray) -> Self:
        """Gather a fit's persons. Weights sum to the effective sample size, so the prior keeps its say."""
        return cls.gather(data, design, row_frequencies(data) / weighting_effect(data))

    @property
    def log_volumes(self) -> np.ndarray:
        """What turns the log probability of each pattern's box into a log density."""
        return self.spans[..., 2].sum(axis=1)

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

    def part(self, patterns: np.ndarray | slice, frequencies: np.ndarray | None = None) -> Patterns:
        """Return some of the patterns, no longer tied to the data's rows."""
        covariates = self.covariates[patterns] if self.covariates.size else self.covariates
        frequencies = self.frequencies[patterns] if frequencies is None else frequencies
        return Patterns(self.codes[patterns], covariates, frequencies, np.zeros(0, int), self.spans[patterns])

    def stacked(self, n_waves: int) -> Patterns:
        """Return a row for each pattern and wave, without covariates. A missed wave counts for nothing."""
        if n_waves == 1:
            return self
        codes = self.codes.reshape(len(self.codes) * n_waves, -1)
        frequencies = self.frequencies.repeat(n_waves) * (codes.max(axis=1) >= 0)
        return Patterns(
            codes,
            NO_COVARIATES,
            frequencies,
            np.zeros(0, int),
            self.spans.reshape(len(codes), self.spans.shape[1] // n_waves, 3),
        )

    def distinct(self) -> tuple[Patterns, np.ndarray]:
        """Merge the rows with the same answers; also return each row's place among the new ones."""
        first, inverse = distinct_rows(np.packbits(self.codes < 0, axis=1), self.codes, self.spans[..., 0])
        return self.part(first, np.bincount(inverse, self.frequencies)), inverse

    def thinned(self, most_patterns: int, rng: np.random.Generator) -> Patterns:
        """Return all the patterns or, if there are more than this, about that many of them."""
        if len(self.codes) <= most_patterns:
            return self
        expected = self.frequencies * (most_patterns / len(self.codes))
        counts = np.floor(expected + rng.random(len(expected)))
        return self.part(np.flatnonzero(counts), counts[counts > 0])
