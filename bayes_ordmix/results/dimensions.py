"""The tables of what varies within classes: factors and a response style. `PresentedFit` documents them."""

import numpy as np
import pandas as pd

from ..core.patterns import Patterns
from ..data import OrdinalData
from ..data.description import blank_rows
from ..data.scale import ORDINAL
from ..engines.full import full_engine
from ..errors import InputError
from ..kernels.style import NODES
from .intervals import labelled, summarise
from .mixture_fit import MixtureFit
from .tables import of_kind, probabilities_at_style, stacked

_EXTREMES = ("extreme answers, lowest sixth", "extreme answers, middle", "extreme answers, highest sixth")


def has_factors(fit: MixtureFit) -> bool:
    return "factor_loadings" in fit._reported


def _require(fit: MixtureFit, variable: str, what: str, option: str) -> np.ndarray:
    if variable not in fit._reported:
        raise InputError(f"This fit has no {what}. Fit with {option}.")
    return stacked(fit, variable)


def factor_loadings(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    draws, items = _require(fit, "factor_loadings", "factors", "factors="), fit._reported["item"].values
    return labelled(summarise(draws, ci_prob), item=items[:, None], factor=fit.model.factor_names)


def factor_spreads(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    draws = _require(fit, "factor_covariances", "factors", "factors=")
    sds, names = np.sqrt(draws.diagonal(0, 2, 3)), np.array(fit.model.factor_names, dtype=object)
    first, second = np.triu_indices(len(names))
    values = draws[..., first, second] / (sds[..., first] * np.where(first == second, 1.0, sds[..., second]))
    return labelled(
        summarise(values, ci_prob),
        component=fit.labels[:, None],
        factor=names[first],
        factor_2=names[second],
        measure=np.where(first == second, "sd", "correlation"),
    )


def response_style(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    effects = _require(fit, "response_style", "response style", "response_style=True")
    measures = np.column_stack([effects, *(extreme_shares(fit, node) for node in NODES)])
    return labelled(summarise(measures, ci_prob), measure=["stretch", "shift", *_EXTREMES])


def extreme_shares(fit: MixtureFit, style: float) -> np.ndarray:
    """Return, by draw, how often a person of this style takes an end of an item that has a middle."""
    weights = fit.mixtures.weights
    ends = [
        (weights * (shares[..., 0] + shares[..., -1])).sum(axis=1)
        for shares, ordinal in zip(
            probabilities_at_style(fit, style), of_kind(fit.observations, ORDINAL), strict=True
        )
        if ordinal and shares.shape[2] > 2
    ]
    return np.nanmean(ends, axis=0)


def person_styles(fit: MixtureFit, data: OrdinalData) -> pd.Series:
    _require(fit, "response_style", "response style", "response_style=True")
    persons = Patterns.gather(data, fit.model.coding.design(data.other))
    engine = full_engine(persons, fit.model.structure, fit.cores, single=False)
    styles = (engine.styles(fit._centre.at(0, persons.covariates)) @ NODES)[persons.pattern_of_row]
    return pd.Series(np.where(blank_rows(data), np.nan, styles), data.index, name="style")
