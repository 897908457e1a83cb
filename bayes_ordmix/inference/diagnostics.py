"""How a fit was made, and the checks that decide whether it can be trusted."""

from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from ..core.problems import Problem, Problems
from ..parallel import thread_map

MOST_R_HAT = 1.01
LEAST_ESS = 400


@dataclass(frozen=True)
class Settings:
    """The arguments of `fit` that a refit repeats."""

    method: str = "nuts"
    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    starts: int | None = None


@dataclass(frozen=True)
class Diagnostics:
    """What was checked, and what failed.

    Attributes
    ----------
    method, likelihood, likelihood_reason : str
        How the model was fitted, with which likelihood, and why with that one.
    n_parameters : int
    log_likelihood : float
        At the posterior mode; for a pairwise fit, the sum over pairs.
    n_starts, n_starts_at_best : int
        How many starts were climbed, and how many reached the best solution.
    rival_gap : float
        The log of the best solution's posterior mass over that of the next; infinite if none came near.
    r_hat, ess_bulk, ess_tail : float
        The worst over all reported quantities; NaN for Laplace fits.
    divergences : int
    problems, problem_names : list of str
        Why the fit should not be trusted, in full and in a few words; empty if it passed.
    """

    method: str
    likelihood: str
    likelihood_reason: str
    n_parameters: int
    log_likelihood: float
    n_starts: int
    n_starts_at_best: int
    rival_gap: float
    r_hat: float = float("nan")
    ess_bulk: float = float("nan")
    ess_tail: float = float("nan")
    divergences: int = 0
    problems: list[str] = field(default_factory=list)
    problem_names: list[str] = field(default_factory=list)


def varying_series(posterior: xr.Dataset) -> np.ndarray:
    """Return the distinct quantities that vary over draws, as (quantity, chain, draw)."""
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    series = np.vstack(
        [values.to_numpy().reshape(shape[0] * shape[1], -1).T for values in posterior.values()]
    )
    series = series[np.ptp(series, axis=1) > 1e-10]
    distinct = np.unique(series[:, [0, -1]].round(12), axis=0, return_index=True)[1]
    return series[distinct].reshape(-1, *shape)


def mixing(posterior: xr.Dataset, cores: int | None) -> tuple[float, float, float]:
    """Return the largest R-hat and the least bulk and tail ESS. One chain is split into two."""
    from arviz_stats.base import array_stats

    series = varying_series(posterior)
    if series.shape[1] == 1:
        series = series[..., : series.shape[2] // 2 * 2].reshape(len(series), 2, -1)

    def worst(part: np.ndarray) -> list[float]:
        tail = array_stats.ess(part, method="tail", prob=(0.05, 0.95))
        return [-array_stats.rhat(part).max(), array_stats.ess(part, method="bulk").min(), tail.min()]

    negated, bulk, tail = np.min(
        thread_map(worst, np.array_split(series, min(len(series), 4)), cores), axis=0
    )
    return -float(negated), float(bulk), float(tail)


def mixing_problems(r_hat: float, ess_bulk: float, divergences: int) -> Problems:
    problems = {}
    if not r_hat <= MOST_R_HAT:
        problems[Problem.R_HAT] = f"R-hat is {r_hat:.3f}, above {MOST_R_HAT}"
    if not ess_bulk >= LEAST_ESS:
        problems[Problem.ESS] = f"the least effective sample size is {ess_bulk:.0f}, below {LEAST_ESS}"
    if divergences:
        problems[Problem.DIVERGENCES] = f"{divergences} draws diverged"
    return problems
