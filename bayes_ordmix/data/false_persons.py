"""Rows that are nobody's answers: headings and totals. Declaring their cells missing would keep them."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from ..errors import InputError
from .answers import Answers, as_label, key_of, number_in
from .messages import listing
from .wording import is_non_answer

_SUMMARY = re.compile(
    r"\W*(?:(?:grand |sub-? ?)?totals?|sum|mean|average|median|gesamt|summe|totaal|totale)\W*", re.IGNORECASE
)
_LAST_ROWS = 3
_FEWEST_ROWS = 6  # with fewer, a person's answers can be the sum of the others' by chance
_MOST_HEADING_ROWS = 5


def refuse_totals(frame: pd.DataFrame, items: list[str], counts: str | None) -> None:
    """Refuse a row that sums or averages the others."""
    last_rows = range(max(len(frame) - _LAST_ROWS, 0), len(frame))
    amounts = None if counts is None else pd.to_numeric(frame[counts], errors="coerce").fillna(0).to_numpy()

    def hold_half(rows: np.ndarray | int) -> bool:
        return amounts is not None and len(frame) > 2 and 2 * amounts[rows].sum() == amounts.sum() > 0

    for place, (name, column) in enumerate(frame.items()):
        if column.dtype.kind != "O" or not (place == 0 or counts or name in items):
            continue
        # A table of counts may have margins anywhere.
        cells = (column if counts else column.iloc[last_rows]).dropna().astype(str).unique()
        for word in filter(_SUMMARY.fullmatch, cells):
            rows = np.flatnonzero(column.isin([word]))
            # "Total" and "Average" are answers on some scales.
            is_alone = len(rows) == 1 and not (name in items and _is_like_others(frame, rows[0], items))
            among_codes = counts and any(not isinstance(as_label(cell), str) for cell in cells)
            if is_alone or among_codes or ("total" in word.casefold() and hold_half(rows)):
                raise _false_person(frame.index[rows[0]], f"is labelled {word!r}")
    for row in [0, *last_rows] if len(frame) else []:
        if hold_half(row) and not _is_like_others(frame, row, items):
            raise _false_person(frame.index[row], f"holds the sum of the other rows' {counts!r}")
    if len(frame) >= _FEWEST_ROWS and items and all(_ends_in_summary(frame[item]) for item in items):
        raise _false_person(frame.index[-1], "holds the sums or means of the other rows")


def _is_like_others(frame: pd.DataFrame, row: int, items: list[str]) -> bool:
    """Whether others gave any of the row's answers too."""
    return any(
        pd.notna(cell := frame[item].iloc[row]) and frame[item].isin([cell]).sum() > 1 for item in items
    )


def _ends_in_summary(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf" or pd.isna(last := column.iloc[-1]):
        return False
    above = column.iloc[:-1].astype(float)
    if (above == last).any():
        return False
    return bool((last == above.sum() > above.max() + 1) or (last % 1 and abs(last - above.mean()) < 0.051))


def refuse_headings(answers: list[Answers], index: pd.Index) -> None:
    """Refuse a row of question texts or names: nearly all its cells are words that nobody else gave."""
    items_with = Counter(key_of(label) for each in answers for label in each.labels)
    odd = np.zeros(len(index), dtype=np.int16)
    for each in answers:
        words = [isinstance(label, str) and number_in(label) is None for label in each.labels]
        if not any(words):
            continue
        tally = each.tally(None)
        among_codes = tally[words].sum() < tally.sum() / 2
        most = _MOST_HEADING_ROWS if among_codes else min(1, tally.sum() // (10 * len(tally)))
        # Under the names, one heading may stand over all columns of codes.
        on_top = set(each.positions[:2].tolist()) if among_codes else set()
        headings = [
            key_of(label) == key_of(each.item)
            or (tally[place] <= most and items_with[key_of(label)] == 1)
            or (tally[place] == 1 and place in on_top)
            if words[place] and not is_non_answer(label)
            else False
            for place, label in enumerate(each.labels)
        ]
        odd += np.array([*headings, False])[each.positions]
    for row in np.flatnonzero((odd > 1) & (odd > 0.75 * len(answers)))[:1]:
        cells = [each.labels[each.positions[row]] for each in answers if each.positions[row] >= 0]
        raise _false_person(index[row], f"holds headings ({listing(cells, 3)})")


def _false_person(label: object, finding: str) -> InputError:
    return InputError(f"The row at index {label} {finding}, so it is no person. Remove it from the table.")
