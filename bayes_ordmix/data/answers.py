"""One item's column, reduced to its distinct answers."""

import math
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .messages import NOT_AN_ITEM, listing

type Label = bool | int | float | str
type Key = int | float | str

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
# "2 Quite well", "(2) Often" and "2 = often", but not the range "2-3 times".
_NUMBERED_LABEL = re.compile(r"[(\[]?([-+]?\d+)[\s.):=\]_–-]+(?!to \d|or \d)[^\W\d_].*")
_LIMESURVEY_CODE = re.compile(r"ao?(\d{1,2})")  # A1 or AO01
_MOST_SPELLINGS = 1000  # fits int16, and no ordinal item comes near it


def tidy_number(number: float) -> int | float:
    """Remove rounding noise (SAS transport zeros read as 5.4e-79); whole numbers become ints."""
    if math.isfinite(number) and abs(number - round(number)) < 1e-12:
        return round(number)
    return float(f"{number:.14g}")


def as_label(value: Any) -> Label:
    """A cell as a plain Python value. Numeric text is a number."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Real):
        return tidy_number(float(value))
    text = " ".join(str(value).replace("−", "-").split())
    return tidy_number(float(text)) if _NUMBER.fullmatch(text) else text


def key_of(label: Label) -> Key:
    """What the spellings of one answer have in common."""
    if isinstance(label, str):
        text = label.casefold().replace("’", "'")
        return {"false": 0, "true": 1}.get(text, text)
    return label


def number_in(label: Label) -> int | float | None:
    """The label itself if it is a number, or the number that it starts with."""
    key = key_of(label)
    if not isinstance(key, str):
        return key
    match = _NUMBERED_LABEL.fullmatch(key) or _LIMESURVEY_CODE.fullmatch(key)
    return int(match[1]) if match else None


@dataclass(frozen=True)
class Answers:
    """The distinct answers to an item, and which of them each row gave."""

    item: str
    labels: list[Label]
    positions: np.ndarray  # into labels, for each row; -1 for a blank
    order: list[Label] | None = None  # of an ordered categorical, unused categories included

    @classmethod
    def from_column(cls, item: str, column: pd.Series) -> Answers:
        try:
            positions, distinct = pd.factorize(column)
        except TypeError as error:
            raise InputError(f"Column {item!r} holds lists or other containers. {NOT_AN_ITEM}.") from error
        if len(distinct) > _MOST_SPELLINGS:
            raise too_many_values(item, [as_label(value) for value in distinct[:4]], len(distinct))

        labels: dict[Key, Label] = {}
        keys = []
        for label in map(as_label, distinct):
            keys.append(key_of(label))
            labels.setdefault(keys[-1], label)
        labels.pop("", None)
        place = {key: position for position, key in enumerate(labels)}
        merged = np.array([place.get(key, -1) for key in keys] + [-1], dtype=np.int16)
        ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
        order = [as_label(value) for value in column.cat.categories] if ordered else None
        return cls(item, list(labels.values()), merged[positions], order)

    def tally(self, counts: np.ndarray | None) -> np.ndarray:
        """How many persons gave each answer."""
        return np.bincount(self.positions + 1, counts, len(self.labels) + 1)[1:]


def too_many_values(item: str, examples: list[Label], n_distinct: int) -> InputError:
    """The error for a column that cannot be an ordinal item."""
    return InputError(
        f"Column {item!r} has {n_distinct} different values ({listing(examples[:4])}, ...), like an id, a "
        f"measurement or free text. {NOT_AN_ITEM}; if it is a measurement, add continuous={[item]}."
    )
