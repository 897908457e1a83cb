"""A latent mixture's posterior draws, with what is needed to describe them and to classify persons."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core.correlations import Factored
from ..core.mixture import Mixture
from ..core.model import Model
from ..data import OrdinalData
from ..data.description import empty_names, empty_variables
from ..data.messages import listing
from ..inference.diagnostics import Diagnostics, Settings
from ..parallel import single_threaded_blas
from ..scoring.patterns import PatternScorer, full_engine, prediction_draws
from .base import Fit
from .factors import mean_loadings
from .grouping import Geometry
from .posterior import has_declared, reported_part
from .reported import as_mixture, joined_chains, with_full_covariances

_CLOSE_RIVAL = 5.0  # nats
_RAW = ("cell_weights", "nominal_tilts", "first_logits", "transition_logits")  # left out of the summary


class MixtureFit(Fit):
    """What tables, plots and the report know of a Bayesian fit. `BayesianFit` documents it.

    Attributes
    ----------
    members : ndarray of bool
        Which of the model's classes (rows) make up each component (columns).
    structure : Structure
        Of the components' covariances.
    """

    unit = "class"
    doubt = ""  # what a search has to add to the finding

    def __init__(
        self,
        model: Model,
        settings: Settings,
        posterior: xr.Dataset,
        diagnostics: Diagnostics,
        cores: int | None = None,
    ) -> None:
        self.model, self.data, self.n_components = model, model.data, model.n_components
        self.settings, self.posterior, self.diagnostics, self.cores = settings, posterior, diagnostics, cores
        self.likelihood, self.converged = diagnostics.likelihood, not diagnostics.problems
        self._reported, self.structure = reported_part(posterior), model.structure
        self.members = np.eye(self.n_components, dtype=bool)

    @property
    def titles(self) -> list[str]:
        """What headings and legends call the components."""
        return self.names or [f"{self.unit.title()} {k}" for k in range(self.n_components)]

    @property
    def moving(self) -> bool:
        """Whether persons move between classes."""
        return self.model.structure.n_waves > 1

    @cached_property
    def observations(self) -> OrdinalData:
        """The data with a row for each time that a person is in a class."""
        return self.data.stacked() if self.moving else self.data

    def _classify(self, new: Any) -> tuple[OrdinalData, np.ndarray]:
        data, probabilities = super()._classify(new)
        return data.stacked() if self.moving else data, probabilities.reshape(-1, self.n_components)

    def _wave(self, occasion: Any) -> int:
        """Return the place of the occasion whose classes are meant: by default the first."""
        return (
            (self.data.occasions or []).index(self.data._known_occasion(occasion))
            if self.moving and occasion is not None
            else 0
        )

    def shares_on(self, wave: int) -> np.ndarray:
        """Return the draws of the components' shares."""
        if self.moving:
            return joined_chains(self._reported, "occasion_weights")[..., wave]
        return self.mixtures.weights @ self.members

    @cached_property
    def mixtures(self) -> Mixture:
        """The draws of the model's classes as plain arrays, on the reported scale."""
        return as_mixture(self._reported, self.model)

    @cached_property
    def moments(self) -> Mixture:
        """The draws of the components' means and covariances."""
        if np.array_equal(self.members, np.eye(len(self.members))):
            return self.mixtures
        return as_mixture(self._reported, self.model, self.structure)

    @cached_property
    def _centre(self) -> Mixture:
        means = self._reported.mean(("chain", "draw"), skipna=False).expand_dims(["chain", "draw"])
        centre, draws = as_mixture(means, self.model), self.mixtures.correlations
        if isinstance(draws, Factored):
            centre.correlations = Factored(mean_loadings(draws), *centre.correlations[1:])
        return centre

    @cached_property
    def geometry(self) -> Geometry:
        with single_threaded_blas():
            return Geometry(self.mixtures)

    @cached_property
    def class_groups(self) -> np.ndarray:
        """The group of each component. Groups are numbered from 0, largest first."""
        return self.geometry.groups() if self.n_components > 1 else np.zeros(1, int)

    @property
    def n_groups(self) -> int:
        """How many groups the classes form. Slices or shapes of one population count once."""
        return int(self.class_groups.max()) + 1

    @property
    def mean_mixture(self) -> Mixture:
        """The mixture of the posterior mean weights, means, covariances and thresholds."""
        return self._centre.at(0)

    @cached_property
    def full_posterior(self) -> xr.Dataset:
        return self.posterior if has_declared(self.posterior) else with_full_covariances(self.posterior)

    @property
    def verdict(self) -> str:
        """Whether the computation can be trusted, and if not, what to try. `finding` says what it found."""
        found = self.diagnostics
        if found.problems:
            remedy = "fewer components or a simpler covariance family"
            if self.likelihood == "pairwise":
                remedy = f"likelihood='full', {remedy}"
            if not (self.model.three_way or self.moving) and (empty := empty_names(self.data)):
                remedy = f"ThreeWayGMM, as nobody answered {listing(empty)}, or {remedy}"
            return f"Do not trust this fit: {'; '.join(found.problems)}. Try {remedy}."
        if found.method == "laplace":
            return "The posterior has a clear peak and is close to normal around it."
        mixing = f"largest R-hat {found.r_hat:.3f}, least bulk ESS {found.ess_bulk:.0f}"
        return f"Converged: {mixing}, no divergences."

    @property
    def _objection(self) -> str:
        return self.verdict

    @property
    def mode_note(self) -> str:
        """How often the best mode recurred, and whether another comes close."""
        found = self.diagnostics
        note = f"{found.n_starts_at_best} of {found.n_starts} starts reached the best mode"
        if found.rival_gap < _CLOSE_RIVAL:
            note += f"; another has {np.exp(min(-found.rival_gap, 100)):.2g} times its mass"
        return f"{note}."

    def summary(self, var_names: list[str] | None = None, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return ArviZ's summary, unrounded, with equal-tailed intervals.

        Parameters
        ----------
        var_names : list of str, optional
            Variables of the posterior; by default all but the covariances.
        ci_prob : float
        """
        from arviz_stats import summary

        names = var_names or [
            name for name in map(str, self.posterior) if "covariances" not in name and name not in _RAW
        ]
        draws = self.posterior if set(names) <= set(self.posterior) else self.full_posterior
        if (
            "means" in names
            and not has_declared(draws)
            and (empty := empty_variables(self.observations)).any()
        ):
            by_cell = empty.reshape(-1, self.data.n_items).T if self.model.three_way else empty
            draws = draws.assign(means=draws["means"] + np.where(by_cell, np.nan, 0.0))
        kind = "all" if self.settings.method == "nuts" else "stats"
        with np.errstate(invalid="ignore", divide="ignore"):  # fixed quantities have no R-hat
            # One at a time: ArviZ mislabels a variable whose dimensions are in another order than others'.
            options: dict[str, Any] = {"kind": kind, "ci_prob": ci_prob, "ci_kind": "eti", "round_to": "none"}
            return pd.concat(pd.DataFrame(summary(draws[[name]], **options)) for name in names)

    def _scorer(self, data: OrdinalData, design: np.ndarray, single: bool = False) -> PatternScorer:
        return PatternScorer(
            self.mixtures,
            self._centre,
            full_engine(self.model, single),
            data,
            design,
            self.cores,
            self.members,
        )

    def _evaluate(self, data: OrdinalData) -> tuple[np.ndarray, np.ndarray]:
        with single_threaded_blas():
            scorer = self._scorer(data, self.model.coding.design(data.other))
            return scorer.predict(prediction_draws(full_engine(self.model)))
