"""Read the files of statistics packages, whose columns have types and labels."""

import warnings
from collections.abc import Callable, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .answers import as_label, key_of
from .decoding import encoding_of
from .grids import ReadOptions
from .notes import Notes, ValueLabels

READSTAT_READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".xpt": "read_xport",
    ".sas7bdat": "read_sas7bdat",
}
_BYTEWISE = "latin1"  # every byte is a character


def read_readstat(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Read an SPSS, Stata or SAS file."""
    import pyreadstat

    name = READSTAT_READERS[path.suffix.lower()]
    reader = getattr(pyreadstat, name)
    try:
        if name == "read_por":  # it has a character table of its own
            table, meta = reader(path)
            return _with_notes(table, meta, {}, str)
        table, meta, encoding, recode = _decoded(reader, path, options.encoding)
        # Only this mode reports which of the labelled codes are declared missing.
        declared = {"metadataonly": True, "user_missing": True, "encoding": encoding}
        ranges = reader(path, **declared)[1].missing_ranges if name == "read_sav" else {}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(str(error)) from error
    return _with_notes(table, meta, ranges, recode)


def _decoded(reader: Any, path: Path, encoding: str | None) -> tuple[Any, Any, Any, Callable[[str], str]]:
    """The table, its metadata, the encoding that was asked of the library, and what mends its text."""
    import pyreadstat

    failures = (pyreadstat.ReadstatError, UnicodeDecodeError)
    if encoding is None:
        try:
            table, meta = reader(path)
            return table, meta, None, str
        except failures:
            pass  # The library gives up on the whole file for one bad byte, in any column or label.
    table, meta = reader(path, encoding=_BYTEWISE)
    words = [name for name, kind in meta.readstat_variable_types.items() if kind == "string"]
    if encoding is None:
        texts = [*table, *filter(None, meta.column_labels)]
        texts += [label for labels in meta.variable_value_labels.values() for label in labels.values()]
        if "".join(texts).isascii():  # otherwise these decide, whatever a comment holds
            texts += [cell for name in words for cell in table[name].dropna().unique()]
        encoding = encoding_of("\n".join(texts).encode(_BYTEWISE))

    def recode(text: str) -> str:
        return text.encode(_BYTEWISE).decode(encoding, errors="replace")

    for name in words:
        table[name] = table[name].map(recode, na_action="ignore")
    return table, meta, _BYTEWISE, recode


def _with_notes(table: pd.DataFrame, meta: Any, ranges: Any, recode: Callable[[str], str]) -> pd.DataFrame:
    value_labels = {}
    for name, labels in meta.variable_value_labels.items():
        is_text = meta.readstat_variable_types[name] == "string"
        value_labels[recode(name)] = {
            recode(code) if is_text else code: recode(label)
            for code, label in labels.items()
            if isinstance(code, str) == is_text  # not Stata's missing codes .a to .z
            and not any(span["lo"] <= code <= span["hi"] for span in ranges.get(name, []))
        }
    item_labels = {recode(name): recode(text) for name, text in meta.column_names_to_labels.items() if text}
    return _labelled(table.rename(columns=recode), value_labels, item_labels)


def _labelled(
    table: pd.DataFrame, value_labels: Mapping[str, Mapping[Any, str]], item_labels: dict[str, str]
) -> pd.DataFrame:
    """The table with its notes, and as ordered categoricals the columns whose labels can stand for codes."""
    for name, column in table.items():
        if column.dtype == object and pd.api.types.infer_dtype(column) in ("integer", "mixed-integer-float"):
            table[name] = pd.to_numeric(column)  # Stata's integers with gaps
        elif pd.api.types.infer_dtype(column) == "string":
            table[name] = column.mask(column == "")
    notes = Notes(item_labels=item_labels)
    for name, labels in value_labels.items():
        names: ValueLabels = {
            as_label(code): " ".join(label.split())
            for code, label in labels.items()
            if isinstance(as_label(label), str) and label.strip() and as_label(code) != ""
        }
        if not names:
            continue
        notes.value_labels[name] = names
        if any(isinstance(code, str) for code in names):
            continue
        codes = (
            table[name] if table[name].dtype.kind != "O" else table[name].map(as_label, na_action="ignore")
        )
        distinct = len(set(map(key_of, names.values()))) == len(names)
        if distinct and codes.dropna().isin(list(names)).all():
            table[name] = pd.Categorical(codes.map(names), [names[c] for c in sorted(names)], ordered=True)
        else:
            table[name] = codes.infer_objects()
    return notes.attached_to(table)


def read_rds(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Read an R data frame or matrix, with the labels that haven keeps of an SPSS or Stata file."""
    import rdata

    value_labels, item_labels = {}, {}

    def labelled(values: Any, attributes: Mapping[str, Any]) -> tuple[Any, Mapping[str, Any]]:
        return values, attributes

    def data_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pd.DataFrame:
        columns = dict(columns)
        for name, column in columns.items():
            if isinstance(column, tuple):
                columns[name], value_labels[str(name)] = _haven_column(*column)
                item_labels.update({str(name): str(text) for text in column[1].get("label", [])})
        return rdata.conversion.dataframe_constructor(columns, attributes)

    def dates(days: Any, _: Mapping[str, Any]) -> Any:
        return pd.to_datetime(np.ma.filled(days.astype(float), np.nan), unit="D", origin=date(1970, 1, 1))

    constructors: dict[str | bytes, Any] = {
        "data.frame": data_frame,
        "haven_labelled": labelled,
        "Date": dates,
    }
    try:
        with warnings.catch_warnings(action="ignore"):  # of R classes that change nothing, such as tibbles
            found = rdata.read_rds(
                path,
                constructor_dict={**rdata.conversion.DEFAULT_CLASS_MAP, **constructors},
                default_encoding=options.encoding or "utf-8",
            )
    except (NotImplementedError, AssertionError, IndexError, TypeError) as error:
        raise ValueError(str(error)) from error
    if getattr(found, "ndim", None) != 2:
        raise InputError(f"{path.name!r} holds no data frame. In R, pass one to saveRDS.")
    table = pd.DataFrame(found.to_pandas() if hasattr(found, "to_pandas") else found).rename(columns=str)
    if pd.api.types.is_integer_dtype(table.index):  # R's row numbers
        table = table.reset_index(drop=True)
    return _labelled(table, value_labels, item_labels)


def _haven_column(values: Any, attributes: Mapping[str, Any]) -> tuple[Any, dict[Any, str]]:
    """The values without those declared missing, and the labels of the other codes."""

    def declared_missing(codes: pd.Series) -> pd.Series:
        listed = codes.isin(np.asarray(attributes.get("na_values", []))) | codes.isna()
        return listed | codes.between(*attributes["na_range"]) if "na_range" in attributes else listed

    column, named = pd.Series(values), attributes.get("labels", [])
    has_names = hasattr(named, "dims")  # rdata drops those of text codes
    codes = pd.Series(np.asarray(named), named[named.dims[0]].to_numpy()) if has_names else pd.Series([])
    labels = {code: str(label) for label, code in codes[~declared_missing(codes)].items()}
    return column.mask(declared_missing(column)).to_numpy(), labels


def read_parquet(path: Path, _: ReadOptions) -> pd.DataFrame:
    """Read a Parquet file, which keeps the categories of text columns but not those of numbers."""
    from pyarrow.parquet import read_schema

    table = pd.read_parquet(path)
    lost = []
    for described in (read_schema(path).pandas_metadata or {}).get("columns", []):
        name = described["name"]
        if described["pandas_type"] == "categorical" and name in table and table[name].dtype != "category":
            table[name] = table[name].astype("category")
            lost += [name] if described["metadata"]["ordered"] else []
    return Notes(lost_orders=lost).attached_to(table)
