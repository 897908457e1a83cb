"""The whole path from a model to its draws and their checks."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..core.model import Model
from ..core.problems import Problem
from ..core.target import Target
from ..data.design import weighting_effect
from ..engines import choose_engine
from ..errors import DataWarning
from ..inference.diagnostics import Diagnostics, Settings
from ..inference.ep_correction import accurate_log_likelihood, accurate_mode
from ..inference.location import Location
from ..inference.modes import climb
from ..inference.multistart import search
from ..inference.normality import is_nearly_normal
from ..inference.sampling import DEFAULT_TUNE, Nuts, Run, laplace, nuts_seconds
from ..parallel import single_threaded_blas
from ..progress import Progress
from ..results.posterior import labelled_draws
from ..selection.location import locate_model

LAPLACE_DRAWS = 250  # per chain
_SLOW, _TOO_SLOW = 100.0, 1800.0  # nominal seconds of NUTS
AUTO_SECONDS = 32.0  # likewise; about as long on the clock
_UNFINISHED, _PARTED_R_HAT = {Problem.R_HAT, Problem.ESS, Problem.DIVERGENCES}, 1.1
_DRAWS, _MOST_WIDER = ("chain", "draw"), 1.5
_OUT_OF_REACH = (
    "NUTS would be very slow on a problem of this size, so the draws come from the Laplace approximation, "
    "which is checked. Give draws= to run NUTS all the same."
)


@dataclass(frozen=True)
class Outcome:
    """What a fit is made of."""

    model: Model
    settings: Settings
    location: Location
    run: Run
    diagnostics: Diagnostics
    cores: int | None


def fit(
    model: Model,
    settings: Settings,
    random_seed: Any,
    cores: int | None,
    progressbar: bool,
    location: Location | None = None,
    allowance: float = AUTO_SECONDS,
) -> Outcome:
    """Locate the posterior, unless that is done, and draw from it. "auto" gives NUTS the `allowance`."""
    rng = np.random.default_rng(random_seed)
    with single_threaded_blas(), Progress(progressbar) as progress:
        guides = [] if location else model.prepared(cores, progress)
        location = location or locate_model(model, rng, cores, progress, settings.starts, guides)
        if settings.method == "nuts" and settings.draws is None and _nuts_is_out_of_reach(location, rng):
            settings = replace(settings, method="laplace")
            warnings.warn(_OUT_OF_REACH, DataWarning, stacklevel=3)
        draw = partial(_draw, model, settings, allowance, rng, cores, progress)
        run = draw(location)
        if model.likelihood == "auto" and Problem.WEAK_PAIRS in run.problems:
            again = locate_model(
                model.for_persons(model.data, "full"), rng, cores, progress, settings.starts, [location.mode]
            )
            location = replace(again, reason=run.problems[Problem.WEAK_PAIRS])
            run = draw(location)
        settings = replace(settings, method="laplace" if run.sample_stats is None else "nuts")
        mode, found, problems = location.mode, location.search, location.problems | run.problems
        diagnostics = Diagnostics(
            settings.method,
            mode.target.engine.name,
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
    return Outcome(model, settings, location, run, diagnostics, cores)


def _nuts_is_out_of_reach(location: Location, rng: np.random.Generator) -> bool:
    """Whether NUTS would take half an hour, or minutes where the Laplace approximation passes."""
    seconds = nuts_seconds(location)
    return seconds > _TOO_SLOW or (seconds > _SLOW and is_nearly_normal(location.peak, rng))


def _draw(
    model: Model,
    settings: Settings,
    allowance: float,
    rng: np.random.Generator,
    cores: int | None,
    progress: Progress,
    location: Location,
) -> Run:
    label, chains = partial(labelled_draws, model, chains=settings.chains), settings.chains
    approximate = partial(laplace, location, label, settings.draws or LAPLACE_DRAWS, chains, rng)
    sampler = partial(
        Nuts, location, label, settings.draws, settings.tune or DEFAULT_TUNE, chains, rng, cores, progress
    )
    if settings.method == "laplace":
        return approximate()
    if settings.method == "nuts" or settings.draws:
        return sampler().run()
    quick = approximate()
    if Problem.NOT_NORMAL in quick.problems:  # only sampling can put that right, so it is worth more time
        allowance *= 1.5
    if location.problems or nuts_seconds(location) > allowance:
        return quick
    sampled = sampler(allowance).run()
    return quick if sampled.problems and not quick.problems and _bears_out(sampled, quick) else sampled


def _bears_out(sampled: Run, quick: Run) -> bool:
    """Whether chains that ran out of time were on their way, and no wider than the approximation."""
    if not sampled.problems.keys() <= _UNFINISHED or sampled.measures["r_hat"] > _PARTED_R_HAT:
        return False
    return all(
        bool((sampled.posterior[name].std(_DRAWS) <= _MOST_WIDER * values.std(_DRAWS) + 1e-9).all())
        for name, values in quick.posterior.items()
        if name in ("weights", "means")
    )


def maximum_log_likelihood(model: Model, starts: int, rng: np.random.Generator, cores: int | None) -> float:
    """Climb the full likelihood alone, from each start and from the posterior mode, free of EP's error."""
    target = Target(model.parameterization, choose_engine("full", model.patterns, model.structure))

    def maximum(from_flat: bool) -> float:
        found = search(replace(target, flat=from_flat), rng, starts, cores, Progress(False)).best
        flat = replace(found.target, flat=True)
        mode = climb(flat, found.free, tolerance=1e-3)
        if not flat.engine.approximate:
            return mode.value
        points = mode.free, accurate_mode(mode, cores)
        return max(accurate_log_likelihood(mode.target, free, cores) for free in points)

    with single_threaded_blas():
        return max(map(maximum, (False, True))) * weighting_effect(model.data)
