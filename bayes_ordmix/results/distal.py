"""Class-wise means of an outcome that took no part in the fit.

If the outcome is independent of the answers within a class, its mean given the answers is
Σₖ P(k | answers) μₖ. Regressing it on the class probabilities therefore estimates μ without the bias of
assigning persons to classes; this is the BCH correction with proportional assignment. The regression's
errors have mean zero given the answers, so its sampling variance and the variance of its coefficients over
posterior draws of the classes add up.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..data import OrdinalData
from ..data.messages import listing, warn
from ..data.sampling_units import SamplingUnits
from ..errors import InputError
from ..model.covariates import MAX_LEVELS
from ..model.sample import Sample, row_frequencies
from ..parallel import single_threaded_blas, thread_map
from ..scoring.patterns import PatternScorer
from .intervals import labelled, tails
from .subsample import subsample
from .tables import stacked

if TYPE_CHECKING:
    from .bayesian import BayesianFit

_DRAWS = 200
_MOST_PERSONS_PER_DRAW = 5_000  # enough to tell how far a draw moves the estimates
_LEAST_INFORMATION = 1e-8  # about a class or contrast, relative to the best known


def distal(fit: "BayesianFit", outcome: Any, categorical: bool | None, ci_prob: float) -> pd.DataFrame:
    upper_tail, data = tails(ci_prob)[1], fit.data
    column = _outcome_column(data, outcome)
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
        means, covariances, degrees = _class_means(fit, rows, values)

    size = fit.n_components
    earlier, later = np.triu_indices(size, 1)
    contrasts = np.vstack([np.eye(size), np.eye(size)[later] - np.eye(size)[earlier]])
    names = [*range(size), *(f"{k} minus {j}" for j, k in zip(earlier, later, strict=True))]
    if categories is not None:  # the correction can overshoot a share near 0 or 1
        means = means.clip(0) / means.clip(0).sum(axis=1, keepdims=True)
    estimates = contrasts @ means
    sds = np.sqrt(np.einsum("ak,ckj,aj->ac", contrasts, covariances, contrasts).clip(0))
    margins = stdtrit(degrees, upper_tail) * sds
    summaries = np.stack([estimates, sds, estimates - margins, estimates + margins], axis=-1)
    if categories is None:
        return labelled(summaries[:, 0], component=names)
    summaries[:size, :, 2:], summaries[size:, :, 2:] = (
        summaries[:size, :, 2:].clip(0, 1),
        summaries[size:, :, 2:].clip(-1, 1),
    )
    return labelled(summaries, component=[[name] for name in names], category=categories)


def _outcome_column(data: OrdinalData, outcome: Any) -> pd.Series:
    if isinstance(outcome, str):
        if outcome not in data.other.columns:
            raise InputError(
                f"The outcome {outcome!r} is not among the table's other columns "
                f"({listing(list(data.other.columns)) or 'none; a saved fit does not keep them'}). "
                "Name one of those, or pass a Series."
            )
        return data.other[outcome]
    if isinstance(outcome, list | tuple | pd.Categorical) and len(outcome) == len(data.index):
        return pd.Series(outcome, data.index)  # an array would turn gaps among text into text
    table = pd.DataFrame(data.align(outcome, "The outcome"))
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


def _scorer(fit: "BayesianFit", data: OrdinalData) -> PatternScorer:
    """Classify by the answers alone: covariates may bear on the outcome directly, or be the outcome."""
    mixtures = replace(fit.mixtures, logits=np.log(stacked(fit, "weights")))
    size = len(data.codes)
    return PatternScorer(mixtures, Sample.gather(data.codes, np.zeros((size, 0)), np.ones(size)), fit.cores)


def _class_means(
    fit: "BayesianFit", rows: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the means (K, columns), each column's covariance (columns, K, K) and the degrees of freedom."""
    used = fit.data.take(rows)
    scorer, weights = _scorer(fit, used), row_frequencies(used)
    probabilities = scorer.at_centre()[1][scorer.sample.pattern_of_row]
    information = (probabilities.T * weights) @ probabilities
    if np.linalg.matrix_rank(information, rtol=_LEAST_INFORMATION) < fit.n_components:
        raise InputError(
            "The persons whose outcome is known do not tell the classes apart. Use fewer components."
        )
    influence = np.linalg.solve(information, probabilities.T * weights)
    means = influence @ values
    units = SamplingUnits(fit.data, rows)
    sampling = [
        units.covariance(influence * (column - probabilities @ own))
        for column, own in zip(values.T, means.T, strict=True)
    ]

    some, few = subsample(used, _MOST_PERSONS_PER_DRAW)
    if few is not used:
        scorer, weights, values = _scorer(fit, few), row_frequencies(few), values[some]

    def under(draw: int) -> np.ndarray:
        at = scorer.mixtures.components(draw, scorer.sample.covariates)
        drawn = scorer.classify(at)[1][scorer.sample.pattern_of_row]
        weighted = drawn.T * weights
        return np.linalg.lstsq(weighted @ drawn, weighted @ values)[0]

    moved = np.array(thread_map(under, scorer.mixtures.spread_out(_DRAWS), fit.cores))
    moved -= moved.mean(axis=0)
    return means, np.array(sampling) + np.einsum("dkc,djc->ckj", moved, moved) / len(moved), units.degrees
