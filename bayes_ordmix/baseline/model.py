"""The baseline's options, and its fit."""

import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from ..data import OrdinalData
from ..errors import ConvergenceWarning, DataWarning, InputError
from ..limits import MAX_COMPONENTS
from .choice import lowest_bic
from .continuous import ContinuousData, holds_measurements
from .families import FAMILIES
from .fit import BaselineFit

MAX_STARTS = 1000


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
        effort = self.n_starts, self.tolerance
        found = lowest_bic(
            self.data, self.n_components, self.covariance, *effort, random_seed, progressbar, cores
        )
        fit = BaselineFit(self.data, *found, *effort)
        if note := fit.diagnosis:
            warnings.warn(note, DataWarning if fit.converged else ConvergenceWarning, stacklevel=2)
        return fit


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
