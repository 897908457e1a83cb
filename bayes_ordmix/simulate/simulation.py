"""Simulated answers, with the truth behind them."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayes_ordmix.errors import InputError
from bayes_ordmix.simulate.mixture import Mixture

if TYPE_CHECKING:
    from bayes_ordmix.data import OrdinalData


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """One simulated data set.

    Attributes
    ----------
    table : DataFrame
        A row per person: answers 1..c, or continuous values; NaN where missing.
        Three-way tables have (item, occasion) columns.
    classes : ndarray of int
        Each person's true component, from 0.
    truth : Mixture
    midpoints : ndarray, (item, category), or None
        The categories' labels on the scale of ``truth``, for two-way ordinal data.
    styles : ndarray, or None
        Each person's response style, a standard normal value; high ones give extreme answers.
    transitions : ndarray, (step, component, component), or None
        From the row's class to the column's. `classes` then has a column for each occasion.
    """

    table: pd.DataFrame
    classes: np.ndarray
    truth: Mixture
    midpoints: np.ndarray | None = None
    styles: np.ndarray | None = None
    transitions: np.ndarray | None = None

    def __repr__(self) -> str:
        persons, variables = self.table.shape
        return f"Simulation({persons} persons, {variables} variables, {self.truth.n_components} components)"

    @cached_property
    def data(self) -> "OrdinalData":
        """The answers with their categories declared, whether or not anyone chose them."""
        from bayes_ordmix.data import OrdinalData

        if self.truth.thresholds is None:
            raise InputError(
                "These data are continuous. Use .table, or simulate with n_categories of 2 or more."
            )
        return OrdinalData(self.table, categories=list(range(1, self.truth.thresholds.shape[1] + 2)))

    @cached_property
    def midpoint_table(self) -> pd.DataFrame:
        """The table with each category labelled by its midpoint; continuous values as they are."""
        if self.truth.thresholds is None:
            return self.table
        if self.midpoints is None:
            raise InputError("Three-way answers have no midpoint labels. Use .table.")
        labels = zip(self.table.items(), self.midpoints, strict=True)
        return pd.DataFrame({item: column.map(dict(enumerate(row, 1))) for (item, column), row in labels})

    def long_table(self) -> pd.DataFrame:
        """Three-way answers with columns ``id``, ``occasion`` and the items; missed occasions have no row."""
        if self.table.columns.nlevels == 1:
            raise InputError("These data have no occasions. Use .table.")
        return self.table.stack("occasion").dropna(how="all").rename_axis(columns=None).reset_index()

    def class_probabilities(self) -> np.ndarray:
        """Each person's class probabilities under `truth`: with normal traits and no style, the ceiling."""
        if self.transitions is not None:
            raise InputError("These persons change class. Compare a fit's predictions with .classes.")
        continuous = self.truth.thresholds is None
        return self.truth.class_probabilities(self.table.to_numpy() if continuous else self.data.codes)


def answer_table(answers: np.ndarray, columns: pd.Index) -> pd.DataFrame:
    """Ordinal answers as a table: of integers, unless some are missing."""
    values = answers if np.isnan(answers).any() else answers.astype(np.int64)
    return pd.DataFrame(values, pd.RangeIndex(len(answers), name="id"), columns)
