"""The columns of a table that are not items: a value for each person, or for each person and occasion."""

import numpy as np
import pandas as pd

from ..errors import InputError
from .answers import Label, as_label
from .messages import listing


def stem_of(name: str) -> str:
    """``x`` for ``x@2``, and for ``x``."""
    return name.rpartition("@")[0] or name


def require_columns(names: list[str], known: list[str], role: str) -> None:
    if absent := [name for name in names if name not in known]:
        raise InputError(
            f"{listing(absent)} is not {role}. Choose among {listing(dict.fromkeys(known), 12)}."
        )


def as_categories(other: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The table with these columns, on any occasion, as categoricals."""
    return other.astype({column: "category" for column in other if {column, stem_of(column)} & set(names)})


def by_person(rows: pd.DataFrame, persons: np.ndarray, size: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each person's first value in each column, and whether each cell departs from it."""
    first = rows.groupby(persons).first().reindex(range(size))
    repeated = first.iloc[persons].set_axis(rows.index)
    return first, (rows.notna() & rows.ne(repeated).fillna(False)).astype(bool)


def over_occasions(
    rows: pd.DataFrame, cells: tuple[np.ndarray, np.ndarray], occasions: list[Label], index: pd.Index
) -> pd.DataFrame:
    """A long table's columns by person: ``x`` if it never changes, and ``x@1`` for occasion 1."""
    if not rows.shape[1]:
        return pd.DataFrame(index=index)
    persons, times = cells
    first, departs = by_person(rows, persons, len(index))
    parts = [first.loc[:, ~departs.any()]]
    for time, when in enumerate(occasions):
        part = rows[times == time].set_axis(persons[times == time]).reindex(range(len(index)))
        parts.append(part.add_suffix(f"@{when}"))
    table = pd.concat(parts, axis=1).set_axis(index)
    return table.loc[:, ~table.columns.duplicated()]


def named_column(other: pd.DataFrame, name: str, what: str, occasion: object = None) -> pd.Series:
    """The column that a user names as a covariate or an outcome."""
    times = [column.removeprefix(f"{name}@") for column in other if column.startswith(f"{name}@")]
    if occasion is not None and (times or name not in other):
        name, times = f"{name}@{occasion}", []
    if name in other:
        return other[name]
    if times:
        raise changes_over_occasions(what, name, [as_label(when) for when in times])
    alike = [column for column in other if stem_of(column) == stem_of(name)]
    stems = dict.fromkeys(map(stem_of, other))
    raise InputError(
        f"{what} {name!r} is not among the table's other columns "
        f"({listing(alike or stems) or 'none; a saved fit does not keep them'}). Name one of those, or pass "
        "its values."
    )


def changes_over_occasions(what: str, name: object, occasions: list[Label]) -> InputError:
    first = occasions[0]
    option = f"occasion={first!r}" if "outcome" in what else f"covariates={[f'{name}@{first}']}"
    return InputError(
        f"{what} {name!r} changes over the occasions ({listing(occasions)}). Say which occasion's value is "
        f"meant, as in {option}."
    )
