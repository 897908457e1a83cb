"""Panels with a column for each item and occasion, named like ``calm_t1``."""

import re
from collections import Counter
from typing import Any

import pandas as pd

from ..errors import InputError
from .answers import Label, key_of
from .messages import listing
from .occasions import occasion_label

type Cells = dict[str, tuple[str, Label]]  # the item and occasion of each column name

_USUAL_NAMES = r"(?P<item>.+)[_.@ -](?P<occasion>{occasion})"


def split_names(
    columns: list[str], wide: Any, items: list[str] | None, occasions: list[Label] | None
) -> Cells:
    """The columns that `wide` matches, less those that share neither their item nor occasion in a panel."""
    pattern = _expression(wide, occasions)
    matches = {name: found for name in columns if (found := pattern.fullmatch(name))}
    cells = {name: (found["item"], occasion_label(found["occasion"])) for name, found in matches.items()}
    repeats = Counter(item for item, _ in cells.values())
    # An occasion shows in the items that are named or, failing that, repeated.
    known = {when for item, when in cells.values() if (item in items if items else repeats[item] > 1)}
    cells = {name: cell for name, cell in cells.items() if cell[1] in known}
    if not cells:
        meant = f"the items {listing(items)}" if items else "an item on two occasions"
        raise InputError(
            f"wide={wide!r} does not find {meant} among the columns {listing(columns)}. Give the pattern of "
            "their names, such as wide='{item}_t{occasion}', and name items without their occasions."
        )
    return cells


def _expression(wide: Any, occasions: list[Label] | None) -> re.Pattern[str]:
    names = "|".join(re.escape(str(when)) for when in occasions or [])
    if wide is True:
        return re.compile(_USUAL_NAMES.format(occasion=f"(?i:{names})" if names else ".+"))
    if not isinstance(wide, str) or wide.count("{item}") != 1 or wide.count("{occasion}") != 1:
        raise InputError(
            f"wide={wide!r} cannot be used. Give the pattern of the columns' names, with {{item}} and "
            "{occasion} once each."
        )
    touching = "{item}{occasion}" in wide or "{occasion}{item}" in wide
    occasion = f"(?i:{names})" if names else r"\d+" if touching else ".+?"
    item = r"(?P<item>.+?)" if touching or (names and wide.startswith("{item}")) else r"(?P<item>.+)"
    escaped = re.escape(wide).replace(r"\{item\}", item)
    return re.compile(escaped.replace(r"\{occasion\}", f"(?P<occasion>{occasion})"))


def by_item(frame: pd.DataFrame, cells: Cells) -> dict[str, dict[Label, pd.Series]]:
    """The columns of each item, by occasion."""
    repeated: dict[str, dict[Label, pd.Series]] = {}
    spellings: dict[Any, Label] = {}
    for position, name in enumerate(frame.columns):
        if name in cells:
            item, when = cells[name]
            when = spellings.setdefault(key_of(when), when)
            if when in repeated.setdefault(item, {}):
                raise InputError(f"Two columns hold {item!r} on occasion {when!r}. Rename or drop one.")
            repeated[item][when] = frame.iloc[:, position]
    return repeated
