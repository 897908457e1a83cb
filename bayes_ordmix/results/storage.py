"""A fit's tree as a netCDF file."""

from io import BytesIO
from pathlib import Path

import numpy as np
import xarray as xr

from .. import __version__
from ..files import replacing

FORMAT_VERSION = 3
_COMPRESSED = {"zlib": True, "complevel": 1, "shuffle": False}


def save(tree: xr.DataTree, kind: str, path: str | Path) -> None:
    """Write a fit. An earlier file of that name stays whole until the new one is complete."""
    tree.attrs |= {
        "bayes_ordmix_format": FORMAT_VERSION,
        "bayes_ordmix_version": __version__,
        "kind": kind,
    }
    encoding = {
        node.path: {
            name: {"fletcher32": True} | (_COMPRESSED if _is_repetitive(values.to_numpy()) else {})
            for name, values in node.data_vars.items()
            if values.size and values.ndim and values.dtype.kind in "iuf"
        }
        for node in tree.subtree
    }
    with replacing(path) as draft:
        content = BytesIO()  # HDF5 crashes the process when one of its writes to a disk fails
        tree.to_netcdf(content, engine="h5netcdf", encoding=encoding)
        draft.write_bytes(content.getvalue())


def _is_repetitive(values: np.ndarray) -> bool:
    """Whether most values equal their neighbour, as with large counts or zero correlations."""
    start = values.flat[:100_000]
    return values.size > 100_000 and (start[1:] == start[:-1]).mean() > 0.5
