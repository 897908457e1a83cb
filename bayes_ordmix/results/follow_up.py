"""The analyses that follow a fit and leave its classes as they are, as tables."""

import warnings
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..errors import DataWarning
from .presentation import PresentedFit


@dataclass(frozen=True)
class FollowUp:
    """`BayesianFit.report` documents the fields."""

    predictors: Any = None
    outcomes: Any = None
    adjust: Any = None
    stability: int = 0
    ci_prob: float = 0.9

    def tables(self, fit: PresentedFit) -> dict[str, pd.DataFrame]:
        """They are by group or, if there is only one, by class."""
        fit = fit.by_group() if fit.n_groups > 1 else fit
        if fit.n_components == 1:
            return {}
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # the table counts the persons
            found = {"other_variables": fit.other_variables(self.outcomes, ci_prob=self.ci_prob)}
            if self.adjust is not None:
                found["adjusted_outcomes"] = fit.other_variables(
                    self.outcomes, adjust=self.adjust, ci_prob=self.ci_prob
                )
        if self.predictors is not None:
            found["predictors"] = fit.predictors(self.predictors, ci_prob=self.ci_prob)
        if self.stability:
            found["stability"] = fit.stability(self.stability)
        return {name: table for name, table in found.items() if len(table)}
