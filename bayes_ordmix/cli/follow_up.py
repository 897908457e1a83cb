"""Options for what is done with a fit: names for its classes, and analyses that leave them as they are."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import display
from .values import column_list, text_list

if TYPE_CHECKING:
    import pandas as pd

    from ..api.fit import BayesianFit
    from ..data import OrdinalData
    from ..results.follow_up import FollowUp

COLUMN_OPTIONS = {
    "predictors": "covariates to relate to the classes afterwards, without moving them",
    "outcomes": "other variables whose means or proportions are wanted by class",
    "adjust": "confounders of those outcomes",
}
_TITLES = {
    "predictors": "Predictors: odds ratios against the first, with the classes held fixed",
    "other_variables": "Other variables, corrected for misclassification",
    "adjusted_outcomes": "Adjusted outcomes",
    "stability": "Stability over resamples: Jaccard index, and for all the adjusted Rand index",
}


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "results", "These apply to the groups or, if there is only one, to the classes."
    )
    for name, meaning in COLUMN_OPTIONS.items():
        group.add_argument(f"--{name}", action="append", default=[], metavar="COLUMNS", help=meaning)
    group.add_argument("--stability", type=int, default=0, metavar="N", help="refit to this many resamples")
    group.add_argument(
        "--class-order", type=text_list, metavar="LIST", help="the numbers in the order wanted: 2,0,1"
    )
    group.add_argument("--class-names", type=text_list, metavar="LIST", help="a name for each, in that order")
    group.add_argument(
        "--interval", type=float, default=0.9, metavar="P", help="the intervals' probability (default: 0.9)"
    )


def read(args: Namespace, data: "OrdinalData") -> "FollowUp":
    """Check the options before the fit, which may take minutes."""
    from ..data.covariates import covariate_table
    from ..options import check_count, check_share
    from ..results.follow_up import FollowUp

    check_share("--interval", args.interval or -1.0)
    check_count("--stability", args.stability or 2, 2)
    names: dict[str, Any] = {
        name: column_list(getattr(args, name), list(data.other)) or None for name in COLUMN_OPTIONS
    }
    if names["adjust"] and not names["outcomes"]:
        raise InputError("--adjust needs --outcomes. Name the variables to compare.")
    for columns in names.values():
        covariate_table(data, columns)
    return FollowUp(**names, stability=args.stability, ci_prob=args.interval)


def relabelled(fit: "BayesianFit", args: Namespace) -> "BayesianFit":
    if not (given := args.class_order or args.class_names):
        return fit
    by_group = fit.n_groups > 1 and len(given) != fit.n_components
    return (fit.by_group() if by_group else fit).relabelled(args.class_order, args.class_names)


def show(tables: dict[str, "pd.DataFrame"]) -> None:
    for name, table in tables.items():
        display.show(
            _TITLES[name],
            display.table_text(
                table.rename_axis(index={"component": "class"} if table.index.nlevels > 1 else "class"), 3
            ),
            *filter(None, [display.prose(table.attrs.get("note", ""))]),
        )
