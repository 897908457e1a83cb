"""A pandas index as netCDF variables, and back."""

import json
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import xarray as xr

# How ids that JSON lacks are read back from their text. A datetime is a date too, so it comes first.
_READERS: dict[type, Callable[[str], Any]] = {
    datetime: pd.Timestamp,
    date: date.fromisoformat,
    time: time.fromisoformat,
    UUID: UUID,
    Decimal: Decimal,
    bytes: bytes.fromhex,
}


def _tagged(cell: Any) -> Any:
    if isinstance(cell, np.generic):
        return cell.item()
    kind = next((kind for kind in _READERS if isinstance(cell, kind)), None)
    return str(cell) if kind is None else {kind.__name__: cell.hex() if kind is bytes else str(cell)}


def _untagged(cell: dict[str, str]) -> Any:
    return next(read(cell[kind.__name__]) for kind, read in _READERS.items() if kind.__name__ in cell)


def index_variables(index: pd.Index) -> dict[str, Any]:
    """One variable along ``row`` for each level: numbers and times as they are, the rest as JSON."""
    variables = {}
    for number, name in enumerate(index.names):
        level = index.get_level_values(number)
        attrs = {"level": json.dumps(name, default=str), "type": str(level.dtype), "json": 0}
        if isinstance(level.dtype, np.dtype) and level.dtype.kind in "iufMm":
            values = level.to_numpy()
        elif level.inferred_type == "string" and not level.hasnans:
            values = level.to_numpy(dtype=object)
        else:
            cells = [None if value is pd.NA or value is pd.NaT else value for value in level.tolist()]
            values = np.array([json.dumps(cell, default=_tagged) for cell in cells], dtype=object)
            attrs["json"] = 1
        variables[f"index_{number}"] = ("row", values, attrs)
    return variables


def stored_index(dataset: "xr.Dataset") -> pd.Index:
    """The index that `index_variables` stored."""
    levels: list[pd.Index] = []
    while (variable := dataset.get(f"index_{len(levels)}")) is not None:
        values = variable.to_numpy()
        cells = (
            [json.loads(cell, object_hook=_untagged) for cell in values] if variable.attrs["json"] else values
        )
        level = pd.Index(cells, name=json.loads(variable.attrs["level"]))
        levels.append(level.astype(variable.attrs["type"]))
    return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
