"""Fits as netCDF files, and the way that every file is written: whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from . import __version__
from .errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from .results.base import Fit

FORMAT_VERSION = 2
_COMPRESSED = {"zlib": True, "complevel": 1, "shuffle": False}
_DRAFT_PREFIX = ".writing-"
_HOMES = {"BayesianFit": "bayes_ordmix.results.bayesian", "BaselineFit": "bayes_ordmix.baseline"}


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place and permissions of `path` if the block finishes."""
    path = Path(path).expanduser()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"Cannot write {str(path)!r}. Name a file in a folder that exists.")
    with draft_folder(path.parent, path) as folder:
        draft = folder / path.name
        yield draft
        copy_permissions(path, draft)
        os.replace(draft, path)


@contextmanager
def draft_folder(parent: Path, destination: Path) -> Iterator[Path]:
    """Yield a private, hidden folder in `parent`, and remove it. A failed write there names `destination`."""
    try:
        with TemporaryDirectory(dir=parent, prefix=_DRAFT_PREFIX) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno and (error.filename is None or _DRAFT_PREFIX in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(destination)) from error
        raise


def copy_permissions(earlier: Path, draft: Path) -> None:
    """Open `draft` to those, and only those, who can use `earlier`, if that file exists."""
    if not earlier.is_file():
        return
    wanted = earlier.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # it takes a member to set the group, and root to set the owner
            os.chown(draft, -1, wanted.st_gid)
            os.chown(draft, wanted.st_uid, -1)
    with suppress(OSError):  # some file systems have no permissions to set
        shutil.copystat(earlier, draft)  # with any access control list
        os.utime(draft)
        if draft.stat().st_gid != wanted.st_gid:
            draft.chmod(wanted.st_mode & ~0o070)


def save(fit: "Fit", path: str | Path) -> None:
    """Write a fit. An earlier file of that name stays whole until the new one is complete."""
    tree = fit.to_tree()
    tree.attrs |= {
        "bayes_ordmix_format": FORMAT_VERSION,
        "bayes_ordmix_version": __version__,
        "kind": type(fit).__name__,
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
        draft.write_bytes(content.getvalue())  # not a memoryview: one in a traceback crashes Python 3.12


def _is_repetitive(values: "np.ndarray") -> bool:
    """Whether most values equal their neighbour, as with large counts or zero correlations."""
    start = values.flat[:100_000]
    return values.size > 100_000 and (start[1:] == start[:-1]).mean() > 0.5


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

    Warns
    -----
    ConvergenceWarning
        If the fit failed its checks.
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
        fit = getattr(import_module(_HOMES[kind]), kind).from_tree(tree)
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{str(path)!r} is damaged or is not a saved fit ({error}). Restore it, or fit again."
        ) from error
    fit._warn_if_untrusted()
    return fit
