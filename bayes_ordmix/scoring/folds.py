"""Cross-validation that follows the survey design. Every refit of the package goes through here."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..data import OrdinalData
from ..data.sampling_units import SamplingUnits
from ..parallel import thread_map
from .persons import is_expandable


class Fold(NamedTuple):
    """The rows that have persons held out, and how many."""

    rows: np.ndarray
    held: np.ndarray


class Remainder(NamedTuple):
    """What a refit sees of each row: its persons who are left, and a factor on their weight."""

    counts: np.ndarray
    factors: np.ndarray

    def shares(self, data: OrdinalData) -> np.ndarray:
        """Return each row's weight in the refit over that in the fit."""
        return self.factors * self.counts / np.maximum(data.counts, 1)


Refit = Callable[[Remainder, np.ndarray], tuple[np.ndarray, bool]]


def count_units(data: OrdinalData) -> int:
    """Return the number of clusters or, without them, of persons."""
    return int(SamplingUnits(data, np.flatnonzero(data.counts)).copies.sum())


def deal(data: OrdinalData, n_folds: int, rng: np.random.Generator) -> list[Fold]:
    """Deal whole clusters, or else persons, evenly over the folds, and within each stratum too."""
    units = SamplingUnits(data, np.arange(len(data.counts)))
    if not (units.are_clusters or is_expandable(data)):
        return scatter(data, n_folds, int(rng.integers(2**31)))
    cards = rng.permutation(np.repeat(np.arange(len(units.copies)), units.copies))
    cards = cards[np.argsort(rng.permutation(len(units.sizes))[units.strata[cards]], kind="stable")]
    folds = []
    for first in range(n_folds):
        held = np.bincount(cards[first::n_folds], minlength=len(units.copies))[units.unit_of_row]
        folds.append(held * data.counts if units.are_clusters else held)
    return _gathered(folds)


def scatter(data: OrdinalData, n_folds: int, seed: int = 0) -> list[Fold]:
    """Put each person in a fold independently, at a cost that does not grow with the counts."""
    folds, left = [], data.counts.copy()
    for fold in range(n_folds):
        # A stream per fold: rows added at the end then leave the others' folds as they were.
        folds.append(np.random.default_rng(seed + fold).binomial(left, 1 / (n_folds - fold)))
        left -= folds[-1]
    return _gathered(folds)


def _gathered(folds: list[np.ndarray]) -> list[Fold]:
    return [Fold(np.flatnonzero(held), held[held > 0]) for held in folds if held.any()]


def remainder(data: OrdinalData, fold: Fold) -> Remainder:
    """Take a fold out. As in the stratified jackknife, the rest of a stratum stands in for what it loses."""
    counts, factors = data.counts.copy(), np.ones(len(data.counts))
    counts[fold.rows] -= fold.held
    if data.strata is not None:
        units = SamplingUnits(data, np.arange(len(counts)))
        lost = np.bincount(units.unit_of_row[fold.rows], fold.held, len(units.copies))
        left = units.sizes - np.bincount(units.strata, np.minimum(lost, units.copies))
        factors = (units.sizes / np.maximum(left, 1))[units.strata[units.unit_of_row]]
    return Remainder(counts, factors)


def cross_validate(
    data: OrdinalData, folds: Sequence[Fold], refit: Refit, cores: int | None
) -> tuple[np.ndarray, int]:
    """Return each row's mean score over its held-out persons, and the number of refits that failed.

    `refit` takes what is left and the rows to score; it returns their scores and whether it succeeded.
    """
    results = thread_map(lambda fold: refit(remainder(data, fold), fold.rows), folds, cores)
    totals, persons = np.zeros((2, len(data.counts)))
    for fold, (scores, _) in zip(folds, results, strict=True):
        totals[fold.rows] += fold.held * scores
        persons[fold.rows] += fold.held
    return totals / np.maximum(persons, 1), sum(not succeeded for _, succeeded in results)
