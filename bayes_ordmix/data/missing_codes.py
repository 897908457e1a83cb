"""The missing codes of covariates and outcomes."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..errors import InputError
from .answers import Label, as_label, key_of
from .cells import doubt_about_marks
from .messages import listing, warn
from .notes import ValueLabels
from .other_columns import stem_of
from .scale import with_their_labels
from .wording import is_non_answer

_MOST_SPELLINGS = 1000  # more are free text or ids
_MISSING_CODE = re.compile(r"-9|-?(9+[789]|88+|77+)")


@dataclass(frozen=True)
class MissingCodes:
    """What `missing=` means for the columns that are not items."""

    common: list[Label] = field(default_factory=list)  # as given for all items
    by_column: dict[str, list[Label]] = field(default_factory=dict)

    @classmethod
    def learn(
        cls,
        other: dict[str, pd.Series],
        missing: dict[str | None, list[Label]],
        value_labels: dict[str, ValueLabels],
    ) -> MissingCodes:
        common, by_column = missing.get(None, []), {}
        for name in other if missing else []:
            labels, named = value_labels.get(name, {}), missing.get(name, missing.get(stem_of(name), []))
            by_column[name] = with_their_labels(
                named + _codes_that_apply(other[name], common, labels), labels
            )
        return cls(common, by_column)

    def removed(self, other: pd.DataFrame) -> pd.DataFrame:
        """The table with blanks for its missing codes."""
        return other.assign(
            **{name: _blanked(other[name], codes).array for name in other if (codes := self._of(name))}
        )

    def _of(self, name: str) -> list[Label] | None:
        return self.by_column.get(name, self.by_column.get(stem_of(name)))

    def checked(self, column: pd.Series) -> pd.Series:
        """A covariate or an outcome without its missing codes; an error if it seems to hold others."""
        if doubt := doubt_about_marks(column):
            raise InputError(doubt)
        codes = self._of(str(column.name))
        column = _blanked(column, _codes_that_apply(column, self.common, {}) if codes is None else codes)
        if column.dtype.kind not in "iuf":
            return column
        name = stem_of(str(column.name))
        if strays := _stray_codes(column):
            raise InputError(
                f"Column {name!r} holds {listing(strays)}, far from its other values. If that means no "
                f"answer, add missing={ {name: strays} }; if it is a value, give the column in another unit."
            )
        if kept := [code for code in self.common if not isinstance(code, str) and (column == code).any()]:
            warn(
                f"Column {name!r} holds {listing(kept)} among its other values, so there they are taken as "
                f"values. If they mean no answer there too, add missing={ {name: kept} }."
            )
        return column


def _codes_that_apply(column: pd.Series, codes: list[Label], labels: ValueLabels) -> list[Label]:
    """Which of the missing codes that were given for all items also mean no value in this column.

    Words do. A number does if it lies apart from the column's other values: -99 is no age, but 9 may be.
    """
    words = [code for code in codes if isinstance(code, str)]
    numbers = [code for code in codes if not isinstance(code, str)]
    if labels and column.dtype.kind == "O":
        values = pd.Series([code for code in labels if not isinstance(code, str)], dtype=float)
    elif column.dtype.kind == "O" and column.iloc[:_MOST_SPELLINGS].dropna().map(_is_plain_text).all():
        values = pd.Series([], dtype=float)
    else:
        values = (
            pd.to_numeric(column, errors="coerce").astype(float) if numbers else pd.Series([], dtype=float)
        )
    rest = values[~values.isin(numbers)]
    return words + [
        code
        for code in numbers
        if is_non_answer(labels.get(code, ""))
        or (code != 0 and not rest.min() - 1 <= code <= rest.max() + 1)
        or (code < 0 <= rest.min())
    ]


def _is_plain_text(cell: object) -> bool:
    return isinstance(as_label(cell), str)


def _blanked(column: pd.Series, missing: list[Label]) -> pd.Series:
    """The column without its missing codes; as numbers, if those were its only words."""
    if column.dtype.kind in "iuf":
        gaps = column.isin([code for code in missing if not isinstance(code, str)])
        return column.mask(gaps) if gaps.any() else column
    if not missing or column.dtype.kind != "O" or pd.api.types.infer_dtype(column) == "mixed":
        return column
    spellings, keys = column.dropna().unique(), set(map(key_of, missing))
    few = len(spellings) <= _MOST_SPELLINGS
    found = [cell for cell in spellings if key_of(as_label(cell)) in keys] if few else list(map(str, missing))
    if not (gaps := column.isin(found)).any():
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.mask(gaps).cat.remove_unused_categories()
    numbers = pd.to_numeric(column.mask(gaps), errors="coerce")
    return numbers if numbers.count() == column.mask(gaps).count() else column.mask(gaps)


def _stray_codes(column: pd.Series) -> list[Label]:
    """The usual missing codes, where they lie further from the other values than those do from each other."""
    values = np.unique(column.dropna().to_numpy(float))
    ends = {as_label(value) for value in (*values[:3], *values[-3:])}
    codes = sorted(float(code) for code in ends if _MISSING_CODE.fullmatch(str(code)))
    rest = values[~np.isin(values, codes)]
    if len(rest) < 2:
        return []
    low, high = rest[0], rest[-1]
    return [as_label(c) for c in codes if c < 0 <= low or not 2 * low - high <= c <= 3 * high - 2 * low]
