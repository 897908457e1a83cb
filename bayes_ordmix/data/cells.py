"""Turn columns of text into numbers, where that loses nothing and leaves no doubt."""

import re

import numpy as np
import pandas as pd

# pandas' own list also has "None", which is the lowest answer of many scales.
BLANKS = ["", ".", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "null", "#N/A", "#NULL!"]
MARKS = (".", ",")
_TRUTH = {"true": True, "false": False}
_WHOLE = r"[-+]?\d+"
# As numbers, the ids 007 and 12E3 would change, and so would those longer than any integer.
_LIKE_AN_ID = r"0\d+|\d+[eE]\d+|\d{19,}"
_EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 2.914 is about three, or about three thousand
_EXACT_AS_FLOAT = 2**53
_CELLS_TO_PROBE = 100


def _number_pattern(decimal: str) -> str:
    point, thousands = map(re.escape, MARKS if decimal == "." else MARKS[::-1])
    digits = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    return rf"[-+]?(?:(?:{digits}(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d+)?|[iI]nf)"


_NUMBER = {mark: _number_pattern(mark) for mark in MARKS}


def is_number(cell: str) -> bool:
    return any(re.fullmatch(pattern, cell) for pattern in _NUMBER.values())


class TextColumn:
    """A column as its distinct spellings, with the decimal marks under which all of them are numbers."""

    def __init__(self, cells: pd.Series, blanks: list[str]) -> None:
        positions, distinct = pd.factorize(cells)
        self.spellings = pd.Series(np.asarray(distinct, dtype=object), dtype="string[pyarrow]").str.strip()
        given = ~self.spellings.isin(blanks).to_numpy(bool)
        self.positions = np.append(np.where(given, given.cumsum() - 1, -1), -1)[positions]
        self.spellings = self.spellings[given]
        self.whole = self._all(_WHOLE)
        self.marks = [mark for mark in MARKS if self.whole or self._all(_NUMBER[mark])]
        if self.marks and self.spellings.str.fullmatch(_LIKE_AN_ID).any():
            self.marks = []

    def _all(self, pattern: str) -> bool:
        probe = self.spellings.iloc[:_CELLS_TO_PROBE]
        return all(part.str.fullmatch(pattern).all() for part in (probe, self.spellings))

    def typed(self, decimal: str | None, usual: str) -> pd.Series:
        """The column as numbers if it can be. `decimal` is the file's mark, if that is known."""
        has_gaps = bool((self.positions < 0).any())
        values = self.spellings.to_numpy(object)
        if self.whole and self.marks:
            whole = values.astype(np.int64)
            exact = np.abs(whole).max(initial=0) < _EXACT_AS_FLOAT
            return self._spread(whole if exact or not has_gaps else pd.array(whole, dtype="Int64"))
        if mark := self._mark(decimal, usual):
            plain = self.spellings.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
            return self._spread(plain.to_numpy(object).astype(float))
        if self._all("(?i:true|false)"):
            return self._spread(np.array([_TRUTH[value.lower()] for value in values]))
        return self._spread(pd.Series(values).array)

    def _mark(self, decimal: str | None, usual: str) -> str | None:
        if len(self.marks) < 2:
            return self.marks[0] if self.marks else None
        if decimal is not None:
            return decimal
        with_points, with_commas = (self.spellings.str.contains(mark, regex=False) for mark in MARKS)
        if with_points.all() or (usual == "," and with_commas.all()):
            return "." if with_points.all() else ","
        return None

    def _spread(self, values: np.ndarray | pd.api.extensions.ExtensionArray) -> pd.Series:
        return pd.Series(pd.api.extensions.take(values, self.positions, allow_fill=True))


def typed_columns(
    columns: list[TextColumn], decimal: str | None, separator: str, has_points: bool = False
) -> list[pd.Series]:
    """Each column with its type. Columns whose decimal mark is plain settle the others'.

    `has_points` tells of further columns with decimal points.
    """
    shown = {column.marks[0] for column in columns if len(column.marks) == 1} | (
        {"."} if has_points else set()
    )
    if decimal is None and len(shown) == 1:
        decimal = shown.pop()
    usual, typed = "," if separator == ";" else ".", []
    for column in columns:
        # Between commas, a point is a decimal point.
        pointed = separator == "," and not column.spellings.str.contains(",", regex=False).any()
        typed.append(column.typed(decimal or ("." if pointed else None), usual))
    return typed


def doubt_about_marks(column: pd.Series) -> str | None:
    """Why a column of numbers was left as text, if that was for its points or commas."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    cells = column.dropna().astype(str)
    doubtful = cells.str.fullmatch(_EITHER_WAY)
    if not doubtful.any() or not (doubtful | cells.str.fullmatch(_WHOLE)).all():
        return None
    example = cells[doubtful].iloc[0]
    mark, other = MARKS if "." in example else MARKS[::-1]
    return (
        f"Column {column.name!r} holds {example!r}, in which {mark!r} may mark decimals or thousands. "
        f"Read the file with decimal={mark!r} for decimals, or decimal={other!r} for thousands."
    )
