"""Rows of numbers laid out for the EM kernel."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data import OrdinalData
from ..kernels.em_gaps import Rows
from ..kernels.lanes import WIDTH, workspace
from ..kernels.patterns import distinct_rows
from .continuous import ContinuousData

# A component has collapsed when its variance of some variable, given the earlier ones, falls below this
# share of the variable's whole variance. On an ordinal item, so narrow a component covers one category.
ORDINAL_FLOOR = 1e-4
CONTINUOUS_FLOOR = 1e-9
_THREADED_VALUES = 20_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct rows less ``centre``, each with a mass: its number of persons, times their survey weights."""

    values: np.ndarray
    masses: np.ndarray
    centre: np.ndarray
    variances: np.ndarray
    floors: np.ndarray
    n_occasions: int = 1

    @cached_property
    def size(self) -> float:
        return float(self.masses.sum())

    @cached_property
    def rows(self) -> Rows:
        return lay_out(self.values, self.masses)

    @cached_property
    def cohorts(self) -> list[Sample]:
        """The persons by their last occasion, on the variables up to it; none if they all reach the end."""
        seen = ~np.isnan(self.values).reshape(len(self.values), self.n_occasions, -1).all(axis=2)
        lengths = (self.n_occasions - seen[:, ::-1].argmax(axis=1)) * (len(self.centre) // self.n_occasions)
        if len(np.unique(lengths)) == 1 or lengths.max() < len(self.centre):
            return []
        return [
            Sample(
                self.values[lengths == length, :length],
                self.masses[lengths == length],
                self.centre[:length],
                self.variances[:length],
                CONTINUOUS_FLOOR * self.variances[:length],  # a cohort alone may well be singular
            )
            for length in np.unique(lengths)
        ]

    def useful_cores(self, cores: int | None = None) -> int | None:
        """One core for a sample so small that threads would only queue for the interpreter."""
        return cores if self.values.size >= _THREADED_VALUES else 1

    def divided_by(self, scale: np.ndarray) -> Sample:
        squares = scale**2
        return Sample(
            self.values / scale,
            self.masses,
            self.centre / scale,
            self.variances / squares,
            self.floors / squares,
            self.n_occasions,
        )

    def thinned(self, n_rows: int, rng: np.random.Generator) -> Sample:
        """About ``n_rows`` rows at most, drawn in proportion to mass and weighted to stand for all."""
        if len(self.values) <= n_rows:
            return self
        chances = np.minimum(self.masses * (n_rows / self.size), 1.0)
        kept = rng.random(len(chances)) < chances
        return replace(self, values=self.values[kept], masses=self.masses[kept] / chances[kept])


def tabulate(data: OrdinalData | ContinuousData) -> tuple[Sample, np.ndarray, np.ndarray]:
    """Return the sample, each row's position in it, and the mass of one person in each row.

    The sample's order depends on its contents alone, so shuffled, tabulated and expanded data give the
    same fit. Rows that lack the same variables are adjacent. Blank rows have no mass.
    """
    values = data.values()
    absent = np.isnan(values)
    keys, floor = (data.codes, ORDINAL_FLOOR) if isinstance(data, OrdinalData) else (values, CONTINUOUS_FLOOR)
    keys = values if isinstance(data, OrdinalData) and data.measurements.size else keys
    answered = ~absent.all(axis=1)
    unit_masses = answered * (1.0 if data.weights is None else data.weights)
    unit_masses *= (data.counts @ answered) / (data.counts * unit_masses).sum()

    first, positions = distinct_rows(np.packbits(absent, axis=1), keys)
    masses = np.bincount(positions, data.counts * unit_masses)
    if not answered.all():  # the blank row sorts last
        first, masses = first[:-1], masses[:-1]

    values, observed = values[first], ~absent[first]
    answers = np.maximum(masses @ observed, 1e-300)
    centre = masses @ np.where(observed, values, 0.0) / answers
    values -= centre
    variances = masses @ np.where(observed, values, 0.0) ** 2 / answers
    variances[variances <= (1e-14 * centre) ** 2] = 1.0  # a training fold can leave a variable constant
    n_occasions = data.n_occasions if isinstance(data, OrdinalData) else 1
    return Sample(values, masses, centre, variances, floor * variances, n_occasions), positions, unit_masses


def lay_out(values: np.ndarray, masses: np.ndarray) -> Rows:
    """Arrange weighted rows, NaN where missing, as the kernel reads them."""
    absent = np.isnan(values)
    gap_rows, gaps = np.divmod(np.flatnonzero(absent), values.shape[1])
    filled = np.where(absent, 0.0, values) if len(gaps) else values
    blocks = _in_blocks(filled)
    n_gaps = np.bincount(gap_rows, minlength=len(blocks) * WIDTH)
    gram, starts = (filled.T * masses) @ filled, np.append(0, n_gaps.cumsum())
    return Rows(blocks, _in_blocks(masses[:, None])[:, 0], gram, gaps, starts, int(n_gaps.max()))


def _in_blocks(rows: np.ndarray) -> np.ndarray:
    """Rearrange (row, column) as (block, column, lane), padded with zeros."""
    n_full, left_over = divmod(len(rows), WIDTH)
    blocks = workspace(n_full + 1, rows.shape[1])
    blocks[:n_full] = rows[: n_full * WIDTH].reshape(n_full, WIDTH, rows.shape[1]).transpose(0, 2, 1)
    blocks[n_full, :, :left_over] = rows[n_full * WIDTH :].T
    return blocks
