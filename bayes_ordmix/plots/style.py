"""The colours, labels and layouts that the plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..data import OrdinalData
from ..data.description import empty_variables

# Okabe and Ito's, with grey for yellow. Markers and dashes tell series apart without colour.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
MARKERS = "os^DvPX*"
_LONGEST_LABEL = 48
_MOST_MATRIX_LABELS, _MOST_MATRIX_NUMBERS = 40, 12
_UNSIZED = "bayes_ordmix: to be sized"


def unsized_axes() -> Axes:
    """Return axes outside pyplot, whose figure the plot drawn on them will size."""
    figure = Figure(layout="constrained")
    figure.set_label(_UNSIZED)
    return figure.subplots()


def canvas(ax: Axes | None, width: float, height: float, labels: Sequence[str] = ()) -> Axes:
    """Return the axes to draw on. A figure of our own gets this size, plus room for the row labels."""
    size = width + 0.075 * max(map(len, labels), default=0), height
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    elif isinstance(ax.figure, Figure) and ax.figure.get_label() == _UNSIZED:
        ax.figure.set_size_inches(size)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(label: Any) -> str:
    """Return a user's label on one line, shortened in the middle if long, and never read as mathematics."""
    text, half = " ".join(str(label).split()), _LONGEST_LABEL // 2
    if len(text) > _LONGEST_LABEL:
        text = f"{text[: half - 1]}…{text[-half:]}"
    return text.replace("$", r"\$")


def item_names(data: OrdinalData) -> list[str]:
    """Return whichever tells the items apart once shortened: labels, names or numbered names."""
    labels = [plain(data.item_labels.get(item) or item) for item in data.items]
    names = [plain(item) for item in data.items]
    numbered = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    return next(texts for texts in (labels, names, numbered) if len(set(texts)) == len(texts))


def variable_names(data: OrdinalData) -> list[str]:
    if data.occasions is None:
        return item_names(data)
    names = [f"{item} @ {plain(when)}" for when in data.occasions for item in item_names(data)]
    return [
        f"{name} (no answers)" if empty else name
        for name, empty in zip(names, empty_variables(data), strict=True)
    ]


def series_style(number: int, **changes: Any) -> dict[str, Any]:
    """Return a colour, marker and dash that differ in at least two ways for the first 16 series."""
    lap, place = divmod(number, len(COLOURS))
    return {
        "color": COLOURS[place],
        "marker": MARKERS[(place + 3 * lap) % len(MARKERS)],
        "markerfacecolor": "white" if lap % 2 else COLOURS[place],
        "linestyle": "--" if lap % 2 else "-",
        "markersize": 5,
    } | changes


def offsets(count: int, spread: float = 0.7) -> np.ndarray:
    """Return shifts that keep this many series apart within one row."""
    return (np.arange(count) - (count - 1) / 2) * min(spread / count, 0.18)


def side_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], title: str | None = None) -> None:
    ax.legend(handles, labels, title=title, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)


def label_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Name the rows 0, 1, ... from the top down, and shade every other one."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    for row in range(1, len(labels), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)


def interval_rows(
    ax: Axes | None, summaries: np.ndarray, labels: Sequence[str], series: Sequence[str] = ()
) -> Axes:
    """Draw summaries of shape (series, rows, `COLUMNS`) as points with intervals, a row per label."""
    row_height = max(0.28, 0.075 * len(summaries))
    ax = canvas(ax, 6.5, max(1.2 + row_height * len(labels), 1 + 0.23 * len(series)), labels)
    handles = []
    for number, (summary, shift) in enumerate(zip(summaries, offsets(len(summaries)), strict=True)):
        style, rows = series_style(number, linestyle="none"), np.arange(len(labels)) + shift
        ax.hlines(rows, summary[:, 2], summary[:, 3], color=style["color"], linewidth=1.3)
        handles += ax.plot(summary[:, 0], rows, **style)
    label_rows(ax, labels)
    if series:
        side_legend(ax, handles, series)
    return ax


def category_colours(count: int) -> np.ndarray:
    """Return colours that darken from the lowest category to the highest."""
    return colormaps["viridis"](np.linspace(0.92, 0, count))


def category_legend(ax: Axes, scales: Sequence[Sequence[Any]]) -> None:
    """Name the categories if all items share them, and otherwise the ends of the scale."""
    shared = all(scale == scales[0] for scale in scales) and len(scales[0]) <= 12
    names = [plain(label) for label in scales[0]] if shared else ["lowest", "middle", "highest"]
    side_legend(ax, [Patch(color=colour) for colour in category_colours(len(names))], names, "Answer")


def pair_matrix(ax: Axes | None, values: np.ndarray, labels: Sequence[str], key: str, **colours: Any) -> Axes:
    """Draw a value per pair, given in the order of `numpy.triu_indices`, as a lower triangle.

    Rows are numbered and named; columns carry the numbers only, so that long names stay readable.
    """
    size = len(labels)
    matrix = np.full((size, size), np.nan)
    matrix.T[np.triu_indices(size, 1)] = values
    side = float(np.clip(0.45 * size, 3, 8))
    ax = canvas(ax, side + 1.6, side + 0.6, labels)
    image = ax.imshow(matrix, interpolation="nearest", aspect="auto", **colours)
    ax.figure.colorbar(image, ax=ax, label=key, shrink=0.7)
    shown = range(0, size, -(-size // _MOST_MATRIX_LABELS))
    ax.set_yticks(shown, [f"{labels[row]}  ({row + 1})" for row in shown], fontsize=9)
    ax.set_xticks(shown, [str(row + 1) for row in shown], fontsize=8, rotation=90 * (size > 30))
    if size <= _MOST_MATRIX_NUMBERS:
        for row, column in np.argwhere(np.isfinite(matrix)):
            value = matrix[row, column]
            dark = np.dot(image.cmap(image.norm(value))[:3], (0.3, 0.59, 0.11)) < 0.5
            text = f"{value:.2f}" if value < 10 else f"{value:.3g}"
            ax.text(column, row, text, ha="center", va="center", size=8, color="white" if dark else "black")
    return ax
