"""The figures of a study. Each averages over the factors that it does not show."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from bayes_ordmix.errors import InputError
from bayes_ordmix.files import replacing
from bayes_ordmix.options import check_choice
from bayes_ordmix.study.cell import CONTINUOUS
from bayes_ordmix.study.measures import MEASURES
from bayes_ordmix.study.results import Results

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")  # Okabe and Ito
CATEGORIES_LABEL = "Categories (ct: continuous)"
HEAT_MAPS = ("accuracy", "mean_error", "variance_error", "covariance_error")
PANELS_PER_ROW = 3


def plot_accuracy(results: Results) -> Figure:
    """Accuracy against categories, a curve per number of items, in panels of K (rows) and divergence.

    Several estimators differ in line style.
    """
    sizes, divergences, items, scales, estimators = (
        _levels(results, name) for name in ("n_components", "kl", "n_items", "n_categories", "estimator")
    )
    colours = dict(zip(items, colormaps["viridis"](np.linspace(0.85, 0, len(items))), strict=True))
    styles = {name: (0, (6 / i, 1.5) if i else ()) for i, name in enumerate(estimators)}
    figure = _figure(max(3.3 * len(divergences), 4.5) + 1.4, max(2.4 * len(sizes), 3) + 0.7, results)
    axes = figure.subplots(len(sizes), len(divergences), sharex=True, sharey=True, squeeze=False)
    for (row, column), ax in np.ndenumerate(axes):
        ax.set(title=f"K = {sizes[row]}, KL = {divergences[column]:g}", ylim=(-0.04, 1.04))
        _label_scales(ax, scales)
    curve_factors = ["n_components", "kl", "n_items"]
    accuracy = results.summary([*curve_factors, "n_categories"])["accuracy"].dropna().reset_index()
    for (size, kl, n_items, name), curve in accuracy.groupby([*curve_factors, "estimator"], observed=True):
        positions = [scales.index(level) for level in curve["n_categories"]]
        ax = axes[sizes.index(size), divergences.index(kl)]
        ax.plot(positions, curve["accuracy"], ".", color=colours[n_items], linestyle=styles[name])
    handles = [Line2D([], [], color=colour, label=f"{n_items} items") for n_items, colour in colours.items()]
    handles += [Line2D([], [], color="0.3", linestyle=style, label=_plain(n)) for n, style in styles.items()]
    figure.legend(handles=handles, loc="outside right center", frameon=False)
    figure.supxlabel(CATEGORIES_LABEL)
    figure.supylabel(MEASURES["accuracy"])
    return figure


def plot_components(results: Results) -> Figure:
    """Box plots of the estimated number of components against categories, a panel per number of items."""
    items, scales, estimators = (_levels(results, name) for name in ("n_items", "n_categories", "estimator"))
    figure, axes = _panels(len(items), max(3.3, 0.17 * len(scales) * len(estimators)), 2.5, results)
    width = 0.8 / len(estimators)
    fitted = results.replicates.dropna(subset="estimated_components")
    for (n_items, scale, name), rows in fitted.groupby(
        ["n_items", "n_categories", "estimator"], observed=True
    ):
        index = estimators.index(name)
        line = {"color": COLOURS[index % len(COLOURS)]}
        axes[items.index(n_items)].boxplot(
            rows["estimated_components"],
            positions=[scales.index(scale) - 0.4 + width * (index + 0.5)],
            widths=0.8 * width,
            manage_ticks=False,
            showcaps=False,
            boxprops=line,
            whiskerprops=line,
            medianprops=line | {"linewidth": 3},
            flierprops={"marker": ".", "markersize": 3, "markeredgecolor": line["color"]},
        )
    for ax, n_items in zip(axes, items, strict=True):
        for size in _levels(results, "n_components"):
            ax.axhline(size, color="0.6", linestyle=":", zorder=0)
        ax.set(title=f"{n_items} items")
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        _label_scales(ax, scales)
    _estimator_legend(figure, estimators)
    figure.supxlabel(CATEGORIES_LABEL)
    figure.supylabel("Estimated K (dotted: true)")
    return figure


def plot_heat_map(results: Results, measure: str = "accuracy") -> Figure:
    """A measure over items × categories, with the estimators side by side on one colour scale.

    "n.i." marks squares that are not identified, and a star those that leave out such cells.
    Other squares without a value are grey.
    """
    check_choice("measure", measure, MEASURES)
    items, scales, estimators = (_levels(results, name) for name in ("n_items", "n_categories", "estimator"))
    table = results.summary(["n_items", "n_categories"])
    is_error = measure.endswith("_error")
    top = table[measure].max() if is_error else max(1, table[measure].max())
    colours = colormaps["viridis_r" if is_error else "viridis"].with_extremes(bad="0.92")
    figure, axes = _panels(len(estimators), 0.48 * len(scales) + 1, 0.32 * len(items) + 0.8, results)
    for ax, name in zip(axes, estimators, strict=True):
        squares = table.xs(name, level="estimator").reindex(pd.MultiIndex.from_product([items, scales]))
        values = squares[measure].to_numpy().reshape(len(items), -1)
        unidentified = squares["not_identified"].to_numpy().reshape(values.shape) > 0
        image = ax.imshow(values, cmap=colours, vmin=0, vmax=top, origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(values):
            mark = unidentified[row, column]
            text = "n.i." * int(mark) if np.isnan(value) else f"{value:.{2 + is_error}f}" + "*" * int(mark)
            is_dark = np.dot(colours(image.norm(value))[:3], (0.3, 0.6, 0.1)) < 0.5
            ax.text(
                column, row, text, ha="center", va="center", size=8, color="white" if is_dark else "black"
            )
        ax.set_title(_plain(name))
        ax.set_yticks(range(len(items)), items)
        _label_scales(ax, scales)
    figure.colorbar(image, ax=axes)
    figure.suptitle(f"{MEASURES[measure]}\n{figure.get_suptitle()}".strip())
    figure.supxlabel(CATEGORIES_LABEL)
    figure.supylabel("Items")
    return figure


def plot_error_by_size(results: Results, measure: str = "mean_error") -> Figure:
    """An error against the number of persons, on log scales, a panel per number of categories."""
    check_choice("measure", measure, MEASURES)
    scales, estimators, sizes = (
        _levels(results, name) for name in ("n_categories", "estimator", "n_persons")
    )
    errors = results.summary(["n_categories", "n_persons"])[measure].dropna().reset_index()
    figure, axes = _panels(len(scales), 3.2, 2.9, results)
    for (scale, name), curve in errors.groupby(["n_categories", "estimator"], observed=True):
        colour = COLOURS[estimators.index(name) % len(COLOURS)]
        axes[scales.index(scale)].loglog(curve["n_persons"], curve[measure], "o-", color=colour)
    for ax, scale in zip(axes, scales, strict=True):
        panel = errors[errors["n_categories"] == scale]
        start = panel.loc[panel["n_persons"] == sizes[0], measure].min()
        ax.plot(sizes, start * np.sqrt(sizes[0] / np.array(sizes)), ":", color="0.4")
        ax.set_title(scale if scale == CONTINUOUS else f"{scale} categories")
        ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
        ax.set_xticks([], minor=True)
        ax.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        ax.yaxis.set_major_formatter("{x:g}")
    _estimator_legend(figure, estimators)
    figure.supxlabel("Persons (dotted: 1/√N)")
    figure.supylabel(MEASURES[measure])
    return figure


def save_figures(results: Results, folder: str | Path) -> list[Path]:
    """Write every figure that the results support as a PNG file, per sample size, and return the paths."""
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, figure in _all_figures(results):
        paths.append(folder / f"{name}.png")
        with replacing(paths[-1]) as draft:
            figure.savefig(draft, dpi=120)
    return paths


def _all_figures(results: Results) -> Iterator[tuple[str, Figure]]:
    for size, rows in results.replicates.groupby("n_persons"):
        part = results.where(n_persons=size)
        yield f"accuracy_curves_n{size}", plot_accuracy(part)
        for true in _levels(part, "n_components"):
            yield f"components_k{true}_n{size}", plot_components(part.where(n_components=true))
        for measure in HEAT_MAPS:
            if rows[measure].notna().any():
                yield f"{measure}_map_n{size}", plot_heat_map(part, measure)
    if "n_persons" in results.factors and results.replicates["mean_error"].notna().any():
        yield "mean_error_by_size", plot_error_by_size(results)


def _levels(results: Results, factor: str) -> list:
    if results.replicates.empty:
        raise InputError("The study has no results to draw yet. Run it first.")
    return results.replicates[factor].drop_duplicates().sort_values().tolist()


def _figure(width: float, height: float, results: Results) -> Figure:
    """An empty figure, titled with the main factors that have one level."""
    symbols = {"n_persons": "N", "n_items": "p", "n_components": "K", "kl": "KL"}
    levels = {symbol: _levels(results, factor) for factor, symbol in symbols.items()}
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(", ".join(f"{symbol} = {only[0]:,}" for symbol, only in levels.items() if len(only) == 1))
    return figure


def _panels(count: int, width: float, height: float, results: Results) -> tuple[Figure, list[Axes]]:
    columns = min(count, PANELS_PER_ROW)
    rows = -(-count // columns)
    figure = _figure(columns * width + 1.4, rows * height + 1, results)
    axes = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _label_scales(ax: Axes, scales: list) -> None:
    ax.set_xticks(range(len(scales)), ["ct" if level == CONTINUOUS else str(level) for level in scales])
    ax.set_xlim(-0.5, len(scales) - 0.5)


def _estimator_legend(figure: Figure, estimators: list[str]) -> None:
    handles = [
        Line2D([], [], color=COLOURS[index % len(COLOURS)], linewidth=3, label=_plain(name))
        for index, name in enumerate(estimators)
    ]
    figure.legend(handles=handles, loc="outside right center", frameon=False)


def _plain(name: Any) -> str:
    """A user's name, which Matplotlib must not read as mathematics."""
    return str(name).replace("$", r"\$")
