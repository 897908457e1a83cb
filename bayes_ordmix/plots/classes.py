"""What the classes are like."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import PercentFormatter

from ..data.description import empty_variables
from ..data.scale import CONTINUOUS, NOMINAL
from ..errors import InputError
from ..options import check_choice, check_count
from ..results import tables
from ..results.intervals import summarise
from ..results.presentation import PresentedFit
from . import style
from .inputs import chosen_variables, class_names

_SCALES = {"answers": "Expected score", "latent": "Latent mean in SDs"}
_BAR_WIDTH, _BAR_HEIGHT = 0.92, 0.8


def _mean_draws(fit: PresentedFit, scale: str) -> np.ndarray:
    check_choice("scale", scale, tuple(_SCALES))
    return tables.score_draws(fit) if scale == "answers" else tables.mean_draws(fit)


def _with_interval(quantity: str, ci_prob: float) -> str:
    return f"{quantity}, with {100 * ci_prob:g}% interval"


def profiles(
    fit: PresentedFit,
    *,
    scale: str | None = None,
    items: Any = None,
    ci_prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Plot each class's mean on each item, with intervals.

    Parameters
    ----------
    fit : BayesianFit
    scale : {"answers", "latent"}
        Expected scores, or latent means, which compare better across items of different lengths. The latter
        are the default if any item is continuous.
    items : list of str, optional
        The items to show, in this order; all by default.
    ci_prob : float
    ax : Axes, optional
    """
    scale = scale or ("latent" if fit.structure.continuous else "answers")
    with_means = [item for item, kind in fit.observations.kinds.items() if kind != NOMINAL]
    places, labels = chosen_variables(fit.observations, with_means if items is None else items)
    summaries = summarise(_mean_draws(fit, scale)[..., places], ci_prob)
    ax = style.interval_rows(ax, summaries, labels, class_names(fit))
    ax.set_xlabel(_with_interval(_SCALES[scale], ci_prob))
    return ax


def trajectories(
    fit: PresentedFit,
    *,
    scale: str = "answers",
    items: Any = None,
    ci_prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Plot each class's mean over the occasions, averaged over `items`; options as in `profiles`.

    An item that nobody answered on some occasion is left out of a mean with others.
    """
    data, occasions = fit.observations, fit.observations.occasions
    if occasions is None:
        raise InputError(
            "Trajectories need persons who stay in a class over occasions. Use plots.profiles or plots.flows."
        )
    places = np.reshape(chosen_variables(data, items)[0], (-1, len(occasions)))
    # A mean over other items on each occasion would show a change where there is none.
    empty = empty_variables(data)[places]
    comparable = (empty == empty.all(axis=0)).all(axis=1)
    places = places[comparable] if comparable.any() else places
    summaries = summarise(_mean_draws(fit, scale)[..., places].mean(axis=2), ci_prob)
    ax = style.canvas(ax, 7, max(3.4, 1 + 0.23 * fit.n_components))
    steps, handles = np.arange(len(occasions)), []
    for k, (summary, shift) in enumerate(zip(summaries, style.offsets(len(summaries), 0.15), strict=True)):
        look = style.series_style(k)
        ax.vlines(steps + shift, summary[:, 2], summary[:, 3], color=look["color"])
        handles += ax.plot(steps + shift, summary[:, 0], **look)
    shown = steps[:: -(-len(steps) // 20)]
    names = [style.plain(occasions[step]) for step in shown]
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 40 else {}
    ax.set_xticks(shown, names, **slant)
    title = style.item_names(data)[places[0, 0]] if len(places) == 1 else f"Mean of {len(places)} items"
    ax.set(title=title, xlabel="Occasion", ylabel=_with_interval(_SCALES[scale], ci_prob))
    style.side_legend(ax, handles, class_names(fit))
    return ax


def response_probabilities(fit: PresentedFit, *, items: Any = None, ax: Axes | None = None) -> Axes:
    """Plot the probability of each answer as stacked bars: a row per item, and a column per class."""
    answered = [item for item, kind in fit.observations.kinds.items() if kind != CONTINUOUS]
    places, labels = chosen_variables(fit.observations, answered if items is None else items)
    means = [draws.mean(axis=0) for draws in tables.category_probabilities(fit)]
    bars, colours = [], []
    for row, place in enumerate(places):
        top, bottom = row - _BAR_HEIGHT / 2, row + _BAR_HEIGHT / 2
        for k, shares in enumerate([] if np.isnan(means[place]).any() else means[place]):
            ends = k + _BAR_WIDTH * (np.append(0, shares.cumsum()) - 0.5)
            bars += [
                [(left, top), (right, top), (right, bottom), (left, bottom)] for left, right in pairwise(ends)
            ]
            colours += list(style.category_colours(len(shares)))
    size = fit.n_components
    ax = style.canvas(ax, 2 + np.clip(1.5 * size, 4, 9), max(3, 1.3 + 0.28 * len(labels)), labels)
    ax.add_collection(PolyCollection(bars, facecolors=colours, edgecolors="white", linewidths=0.3))
    style.label_rows(ax, labels)
    names = [name.replace(" (", "\n(") for name in class_names(fit)]
    ax.set_xticks(
        range(size), names if size <= 8 else [name.removeprefix(f"{fit.unit.title()} ") for name in names]
    )
    ax.set(xlim=(-0.5, size - 0.5), xlabel=f"Probability of each answer, by {fit.unit}")
    scales = list(fit.observations.categories.values())
    style.category_legend(ax, [scales[place % len(scales)] for place in places])
    return ax


def correlations(
    fit: PresentedFit, component: int = 0, *, between: str = "items", ax: Axes | None = None
) -> Axes:
    """Plot one class's latent correlations, between "items" or a three-way fit's "occasions"."""
    component = check_count("component", component, 0, fit.n_components - 1)
    draws, names = tables.correlation_draws(fit, between)
    if between == "occasions":
        labels = [style.plain(name) for name in names]
    else:
        labels = (
            style.item_names(fit.observations)
            if fit.model.structure.kronecker
            else style.variable_names(fit.observations)
        )
    values = draws[:, component].mean(axis=0)
    ax = style.pair_matrix(ax, values, labels, "Latent correlation", cmap="RdBu_r", vmin=-1, vmax=1)
    ax.set_title(class_names(fit)[component] if fit.structure.differs_in_correlations else "Every class")
    return ax


def factor_loadings(fit: PresentedFit, *, ci_prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """Plot each item's standardised loadings, with intervals. Those that are fixed at zero are left out."""
    names, labels = (
        fit.model.factor_names,
        style.item_names(fit.observations) if fit.model.three_way else style.variable_names(fit.observations),
    )
    summaries = fit.factor_loadings(ci_prob=ci_prob).to_numpy().reshape(len(labels), len(names), -1)
    shown = np.where(fit.model.structure.free_loadings[..., None], summaries, np.nan).swapaxes(0, 1)
    series = [style.plain(name) if fit.model.structure.scales else f"Factor {name}" for name in names]
    ax = style.interval_rows(ax, shown, labels, series)
    ax.axvline(0, color="0.3", linewidth=0.8, zorder=1)
    ax.set_xlabel(_with_interval("Standardised loading", ci_prob))
    return ax


def separation(fit: PresentedFit, *, ci_prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """Plot the share of each item's, and each occasion's, latent variance that lies between classes."""
    labels = style.item_names(fit.observations) + [
        f"Occasion {style.plain(when)}" for when in fit.observations.occasions or []
    ]
    ax = style.interval_rows(ax, fit.separation(ci_prob=ci_prob).to_numpy()[None], labels)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlim=(0, None), xlabel=_with_interval("Variance between classes", ci_prob))
    return ax
