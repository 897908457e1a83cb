"""A three-way fit's reduced space: its axes, and where classes and persons lie in it."""

import numpy as np
import pandas as pd

from ..core.patterns import Patterns
from ..data import OrdinalData
from ..data.description import blank_rows
from ..errors import InputError
from ..parallel import single_threaded_blas, thread_map
from ..scoring.patterns import full_engine
from .intervals import down, labelled, summarise
from .mixture_fit import MixtureFit
from .tables import stacked

_SLOPES_PER_TASK = 2_000_000  # the kernel returns every person's slopes, correlations included


def has_reduction(fit: MixtureFit) -> bool:
    return "scores" in fit._reported


def _require_reduction(fit: MixtureFit) -> None:
    if not has_reduction(fit):
        hint = " For its factors, see factor_loadings()." * bool(fit.model.structure.n_factors)
        raise InputError(f"This fit has no reduced space. Fit ThreeWayGMM with two or more components.{hint}")


def loadings(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    _require_reduction(fit)
    parts = []
    for way, names in (("item", fit.data.items), ("occasion", fit.data.occasions)):
        summaries = summarise(stacked(fit, f"{way}_loadings"), ci_prob)
        rows = np.array(names, dtype=object)[:, None]
        parts.append(labelled(summaries, way=way, name=rows, factor=range(summaries.shape[1])))
    return pd.concat(parts)


def group_scores(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    _require_reduction(fit)
    summaries = summarise(stacked(fit, "scores"), ci_prob)
    item_rank, occasion_rank = summaries.shape[1:3]
    return labelled(
        summaries,
        component=fit.labels[:, None, None],
        item_factor=down(item_rank),
        occasion_factor=range(occasion_rank),
    )


def positions(fit: MixtureFit, data: OrdinalData) -> pd.DataFrame:
    """Project each person's expected latent values on the loadings, by generalised least squares."""
    _require_reduction(fit)
    items, occasions, intercept = (
        stacked(fit, name).mean(axis=0) for name in ("item_loadings", "occasion_loadings", "intercept")
    )
    centre, engine = fit._centre, full_engine(fit.model)
    means, covariances = fit.mean_mixture.means, fit.mean_mixture.covariances()
    axes = np.einsum("iq,ts->tiqs", items, occasions).reshape(means.shape[1], -1)
    weighted = np.linalg.solve(np.tensordot(fit.mean_mixture.weights, covariances, 1), axes)
    projection = np.linalg.solve(axes.T @ weighted, weighted.T).T
    persons = Patterns.gather(data, fit.model.coding.design(data.other))

    def project(patterns: slice) -> np.ndarray:
        # Tweedie's formula: E[z | answers] is the mean plus the covariance times the slope in the mean.
        part = persons.part(patterns)
        slopes = engine.on(part).term_slopes(centre.at(0, part.covariates))
        latent = slopes.log_weights @ means + np.tensordot(slopes.means, covariances, 2)
        return (latent - intercept.T.ravel()) @ projection

    step = max(64, _SLOPES_PER_TASK // covariances.size)
    with single_threaded_blas():
        chunks = [slice(start, start + step) for start in range(0, len(persons.codes), step)]
        found = np.vstack(thread_map(project, chunks, fit.cores))
    factors = pd.MultiIndex.from_product(
        [range(items.shape[1]), range(occasions.shape[1])], names=["item_factor", "occasion_factor"]
    )
    by_row = np.where(blank_rows(data)[:, None], np.nan, found[persons.pattern_of_row])
    return pd.DataFrame(by_row, data.index, factors)
