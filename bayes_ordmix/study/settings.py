"""Checks of the tables in a design file."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bayes_ordmix.errors import InputError


def check_keys(table: Any, allowed: Collection[str], where: str) -> None:
    if not isinstance(table, Mapping):
        raise InputError(f"{where} is {table!r}. Give a table with keys from: {', '.join(allowed)}.")
    if unknown := [key for key in table if key not in allowed]:
        raise InputError(f"{where} has the unknown key {unknown[0]!r}. Use: {', '.join(allowed)}.")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} is {value!r}. Choose from {', '.join(choices)}.")


def as_list(name: str, value: Any) -> list:
    """One value or several, as a list."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    values = list(value) if isinstance(value, list | tuple | range) else [value]
    if not values:
        raise InputError(f"{name} is empty. Give at least one value.")
    return values
