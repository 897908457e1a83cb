"""The whole path from a model to its fit."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import DataWarning
from ..model.layout import Layout
from ..model.sample import weighting_effect
from ..model.target import Target, make_likelihood
from ..parallel import single_threaded_blas
from ..progress import Progress
from .diagnostics import Diagnostics
from .ep_correction import accurate_log_likelihood, accurate_mode
from .location import Location, locate
from .modes import climb
from .multistart import search
from .normality import is_nearly_normal
from .problems import Problem
from .sampling import DEFAULT_TUNE, PATIENCE_SECONDS, Nuts, Run, laplace, nuts_seconds

if TYPE_CHECKING:
    from ..model.base import MixtureModel
    from ..results.bayesian import BayesianFit

LAPLACE_DRAWS = 250  # per chain
_HOURS = 7200.0  # nominal seconds
_OUT_OF_REACH = (
    "NUTS would be very slow on a problem of this size, so the draws come from the Laplace approximation, "
    "which is checked. Give draws= to run NUTS all the same."
)


@dataclass(frozen=True)
class Settings:
    """The arguments of `fit` that a refit repeats."""

    method: str = "nuts"
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    starts: int | None = None


def fit(
    model: "MixtureModel",
    settings: Settings,
    random_seed: Any,
    cores: int | None,
    progressbar: bool,
    location: Location | None = None,
) -> "BayesianFit":
    """Locate the posterior, unless that is done, and draw from it."""
    from ..results.bayesian import BayesianFit

    rng = np.random.default_rng(random_seed)
    with single_threaded_blas(), Progress(progressbar) as progress:
        location = location or locate(model, rng, cores, progress, settings.starts)
        if settings.method == "nuts" and settings.draws is None and _nuts_is_out_of_reach(location, rng):
            settings = replace(settings, method="laplace")
            warnings.warn(_OUT_OF_REACH, DataWarning, stacklevel=3)
        run = _draw(model, location, settings, rng, cores, progress)
        if model.likelihood == "auto" and Problem.WEAK_PAIRS in run.problems:
            again = locate(
                model.for_persons(model.data, "full"), rng, cores, progress, settings.starts, [location.mode]
            )
            location = replace(again, reason=run.problems[Problem.WEAK_PAIRS])
            run = _draw(model, location, settings, rng, cores, progress)
        mode, found, problems = location.mode, location.search, location.problems | run.problems
        diagnostics = Diagnostics(
            settings.method,
            mode.target.likelihood.name,
            location.reason,
            model.n_parameters,
            mode.target.log_likelihood(mode.free) * weighting_effect(model.data),
            found.n_starts,
            found.n_at_best,
            location.others[0].gap if location.others else np.inf,
            **run.measures,
            problems=list(problems.values()),
            problem_names=list(map(str, problems)),
        )
    return BayesianFit(
        model, settings, run.posterior, run.sample_stats, diagnostics, (location, run.positions), cores
    )


def _nuts_is_out_of_reach(location: Location, rng: np.random.Generator) -> bool:
    """Whether NUTS would take hours, or outlast our patience where the Laplace approximation passes."""
    seconds = nuts_seconds(location)
    return seconds > _HOURS or (
        seconds > PATIENCE_SECONDS and is_nearly_normal(location.mode, location.stretch, rng)
    )


def _draw(
    model: "MixtureModel",
    location: Location,
    settings: Settings,
    rng: np.random.Generator,
    cores: int | None,
    progress: Progress,
) -> Run:
    label = partial(model.report_draws, location.mode.target.layout, chains=settings.chains)
    if settings.method == "laplace":
        return laplace(location, label, settings.draws or LAPLACE_DRAWS, settings.chains, rng)
    tune = settings.tune or DEFAULT_TUNE
    return Nuts(location, label, settings.draws, tune, settings.chains, rng, cores, progress).run()


def maximum_log_likelihood(
    model: "MixtureModel", starts: int, rng: np.random.Generator, cores: int | None
) -> float:
    """Climb the full likelihood alone, from each start and from the posterior mode, free of EP's error."""
    target = Target(model.layout, model.sample, make_likelihood("full", model.sample, model.structure))

    def maximum(layout: Layout) -> float:
        found = search(replace(target, layout=layout), rng, starts, cores, Progress(False)).best
        flat = replace(found.target, layout=found.target.layout.without_priors())
        mode = climb(flat, found.free, tolerance=1e-3)
        if not flat.uses_ep:
            return mode.value
        points = mode.free, accurate_mode(mode, cores)
        return max(accurate_log_likelihood(mode.target, free, cores) for free in points)

    with single_threaded_blas():
        return max(map(maximum, (model.layout, model.layout.without_priors()))) * weighting_effect(model.data)
