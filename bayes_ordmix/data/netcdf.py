"""A pandas index as netCDF variables, and back."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import xarray as xr


def index_variables(index: pd.Index) -> dict[str, Any]:
    """One variable along ``row`` for each level: numbers and times as they are, the rest as text."""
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
            values = np.array([json.dumps(cell, default=str) for cell in cells], dtype=object)
            attrs["json"] = 1
        variables[f"index_{number}"] = ("row", values, attrs)
    return variables


def stored_index(dataset: "xr.Dataset") -> pd.Index:
    """The index that `index_variables` stored."""
    levels: list[pd.Index] = []
    while (variable := dataset.get(f"index_{len(levels)}")) is not None:
        values = variable.to_numpy()
        cells = [json.loads(cell) for cell in values] if variable.attrs["json"] else values
        level = pd.Index(cells, name=json.loads(variable.attrs["level"]))
        levels.append(level.astype(variable.attrs["type"]))
    return pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else levels[0]
