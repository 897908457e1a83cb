"""Read survey files through pandas and pyreadstat."""

import csv
import re
import zipfile
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from .answers import as_label, key_of, tidy_number
from .messages import listing, warn
from .ordinal import OrdinalData

# pandas' own list also has "None", which is the lowest answer of many scales.
_BLANKS = ["", " ", ".", "NA", "N/A", "n/a", "NaN", "nan", "<NA>", "NULL", "null", "#N/A", "#NULL!"]
_SEPARATORS = ",;\t|"
_LINES_TO_INSPECT = 50
# "1,234" is no evidence of a decimal comma: it may be a thousand.
_DECIMAL_COMMA = re.compile(r" *-?(0,\d+|\d+,(\d{1,2}|\d{4,})|\d{4,},\d+) *")


def read(path: str | PathLike[str], items: Any = None, **options: Any) -> OrdinalData:
    """Read ordinal answers from a file.

    Parameters
    ----------
    path : path
        A file that `read_table` reads.
    items : list, optional
        The columns that hold answers; by default all that have no other role.
    **options
        The keywords of `OrdinalData`: ``id``, ``occasion``, ``categories``, ``missing``, ``counts``,
        ``weights``, ``cluster``, ``strata`` and ``drop_bad_keys``.
    """
    return OrdinalData(read_table(path), items, **options)


def read_table(path: str | PathLike[str]) -> pd.DataFrame:
    """Read all columns of a file, without checking them.

    Parameters
    ----------
    path : path
        UTF-8 text (.csv, .tsv, .txt), Excel's first sheet (.xlsx), SPSS (.sav, .zsav), Stata (.dta),
        SAS transport (.xpt) or Parquet (.parquet).

    Returns
    -------
    DataFrame
        The file's declared missing codes are NaN. A column whose values all have labels is an ordered
        categorical. ``attrs`` holds the ``value_labels`` and ``item_labels``, which `OrdinalData` uses.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"Cannot read {path.name!r}: save it as one of {', '.join(_READERS)}.")
    try:
        return reader(path)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name!r} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (ValueError, OSError, KeyError, csv.Error, zipfile.BadZipFile) as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: Exception) -> InputError:
    cause = " ".join(str(error).split())
    return InputError(
        f"Cannot read {path.name!r} as a {path.suffix} file ({cause}). Check it or export it again."
    )


def _read_text(path: Path) -> pd.DataFrame:
    with path.open(encoding="utf-8-sig") as file:
        lines = list(islice(file, _LINES_TO_INSPECT))
    separator = max(_SEPARATORS, key=lambda mark: _typical_width(list(csv.reader(lines, delimiter=mark))))
    rows = list(csv.reader(lines, delimiter=separator))
    header = _header_row(path, rows)
    commas = separator != "," and any(_DECIMAL_COMMA.fullmatch(cell) for row in rows for cell in row)
    # Read as numbers, ids such as 007 would lose their zeros.
    padded = {
        n: str for row in rows[header + 1 :] for n, cell in enumerate(row) if re.fullmatch(r"0\d+", cell)
    }
    with path.open(encoding="utf-8-sig") as file:
        table = pd.read_csv(
            file,
            skiprows=header,
            sep=separator,
            decimal="," if commas else ".",
            dtype=padded,
            keep_default_na=False,
            na_values=_BLANKS,
            skipinitialspace=True,
            low_memory=False,
        )
    return _tidied(path, table, rows[header])


def _typical_width(rows: list[list[str]]) -> int:
    widths = sorted(len(row) for row in rows if row)
    return widths[len(widths) // 2] if widths else 0


def _read_excel(path: Path) -> pd.DataFrame:
    with pd.ExcelFile(path, engine="openpyxl") as book:
        top = pd.read_excel(book, header=None, nrows=_LINES_TO_INSPECT, dtype=str, na_filter=False)
        rows = top.fillna("#N/A").to_numpy().tolist()  # cells with a formula's error
        if len(book.sheet_names) > 1:
            warn(
                f"{path.name!r} has the sheets {listing(book.sheet_names)}, and only the first is read. "
                "Put the answers on that one."
            )
        header = _header_row(path, rows)
        table = pd.read_excel(book, skiprows=header, keep_default_na=False, na_values=_BLANKS)
    return _tidied(path, table, rows[header])


def _header_row(path: Path, rows: list[list[str]]) -> int:
    """The first row that fills most of the table's width: titles and notes above it do not."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError(f"{path.name!r} is empty. It needs a row of column names, then the answers.")
    widest = max(filled)
    header = next(number for number, cells in enumerate(filled) if 2 * cells > widest or cells == widest)
    names = [as_label(cell) for cell in rows[header] if cell.strip()]
    repeats = len(set(names)) < len(names)
    if repeats and not any(isinstance(name, str) and name not in _BLANKS for name in names):
        raise InputError(
            f"Row {header + 1} of {path.name!r} holds answers ({listing(names, 5)}), not column names. "
            "Add a row of names above it."
        )
    if repeats:
        twice = [name for name in dict.fromkeys(names) if names.count(name) > 1]
        raise InputError(
            f"The header of {path.name!r} (row {header + 1}) repeats {listing(twice)}. Rename one."
        )
    return header


def _tidied(path: Path, table: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """Without the empty margins that spreadsheets leave, and without spaces around the names."""
    if not table.index.equals(pd.RangeIndex(len(table))):
        raise InputError(
            f"The rows of {path.name!r} have more cells than its header ({listing(header, 5)}). Give every "
            "column a name, and remove any title above the header."
        )
    margins = [name for name in table if str(name).startswith("Unnamed: ") and table[name].isna().all()]
    return table.drop(columns=margins).rename(columns=lambda name: str(name).strip())


def _read_labelled(path: Path) -> pd.DataFrame:
    import pyreadstat

    read_file: Any = {".dta": pyreadstat.read_dta, ".xpt": pyreadstat.read_xport}.get(
        path.suffix.lower(), pyreadstat.read_sav
    )
    try:
        table, meta = read_file(path)
        # Only this mode reports which of the labelled codes are declared missing.
        spss = read_file is pyreadstat.read_sav
        ranges = read_file(path, metadataonly=True, user_missing=True)[1].missing_ranges if spss else {}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise _unreadable(path, error) from error

    value_labels = {}
    for name, labels in meta.variable_value_labels.items():
        if meta.readstat_variable_types[name] == "string":
            continue
        names = {
            tidy_number(code): " ".join(label.split())
            for code, label in labels.items()
            if not isinstance(code, str)  # Stata's missing codes .a to .z
            and not any(span["lo"] <= code <= span["hi"] for span in ranges.get(name, []))
        }
        names = {code: names[code] for code in sorted(names) if isinstance(as_label(names[code]), str)}
        if not names or len(set(map(key_of, names.values()))) < len(names):
            continue
        value_labels[name] = names
        if table[name].dropna().isin(list(names)).all():
            table[name] = pd.Categorical(table[name].map(names), list(names.values()), ordered=True)
    item_labels = {name: label for name, label in meta.column_names_to_labels.items() if label}
    table.attrs = {"value_labels": value_labels, "item_labels": item_labels}
    return table


_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], _read_text),
    ".xlsx": _read_excel,
    **dict.fromkeys([".sav", ".zsav", ".dta", ".xpt"], _read_labelled),
    ".parquet": pd.read_parquet,
}
