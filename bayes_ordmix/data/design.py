"""Frequencies and the survey design: counts, weights, clusters and strata."""

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import doubt_about_marks
from .coded import Coded
from .messages import listing

_MOST_PERSONS = 2**53  # counts stay exact as floats


def checked_counts(column: pd.Series) -> np.ndarray:
    """How many persons each row stands for."""
    counts = _amounts(column, "counts")
    fractional = np.abs(counts - counts.round()) > 1e-9
    _refuse(column, fractional, "counts", "Counts are whole numbers; survey weights go in weights=")
    _refuse(
        column, counts > _MOST_PERSONS / len(counts), "counts", "That is more persons than can be counted"
    )
    return counts.round().astype(np.int64)


def checked_weights(column: pd.Series, counts: np.ndarray) -> np.ndarray:
    """Survey weights with a mean of one over persons."""
    weights = _amounts(column, "weights")
    if not (weights * counts).any():
        raise InputError("weights= is zero for every row with a positive count. Check both columns.")
    return normalised(weights, counts)


def normalised(weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weights scaled to sum to the number of persons."""
    total = (weights * counts).sum()
    return weights * (counts.sum() / total) if total > 0 else weights


def group_numbers(column: pd.Series, role: str, within: np.ndarray | None = None) -> np.ndarray:
    """Number the groups from zero. The same name in two groups of `within` is two groups."""
    numbers, names = pd.factorize(column, sort=True)
    _refuse(column, numbers < 0, role, "Give every person a value")
    if role == "cluster" and len(names) == 1 and len(column) > 1:
        remedy = (
            "One cluster says nothing about sampling error: name the sampling units, or leave cluster= out"
        )
        _refuse(column, numbers == 0, role, remedy)
    return numbers if within is None else pd.factorize(within * len(names) + numbers, sort=True)[0]


def _amounts(column: pd.Series, role: str) -> np.ndarray:
    if doubt := doubt_about_marks(column):
        raise InputError(doubt)
    amounts = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    _refuse(column, ~np.isfinite(amounts) | (amounts < 0), role, "Give every person a number, zero or more")
    amounts = np.where(amounts < 1e-70, 0.0, amounts)  # pandas reads SAS zeros as 5.4e-79
    if not amounts.any():
        raise InputError(f"{role}= is zero in every row. Check the column {column.name!r}.")
    return amounts


def _refuse(column: pd.Series, faulty: np.ndarray, role: str, remedy: str) -> None:
    if faulty.any():
        source = f"{role}=" if column.name == f"{role}=" else f"The {role}= column {column.name!r}"
        raise InputError(
            f"{source} holds {listing(column[faulty].drop_duplicates().tolist(), 4)} at index "
            f"{listing(column.index[faulty].tolist(), 4)}. {remedy}."
        )


def row_frequencies(data: Coded) -> np.ndarray:
    """Return what each row counts for in a fit: nothing if it is blank, and in all as many as answered."""
    counts = data.counts * (data.codes.max(axis=1) >= 0)
    if data.weights is None:
        return counts.astype(float)
    weighted = counts * data.weights
    scaled = weighted * (counts[weighted > 0].sum() / weighted.sum())
    return scaled.astype(np.float32).astype(float)  # so the weights' unit leaves no trace in a seeded fit


def weighting_effect(data: Coded) -> float:
    """Return Kish's design effect of the weights: the persons worth one of a simple random sample."""
    if data.weights is None:
        return 1.0
    frequencies = row_frequencies(data)
    return float(np.sum(frequencies**2 / np.maximum(data.counts, 1)) / frequencies.sum())
