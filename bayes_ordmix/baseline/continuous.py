"""Plain tables of measurements, which the baseline takes as well as ordinal answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..errors import InputError
from ..limits import MAX_CATEGORIES, MAX_VARIABLES

_LARGEST_VALUE = 1e50  # products of squares stay finite


def holds_measurements(table: Any) -> bool:
    """Whether a table is numeric, with most columns unlike answers (a few distinct whole numbers)."""
    if np.ndim(table) != 2:
        return False
    frame = pd.DataFrame(table)
    if frame.empty or not all(pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes):
        return False
    columns = [pd.unique(column[np.isfinite(column)]) for column in frame.to_numpy(float, na_value=np.nan).T]
    measured = [len(seen) > MAX_CATEGORIES or (abs(seen - seen.round()) > 1e-9).any() for seen in columns]
    return 2 * sum(measured) > len(measured)


@dataclass(frozen=True, eq=False, repr=False)
class ContinuousData:
    """A person a row, NaN where missing; it offers the part of `OrdinalData` that the baseline uses."""

    array: np.ndarray
    variables: list[str]
    index: pd.Index
    counts: np.ndarray
    weights = cluster = strata = None

    def __repr__(self) -> str:
        return f"ContinuousData({self.n_persons} persons, {len(self.variables)} variables)"

    @classmethod
    def from_table(cls, table: Any) -> ContinuousData:
        """Read a table that is to be fitted."""
        frame = _named(table)
        if frame.shape[1] > MAX_VARIABLES:
            raise InputError(f"The table has {frame.shape[1]} columns. Keep at most {MAX_VARIABLES}.")
        data = cls._read(frame)
        spans = np.fmax.reduce(data.array) - np.fmin.reduce(data.array)
        for variable, span in zip(data.variables, spans, strict=True):
            if not span > 0:
                raise InputError(f"Column {variable!r} is constant or empty. Leave it out.")
        return data

    @classmethod
    def _read(cls, frame: pd.DataFrame) -> ContinuousData:
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f"Two columns are named {repeated!r}. Rename one.")
        for name, dtype in frame.dtypes.items():
            if not pd.api.types.is_numeric_dtype(dtype):
                raise InputError(f"Column {name!r} holds {dtype} values. Convert it to numbers.")
        array = np.array(frame.to_numpy(float, na_value=np.nan), order="C")
        for row, column in np.argwhere(abs(array) > _LARGEST_VALUE)[:1]:
            raise InputError(
                f"Column {frame.columns[column]!r} holds {array[row, column]}. Rescale it, or set it to NaN."
            )
        return cls(array, list(frame.columns), frame.index, np.ones(len(frame), np.int64))

    @property
    def n_persons(self) -> int:
        return int(self.counts.sum())

    def values(self) -> np.ndarray:
        return self.array

    def encode(self, new: Any) -> ContinuousData:
        """New persons, with these variables: by name from a DataFrame, by position from an array."""
        if isinstance(new, ContinuousData):
            new = pd.DataFrame(new.array, new.index, new.variables)
        elif not isinstance(new, pd.DataFrame):
            if np.shape(new)[1:] != (len(self.variables),):
                raise InputError(
                    f"The new data have shape {np.shape(new)}. Pass a table of {len(self.variables)} columns."
                )
            new = pd.DataFrame(new, columns=self.variables)
        frame = _named(new)
        if absent := [variable for variable in self.variables if variable not in frame.columns]:
            raise InputError(f"The new data lack the columns {absent}. Add them, as NaN if not measured.")
        return self._read(frame[self.variables])

    def take(self, rows: np.ndarray, counts: np.ndarray | None = None) -> ContinuousData:
        counts = self.counts[rows] if counts is None else counts.astype(np.int64)
        return ContinuousData(self.array[rows], self.variables, self.index[rows], counts)

    def to_dataset(self) -> xr.Dataset:
        persons = self.index.to_flat_index()
        labels = persons.to_numpy() if persons.dtype.kind in "iufM" else persons.map(str).to_numpy(str)
        return xr.Dataset(
            {"measurements": (("person", "variable"), self.array), "counts": ("person", self.counts)},
            {"person": labels, "variable": self.variables},
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> ContinuousData:
        variables, index = dataset["variable"].values.tolist(), pd.Index(dataset["person"].values)
        return cls(dataset["measurements"].values, variables, index, dataset["counts"].values)


def _named(table: Any) -> pd.DataFrame:
    frame = pd.DataFrame(table)
    return frame.set_axis([str(name) for name in frame.columns], axis=1)
