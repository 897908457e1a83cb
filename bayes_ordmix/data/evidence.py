"""What the answers, the options and the file say about each item."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .answers import Answers, Key, Label, as_label, key_of, number_in
from .messages import listing
from .scale import is_missing


@dataclass
class Evidence:
    """All that is known about one item."""

    item: str
    tally: dict[Label, float]  # persons for each answer, missing codes left out
    order: list[Label] | None
    declared: list[Label] | None
    missing: list[Label]
    file_codes: dict[Key, float]
    value_labels: dict[float, str]

    @classmethod
    def gather(
        cls,
        answers: Answers,
        counts: np.ndarray | None,
        declared: list[Label] | None,
        missing: list[Label],
        value_labels: dict[float, str],
    ) -> "Evidence":
        file_codes = {key_of(label): code for code, label in value_labels.items()}
        # A missing code and its label stand for each other.
        missing = missing + [
            name
            for code, label in value_labels.items()
            if is_missing(label, missing, code)
            for name in (code, label)
            if name not in missing
        ]
        tally = dict(zip(answers.labels, answers.tally(counts).tolist(), strict=True))
        tally = {label: persons for label, persons in tally.items() if not is_missing(label, missing)}
        order = answers.order and [label for label in answers.order if not is_missing(label, missing)]
        return cls(answers.item, tally, order, declared, missing, file_codes, value_labels)

    def numbers(self, labels: list[Label]) -> list[float] | None:
        """A different number for each label, if they have them."""
        found = [self.file_codes.get(key_of(label), number_in(label)) for label in labels]
        numbers = [+number for number in found if number is not None]  # + makes an int of a bool
        return numbers if len(set(numbers)) == len(labels) else None

    def coded_tally(self) -> dict[float, float] | None:
        """Persons for each numeric code, in order, if it is the codes that order this item."""
        numbers = self.numbers(list(self.tally))
        if self.declared is not None or numbers is None:
            return None
        if self.order is not None:
            ranks = self.numbers(self.order)
            if ranks is None or ranks != sorted(ranks):
                return None
        return dict(sorted(zip(numbers, self.tally.values(), strict=True)))


def per_item(option: Any, name: str, items: list[str], columns: list[str]) -> dict[str, list[Label]]:
    """`categories=` or `missing=`, one list for all items or a dict of lists, as a dict of lists."""
    if option is None:
        return {}
    given = option if isinstance(option, dict) else dict.fromkeys(items, option)
    if unknown := [item for item in given if str(item) not in items and str(item) not in columns]:
        raise InputError(f"{name}= names {listing(unknown)}, not among the items ({listing(items)}).")
    lists = {}
    for item, values in given.items():
        if name == "categories" and (isinstance(values, set | frozenset | str) or not np.iterable(values)):
            raise InputError(f"categories= needs a list from lowest to highest, not {values!r}.")
        several = np.iterable(values) and not isinstance(values, str)
        lists[str(item)] = [as_label(value) for value in (values if several else [values])]
    return lists
