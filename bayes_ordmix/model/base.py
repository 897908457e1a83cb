"""What the two-way and three-way models have in common: everything but their structure."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ..data import OrdinalData
from ..errors import ConvergenceWarning, InputError, ModelTooLargeError, NotIdentifiedError
from ..limits import MAX_PARAMETERS, MAX_STORED_VALUES
from ..options import check_choice, check_count
from .covariates import CovariateCoding, covariate_table
from .free_blocks import count_parameters
from .identification import why_unidentified
from .layout import Layout
from .priors import Priors
from .sample import Sample, row_frequencies, weighting_effect
from .structure import Structure

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from ..results.bayesian import BayesianFit

LIKELIHOODS = ("auto", "full", "pairwise")
METHODS = ("nuts", "laplace")


def as_ordinal(data: Any) -> OrdinalData:
    """Return the data as `OrdinalData`, reading a plain table with the default options."""
    return data if isinstance(data, OrdinalData) else OrdinalData(data)


class MixtureModel(ABC):
    """A latent Gaussian mixture seen through ordered thresholds.

    Attributes
    ----------
    data : OrdinalData
    n_components, n_parameters : int
    likelihood : str
        As requested; a fit tells which one "auto" took.
    priors : Priors
    """

    three_way: ClassVar[bool]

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
        self.n_components = structure.n_components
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
    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The keywords that rebuild this model, without its covariates."""

    @property
    def _shared_options(self) -> dict[str, Any]:
        names = ("n_components", "correlations", "variances")
        chosen = {name: getattr(self.structure, name) for name in names}
        return chosen | {"likelihood": self.likelihood, "priors": asdict(self.priors)}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.structure, self.priors, len(self.coding.columns))

    @cached_property
    def sample(self) -> Sample:
        """The patterns. Weights sum to the effective sample size, so that the prior keeps its say."""
        frequencies = row_frequencies(self.data) / weighting_effect(self.data)
        return Sample.gather(self.data.codes, self.coding.design(self.data.other), frequencies)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the PyMC model, which cannot be pickled, out of every copy; a copy builds it anew."""
        return {name: value for name, value in vars(self).items() if name != "pymc_model"}

    def unidentified(self, likelihood: str) -> str | None:
        """Return why this likelihood cannot identify the model, or None if it can."""
        return why_unidentified(self.structure, likelihood)

    def for_persons(self, data: OrdinalData, likelihood: str) -> Self:
        """Return the same model for other persons, whose covariates are among their other columns."""
        model = copy.copy(self)
        vars(model).pop("sample", None)
        model.data, model.likelihood = data, likelihood
        return model

    def report_draws(self, layout: Layout, draws: np.ndarray, chains: int) -> "xr.Dataset":
        """Return rows of free parameters, chain after chain, as labelled draws on the reported scale."""
        from ..inference.reported import labelled_draws, natural_draws

        return labelled_draws(natural_draws(layout, self.sample, draws), self, chains)

    @cached_property
    def pymc_model(self) -> "pm.Model":
        """The same posterior as an ordinary PyMC model, calibrated and starting at the best mode."""
        from .pymc_graph import build

        return build(self)

    def fit(
        self,
        method: str = "nuts",
        *,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        cores: int | None = None,
        starts: int | None = None,
        random_seed: Any = None,
        progressbar: bool = True,
    ) -> "BayesianFit":
        """Find the best mode from several starts, and draw from the posterior around it.

        Parameters
        ----------
        method : {"nuts", "laplace"}
            Sample the posterior, or approximate it by a normal distribution, which is much faster.
            Where NUTS would be very slow and `draws` is not given, the approximation is used, with a warning.
        draws : int, optional
            Draws per chain. By default NUTS takes 600 and goes on until R-hat is at most 1.01 and the
            effective sample size at least 400, up to 30,000 or about a quarter of an hour of processor
            time, keeping at most 1500; Laplace takes 250.
        tune : int, optional
            Tuning steps per chain; 80 by default, as the posterior is whitened first.
        chains : int
        cores : int, optional
            Threads to use; all by default. The draws do not depend on it.
        starts : int, optional
            Starting points: by default 8 for two components and 12 for more; fewer if they are dear.
        random_seed : int or numpy.random.Generator, optional
        progressbar : bool

        Returns
        -------
        BayesianFit

        Warns
        -----
        ConvergenceWarning
            If the fit fails a check; `converged` is then false.
        """
        from ..inference.fitting import Settings, fit

        check_choice("method", method, METHODS)
        for name, value, least in (
            ("draws", draws, 4),
            ("tune", tune, 20),
            ("cores", cores, 1),
            ("starts", starts, 1),
        ):
            if value is not None:
                check_count(name, value, least)
        per_draw = self.structure.values_per_draw * check_count("chains", chains)
        if draws and draws * per_draw > MAX_STORED_VALUES:
            raise InputError(
                f"draws={draws} would store {draws * per_draw:,} values; the limit is "
                f"{MAX_STORED_VALUES:,}. Ask for at most {MAX_STORED_VALUES // per_draw} draws."
            )
        result = fit(self, Settings(method, draws, tune, chains, starts), random_seed, cores, progressbar)
        if not result.converged:
            warnings.warn(result.verdict, ConvergenceWarning, stacklevel=2)
        return result

    def maximum_log_likelihood(
        self, *, starts: int = 20, random_seed: Any = None, cores: int | None = None
    ) -> float:
        """Return the highest full log-likelihood found with no priors, to check against other programs."""
        from ..inference.fitting import maximum_log_likelihood

        return maximum_log_likelihood(
            self, check_count("starts", starts), np.random.default_rng(random_seed), cores
        )

    def sample_prior_predictive(self, draws: int | None = None, *, random_seed: Any = None) -> "xr.DataTree":
        """Return the groups ``prior``, ``prior_predictive`` and ``observed_data``, for ArviZ.

        `draws` is 200 by default, or fewer where so many answers cannot be stored.
        """
        from ..results.predictive import predictive_draws, prior_predictive

        return prior_predictive(self, predictive_draws(self.data, draws), np.random.default_rng(random_seed))

    def describe(self) -> str:
        """Return the model as one line."""
        shown = {name: value for name, value in self.options.items() if name not in ("likelihood", "priors")}
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    def __repr__(self) -> str:
        priors = [f"  {block.name} ~ Normal(0, {block.scale:.3g})" for block in self.layout.free_blocks[:-1]]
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
