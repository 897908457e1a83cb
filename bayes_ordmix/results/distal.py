"""Class-wise means of an outcome that took no part in the fit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..core.patterns import row_frequencies
from ..data import OrdinalData
from ..data.covariates import MAX_LEVELS
from ..data.messages import listing, warn
from ..errors import InputError
from ..parallel import single_threaded_blas
from .class_means import class_means
from .intervals import labelled, tails
from .mixture_fit import MixtureFit


def distal(
    fit: MixtureFit, outcome: Any, categorical: bool | None, ci_prob: float, occasion: Any
) -> pd.DataFrame:
    upper_tail, data = tails(ci_prob)[1], fit.data
    column = _outcome_column(data, outcome, occasion)
    answered, known = row_frequencies(data) > 0, column.notna().to_numpy()
    rows = np.flatnonzero(answered & known)
    if data.counts[rows].sum() <= fit.n_components:
        raise InputError(
            f"The outcome is known for {data.counts[rows].sum()} persons with answers, too few for "
            f"{fit.n_components} classes. Check that it is aligned with the data."
        )
    values, categories = _as_numbers(column.iloc[rows], categorical)
    if n_missing := int(data.counts[answered & ~known].sum()):
        warn(
            f"The outcome is missing for {n_missing:,} persons. The estimates hold if that depends on "
            "nothing but their answers to the items."
        )
    with single_threaded_blas():
        means, covariances, degrees = class_means(fit, rows, values)

    size = fit.n_components
    earlier, later = np.triu_indices(size, 1)
    contrasts = np.vstack([np.eye(size), np.eye(size)[later] - np.eye(size)[earlier]])
    names = [*range(size), *(f"{k} minus {j}" for j, k in zip(earlier, later, strict=True))]
    lowest, highest = (0, 1) if categories is not None else (values.min(), values.max())
    means = means.clip(lowest, highest)  # the correction can overshoot a mean near either end
    if categories is not None:
        means /= means.sum(axis=1, keepdims=True)
    estimates = contrasts @ means
    sds = np.sqrt(np.einsum("ak,ckj,aj->ac", contrasts, covariances, contrasts).clip(0))
    margins = stdtrit(degrees, upper_tail) * sds
    summaries = np.stack([estimates, sds, estimates - margins, estimates + margins], axis=-1)
    summaries[:size, :, 2:] = summaries[:size, :, 2:].clip(lowest, highest)
    summaries[size:, :, 2:] = summaries[size:, :, 2:].clip(lowest - highest, highest - lowest)
    if categories is None:
        return labelled(summaries[:, 0], component=names)
    return labelled(summaries, component=[[name] for name in names], category=categories)


def _outcome_column(data: OrdinalData, outcome: Any, occasion: Any) -> pd.Series:
    if isinstance(outcome, list | tuple | pd.Categorical) and len(outcome) == len(data.index):
        outcome = pd.Series(outcome, data.index)  # an array would turn gaps among text into text
    table = pd.DataFrame(data.align(outcome, "The outcome", occasion))
    if table.shape[1] != 1:
        raise InputError(f"The outcome has the columns {listing(list(table.columns))}. Pass one at a time.")
    return table.iloc[:, 0]


def _as_numbers(column: pd.Series, categorical: bool | None) -> tuple[np.ndarray, list[Any] | None]:
    """Return a complete outcome as one numeric column, or as indicators of the categories also returned."""
    column = column.infer_objects()
    if categorical or (categorical is None and column.dtype.kind not in "iuf"):
        coded = pd.Categorical(column).remove_unused_categories()
        categories = coded.categories.tolist()
        if len(categories) > MAX_LEVELS:
            raise InputError(
                f"The outcome has {len(categories):,} categories ({listing(categories)}); the limit is "
                f"{MAX_LEVELS}. Convert it to numbers, or merge categories."
            )
        return coded.codes[:, None] == np.arange(len(categories)), categories
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
    if not np.isfinite(numbers).all():
        raise InputError(
            f"The outcome has the values {listing(column[~np.isfinite(numbers)].unique().tolist())}, which "
            "are not finite numbers. Recode them, or set them to missing."
        )
    return numbers[:, None], None
