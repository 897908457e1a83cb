"""Covariates of class membership, as the columns of a design matrix."""

import json
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from ..errors import InputError
from .design import row_frequencies
from .incomplete import completed, design_moments
from .messages import listing, warn
from .ordinal import OrdinalData

if TYPE_CHECKING:
    import xarray as xr

MAX_LEVELS = 50
STORED = "stored"  # marks a saved fit's covariates, which were checked when it was made
_FEW_NUMBERS = 5  # text with more distinct numbers than this may be a measurement with a stray cell


@dataclass(frozen=True)
class CovariateCoding:
    """How covariates become centred columns: numeric ones scaled, others against their first level.

    Attributes
    ----------
    moments : tuple
        The columns' mean, covariance and error shapes, from which gaps are completed.
    n_incomplete : int
        The fitted persons with a gap.
    """

    levels: dict[str, list[str] | None]  # None for a numeric covariate
    centres: list[float]
    scales: list[float]
    moments: tuple[np.ndarray, ...] = field(default=(), compare=False)
    n_incomplete: int = 0

    @property
    def note(self) -> str:
        """A sentence on any gaps."""
        return (
            f"{self.n_incomplete:,} persons lack a covariate. They are kept, and it is integrated out, "
            "taking it as missing at random."
        ) * bool(self.n_incomplete)

    @property
    def columns(self) -> list[str]:
        """The names of the design's columns."""
        return [
            column
            for name, levels in self.levels.items()
            for column in ([name] if levels is None else [f"{name}[{level}]" for level in levels[1:]])
        ]

    @classmethod
    def learn(cls, table: pd.DataFrame, data: OrdinalData) -> "CovariateCoding":
        """Take levels, centres and scales from the fitted persons."""
        levels = {name: _levels(name, table[name][~_gaps(table[name])]) for name in table.columns}
        if not levels:
            return cls({}, [], [])
        raw, frequencies = _raw_design(table, levels), row_frequencies(data)
        masses = frequencies[:, None] * ~np.isnan(raw)
        centres = np.nansum(masses * raw, axis=0) / np.maximum(masses.sum(axis=0), 1e-300)
        centred = np.nan_to_num(raw - centres)
        spreads = np.sqrt(frequencies @ centred**2 / np.maximum(masses.sum(axis=0), 1e-300))
        numeric = [known is None for known in levels.values() for _ in ([0] if known is None else known[1:])]
        coding = cls(levels, centres.tolist(), np.where(numeric, spreads, 1.0).tolist())
        for count, column in enumerate(coding.columns, start=1):
            scaled = centred[:, :count] / np.maximum(spreads[:count], 1e-300)
            constant = len(np.unique(raw[masses[:, count - 1] > 0, count - 1])) < 2
            if constant or np.linalg.matrix_rank(scaled.T @ scaled, rtol=1e-10) < count:
                raise InputError(
                    f"The covariate {column!r} is constant or empty, or follows from the covariates before "
                    "it. Leave it out."
                )
        incomplete = np.isnan(raw).any(axis=1) & (frequencies > 0)
        moments = design_moments((raw - centres) / coding.scales, data.values, frequencies)
        return replace(coding, moments=moments, n_incomplete=int(data.counts @ incomplete))

    def design(self, table: pd.DataFrame) -> np.ndarray:
        """Return the design matrix of persons whose covariates are among the table's columns.

        If any is missing, each row holds several equally likely completions, end to end.
        """
        if absent := [name for name in self.levels if name not in table.columns]:
            raise InputError(
                f"The fit uses the covariates {listing(absent)}. Add these columns to the table, with one "
                "value for each person."
            )
        design = (_raw_design(table, self.levels) - self.centres) / self.scales
        return completed(design, *self.moments) if self.levels else design

    def to_dataset(self, table: pd.DataFrame) -> "xr.Dataset":
        """Return the covariates as numbers, levels by their position."""
        import xarray as xr

        values = np.zeros((len(table), len(self.levels)))
        for position, (name, known) in enumerate(self.levels.items()):
            values[:, position] = (
                _numbers(table[name]) if known is None else _level_numbers(table[name], known)
            )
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
        table.attrs[STORED] = True
        return table if columns else None


@dataclass(frozen=True)
class CellCoding:
    """Persons' weights by the number of their cell. One more cell holds the population's, for new persons."""

    n_cells: int
    COLUMN: ClassVar[str] = "cell of class weights"
    levels: ClassVar[dict[str, Any]] = {}
    columns: ClassVar[list[str]] = []
    note: ClassVar[str] = ""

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
    if getattr(covariates, "attrs", {}).get(STORED):
        return covariates
    return pd.DataFrame(data.align(covariates, "The covariate"))


def _gaps(column: pd.Series) -> np.ndarray:
    blank = False if column.dtype.kind in "iufb" else column.astype(str).str.strip() == ""
    return (column.isna() | blank).to_numpy(bool)


def _numbers(column: pd.Series) -> np.ndarray:
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def _as_text(column: pd.Series) -> pd.Series:
    """Labels as text, so that the level 1 is the same as an integer, a float or a string."""
    return column.astype(str).str.strip().str.removesuffix(".0")


def _key(text: str) -> str:
    return " ".join(text.casefold().split())


def _level_numbers(column: pd.Series, levels: list[str]) -> np.ndarray:
    """Each person's level, whatever its case and spacing; -1 if it is none of these."""
    positions, texts = pd.factorize(_as_text(column).mask(_gaps(column)))
    places = {_key(level): place for place, level in enumerate(levels)}
    found = [levels.index(text) if text in levels else places.get(_key(text), -1) for text in texts]
    return np.array([*found, -1])[positions]


def _levels(name: str, column: pd.Series) -> list[str] | None:
    if column.infer_objects().dtype.kind in "iuf" or column.empty:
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
        values, gaps = (
            _numbers(table[name]) if known is None else _level_numbers(table[name], known),
            _gaps(table[name]),
        )
        unknown = ~gaps & (~np.isfinite(values) if known is None else values < 0)
        if unknown.any():
            raise InputError(
                f"The covariate {name!r} has the values {listing(table[name][unknown].unique().tolist())}, "
                f"but takes {'finite numbers' if known is None else listing(known)}. Recode them."
            )
        coded = values[:, None] if known is None else values[:, None] == np.arange(1, len(known))
        columns.append(np.where(gaps[:, None], np.nan, coded))
    return np.hstack(columns)
