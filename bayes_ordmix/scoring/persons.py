"""From a table's rows to the persons they stand for, and to groups of interchangeable persons."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data import OrdinalData

_MOST_EXPANDED = 100_000  # persons beyond the number of rows


def has_design(data: OrdinalData) -> bool:
    return any(part is not None for part in (data.weights, data.cluster, data.strata))


def survey_weights(data: OrdinalData) -> np.ndarray:
    return np.ones(len(data.counts)) if data.weights is None else data.weights


def is_expandable(data: OrdinalData) -> bool:
    """Whether there is room for a value per person, however large the counts."""
    return data.n_persons <= len(data.counts) + _MOST_EXPANDED


def person_rows(data: OrdinalData) -> np.ndarray:
    """Return each person's row: one with a count appears that many times. Of too many, a random sample's."""
    if is_expandable(data):
        return np.repeat(np.arange(len(data.counts)), data.counts)
    return random_persons(data, _MOST_EXPANDED)


def random_persons(data: OrdinalData, size: int) -> np.ndarray:
    """Return the rows of a simple random sample, in order. Smaller samples lie within larger ones."""
    drawn = np.random.default_rng(0).choice(
        data.n_persons, min(_MOST_EXPANDED, data.n_persons), replace=False
    )
    return np.searchsorted(data.counts.cumsum(), np.sort(drawn[:size]), "right")


def person_labels(data: OrdinalData, rows: np.ndarray) -> np.ndarray:
    """Return the rows' index as a coordinate that netCDF can store."""
    index = data.index[rows]
    if index.dtype.kind in "iuf":
        return index.to_numpy()
    return np.array([", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in index])


@dataclass(frozen=True)
class Groups:
    """Persons with the same answers, weight and place in the design, who need to be scored only once.

    Their order depends on their content alone, so neither row order nor ``counts`` changes a fold.

    Attributes
    ----------
    source : OrdinalData
    data : OrdinalData
        A row per group, with its count.
    first : ndarray
        A row of the source for each group.
    of_row : ndarray
        The group of each of the source's rows.
    """

    source: Any
    data: Any
    first: np.ndarray
    of_row: np.ndarray

    @classmethod
    def of(cls, source: Any, patterns: np.ndarray) -> Groups:
        """Group rows, given the number of each one's answers and covariates."""
        keys = patterns
        for part in (source.weights, source.cluster, source.strata):
            if part is not None:
                levels, level = np.unique(part, return_inverse=True)
                keys = np.unique(keys, return_inverse=True)[1] * len(levels) + level
        _, first, of_row = np.unique(keys, return_index=True, return_inverse=True)
        return cls(source, source.take(first, np.bincount(of_row, source.counts)), first, of_row)
