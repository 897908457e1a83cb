"""Match covariates and outcomes to the persons in the data."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .layout import id_index
from .messages import listing

type Source = tuple[pd.Index, pd.Index] | None


def aligned(values: Any, what: str, index: pd.Index, ids: list[str], source: Source) -> Any:
    """`values` on `index`. `source` is the index of the data's table, and the id of each of its rows."""
    if not isinstance(values, pd.DataFrame | pd.Series):
        array = np.asarray(values)
        if array.ndim not in (1, 2) or len(array) != len(index):
            raise InputError(
                f"{what} has shape {array.shape}, but the data have {len(index)} rows. "
                "Pass a DataFrame or Series on the data's index."
            )
        return (pd.Series if array.ndim == 1 else pd.DataFrame)(array, index=index)
    if ids:
        values = _by_id(values, ids, source)
    if values.index.equals(index):
        return values.set_axis(index)
    if values.index.has_duplicates:
        twice = values.index[values.index.duplicated()].unique().tolist()
        raise InputError(f"The index of {what} repeats {listing(twice)}. Give each person one row.")
    positions = values.index.get_indexer(index)
    if (positions < 0).any():
        raise InputError(
            f"{what} has no row for {listing(index[positions < 0].tolist())}. Give every person a "
            "row, " + (f"with the id in {listing(ids)}." if ids else "on the data's index.")
        )
    return values.iloc[positions].set_axis(index)


def _by_id(values: Any, ids: list[str], source: Source) -> Any:
    """`values` with one row for each id, where its rows can be traced to ids."""
    if isinstance(values, pd.DataFrame) and set(ids) <= set(map(str, values.columns)):
        named = values.rename(columns=str)
        values = values.loc[:, ~named.columns.isin(ids)].set_axis(id_index(named, ids))
    elif set(ids) <= set(values.index.names):
        values = values.set_axis(id_index(values.index.to_frame(), ids))
    elif source is not None and values.index.names == source[0].names:
        rows, row_ids = source
        if values.index.equals(rows):
            values = values.set_axis(row_ids)
        elif rows.is_unique and values.index.is_unique and rows.isin(values.index).all():
            values = values.reindex(rows).set_axis(row_ids)
    if values.index.is_unique:
        return values
    return values.groupby(level=list(range(values.index.nlevels)), observed=True).first()
