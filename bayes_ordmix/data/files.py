"""Read survey files of any supported kind."""

import zipfile
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from xlrd import XLRDError
from xlrd.compdoc import CompDocError

from ..errors import InputError
from .cells import MARKS
from .decoding import checked_encoding
from .delimited import read_text
from .grids import ReadOptions, read_excel
from .labelled import READSTAT_READERS, read_parquet, read_rds, read_readstat
from .layout import as_names
from .ordinal import OrdinalData

_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat"], read_text),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], read_excel),
    **dict.fromkeys(READSTAT_READERS, read_readstat),
    ".rds": read_rds,
    ".parquet": read_parquet,
}
_KEYWORDS_OF = {
    read_text: {"encoding", "header", "names", "decimal"},
    read_excel: {"sheet", "header", "names", "decimal"},
    read_readstat: {"encoding"},
    read_rds: {"encoding"},
    read_parquet: set(),
}


def read(path: str | PathLike[str], items: Any = None, **options: Any) -> OrdinalData:
    """Read ordinal answers from a file.

    Parameters
    ----------
    path : path
        A file that `read_table` reads.
    items : list, optional
        The columns that hold answers; by default all that have no other role.
    **options
        The keywords of `read_table` and of `OrdinalData`.
    """
    reading = {each.name: options.pop(each.name) for each in fields(ReadOptions) if each.name in options}
    return OrdinalData(read_table(path, **reading), items, **options)


def read_table(
    path: str | PathLike[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    names: Any = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read all columns of a file, without checking them.

    Parameters
    ----------
    path : path
        Text (.csv, .tsv, .txt, .dat), Excel (.xlsx, .xlsm, .xls), SPSS (.sav, .zsav, .por), Stata (.dta),
        SAS (.sas7bdat, .xpt), R (.rds) or Parquet (.parquet).
    encoding : str, optional
        Needed for text that is not UTF-8, UTF-16 or Windows-1252.
    sheet : str, optional
        The name of an Excel sheet; by default the first.
    header : bool, optional
        Whether a text file or sheet has a row of names; by default its first rows tell. Without one, the
        columns are ``V1``, ``V2`` and so on.
    names : list of str, optional
        Names for all columns of a text file or sheet, in place of any that it has.
    decimal : {".", ","}, optional
        The decimal mark, for a file whose numbers leave it in doubt.

    Returns
    -------
    DataFrame
        The file's declared missing codes are NaN. A column whose values all have different labels is an
        ordered categorical. ``attrs`` holds any ``value_labels`` and ``item_labels``, which `OrdinalData`
        uses.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise InputError(f"Cannot read {path.name!r}: save it as one of {', '.join(_READERS)}.")
    if decimal not in (None, *MARKS):
        raise InputError(f"decimal={decimal!r} is no decimal mark. Give '.' or ','.")
    if header is not None and not isinstance(header, bool):
        raise InputError(f"header={header!r} cannot be used. Give True or False; title rows are skipped.")
    options = ReadOptions(
        encoding and checked_encoding(encoding), sheet, header, as_names(names) or None, decimal
    )
    for keyword, value in vars(options).items():
        if value is not None and keyword not in _KEYWORDS_OF[reader]:
            raise InputError(f"{keyword}= does not apply to a {path.suffix} file. Leave it out.")
    try:
        return reader(path, options)
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"The text of {path.name!r} is not {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Name its "
            "encoding, as in encoding='cp1251', or save it as UTF-8."
        ) from error
    except (ValueError, OSError, KeyError, EOFError, zipfile.BadZipFile, XLRDError, CompDocError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"Cannot read {path.name!r} as a {path.suffix} file ({cause}). Check it or export it again."
        ) from error
