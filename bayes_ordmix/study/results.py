"""A study's results as tables."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_ordmix.errors import InputError
from bayes_ordmix.options import as_list, check_choice
from bayes_ordmix.study.cell import CONTINUOUS, FACTORS
from bayes_ordmix.study.design import Design
from bayes_ordmix.study.measures import MEASURES
from bayes_ordmix.study.replicate import FAILED, NOT_IDENTIFIED, OK
from bayes_ordmix.study.store import FILE_NAME, open_store


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    """The finished replicates of a study.

    Attributes
    ----------
    design : Design
    replicates : DataFrame
        A row per cell, estimator and repetition: the factors, ``status``, ``message`` and the measures.
    """

    design: Design
    replicates: pd.DataFrame

    def __repr__(self) -> str:
        counts = "".join(
            f", {n:,} {status}" for status, n in self.replicates["status"].value_counts().items()
        )
        return f"Results({len(self.replicates):,} of {self.design.n_fits:,} fits{counts})"

    @property
    def factors(self) -> list[str]:
        """The factors with more than one level."""
        return [name for name in FACTORS if self.replicates[name].nunique() > 1]

    def where(self, **levels: Any) -> Results:
        """The replicates at these levels (one, or a list) of factors or of ``estimator``."""
        rows = self.replicates
        for name, wanted in levels.items():
            check_choice("factor", name, ("estimator", *FACTORS))
            chosen = rows[name].isin(as_list(name, wanted))
            if not chosen.any():
                raise InputError(
                    f"No result has {name} = {wanted!r}. Choose from {rows[name].unique().tolist()}."
                )
            rows = rows[chosen]
        return replace(self, replicates=rows)

    def summary(self, by: str | Sequence[str] | None = None) -> pd.DataFrame:
        """Average the measures per estimator and level of the factors ``by``; per cell by default.

        A failed fit counts as a wrong number of components. Unidentified cells are counted, and left out
        of the averages. ``accuracy_se`` is the binomial Monte Carlo error; ``seconds`` is the median.
        """
        factors = self.factors if by is None else [by] if isinstance(by, str) else list(by)
        for name in factors:
            check_choice("factor", name, FACTORS)
        status = self.replicates["status"]
        counts = {
            "fitted": status == OK,
            "failed": status == FAILED,
            "not_identified": status == NOT_IDENTIFIED,
        }
        groups = self.replicates.assign(**counts).groupby([*factors, "estimator"], observed=True)
        table = groups[list(counts)].sum().join(groups[list(MEASURES)].mean())
        table["seconds"] = groups["seconds"].median()
        error = np.sqrt(table["accuracy"] * (1 - table["accuracy"]) / groups["accuracy"].count())
        table.insert(len(counts) + 1, "accuracy_se", error)
        return table


def load(folder: str | Path) -> Results:
    """Read the results of a study, finished or not, from its folder."""
    folder = Path(folder).expanduser()
    absent = InputError(f"{folder} holds no study. Give the folder that a run wrote to.")
    if not (folder / FILE_NAME).is_file():
        raise absent
    with open_store(folder) as store:
        design = store.design()
        rows = [(*o.key, o.status, o.message, *map(o.measures.get, MEASURES)) for o in store.outcomes()]
    if design is None:
        raise absent
    columns = ["cell", "repetition", "estimator", "status", "message", *MEASURES]
    outcomes = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(MEASURES, float))
    outcomes["estimator"] = pd.Categorical(outcomes["estimator"], list(design.estimators))
    table = _cell_table(design).merge(outcomes, on="cell").drop(columns="cell")
    return Results(design, table.sort_values([*FACTORS, "estimator", "repetition"], ignore_index=True))


def _cell_table(design: Design) -> pd.DataFrame:
    cells = pd.DataFrame([asdict(cell) | {"cell": cell.key} for cell in design.cells])
    cells["weights"] = [":".join(f"{w:g}" for w in cell.weights or ()) or "equal" for cell in design.cells]
    scales = sorted(set(cells["n_categories"]), key=lambda level: np.inf if level == CONTINUOUS else level)
    cells["n_categories"] = pd.Categorical(cells["n_categories"], scales, ordered=True)
    return cells
