"""``bayes-ordmix predict``."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from .data_options import add_file_options, read_file
from .folder import refuse_to_replace

if TYPE_CHECKING:
    import pandas as pd

    from ..results.base import Fit


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fit", type=Path, metavar="FIT", help="a saved fit, such as results/fit.nc")
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="new persons, with the columns of the fit's items and covariates",
    )
    parser.add_argument(
        "--out", type=Path, metavar="CSV", help="the file to write (default: standard output)"
    )
    add_file_options(parser)


def run(args: Namespace) -> None:
    from ..api.loading import load
    from ..results.export import write_table

    if args.out:
        for source in (args.fit, args.file):
            refuse_to_replace(source.expanduser(), [args.out.expanduser()])
    table = class_table(load(args.fit), read_file(args))
    if args.out:
        write_table(table, args.out)
        print(f"Wrote the classes of {len(table):,} rows to {args.out}.")
        return
    with TemporaryDirectory() as folder:
        write_table(table, Path(folder, "classes.csv"))
        sys.stdout.buffer.write(Path(folder, "classes.csv").read_bytes())


def class_table(fit: "Fit", new: Any = None) -> "pd.DataFrame":
    """Return each row's class, probabilities, score, group and style, by id or else by row number."""
    import numpy as np
    import pandas as pd

    from ..results.base import likeliest
    from ..results.dimensions import person_styles
    from ..results.presentation import PresentedFit

    persons, scores, probabilities = fit._predict(new)  # one pass gives both
    probabilities = probabilities.reshape(-1, fit.n_components)
    times = len(probabilities) // len(scores)  # in a transition model, a row for each occasion
    data = persons.stacked() if times > 1 else persons
    classes = likeliest(data, probabilities)
    table = (
        pd.DataFrame(probabilities, data.index, fit.labels)
        .add_prefix("probability_")
        .assign(log_probability=scores.repeat(times))
    )
    table.insert(
        0, "class", fit._labelled(classes) if fit.names else pd.arrays.IntegerArray(classes, classes < 0)
    )
    if isinstance(fit, PresentedFit):
        by_group = probabilities @ np.eye(fit.n_groups)[fit.class_groups]
        table["group"] = pd.arrays.IntegerArray(by_group.argmax(axis=1), classes < 0)
        table["group_probability"] = np.where(classes < 0, np.nan, by_group.max(axis=1))
        if fit.structure.styled:
            table["style"] = person_styles(fit, persons).to_numpy().repeat(times)
    if not any(table.index.names):
        table.index = pd.RangeIndex(1, len(table) + 1, name="row")
    return table
