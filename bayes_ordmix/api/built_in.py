"""What the two-way and three-way models have in common: everything but their structure."""

import copy
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import xarray as xr

from ..core.draws import FreeDraws
from ..core.patterns import row_frequencies
from ..core.structure import Structure
from ..data import OrdinalData
from ..data.covariates import CovariateCoding, covariate_table
from ..errors import InputError, ModelTooLargeError, NotIdentifiedError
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
from . import fitting
from .identification import why_unidentified
from .location import locate_model
from .model import BayesianModel

if TYPE_CHECKING:
    import pymc as pm

LIKELIHOODS = ("auto", "full", "pairwise")


def as_ordinal(data: Any) -> OrdinalData:
    """Return the data as `OrdinalData`, reading a plain table with the default options."""
    return data if isinstance(data, OrdinalData) else OrdinalData(data)


class BuiltInModel(BayesianModel):
    """A latent Gaussian mixture seen through ordered thresholds.

    Attributes
    ----------
    data : OrdinalData
    n_components, n_parameters : int
    likelihood : str
        As requested; a fit tells which one "auto" took.
    priors : Priors
    """

    coding: CovariateCoding
    _edited = False  # whether this is a copy of a model whose graph had been changed

    def __init__(
        self,
        data: OrdinalData,
        structure: Structure,
        likelihood: str,
        covariates: Any,
        priors: Priors | Mapping[str, float] | None,
    ) -> None:
        check_choice("likelihood", likelihood, LIKELIHOODS)
        self.structure, self.likelihood, self.priors = structure, likelihood, Priors.of(priors)
        frequencies = row_frequencies(data)
        table = covariate_table(data, covariates)
        self.coding = CovariateCoding.learn(table, frequencies)
        self.data = copy.copy(data)  # the covariates travel with their persons, into folds too
        self.data.other = data.other.assign(**{name: column.array for name, column in table.items()})

        self.n_parameters = count_parameters(structure, len(self.coding.columns))
        remedy = "Use fewer components, or correlations='equal' or 'zero', or variances='equal'"
        if self.n_parameters > MAX_PARAMETERS:
            raise ModelTooLargeError(
                f"This model has {self.n_parameters:,} parameters; the limit is {MAX_PARAMETERS:,}. {remedy}."
            )
        if reason := self.unidentified("pairwise" if likelihood == "pairwise" else "full"):
            also = ", or likelihood='full'" if likelihood == "pairwise" else ""
            raise NotIdentifiedError(
                f"n_components={self.n_components} is not identified: {reason}. {remedy}{also}."
            )
        if frequencies.sum() < 2 * self.n_components:
            raise NotIdentifiedError(
                f"{frequencies.sum():.0f} persons with answers cannot identify {self.n_components} "
                "components. Use fewer components."
            )

    @property
    def _shared_options(self) -> dict[str, Any]:
        names = ("n_components", "correlations", "variances")
        chosen = {name: getattr(self.structure, name) for name in names}
        return chosen | {"likelihood": self.likelihood, "priors": asdict(self.priors)}

    @cached_property
    def parameterization(self) -> Composed:
        return assemble(self.structure, self.priors, len(self.coding.columns))

    def _stored_covariates(self) -> xr.Dataset:
        return self.coding.to_dataset(self.data.other)

    @classmethod
    def _restored(cls, data: OrdinalData, options: dict[str, Any], covariates: xr.Dataset) -> Self:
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
            location = locate_model(self, np.random.default_rng(0), None, Progress(False))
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
        return fitting.maximum_log_likelihood(self, check_count("starts", starts), rng, cores)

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
        codes = predictive.simulated_codes(self, as_mixture(prior, self), numbers, rng)
        groups = {
            "prior": with_full_covariances(prior),
            "prior_predictive": predictive.simulated_data(self.data, codes),
            "observed_data": predictive.observed_data(self.data),
        }
        return xr.DataTree.from_dict(groups)

    def describe(self) -> str:
        """Return the model as one line."""
        shown = {name: value for name, value in self.options.items() if name not in ("likelihood", "priors")}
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
            "Priors:",
            *priors,
            f"  thresholds, standardised by the classes ~ sorted Normal(0, {self.priors.thresholds:.3g})",
            "Next: fit = model.fit()",
        ]
        return "\n".join(lines)


def _contents(graph: "pm.Model") -> list[int]:
    """Return what changes when a variable, an observation or a term is added to a graph or taken from it."""
    return [*map(id, graph.basic_RVs), *map(id, graph.potentials)]
