"""Match weights, covariates and outcomes to the persons in the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .answers import key_of
from .messages import listing
from .occasions import occasion_label
from .other_columns import by_person, changes_over_occasions


@dataclass(frozen=True)
class Source:
    """The rows of the table that the data came from."""

    rows: pd.Index
    ids: pd.Index  # of each row
    occasions: np.ndarray | None = None  # of each row, if the table is long


def id_index(frame: pd.DataFrame, ids: list[str]) -> pd.Index:
    """The id columns as an index. Whole numbers that a blank cell turned into floats are whole again."""
    levels = [frame[name] for name in ids]
    levels = [x.astype("int64") if x.dtype.kind == "f" and (x % 1 == 0).all() else x for x in levels]
    return pd.MultiIndex.from_arrays(levels) if len(ids) > 1 else pd.Index(levels[0])


def labels_rows(labels: pd.Index, source: Source, what: str) -> bool:
    """Whether an index that is not named after the ids labels the table's rows rather than its persons."""
    if labels.names != source.rows.names:
        return False
    if labels.equals(source.rows):
        return True
    if not (labels.is_unique and source.rows.is_unique):
        return False
    rows = source.rows.get_indexer(labels)
    persons = source.ids.unique()
    as_rows = bool(persons.isin(source.ids[rows[rows >= 0]]).all())
    as_ids = bool(persons.isin(labels).all()) and (len(labels) == len(persons) or not as_rows)
    if as_rows and as_ids and (rows >= 0).all() and not source.ids[rows].equals(labels):
        raise InputError(
            f"The index of {what} could hold the ids or the table's row labels. For ids, name it with "
            f".rename_axis({list(source.ids.names)}); for rows, keep the table's order."
        )
    return as_rows and not as_ids


def by_row(given: pd.Series, frame: pd.DataFrame, ids: list[str], what: str) -> pd.Series:
    """A Series of weights or the like on the rows of `frame`, matched by id or by the table's index."""
    source = Source(frame.index, id_index(frame, ids) if ids else frame.index)
    named = bool(ids) and set(ids) <= set(given.index.names)
    if not named and given.index.equals(frame.index):
        return given
    if named and given.index.nlevels > len(ids) and set(given.index.names) <= set(frame):
        ids = list(given.index.names)  # by id and occasion
        source = Source(frame.index, id_index(frame, ids))
    if named:
        given = given.set_axis(id_index(given.index.to_frame(), ids))
    keys = source.rows if not named and (not ids or labels_rows(given.index, source, what)) else source.ids
    if given.index.equals(keys):
        return given.set_axis(frame.index)
    _refuse_repeats(given.index, what)
    positions = given.index.get_indexer(keys)
    absent = (positions < 0) & keys.to_frame().notna().all(axis=1).to_numpy()
    if not absent.any():
        values = given.iloc[positions].set_axis(frame.index)
        return values if (positions >= 0).all() else values.where(positions >= 0)
    if not named and given.index.equals(pd.RangeIndex(len(frame))):  # it has no labels of its own
        return given.set_axis(frame.index)
    raise _no_row(what, keys[absent].unique(), ids)


def as_labelled(values: Any, what: str, index: pd.Index) -> Any:
    """An array, which is taken to be in order, as a Series or DataFrame on `index`."""
    array = np.asarray(values)
    if array.ndim not in (1, 2) or len(array) != len(index):
        raise InputError(
            f"{what} has shape {array.shape}, but the data have {len(index)} rows. "
            "Pass a DataFrame or Series on the data's index."
        )
    return (pd.Series if array.ndim == 1 else pd.DataFrame)(array, index=index)


def traced(
    table: pd.DataFrame, what: str, ids: list[str], occasion: str | None, source: Source | None
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """`table` indexed by id where its rows can be traced to ids, and each row's occasion if that is known."""
    keys = table.index.to_frame()
    keys = keys.loc[:, ~keys.columns.isin(table.columns)]
    keys = pd.concat([keys.reset_index(drop=True), table.reset_index(drop=True)], axis=1)
    times = keys[occasion].to_numpy(object) if occasion in keys else None
    if ids and set(ids) <= set(keys):
        table = table.set_axis(id_index(keys, ids))
    elif source is not None and labels_rows(table.index, source, what):
        rows = (
            np.arange(len(table)) if table.index.equals(source.rows) else source.rows.get_indexer(table.index)
        )
        table = table[rows >= 0].set_axis(source.ids[rows[rows >= 0]])
        times = None if source.occasions is None else source.occasions[rows[rows >= 0]]
    values = ~table.columns.isin([*ids, occasion])
    return table.loc[:, values] if values.any() else table, times


def one_row_each(table: pd.DataFrame, what: str, times: np.ndarray | None, occasion: Any) -> pd.DataFrame:
    """A row for each id: that of `occasion`, or the values that all the id's rows agree on."""
    places, distinct = pd.factorize(np.zeros(0) if times is None else times, sort=True)
    occasions = [occasion_label(when) for when in distinct]
    if occasion is not None and times is not None:
        keys = [key_of(when) for when in occasions]
        if (key := key_of(occasion_label(occasion))) not in keys:
            raise InputError(f"occasion={occasion!r} is not among the occasions ({listing(occasions)}).")
        return table[places == keys.index(key)].reindex(table.index.unique())
    if table.index.is_unique:
        return table
    persons, index = table.index.factorize(use_na_sentinel=False)
    first, departs = by_person(table, persons, len(index))
    if changing := table.columns[departs.any()].tolist():
        if times is None:
            raise InputError(
                f"{what} has different values for {listing(table.index[departs.any(axis=1)].unique())}. "
                "Pass the rows of one occasion."
            )
        raise changes_over_occasions(what, changing[0], occasions)
    return first.set_axis(index)


def in_order(table: pd.DataFrame, what: str, index: pd.Index, ids: list[str]) -> pd.DataFrame:
    """The rows of `table` for the persons of `index`."""
    if table.index.equals(index):
        return table.set_axis(index)
    _refuse_repeats(table.index, what)
    positions = table.index.get_indexer(index)
    if (positions < 0).any():
        raise _no_row(what, index[positions < 0], ids)
    return table.iloc[positions].set_axis(index)


def _refuse_repeats(index: pd.Index, what: str) -> None:
    if index.has_duplicates:
        twice = index[index.duplicated()].unique().tolist()
        raise InputError(f"The index of {what} repeats {listing(twice)}. Give each person one row.")


def _no_row(what: str, persons: pd.Index, ids: list[str]) -> InputError:
    where = f"with the id in {listing(ids)}" if ids else "on the data's index"
    return InputError(f"{what} has no row for {listing(persons.tolist())}. Give every person a row, {where}.")
