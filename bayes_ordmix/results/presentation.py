"""The tables of a Bayesian fit, as its methods."""

from abc import abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ..options import check_count
from ..parallel import single_threaded_blas
from . import dimensions, finding, reduction, residuals, tables, transitions
from .distal import distal, other_variables
from .export import write_tables
from .mixture_fit import MixtureFit
from .predictors import predictors


class PresentedFit(MixtureFit):
    """Thin methods over the modules that do the work.

    Tables are unrounded. Unless a method says otherwise, their columns are the posterior ``mean`` and
    ``sd``, and the ``lower`` and ``upper`` ends of an equal-tailed interval of probability `ci_prob`.
    Tables by item also have an ``occasion`` level if the data are three-way, and NaN for an item on an
    occasion when nobody answered it. Continuous items have no response probabilities, and nominal items
    have nothing else.
    """

    @abstractmethod
    def by_group(self) -> PresentedFit:
        """Return the same fit with each group as one class."""

    @cached_property
    def finding(self) -> str:
        """How many groups there are and how they differ, in two or three plain sentences."""
        return f"{finding.finding(self)} {self.doubt}".strip()

    def class_pairs(self) -> pd.DataFrame:
        """Return, for each two classes, whether a gap lies between them and how they differ.

        Returns
        -------
        DataFrame
            ``same_group``, ``gap`` and ``differ_in`` sum the posterior medians up. ``level`` and ``shape``
            split the typical difference in mean answers, in SDs within classes, into the part along the
            dimensions on which persons vary anyway, and the rest.
            ``spread`` is the second's SD over the first's, and
            ``distance`` is Mahalanobis's. ``valley`` is the least density between the two, over the lower
            peak; below 0.8 it is a gap. ``p_separate`` is the probability that the two alone are two groups.
        """
        return finding.class_pairs(self)

    def __repr__(self) -> str:
        weights = ", ".join(f"{weight:.3f}" for weight in tables.stacked(self, "weights").mean(axis=0))
        steps = "fit.by_group(), fit.class_pairs()" if self.n_groups < self.n_components else "fit.summary()"
        lines = [
            self.finding,
            f"{self.model.describe()}, fitted by {self.settings.method} to {self.data.n_persons:,} persons",
            f"Weights, by {self.unit}: {weights}" + f" ({', '.join(self.titles)})" * bool(self.names),
            f"Likelihood: {self.likelihood} ({self.diagnostics.likelihood_reason})",
            self.model.coding.note,
            f"Numerical checks: {self.verdict} {self.mode_note}",
            f"Next: {steps}, fit.predict_proba(), fit.loo(), fit.report('report.html')",
        ]
        return "\n".join(filter(None, lines))

    def class_sizes(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return each class's share of the population.

        ``assigned`` counts those likeliest to be in it; persons with no answer are in no class.
        """
        return tables.class_sizes(self, ci_prob)

    def response_probabilities(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the probability of each answer, by component, item and category."""
        return tables.response_probabilities(self, ci_prob)

    def expected_scores(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the mean by component and item, in the item's codes (ranks from 1 for text) or unit."""
        return tables.expected_scores(self, ci_prob)

    def latent_means(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the latent means by component and item, in overall standard deviations."""
        return tables.latent_means(self, ci_prob)

    def latent_sds(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the latent SDs within each component, by item, in overall standard deviations."""
        return tables.latent_sds(self, ci_prob)

    def measurement_sds(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the continuous items' SDs within each component, in their own units."""
        return tables.measurement_sds(self, ci_prob)

    def factor_loadings(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the standardised loadings, by item and factor.

        Items have variance 1 overall, and factors have variance 1 within classes, on average. Exploratory
        factors are rotated by quartimin, draw by draw, and the largest comes first.
        """
        return dimensions.factor_loadings(self, ci_prob)

    def factor_spreads(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return each factor's SD and each two factors' correlation, by component."""
        return dimensions.factor_spreads(self, ci_prob)

    def response_style(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return how strong the response style is.

        One SD more of it draws an item's thresholds together by ``exp(-stretch)``, and lowers them by
        ``shift`` SDs. The other rows give the share of answers at either end of the scale, for the sixth of
        persons with the lowest style, the middle two thirds, and the highest sixth.
        """
        return dimensions.response_style(self, ci_prob)

    def person_styles(self, new: Any = None) -> pd.Series:
        """Return each person's expected style in SDs; high means extreme. `new` is as in `predict_proba`."""
        return dimensions.person_styles(self, self.data if new is None else self.data.encode(new))

    def correlations(self, between: str = "items", *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the latent correlations within each class, a row per component and pair.

        Parameters
        ----------
        between : {"items", "occasions"}
            Which Kronecker factor of a three-way fit.
        ci_prob : float
        """
        return tables.correlations(self, between, ci_prob)

    def entropy(self) -> float:
        """Return the relative entropy: 1 if everyone's class is certain, 0 if all are equally likely."""
        return tables.entropy(self)

    def average_probabilities(self) -> pd.DataFrame:
        """Return the mean class probabilities (columns) of the persons assigned to each class (rows).

        A class that is nobody's likeliest has a row of NaN.
        """
        return tables.average_probabilities(self)

    def odds_ratios(self, reference: int = 0, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the effects of the covariates on the odds of each class against a reference class.

        Parameters
        ----------
        reference : int
            The component to compare with; by default the largest.
        ci_prob : float

        Returns
        -------
        DataFrame
            By component and covariate: ``odds_ratio`` per unit, or against the first level, its ``lower``
            and ``upper`` ends, and the posterior mean and SD of its logarithm.
        """
        reference = check_count("reference", reference, 0, self.n_components - 1)
        return tables.odds_ratios(self, reference, ci_prob)

    def separation(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the share of each item's, and each occasion's, latent variance that lies between classes."""
        return tables.separation(self, ci_prob)

    def loadings(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return a three-way fit's loadings, by way ("item" or "occasion"), name and factor.

        Each factor has an anchor, which loads exactly 1 on it and 0 on the others.
        """
        return reduction.loadings(self, ci_prob)

    def group_scores(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return where a three-way fit's classes lie, by component, item factor and occasion factor."""
        return reduction.group_scores(self, ci_prob)

    def positions(self, new: Any = None) -> pd.DataFrame:
        """Return where persons lie in a three-way fit's reduced space, on the scale of `group_scores`.

        Parameters
        ----------
        new : DataFrame, array or OrdinalData, optional
            As in `predict_proba`.

        Returns
        -------
        DataFrame
            A row per person, and a column per item factor and occasion factor. NaN with no answer.
        """
        data = self.data
        return reduction.positions(self, data if new is None else data.encode(new))

    def transitions(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the probability of each move between two occasions, over the population's covariates."""
        return transitions.transitions(self, ci_prob)

    def occasion_shares(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return a transition model's shares, by component and occasion."""
        return transitions.occasion_shares(self, ci_prob)

    def transition_odds_ratios(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the covariates' effects on the odds of each move against staying, as `odds_ratios` does."""
        return transitions.transition_odds_ratios(self, ci_prob)

    def paths(self, new: Any = None) -> pd.DataFrame:
        """Return each person's likeliest whole path: a column for each occasion, and its ``probability``.

        It is found at the posterior mean, and runs through missed occasions. `new` is as in `predict_proba`.
        """
        return transitions.paths(self, self.data if new is None else self.data.encode(new))

    def common_paths(self, most: int = 10, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the population's share on the paths that most persons are ``assigned`` to."""
        return transitions.common_paths(self, check_count("most", most), ci_prob)

    def trait_loadings(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return each item's latent correlation with a stable trait, within classes."""
        return transitions.trait_loadings(self, ci_prob)

    def person_traits(self, new: Any = None) -> pd.Series:
        """Return each person's expected stable trait, in SDs. `new` is as in `predict_proba`."""
        return transitions.person_traits(self, self.data if new is None else self.data.encode(new))

    def item_checks(self, *, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return the ``observed`` share of each answer, beside its posterior predictive distribution."""
        return residuals.item_checks(self, ci_prob)

    def bivariate_residuals(self) -> pd.DataFrame:
        """Return how far each pair's cross-table is from the fitted one.

        Returns
        -------
        DataFrame
            ``residual`` is Pearson's X² over its degrees of freedom: near 1 or below if the pair fits.
            ``observed_correlation`` and ``expected_correlation``, of the categories' ranks, give the
            misfit's direction and size. Of more than 20,000 rows, that many random persons are used.
        """
        return residuals.bivariate_residuals(self)

    def predictors(
        self, covariates: Any, reference: int = 0, *, occasion: Any = None, ci_prob: float = 0.9
    ) -> pd.DataFrame:
        """Relate covariates to the classes without moving them, corrected for misclassification.

        Intervals allow for the uncertainty of the classes and for the survey design. Gaps are integrated out.

        Parameters
        ----------
        covariates : list of str or DataFrame
            As in `LatentGMM`.
        reference, ci_prob
            As in `odds_ratios`, whose table this returns.
        occasion : optional
            In a transition model, whose classes are meant; by default the first's.
        """
        reference = check_count("reference", reference, 0, self.n_components - 1)
        with single_threaded_blas():
            return predictors(self, covariates, reference, ci_prob, self._wave(occasion))

    def other_variables(
        self, variables: Any = None, *, adjust: Any = None, ci_prob: float = 0.9
    ) -> pd.DataFrame:
        """Return `distal`'s means and proportions for several variables, by component, variable and category.

        Unless it is adjusted, the table starts with the total score of the ordinal items, and any covariates.
        `variables` are names of other columns, or a table. ``persons`` counts those with a value.
        """
        return other_variables(self, variables, adjust, ci_prob, 0)

    @abstractmethod
    def stability(self, resamples: int = 50) -> pd.DataFrame:
        """Return how well the classes recur in resamples."""

    def distal(
        self,
        outcome: Any,
        *,
        adjust: Any = None,
        occasion: Any = None,
        categorical: bool | None = None,
        ci_prob: float = 0.9,
    ) -> pd.DataFrame:
        """Return an outcome's mean or proportions in each class, and the differences between classes.

        The estimates are corrected for misclassification, and the outcome does not move the classes.
        Intervals allow for the uncertainty of the classes and for the survey design.

        Parameters
        ----------
        outcome : str, Series or array
            The name of another column of the data's table, a Series aligned by index or id, or an
            array in the order of the data's rows.
        adjust : list of str or DataFrame, optional
            Confounders, which enter linearly. The means are then those at the confounders' mean.
        occasion : optional
            Which occasion's value is meant, if the outcome changes over a panel's occasions. In a
            transition model it also says whose classes are meant; by default the first's.
        categorical : bool, optional
            Whether to give proportions. By default, unless the outcome is numeric.
        ci_prob : float

        Returns
        -------
        DataFrame
            A row per component (``0``, ``1``, ...) and then per difference (``"1 minus 0"``, ...); for
            proportions, by category as well. ``omnibus_p``, the same in every row, tests that all classes
            are alike.

        Warns
        -----
        DataWarning
            If the outcome is missing for some persons, who are then left out of this step.
        """
        return distal(self, outcome, categorical, ci_prob, occasion, adjust, self._wave(occasion))

    def tables(self, *, ci_prob: float = 0.9) -> dict[str, pd.DataFrame]:
        """Return every table that applies to this fit, by name. Tables of persons are not among them."""
        several, correlated = self.n_components > 1, self.structure.correlated
        found = {
            "class_sizes": self.class_sizes(ci_prob=ci_prob),
            "response_probabilities": self.response_probabilities(ci_prob=ci_prob),
            "expected_scores": self.expected_scores(ci_prob=ci_prob),
            "latent_means": self.latent_means(ci_prob=ci_prob),
            "latent_sds": self.latent_sds(ci_prob=ci_prob),
        }
        if self.structure.continuous:
            found["measurement_sds"] = self.measurement_sds(ci_prob=ci_prob)
        if dimensions.has_factors(self):
            found["factor_loadings"] = self.factor_loadings(ci_prob=ci_prob)
            found["factor_spreads"] = self.factor_spreads(ci_prob=ci_prob)
        if self.structure.styled:
            found["response_style"] = self.response_style(ci_prob=ci_prob)
        if correlated and not self.structure.variances_only:
            found["correlations"] = self.correlations(ci_prob=ci_prob)
        if correlated and self.structure.kronecker:
            found["occasion_correlations"] = self.correlations("occasions", ci_prob=ci_prob)
        if several:
            found["class_pairs"] = self.class_pairs()
            found["entropy"] = pd.DataFrame({"value": self.entropy()}, pd.Index(["entropy"], name="measure"))
            found["average_probabilities"] = self.average_probabilities()
            found["separation"] = self.separation(ci_prob=ci_prob)
        if "covariate_effects" in self._reported:
            found["odds_ratios"] = self.odds_ratios(ci_prob=ci_prob)
        if self.moving and several:
            found["transitions"] = self.transitions(ci_prob=ci_prob)
            found["occasion_shares"] = self.occasion_shares(ci_prob=ci_prob)
            found["common_paths"] = self.common_paths(ci_prob=ci_prob)
        if self.moving and "odds_ratios" in found:
            found["transition_odds_ratios"] = self.transition_odds_ratios(ci_prob=ci_prob)
        if self.structure.traited:
            found["trait_loadings"] = self.trait_loadings(ci_prob=ci_prob)
        if reduction.has_reduction(self):
            found["loadings"] = self.loadings(ci_prob=ci_prob)
            found["group_scores"] = self.group_scores(ci_prob=ci_prob)
        found["item_checks"] = self.item_checks(ci_prob=ci_prob)
        found["bivariate_residuals"] = self.bivariate_residuals()
        return {name: table for name, table in found.items() if len(table)}

    def export(self, folder: str | Path, *, ci_prob: float = 0.9) -> list[Path]:
        """Write `tables` to ``<name>.csv`` in a folder, which is made if need be; return the paths."""
        return write_tables(self.tables(ci_prob=ci_prob), folder)
