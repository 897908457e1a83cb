"""What a plot is asked to show."""

from typing import Any

import numpy as np

from ..data import OrdinalData
from ..data.layout import as_names
from ..data.messages import listing
from ..errors import InputError
from ..results.presentation import PresentedFit
from ..results.tables import stacked
from .style import plain, variable_names


def chosen_variables(data: OrdinalData, items: Any) -> tuple[list[int], list[str]]:
    """Return the positions and labels of these items' variables, each item's occasions together."""
    names = data.items if items is None else as_names(items)
    if not names or set(names) - set(data.items):
        unknown = [name for name in names if name not in data.items]
        raise InputError(f"items=[{listing(unknown)}] cannot be plotted. Choose among {listing(data.items)}.")
    places = [
        when * data.n_items + data.items.index(name) for name in names for when in range(data.n_occasions)
    ]
    labels = variable_names(data)
    return places, [labels[place] for place in places]


def by_variable(data: OrdinalData, values: np.ndarray) -> list[np.ndarray]:
    """Split a last axis that runs over every category of every variable."""
    return np.split(values, np.tile(data.n_categories, data.n_occasions).cumsum()[:-1], axis=-1)


def class_names(fit: PresentedFit) -> list[str]:
    shares = stacked(fit, "weights").mean(axis=0)
    return [f"{plain(title)} ({share:.0%})" for title, share in zip(fit.titles, shares, strict=True)]
