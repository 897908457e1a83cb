"""An item's ordered categories, and the coding of answers with them."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError
from .answers import Answers, Key, Label, key_of, number_in
from .messages import listing
from .notes import ValueLabels

ORDINAL, CONTINUOUS, NOMINAL = "ordinal", "continuous", "nominal"


@dataclass(frozen=True)
class Scale:
    """The categories of one item, lowest first."""

    labels: list[Label]
    numbers: list[float] | None  # the numeric code of each label; None for plain text
    missing: list[Label]  # the answers that stand for no answer
    kind: str = ORDINAL
    anchors: list[float] = field(default_factory=list)  # of a continuous item, as is
    width: float = 0.0  # the range within which its values count as equal

    @property
    def values(self) -> np.ndarray:
        """The numeric codes, or ranks if there are none that rise with the categories."""
        if self.numbers is not None and (np.diff(self.numbers) > 0).all():
            return np.array(self.numbers, dtype=float)
        return np.arange(1.0, len(self.labels) + 1)

    def __str__(self) -> str:
        if self.kind == CONTINUOUS:
            return f"continuous, mean {np.mean(self.anchors):.4g}, SD {np.ptp(self.anchors):.3g}"
        return "nominal: " * (self.kind == NOMINAL) + (", " if self.kind == NOMINAL else " < ").join(
            map(str, self.labels)
        )

    def encode(self, answers: Answers, value_labels: ValueLabels) -> np.ndarray:
        """Each row's 0-based category, -1 if missing. `value_labels` are those of the answers' file."""
        file_codes = codes_by_label(value_labels)
        found = [self._find(label, file_codes.get(key_of(label))) for label in answers.labels]
        unknown = [label for label, code in zip(answers.labels, found, strict=True) if code is None]
        if unknown:
            raise InputError(
                f"Item {answers.item!r} holds {listing(unknown)}, not among its categories "
                f"({listing(self.labels, 12)}). Correct these answers, or declare them in missing= or "
                "categories= when building the data to fit."
            )
        return np.array([*found, -1], dtype=np.int8)[answers.positions]

    def _find(self, label: Label, file_code: float | None) -> int | None:
        keys = [key_of(known) for known in self.labels]
        if key_of(label) in keys:
            return keys.index(key_of(label))
        if is_missing(label, self.missing, file_code):
            return -1
        number = number_in(label) if file_code is None else file_code
        if number is None or self.numbers is None:
            return None
        for category, (key, code) in enumerate(zip(keys, self.numbers, strict=True)):
            # Two different texts are different answers even if their numbers agree.
            both_text = isinstance(key, str) and isinstance(key_of(label), str)
            if not both_text and math.isclose(number, code, rel_tol=1e-6):  # single precision matches
                return category
        return None


def is_missing(label: Label, missing: list[Label], file_code: Key | None = None) -> bool:
    """Whether `missing` names this answer, by its label or by its number."""
    names = {key_of(label), number_in(label), file_code}
    return any(key_of(code) in names for code in missing)


def with_their_labels(missing: list[Label], labels: ValueLabels) -> list[Label]:
    """A missing code and its label stand for each other, unless the label is an answer's too."""
    named = {code: label for code, label in labels.items() if is_missing(label, missing, key_of(code))}
    answers = {key_of(label) for code, label in labels.items() if code not in named}
    more = [name for pair in named.items() for name in pair if key_of(name) not in answers]
    return list(dict.fromkeys([*missing, *more]))


def codes_by_label(labels: ValueLabels) -> dict[Key, float]:
    """The numeric code of each label that stands for just one."""
    uses = Counter(map(key_of, labels.values()))
    return {
        key_of(label): code
        for code, label in labels.items()
        if not isinstance(code, str) and uses[key_of(label)] == 1
    }
