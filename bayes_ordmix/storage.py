"""Fits as netCDF files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from . import __version__
from .errors import InputError

if TYPE_CHECKING:
    from .results.base import Fit

FORMAT_VERSION = 1
_HOMES = {"BayesianFit": "bayes_ordmix.results.bayesian", "BaselineFit": "bayes_ordmix.baseline"}


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, and move it onto `path` only if the block finishes."""
    path = Path(path).expanduser()
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write {str(path)!r}. Name a file in a folder that exists.")
    with TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        draft = Path(folder, path.name)
        yield draft
        os.replace(draft, path)


def save(fit: "Fit", path: str | Path) -> None:
    """Write a fit. An earlier file of that name stays whole until the new one is complete."""
    tree = fit.to_tree()
    tree.attrs |= {
        "bayes_ordmix_format": FORMAT_VERSION,
        "bayes_ordmix_version": __version__,
        "kind": type(fit).__name__,
    }
    checksums = {
        node.path: {
            name: {"fletcher32": True}
            for name, values in node.data_vars.items()
            if values.size and values.ndim and values.dtype.kind in "iuf"
        }
        for node in tree.subtree
    }
    with replacing(path) as draft:
        tree.to_netcdf(draft, engine="h5netcdf", encoding=checksums)


def load(path: str | Path) -> "Fit":
    """Read a fit that `save` wrote.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    BayesianFit or BaselineFit
        It predicts, compares and reports as the saved one did. The file is closed again.

    Raises
    ------
    InputError
        If the file is absent, damaged, not a fit, or from a newer release.
    """
    import xarray as xr

    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    try:
        tree = xr.load_datatree(path, engine="h5netcdf")
        if "bayes_ordmix_format" not in tree.attrs:
            raise InputError(f"{str(path)!r} is not a saved fit. Pass a file that fit.save wrote.")
        if (version := tree.attrs["bayes_ordmix_format"]) > FORMAT_VERSION:
            raise InputError(
                f"{str(path)!r} has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade bayes-ordmix."
            )
        kind = tree.attrs["kind"]
        return getattr(import_module(_HOMES[kind]), kind).from_tree(tree)
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{str(path)!r} is damaged or is not a saved fit ({error}). Restore it, or fit again."
        ) from error
