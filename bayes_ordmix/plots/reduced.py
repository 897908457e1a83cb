"""A three-way fit's reduced space."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..errors import InputError
from ..options import check_choice
from ..results.presentation import PresentedFit
from ..results.subsample import subsample
from ..results.tables import fitted_classes, stacked
from . import style
from .inputs import class_names

MOST_POINTS = 2000


def loadings(fit: PresentedFit, way: str = "item", *, ci_prob: float = 0.9, ax: Axes | None = None) -> Axes:
    """Plot the "item" or the "occasion" loadings, with intervals; anchors are exactly 0 or 1."""
    check_choice("way", way, ("item", "occasion"))
    table = fit.loadings(ci_prob=ci_prob)
    occasions = [style.plain(when) for when in fit.data.occasions or []]
    labels = style.item_names(fit.data) if way == "item" else occasions
    values = table.to_numpy()[table.index.get_level_values("way") == way]
    summaries = values.reshape(len(labels), -1, values.shape[1]).swapaxes(0, 1)
    ax = style.interval_rows(ax, summaries, labels, [f"Factor {q}" for q in range(len(summaries))])
    ax.axvline(0, color="0.3", linewidth=0.8, zorder=1)
    ax.set_xlabel(f"{way.capitalize()} loading, with {100 * ci_prob:g}% interval")
    return ax


def persons(
    fit: PresentedFit, factors: Sequence[tuple[int, int]] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot up to 2,000 persons in the reduced space, by likeliest class, with the classes' scores.

    Parameters
    ----------
    fit : BayesianFit
    factors : list of (item factor, occasion factor), optional
        One or two axes; by default the two along which the classes differ most. With one, each class
        gets a row.
    ax : Axes, optional
    """
    rows, data = subsample(fit.data, MOST_POINTS)
    assigned = fitted_classes(fit)[1][rows]
    positions, assigned = fit.positions(data)[assigned >= 0], assigned[assigned >= 0]
    scores = stacked(fit, "scores").mean(axis=0).reshape(fit.n_components, -1)
    available = positions.columns.tolist()
    if factors is None:
        shown = sorted(np.argsort(-scores[assigned].var(axis=0) / positions.to_numpy().var(axis=0))[:2])
    elif len(factors) in (1, 2) and all(factor in available for factor in factors):
        shown = [available.index(factor) for factor in factors]
    else:
        raise InputError(f"factors={factors!r} cannot be plotted. Give a list of one or two of {available}.")
    points, centres, names = positions.to_numpy()[:, shown], scores[:, shown], class_names(fit)
    ax = style.canvas(ax, 7.5, 5.5)
    if len(shown) == 1:
        points = np.column_stack(
            [points, assigned + np.random.default_rng(0).uniform(-0.3, 0.3, len(points))]
        )
        centres = np.column_stack([centres, range(len(centres))])
        style.label_rows(ax, names)
    handles = []
    for k, centre in enumerate(centres):
        look = style.series_style(k, linestyle="none", markersize=3.5)
        ax.plot(*points[assigned == k].T, **look, alpha=0.45, markeredgewidth=0.5)
        edge = "black" if look["markerfacecolor"] == look["color"] else look["color"]
        look["markersize"] = 11
        handles += ax.plot(*centre, **look, markeredgecolor=edge, zorder=3)
    for axis, place in zip((ax.xaxis, ax.yaxis), shown, strict=False):
        axis.set_label_text("Item factor {}, occasion factor {}".format(*available[place]))
    style.side_legend(ax, handles, names)
    return ax
