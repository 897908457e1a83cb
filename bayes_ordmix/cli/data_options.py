"""The options that say how a file is to be read, and the reading."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from .follow_up import COLUMN_OPTIONS
from .values import by_item, column_list, text_list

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


def add_file_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("file", "Needed only where the file itself does not tell.")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of an Excel file (default: the first)")
    group.add_argument("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    group.add_argument("--header", action=BooleanOptionalAction, help="whether there is a row of names")
    group.add_argument("--names", type=text_list, metavar="LIST", help="names for all columns, in order")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")


def read_file(args: Namespace) -> "pd.DataFrame":
    """Return all columns of the file."""
    from ..data import read_table

    keywords = ("sheet", "encoding", "header", "names", "decimal")
    return read_table(args.file, **{name: getattr(args, name) for name in keywords}).rename(columns=str)


def add_data_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "data", "Lists have commas between their values. In COLUMNS, first:last is a range of neighbours."
    )
    columns: dict[str, Any] = {"action": "append", "default": [], "metavar": "COLUMNS"}
    values: dict[str, Any] = {"action": "append", "default": [], "metavar": "[ITEM=]LIST"}
    group.add_argument("--items", **columns, help="the answers (default: all columns with no other role)")
    group.add_argument("--continuous", **columns, help="items that are measurements")
    group.add_argument("--nominal", **columns, help="items whose categories have no order")
    group.add_argument(
        "--label", action="append", default=[], metavar="ITEM=TEXT", help="an item's text; may be repeated"
    )
    group.add_argument("--categorical", **columns, help="other columns whose numbers are codes of groups")
    group.add_argument("--categories", **values, help="categories from lowest to highest; may be repeated")
    group.add_argument("--missing", **values, help="codes or labels that mean no answer; may be repeated")
    group.add_argument("--id", **columns, help="the column or columns that identify a person")
    for name, meaning in _ONE_COLUMN.items():
        group.add_argument(f"--{name}", metavar="COLUMN", help=meaning)
    group.add_argument(
        "--wide",
        nargs="?",
        const=True,
        metavar="PATTERN",
        help="a panel with columns named like '{item}_t{occasion}' (default: split at the last _ . or -)",
    )
    group.add_argument("--occasions", type=text_list, metavar="LIST", help="the occasions from first to last")
    group.add_argument("--covariates", **columns, help="predictors of class; x@1 is x on occasion 1")
    group.add_argument(
        "--drop-bad-keys", action="store_true", help="leave out rows with a blank or repeated id and occasion"
    )
    add_file_options(parser)


def read_data(args: Namespace) -> tuple["OrdinalData", list[str] | None]:
    """Return the answers in the file, and the names of the covariates among their other columns."""
    from ..data import OrdinalData
    from ..data.messages import listing
    from ..data.notes import Notes
    from ..data.other_columns import stem_of
    from ..data.wide import split_names

    table = read_file(args)
    columns = list(table.columns)
    items, ids, covariates = (column_list(texts, columns) for texts in (args.items, args.id, args.covariates))
    lists = {
        name: column_list(getattr(args, name), columns) for name in ("continuous", "nominal", "categorical")
    }
    later = [name for option in COLUMN_OPTIONS for name in column_list(getattr(args, option), columns)]
    if unnamed := [text for text in args.label if "=" not in text]:
        raise InputError(f"--label {unnamed[0]!r} names no item. Write ITEM=TEXT.")
    if args.wide:
        cells = split_names(columns, args.wide, None, args.occasions)
        items = list(dict.fromkeys(cells[name][0] if name in cells else name for name in items))
        lists = {
            option: list(dict.fromkeys(cells.get(name, [name])[0] for name in names))
            for option, names in lists.items()
        }
        columns += dict.fromkeys(item for item, _ in cells.values())
    sources = [name if name in columns else stem_of(name) for name in covariates]
    if absent := [name for name in sources if name not in columns]:
        raise InputError(f"--covariates names {listing(absent)}, not among the columns ({listing(columns)}).")
    if twice := [name for name in covariates if name in (*items, *ids) or covariates.count(name) > 1]:
        raise InputError(
            f"{listing(twice[:1])} is named twice in --covariates, --items and --id. Name it once."
        )
    data = OrdinalData(
        Notes(not_items=[*sources, *later, *map(stem_of, later), *lists["categorical"]]).attached_to(table),
        items or None,
        id=ids or None,
        wide=args.wide,
        occasions=args.occasions,
        categories=by_item("--categories", args.categories, columns),
        missing=by_item("--missing", args.missing, columns),
        item_labels=dict(text.split("=", 1) for text in args.label),
        drop_bad_keys=args.drop_bad_keys,
        **lists,
        **{name: getattr(args, name) for name in _ONE_COLUMN},
    )
    return data, covariates or None
