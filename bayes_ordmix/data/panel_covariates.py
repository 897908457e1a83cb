"""Covariates that may change over a panel's occasions."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .covariates import STORED, CovariateCoding
from .layout import as_names
from .ordinal import OrdinalData
from .other_columns import stem_of

if TYPE_CHECKING:
    import xarray as xr


def panel_table(data: OrdinalData, covariates: Any) -> pd.DataFrame:
    """Return a user's `covariates=` with a column ``name@occasion`` for each occasion.

    Once a person has left for good, a gap takes their last value: no answer depends on it.
    """
    if covariates is None or getattr(covariates, "attrs", {}).get(STORED):
        return pd.DataFrame(index=data.index) if covariates is None else covariates
    named = isinstance(covariates, str | list | tuple) and all(isinstance(name, str) for name in covariates)
    answered = data.codes.reshape(len(data.codes), data.n_occasions, -1).max(axis=2) >= 0
    gone, columns = np.cumsum(answered[:, ::-1], axis=1)[:, ::-1] == 0, {}
    last: dict[str, pd.Series] = {}
    for place, when in enumerate(data.occasions or []):
        if named:
            given = {
                name: data.align(name, "The covariate", None if name in data.other else when)
                for name in as_names(covariates)
            }
        else:
            given = dict(pd.DataFrame(data.align(covariates, "The covariate", when)).items())
        for name, column in given.items():
            column = column.reset_index(drop=True)
            last[name] = column.mask(column.isna() & gone[:, place], last[name]) if name in last else column
            columns[f"{name}@{when}"] = last[name].array
    return pd.DataFrame(columns, data.index)


def _stacked(table: pd.DataFrame, names: list[str], occasions: list[Any]) -> pd.DataFrame:
    """Return a row for each person and occasion, from the columns ``name@occasion`` or else ``name``."""
    columns, order = {}, np.arange(len(table) * len(occasions)).reshape(len(occasions), -1).T.ravel()
    for name in names:
        parts = [table.get(name if name in table else f"{name}@{when}") for when in occasions]
        if known := [part for part in parts if part is not None]:
            blank = known[0].mask(np.ones(len(table), bool))
            columns[name] = pd.concat([blank if part is None else part for part in parts]).array[order]
    return pd.DataFrame(columns, range(len(order)))


@dataclass(frozen=True)
class PanelCoding(CovariateCoding):
    """One coding for all occasions. A person's row of the design has the occasions' rows end to end."""

    occasions: list[Any] = field(default_factory=list)

    @classmethod
    def learn(cls, table: pd.DataFrame, data: OrdinalData) -> "PanelCoding":
        occasions, names = list(data.occasions or []), list(dict.fromkeys(map(stem_of, table.columns)))
        rows = _stacked(table, names, occasions)
        plain = CovariateCoding.learn(rows, data.stacked())
        incomplete = rows.isna().to_numpy(bool).reshape(len(table), -1).any(axis=1)
        learnt: dict[str, Any] = {each.name: getattr(plain, each.name) for each in fields(plain)}
        learnt["n_incomplete"] = int(data.counts @ (incomplete & (data.codes.max(axis=1) >= 0)))
        return cls(**learnt, occasions=occasions)

    def design(self, table: pd.DataFrame) -> np.ndarray:
        return super().design(_stacked(table, list(self.levels), self.occasions)).reshape(len(table), -1)

    def to_dataset(self, table: pd.DataFrame) -> "xr.Dataset":
        levels = {f"{name}@{when}": known for when in self.occasions for name, known in self.levels.items()}
        return CovariateCoding(levels, [], []).to_dataset(table)
