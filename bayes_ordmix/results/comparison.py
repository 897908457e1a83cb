"""Rank fits of the same persons on one scale."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..data import OrdinalData
from ..errors import InputError
from ..options import check_choice
from ..scoring.persons import survey_weights
from ..scoring.ranking import rank
from .base import Fit


def compare(fits: Mapping[Any, Fit], ic: str = "loo") -> pd.DataFrame:
    """Rank fits by the log probability that they give to the response patterns of unseen persons.

    Parameters
    ----------
    fits : mapping
        Named fits of the same persons, items and survey design: latent, three-way or baseline. Persons in
        another order are matched by index or id.
    ic : {"loo", "waic"}
        The estimate of that log probability.

    Returns
    -------
    DataFrame
        ArviZ's comparison table, unrounded, best first. Higher ``elpd`` is better. Errors follow the survey
        design. ``diag_elpd`` gives any doubt about a score or its fit. Where persons were subsampled,
        ``dse`` includes that error, which ``subsampling_dse`` gives alone.

    Warns
    -----
    ConvergenceWarning
        If refits behind a score failed.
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
    first = max(fits, key=lambda name: len(fits[name].data.counts))
    data = fits[first].data
    rows = {name: _match_rows(data, fit.data, first, name) for name, fit in fits.items()}
    table = rank(data, {name: fit._held_out(ic).at(rows[name]) for name, fit in fits.items()})
    for name in (name for name, fit in fits.items() if not fit.converged):
        table.loc[name, "diag_elpd"] = "; ".join(
            filter(None, [table.loc[name, "diag_elpd"], "not converged"])
        )
    return table


def _match_rows(reference: OrdinalData, data: OrdinalData, first: Any, name: Any) -> np.ndarray:
    """Return the row of `data` that holds each of the reference's rows, having checked that they agree."""

    def refuse(what: str) -> InputError:
        return InputError(
            f"{first!r} and {name!r} were fitted to different {what}. Fit both to the same data."
        )

    if sorted(reference.variables) != sorted(data.variables):
        raise refuse(f"items ({', '.join(sorted(set(reference.variables) ^ set(data.variables))[:6])})")
    if reference.n_persons != data.n_persons:
        raise refuse(f"numbers of persons ({reference.n_persons} and {data.n_persons})")
    if reference.index.is_unique and data.index.is_unique and len(reference.index) == len(data.index):
        rows = data.index.get_indexer(reference.index)
        if (rows < 0).any():
            raise refuse(f"persons (such as {reference.index[rows < 0][0]!r})")
    else:  # by position, a row with a count standing for that many
        rows = np.searchsorted(data.counts.cumsum(), reference.counts.cumsum())
    ours, theirs = np.flatnonzero(reference.counts), rows[reference.counts > 0]
    columns = pd.Index(data.variables).get_indexer(reference.variables)
    if not (
        np.array_equal(reference.codes[ours], data.codes[theirs][:, columns])
        and np.array_equal(
            reference.measurements[ours],
            data.measurements[theirs][:, columns[: data.measurements.shape[1]]],
            equal_nan=True,
        )
        and np.array_equal(np.bincount(rows, reference.counts, len(data.counts)), data.counts)
    ):
        raise refuse("answers, or to rows in another order with no id to match them by")
    if not np.allclose(survey_weights(reference)[ours], survey_weights(data)[theirs]):
        raise refuse("survey weights")
    if not np.array_equal(_clusters(reference, ours), _clusters(data, theirs)):
        raise refuse("clusters")
    return rows


def _clusters(data: OrdinalData, rows: np.ndarray) -> np.ndarray:
    return np.zeros(0) if data.cluster is None else pd.factorize(data.cluster[rows])[0]
