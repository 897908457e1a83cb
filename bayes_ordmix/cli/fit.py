"""``bayes-ordmix fit``."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import display, follow_up
from .data_options import add_data_options, read_data
from .folder import ResultFolder
from .predict import class_table
from .values import add_run_options, factor_choices, text_list, whole_numbers
from .wording import as_options

if TYPE_CHECKING:
    from ..api.fit import BayesianFit
    from ..api.selecting import Selection
    from ..data import OrdinalData
    from ..results.follow_up import FollowUp

REPORT, FIT, CLASSES, SELECTION, COMPARISON = _RESULT_FILES = (
    "report.html",
    "fit.nc",
    "classes.csv",
    "selection.csv",
    "comparison.csv",
)
_BASELINE_SIZES = range(1, 8)
_BY_GROUP = (
    "class_sizes",
    "expected_scores",
    "response_probabilities",
    "average_probabilities",
    "odds_ratios",
    "transitions",
    "occasion_shares",
    "common_paths",
)
_SEARCHABLE = ("correlations", "variances", "item_rank", "occasion_rank")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="CSV, TSV, Excel, SPSS, Stata, SAS or Parquet"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write the report, fit, classes and tables here"
    )
    add_run_options(parser)
    add_data_options(parser)
    group = parser.add_argument_group("model", "Give an option several values, and the best model is chosen.")
    group.add_argument(
        "--components",
        type=whole_numbers,
        metavar="K",
        help="the number of classes: 3, 2-5 or 2,4 (default: 1-7, and more if 7 is chosen)",
    )
    group.add_argument(
        "--correlations", type=text_list, metavar="LIST", help="zero, equal or varying over classes"
    )
    group.add_argument("--variances", type=text_list, metavar="LIST", help="equal or varying over classes")
    group.add_argument(
        "--factors",
        action="append",
        default=[],
        metavar="Q",
        help="the number of exploratory factors: 2, or 0-3; or, once for each scale, NAME=ITEMS",
    )
    group.add_argument(
        "--response-style",
        action=BooleanOptionalAction,
        default="auto",
        help="allow for differences in the liking for extreme answers (default: if the data show them)",
    )
    group.add_argument("--transitions", action="store_true", help="let a panel's persons change class")
    for option, meaning in (
        ("--stationary", "the same transitions at every step"),
        ("--stable-trait", "a level that stays with a person"),
    ):
        group.add_argument(
            option, action=BooleanOptionalAction, help=f"{meaning} (default: as a search finds; else not)"
        )
    group.add_argument("--item-rank", type=whole_numbers, metavar="Q", help="latent items, with --occasion")
    group.add_argument("--occasion-rank", type=whole_numbers, metavar="S", help="latent occasions, likewise")
    group.add_argument(
        "--likelihood", choices=("auto", "full", "pairwise"), default="auto", help="default: auto"
    )
    group.add_argument(
        "--method",
        choices=("auto", "nuts", "laplace"),
        default="auto",
        help="default: auto, which is nuts if it converges within about a minute, and otherwise laplace",
    )
    follow_up.add_arguments(parser)


def run(args: Namespace) -> None:
    if args.occasion is None and not args.wide and (args.item_rank or args.occasion_rank):
        raise InputError("--item-rank and --occasion-rank need repeated answers. Give --id and --occasion.")
    if args.transitions and (args.item_rank or args.occasion_rank):
        raise InputError("--transitions takes no ranks. Leave out --item-rank and --occasion-rank.")
    if not args.transitions and {args.stationary, args.stable_trait} != {None}:
        raise InputError("--stationary and --stable-trait belong to a transition model. Add --transitions.")
    folder = None if args.out is None else ResultFolder(args.out)
    if folder:
        folder.check(args.file.expanduser(), _RESULT_FILES)
    data, covariates = read_data(args)
    analyses = follow_up.read(args, data)
    display.show("Data", as_options(repr(data)))

    fit, choice = _fit(data, covariates, args)
    saved = folder and folder.save_early(FIT, fit.save)
    try:
        fit = follow_up.relabelled(fit, args)
        tables = _show(fit, choice, analyses)
        if folder is None:
            print("Add --out DIR for a report, the tables and each person's class.")
            return
        _write(folder, fit, choice, tables, args)
    except BaseException as error:
        if saved:
            error.add_note(f"The new fit is saved as {str(saved)!r}.")
        raise
    print(f"Wrote {REPORT}, {FIT}, {CLASSES} and the tables to {folder.path}.")


def _show(fit: "BayesianFit", choice: "Selection | None", analyses: "FollowUp") -> dict[str, Any]:
    """Print the results, and return the tables of the further analyses."""
    display.show("Finding", display.prose(fit.finding))
    display.show("Model", display.model_text(fit))
    display.show_findings(fit, analyses.ci_prob)
    follow_up.show(tables := analyses.tables(fit))
    if choice:
        display.show("The best model of each kind", display.rivals_text(choice))
        display.show("Every candidate", display.selection_text(choice))
    display.show("Numerical checks", display.prose(fit.verdict), fit.mode_note)
    return tables


def _fit(data: "OrdinalData", covariates: Any, args: Namespace) -> tuple["BayesianFit", "Selection | None"]:
    from ..api import LatentGMM, ThreeWayGMM, TransitionGMM
    from ..api.selecting import select

    lists = {name: values for name in _SEARCHABLE if (values := getattr(args, name))}
    if args.factors:
        lists["factors"] = factor_choices(args.factors, data.items)
    shared = {"likelihood": args.likelihood, "covariates": covariates, "response_style": args.response_style}
    shared |= {
        name: value for name in ("stationary", "stable_trait") if (value := getattr(args, name)) is not None
    }
    running = {"cores": args.cores, "random_seed": args.seed, "progressbar": display.wants_progress()}
    if args.components is None or any(len(values) > 1 for values in (args.components, *lists.values())):
        choice = select(
            data,
            args.components,
            transitions=args.transitions,
            method=args.method,
            **lists,
            **shared,
            **running,
        )
        return choice.best, choice
    model = TransitionGMM if args.transitions else LatentGMM if data.occasions is None else ThreeWayGMM
    options = {name: values[0] for name, values in lists.items()}
    return model(data, args.components[0], **options, **shared).fit(args.method, **running), None


def _write(
    folder: ResultFolder,
    fit: "BayesianFit",
    choice: "Selection | None",
    tables: dict[str, Any],
    args: Namespace,
) -> None:
    from ..baseline import EMBaseline
    from ..report import write_report
    from ..results.comparison import compare
    from ..results.export import write_table, write_tables

    sizes = sorted({*_BASELINE_SIZES, *(args.components or [fit.n_components])})
    baseline = EMBaseline(fit.data, sizes).fit(args.seed, display.wants_progress(), cores=args.cores)
    comparison = None
    if not baseline.collapsed:  # otherwise its warning has said that there is no Gaussian mixture to compare
        comparison = compare(
            {f"latent, K={fit.model.n_components}": fit, display.baseline_name(baseline): baseline}
        )
        display.show("Comparison with the baseline", display.comparison_text(comparison))
    with folder.replacing() as draft:
        fit.export(draft, ci_prob=args.interval)
        by_group = fit.by_group().tables(ci_prob=args.interval) if 1 < fit.n_groups < fit.n_components else {}
        write_tables(
            tables | {f"group_{name}": by_group[name] for name in _BY_GROUP if name in by_group}, draft
        )
        if fit.moving:
            write_table(fit.paths(), draft / "paths.csv")
        write_table(class_table(fit), draft / CLASSES)
        if comparison is not None:
            write_table(comparison.rename_axis("model"), draft / COMPARISON)
        if choice:
            write_table(choice.table, draft / SELECTION, index=False)
        fit.save(draft / FIT)
        write_report(
            fit,
            draft / REPORT,
            choice,
            None if baseline.collapsed else baseline,
            lambda: tables,
            args.interval,
        )
