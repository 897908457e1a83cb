"""What users are told about their coded data."""

from typing import Any

import numpy as np

from .coded import Coded
from .messages import listing, warn
from .scale import CONTINUOUS, NOMINAL

_ITEMS_IN_REPR = 40


def blank_rows(data: Coded) -> np.ndarray:
    """Which rows have no answer at all."""
    return data.codes.max(axis=1) < 0


def n_blank(data: Coded) -> int:
    """How many persons gave no answer at all."""
    return int(data.counts[blank_rows(data)].sum())


def unclassified(data: Coded) -> str:
    """A sentence on the persons who are in no class, if there are any."""
    return f"In no class, having given no answer: {blank:,} persons." if (blank := n_blank(data)) else ""


def empty_variables(data: Coded) -> np.ndarray:
    """Which variables nobody answered: items that were not asked on an occasion."""
    counted = data.counts > 0 if data.weights is None else data.counts * data.weights > 0
    return data.codes.max(axis=0, where=counted[:, None], initial=-1) < 0


def empty_names(data: Coded) -> list[str]:
    return [name for name, empty in zip(data.variables, empty_variables(data), strict=True) if empty]


def warn_of_empty_variables(data: Coded) -> None:
    if empty := empty_names(data):
        warn(
            f"Nobody answered {listing(empty)} (item@occasion). The tables and plots give no estimate there."
        )


def overview(data: Coded) -> str:
    """Return the sizes, the design, and a line for each item."""
    size = f"OrdinalData: {data.n_persons:,} persons × {data.n_items} items"
    if data.occasions is not None:
        size += f" × {data.n_occasions} occasions ({', '.join(map(str, data.occasions))})"
    notes = [f"{len(data.codes):,} rows with counts"] if (data.counts != 1).any() else []
    notes += ["survey weights"] if data.weights is not None else []
    for name, groups in (("clusters", data.cluster), ("strata", data.strata)):
        notes += [] if groups is None else [f"{len(np.unique(groups)):,} {name}"]
    if blank := n_blank(data):
        notes.append(f"{blank:,} persons with no answer")
    if empty := empty_names(data):
        notes.append(f"nobody answered {listing(empty)}")
    table = data.describe().iloc[:_ITEMS_IN_REPR]
    width = max(map(len, ["item", *table.index]))
    lines = ["; ".join([size, *notes]), f"{'item':<{width}}   answered    missing  categories"]
    for item, order, answered, missing in table.itertuples():
        lines.append(f"{item:<{width}}  {answered:>9,}  {missing:>9,}  {order}")
    if data.n_items > len(table):
        lines.append(f"... and {data.n_items - len(table)} more items: see describe()")
    return "\n".join(lines)


def warn_of_twins(data: Coded) -> None:
    """Warn of items whose answers are identical."""
    by_item = np.ascontiguousarray(data.codes.reshape(-1, data.n_items).T)
    first_with: dict[bytes, str] = {}
    twins = [
        f"{first!r} and {item!r}"
        for item, column in zip(data.items, by_item, strict=True)
        if (first := first_with.setdefault(column.tobytes(), item)) != item
    ]
    if twins:
        warn(
            f"Items {'; '.join(twins)} have identical answers, so the same information counts twice. "
            "Leave one of each pair out of items=."
        )


def item_kinds(data: Coded, flattened: bool) -> dict[str, Any]:
    """Return the places of the continuous and nominal items; if `flattened`, those of such variables."""
    kinds = list(data.kinds.values()) * (data.n_occasions if flattened else 1)
    return {
        name: tuple(place for place, kind in enumerate(kinds) if kind == name)
        for name in (CONTINUOUS, NOMINAL)
    }
