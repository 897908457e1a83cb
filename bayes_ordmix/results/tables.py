"""The tables of a latent class paper. `PresentedFit` documents them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr, ndtr

from ..core.correlations import pair_numbers
from ..core.patterns import row_frequencies
from ..data import OrdinalData
from ..data.description import empty_variables
from ..errors import InputError
from ..kernels.style import NODES, SHARES
from ..options import check_choice
from .base import likeliest
from .intervals import down, labelled, summarise
from .mixture_fit import MixtureFit
from .reported import joined_chains


def stacked(fit: MixtureFit, name: str) -> np.ndarray:
    """Return a posterior variable with its chains end to end."""
    return joined_chains(fit._reported, name)


def fitted_classes(fit: MixtureFit) -> tuple[np.ndarray, np.ndarray]:
    """Return the fitted persons' class probabilities and likeliest classes, with no word on convergence."""
    probabilities = fit._in_sample[1]
    return probabilities, likeliest(fit.data, probabilities)


def mean_draws(fit: MixtureFit) -> np.ndarray:
    """Return the latent means, as (draws, K, variables); NaN where nobody answered."""
    return np.where(empty_variables(fit.data), np.nan, fit.moments.means)


def probabilities_at_style(fit: MixtureFit, style: float) -> Iterator[np.ndarray]:
    """Yield each variable's response probabilities in the model's classes, for persons of one style."""
    mixtures, sds = fit.mixtures, fit.mixtures.sds
    by_item = np.split(mixtures.thresholds, np.cumsum(mixtures.n_cuts)[:-1], axis=1)
    means = np.where(empty_variables(fit.data), np.nan, mixtures.means)
    for variable in range(sds.shape[2]):
        edges = (by_item[variable % len(by_item)][:, None] - means[..., variable, None]) / sds[
            ..., variable, None
        ]
        if mixtures.style is not None and style:
            (stretch, shift), centres = (
                style * mixtures.style.T[..., None, None],
                edges.mean(2, keepdims=True),
            )
            edges = centres + np.exp(-stretch) * (edges - centres) - shift
        yield np.diff(ndtr(edges), axis=2, prepend=0, append=1)


def category_probabilities(fit: MixtureFit) -> Iterator[np.ndarray]:
    """Yield each variable's response probabilities, as (draws, K, categories); NaN if nobody answered it."""
    nodes, shares = (NODES, SHARES) if fit.model.structure.styled else ([0.0], [1.0])
    within = fit.mixtures.weights[:, None] * fit.members.T
    within /= within.sum(axis=2, keepdims=True)
    for by_node in zip(*(probabilities_at_style(fit, node) for node in nodes), strict=True):
        yield within @ np.tensordot(shares, by_node, 1)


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
    return levels | {
        "category": [c for values in data.categories.values() for c in values] * data.n_occasions
    }


def class_sizes(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    table = labelled(summarise(stacked(fit, "weights"), ci_prob), component=range(fit.n_components))
    assigned = np.bincount(fitted_classes(fit)[1] + 1, fit.data.counts, fit.n_components + 1)[1:]
    return table.assign(assigned=assigned.astype(np.int64))


def response_probabilities(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    summaries = np.concatenate([summarise(values, ci_prob) for values in category_probabilities(fit)], axis=1)
    return labelled(summaries, component=down(fit.n_components), **category_levels(fit.data))


def score_draws(fit: MixtureFit) -> np.ndarray:
    """Return the mean answers, as (draws, K, variables)."""
    values = list(fit.data.category_values.values()) * fit.data.n_occasions
    scores = [shares @ points for shares, points in zip(category_probabilities(fit), values, strict=True)]
    return np.stack(scores, axis=2)


def expected_scores(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    return _by_variable(fit, score_draws(fit), ci_prob)


def latent_means(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    return _by_variable(fit, mean_draws(fit), ci_prob)


def latent_sds(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    return _by_variable(fit, np.where(empty_variables(fit.data), np.nan, fit.moments.sds), ci_prob)


def _by_variable(fit: MixtureFit, draws: np.ndarray, ci_prob: float) -> pd.DataFrame:
    return labelled(summarise(draws, ci_prob), component=down(fit.n_components), **variable_levels(fit.data))


def correlation_draws(fit: MixtureFit, between: str) -> tuple[np.ndarray, list[Any]]:
    """Return the correlations between items or between occasions, as (draws, K, pairs), and their names.

    The pairs are in the order of `numpy.triu_indices`. Those that nobody answered are NaN.
    """
    structure, data, empty = fit.structure, fit.data, empty_variables(fit.data)
    check_choice("between", between, ("items", "occasions") if structure.kronecker else ("items",))
    if between == "items" and structure.variances_only and fit.model.structure.n_factors:
        raise InputError("This fit has too many items to keep their correlations. See factor_loadings().")
    if between == "items" and structure.variances_only:
        raise InputError("This fit's correlations are all fixed at zero. Fit with correlations='equal'.")
    names: list[Any] = data.variables
    if between == "occasions":
        names, empty = list(data.occasions or []), empty.reshape(data.n_occasions, -1).all(axis=1)
    elif structure.kronecker:
        names, empty = data.items, np.zeros(data.n_items, bool)
    first, second = np.triu_indices(len(names), 1)
    pairs = np.zeros((*fit.moments.weights.shape, len(first)))
    if structure.correlated:
        form = fit.moments.correlations
        pairs = (form.items if between == "items" else list(form)[1])[
            ..., pair_numbers(len(names))[first, second]
        ]
    pairs[..., empty[first] | empty[second]] = np.nan
    return pairs, names


def correlations(fit: MixtureFit, between: str, ci_prob: float) -> pd.DataFrame:
    draws, names = correlation_draws(fit, between)
    first, second = np.triu_indices(len(names), 1)
    summaries = [summarise(of_class, ci_prob) for of_class in draws.swapaxes(0, 1)]
    way = between.removesuffix("s")
    pairs = {way: [names[i] for i in first], f"{way}_2": [names[i] for i in second]}
    return labelled(np.array(summaries), component=down(fit.n_components), **pairs)


def relative_entropy(probabilities: np.ndarray, frequencies: np.ndarray) -> float:
    """Return 1 less the mean entropy of class probabilities over its maximum; 1 for a single class."""
    if probabilities.shape[1] == 1:
        return 1.0
    doubt = np.average(entr(probabilities).sum(axis=1), weights=frequencies)
    return float(1 - doubt / np.log(probabilities.shape[1]))


def entropy(fit: MixtureFit) -> float:
    return relative_entropy(fitted_classes(fit)[0], row_frequencies(fit.data))


def average_probabilities(fit: MixtureFit) -> pd.DataFrame:
    (probabilities, assigned), size = fitted_classes(fit), fit.n_components
    weighted = probabilities.T * row_frequencies(fit.data)  # zero for those in no class
    sums = pd.DataFrame(
        np.transpose([np.bincount(assigned.clip(0), column, size) for column in weighted]),
        pd.RangeIndex(size, name="assigned"),
        pd.RangeIndex(size, name="component"),
    )
    return sums.div(sums.sum(axis=1), axis=0)


def odds_ratios(fit: MixtureFit, reference: int, ci_prob: float) -> pd.DataFrame:
    if "covariate_effects" not in fit._reported:
        raise InputError("Odds ratios need covariates and two or more components. Fit with covariates=.")
    effects = np.pad(stacked(fit, "covariate_effects"), ((0, 0), (1, 0), (0, 0)))
    others = np.delete(np.arange(fit.n_components), reference)
    log_odds = summarise(effects[:, others] - effects[:, [reference]], ci_prob)
    table = labelled(log_odds, component=others[:, None], covariate=fit.model.coding.columns)
    with np.errstate(over="ignore"):  # a covariate in tiny units
        ratios = np.exp(table[["mean", "lower", "upper"]]).rename(columns={"mean": "odds_ratio"})
    return ratios.assign(log_odds=table["mean"], log_odds_sd=table["sd"])


def separation(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    data, weights, means = fit.data, stacked(fit, "weights")[:, None], fit.moments.means
    shape = (-1, data.n_occasions, data.n_items)
    answered = ~empty_variables(data)
    between = (weights @ (means - weights @ means) ** 2 * answered).reshape(shape)
    total = between + (weights @ fit.moments.sds**2 * answered).reshape(shape)
    ways = [("item", data.items, 1)] + ([("occasion", data.occasions, 2)] if data.occasions else [])
    return pd.concat(
        labelled(
            summarise(between.sum(axis) / np.where(total.any(axis), total.sum(axis), np.nan), ci_prob),
            way=way,
            name=names,
        )
        for way, names, axis in ways
    )
