"""Class-wise means of an outcome that took no part in the fit."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc, stdtrit

from ..data import OrdinalData
from ..data.covariates import MAX_LEVELS, covariate_table
from ..data.design import row_frequencies
from ..data.messages import listing, warn
from ..data.scale import ORDINAL
from ..errors import InputError
from ..parallel import single_threaded_blas
from .class_means import class_means
from .classification import Classification
from .intervals import labelled, tails
from .mixture_fit import MixtureFit

_TOTAL = "total score"


class _Aligned(NamedTuple):
    """An outcome that is in the order of the data's rows, and has been checked."""

    column: pd.Series


def distal(
    fit: MixtureFit,
    outcome: Any,
    categorical: bool | None,
    ci_prob: float,
    occasion: Any,
    adjust: Any,
    state_on: int = 0,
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
        means, covariances, degrees = class_means(Classification(fit, rows, state_on), values, adjust)
    omnibus = _omnibus(means, covariances, degrees)

    size = fit.n_components
    earlier, later = np.triu_indices(size, 1)
    contrasts = np.vstack([np.eye(size), np.eye(size)[later] - np.eye(size)[earlier]])
    names = [
        *fit.labels.tolist(),
        *(f"{k} minus {j}" for j, k in zip(fit.labels[earlier], fit.labels[later], strict=True)),
    ]
    lowest, highest = (0, 1) if categories is not None else (values.min(), values.max())
    means = means.clip(lowest, highest)  # the correction can overshoot a mean near either end
    if categories is not None:
        means /= means.sum(axis=1, keepdims=True)
    estimates = contrasts @ means
    sds = np.sqrt(np.einsum("ak,kcjc,aj->ac", contrasts, covariances, contrasts).clip(0))
    margins = stdtrit(degrees, upper_tail) * sds
    summaries = np.stack([estimates, sds, estimates - margins, estimates + margins], axis=-1)
    summaries[:size, :, 2:] = summaries[:size, :, 2:].clip(lowest, highest)
    summaries[size:, :, 2:] = summaries[size:, :, 2:].clip(lowest - highest, highest - lowest)
    if categories is None:
        table = labelled(summaries[:, 0], component=names)
    else:
        table = labelled(summaries, component=[[name] for name in names], category=categories)
    table.attrs["persons"] = int(data.counts[rows].sum())
    return table.assign(omnibus_p=omnibus)


def _omnibus(means: np.ndarray, covariances: np.ndarray, degrees: int) -> float:
    """Return the p-value of Wald's test that all classes are alike, as an F test on the design's degrees."""
    size, width = means.shape
    contrasts = np.kron(np.eye(size)[1:] - np.eye(size)[0], np.eye(width)[: max(width - 1, 1)])
    gaps, spread = contrasts @ means.ravel(), contrasts @ covariances.reshape(means.size, -1) @ contrasts.T
    if not gaps.size or not 0 < (rank := np.linalg.matrix_rank(spread, hermitian=True)) <= degrees:
        return np.nan
    wald = gaps @ np.linalg.pinv(spread, hermitian=True) @ gaps
    return float(fdtrc(rank, degrees - rank + 1, wald * (degrees - rank + 1) / (degrees * rank)))


def other_variables(
    fit: MixtureFit, variables: Any, adjust: Any, ci_prob: float, state_on: int
) -> pd.DataFrame:
    columns = dict(covariate_table(fit.data, variables).items())
    if adjust is None:
        covariates = {
            name: fit.data.other[name] for name in fit.model.coding.levels if name in fit.data.other
        }
        columns = _total_scores(fit.data) | covariates | columns
    parts = []
    for name, column in columns.items():
        table = distal(fit, _Aligned(column), None, ci_prob, None, adjust, state_on)
        persons, table = table.attrs["persons"], table.reset_index()
        table = table[table["component"].isin(fit.labels)]
        parts.append(table.assign(variable=name, category=table.get("category", ""), persons=persons))
    if not parts:
        return pd.DataFrame()
    whole = pd.concat(parts)
    order = np.argsort(fit._index("component").get_indexer(whole["component"]), kind="stable")
    return whole.iloc[order].set_index(["component", "variable", "category"])


def _total_scores(data: OrdinalData) -> dict[str, pd.Series]:
    """Sum the ordinal items on each occasion. Gaps take the person's mean, if half the items are answered."""
    ordinal = [kind == ORDINAL for kind in data.kinds.values()]
    totals = {}
    for when, values in zip(
        data.occasions or [None], np.split(data.values(), data.n_occasions, axis=1), strict=True
    ):
        answers = pd.DataFrame(values[:, ordinal])
        if (
            (
                total := answers.mean(axis=1).where(2 * answers.count(axis=1) >= sum(ordinal)) * sum(ordinal)
            ).count()
            > 1
            < sum(ordinal)
        ):
            totals[_TOTAL if when is None else f"{_TOTAL}@{when}"] = total
    return totals


def _outcome_column(data: OrdinalData, outcome: Any, occasion: Any) -> pd.Series:
    if isinstance(outcome, _Aligned):
        return outcome.column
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
