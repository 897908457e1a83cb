"""How sure the classification is, and how well the model reproduces the answers."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..data.design import row_frequencies
from ..results.presentation import PresentedFit
from ..results.tables import fitted_classes
from . import style
from .inputs import by_variable, chosen_variables, class_names

_LARGE_RESIDUAL = 4.0  # the colour scale reaches at least this far, so that a good fit looks pale


def certainty(fit: PresentedFit, *, ax: Axes | None = None) -> Axes:
    """Plot, for the persons assigned to each class, the spread of their probability of being in it."""
    probabilities, frequencies = fitted_classes(fit)[0], row_frequencies(fit.observations)
    assigned, labels = probabilities.argmax(axis=1), class_names(fit)
    ax = style.canvas(ax, 6, 1.4 + 0.35 * len(labels), labels)
    for k in np.unique(assigned[frequencies > 0]):
        members, colour = assigned == k, style.series_style(k)["color"]
        low, first, median, third, high = np.quantile(
            probabilities[members, k],
            (0.05, 0.25, 0.5, 0.75, 0.95),
            weights=frequencies[members],
            method="inverted_cdf",
        )
        ax.hlines([k, k], [low, first], [high, third], color=colour, linewidth=[1.3, 8])
        ax.plot(median, k, "o", color="black", markerfacecolor="white")
    style.label_rows(ax, labels)
    ax.set(
        xlim=(0, 1.02),
        xlabel="Probability of the assigned class: median, middle 50% and 90%",
        title=f"Relative entropy {fit.entropy():.2f}",
    )
    return ax


def item_checks(
    fit: PresentedFit, *, items: Any = None, ci_prob: float = 0.9, ax: Axes | None = None
) -> Axes:
    """Plot each answer's observed share less the predicted one, over its predictive interval."""
    places, labels = chosen_variables(fit.observations, items)
    table = fit.item_checks(ci_prob=ci_prob)
    gaps = by_variable(
        fit.observations, 100 * table[["observed", "lower", "upper"]].sub(table["mean"], axis=0).T.to_numpy()
    )
    row_height = np.clip(0.075 * max(gaps[place].shape[1] for place in places), 0.28, 0.6)
    ax = style.canvas(ax, 6.5, max(3, 1.3 + row_height * len(labels)), labels)
    sizes = [gaps[place].shape[1] for place in places]
    rows = np.concatenate([row + style.offsets(size, 0.8) for row, size in enumerate(sizes)])
    observed, lower, upper = np.hstack([gaps[place] for place in places])
    ax.hlines(rows, lower, upper, color="0.72", linewidth=2, zorder=1)
    ax.axvline(0, color="0.3", linewidth=0.8, zorder=1)
    colours = np.vstack([style.category_colours(size) for size in sizes])
    ax.scatter(observed, rows, 20, colours, edgecolors="black", linewidths=0.4, zorder=2)
    style.label_rows(ax, labels)
    ax.set_xlabel(
        f"Observed less predicted, in percentage points\n(grey: {100 * ci_prob:g}% predictive interval)"
    )
    scales = list(fit.observations.categories.values())
    style.category_legend(ax, [scales[place % len(scales)] for place in places])
    return ax


def bivariate_residuals(
    fit: PresentedFit, *, table: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """Plot each pair's bivariate residual; `table` is ``fit.bivariate_residuals()``, if that is at hand."""
    values = (fit.bivariate_residuals() if table is None else table)["residual"].to_numpy()
    top = max(_LARGE_RESIDUAL, np.quantile(np.append(values[np.isfinite(values)], 0), 0.99))
    key = "Bivariate residual (X² per degree of freedom)"
    return style.pair_matrix(
        ax, values, style.variable_names(fit.observations), key, cmap="Oranges", vmin=0, vmax=top
    )
