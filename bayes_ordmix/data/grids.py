"""Read text files and spreadsheets: grids of cells with no types, and a header somewhere near the top."""

import csv
import io
import re
from dataclasses import dataclass
from datetime import date, time
from itertools import islice
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .cells import BLANKS, TextColumn, is_number, typed_columns
from .decoding import encoding_of
from .headers import ROWS_TO_INSPECT, Header, Row, find_header
from .messages import listing, warn
from .notes import Notes
from .wording import is_non_answer

_SEPARATORS = ",;\t|"
_CODE = re.compile(r"-?\d{1,2}(\.0)?|NA|")
_PADDED = re.compile(rb"0(?<![\w.:/-]0)\d+(?![\d.:/-])")  # 007, but not 1007 or 07/04/2020
_MOST_FOOTNOTES = 10


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_table`."""

    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    names: list[str] | None = None
    decimal: str | None = None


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
        raise InputError(
            f"{path.name!r} has more cells on line {starts[header.first_row + widest[0]] + 1} than in its header "
            f"({listing(header.names, 5)}). Give every column a name, and quote text that holds {separator!r}."
        )
    width = max(map(len, [header.names, *body]))
    content = b"\n" * start + content.split(b"\n", start)[-1] if body else b""  # keeps the line numbers
    # Most columns hold small codes, which parse several times faster as numbers than as text.
    plain = not spaced and not _PADDED.search(content)
    coded = [
        n for n in range(width) if plain and all(_CODE.fullmatch("".join(row[n : n + 1])) for row in body)
    ]
    cells = _cells(path, content, separator, width, coded)
    if others := [place for place in coded if not _are_codes(cells[place])]:
        coded = [place for place in coded if place not in others]
        cells = _cells(path, content, separator, width, coded)
    if b'"' in content:
        _refuse_swallowed_rows(path, cells, separator, body, content)
    if spaced and (short := cells.index[cells[width - 1] == ""]).size:
        raise InputError(
            f"Row {short[0] + 1} of the answers in {path.name!r} has fewer than {width} values. Between "
            "spaces, a gap shifts the later values: give each person one line, with * or a code in each gap."
        )
    cells = _without_footnotes(cells)
    texts = [TextColumn(cells[n], [*BLANKS, "*"] if spaced else BLANKS) for n in cells if n not in coded]
    typed = iter(typed_columns(texts, options.decimal, separator))
    return _named(path, [cells[n] if n in coded else next(typed) for n in cells], header, options.names)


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


def _are_codes(column: pd.Series) -> bool:
    if column.dtype.kind not in "if":
        return False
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
    if rivals and widths[","] >= widths[best]:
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


def read_excel(path: Path, options: ReadOptions) -> pd.DataFrame:
    with pd.ExcelFile(path) as book:
        sheets = [str(name) for name in book.sheet_names]
        if options.sheet is not None and str(options.sheet) not in sheets:
            raise InputError(f"{path.name!r} has no sheet {options.sheet!r}. Choose among {listing(sheets)}.")
        if options.sheet is None and len(sheets) > 1:
            warn(f"{path.name!r} has the sheets {listing(sheets)}. The first is read; sheet= names another.")
        sheet = sheets[0] if options.sheet is None else str(options.sheet)
        grid = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
    grid = grid.where(grid.notna(), "#N/A")  # cells with a formula's error
    text = grid.astype(str)
    header = find_header(path.name, text.iloc[:ROWS_TO_INSPECT].to_numpy().tolist(), options.header)
    text = _without_footnotes(text.iloc[header.first_row :])
    columns = []
    for place, cells in text.items():
        stored = grid[place][text.index].mask(cells.isin(BLANKS)).reset_index(drop=True)
        if stored.notna().any() and all(isinstance(cell, date | time) for cell in stored.dropna()):
            columns.append(stored.infer_objects())
        else:
            typed_in = all(isinstance(cell, str) for cell in stored.dropna())
            columns += typed_columns([TextColumn(cells, BLANKS)], options.decimal if typed_in else ".", ",")
    return _named(path, columns, header, options.names)


def _without_footnotes(cells: pd.DataFrame) -> pd.DataFrame:
    """Without the notes under the table: last rows with words in their first cell and nothing else."""
    end = len(cells)
    for back in range(1, min(_MOST_FOOTNOTES, end) + 1 if cells.shape[1] > 2 else 0):
        given = _filled(cells.iloc[-back])
        if not given:
            continue
        place, note = next(iter(given.items()))
        above = cells.iloc[: len(cells) - back]
        if len(given) > 1 or len(note.split()) < 2 or is_non_answer(note) or not len(above):
            break
        # Ids and answers may be several words too, but then so are those above them.
        wordy = above.iloc[:ROWS_TO_INSPECT, place].astype(str).str.strip().str.contains(" ").mean() > 0.2
        if wordy or _filled(above.iloc[0, :place]) or (above.iloc[:, place] == note).any():
            break
        end = len(above)
        while end and not _filled(cells.iloc[end - 1]):
            end -= 1
    return cells.iloc[:end]


def _filled(row: pd.Series) -> dict[int, str]:
    return {place: text for place, cell in enumerate(row) if pd.notna(cell) and (text := str(cell).strip())}


def _named(path: Path, columns: list[pd.Series], header: Header, names: list[str] | None) -> pd.DataFrame:
    """The table, without the empty margins that spreadsheets leave."""
    given = [*header.names, *[""] * len(columns)]
    used = [place for place, column in enumerate(columns) if given[place] or column.notna().any()]
    found = [given[place] or f"Unnamed: {place}" for place in used]
    if names is not None and len(names) != len(used):
        raise InputError(f"names= has {len(names)} names, but {path.name!r} has {len(used)} columns.")
    table = pd.DataFrame({place: columns[place] for place in used}).set_axis(names or found, axis=1)
    labels = {new: header.labels[old] for old, new in zip(found, table, strict=True) if old in header.labels}
    return Notes(item_labels=labels).attached_to(table)
