"""Checks of the options that users give, each refusing with the remedy.

Messages say ``name=value``, which the command line rewrites as its flag.
"""

from collections.abc import Collection, Iterable, Mapping
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

from .errors import InputError


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is unknown. Use one of {', '.join(map(repr, choices))}.")


def check_count(name: str, value: object, least: int = 1, most: float = inf) -> int:
    """Return an option as a whole number within bounds, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == inf else f"from {least} to {most:,}"
        raise InputError(f"{name}={value!r} cannot be used. Give a whole number {bounds}.")
    return int(value)


def check_between(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or not low < float(value) < high:
        raise InputError(
            f"{name}={value!r} cannot be used. Give a number above {low:.3g} and below {high:.3g}."
        )


def check_share(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise InputError(f"{name}={value!r} cannot be used. Give a share from 0 up to, but not including, 1.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise InputError(f"{name}={value!r} cannot be used. Give true or false.")


def check_keys(table: object, allowed: Collection[str], where: str) -> None:
    if not isinstance(table, Mapping):
        raise InputError(f"{where} is {table!r}. Give a table with keys from: {', '.join(allowed)}.")
    if unknown := [key for key in table if key not in allowed]:
        raise InputError(f"{where} has the unknown key {unknown[0]!r}. Use: {', '.join(allowed)}.")


def as_list(name: str, value: Any) -> list[Any]:
    """Return an option that takes one value or several as a list. A text or a table is one value."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
    if not values:
        raise InputError(f"{name} is empty. Give at least one value.")
    return values
