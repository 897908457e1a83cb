"""Pieces shared by the messages about faulty data."""

import warnings
from collections.abc import Iterable
from pathlib import Path

from ..errors import DataWarning

NOT_AN_ITEM = "If it is not an item, list only the items in items=[...]"


def listing(values: Iterable[object], most: int = 8) -> str:
    """The first few values, quoted and cut to a readable length."""
    every = list(values)
    shown = [repr(v[:40] + "…" if isinstance(v, str) and len(v) > 41 else v) for v in every[:most]]
    return ", ".join(shown) + (f" and {len(every) - most} more" if len(every) > most else "")


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Issue a warning that points at the user's own line."""
    warnings.warn(message, category, skip_file_prefixes=(str(Path(__file__).parents[1]),))
