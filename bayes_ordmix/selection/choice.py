"""The outcome of `select`, and the rule that makes it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..results.bayesian import BayesianFit

_CHARGE = 1 / 8  # nats per parameter and log person: a quarter of BIC's, on top of the penalty within elpd


def paired_error(differences: np.ndarray, frequencies: np.ndarray, squared_weights: np.ndarray) -> float:
    """Return the standard error of the weighted sum of the patterns' differences in score."""
    return float(np.sqrt(squared_weights @ (differences - np.average(differences, weights=frequencies)) ** 2))


def choose(
    pointwise: np.ndarray, n_parameters: np.ndarray, frequencies: np.ndarray, squared_weights: np.ndarray
) -> int:
    """Return the row of `pointwise` (candidates, patterns) that `Selection.rule` picks.

    The highest elpd among many nested models is mostly luck, which the charge outweighs.
    """
    elpd = pointwise @ frequencies
    leader = np.argmax(elpd - _CHARGE * np.log(frequencies.sum()) * n_parameters)
    errors = np.array(
        [paired_error(own - pointwise[leader], frequencies, squared_weights) for own in pointwise]
    )
    close = np.flatnonzero(elpd[leader] - elpd <= errors)
    return int(min(close, key=lambda row: (n_parameters[row], -elpd[row])))


@dataclass(frozen=True)
class Selection:
    """The candidates that `select` compared, and the fit of the one that it chose.

    Attributes
    ----------
    table : DataFrame
        A row per candidate, unrounded; `legend` explains the columns.
    best : BayesianFit
    rule : str
        How the choice is made.
    """

    table: pd.DataFrame
    best: "BayesianFit"

    rule: ClassVar[str] = (
        "The choice is the model with the fewest parameters whose elpd is within one standard error of the "
        "leader's; the leader has the highest elpd after a charge of log(N)/8 per parameter."
    )
    legend: ClassVar[dict[str, str]] = {
        "n_parameters": "free parameters; fewer is simpler",
        "elpd": "leave-one-out log probability of all response patterns; higher is better",
        "elpd_diff": "elpd less the highest elpd; closer to 0 is better",
        "dse": "standard error of elpd_diff, paired over persons",
        "waic": "WAIC on the scale of elpd; higher is better",
        "bic": "BIC at the posterior mode, composite for pairwise fits and comparable only within one "
        "likelihood; lower is better",
        "entropy": "relative entropy from 0 to 1; higher means surer assignments",
        "smallest_class": "share of persons in the smallest class; very low is suspect",
        "starts_at_best": "starts, of n_starts, that reached the best mode; more is safer",
        "status": "'ok', 'scored by folds' where the Laplace approximation failed, or why it was skipped",
    }

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each family's elpd against the number of components, and mark the choice."""
        from ..plots import selection

        return selection(self, ax=ax)

    def __repr__(self) -> str:
        legend = "\n".join(f"  {column}: {meaning}" for column, meaning in self.legend.items())
        table = self.table.to_string(index=False, float_format="{:.2f}".format, na_rep="", max_colwidth=40)
        return f"{table}\n{legend}\n{self.rule}\nChosen: {self.best.model.describe()}\n{self.best.verdict}"
