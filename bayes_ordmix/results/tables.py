"""The tables of a latent class paper. `PresentedFit` documents them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr, ndtr

from ..core.correlations import pair_numbers
from ..core.nominal import tilted_shares
from ..data import OrdinalData
from ..data.description import empty_variables
from ..data.design import row_frequencies
from ..data.scale import CONTINUOUS, NOMINAL, ORDINAL
from ..errors import InputError
from ..kernels.style import NODES, SHARES
from ..options import check_choice
from .base import likeliest
from .intervals import labelled, summarise
from .mixture_fit import MixtureFit
from .reported import joined_chains


def stacked(fit: MixtureFit, name: str) -> np.ndarray:
    """Return a posterior variable with its chains end to end."""
    return joined_chains(fit._reported, name)


def fitted_classes(fit: MixtureFit) -> tuple[np.ndarray, np.ndarray]:
    """Return the fitted persons' class probabilities and likeliest classes, with no word on convergence."""
    probabilities = fit._in_sample[1].reshape(-1, fit.n_components)
    return probabilities, likeliest(fit.observations, probabilities)


def of_kind(data: OrdinalData, *kinds: str) -> np.ndarray:
    """Return which variables are of these kinds."""
    return np.tile([kind in kinds for kind in data.kinds.values()], data.n_occasions)


def mean_draws(fit: MixtureFit) -> np.ndarray:
    """Return the latent means, as (draws, K, variables); NaN for nominal items and where nobody answered."""
    return np.where(
        empty_variables(fit.observations) | of_kind(fit.observations, NOMINAL), np.nan, fit.moments.means
    )


def probabilities_at_style(fit: MixtureFit, style: float) -> Iterator[np.ndarray]:
    """Yield each variable's response probabilities in the model's classes, for persons of one style."""
    mixtures, sds = fit.mixtures, fit.mixtures.sds
    by_item = np.split(mixtures.thresholds, np.cumsum(mixtures.n_cuts)[:-1], axis=1)
    means = np.where(empty_variables(fit.observations), np.nan, mixtures.means)
    nominal, ordinal = fit.model.structure.nominal, of_kind(fit.observations, ORDINAL)
    for variable in range(sds.shape[2]):
        edges = (by_item[variable % len(by_item)][:, None] - means[..., variable, None]) / sds[
            ..., variable, None
        ]
        if mixtures.tilts is not None and (item := variable % len(by_item)) in nominal:
            padded = np.pad(edges, ((0, 0), (0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
            yield tilted_shares(padded, mixtures.tilts[:, :, nominal.index(item), : edges.shape[2] + 1])
            continue
        if mixtures.style is not None and style and ordinal[variable]:
            (stretch, shift), centres = (
                style * mixtures.style.T[..., None, None],
                edges.mean(2, keepdims=True),
            )
            edges = centres + np.exp(-stretch) * (edges - centres) - shift
        if mixtures.trait is not None:
            edges = edges / np.sqrt(1 + mixtures.trait[:, variable, None, None] ** 2)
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
    table = labelled(summarise(stacked(fit, "weights"), ci_prob), component=fit.labels)
    assigned = np.bincount(fitted_classes(fit)[1] + 1, fit.observations.counts, fit.n_components + 1)[1:]
    return table.assign(assigned=assigned.astype(np.int64))


def response_probabilities(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    summaries = np.concatenate([summarise(values, ci_prob) for values in category_probabilities(fit)], axis=1)
    table = labelled(summaries, component=fit.labels[:, None], **category_levels(fit.observations))
    return _without(table, fit.observations, CONTINUOUS)


def _without(table: pd.DataFrame, data: OrdinalData, *kinds: str) -> pd.DataFrame:
    items = [item for item, kind in data.kinds.items() if kind in kinds]
    return table[~table.index.isin(items, level="item")]


def _in_own_units(fit: MixtureFit, variable: int | np.integer) -> tuple[np.ndarray, np.ndarray]:
    """Return a continuous variable's means and SDs, as (draws, K); the SDs include the width of a value."""
    moments, scale = (
        fit.moments,
        fit.observations._scales[fit.observations.items[variable % fit.observations.n_items]],
    )
    last = np.cumsum(moments.n_cuts)[variable % len(moments.n_cuts)]
    low, high = moments.thresholds[:, last - 2 : last].T[..., None]
    unit = np.ptp(scale.anchors) / (high - low) + np.where(
        empty_variables(fit.observations)[variable], np.nan, 0
    )
    sds = np.hypot(unit * moments.sds[..., variable], scale.width / np.sqrt(12))
    return scale.anchors[0] + unit * (moments.means[..., variable] - low), sds


def measurement_sds(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    if not (measured := of_kind(fit.observations, CONTINUOUS)).any():
        raise InputError("These data have no continuous items. Name them in continuous=.")
    sds = np.full(fit.moments.sds.shape, np.nan)
    sds[..., measured] = np.stack(
        [_in_own_units(fit, variable)[1] for variable in np.flatnonzero(measured)], axis=2
    )
    return _without(_by_variable(fit, sds, ci_prob), fit.observations, ORDINAL)


def score_draws(fit: MixtureFit) -> np.ndarray:
    """Return the mean answers, as (draws, K, variables)."""
    values = list(fit.observations.category_values.values()) * fit.observations.n_occasions
    scores = [shares @ points for shares, points in zip(category_probabilities(fit), values, strict=True)]
    for variable in np.flatnonzero(of_kind(fit.observations, CONTINUOUS)):
        scores[variable] = _in_own_units(fit, variable)[0]
    return np.where(of_kind(fit.observations, NOMINAL), np.nan, np.stack(scores, axis=2))


def expected_scores(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    return _by_variable(fit, score_draws(fit), ci_prob)


def latent_means(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    return _by_variable(fit, mean_draws(fit), ci_prob)


def latent_sds(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    return _by_variable(fit, np.where(empty_variables(fit.observations), np.nan, fit.moments.sds), ci_prob)


def _by_variable(fit: MixtureFit, draws: np.ndarray, ci_prob: float) -> pd.DataFrame:
    table = labelled(
        summarise(draws, ci_prob), component=fit.labels[:, None], **variable_levels(fit.observations)
    )
    return _without(table, fit.observations, NOMINAL)


def correlation_draws(fit: MixtureFit, between: str) -> tuple[np.ndarray, list[Any]]:
    """Return the correlations between items or between occasions, as (draws, K, pairs), and their names.

    The pairs are in the order of `numpy.triu_indices`. Those that nobody answered are NaN.
    """
    structure, data, empty = fit.structure, fit.observations, empty_variables(fit.observations)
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
    return labelled(np.array(summaries), component=fit.labels[:, None], **pairs)


def relative_entropy(probabilities: np.ndarray, frequencies: np.ndarray) -> float:
    """Return 1 less the mean entropy of class probabilities over its maximum; 1 for a single class."""
    if probabilities.shape[1] == 1:
        return 1.0
    doubt = np.average(entr(probabilities).sum(axis=1), weights=frequencies)
    return float(1 - doubt / np.log(probabilities.shape[1]))


def entropy(fit: MixtureFit) -> float:
    return relative_entropy(fitted_classes(fit)[0], row_frequencies(fit.observations))


def assignment_probabilities(probabilities: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Return the mean probabilities of those likeliest to be in each class; NaN if there are none."""
    assigned = probabilities.argmax(axis=1)
    sums = np.transpose(
        [np.bincount(assigned, column, probabilities.shape[1]) for column in probabilities.T * frequencies]
    )
    return sums / np.where(sums.any(axis=1), sums.sum(axis=1), np.nan)[:, None]


def average_probabilities(fit: MixtureFit) -> pd.DataFrame:
    averages = assignment_probabilities(fitted_classes(fit)[0], row_frequencies(fit.observations))
    return pd.DataFrame(averages, fit._index("assigned"), fit._index("component"))


def odds_ratios(fit: MixtureFit, reference: int, ci_prob: float) -> pd.DataFrame:
    if "covariate_effects" not in fit._reported:
        raise InputError("Odds ratios need covariates and two or more components. Fit with covariates=.")
    effects = np.pad(stacked(fit, "covariate_effects"), ((0, 0), (1, 0), (0, 0)))
    others = np.delete(np.arange(fit.n_components), reference)
    log_odds = summarise(effects[:, others] - effects[:, [reference]], ci_prob)
    return odds_table(log_odds, fit.labels[others], fit.model.coding.columns)


def odds_table(log_odds: np.ndarray, components: np.ndarray, columns: list[str]) -> pd.DataFrame:
    """Lay out summaries of shape (components, columns, 4)."""
    return as_odds(labelled(log_odds, component=components[:, None], covariate=columns))


def as_odds(table: pd.DataFrame) -> pd.DataFrame:
    with np.errstate(over="ignore"):  # a covariate in tiny units
        ratios = np.exp(table[["mean", "lower", "upper"]]).rename(columns={"mean": "odds_ratio"})
    return ratios.assign(log_odds=table["mean"], log_odds_sd=table["sd"])


def separation(fit: MixtureFit, ci_prob: float) -> pd.DataFrame:
    data, weights, means = fit.observations, stacked(fit, "weights")[:, None], fit.moments.means
    shape = (-1, data.n_occasions, data.n_items)
    answered = ~empty_variables(data)
    between = (weights @ (means - weights @ means) ** 2 * answered).reshape(shape)
    total = between + (weights @ fit.moments.sds**2 * answered).reshape(shape)
    ways = [("item", data.items, 1)] + ([("occasion", data.occasions, 2)] if data.occasions else [])
    for variable, shares in enumerate(category_probabilities(fit) if fit.model.structure.nominal else ()):
        if of_kind(data, NOMINAL)[variable]:  # Goodman and Kruskal's tau
            overall, cell = (weights @ shares)[:, 0], (slice(None), *divmod(variable, data.n_items))
            between[cell] = (weights @ (shares - overall[:, None]) ** 2)[:, 0].sum(axis=1) / (
                1 - (overall**2).sum(axis=1)
            )
    return pd.concat(
        labelled(
            summarise(between.sum(axis) / np.where(total.any(axis), total.sum(axis), np.nan), ci_prob),
            way=way,
            name=names,
        )
        for way, names, axis in ways
    )
