"""Tables as CSV files that are safe to open in a spreadsheet."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..files import replacing

# What a spreadsheet would run as a formula; a plain signed number is harmless.
_FORMULA = r"^(?![+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\Z)(?=[\t\r]|\s*[=+@-])"


def _as_text(values: pd.Series) -> pd.Series:
    if values.dtype.kind != "O":
        return values
    return values.astype("string[python]").str.replace(_FORMULA, "'", regex=True)


def write_table(frame: pd.DataFrame, path: str | Path, *, index: bool = True) -> None:
    """Write a table as UTF-8 CSV, unrounded and atomically.

    Text that a spreadsheet would run as a formula, in a cell, a label or a heading, gets a leading
    apostrophe. Numbers, negative ones too, stay numbers.

    Parameters
    ----------
    frame : DataFrame
    path : str or Path
    index : bool
        Whether the index becomes the first columns.
    """
    if frame.columns.nlevels > 1:
        frame = frame.set_axis([" ".join(map(str, name)) for name in frame.columns], axis=1)
    frame = frame.reset_index(drop=not index, allow_duplicates=True)
    cells = pd.DataFrame({place: _as_text(column) for place, (_, column) in enumerate(frame.items())})
    headings = _as_text(pd.Series(frame.columns, dtype=object)).tolist()
    with replacing(path) as draft:
        # With these line ends, text that holds either character is quoted and cannot start a row.
        cells.to_csv(draft, index=False, header=headings, lineterminator="\r\n")


def write_tables(tables: Mapping[str, pd.DataFrame], folder: str | Path) -> list[Path]:
    """Write each table to ``<name>.csv`` in a folder, which is made if need be; return the paths."""
    folder = Path(folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {str(folder)!r} ({error.strerror}). Name another."
        ) from error
    paths = [folder / f"{name}.csv" for name in tables]
    for table, path in zip(tables.values(), paths, strict=True):
        write_table(table, path)
    return paths
