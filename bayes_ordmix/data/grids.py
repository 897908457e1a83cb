"""Read spreadsheets, and turn any grid of cells with a header near its top into a table."""

from dataclasses import dataclass
from datetime import date, time
from pathlib import Path

import pandas as pd

from ..errors import InputError
from .cells import BLANKS, TextColumn, typed_columns
from .headers import ROWS_TO_INSPECT, Header, find_header
from .messages import listing, warn
from .notes import Notes
from .wording import is_non_answer

_MOST_FOOTNOTES = 10


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_table`."""

    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    names: list[str] | None = None
    decimal: str | None = None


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
    text = without_footnotes(text.iloc[header.first_row :])
    columns = []
    for place, cells in text.items():
        stored = grid[place][text.index].mask(cells.isin(BLANKS)).reset_index(drop=True)
        if stored.notna().any() and all(isinstance(cell, date | time) for cell in stored.dropna()):
            columns.append(stored.infer_objects())
        else:
            typed_in = all(isinstance(cell, str) for cell in stored.dropna())
            columns += typed_columns([TextColumn(cells, BLANKS)], options.decimal if typed_in else ".", ",")
    return named_table(path, columns, header, options.names)


def without_footnotes(cells: pd.DataFrame) -> pd.DataFrame:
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


def named_table(
    path: Path, columns: list[pd.Series], header: Header, names: list[str] | None
) -> pd.DataFrame:
    """The table, without the empty margins that spreadsheets leave."""
    given = [*header.names, *[""] * len(columns)]
    used = [place for place, column in enumerate(columns) if given[place] or column.notna().any()]
    found = [given[place] or f"Unnamed: {place}" for place in used]
    if names is not None and len(names) != len(used):
        raise InputError(f"names= has {len(names)} names, but {path.name!r} has {len(used)} columns.")
    table = pd.DataFrame({place: columns[place] for place in used}, copy=False)
    table.columns = pd.Index(names or found)
    labels = {new: header.labels[old] for old, new in zip(found, table, strict=True) if old in header.labels}
    return Notes(item_labels=labels).attached_to(table)
