"""Covariates of class membership, as the columns of a design matrix."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..errors import InputError
from .messages import listing, warn
from .ordinal import OrdinalData

if TYPE_CHECKING:
    import xarray as xr

MAX_LEVELS = 50
_STORED = "stored"  # marks a saved fit's covariates, which were checked when it was made
_FEW_NUMBERS = 5  # text with more distinct numbers than this may be a measurement with a stray cell


@dataclass(frozen=True)
class CovariateCoding:
    """How covariates become centred columns: numeric ones scaled, others against their first level."""

    levels: dict[str, list[str] | None]  # None for a numeric covariate
    centres: list[float]
    scales: list[float]

    @property
    def columns(self) -> list[str]:
        """The names of the design's columns."""
        return [
            column
            for name, levels in self.levels.items()
            for column in ([name] if levels is None else [f"{name}[{level}]" for level in levels[1:]])
        ]

    @classmethod
    def learn(cls, table: pd.DataFrame, frequencies: np.ndarray) -> "CovariateCoding":
        """Take levels, centres and scales from the fitted persons."""
        _require_complete(table)
        levels = {name: _levels(name, table[name]) for name in table.columns}
        raw = _raw_design(table, levels)
        centres = np.average(raw, axis=0, weights=frequencies) if levels else np.zeros(0)
        spreads = np.sqrt(frequencies @ (raw - centres) ** 2 / frequencies.sum())
        numeric = [known is None for known in levels.values() for _ in ([0] if known is None else known[1:])]
        coding = cls(levels, centres.tolist(), np.where(numeric, spreads, 1.0).tolist())
        for count, column in enumerate(coding.columns, start=1):
            scaled = (raw - centres)[:, :count] / np.maximum(spreads[:count], 1e-300)
            if np.ptp(raw[:, count - 1]) == 0 or np.linalg.matrix_rank(scaled.T @ scaled, rtol=1e-10) < count:
                raise InputError(
                    f"The covariate {column!r} is constant, or follows from the covariates before it. "
                    "Leave it out of covariates=."
                )
        return coding

    def design(self, table: pd.DataFrame) -> np.ndarray:
        """Return the design matrix of persons whose covariates are among the table's columns."""
        if absent := [name for name in self.levels if name not in table.columns]:
            raise InputError(
                f"The fit uses the covariates {listing(absent)}. Add these columns to the table, with one "
                "value for each person."
            )
        _require_complete(table[list(self.levels)])
        return (_raw_design(table, self.levels) - self.centres) / self.scales

    def to_dataset(self, table: pd.DataFrame) -> "xr.Dataset":
        """Return the covariates as numbers, levels by their position."""
        import xarray as xr

        values = np.zeros((len(table), len(self.levels)))
        for position, (name, known) in enumerate(self.levels.items()):
            values[:, position] = table[name] if known is None else _level_numbers(table[name], known)
        stored = {"values": (("row", "column"), values)} if self.levels else {}
        return xr.Dataset(stored, attrs={"levels": json.dumps(self.levels)})

    @staticmethod
    def stored_table(dataset: "xr.Dataset", index: pd.Index) -> pd.DataFrame | None:
        """Return the covariates that `to_dataset` stored."""
        columns = {}
        for position, (name, known) in enumerate(json.loads(dataset.attrs["levels"]).items()):
            values = dataset["values"].to_numpy()[:, position]
            columns[name] = (
                values if known is None else pd.Categorical.from_codes(values.astype(int), known, True)
            )
        table = pd.DataFrame(columns, index)
        table.attrs[_STORED] = True
        return table if columns else None


@dataclass(frozen=True)
class CellCoding:
    """Persons' weights by the number of their cell. One more cell holds the population's, for new persons."""

    n_cells: int
    COLUMN: ClassVar[str] = "cell of class weights"
    levels: ClassVar[dict[str, Any]] = {}
    columns: ClassVar[list[str]] = []

    def design(self, table: pd.DataFrame) -> np.ndarray:
        """Return each person's cell, as the one column of a design matrix."""
        if self.COLUMN in table:
            return table[[self.COLUMN]].to_numpy(float)
        warn(
            "The model's class weights differ between persons, and it has none for new persons. They get "
            "the population's shares. Leave out new= to classify the fitted persons with their own weights."
        )
        return np.full((len(table), 1), float(self.n_cells))


def covariate_table(data: OrdinalData, covariates: Any) -> pd.DataFrame:
    """Return a user's `covariates=` as a table in the order of the data's rows."""
    if covariates is None:
        return pd.DataFrame(index=data.index)
    if isinstance(covariates, str) or (
        isinstance(covariates, list | tuple) and all(isinstance(name, str) for name in covariates)
    ):
        names = [covariates] if isinstance(covariates, str) else list(covariates)
        return pd.DataFrame({name: data.align(name, "The covariate").array for name in names}, data.index)
    if getattr(covariates, "attrs", {}).get(_STORED):
        return covariates
    return pd.DataFrame(data.align(covariates, "The covariate"))


def _require_complete(table: pd.DataFrame) -> None:
    for name, column in table.items():
        gaps = (column.isna() | column.isin([np.inf, -np.inf])).to_numpy()
        if gaps.any():
            raise InputError(
                f"The covariate {name!r} is missing or infinite for {gaps.sum()} persons "
                f"({listing(table.index[gaps].tolist())}). Fill it in, give missing values a level of "
                "their own, or remove those persons from the data."
            )


def _as_text(column: pd.Series) -> pd.Series:
    """Labels as text, so that the level 1 is the same as an integer, a float or a string."""
    return column.astype(str).str.strip().str.removesuffix(".0")


def _key(text: str) -> str:
    return " ".join(text.casefold().split())


def _level_numbers(column: pd.Series, levels: list[str]) -> np.ndarray:
    """Each person's level, whatever its case and spacing; -1 if it is none of these."""
    positions, texts = pd.factorize(_as_text(column))
    places = {_key(level): place for place, level in enumerate(levels)}
    found = [levels.index(text) if text in levels else places.get(_key(text), -1) for text in texts]
    return np.array([*found, -1])[positions]


def _levels(name: str, column: pd.Series) -> list[str] | None:
    if column.infer_objects().dtype.kind in "iuf":
        return None
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    numbers = pd.to_numeric(_as_text(column), errors="coerce")
    if not is_categorical and numbers.nunique() > _FEW_NUMBERS:
        odd = column[numbers.isna().to_numpy()].unique().tolist()
        raise InputError(
            f"The covariate {name!r} holds numbers as text{f', and {listing(odd)}' if odd else ''}. "
            "Make it numeric, or make it categorical if its values are groups."
        )
    texts = _as_text(column.sort_values() if is_categorical else column)
    levels = texts.unique().tolist()
    if not (is_categorical and column.dtype.ordered):  # one level, in its commonest spelling
        uses = texts.value_counts()
        spellings = {
            _key(level): level for level in sorted(levels, key=lambda level: (uses[level], level.swapcase()))
        }
        levels = [spellings[key] for key in dict.fromkeys(map(_key, levels))]
        levels = levels if is_categorical else sorted(levels)
    if not 2 <= len(levels) <= MAX_LEVELS:
        raise InputError(
            f"The covariate {name!r} has {len(levels)} levels ({listing(levels)}), and needs 2 to "
            f"{MAX_LEVELS}. Convert it to numbers, merge levels, or leave it out of covariates=."
        )
    return levels


def _raw_design(table: pd.DataFrame, levels: dict[str, list[str] | None]) -> np.ndarray:
    columns = [np.zeros((len(table), 0))]
    for name, known in levels.items():
        if known is None:
            values = pd.to_numeric(table[name], errors="coerce").to_numpy(float, na_value=np.nan)
        else:
            values = _level_numbers(table[name], known)
        unknown = np.isnan(values) if known is None else values < 0
        if unknown.any():
            raise InputError(
                f"The covariate {name!r} has the values {listing(table[name][unknown].unique().tolist())}, "
                f"but was fitted with {'numbers' if known is None else listing(known)}. Recode them."
            )
        columns.append(values[:, None] if known is None else values[:, None] == np.arange(1, len(known)))
    return np.hstack(columns)
