"""What the answers, the options and the file say about each item."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .answers import Answers, Key, Label, as_label, key_of, number_in
from .messages import listing
from .notes import ValueLabels
from .other_columns import stem_of
from .scale import codes_by_label, is_missing, with_their_labels


@dataclass
class Evidence:
    """All that is known about one item."""

    item: str
    tally: dict[Label, float]  # persons for each answer, missing codes left out
    order: list[Label] | None
    declared: list[Label] | None
    missing: list[Label]
    file_codes: dict[Key, float]
    value_labels: ValueLabels

    @classmethod
    def gather(
        cls,
        answers: Answers,
        counts: np.ndarray | None,
        declared: list[Label] | None,
        missing: list[Label],
        value_labels: ValueLabels,
    ) -> Evidence:
        file_codes, missing = codes_by_label(value_labels), with_their_labels(missing, value_labels)
        letters = {key_of(label): code for code, label in value_labels.items() if isinstance(code, str)}
        declared = declared and [letters.get(key_of(label), label) for label in declared]
        tally = dict(zip(answers.labels, answers.tally(counts).tolist(), strict=True))
        tally = {label: persons for label, persons in tally.items() if not is_missing(label, missing)}
        order = answers.order and [label for label in answers.order if not is_missing(label, missing)]
        return cls(answers.item, tally, order, declared, missing, file_codes, value_labels)

    def name_of(self, label: Label) -> Label:
        """The file's label for a code, if it has one."""
        return self.value_labels.get(label, label)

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


def per_item(option: Any, name: str, items: list[str], columns: list[str]) -> dict[str | None, list[Label]]:
    """`categories=` or `missing=`, one list for all items or a dict of lists, as a dict of lists.

    The list for all items has the key None.
    """
    if option is None:
        return {}
    given = option if isinstance(option, dict) else {None: option}
    known = {*items, *columns, *map(stem_of, columns)}
    if unknown := [item for item in given if item is not None and str(item) not in known]:
        raise InputError(f"{name}= names {listing(unknown)}, not among the items ({listing(items)}).")
    lists: dict[str | None, list[Label]] = {}
    for item, values in given.items():
        if name == "categories" and (isinstance(values, set | frozenset | str) or not np.iterable(values)):
            raise InputError(f"categories= needs a list from lowest to highest, not {values!r}.")
        several = np.iterable(values) and not isinstance(values, str)
        lists[None if item is None else str(item)] = [
            as_label(value) for value in (values if several else [values])
        ]
    return lists
