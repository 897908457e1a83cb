"""The options that say how a file is to be read, and the reading."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from .values import by_item, column_list

if TYPE_CHECKING:
    import pandas as pd

    from ..data import OrdinalData

_ONE_COLUMN = {
    "occasion": "the column of a long table that tells when a row was answered; needs --id",
    "counts": "the column that tells how many persons a row stands for",
    "weights": "the column of survey weights",
    "cluster": "the column of sampling units",
    "strata": "the column of sampling strata",
}


def add_data_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "data", "Lists have commas between their values. In COLUMNS, first:last is a range of neighbours."
    )
    columns: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMNS"}
    values: dict[str, Any] = {"action": "append", "default": [], "metavar": "[ITEM=]LIST"}
    group.add_argument("--items", **columns, help="the answers (default: all columns with no other role)")
    group.add_argument("--categories", **values, help="categories from lowest to highest; may be repeated")
    group.add_argument("--missing", **values, help="codes or labels that mean no answer; may be repeated")
    group.add_argument("--id", **columns, help="the column or columns that identify a person")
    for name, meaning in _ONE_COLUMN.items():
        group.add_argument(f"--{name}", metavar="COLUMN", help=meaning)
    group.add_argument("--covariates", **columns, help="predictors of class membership")
    group.add_argument(
        "--drop-bad-keys", action="store_true", help="leave out rows with a blank or repeated id and occasion"
    )


def read_data(args: Namespace) -> tuple["OrdinalData", "pd.DataFrame | None"]:
    """Return the answers and the covariates in the file."""
    from ..data import OrdinalData, read_table
    from ..data.messages import listing

    table = read_table(args.file).rename(columns=str)
    columns = list(table.columns)
    items, ids, covariates = (column_list(texts, columns) for texts in (args.items, args.id, args.covariates))
    roles = {name: getattr(args, name) for name in _ONE_COLUMN}
    if absent := [name for name in covariates if name not in columns]:
        raise InputError(f"--covariates names {listing(absent)}, not among the columns ({listing(columns)}).")
    if twice := [name for name in covariates if name in (*items, *ids) or covariates.count(name) > 1]:
        raise InputError(
            f"{listing(twice[:1])} is named twice in --covariates, --items and --id. Name it once."
        )
    answers = table.drop(columns=[name for name in covariates if name not in roles.values()])
    data = OrdinalData(
        answers,
        items or None,
        id=ids or None,
        categories=by_item("--categories", args.categories, list(answers.columns), additive=False),
        missing=by_item("--missing", args.missing, list(answers.columns), additive=True),
        drop_bad_keys=args.drop_bad_keys,
        **roles,
    )
    return data, table[covariates] if covariates else None
