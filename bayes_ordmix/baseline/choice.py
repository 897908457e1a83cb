"""Fit every candidate, and choose among them by BIC."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..data import OrdinalData
from ..parallel import thread_map
from ..progress import Progress
from .continuous import ContinuousData
from .em import EM, Solution
from .families import FAMILIES, Family
from .mixture import GaussianMixture
from .sample import Sample, tabulate
from .search import PILOT_ROWS, best_mode

_SLOW_VALUES = 200_000  # a smaller sample is fitted before a progress bar could be read
Candidate = tuple[Family, int]


def lowest_bic(
    data: OrdinalData | ContinuousData,
    sizes: list[int],
    families: list[str],
    n_starts: int,
    tolerance: float,
    random_seed: Any,
    progressbar: bool,
    cores: int | None,
) -> tuple[GaussianMixture, float, pd.DataFrame]:
    """Return the chosen mixture, its log-likelihood, and the table of candidates."""
    sample = tabulate(data)[0]
    rng = np.random.default_rng(random_seed)
    entropy = int(rng.integers(2**63))
    pilot = sample.thinned(PILOT_ROWS, rng)
    candidates = [(FAMILIES[name], k) for name in families for k in sizes]

    least_gain = tolerance * sample.size * len(sample.centre)
    progress = Progress(progressbar and sample.values.size >= _SLOW_VALUES)

    def solve(candidate: Candidate) -> Solution:
        stream = np.random.default_rng([entropy, candidate[1]])
        solution = best_mode(sample, pilot, *candidate, n_starts, least_gain, stream)
        progress.advance()
        return solution

    with progress:
        progress.stage("EM baseline", len(candidates))
        largest_first = candidates[::-1]  # so that no core is left with a long fit at the end
        solutions = thread_map(solve, largest_first, sample.useful_cores(cores))[::-1]
    chosen = _choose(sample, candidates, solutions)
    family, n_components = candidates[chosen]
    estimates = EM(sample, family, n_components).unpack(solutions[chosen].point)
    mixture = GaussianMixture.from_centred(*estimates, sample.centre)
    table = pd.DataFrame(
        _columns(sample, candidates, solutions) | {"chosen": np.arange(len(candidates)) == chosen}
    )
    log_likelihood = solutions[chosen].log_likelihood
    return mixture, log_likelihood, table


def _choose(sample: Sample, candidates: list[Candidate], solutions: list[Solution]) -> int:
    """Return the position of the winner, whose solution is replaced by a polished one."""
    columns = _columns(sample, candidates, solutions)
    for position in np.argsort(columns["bic"], kind="stable"):
        if not solutions[position].collapsed:
            solutions[position] = EM(sample, *candidates[position]).polish(solutions[position].point)
        if not solutions[position].collapsed:
            return int(position)
    # With no likelihood bounded, BIC says nothing: finish the simplest, its variances held at their floor.
    simplest = int(np.argmin(columns["n_parameters"]))
    floored = EM(sample, *candidates[simplest]).polish(solutions[simplest].point, through_collapse=True)
    solutions[simplest] = floored._replace(collapsed=True)
    return simplest


def _columns(sample: Sample, candidates: list[Candidate], solutions: list[Solution]) -> dict[str, Any]:
    collapsed = np.array([solution.collapsed for solution in solutions])
    log_likelihoods = np.where(collapsed, np.nan, [solution.log_likelihood for solution in solutions])
    n_parameters = np.array([family.n_parameters(k, len(sample.centre)) for family, k in candidates])
    return {
        "covariance": [family.name for family, _ in candidates],
        "n_components": np.array([k for _, k in candidates]),
        "log_likelihood": log_likelihoods,
        "n_parameters": n_parameters,
        "bic": n_parameters * math.log(sample.size) - 2 * log_likelihoods,
        "collapsed": collapsed,
        "converged": np.array([solution.converged for solution in solutions]) & ~collapsed,
    }
