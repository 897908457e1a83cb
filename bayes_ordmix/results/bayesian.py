"""A fitted latent mixture."""

import json
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ..data import OrdinalData
from ..inference import fitting
from ..inference.diagnostics import Diagnostics
from ..inference.location import Location
from ..inference.reported import with_full_covariances
from ..model.base import MixtureModel
from ..model.covariates import CovariateCoding
from ..model.latent import LatentGMM
from ..model.three_way import ThreeWayGMM
from ..parallel import single_threaded_blas
from .base import Fit
from .elpd import make_elpd
from .leave_one_out import LeaveOneOut
from .mixtures import Mixtures
from .predictive import observed_data, predictive_draws, simulated_responses
from .presentation import Presentation
from .scoring import predict_rows, prediction_draws

if TYPE_CHECKING:
    from arviz_stats.utils import ELPDData

_CLOSE_RIVAL = 5.0  # nats
_OWN_GROUPS = ("data", "covariates", "pointwise")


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
            scores = self._leave_one_out.log_likelihood()
        groups = {
            "posterior": self.full_posterior,
            "log_likelihood": scores,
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
            return f"Do not trust this fit: {'; '.join(found.problems)}. Try {remedy}."
        if found.method == "laplace":
            return "The posterior has a clear peak and is close to normal around it."
        return f"Converged: R-hat ≤ {found.r_hat:.3f}, bulk ESS ≥ {found.ess_bulk:.0f}, no divergences."

    @property
    def mode_note(self) -> str:
        """How often the best mode recurred, and whether another comes close."""
        found = self.diagnostics
        note = f"{found.n_starts_at_best} of {found.n_starts} starts reached the best mode"
        if found.rival_gap < _CLOSE_RIVAL:
            note += f"; another mode is only {found.rival_gap:.1f} lower in log posterior"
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
        kind = "all" if self.settings.method == "nuts" else "stats"
        with np.errstate(invalid="ignore", divide="ignore"):  # fixed quantities have no R-hat
            return pd.DataFrame(
                summary(draws[names], kind=kind, ci_prob=ci_prob, ci_kind="eti", round_to="none")
            )

    def loo(self) -> "ELPDData":
        """Estimate each person's score under a fit to everyone else.

        Uses Pareto-smoothed importance sampling, and a refit for persons whose Pareto k is high. In large
        problems a subsample corrects everyone's in-sample score, and ``subsampling_se`` gives its error.
        """
        found = self._pointwise
        details = {}
        if "subsampling_se" in found.attrs:
            details = {name: found.attrs[name] for name in ("subsample_size", "subsampling_se")}
            details["loo_subsample_observations"] = np.flatnonzero(
                found["scored"].to_numpy().repeat(self.data.counts)
            )
        return self._elpd("loo", pareto_k=found["pareto_k"].to_numpy(), **details)

    def waic(self) -> "ELPDData":
        return self._elpd("waic")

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

    def _elpd(self, kind: str, **details: Any) -> "ELPDData":
        found = self._pointwise
        scores = found[kind].to_numpy(), found["in_sample"].to_numpy()
        return make_elpd(kind, self.data, *scores, int(found.attrs["n_samples"]), **details)

    @cached_property
    def _leave_one_out(self) -> LeaveOneOut:
        assert self._sampled is not None  # a loaded fit comes with everything that this computes
        return LeaveOneOut(self, *self._sampled)

    @cached_property
    def _pointwise(self) -> xr.Dataset:
        with single_threaded_blas():
            return self._leave_one_out.pointwise()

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
        tree["data"], tree["pointwise"] = self.data.to_dataset(), self._pointwise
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
        compact = posterior.drop_vars("covariances") if model.three_way else posterior
        fit = cls(
            model,
            fitting.Settings(**described["settings"]),
            compact,
            None,
            Diagnostics(**described["diagnostics"]),
        )
        fit.full_posterior, fit._pointwise = posterior, tree["pointwise"].to_dataset()
        fit.idata = xr.DataTree.from_dict(
            {name: group for name, group in tree.children.items() if name not in _OWN_GROUPS}
        )
        return fit
