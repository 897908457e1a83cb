"""Read a saved fit."""

from pathlib import Path

import xarray as xr

from ..baseline import BaselineFit
from ..errors import InputError
from ..results.base import Fit
from ..results.storage import FORMAT_VERSION
from .fit import BayesianFit, FitView

_KINDS: dict[str, type[Fit]] = {kind.__name__: kind for kind in (BayesianFit, FitView, BaselineFit)}


def load(path: str | Path) -> Fit:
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
        fit = _KINDS[tree.attrs["kind"]].from_tree(tree)
    except InputError:
        raise
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{str(path)!r} is damaged or is not a saved fit ({error}). Restore it, or fit again."
        ) from error
    fit._warn_if_untrusted()
    return fit
