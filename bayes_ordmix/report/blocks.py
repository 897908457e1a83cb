"""The tables and figures of a page, as plain records that the template escapes and lays out."""

import warnings
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from matplotlib import rc_context

from ..plots.style import unsized_axes

MOST_ROWS = 300
_FOLDED_FROM = 31  # rows
_HEADINGS: dict[Any, str] = {
    "component": "class",
    "component_2": "other class",
    "from_component": "from",
    "n_components": "K",
}


@dataclass(frozen=True)
class Table:
    """Cells as text. The first `n_labels` of each row name it."""

    kind: ClassVar[str] = "table"
    caption: str
    headings: list[str]
    rows: list[list[str]]
    n_labels: int
    n_rows: int
    marked: int | None

    @property
    def folded(self) -> bool:
        return self.n_rows >= _FOLDED_FROM and self.marked is None


@dataclass(frozen=True)
class Picture:
    """An SVG image in base 64."""

    kind: ClassVar[str] = "picture"
    caption: str
    image: str


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str


type Block = Table | Picture | Paragraph


def _cell(value: Any, digits: int) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else ""
    if isinstance(value, float | np.floating):
        return f"{value:z,.{digits}f}" if abs(float(value)) < 1e12 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def table(caption: str, frame: pd.DataFrame, digits: int = 2, marked: int | None = None) -> Table:
    """Round a table for reading, and cut it to `MOST_ROWS`; `marked` is the position of a row to stress."""
    shown, names = frame.iloc[:MOST_ROWS], frame.index.names
    labels = shown.index.to_frame().to_numpy(object)
    rows = [
        [
            *(
                _cell(each, digits) if isinstance(each, bool | np.bool_) or pd.isna(each) else str(each)
                for each in label
            ),
            *(_cell(value, digits) for value in values),
        ]
        for label, values in zip(labels, shown.itertuples(index=False), strict=True)
    ]
    headings = [_HEADINGS.get(name, str(name or "")) for name in (*names, *frame.columns)]
    return Table(
        caption, [heading.replace("_", " ") for heading in headings], rows, len(names), len(frame), marked
    )


def with_intervals(frame: pd.DataFrame, estimate: str = "mean", digits: int = 2) -> pd.Series:
    """Return each row as "estimate [lower, upper]"."""
    cells = [
        "{} [{}, {}]".format(*(_cell(value, digits) for value in row)) if pd.notna(row[0]) else "no answers"
        for row in frame[[estimate, "lower", "upper"]].to_numpy()
    ]
    return pd.Series(cells, frame.index, name="estimate")


def by_class(caption: str, frame: pd.DataFrame, titles: dict[Any, str], estimate: str, digits: int) -> Table:
    """Lay a table whose first level is the component out with a column per class."""
    classes = frame.index.unique("component")
    size = len(frame) // len(classes)
    parts = [frame.iloc[place * size : (place + 1) * size].iloc[:MOST_ROWS] for place in range(len(classes))]
    columns = {
        titles[k]: with_intervals(part, estimate, digits).to_numpy()
        for k, part in zip(classes, parts, strict=True)
    }
    wide = table(caption, pd.DataFrame(columns, parts[0].index.droplevel("component")))
    return replace(wide, n_rows=size)


def picture(caption: str, plot: Callable[..., Any], *arguments: Any, **options: Any) -> Picture:
    """Draw a plot off screen. Its text stays text, so the browser supplies any script's glyphs."""
    image = BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        ax = plot(*arguments, ax=unsized_axes(), **options)
        ax.figure.savefig(image, format="svg", metadata={"Date": None})
    return Picture(caption, b64encode(image.getvalue()).decode())
