"""The baseline's options, and the choice among its candidates by BIC."""

import math
import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ..data import OrdinalData
from ..errors import ConvergenceWarning, DataWarning, InputError
from ..limits import MAX_COMPONENTS
from ..parallel import thread_map
from ..progress import Progress
from .continuous import ContinuousData, holds_measurements
from .em import EM, Solution
from .families import FAMILIES, Family
from .fit import BaselineFit
from .mixture import GaussianMixture
from .sample import Sample, tabulate
from .search import PILOT_ROWS, best_mode

MAX_STARTS = 1000
_SLOW_VALUES = 200_000  # a smaller sample is fitted before a progress bar could be read
Candidate = tuple[Family, int]


class EMBaseline:
    """Gaussian mixtures of the numeric codes, fitted by EM, with the number of components chosen by BIC.

    This is what mclust and scikit-learn do with ordinal answers. Missing values are used, not imputed.

    Parameters
    ----------
    data : OrdinalData, DataFrame or array
        Three-way data are flattened. A plain numeric table is taken as continuous if most of its columns
        hold fractions or more than 30 distinct values; any other is read by `OrdinalData`.
    n_components : int or iterable of int
    covariance : str or list of str
        mclust's names. ``EII`` and ``VII`` are spherical, ``EEI`` and ``VVI`` diagonal, ``EEE`` and ``VVV``
        full; the first of each pair is equal over components, the second varies.
    n_starts : int
        Starts tried for each candidate.
    tolerance : float
        A candidate's EM stops when the log-likelihood per person and variable gains less than this.
        The default is near mclust's. The chosen candidate always runs on to its maximum.
    """

    def __init__(
        self,
        data: Any,
        n_components: int | Iterable[int] = range(1, 8),
        covariance: str | Iterable[str] = "EEE",
        *,
        n_starts: int = 8,
        tolerance: float = 1e-5,
    ):
        self.n_components = sorted(
            _one_or_more("n_components", n_components, range(1, MAX_COMPONENTS + 1), f"1 to {MAX_COMPONENTS}")
        )
        self.covariance = _one_or_more("covariance", covariance, list(FAMILIES), ", ".join(FAMILIES))
        if not (isinstance(n_starts, Integral) and 1 <= int(n_starts) <= MAX_STARTS):
            raise InputError(f"n_starts is {n_starts!r}. Give a whole number from 1 to {MAX_STARTS}.")
        if not (isinstance(tolerance, Real) and tolerance > 0.0):
            raise InputError(f"tolerance is {tolerance!r}. Give a positive number, such as 1e-5.")
        self.n_starts: int = int(n_starts)
        self.tolerance: float = float(tolerance)
        if not isinstance(data, OrdinalData | ContinuousData):
            data = ContinuousData.from_table(data) if holds_measurements(data) else OrdinalData(data)
        self.data: OrdinalData | ContinuousData = data

    def __repr__(self) -> str:
        return (
            f"EMBaseline({self.data.n_persons} persons, {len(self.data.variables)} variables, "
            f"n_components={self.n_components}, covariance={self.covariance})\nNext: .fit()"
        )

    def fit(
        self, random_seed: Any = None, progressbar: bool = True, *, cores: int | None = None
    ) -> BaselineFit:
        """Fit every candidate, and return the one with the lowest BIC among those that did not collapse.

        Parameters
        ----------
        random_seed : int, SeedSequence or Generator, optional
            A candidate's result depends on the seed alone: not on ``cores``, nor on the other candidates.
        progressbar : bool
            Shown for large samples only.
        cores : int, optional
            All of them by default.

        Warns
        -----
        DataWarning
            Some candidates collapsed, and were left out of the choice.
        ConvergenceWarning
            All of them collapsed, or the chosen one did not converge.
        """
        fit = self._search(random_seed, progressbar, cores)
        if note := fit.diagnosis:
            warnings.warn(note, DataWarning if fit.converged else ConvergenceWarning, stacklevel=2)
        return fit

    def _search(self, random_seed: Any, progressbar: bool, cores: int | None) -> BaselineFit:
        sample = tabulate(self.data)[0]
        rng = np.random.default_rng(random_seed)
        entropy = int(rng.integers(2**63))
        pilot = sample.thinned(PILOT_ROWS, rng)
        candidates = [(FAMILIES[name], k) for name in self.covariance for k in self.n_components]

        least_gain = self.tolerance * sample.size * len(sample.centre)
        progress = Progress(progressbar and sample.values.size >= _SLOW_VALUES)

        def solve(candidate: Candidate) -> Solution:
            stream = np.random.default_rng([entropy, candidate[1]])
            solution = best_mode(sample, pilot, *candidate, self.n_starts, least_gain, stream)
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
        return BaselineFit(self.data, mixture, log_likelihood, table, self.n_starts, self.tolerance)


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


def _one_or_more(option: str, given: Any, allowed: range | list[str], described: str) -> list[Any]:
    """The distinct values of an option that takes one value or several."""
    values = []
    for value in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(value, bool) or not isinstance(value, str | Integral) or value not in allowed:
            raise InputError(f"{option} holds {value!r}. Give one or more of {described}.")
        values.append(allowed[allowed.index(value)])  # type: ignore[arg-type]
    if not values:
        raise InputError(f"{option} is empty. Give one or more of {described}.")
    return list(dict.fromkeys(values))
