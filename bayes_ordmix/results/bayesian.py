"""A fitted latent mixture."""

import json
from dataclasses import asdict
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ..data import OrdinalData
from ..data.description import empty_names, empty_variables
from ..data.messages import listing
from ..inference import fitting
from ..inference.diagnostics import Diagnostics
from ..inference.location import Location
from ..inference.reported import with_full_covariances
from ..model.base import MixtureModel
from ..model.covariates import CovariateCoding
from ..model.latent import LatentGMM
from ..model.mixtures import Mixtures
from ..model.three_way import ThreeWayGMM
from ..parallel import single_threaded_blas
from ..scoring.elpd import HeldOut
from ..scoring.leave_one_out import Budget, LeaveOneOut, scoring_groups
from ..scoring.patterns import predict_rows, prediction_draws
from . import arviz_scores
from .base import Fit
from .predictive import observed_data, predictive_draws, simulated_responses
from .presentation import Presentation

_CLOSE_RIVAL = 5.0  # nats
_PRIVATE_GROUPS = ("data", "covariates", "pointwise")
_SCORING = Budget(seconds=20.0, most_subsampled=5000, most_refits=40)


class BayesianFit(Fit, Presentation):
    """The posterior of a `LatentGMM` or `ThreeWayGMM`, made by their `fit`.

    Attributes
    ----------
    model : LatentGMM or ThreeWayGMM
    data : OrdinalData
    n_components : int
    likelihood : {"full", "pairwise"}
        As used.
    converged : bool
        Whether every check passed; `verdict` puts the outcome in words.
    diagnostics : Diagnostics
    posterior : xarray.Dataset
        The draws of ``idata.posterior`` without the wait for the per-person scores, and without a
        three-way model's Kronecker products.
    """

    def __init__(
        self,
        model: MixtureModel,
        settings: fitting.Settings,
        posterior: xr.Dataset,
        sample_stats: xr.Dataset | None,
        diagnostics: Diagnostics,
        sampled: tuple[Location, np.ndarray] | None = None,
        cores: int | None = None,
    ) -> None:
        self.model, self.data, self.n_components = model, model.data, model.n_components
        self.settings, self.posterior, self.diagnostics, self.cores = settings, posterior, diagnostics, cores
        self.likelihood, self.converged = diagnostics.likelihood, not diagnostics.problems
        self._sample_stats, self._sampled = sample_stats, sampled

    @cached_property
    def mixtures(self) -> Mixtures:
        """The draws as plain arrays."""
        return Mixtures.of(self.posterior, self.data, self.model.coding)

    @cached_property
    def full_posterior(self) -> xr.Dataset:
        return with_full_covariances(self.posterior)

    @cached_property
    def idata(self) -> xr.DataTree:
        """The ArviZ DataTree: posterior, log_likelihood, observed_data and NUTS's sample_stats."""
        with single_threaded_blas():
            scores = arviz_scores.log_likelihood(self._leave_one_out, self.posterior)
        groups = {
            "posterior": self.full_posterior,
            "log_likelihood": arviz_scores.guarded(scores, self.data, self.likelihood),
            "observed_data": observed_data(self.data),
        }
        return xr.DataTree.from_dict(
            groups | ({} if self._sample_stats is None else {"sample_stats": self._sample_stats})
        )

    @property
    def verdict(self) -> str:
        """Whether the fit can be trusted, and if not, why and what to try."""
        found = self.diagnostics
        if found.problems:
            remedy = "fewer components or a simpler covariance family"
            if self.likelihood == "pairwise":
                remedy = f"likelihood='full', {remedy}"
            if not self.model.three_way and (empty := empty_names(self.data)):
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

    def __repr__(self) -> str:
        weights = ", ".join(
            f"{weight:.3f}" for weight in self.posterior["weights"].mean(("chain", "draw")).values
        )
        return (
            f"{self.model.describe()}, fitted by {self.settings.method} to {self.data.n_persons:,} persons\n"
            f"Likelihood: {self.likelihood} ({self.diagnostics.likelihood_reason})\n"
            f"Weights: {weights}\n{self.mode_note}\n{self.verdict}\n"
            "Next: fit.summary(), fit.predict_proba(), fit.loo(), fit.report('report.html')"
        )

    def summary(self, var_names: list[str] | None = None, ci_prob: float = 0.9) -> pd.DataFrame:
        """Return ArviZ's summary, unrounded, with equal-tailed intervals.

        Parameters
        ----------
        var_names : list of str, optional
            Variables of the posterior; by default all but the covariances.
        ci_prob : float
        """
        from arviz_stats import summary

        names = var_names or [str(name) for name in self.posterior if "covariances" not in str(name)]
        draws = self.posterior if set(names) <= set(self.posterior) else self.full_posterior
        if "means" in names and (empty := empty_variables(self.data)).any():
            by_cell = empty.reshape(-1, self.data.n_items).T if self.model.three_way else empty
            draws = draws.assign(means=draws["means"] + np.where(by_cell, np.nan, 0.0))
        kind = "all" if self.settings.method == "nuts" else "stats"
        with np.errstate(invalid="ignore", divide="ignore"):  # fixed quantities have no R-hat
            return pd.DataFrame(
                summary(draws[names], kind=kind, ci_prob=ci_prob, ci_kind="eti", round_to="none")
            )

    def sample_posterior_predictive(
        self, draws: int | None = None, *, random_seed: Any = None
    ) -> xr.DataTree:
        """Add simulated answers to `idata` as ``posterior_predictive``, and return `idata`.

        `draws` is 200 by default, or fewer where so many answers cannot be stored.
        """
        rng = np.random.default_rng(random_seed)
        self.idata["posterior_predictive"] = simulated_responses(
            self.model, self.mixtures, predictive_draws(self.data, draws), rng
        )
        return self.idata

    def _held_out(self, kind: str) -> HeldOut:
        return self._scores[kind]

    @cached_property
    def _leave_one_out(self) -> LeaveOneOut:
        assert self._sampled is not None  # a loaded fit comes with everything that this computes
        location, positions = self._sampled
        by_chain = positions.reshape(self.posterior.sizes["chain"], -1, positions.shape[1])
        return LeaveOneOut(self.model, scoring_groups(self.model), location, by_chain, _SCORING, self.cores)

    @cached_property
    def _scores(self) -> dict[str, HeldOut]:
        with single_threaded_blas():
            scoring = self._leave_one_out
            scored = self.full_posterior if self.model.structure.n_variables <= 30 else self.posterior
            return arviz_scores.held_out_rows(scoring, scored.isel(draw=slice(None, None, scoring.step)))

    def _evaluate(self, data: OrdinalData) -> tuple[np.ndarray, np.ndarray]:
        n_draws = prediction_draws(self.model.sample, self.model.structure)
        with single_threaded_blas():
            return predict_rows(
                self.mixtures, data.codes, self.model.coding.design(data.other), n_draws, self.cores
            )

    def _refit(self, train: OrdinalData, random_seed: Any) -> "BayesianFit":
        return fitting.fit(
            self.model.for_persons(train, self.likelihood), self.settings, random_seed, self.cores, False
        )

    def to_tree(self) -> xr.DataTree:
        tree = self.idata.copy()
        tree["data"], tree["pointwise"] = self.data.to_dataset(), arviz_scores.to_dataset(self._scores)
        tree["covariates"] = self.model.coding.to_dataset(self.data.other)
        described = {
            "model": type(self.model).__name__,
            "options": self.model.options,
            "settings": asdict(self.settings),
            "diagnostics": asdict(self.diagnostics),
        }
        tree.attrs["fit"] = json.dumps(described, default=lambda number: number.item())
        return tree

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        described = json.loads(tree.attrs["fit"])
        data = OrdinalData.from_dataset(tree["data"].to_dataset())
        covariates = CovariateCoding.stored_table(tree["covariates"].to_dataset(), data.index)
        kind = {"LatentGMM": LatentGMM, "ThreeWayGMM": ThreeWayGMM}[described["model"]]
        model = kind(data, covariates=covariates, **described["options"])
        posterior = tree["posterior"].to_dataset()
        compact = posterior.drop_vars("covariances", errors="ignore") if model.three_way else posterior
        fit = cls(
            model,
            fitting.Settings(**described["settings"]),
            compact,
            None,
            Diagnostics(**described["diagnostics"]),
        )
        fit.full_posterior, fit._scores = posterior, arviz_scores.from_dataset(tree["pointwise"].to_dataset())
        groups = {
            name: group.to_dataset() for name, group in tree.children.items() if name not in _PRIVATE_GROUPS
        }
        groups["log_likelihood"] = arviz_scores.guarded(groups["log_likelihood"], data, fit.likelihood)
        fit.idata = xr.DataTree.from_dict(groups)
        return fit
