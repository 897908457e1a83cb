"""Read text files whose cells are parted by a separator or by spaces."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .cells import BLANKS, TextColumn, is_number, typed_columns
from .decoding import encoding_of
from .grids import ReadOptions, named_table, without_footnotes
from .headers import ROWS_TO_INSPECT, Row, find_header
from .messages import listing

_SEPARATORS = ",;\t|"
_WHOLE, _DECIMAL = re.compile(r"-?\d+"), re.compile(r"-?\d+(\.\d+)?")
_CLEAR_POINT = re.compile(r"\.(\d{1,2}|\d{4,})$")
_PADDED = re.compile(rb"0(?<![\w.:/-]0)\d+(?![\d.:/-])")  # 007, but not 1007 or 07/04/2020


def read_text(path: Path, options: ReadOptions) -> pd.DataFrame:
    content = path.read_bytes()
    text = content.decode(options.encoding or encoding_of(content)).removeprefix("\ufeff")
    content = text.replace("\r\n", "\n").replace("\r", "\n").encode()
    lines = [line.decode() for line in islice(io.BytesIO(content), 10 * ROWS_TO_INSPECT)]
    separator = _separator(path, lines)
    rows, starts = _first_rows(lines, separator)
    spaced = separator == " "
    numbers_only = spaced and all(is_number(cell) or cell in ".*" for row in rows for cell in row)
    known = False if options.header is None and numbers_only else options.header
    header = find_header(path.name, rows, known)
    body, start = rows[header.first_row :], starts[header.first_row]
    if widest := [n for n, row in enumerate(body) if any(cell.strip() for cell in row[len(header.names) :])]:
        line = starts[header.first_row + widest[0]] + 1
        raise InputError(
            f"{path.name!r} has more cells on line {line} than in its header ({listing(header.names, 5)}). "
            f"Give every column a name, and quote text that holds {separator!r}."
        )
    width = max(map(len, [header.names, *body]))
    content = b"\n" * start + content.split(b"\n", start)[-1] if body else b""  # keeps the line numbers
    # Plain numbers parse several times faster as numbers than as text.
    wholes, decimals = _plain_columns(body, width) if not spaced and not _PADDED.search(content) else ([], [])
    coded = wholes + (decimals if options.decimal != "," else [])
    cells = _cells(path, content, separator, width, coded)
    kept = [n for n in coded if (_are_whole(cells[n]) if n in wholes else cells[n].dtype.kind == "f")]
    if kept != coded:
        coded, cells = kept, _cells(path, content, separator, width, kept)
    if b'"' in content:
        _refuse_swallowed_rows(path, cells, separator, body, content)
    if spaced and (short := cells.index[cells[width - 1] == ""]).size:
        raise InputError(
            f"Row {short[0] + 1} of the answers in {path.name!r} has fewer than {width} values. Between "
            "spaces, a gap shifts the later values: give each person one line, with * or a code in each gap."
        )
    cells = without_footnotes(cells)
    texts = [TextColumn(cells[n], [*BLANKS, "*"] if spaced else BLANKS) for n in cells if n not in coded]
    typed = iter(
        typed_columns(texts, options.decimal, separator, has_points=bool(set(decimals) & set(coded)))
    )
    return named_table(path, [cells[n] if n in coded else next(typed) for n in cells], header, options.names)


def _cells(path: Path, content: bytes, separator: str, width: int, coded: list[int]) -> pd.DataFrame:
    """All rows as text, but for the `coded` columns."""
    try:
        return pd.read_csv(
            io.BytesIO(content),
            sep=r"\s+" if separator == " " else separator,
            names=range(width),
            dtype={place: str for place in range(width) if place not in coded},
            keep_default_na=False,
            na_values=dict.fromkeys(coded, BLANKS),
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if "EOF inside string" not in str(error):
            raise
        raise _stray_quote(path, _last_unpaired_quote(content)) from error


def _plain_columns(body: list[Row], width: int) -> tuple[list[int], list[int]]:
    """The columns that begin with whole numbers, and those that begin with clear decimal points."""
    wholes, decimals = [], []
    for place in range(width):
        cells = [row[place] for row in body if place < len(row) and row[place] not in BLANKS]
        if all(map(_WHOLE.fullmatch, cells)):
            wholes.append(place)
        elif all(map(_DECIMAL.fullmatch, cells)) and any(map(_CLEAR_POINT.search, cells)):
            decimals.append(place)
    return wholes, decimals


def _are_whole(column: pd.Series) -> bool:
    """Whether the parser's numbers are beyond doubt: integers, or small ones with gaps."""
    if column.dtype.kind != "f":
        return column.dtype.kind == "i"
    values = column.dropna().unique()
    return bool(((values % 1 == 0) & (abs(values) < 1000)).all())


def _first_rows(lines: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """The first rows, and how many lines come before each and after the last."""
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [0]
    try:
        for row in islice(reader, ROWS_TO_INSPECT):
            rows.append(row)
            starts.append(reader.line_num)
    except csv.Error:  # a quote that never closes makes one huge cell, which the full reading reports
        pass
    return rows, starts


def _separator(path: Path, lines: list[str]) -> str:
    def typical_width(separator: str) -> int:
        widths = sorted(len(row) for row in _first_rows(lines, separator)[0] if row)
        return widths[len(widths) // 2] if widths else 0

    # Decimal commas can outnumber the separators, so a comma wins only if it splits the first lines too.
    widths = {separator: typical_width(separator) for separator in _SEPARATORS}
    rivals = [mark for mark in _SEPARATORS[1:] if widths[mark] > 1]
    best = max(rivals or ",", key=widths.__getitem__)
    if widths[","] > 2 * widths[best]:
        best = ","
    elif rivals and widths[","] >= widths[best]:
        lengths = {
            mark: len({len(row) for row in _first_rows(lines, mark)[0] if row}) for mark in (",", best)
        }
        best = min(lengths, key=lengths.__getitem__)
    if widths[best] > 1:
        return best
    cells = [cell for line in lines[1:ROWS_TO_INSPECT] for cell in line.split()]
    plausible = path.suffix.lower() == ".dat" or 2 * sum(map(is_number, cells)) > len(cells)
    return " " if plausible and typical_width(" ") > 1 else best


def _refuse_swallowed_rows(
    path: Path, cells: pd.DataFrame, separator: str, body: list[Row], content: bytes
) -> None:
    """Refuse a quoted cell whose lines are rows of the table: two stray quotes have paired up."""
    known = {cell.strip() for row in body for cell in row}
    for _, column in cells.items():
        spellings = pd.Series(column.unique()).astype(str)
        for cell in spellings[spellings.str.contains("\n", regex=False)]:
            pieces = [piece.strip() for piece in re.split(f"[{separator}\n]", cell)]
            wide_enough = cell.count(separator) >= (cells.shape[1] - 1) * len(re.findall("\n+", cell)) > 0
            if wide_enough and 2 * sum(is_number(piece) or piece in known for piece in pieces) >= len(pieces):
                opening = content.find(b'"' + cell.partition("\n")[0].encode())
                raise _stray_quote(path, content.count(b"\n", 0, max(opening, 0)) + 1)


def _last_unpaired_quote(content: bytes) -> int:
    lines = content.split(b"\n")
    return max((number for number, line in enumerate(lines, 1) if line.count(b'"') % 2), default=1)


def _stray_quote(path: Path, line: int) -> InputError:
    return InputError(
        f"A stray double quote on line {line} of {path.name!r} opens a cell that swallows the rows after it. "
        "Remove the quote, or export the file again without its free text."
    )
