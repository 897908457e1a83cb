"""What the two-way and three-way models have in common: everything but their structure."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import xarray as xr

from ..core.draws import FreeDraws
from ..core.structure import Structure
from ..data import OrdinalData
from ..data.covariates import CovariateCoding, covariate_table
from ..data.description import item_kinds
from ..data.design import row_frequencies
from ..errors import InputError, ModelTooLargeError, NotIdentifiedError
from ..inference.modes import Mode
from ..limits import MAX_PARAMETERS
from ..options import check_choice, check_count
from ..parallel import single_threaded_blas
from ..parts.assembly import assemble, count_parameters
from ..parts.composed import Composed
from ..parts.priors import Priors
from ..progress import Progress
from ..results import predictive
from ..results.posterior import labelled_draws
from ..results.reported import as_mixture, with_full_covariances
from ..results.subsample import subsample
from ..selection.candidates import UNCORRELATED, Candidate, Space
from ..selection.contest import Contest
from ..selection.identification import why_unidentified
from ..selection.location import locate_model
from ..selection.walk import Walk
from . import fitting
from .family import Scales
from .model import BayesianModel

if TYPE_CHECKING:
    import pymc as pm

LIKELIHOODS = ("auto", "full", "pairwise")
_MOST_CHOOSING = 5000  # persons; a family that needs more to show itself matters little


def as_ordinal(data: Any) -> OrdinalData:
    """Return the data as `OrdinalData`, reading a plain table with the default options."""
    return data if isinstance(data, OrdinalData) else OrdinalData(data)


class BuiltInModel(BayesianModel):
    """A model made of the package's parts. What its options leave open, the data choose on first use.

    Besides the attributes of every model it has `priors`.
    """

    coding: CovariateCoding
    _coding, _covariate_table = CovariateCoding, staticmethod(covariate_table)
    _edited = False  # whether this is a copy of a model whose graph had been changed

    def __init__(
        self,
        data: OrdinalData,
        space: Space,
        scales: Scales,
        likelihood: str,
        covariates: Any,
        priors: Priors | Mapping[str, float] | None,
    ) -> None:
        check_choice("likelihood", likelihood, LIKELIHOODS)
        space = replace(space, measured=bool(data.measurements.size))
        self.likelihood, self.priors, self._space, self._scales = likelihood, Priors.of(priors), space, scales
        table = self._covariate_table(data, covariates)
        self.coding, self._n_answered = self._coding.learn(table, data), row_frequencies(data).sum()
        self.data = copy.copy(data)  # the covariates travel with their persons, into folds too
        self.data.other = data.other.assign(**{name: column.array for name, column in table.items()})
        self._guides: list[Mode] = []
        (simplest,) = space.candidates(space.sizes[0], (space.families or [UNCORRELATED])[0], space.styles[0])
        self._simplest = self._checked(simplest)
        if space.families and len(space.styles) == len(space.traits) == len(space.stationaries) == 1:
            self.structure = self._simplest

    @abstractmethod
    def _shape(self, candidate: Candidate) -> Structure:
        """Return a candidate's structure, but for its factors and its style."""

    def _checked(self, candidate: Candidate) -> Structure:
        """Return a candidate's structure, if it can be fitted."""
        n_factors, plain = candidate.family.factors, self._shape(candidate)
        flattened = plain.n_occasions == plain.n_waves == 1
        names = self.data.variables if flattened else self.data.items
        scales = tuple(tuple(map(names.index, items)) for items in self._scales.values() if n_factors)
        structure = replace(
            plain,
            n_factors=n_factors,
            scales=scales,
            styled=candidate.response_style,
            **item_kinds(self.data, flattened),
        )
        n_parameters = count_parameters(structure, len(self.coding.columns))
        remedy = "Use fewer components, or correlations='equal' or 'zero', or variances='equal'"
        remedy = "Use fewer components or factors" if n_factors else remedy
        if n_parameters > MAX_PARAMETERS:
            raise ModelTooLargeError(
                f"This model has {n_parameters:,} parameters; the limit is {MAX_PARAMETERS:,}. {remedy}."
            )
        if reason := why_unidentified(structure, "pairwise" if self.likelihood == "pairwise" else "full"):
            also = ", or likelihood='full'" if self.likelihood == "pairwise" else ""
            factors = f" with factors={n_factors}" if n_factors else ""
            raise NotIdentifiedError(
                f"n_components={candidate.n_components}{factors} is not identified: {reason}. {remedy}{also}."
            )
        if self._n_answered < 2 * candidate.n_components:
            raise NotIdentifiedError(
                f"{self._n_answered:.0f} persons with answers cannot identify {candidate.n_components} "
                "components. Use fewer components."
            )
        return structure

    def _as(self, candidate: Candidate) -> Self:
        """Return a candidate's model of the same persons."""
        model = copy.copy(self)
        for derived in ("parameterization", "n_parameters"):
            vars(model).pop(derived, None)
        model.structure = model._simplest = self._checked(candidate)
        return model

    def contest(self, seed: int, cores: int | None, progress: Progress, needs_one_class: bool) -> Contest:
        """Return an empty contest of models with this one's persons, covariates and priors."""
        return Contest(self, self._as, seed, cores, progress, needs_one_class)

    def prepared(self, cores: int | None, progress: Progress) -> list[Mode]:
        if "structure" not in vars(self):
            some = self.for_persons(subsample(self.data, _MOST_CHOOSING)[1], self.likelihood)
            with single_threaded_blas():
                contest = some.contest(0, cores, progress, needs_one_class=False)
                Walk(contest, self._space).run()
            chosen = contest.scored[contest.preferred()[0]]
            self.structure, self._guides = chosen.model.structure, [chosen.location.mode]
        return self._guides if self.n_components > 1 else []

    @cached_property
    def structure(self) -> Structure:  # type: ignore[override]
        self.prepared(None, Progress(False))
        return self.structure

    @property
    def n_components(self) -> int:
        return self._simplest.n_components

    @cached_property
    def n_parameters(self) -> int:  # type: ignore[override]
        return count_parameters(self.structure, len(self.coding.columns))

    @property
    def factor_names(self) -> list[Any]:
        return list(self._scales) or super().factor_names

    @property
    def _shared_options(self) -> dict[str, Any]:
        structure, names = self.structure, ("n_components", "correlations", "variances")
        chosen = {name: getattr(structure, name) for name in names}
        chosen |= {"factors": self._scales if structure.scales else structure.n_factors or None}
        return chosen | {
            "response_style": structure.styled,
            "likelihood": self.likelihood,
            "priors": asdict(self.priors),
        }

    @cached_property
    def parameterization(self) -> Composed:
        return assemble(self.structure, self.priors, len(self.coding.columns))

    def _stored_covariates(self) -> xr.Dataset:
        return self.coding.to_dataset(self.data.other)

    @classmethod
    def _restored(cls, data: OrdinalData, options: dict[str, Any], covariates: xr.Dataset) -> Self:
        options = {"response_style": False} | options  # before format 3 there was none
        return cls(data, covariates=CovariateCoding.stored_table(covariates, data.index), **options)

    def unidentified(self, likelihood: str) -> str | None:
        """Return why this likelihood cannot identify the model, or None if it can."""
        return why_unidentified(self.structure, likelihood)

    @cached_property
    def pymc_model(self) -> "pm.Model":
        """The same posterior as an ordinary PyMC model, calibrated and starting at the best mode.

        To fit it with terms of your own, add them and pass it to `from_pymc`.
        """
        from ..pymc.built_in import build

        with single_threaded_blas():
            guides = self.prepared(None, Progress(False))
            location = locate_model(self, np.random.default_rng(0), None, Progress(False), guides=guides)
        graph = build(self, location)
        self._graph_as_built = _contents(graph)
        return graph

    def _is_edited(self) -> bool:
        built = vars(self).get("_graph_as_built")
        return self._edited or ("pymc_model" in vars(self) and _contents(self.pymc_model) != built)

    def _check_unchanged(self) -> None:
        if self._is_edited():
            raise InputError(
                "This model's pymc_model has been changed, and the built-in model knows nothing of that. Use "
                "from_pymc(model.pymc_model).fit(), or make the model anew to fit it without the change."
            )

    def __getstate__(self) -> dict[str, Any]:
        """Leave the PyMC model, which cannot be pickled, out of every copy; a copy builds it anew."""
        state = {
            name: value for name, value in vars(self).items() if name not in ("pymc_model", "_graph_as_built")
        }
        return state | {"_edited": self._is_edited()}

    def maximum_log_likelihood(
        self, *, starts: int = 20, random_seed: Any = None, cores: int | None = None
    ) -> float:
        """Return the highest full log-likelihood found with no priors, to check against other programs."""
        rng = np.random.default_rng(random_seed)
        self.prepared(cores, Progress(False))
        return fitting.maximum_log_likelihood(
            self.for_persons(self.data.sharpened(), "full"), check_count("starts", starts), rng, cores
        )

    def sample_prior_predictive(self, draws: int | None = None, *, random_seed: Any = None) -> xr.DataTree:
        """Return the groups ``prior``, ``prior_predictive`` and ``observed_data``, for ArviZ.

        `draws` is 200 by default, or fewer where so many answers cannot be stored.
        """
        rng, numbers = (
            np.random.default_rng(random_seed),
            np.arange(predictive.predictive_draws(self.data, draws)),
        )
        free = np.array([self.parameterization.draw_prior(rng) for _ in numbers])
        prior = labelled_draws(self, FreeDraws(self.parameterization, free), 1)
        answers = predictive.simulated_answers(self, as_mixture(prior, self), numbers, rng)
        groups = {
            "prior": with_full_covariances(prior),
            "prior_predictive": predictive.simulated_data(self.data, *answers),
            "observed_data": predictive.observed_data(self.data),
        }
        return xr.DataTree.from_dict(groups)

    def describe(self) -> str:
        """Return the model as one line."""
        hidden = (
            "likelihood",
            "priors",
            *(name for name in ("factors", "response_style", "stable_trait") if not self.options.get(name)),
        )
        shown = {name: value for name, value in self.options.items() if name not in hidden}
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def __repr__(self) -> str:
        priors = [
            f"  {block.name} ~ Normal(0, {block.scale:.3g})" for block in self.parameterization.blocks[:-1]
        ]
        lines = [
            self.describe(),
            f"{self.data.n_persons:,} persons, {self.structure.n_variables} variables, {self.n_parameters} "
            f"parameters, likelihood {self.likelihood!r}",
            *([f"Covariates: {', '.join(self.coding.columns)}"] if self.coding.levels else []),
            *filter(None, [self.coding.note]),
            "Priors:",
            *priors,
            f"  thresholds, standardised by the classes ~ sorted Normal(0, {self.priors.thresholds:.3g})",
            "Next: fit = model.fit()",
        ]
        return "\n".join(lines)


def _contents(graph: "pm.Model") -> list[int]:
    """Return what changes when a variable, an observation or a term is added to a graph or taken from it."""
    return [*map(id, graph.basic_RVs), *map(id, graph.potentials)]
