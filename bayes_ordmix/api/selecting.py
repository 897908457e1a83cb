"""Search over numbers of classes, covariance families, factors, response style and ranks."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.problems import Problem
from ..data import OrdinalData
from ..errors import ConvergenceWarning, DataWarning, InputError
from ..inference.diagnostics import Settings
from ..limits import MAX_COMPONENTS
from ..options import as_list, check_choice, check_count, check_flag
from ..parallel import single_threaded_blas
from ..progress import Progress
from ..results.choice import Choice
from ..selection.candidates import Candidate
from ..selection.contest import Contest
from ..selection.walk import Walk
from . import fitting
from .built_in import BuiltInModel, as_ordinal
from .family import many_families, read_scales, read_styles
from .fit import BayesianFit
from .latent import LatentGMM
from .model import METHODS
from .three_way import ThreeWayGMM
from .transition import TransitionGMM

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIRST_SIZES = range(1, 8)
_STAND_IN_SHARE = 1 / 4  # of the time that "auto" allows NUTS
_OWN_OPTIONS: dict[type, tuple[str, ...]] = {
    LatentGMM: (),
    ThreeWayGMM: ("item_rank", "occasion_rank"),
    TransitionGMM: ("stationary", "stable_trait"),
}


class Selection(Choice):
    __doc__ = Choice.__doc__

    best: BayesianFit

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Plot each family's elpd against the number of components, and mark the choice."""
        from ..plots import selection

        return selection(self, ax=ax)


def select(
    data: Any,
    n_components: Any = None,
    *,
    correlations: Any = None,
    variances: Any = None,
    factors: Any = None,
    response_style: bool | str = "auto",
    transitions: bool = False,
    method: str = "auto",
    cores: int | None = None,
    random_seed: Any = None,
    progressbar: bool = True,
    **model_options: Any,
) -> Selection:
    """Choose the classes, the factors and the response style, and fit the winner.

    Every candidate is screened at its posterior mode. One class of correlated items is always among them:
    without it, classes would be found in any correlated answers.

    Parameters
    ----------
    data : OrdinalData or DataFrame
        Three-way data get `ThreeWayGMM`, others `LatentGMM`.
    n_components : int or iterable of int, optional
        By default 1 to 7, and further for as long as the largest is chosen.
    correlations, variances, factors : optional
        As in `LatentGMM`, or lists of such values; 0 stands for no factors. Every combination is then tried
        at every size. By default the search starts from latent class models, factor models and mixtures with
        one factor, and changes the leader a step at a time for as long as that pays.
    response_style : {"auto", True, False}
    transitions : bool
        Whether to search `TransitionGMM` for a panel, in place of `ThreeWayGMM`.
    method : {"auto", "nuts", "laplace"}
        How the winner is fitted. "auto" takes NUTS if it converges within about a minute, and otherwise
        the Laplace approximation, which is checked.
    cores : int, optional
        Threads to use; all by default. The result does not depend on it.
    random_seed : int, optional
    progressbar : bool
    **model_options
        `likelihood`, `covariates` and `priors`; for three-way data `intercept`, and `item_rank` and
        `occasion_rank`, each a number or a list. Ranks that are not given are held at 2 while the
        rest is chosen, and are then searched from 1 to 3. With `transitions`, `stationary` and
        `stable_trait`, which are "auto" by default.

    Returns
    -------
    Selection

    Warns
    -----
    ConvergenceWarning
        If the winner's fit fails a check, and no candidate that is as good, or has its groups, passes them.
    DataWarning
        If the winner has the most components of those given, so that more may fit better.
    """
    check_choice("method", method, METHODS)
    if cores is not None:
        check_count("cores", cores)
    data = as_ordinal(data)
    check_flag("transitions", transitions)
    kind = TransitionGMM if transitions else LatentGMM if data.n_occasions == 1 else ThreeWayGMM
    known = (
        "likelihood",
        "covariates",
        "priors",
        *_OWN_OPTIONS[kind],
        *["intercept"] * (kind is ThreeWayGMM),
    )
    if unknown := set(model_options) - {*known, *_OWN_OPTIONS[ThreeWayGMM] * (not transitions)}:
        raise InputError(f"select has no option {sorted(unknown)[0]!r} for these data. It takes {known}.")
    model_options = dict.fromkeys(_OWN_OPTIONS[kind] * transitions, "auto") | model_options
    ranks = model_options.pop("item_rank", None), model_options.pop("occasion_rank", None)
    like = _like(kind, data, factors, model_options)
    space = replace(
        like._space,
        sizes=_counts("n_components", _FIRST_SIZES if n_components is None else n_components, MAX_COMPONENTS),
        families=many_families(correlations, variances, factors),
        styles=read_styles(response_style, data),
        open_ended=n_components is None,
        **_ranks(data, *ranks),
    )
    rng = np.random.default_rng(random_seed)
    with single_threaded_blas(), Progress(progressbar) as progress:
        contest = like.contest(int(rng.integers(2**63)), cores, progress, needs_one_class=True)
        walk = Walk(contest, space)
        walk.run()
        while contest.confirm(contest.preferred()[0]):
            walk.climb()
    choice = contest.preferred()[0]
    chosen, best = _trusted_fit(contest, Settings(method), rng, progressbar)

    best.doubt, notes = contest.doubt(chosen, best.n_groups), []
    if chosen != choice:
        passed_over, merit = contest.scored[choice], "is as good"
        if chosen not in contest.preferred():
            loss = passed_over.entries["elpd"] - contest.scored[chosen].entries["elpd"]
            merit = f"is simpler, finds the same groups with an elpd {loss:.0f} lower"
        notes.append(
            f"The rule's choice, {passed_over.model.describe()}, failed its checks "
            f"({', '.join(passed_over.problems)}). This one {merit}, and passes them."
        )
    largest = max(candidate.n_components for candidate in contest.results)
    if chosen.n_components == largest and len(space.sizes) > 1 and largest < MAX_COMPONENTS:
        notes.append(
            f"The chosen model has {largest} classes, the most that were tried, so more may fit better. "
            "Widen n_components=, or leave it out."
        )
        warnings.warn(notes[-1], DataWarning, stacklevel=2)
    if not best.converged:
        warnings.warn(best.verdict, ConvergenceWarning, stacklevel=2)
    return Selection(contest.table(chosen, _OWN_OPTIONS[kind]), best, tuple(notes))


def _like(kind: Any, data: OrdinalData, factors: Any, options: dict[str, Any]) -> BuiltInModel:
    """Return the simplest model, of which every candidate is a changed copy."""
    model = kind(data, 1, correlations="zero", response_style=False, **options)
    choices = [factors] if factors is None or isinstance(factors, Mapping) else as_list("factors", factors)
    if len(choices) > 1 and any(isinstance(each, Mapping) for each in choices):
        raise InputError("factors= takes numbers, or one dict of scales. Compare several dicts with compare.")
    model._scales = read_scales(choices[0], data, flattened=False)
    return model


def _counts(name: str, given: Any, most: int) -> list[int]:
    return sorted({check_count(name, value, most=most) for value in as_list(name, given)})


def _ranks(data: OrdinalData, item_rank: Any, occasion_rank: Any) -> dict[str, Any]:
    if data.n_occasions == 1 and (item_rank is not None or occasion_rank is not None):
        raise InputError(
            "Ranks need three-way data. Build the data with id= and occasion=, or leave them out."
        )
    ways = ("item_rank", item_rank, data.n_items), ("occasion_rank", occasion_rank, data.n_occasions)
    return {f"{name}s": None if given is None else _counts(name, given, most) for name, given, most in ways}


def _trusted_fit(
    contest: Contest, settings: Settings, rng: np.random.Generator, progressbar: bool
) -> tuple[Candidate, BayesianFit]:
    """Fit the choice and, if it fails its checks, its stand-ins until one passes."""
    choice = contest.preferred()[0]
    curable = {Problem.NOT_NORMAL} if settings.method != "laplace" else set()

    def is_promising(candidate: Candidate) -> bool:
        return candidate in contest.scored and set(contest.scored[candidate].problems) <= curable

    def fit(candidate: Candidate) -> BayesianFit:
        found = contest.scored[candidate]
        allowance = fitting.AUTO_SECONDS * (1 if candidate == choice else _STAND_IN_SHARE)
        result = BayesianFit._of(
            fitting.fit(found.model, settings, rng, contest.cores, progressbar, found.location, allowance)
        )
        contest.record_problems(candidate, result.diagnostics.problem_names)
        return result

    first = fit(choice)
    for candidate in [] if first.converged else contest.stand_ins(curable):
        with single_threaded_blas():
            contest.confirm(candidate)
        if is_promising(candidate) and (stand_in := fit(candidate)).converged:
            return candidate, stand_in
    return choice, first
