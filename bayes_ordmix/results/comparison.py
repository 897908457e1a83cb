"""Rank fits of the same persons on one scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import compare as arviz_compare
from arviz_stats.utils import ELPDDataLOO

from ..data import OrdinalData
from ..errors import InputError
from ..options import check_choice
from .base import Fit
from .elpd import person_rows


def compare(fits: Mapping[Any, Fit], ic: str = "loo") -> pd.DataFrame:
    """Rank fits by the log probability that they give to the response patterns of unseen persons.

    Parameters
    ----------
    fits : mapping
        Named fits of the same persons and items: latent, three-way or baseline. Persons in another
        order are matched by index or id.
    ic : {"loo", "waic"}
        The estimate of that log probability.

    Returns
    -------
    DataFrame
        ArviZ's comparison table, unrounded, best first. Higher ``elpd`` is better.
    """
    check_choice("ic", ic, ("loo", "waic"))
    if not isinstance(fits, Mapping) or not fits:
        raise InputError("compare takes named fits, as in compare({'latent': fit, 'em': baseline}).")
    for name, fit in fits.items():
        if not isinstance(fit, Fit):
            raise InputError(f"{name!r} is a {type(fit).__name__}, not a fit. Pass the result of .fit().")
        if not isinstance(fit.data, OrdinalData):
            raise InputError(
                f"{name!r} was fitted to continuous data, and a density cannot be compared with the "
                "probability of a response pattern. Fit it to OrdinalData, or compare by its bic_table."
            )
    first = next(iter(fits))
    orders = {name: _match_persons(fits[first].data, fit.data, first, name) for name, fit in fits.items()}
    scores = {name: getattr(fit, ic)() for name, fit in fits.items()}
    aligned = {name: score.elpd_i.to_numpy()[orders[name]] for name, score in scores.items()}
    best = np.max(list(aligned.values()), axis=0)  # taken off so that stacking cannot underflow
    shifted = {
        name: ELPDDataLOO(
            **{field: score[field] for field in ("se", "p", "n_samples", "n_data_points", "scale")},
            **{field: score[field] for field in ("warning", "good_k", "pareto_k")},
            elpd=float(np.sum(aligned[name] - best)),
            elpd_i=xr.DataArray(aligned[name] - best, dims="person"),
        )
        for name, score in scores.items()
    }
    table = arviz_compare(shifted, round_to="none")
    table["elpd"] = [scores[name].elpd for name in table.index]
    return table


def _match_persons(reference: OrdinalData, data: OrdinalData, first: Any, name: Any) -> np.ndarray:
    """Return where each of the reference's persons stands in `data`, having checked that they agree."""

    def refuse(what: str) -> InputError:
        return InputError(
            f"{first!r} and {name!r} were fitted to different {what}. Fit both to the same data."
        )

    if sorted(reference.variables) != sorted(data.variables):
        raise refuse(f"items ({', '.join(sorted(set(reference.variables) ^ set(data.variables))[:6])})")
    ours, theirs = person_rows(reference), person_rows(data)
    if len(ours) != len(theirs):
        raise refuse(f"numbers of persons ({len(ours)} and {len(theirs)})")
    order = np.arange(len(ours))
    if reference.index.is_unique and data.index.is_unique and len(reference.index) == len(data.index):
        positions = data.index.get_indexer(reference.index)
        if (positions < 0).any():
            raise refuse(f"persons (such as {reference.index[positions < 0][0]!r})")
        order = np.argsort(np.argsort(positions)[theirs], kind="stable")
    columns = pd.Index(data.variables).get_indexer(reference.variables)
    if not np.array_equal(reference.codes[ours], data.codes[theirs[order]][:, columns]):
        raise refuse("answers, or to rows in another order with no id to match them by")
    ones = np.ones(len(ours))
    weights = [
        ones if d.weights is None else d.weights[r] for d, r in ((reference, ours), (data, theirs[order]))
    ]
    if not np.allclose(weights[0], weights[1]):
        raise refuse("survey weights")
    return order
