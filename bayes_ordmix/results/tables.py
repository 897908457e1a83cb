"""The tables of a latent class paper. `Presentation` documents them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import entr, ndtr

from ..data import OrdinalData
from ..data.description import empty_variables
from ..errors import InputError
from ..model.mixtures import joined_chains
from ..model.sample import row_frequencies
from ..options import check_choice
from .base import likeliest
from .intervals import down, labelled, summarise

if TYPE_CHECKING:
    from .bayesian import BayesianFit


def stacked(fit: "BayesianFit", name: str) -> np.ndarray:
    """Return a posterior variable with its chains end to end."""
    return joined_chains(fit.posterior, name)


def fitted_classes(fit: "BayesianFit") -> tuple[np.ndarray, np.ndarray]:
    """Return the fitted persons' class probabilities and likeliest classes, with no word on convergence."""
    probabilities = fit._in_sample[1]
    return probabilities, likeliest(fit.data, probabilities)


def mean_draws(fit: "BayesianFit") -> np.ndarray:
    """Return the latent means, as (draws, K, variables); NaN where nobody answered."""
    return np.where(empty_variables(fit.data), np.nan, fit.mixtures.means)


def category_probabilities(fit: "BayesianFit") -> Iterator[np.ndarray]:
    """Yield each variable's response probabilities, as (draws, K, categories); NaN if nobody answered it."""
    mixtures, sds = fit.mixtures, np.sqrt(fit.mixtures.variances())
    by_item = np.split(mixtures.thresholds, np.cumsum(mixtures.n_cuts)[:-1], axis=1)
    means = mean_draws(fit)
    for variable in range(sds.shape[2]):
        cuts = by_item[variable % len(by_item)][:, None]
        below = ndtr((cuts - means[..., variable, None]) / sds[..., variable, None])
        yield np.diff(below, axis=2, prepend=0, append=1)


def variable_levels(data: OrdinalData) -> dict[str, list[Any]]:
    """Return each variable's item and, for three-way data, its occasion."""
    levels: dict[str, list[Any]] = {"item": data.items * data.n_occasions}
    if data.occasions is not None:
        levels["occasion"] = [when for when in data.occasions for _ in data.items]
    return levels


def category_levels(data: OrdinalData) -> dict[str, list[Any]]:
    """Return the labels of every category of every variable."""
    sizes = np.tile(data.n_categories, data.n_occasions)
    levels = {
        name: [label for label, size in zip(labels, sizes, strict=True) for _ in range(size)]
        for name, labels in variable_levels(data).items()
    }
    return levels | {"category": [c for own in data.categories.values() for c in own] * data.n_occasions}


def class_sizes(fit: "BayesianFit", ci_prob: float) -> pd.DataFrame:
    table = labelled(summarise(stacked(fit, "weights"), ci_prob), component=range(fit.n_components))
    assigned = np.bincount(fitted_classes(fit)[1] + 1, fit.data.counts, fit.n_components + 1)[1:]
    return table.assign(assigned=assigned.astype(np.int64))


def response_probabilities(fit: "BayesianFit", ci_prob: float) -> pd.DataFrame:
    summaries = np.concatenate([summarise(own, ci_prob) for own in category_probabilities(fit)], axis=1)
    return labelled(summaries, component=down(fit.n_components), **category_levels(fit.data))


def score_draws(fit: "BayesianFit") -> np.ndarray:
    """Return the mean answers, as (draws, K, variables)."""
    values = list(fit.data.category_values.values()) * fit.data.n_occasions
    scores = [own @ points for own, points in zip(category_probabilities(fit), values, strict=True)]
    return np.stack(scores, axis=2)


def expected_scores(fit: "BayesianFit", ci_prob: float) -> pd.DataFrame:
    return _by_variable(fit, score_draws(fit), ci_prob)


def latent_means(fit: "BayesianFit", ci_prob: float) -> pd.DataFrame:
    return _by_variable(fit, mean_draws(fit), ci_prob)


def _by_variable(fit: "BayesianFit", draws: np.ndarray, ci_prob: float) -> pd.DataFrame:
    return labelled(summarise(draws, ci_prob), component=down(fit.n_components), **variable_levels(fit.data))


def correlation_factor(fit: "BayesianFit", between: str) -> tuple[np.ndarray, list[Any]]:
    """Return the covariances between items or between occasions, as (draws, K, n, n), and their names."""
    check_choice("between", between, ("items", "occasions") if fit.model.three_way else ("items",))
    if between == "items" and fit.mixtures.item_covariances.ndim == 3:
        raise InputError("This fit's correlations are all fixed at zero. Fit with correlations='equal'.")
    empty = empty_variables(fit.data)
    if between == "occasions":
        covariances, names = fit.mixtures.occasion_covariances, list(fit.data.occasions or [])
        empty = empty.reshape(len(names), -1).all(axis=1)
    elif fit.model.three_way:
        return fit.mixtures.item_covariances, fit.data.items
    else:
        covariances, names = fit.mixtures.item_covariances, fit.data.variables
    return np.where(empty | empty[:, None], np.nan, covariances) if empty.any() else covariances, names


def pair_correlations(covariances: np.ndarray) -> np.ndarray:
    """Return one class's correlations as (draws, pairs), in the order of `numpy.triu_indices`."""
    first, second = np.triu_indices(covariances.shape[1], 1)
    sds = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    return covariances[:, first, second] / (sds[:, first] * sds[:, second])


def correlations(fit: "BayesianFit", between: str, ci_prob: float) -> pd.DataFrame:
    covariances, names = correlation_factor(fit, between)
    first, second = np.triu_indices(len(names), 1)
    summaries = [summarise(pair_correlations(own), ci_prob) for own in covariances.swapaxes(0, 1)]
    way = between.removesuffix("s")
    pairs = {way: [names[i] for i in first], f"{way}_2": [names[i] for i in second]}
    return labelled(np.array(summaries), component=down(fit.n_components), **pairs)


def relative_entropy(probabilities: np.ndarray, frequencies: np.ndarray) -> float:
    """Return 1 less the mean entropy of class probabilities over its maximum; 1 for a single class."""
    if probabilities.shape[1] == 1:
        return 1.0
    doubt = np.average(entr(probabilities).sum(axis=1), weights=frequencies)
    return float(1 - doubt / np.log(probabilities.shape[1]))


def entropy(fit: "BayesianFit") -> float:
    return relative_entropy(fitted_classes(fit)[0], row_frequencies(fit.data))


def average_probabilities(fit: "BayesianFit") -> pd.DataFrame:
    (probabilities, assigned), size = fitted_classes(fit), fit.n_components
    weighted = probabilities.T * row_frequencies(fit.data)  # zero for those in no class
    sums = pd.DataFrame(
        np.transpose([np.bincount(assigned.clip(0), column, size) for column in weighted]),
        pd.RangeIndex(size, name="assigned"),
        pd.RangeIndex(size, name="component"),
    )
    return sums.div(sums.sum(axis=1), axis=0)


def odds_ratios(fit: "BayesianFit", reference: int, ci_prob: float) -> pd.DataFrame:
    if "covariate_effects" not in fit.posterior:
        raise InputError("Odds ratios need covariates and two or more components. Fit with covariates=.")
    effects = np.pad(stacked(fit, "covariate_effects"), ((0, 0), (1, 0), (0, 0)))
    others = np.delete(np.arange(fit.n_components), reference)
    log_odds = summarise(effects[:, others] - effects[:, [reference]], ci_prob)
    table = labelled(log_odds, component=others[:, None], covariate=fit.model.coding.columns)
    with np.errstate(over="ignore"):  # a covariate in tiny units
        ratios = np.exp(table[["mean", "lower", "upper"]]).rename(columns={"mean": "odds_ratio"})
    return ratios.assign(log_odds=table["mean"], log_odds_sd=table["sd"])


def separation(fit: "BayesianFit", ci_prob: float) -> pd.DataFrame:
    data, weights, means = fit.data, stacked(fit, "weights")[:, None], fit.mixtures.means
    shape = (-1, data.n_occasions, data.n_items)
    answered = ~empty_variables(data)
    between = (weights @ (means - weights @ means) ** 2 * answered).reshape(shape)
    total = between + (weights @ fit.mixtures.variances() * answered).reshape(shape)
    ways = [("item", data.items, 1)] + ([("occasion", data.occasions, 2)] if data.occasions else [])
    return pd.concat(
        labelled(
            summarise(between.sum(axis) / np.where(total.any(axis), total.sum(axis), np.nan), ci_prob),
            way=way,
            name=names,
        )
        for way, names, axis in ways
    )
