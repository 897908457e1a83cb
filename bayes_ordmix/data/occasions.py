"""The order in time of a panel's occasions."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from ..errors import InputError
from .answers import Label, as_label, key_of
from .messages import listing

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_DAYS_IN = {
    "min(?:ute)?s?": 1 / 1440,
    "h|hrs?|hours?": 1 / 24,
    "d|days?": 1,
    "w|wks?|weeks?": 7,
    "m|mos?|mths?|months?": 30.4,
    "y|yrs?|years?": 365,
}
_AMOUNT = r"(?:(?<![\w-])-)?\d+(?:\.\d+)?"
# Each stage of a study spans the times at which it can fall, on a scale where 0 is the start, 1 the end of
# treatment and 2 the end of the study. Stages that overlap cannot be ordered by their names.
_STAGES = {
    r"screen\w*": (-3, -3),
    r"enrol\w*|intake|admission": (-2, -2),
    r"base(?:line)?|bl|pre(?:test|op|treatment|intervention)?|before|start|initial": (-1, -1),
    r"mid(?:test|point|line|term|treatment)?|during|interim": (0.5, 0.5),
    r"post(?:test|op|treatment|intervention)?|after|discharge": (1, 1),
    r"follow ?up|follow|fu": (1.5, 1.5),
    r"final|last|exit|endline": (2, 2),
    r"end": (1, 2),
}
_UNSTAGED = (0, 1.5)  # "week 6" or "visit 2": after the baseline and before the final visit


@dataclass(frozen=True)
class Timing:
    """Where a table has its occasions, and in which order they come."""

    column: str | None = None  # of a long table
    wide: str | bool | None = None  # the pattern of a wide table's column names
    order: list[Label] | None = None
    is_fitted: bool = False  # `order` is a fit's, and the table may have only some of its occasions

    def ordered(self, labels: list[Label], as_given: bool, is_declared: bool = False) -> list[Label]:
        """The labels from first to last.

        They stand `as_given` if someone arranged them, as columns are; `is_declared` if by codes.
        """
        if self.is_fitted:
            return labels
        if self.order:
            return _in_declared_order(labels, self.order)
        found, texts = in_time_order(labels), [str(label) for label in labels]
        # A pivot, or Stata's encode, leaves the alphabet's order.
        alphabetical = texts in (sorted(texts), sorted(texts, key=str.casefold))
        if is_declared and (not alphabetical or found in (None, labels)):
            return labels
        if found is not None and not is_declared:
            return found
        if as_given and not alphabetical:
            return labels
        raise InputError(
            "The names of the occasions do not settle their order in time. Give them from first to last, by "
            f"rearranging these if need be: occasions={found or labels}."
        )


def occasion_label(value: Any) -> Label:
    return as_label(str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else value)


def _in_declared_order(labels: list[Label], declared: list[Label]) -> list[Label]:
    """The labels in the order of `occasions=`."""
    by_key, keys = {key_of(label): label for label in labels}, [key_of(label) for label in declared]
    if len(keys) != len(labels) or set(keys) != set(by_key):
        raise InputError(
            f"occasions= lists {listing(declared, 12)}, but the table has {listing(labels, 12)}. "
            "List each of the table's occasions once."
        )
    return [by_key[key] for key in keys]


def in_time_order(labels: list[Label]) -> list[Label] | None:
    """The labels from first to last, or None if their names leave that in doubt."""
    if len(labels) < 2 or not any(isinstance(label, str) for label in labels):
        return sorted(labels)
    texts = [re.sub(r"_arm_\d+$", "", str(label).casefold()).replace("_", " ") for label in labels]
    readers: list[Callable[[list[str]], list[Any] | None]] = [_dates, _months, _series, _stages]
    times = next((found for reader in readers if (found := reader(texts)) is not None), None)
    if times is None or len(set(times)) < len(times):
        return None
    return [labels[place] for place in sorted(range(len(labels)), key=times.__getitem__)]


def _dates(texts: list[str]) -> list[Any] | None:
    """Dates in one format. Day and month may stand either way round, if the order comes out the same."""
    if not all(re.search(r"\d+[-./]\d+[-./]\d+|^\d{1,2}[-./]\d{4}$|^\d{4}[-./]\d{1,2}$", t) for t in texts):
        return None
    readings = []
    for pattern in ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%m %Y", "%Y %m"):
        for clock in ("", " %H %M", " %H %M %S"):
            spaced = [" ".join(re.split(r"[-./: t]+", text)) for text in texts]
            days = pd.to_datetime(spaced, format=pattern + clock, errors="coerce")
            readings += [] if days.hasnans else [tuple(days.to_series().rank())]
    if not readings:
        return None
    return list(readings[0]) if len(set(readings)) == 1 else [0] * len(texts)


def _months(texts: list[str]) -> list[Any] | None:
    """Names of months, with or without days and years."""
    times = []
    for text in texts:
        words, numbers = re.findall(r"[^\W\d]{3,}", text), [int(n) for n in re.findall(r"\d+", text)]
        months = [place for word in words for place, month in enumerate(_MONTHS) if month.startswith(word)]
        if len(months) != 1:
            return None
        years, days = [n for n in numbers if n > 31], [n for n in numbers if n <= 31]
        times.append((tuple(years), months[0], tuple(days)))
    if all(years for years, _, _ in times):
        return times
    # With no year, "Nov, Dec, Jan" may run over New Year, and "Jan 24" may be a day or a year.
    months = sorted(month for _, month, _ in times)
    within_a_year = 12 - months[-1] + months[0] >= max(b - a for a, b in pairwise(months))
    by_numbers = sorted(times, key=lambda time: (time[2], time[1]))
    return times if within_a_year and by_numbers == sorted(times) else [0] * len(texts)


def _series(texts: list[str]) -> list[Any] | None:
    """One wording with other numbers or letters: "wave 2", "Q1 2020", "second visit", "B"."""
    for number, word in enumerate(_ORDINALS, start=1):
        texts = [re.sub(rf"\b{word}\b", str(number), text) for text in texts]
    texts = [re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text) for text in texts]
    if len({re.sub(r"\b[a-z]$", "", text) for text in texts}) == 1 and texts[0][-1].isalpha():
        return texts
    if len({re.sub(rf"{_AMOUNT}|\W", "", text) for text in texts}) > 1:
        return None
    numbers = [[float(found) for found in re.findall(_AMOUNT, text)] for text in texts]
    years_first = [tuple(sorted(row, key=lambda number: number < 1000)) for row in numbers]
    has_years = all(row and row[0] >= 1000 for row in years_first)
    agree = sorted(numbers) == sorted(numbers, key=lambda row: row[::-1])
    # "Year 1 term 2" has its larger unit first; "Q4 23" need not.
    return years_first if has_years or agree or re.match(r"y(ea)?r?\b|y\d", texts[0]) else [0] * len(texts)


def _stages(texts: list[str]) -> list[Any] | None:
    """Stages of a study and times since its start: "baseline", "6 weeks", "1 year follow-up", "final"."""
    spans, ranks = [], []
    for text in texts:
        words = " ".join(re.findall(r"[^\W\d]+", text))
        named = [span for stage, span in _STAGES.items() if re.search(rf"\b(?:{stage})\b", words)]
        if not named and not re.search(r"\d", text):
            return None
        spans.append(max(named, default=_UNSTAGED))
        ranks.append(_elapsed(text))

    def precedes(first: int, second: int) -> bool:
        (unit, amount), (other_unit, other_amount) = ranks[first], ranks[second]
        if spans[first][1] < spans[second][0] or spans[second][1] < spans[first][0]:
            earlier, later = sorted((first, second), key=spans.__getitem__)
            # "Day -7" may come before the baseline.
            return first == earlier and not (spans[later] == _UNSTAGED and ranks[later][1] < 0)
        return unit == other_unit and amount < other_amount

    places = [sum(precedes(other, this) for other in range(len(texts))) for this in range(len(texts))]
    return places if sorted(places) == list(range(len(texts))) else None


def _elapsed(text: str) -> tuple[str, float]:
    """A unit that labels must share to be compared, and the amount of it."""
    amounts = re.findall(_AMOUNT, text)
    if len(amounts) != 1:
        return (text, 0) if amounts else (re.sub(r"\W", "", text), 0)
    for unit, days in _DAYS_IN.items():
        if re.search(rf"\d[ -]?(?:{unit})\b|\b(?:{unit})[ -]*\d", text):
            return "days", float(amounts[0]) * days
    return re.sub(rf"{_AMOUNT}|\W", "", text), float(amounts[0])
