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
    rivals : DataFrame
        Its best row of each kind.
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
        "The leader has the highest elpd after charges: log(N)/8 a parameter; 1/250 of the best gain over "
        "independent items for each class, and a quarter of that for each factor; 2 for having factors, up "
        "to 4 for each weak one, and 5 for a response style. The choice is the model with the fewest "
        "parameters, and no more classes or factors, whose elpd is within one standard error of the "
        "leader's; with survey clusters, the fewest classes come first."
    )
    legend: ClassVar[dict[str, str]] = {
        "kind": "latent classes (uncorrelated items), a factor model (one class) or a factor mixture",
        "n_groups": "groups that the classes form, at the posterior mode",
        "n_parameters": "free parameters; fewer is simpler",
        "elpd": "leave-one-out log probability of all response patterns; higher is better",
        "elpd_diff": "elpd less the highest elpd; closer to 0 is better",
        "dse": "standard error of elpd_diff, paired over persons or survey clusters",
        "waic": "WAIC on the scale of elpd; higher is better",
        "log_likelihood": "of the whole response patterns, at the posterior mode",
        "aic": "AIC, as bic",
        "adjusted_bic": "BIC with (N + 2) / 24 in place of N (Sclove, 1987)",
        "bic": "BIC at the posterior mode, composite for pairwise fits and comparable only within one "
        "likelihood; lower is better",
        "entropy": "relative entropy from 0 to 1; higher means surer assignments",
        "smallest_class": "share of persons in the smallest class; very low is suspect",
        "class_sizes": "the classes' shares, largest first",
        "assignment": "in that order, the average probability of those assigned to a class of being in it",
        "persons_per_parameter": "on the effective sample",
        "starts_at_best": "starts, of n_starts, that reached the best mode; more is safer",
        "status": "'ok', its problems, 'scored by folds' if Laplace draws failed, or why it was skipped",
    }

    @property
    def rivals(self) -> pd.DataFrame:
        """The best latent class model, factor model and factor mixture, side by side."""
        best = self.table[self.table["best_of_kind"]].set_index("kind")
        return best[
            [*self._keys, "n_groups", "n_parameters", "elpd", "elpd_diff", "dse", "bic", "entropy", "chosen"]
        ]

    @property
    def _keys(self) -> list[str]:
        """The columns that say which model a row is."""
        return list(self.table.columns[: self.table.columns.get_loc("kind")])

    def stability(self, resamples: int = 50) -> pd.DataFrame:
        """Return the chosen fit's `stability`."""
        return self.best.stability(resamples)

    def __repr__(self) -> str:
        def text(table: pd.DataFrame) -> str:
            return table.to_string(index=False, float_format="{:.2f}".format, na_rep="", max_colwidth=60)

        legend = "\n".join(f"  {column}: {meaning}" for column, meaning in self.legend.items())
        every, chosen = text(self.table.drop(columns="best_of_kind")), f"Chosen: {self.best.model.describe()}"
        return "\n".join(
            [
                self.best.finding,
                chosen,
                *self.notes,
                f"\nThe best of each kind\n{text(self.rivals.reset_index())}",
                f"\nEvery candidate\n{every}",
                legend,
                self.rule,
                f"Numerical checks: {self.best.verdict}",
            ]
        )
