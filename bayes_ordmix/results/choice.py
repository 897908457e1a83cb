"""The outcome of `select`."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from .presentation import PresentedFit


@dataclass(frozen=True)
class Choice:
    """The candidates that `select` compared, and the fit of the one that it chose.

    Attributes
    ----------
    table : DataFrame
        A row per candidate, unrounded; `legend` explains the columns.
    best : BayesianFit
    notes : tuple of str
        Whether the rule's choice gave way to one that passes its checks, or lies at the edge of the search.
    rule : str
        How the choice is made.
    """

    table: pd.DataFrame
    best: PresentedFit
    notes: tuple[str, ...] = ()

    rule: ClassVar[str] = (
        "The leader has the highest elpd after a charge of log(N)/8 per parameter, on the effective sample. "
        "The choice is the model with the fewest parameters, and no more classes, whose elpd is within one "
        "standard error of the leader's; with survey clusters, the fewest classes come first."
    )
    legend: ClassVar[dict[str, str]] = {
        "n_parameters": "free parameters; fewer is simpler",
        "elpd": "leave-one-out log probability of all response patterns; higher is better",
        "elpd_diff": "elpd less the highest elpd; closer to 0 is better",
        "dse": "standard error of elpd_diff, paired over persons or survey clusters",
        "waic": "WAIC on the scale of elpd; higher is better",
        "bic": "BIC at the posterior mode, composite for pairwise fits and comparable only within one "
        "likelihood; lower is better",
        "entropy": "relative entropy from 0 to 1; higher means surer assignments",
        "smallest_class": "share of persons in the smallest class; very low is suspect",
        "starts_at_best": "starts, of n_starts, that reached the best mode; more is safer",
        "status": "'ok', its problems, 'scored by folds' if Laplace draws failed, or why it was skipped",
    }

    def __repr__(self) -> str:
        legend = "\n".join(f"  {column}: {meaning}" for column, meaning in self.legend.items())
        table = self.table.to_string(index=False, float_format="{:.2f}".format, na_rep="", max_colwidth=60)
        chosen = f"Chosen: {self.best.model.describe()}"
        return "\n".join([table, legend, self.rule, chosen, *self.notes, self.best.verdict])
