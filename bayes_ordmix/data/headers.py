"""Find the column names among the first rows of a sheet or a text file."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

from ..errors import InputError
from .answers import Key, as_label, key_of
from .cells import BLANKS, is_number
from .messages import listing

ROWS_TO_INSPECT = 200
_QUALTRICS_ROW = '{"ImportId"'
_SURVEYMONKEY_FILLERS = {"Response", "Open-Ended Response"}
_FEWEST_ROWS_FOR_TEXT = 10  # to tell that a column's words repeat

type Row = list[str]


@dataclass(frozen=True)
class Header:
    """A name for each column ("" if it has none), and where the answers start."""

    names: list[str]
    first_row: int
    labels: dict[str, str] = field(default_factory=dict)


def find_header(file: str, rows: list[Row], header: bool | None) -> Header:
    """The header of a file that begins with these rows. `header` says whether it has one, if known."""
    rows = [[cell.strip() for cell in row] for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InputError(f"{file!r} is empty. It needs a row of column names, then the answers.")
    # Titles and notes above the table fill at most half of its width.
    top = next(number for number, cells in enumerate(filled) if 2 * cells > max(filled))
    width = max(map(len, rows[top:]))
    below = [number for number in range(top + 1, len(rows)) if filled[number]]
    body = [rows[number] for number in below]
    if header is False or (header is None and _holds_answers(file, rows[top], body)):
        while top > 0 and all(is_number(cell) or cell in BLANKS for cell in rows[top - 1]):
            top -= 1  # a first person who skipped most items
        return Header([f"V{number + 1}" for number in range(width)], top)
    if top > 0 and _spans(rows[top - 1], rows[top]):
        return _two_rows(rows[top - 1], rows[top], top + 1)
    for place, row in enumerate(body[:2]):
        if any(cell.startswith(_QUALTRICS_ROW) for cell in row):
            return _two_rows(rows[top], body[0] if place else [], below[place] + 1)
    if body and _holds_headings(body[0], body[1:]):
        return _two_rows(rows[top], body[0], below[0] + 1)
    return Header(rows[top], top + 1)


def _key(cell: str) -> Key:
    return key_of(as_label(cell))


def _column(rows: list[Row], place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place] not in BLANKS]


def _is_numeric(cells: list[str]) -> bool:
    return 2 * sum(map(is_number, cells)) > len(cells)


def _holds_answers(file: str, first: Row, body: list[Row]) -> bool:
    """Whether the first row is a person, so that the file has no header."""
    body = [row for row in body if row != first]  # joined files repeat their header
    cells = {place: cell for place, cell in enumerate(first) if cell not in BLANKS}
    columns = {place: _column(body, place) for place in cells}
    recurring = sum(_key(cell) in map(_key, columns[place]) for place, cell in cells.items())
    numbers = [_key(cell) for cell in cells.values() if is_number(cell)]
    repeats = len(set(numbers)) < len(numbers)
    if len(numbers) < len(cells):
        names = sum(not is_number(cell) and _is_numeric(columns[place]) for place, cell in cells.items())
        return 2 * recurring >= len(cells) and (not names or (repeats and 2 * names < recurring))
    # Numbers as names differ, and they count up or stand out from their columns.
    fitting = sum(_fits(cell, columns[place]) for place, cell in cells.items())
    whole = [number for number in numbers if isinstance(number, int)]
    counts_up = whole == sorted(set(whole)) and (
        len(whole) > 3 or whole in ([0, 1], [1, 2], [0, 1, 2], [1, 2, 3])
    )
    if repeats or len(whole) < len(numbers) or not counts_up:
        return repeats or 2 * fitting > len(cells)
    if fitting == len(cells):
        raise InputError(
            f"The first row of {file!r} ({listing(numbers, 5)}) could be column names or a person's answers. "
            "Say which, with header=True or header=False."
        )
    return False


def _fits(cell: str, column: list[str]) -> bool:
    """Whether a number could be one of the column's: a code that it uses, or near its varied values."""
    value, values = _key(cell), [key for key in map(_key, column) if not isinstance(key, str)]
    if isinstance(value, str) or len(values) < 2 or 2 * len(set(values)) <= len(values):
        return value in values or not column or isinstance(value, str)
    span = max(values) - min(values)
    return min(values) - span <= value <= max(values) + span


def _spans(above: Row, row: Row) -> bool:
    """Whether `above` holds questions over the statements in `row`, and names the columns that it skips."""
    gaps = [place for place, cell in enumerate(row) if not cell and place < len(above) and above[place]]
    return sum(map(bool, above)) > 1 and (bool(gaps) or not _SURVEYMONKEY_FILLERS.isdisjoint(row))


def _holds_headings(row: Row, body: list[Row]) -> bool:
    """Whether the row under the names holds more headings: words where the answers are codes or repeat."""
    if not _SURVEYMONKEY_FILLERS.isdisjoint(row):
        return True
    answers = {_key(cell) for other in body for cell in other}
    judged = []
    for place, cell in enumerate(row):
        column = _column(body, place)
        repetitive = len(column) >= _FEWEST_ROWS_FOR_TEXT and 2 * len(set(column)) <= len(column)
        if cell not in BLANKS and (repetitive or _is_numeric(column)):
            judged.append(cell)
    headings = {cell for cell in judged if not is_number(cell) and _key(cell) not in answers}
    return len(headings) > 1 and len(headings) > 0.6 * len(judged) and not any(map(is_number, judged))


def _two_rows(upper: Row, lower: Row, first_row: int) -> Header:
    """Names over question texts (Qualtrics), or questions that span their statements (SurveyMonkey)."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    pairs = [(above, "" if under in _SURVEYMONKEY_FILLERS else under) for above, under in pairs]
    spanned = [not above and bool(under) for above, under in pairs]
    spanned[0] = False
    uses = Counter(cell for pair in pairs for cell in set(pair))
    names, labels, question = [], {}, ""
    for (above, under), continues, continued in zip(pairs, spanned, [*spanned[1:], False], strict=True):
        question = above or question
        name, label = above, under
        if under and (continues or continued or uses[above] > 1):
            label = f"{question} - {under}"
            name = under if uses[under] == 1 else label
        names.append(name)
        if label and label != name:
            labels[name] = " ".join(label.split())
    return Header(names, first_row, labels)
