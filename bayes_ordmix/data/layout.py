"""Find the persons, items and occasions in a wide table, a long table or an array."""

import difflib
import re
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..limits import MAX_VARIABLES
from .answers import Label, as_label
from .messages import listing, warn

_OCCASION_WORDS = {"base": -2, "pre": -1, "before": -1, "post": 1, "after": 1, "follow": 2}


@dataclass
class Layout:
    """A table taken apart. The item columns have one cell for each person and occasion on record."""

    columns: dict[str, pd.Series]
    index: pd.Index
    other: pd.DataFrame
    design: dict[str, pd.Series] = field(default_factory=dict)  # counts, weights and so on, by person
    occasions: list[Label] | None = None
    cells: tuple[np.ndarray, np.ndarray] | None = None  # each cell's person and occasion, if three-way
    row_ids: pd.Series | None = None  # the position of each input row's person, on the input's index


def as_names(names: Any) -> list[str]:
    """None, one column name or several, as a list of text."""
    if names is None:
        return []
    return [str(name) for name in names] if pd.api.types.is_list_like(names) else [str(names)]


def as_frame(table: Any, names: list[str] | None, occasions: list[Label] | None = None) -> pd.DataFrame:
    """Any accepted table as a DataFrame. `names` and `occasions` label the axes of an array."""
    if isinstance(table, str | PathLike):
        raise InputError(f"{str(table)!r} is a path, not a table. Read it with bayes_ordmix.read(path).")
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, pd.Series):
        return table.to_frame().T  # one person
    if isinstance(table, dict):
        return pd.DataFrame(table if any(map(pd.api.types.is_list_like, table.values())) else [table])
    if np.ma.isMaskedArray(table):
        table = np.ma.filled(table.astype(float), np.nan)
    array = np.array(table, dtype=object) if isinstance(table, list | tuple) else np.asarray(table)
    if array.ndim not in (2, 3):
        raise InputError(
            f"The data have shape {array.shape}. Pass a pandas DataFrame, or an array of persons × items "
            "or persons × items × occasions."
        )
    labels = names or [f"item{number + 1}" for number in range(array.shape[1])]
    if len(labels) != array.shape[1]:
        raise InputError(
            f"The array has {array.shape[1]} items on its second axis, but {len(labels)} are named "
            f"({listing(labels)}). Pass an array with just these items, or a DataFrame."
        )
    if array.ndim == 2:
        return pd.DataFrame(array, columns=labels, copy=False)
    occasions = occasions or list(range(1, array.shape[2] + 1))
    if len(occasions) != array.shape[2]:
        raise InputError(f"The array has {array.shape[2]} occasions; it needs {listing(occasions)}.")
    columns = pd.MultiIndex.from_product([labels, occasions])
    return pd.DataFrame(array.reshape(len(array), len(columns)), columns=columns, copy=False)


def take_apart(
    frame: pd.DataFrame,
    items: list[str] | None,
    ids: list[str],
    occasion: str | None,
    design: dict[str, Any],
    drop_bad_keys: bool = False,
) -> Layout:
    """Lay out `frame`. `design` maps counts, weights, cluster and strata to a column name or to values."""
    repeated = None
    frame = frame.copy(deep=False)
    frame.attrs = {}  # pandas would copy them at every step
    if isinstance(frame.columns, pd.MultiIndex):
        if occasion is not None:
            raise InputError("The table has its occasions in its columns already. Leave out occasion=.")
        frame, repeated = _split_levels(frame)
    elif occasion is not None and not ids:
        raise InputError("occasion= needs id= too: the column or columns that tell the persons apart.")
    frame.columns = pd.Index([str(name) for name in frame.columns], dtype=object)

    keys = [*ids, *as_names(occasion)]
    for name in keys:
        if name in frame.index.names and name not in frame:
            frame[name] = frame.index.get_level_values(name)
    roles = {role: _attach(frame, role, given) for role, given in design.items() if given is not None}
    reserved = [*keys, *roles.values()]
    _require(reserved, list(frame.columns))
    available = list(frame.columns) if repeated is None else list(repeated)
    items = _choose_items(items, available, reserved)

    usable = _usable_rows(frame, ids, keys, reserved, drop_bad_keys, drop_empty=repeated is None)
    if not usable.any():
        raise InputError("The table has no rows.")
    frame = frame if usable.all() else frame[usable]
    spent = {*keys, *items, *(name for name in roles.values() if name.endswith("="))}
    layout = Layout(
        columns={item: frame[item] for item in items} if repeated is None else {},
        index=frame.index,
        other=frame.loc[:, ~frame.columns.isin(spent) & ~frame.columns.duplicated()],
        design={role: frame[name] for role, name in roles.items()},
    )
    if occasion is not None:
        _gather_persons(layout, frame, ids, occasion)
    elif ids:
        layout.index = id_index(frame, ids)
        layout.other = layout.other.set_axis(layout.index)
        layout.row_ids = pd.Series(np.arange(len(frame)), frame.index)
    if repeated is not None:
        _stack_occasions(layout, {item: repeated[item] for item in items}, usable)
    _check_size(len(items), len(layout.occasions or [None]))
    return layout


def id_index(frame: pd.DataFrame, ids: list[str]) -> pd.Index:
    """The id columns as an index. Whole numbers that a blank cell turned into floats are whole again."""
    levels = [frame[name] for name in ids]
    levels = [x.astype("int64") if x.dtype.kind == "f" and (x % 1 == 0).all() else x for x in levels]
    return pd.MultiIndex.from_arrays(levels) if len(ids) > 1 else pd.Index(levels[0])


def _check_size(n_items: int, n_occasions: int) -> None:
    if n_items * n_occasions > MAX_VARIABLES:
        size = f"{n_items} items" + (f" × {n_occasions} occasions" if n_occasions > 1 else "")
        raise InputError(
            f"The data have {size}; the limit is {MAX_VARIABLES} variables. Choose fewer with items=[...]"
            + (", or keep fewer occasions." if n_occasions > 1 else ".")
        )


def _split_levels(frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, dict[Label, pd.Series]]]:
    """Part (item, occasion) columns from those with a blank occasion, which describe the person."""
    if frame.columns.nlevels != 2:
        raise InputError(f"The columns have {frame.columns.nlevels} levels. Use two: (item, occasion).")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()]
        raise InputError(f"The table has the columns {listing(twice)} twice. Rename or drop one.")
    personal = np.array([pd.isna(when) or when == "" for _, when in frame.columns], dtype=bool)
    repeated: dict[str, dict[Label, pd.Series]] = {}
    for position in np.flatnonzero(~personal):
        item, when = frame.columns[position]
        repeated.setdefault(str(item), {})[_occasion_label(when)] = frame.iloc[:, position]
    return frame.loc[:, personal].droplevel(1, axis=1), repeated


def _attach(frame: pd.DataFrame, role: str, given: Any) -> str:
    """The name of the column that holds `role`, after adding it to `frame` if it came as values."""
    if not pd.api.types.is_list_like(given):
        return str(given)
    if np.shape(given) != (len(frame),):
        raise InputError(
            f"{role}= has shape {np.shape(given)}, but the table has {len(frame)} rows. "
            "Give one column name, or one value for each row."
        )
    if isinstance(given, pd.Series):
        if given.index.is_unique and frame.index.isin(given.index).all():
            given = given.reindex(frame.index)
        if str(given.name) in frame and frame[str(given.name)].equals(given):
            return str(given.name)
    frame[f"{role}="] = np.asarray(given)
    return f"{role}="


def _require(names: list[str], available: list[str]) -> None:
    if absent := [name for name in names if name not in available]:
        folded = {name.casefold(): name for name in available}
        close = difflib.get_close_matches(absent[0].casefold(), folded, n=1)
        hint = f" Is {folded[close[0]]!r} meant?" if close else ""
        raise InputError(
            f"The table has no column {listing(absent)}. Its columns are {listing(available, 12)}.{hint}"
        )
    if twice := [name for name in dict.fromkeys(names) if available.count(name) > 1]:
        raise InputError(f"The table has more than one column named {listing(twice)}. Rename or drop one.")


def _choose_items(items: list[str] | None, available: list[str], reserved: list[str]) -> list[str]:
    if items is None:
        items = [name for name in dict.fromkeys(available) if name not in reserved]
    if not items:
        raise InputError("There are no items. Name the columns that hold the answers in items=[...].")
    _check_size(len(items), 1)
    _require(items, available)
    if twice := [name for name in dict.fromkeys(items) if items.count(name) > 1]:
        raise InputError(f"items= lists {listing(twice)} more than once. List each item once.")
    if both := [name for name in items if name in reserved]:
        raise InputError(f"{listing(both)} has another role (id, weights, ...). Leave it out of items=.")
    return items


def _usable_rows(
    frame: pd.DataFrame, ids: list[str], keys: list[str], reserved: list[str], drop: bool, drop_empty: bool
) -> np.ndarray:
    """Which rows to keep: all but those that are nobody, having no id, count, weight or anything else."""
    usable = np.ones(len(frame), dtype=bool)
    if reserved and drop_empty:
        suspects = np.flatnonzero(frame[reserved[0]].isna())
        usable[suspects] = frame.iloc[suspects].notna().any(axis=1)
    if not ids:
        return usable
    blank = frame[keys].isna().any(axis=1).to_numpy() & usable
    twice = frame.duplicated(keys, keep=False).to_numpy() & usable & ~blank
    faults = []
    if twice.any():
        repeats = id_index(frame[twice], keys).unique().tolist()
        faults.append(f"{twice.sum()} rows repeat a key ({', '.join(keys)}): {listing(repeats)}")
    if blank.any():
        rows = listing(frame.index[blank].tolist())
        faults.append(
            f"{listing(name for name in keys if frame[name][blank].hasnans)} is blank at index {rows}"
        )
    if faults and not drop:
        remedy = "add a column to id=" if keys != ids else "name the occasion= column of a long table"
        raise InputError(
            f"{'; '.join(faults)}. Correct them, {remedy}, or leave them out with drop_bad_keys=True."
        )
    if faults:
        warn(f"{'; '.join(faults)}. These rows are left out.")
    return usable & ~blank & ~twice


def _gather_persons(layout: Layout, frame: pd.DataFrame, ids: list[str], occasion: str) -> None:
    """Turn the layout of a long table's rows into that of its persons, in order of id."""
    persons, index = id_index(frame, ids).factorize(sort=True)
    layout.index = index.set_names(ids)
    layout.row_ids = pd.Series(persons, frame.index)

    column = frame[occasion]
    positions, distinct = pd.factorize(column, sort=True)
    labels = [_occasion_label(value) for value in distinct]
    layout.occasions = list(dict.fromkeys(labels))
    if len(layout.occasions) < len(labels):
        raise InputError(f"Column {occasion!r} spells an occasion in two ways: {listing(distinct)}. Use one.")
    if not (isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered):
        layout.occasions.sort(key=_time_order)
    _check_size(len(layout.columns), len(labels))
    layout.cells = persons, np.array([layout.occasions.index(label) for label in labels])[positions]

    in_time = np.argsort(layout.cells[1], kind="stable")
    layout.other = layout.other.iloc[in_time].groupby(persons[in_time]).first().set_axis(layout.index)
    for role, values in layout.design.items():
        by_person = values.groupby(persons)
        if (varies := by_person.nunique().to_numpy() > 1).any():
            raise InputError(
                f"{role}= ({values.name!r}) changes over the occasions of "
                f"{listing(layout.index[varies].tolist())}. Give each person one value."
            )
        layout.design[role] = by_person.first().set_axis(layout.index)


def _stack_occasions(layout: Layout, repeated: dict[str, dict[Label, pd.Series]], usable: np.ndarray) -> None:
    occasions = list(dict.fromkeys(when for columns in repeated.values() for when in columns))
    if not any(isinstance(when, str) for when in occasions):
        occasions.sort()
    _check_size(len(repeated), len(occasions))
    size = len(layout.index)
    for item, columns in repeated.items():
        blank = next(iter(columns.values())).iloc[:0].reset_index(drop=True).reindex(range(size))
        parts = [columns[when][usable] if when in columns else blank for when in occasions]
        layout.columns[item] = pd.concat(parts, ignore_index=True)
    layout.occasions = occasions
    layout.cells = np.tile(np.arange(size), len(occasions)), np.repeat(np.arange(len(occasions)), size)


def _occasion_label(value: Any) -> Label:
    return as_label(str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else value)


def _time_order(label: Label) -> tuple[float, list[Any]]:
    """Numbers by value, "wave2" before "wave10", and "pre" before "post"."""
    if not isinstance(label, str):
        return 0, ["", label]
    text = label.casefold()
    stage = next((rank for word, rank in _OCCASION_WORDS.items() if text.startswith(word)), 0)
    return stage, [int(part) if odd % 2 else part for odd, part in enumerate(re.split(r"(\d+)", text))]
