"""A fitted latent mixture."""

import json
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ..core.mixture import Mixture
from ..core.model import Model
from ..data import OrdinalData
from ..errors import InputError
from ..inference.diagnostics import Diagnostics, Settings
from ..options import as_list, check_count
from ..parallel import single_threaded_blas
from ..results import arviz_scores, checks, predictive
from ..results.base import Fit
from ..results.choice import Choice
from ..results.follow_up import FollowUp
from ..results.merging import merged_posterior
from ..results.posterior import has_declared
from ..results.presentation import PresentedFit
from ..results.reported import as_dataset
from ..scoring.elpd import HeldOut
from ..scoring.leave_one_out import Budget, LeaveOneOut, scoring_groups
from ..scoring.persons import person_rows
from . import fitting
from .stability import stability

_PRIVATE_GROUPS = ("data", "covariates", "pointwise")
_SCORING = Budget(seconds=20.0, most_subsampled=5000, most_refits=40)


class BayesianFit(PresentedFit):
    """The posterior of a latent mixture, made by a model's `fit`.

    Attributes
    ----------
    model : LatentGMM, ThreeWayGMM or the result of from_pymc
    data : OrdinalData
    n_components : int
    likelihood : {"full", "pairwise"}
        As used.
    converged : bool
        Whether every numerical check passed; `verdict` puts the outcome in words.
    n_groups : int
        How many groups the classes form; `class_groups` has each one's, and `finding` says it in words.
    diagnostics : Diagnostics
    posterior : xarray.Dataset
        The draws of ``idata.posterior`` without the wait for the per-person scores, and without a
        three-way model's Kronecker products.
    """

    _outcome: fitting.Outcome  # a loaded fit has none, and comes with everything that is computed from it

    @classmethod
    def _of(cls, outcome: fitting.Outcome) -> Self:
        fit = cls(outcome.model, outcome.settings, outcome.run.posterior, outcome.diagnostics, outcome.cores)
        fit._outcome = outcome
        return fit

    def by_group(self) -> BayesianFit:
        """Return the same fit with each group as one class; the fit itself if no classes merge.

        Every table, plot and prediction works on it. Probabilities are the sums over a group's classes,
        and its SDs and correlations include their differences. Scores are unchanged.
        """
        return self if self.n_groups == self.n_components else self._grouped

    @cached_property
    def _grouped(self) -> BayesianFit:
        return self._view(self.class_groups)

    def _view(self, places: np.ndarray, names: list[str] | None = None) -> BayesianFit:
        return FitView(self, places, names)

    def relabelled(self, order: Any = None, names: Any = None) -> BayesianFit:
        """Return the same fit with its components in another order, or with names.

        Parameters
        ----------
        order : list of int, optional
            The present components, in the order wanted.
        names : list of str, optional
            One for each, in the new order. Tables, plots, predictions and the report use them.
        """
        size = self.n_components
        order = list(range(size)) if order is None else as_list("order", order)
        if sorted(map(str, order)) != sorted(map(str, range(size))):
            raise InputError(f"order={order} cannot be used. List each of {list(range(size))} once.")
        order = list(map(int, order))
        names = (
            (self.names and [self.names[k] for k in order])
            if names is None
            else list(map(str, as_list("names", names)))
        )
        if names is not None and not len(set(names)) == len(names) == size:
            raise InputError(f"The names {names} cannot be used. Give {size} different ones.")
        return self._view(np.argsort(order), names)

    def stability(self, resamples: int = 50, *, random_seed: Any = 0) -> pd.DataFrame:
        """Refit to resamples of the persons, or of the survey's clusters, and compare the classes found.

        Returns
        -------
        DataFrame
            For each component the Jaccard index of its members with their best match; for "all", the
            adjusted Rand index. The columns are the ``mean``, the ``lowest_tenth``, and the share of
            resamples in which it is ``recovered``, at 0.75 or more.
        """
        with single_threaded_blas():
            return stability(self, check_count("resamples", resamples, 2), np.random.default_rng(random_seed))

    @cached_property
    def idata(self) -> xr.DataTree:
        """The ArviZ DataTree: posterior, log_likelihood, log_prior, observed_data and NUTS's sample_stats."""
        run = self._outcome.run
        with single_threaded_blas():
            scores = arviz_scores.log_likelihood(self._leave_one_out, self.posterior)
            terms = run.draws.parameterization.prior_terms(run.draws.free)
            scores = arviz_scores.guarded(scores, self.data, self.likelihood, self._total_log_likelihood)
        groups = {
            "posterior": self.full_posterior,
            "log_likelihood": scores,
            "log_prior": as_dataset(
                {name: ((), term) for name, term in terms.items()}, {}, self.settings.chains
            ),
            "observed_data": predictive.observed_data(self.data),
        }
        return xr.DataTree.from_dict(
            groups | ({} if run.sample_stats is None else {"sample_stats": run.sample_stats})
        )

    def _total_log_likelihood(self) -> np.ndarray:
        """Return the log density of the scored draws, less their log prior, as (chains, draws)."""
        run, peak, step = self._outcome.run, self._outcome.location.peak, self._leave_one_out.step
        positions = run.positions.reshape(self.settings.chains, -1, len(peak.free))[:, ::step]
        if sampled := run.sample_stats is not None:
            densities = run.sample_stats["lp"].to_numpy()[:, ::step]
        else:
            densities = peak.value - 0.5 * (positions**2).sum(axis=2)
        log_prior = peak.target.parameterization.log_prior
        return densities - [
            [log_prior(free, sampled)[0] for free in chain] for chain in peak.points(positions)
        ]

    def sample_posterior_predictive(
        self, draws: int | None = None, *, random_seed: Any = None
    ) -> xr.DataTree:
        """Simulate everyone's answers, and add them to `idata` as ``posterior_predictive``.

        Parameters
        ----------
        draws : int, optional
            200 by default, or fewer where so many answers cannot be stored.
        random_seed : int or numpy.random.Generator, optional

        Returns
        -------
        DataTree
            `idata` at these draws, laid out for ArviZ's predictive checks: each item is a variable over the
            persons who answered it, of at most 10,000. ``responses`` holds all the answers in one array.
            The classes' dimension is ``class``, as ``psense_summary`` needs the name ``component`` itself.
        """
        rng, data = np.random.default_rng(random_seed), self.data
        chosen = checks.checked_draws(self.idata, predictive.predictive_draws(data, draws))
        with single_threaded_blas():
            answers = predictive.simulated_answers(self.model, self.mixtures, chosen, rng)
            scores = self._checked_scores(chosen)
        self.idata["posterior_predictive"] = predictive.simulated_data(data, *answers)
        return checks.check_tree(self.idata, data, chosen, *answers, scores)

    def _checked_scores(self, draws: np.ndarray) -> np.ndarray:
        """Return the checked persons' scores under these draws: from `idata`, if it holds everyone."""
        stored, places = self.idata["log_likelihood"]["responses"], checks.checked_persons(self.data)
        if stored.sizes["person"] == self.data.n_persons:
            every = checks.checked_draws(self.idata, stored.size)
            return stored.to_numpy().reshape(len(every), -1)[np.ix_(np.searchsorted(every, draws), places)]
        rows = person_rows(self.data)[places]
        scorer = self._scorer(
            self.data.take(rows), self.model.coding.design(self.data.other)[rows], single=True
        )
        return scorer.by_draw(draws)[:, scorer.patterns.pattern_of_row]

    def report(
        self,
        path: str | Path,
        selection: Choice | None = None,
        baseline: Fit | None = None,
        *,
        predictors: Any = None,
        outcomes: Any = None,
        adjust: Any = None,
        stability: int = 0,
        ci_prob: float = 0.9,
    ) -> None:
        """Write one self-contained HTML file: the findings, tables, plots, a methods paragraph and checks.

        Parameters
        ----------
        path : str or Path
            An earlier file of this name stays whole until the new one is complete.
        selection : Selection, optional
            The result of `select`, to show how the number of classes was chosen.
        baseline : BaselineFit, optional
            A fit of `EMBaseline` to the same data, to compare with by leave-one-out.
        predictors : list of str, optional
            Other columns, for `predictors`.
        outcomes, adjust : list of str, optional
            Other columns, for `other_variables`; with `adjust`, its table is given both ways.
        stability : int
            The number of resamples for `stability`; by default none.
        ci_prob : float
        """
        from ..report import write_report

        follow_up = FollowUp(predictors, outcomes, adjust, stability, ci_prob)
        write_report(self, path, selection, baseline, lambda: follow_up.tables(self), ci_prob)

    def _held_out(self, kind: str) -> HeldOut:
        return self._scores[kind]

    @cached_property
    def _leave_one_out(self) -> LeaveOneOut:
        location, draws = self._outcome.location, self._outcome.run.draws
        groups = scoring_groups(self.model)
        return LeaveOneOut(self.model, groups, location, draws, self.settings.chains, _SCORING, self.cores)

    @cached_property
    def _scores(self) -> dict[str, HeldOut]:
        with single_threaded_blas():
            scoring = self._leave_one_out
            scored = self.full_posterior if self.model.structure.n_variables <= 30 else self.posterior
            return arviz_scores.held_out_rows(scoring, scored.isel(draw=slice(None, None, scoring.step)))

    def _refit(self, train: OrdinalData, random_seed: Any) -> BayesianFit:
        model = self.model.for_persons(train, self.likelihood)
        return BayesianFit._of(fitting.fit(model, self.settings, random_seed, self.cores, False))

    def to_tree(self) -> xr.DataTree:
        tree = self.idata.copy()
        tree["data"], tree["pointwise"] = self.data.to_dataset(), arviz_scores.to_dataset(self._scores)
        tree["covariates"] = self.model._stored_covariates()
        described = {
            "model": type(self.model).__name__,
            "options": self.model.options,
            "settings": asdict(self.settings),
            "diagnostics": asdict(self.diagnostics),
            "groups": self.class_groups.tolist(),
            "doubt": self.doubt,
        }
        tree.attrs["fit"] = json.dumps(described, default=lambda number: number.item())
        return tree

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        described = json.loads(tree.attrs["fit"])
        data = OrdinalData.from_dataset(tree["data"].to_dataset())
        kind = Model._kinds[described["model"]]
        model = kind._restored(data, described["options"], tree["covariates"].to_dataset())
        compact = posterior = tree["posterior"].to_dataset()
        if model.three_way and not has_declared(posterior):
            compact = posterior.drop_vars("covariances", errors="ignore")
        fit = cls(model, Settings(**described["settings"]), compact, Diagnostics(**described["diagnostics"]))
        fit.full_posterior, fit._scores = posterior, arviz_scores.from_dataset(tree["pointwise"].to_dataset())
        if "groups" in described:  # a saved fit keeps its groups, whatever the rule becomes
            fit.class_groups, fit.doubt = np.array(described["groups"]), described["doubt"]
        groups = {
            name: group.to_dataset() for name, group in tree.children.items() if name not in _PRIVATE_GROUPS
        }
        groups["log_likelihood"] = arviz_scores.guarded(groups["log_likelihood"], data, fit.likelihood, None)
        fit.idata = xr.DataTree.from_dict(groups)
        return fit


class FitView(BayesianFit):
    """What `by_group` and `relabelled` return. Class k of the model is in component ``places[k]``."""

    def __init__(self, classes: BayesianFit, places: np.ndarray, names: list[str] | None = None) -> None:
        posterior, size = merged_posterior(classes._reported, places), int(places.max()) + 1
        super().__init__(classes.model, classes.settings, posterior, classes.diagnostics, classes.cores)
        self._classes, self.n_components, self.doubt = classes, size, classes.doubt
        self.members, self.names = np.eye(size, dtype=bool)[places], names
        self.class_groups = classes.class_groups[self.members.argmax(axis=0)]
        if size < len(places):
            self.unit, self.structure, self.class_groups = (
                "group",
                classes.structure.merged(),
                np.arange(size),
            )

    def _view(self, places: np.ndarray, names: list[str] | None = None) -> BayesianFit:
        return FitView(self._classes, self.members @ places, names)

    @property
    def mixtures(self) -> Mixture:
        return self._classes.mixtures

    @property
    def _centre(self) -> Mixture:
        return self._classes._centre

    @property
    def finding(self) -> str:
        as_classes = self.unit == "group" and (
            self.n_groups == 1 or (self.members.argmax(axis=1) == self._classes.class_groups).all()
        )
        return self._classes.finding if as_classes else super().finding

    @cached_property
    def _in_sample(self) -> tuple[np.ndarray, np.ndarray]:
        scores, probabilities = self._classes._in_sample
        return scores, (probabilities.reshape(-1, len(self.members)) @ self.members).reshape(len(scores), -1)

    @cached_property
    def idata(self) -> xr.DataTree:
        tree = self._classes.idata.copy()
        tree["posterior"] = self.full_posterior
        return tree

    def _held_out(self, kind: str) -> HeldOut:
        return self._classes._held_out(kind)

    def to_tree(self) -> xr.DataTree:
        tree = self._classes.to_tree()
        tree.attrs["view"] = json.dumps([self.members.argmax(axis=1).tolist(), self.names])
        return tree

    @classmethod
    def from_tree(cls, tree: xr.DataTree) -> Self:
        places, names = json.loads(tree.attrs["view"])
        return cls(BayesianFit.from_tree(tree), np.array(places), names)
