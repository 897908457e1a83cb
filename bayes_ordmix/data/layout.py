"""Find the persons, items and occasions in a wide table, a long table or an array."""

import difflib
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..limits import MAX_VARIABLES
from .alignment import Source, by_row, id_index
from .answers import Label, key_of
from .false_persons import refuse_totals
from .messages import listing, warn
from .notes import Notes
from .occasions import Timing, occasion_label
from .wide import by_item, split_names


@dataclass
class Layout:
    """A table taken apart. The item columns have one cell for each person and occasion on record."""

    columns: dict[str, pd.Series]
    index: pd.Index
    other: pd.DataFrame  # by row of the table
    design: dict[str, pd.Series] = field(default_factory=dict)  # counts, weights and so on, by person
    occasions: list[Label] | None = None
    cells: tuple[np.ndarray, np.ndarray] | None = None  # each cell's person and occasion, if three-way
    source: Source | None = None  # if there are ids
    item_of: dict[str, str] = field(default_factory=dict)  # for each column of a wide panel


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
    timing: Timing,
    design: dict[str, Any],
    drop_bad_keys: bool = False,
) -> Layout:
    """Lay out `frame`. `design` maps counts, weights, cluster and strata to a column name or to values."""
    repeated, occasion, not_items = None, timing.column, Notes.of(frame).not_items
    frame = frame.copy(deep=False)
    frame.attrs = {}  # pandas would copy them at every step
    if occasion is not None and (timing.wide or isinstance(frame.columns, pd.MultiIndex)):
        raise InputError("The table has its occasions in its columns already. Leave out occasion=.")
    if isinstance(frame.columns, pd.MultiIndex):
        timing = replace(timing, order=timing.order or _declared_level(frame.columns))
        frame, repeated = _split_levels(frame)
    elif occasion is not None and not ids:
        raise InputError("occasion= needs id= too: the column or columns that tell the persons apart.")
    frame.columns = pd.Index([str(name) for name in frame.columns], dtype=object)

    keys = [*ids, *as_names(occasion)]
    for name in keys:
        if name in frame.index.names and name not in frame:
            frame[name] = frame.index.get_level_values(name)
    _require(keys, list(frame.columns))
    roles = {role: _attach(frame, role, given, ids) for role, given in design.items() if given is not None}
    reserved = [*keys, *roles.values()]
    _require(reserved, list(frame.columns))
    cells = {}
    if timing.wide and repeated is None:
        cells = split_names(
            [name for name in frame if name not in reserved], timing.wide, items, timing.order
        )
        repeated = by_item(frame, cells)
        not_items = [*not_items, *(cells[name][0] for name in not_items if name in cells)]
    if timing.order and occasion is None and repeated is None:
        raise InputError("occasions= orders the occasions of a panel. Give occasion= or wide= too.")
    available = list(frame.columns) if repeated is None else list(repeated)
    items = _choose_items(items, available, reserved, not_items)
    answers = items if repeated is None else [name for name, (item, _) in cells.items() if item in items]
    refuse_totals(frame, answers, roles.get("counts"))

    usable = _usable_rows(
        frame, ids, keys, reserved, drop_bad_keys, drop_empty=repeated is None or bool(cells)
    )
    if not usable.any():
        raise InputError("The table has no rows.")
    for name, columns in (repeated or {}).items():
        if name not in items:
            frame = frame.assign(**{f"{name}@{when}": column for when, column in columns.items()})
    frame = frame if usable.all() else frame[usable]
    spent = {*keys, *answers, *(name for name in roles.values() if name.endswith("="))}
    layout = Layout(
        columns={item: frame[item] for item in items} if repeated is None else {},
        index=frame.index,
        other=frame.loc[:, ~frame.columns.isin(spent) & ~frame.columns.duplicated(keep=False)],
        design={role: frame[name] for role, name in roles.items()},
        item_of={name: item for name, (item, _) in cells.items()},
    )
    if occasion is not None:
        _gather_persons(layout, frame, ids, timing)
    elif ids:
        layout.index = id_index(frame, ids)
        layout.source = Source(frame.index, layout.index)
    if repeated is not None:
        _stack_occasions(layout, {item: repeated[item] for item in items}, usable, timing)
    _check_size(len(items), len(layout.occasions or [None]))
    return layout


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
        repeated.setdefault(str(item), {})[occasion_label(when)] = frame.iloc[:, position]
    return frame.loc[:, personal].droplevel(1, axis=1), repeated


def _attach(frame: pd.DataFrame, role: str, given: Any, ids: list[str]) -> str:
    """The name of the column that holds `role`, after adding it to `frame` if it came as values."""
    if not pd.api.types.is_list_like(given):
        return str(given)
    if isinstance(given, pd.Series):
        given = by_row(given, frame, ids, f"{role}=")
        if str(given.name) in frame and frame[str(given.name)].equals(given):
            return str(given.name)
    elif np.shape(given) != (len(frame),):
        raise InputError(
            f"{role}= has shape {np.shape(given)}, but the table has {len(frame)} rows. "
            "Give one column name, or one value for each row."
        )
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
        raise InputError(
            f"The table has more than one column named {listing(twice)}. Rename one, or leave it out."
        )


def _choose_items(
    items: list[str] | None, available: list[str], reserved: list[str], not_items: list[str]
) -> list[str]:
    if items is None:
        items = [name for name in dict.fromkeys(available) if name not in reserved + not_items]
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


def _gather_persons(layout: Layout, frame: pd.DataFrame, ids: list[str], timing: Timing) -> None:
    """Turn the layout of a long table's rows into that of its persons, in order of id."""
    persons, index = id_index(frame, ids).factorize(sort=True)
    layout.index = index.set_names(ids)

    column = frame[timing.column]
    positions, distinct = pd.factorize(column, sort=_is_ordered(column))
    labels = [occasion_label(value) for value in distinct]
    if len(set(map(key_of, labels))) < len(labels):
        raise InputError(
            f"Column {column.name!r} spells an occasion in two ways: {listing(distinct)}. Use one."
        )
    _check_size(len(layout.columns), len(labels))
    layout.occasions = timing.ordered(labels, as_given=False, is_declared=_is_ordered(column))
    layout.cells = persons, np.array([layout.occasions.index(label) for label in labels])[positions]
    layout.source = Source(frame.index, layout.index[persons], np.array(labels, dtype=object)[positions])
    for role, values in layout.design.items():
        by_person = values.groupby(persons)
        if (varies := by_person.nunique().to_numpy() > 1).any():
            raise InputError(
                f"{role}= ({values.name!r}) changes over the occasions of "
                f"{listing(layout.index[varies].tolist())}. Give each person one value."
            )
        layout.design[role] = by_person.first().set_axis(layout.index)


def _stack_occasions(
    layout: Layout, repeated: dict[str, dict[Label, pd.Series]], usable: np.ndarray, timing: Timing
) -> None:
    labels = list(dict.fromkeys(when for columns in repeated.values() for when in columns))
    _check_size(len(repeated), len(labels))
    complete = [list(columns) for columns in repeated.values() if len(columns) == len(labels)]
    occasions = timing.ordered(complete[0] if complete else labels, as_given=bool(complete))
    size = len(layout.index)
    for item, columns in repeated.items():
        blank = next(iter(columns.values())).iloc[:0].reset_index(drop=True).reindex(range(size))
        parts = [columns[when][usable] if when in columns else blank for when in occasions]
        layout.columns[item] = pd.concat(parts, ignore_index=True)
    layout.occasions = occasions
    layout.cells = np.tile(np.arange(size), len(occasions)), np.repeat(np.arange(len(occasions)), size)


def _is_ordered(values: pd.Series | pd.Index) -> bool:
    return isinstance(values.dtype, pd.CategoricalDtype) and bool(values.dtype.ordered)


def _declared_level(columns: pd.MultiIndex) -> list[Label] | None:
    """The occasions of (item, occasion) columns, if they are an ordered categorical."""
    level = columns.get_level_values(-1)
    if not _is_ordered(level):
        return None
    return [occasion_label(when) for when in level.dropna().unique().sort_values() if when != ""]
