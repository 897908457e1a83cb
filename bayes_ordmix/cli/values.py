"""The values of options: lists, ranges of numbers and of columns, and lists given item by item."""

import csv
import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import InputError


def text_list(text: str) -> list[str]:
    """Split at commas. Double quotes protect a value that holds one."""
    fields = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [field.strip() for field in fields if field.strip()]


def joined(values: Iterable[object]) -> str:
    """The inverse of `text_list`."""
    texts = map(str, values)
    return ",".join('"' + text.replace('"', '""') + '"' if set(text) & set(',"=') else text for text in texts)


def whole_numbers(text: str, least: int = 1) -> list[int]:
    """Read ``3``, ``1-7`` or ``2,4,6-8``."""
    numbers: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,3})\s*(?:-\s*(\d{1,3})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or span[0] < least:
            raise ArgumentTypeError(
                f"{text!r} is not a number from {least} up, a range such as 1-7, or a list: 2,4"
            )
        numbers.update(span)
    return sorted(numbers)


def add_run_options(parser: ArgumentParser) -> None:
    """Add ``--seed`` and ``--cores``."""

    def seed(text: str) -> int:
        if not text.isdecimal():
            raise ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
        return int(text)

    parser.add_argument("--seed", type=seed, default=0, metavar="N", help="the random seed (default: 0)")
    parser.add_argument("--cores", type=int, metavar="N", help="threads to use (default: all cores)")


def column_list(texts: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Read lists of column names, in which ``first:last`` stands for neighbouring columns."""
    names = []
    for name in (name for text in texts for name in ([text] if text in columns else text_list(text))):
        first, _, last = name.partition(":")
        if name in columns or first not in columns or last not in columns:
            names.append(name)  # the data layer reports unknown names
        elif columns.index(first) <= columns.index(last):
            names += columns[columns.index(first) : columns.index(last) + 1]
        else:
            raise InputError(f"The column {first!r} comes after {last!r}. Write {last}:{first}.")
    return names


def factor_choices(texts: Sequence[str], items: Sequence[str]) -> list[Any]:
    """Read ``--factors``: numbers to choose among, or ``NAME=ITEMS`` for each scale of one model."""
    named = [text.partition("=") for text in texts if "=" in text]
    scales = {name.strip(): column_list([members], items) for name, _, members in named}
    if named and len(scales) < len(texts):
        raise InputError("--factors takes numbers, or each scale once as NAME=ITEMS. Give one or the other.")
    try:
        return [scales] if scales else [*whole_numbers(",".join(texts), least=0)]
    except ArgumentTypeError as error:
        raise InputError(f"--factors: {error}. Name a scale as NAME=ITEMS.") from None


def by_item(option: str, texts: Sequence[str], columns: Sequence[str]) -> dict[str | None, list[str]] | None:
    """Read a repeated option whose values are ``ITEM=LIST``, or ``LIST`` for all items: the key None."""
    lists: dict[str | None, list[str]] = {}
    for text in texts:
        item = max((name for name in columns if text.startswith(f"{name}=")), key=len, default=None)
        if item is None and (unknown := re.match(r'([^",=]*)=', text)):
            raise InputError(
                f"{option} names the item {unknown[1]!r}, and the file has no such column. Correct it, or, "
                "if the equals sign is part of a label, put that label in double quotes."
            )
        if values := text_list(text if item is None else text[len(item) + 1 :]):
            lists.setdefault(item, []).extend(values)
    return lists or None
