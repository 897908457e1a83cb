"""The whole path from a model to its fit."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..parallel import single_threaded_blas
from ..progress import Progress
from .diagnostics import Diagnostics
from .location import Location, locate
from .modes import climb, search
from .sampling import DEFAULT_TUNE, laplace, nuts
from .target import Target, make_likelihood

if TYPE_CHECKING:
    from ..model.base import MixtureModel
    from ..results.bayesian import BayesianFit

LAPLACE_DRAWS = 250  # per chain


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
        mode, found = location.mode, location.search
        layout, chains = mode.target.layout, settings.chains
        label = partial(model.report_draws, layout, chains=chains)
        if settings.method == "laplace":
            run = laplace(location, label, settings.draws or LAPLACE_DRAWS, chains, rng)
        else:
            run = nuts(
                location, label, settings.draws, settings.tune or DEFAULT_TUNE, chains, rng, cores, progress
            )
        diagnostics = Diagnostics(
            settings.method,
            mode.target.likelihood.name,
            location.reason,
            layout.size,
            mode.target.log_likelihood(mode.free),
            found.n_starts,
            found.n_at_best,
            found.rival_gap,
            **run.measures,
            problems=location.problems + run.problems,
        )
    return BayesianFit(
        model, settings, run.posterior, run.sample_stats, diagnostics, (location, run.positions), cores
    )


def maximum_log_likelihood(
    model: "MixtureModel", starts: int, rng: np.random.Generator, cores: int | None
) -> float:
    """Climb the full likelihood alone, from each start and from the posterior mode."""
    target = Target(model.layout, model.sample, make_likelihood("full", model.sample, model.structure))
    with single_threaded_blas():
        modes = [
            search(replace(target, layout=own), rng, starts, cores, Progress(False))[0]
            for own in (model.layout, model.layout.without_priors())
        ]
        flat = [replace(mode.target, layout=mode.target.layout.without_priors()) for mode in modes]
        return max(climb(own, mode.free, tolerance=1e-3).value for own, mode in zip(flat, modes, strict=True))
