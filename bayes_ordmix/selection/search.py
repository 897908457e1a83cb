"""Search over numbers of components, covariance families and ranks."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ..api import fitting
from ..api.built_in import as_ordinal
from ..api.fit import BayesianFit
from ..api.model import METHODS
from ..core.problems import Problem
from ..errors import ConvergenceWarning, DataWarning, InputError
from ..inference.diagnostics import Settings
from ..limits import MAX_COMPONENTS
from ..options import check_choice, check_count
from ..parallel import single_threaded_blas
from ..progress import Progress
from .candidates import Candidate, Grid, families
from .contest import Contest
from .outcome import Selection

_FIRST_SIZES = range(1, 8)
_MOST_STAND_INS = 3  # candidates that are fitted in turn when the choice fails its checks
_MODEL_OPTIONS = ("likelihood", "covariates", "priors", "item_rank", "occasion_rank", "intercept")


def select(
    data: Any,
    n_components: Any = None,
    *,
    correlations: Any = None,
    variances: Any = None,
    method: str = "nuts",
    cores: int | None = None,
    random_seed: Any = None,
    progressbar: bool = True,
    **model_options: Any,
) -> Selection:
    """Choose the number of components and the covariance family, and fit the winner.

    Every candidate is screened with a Laplace fit. One correlated class is always among them: without
    it, classes would be found in any correlated answers.

    Parameters
    ----------
    data : OrdinalData or DataFrame
        Three-way data get `ThreeWayGMM`, others `LatentGMM`.
    n_components : int or iterable of int, optional
        By default 1 to 7, and further for as long as the largest is chosen; all families but the first
        then stop once two more classes in a row have predicted worse.
    correlations, variances : str or list of str, optional
        Every combination is tried. By default four families: zero correlations with equal and with
        varying variances, all equal, and all varying.
    method : {"nuts", "laplace"}
        How the winner is fitted.
    cores : int, optional
        Threads to use; all by default. The result does not depend on it.
    random_seed : int, optional
    progressbar : bool
    **model_options
        `likelihood`, `covariates` and `priors`; for three-way data `intercept`, and `item_rank` and
        `occasion_rank`, each a number or a list. Ranks that are not given are held at 2 while the
        rest is chosen, and are then searched from 1 to 3.

    Returns
    -------
    Selection

    Warns
    -----
    ConvergenceWarning
        If the winner's fit fails a check, and no candidate that is as good passes them.
    DataWarning
        If the winner has the most components of those given, so that more may fit better.
    """
    check_choice("method", method, METHODS)
    if cores is not None:
        check_count("cores", cores)
    data = as_ordinal(data)
    if unknown := set(model_options) - set(_MODEL_OPTIONS[: 5 if data.n_occasions == 1 else 6]):
        raise InputError(
            f"select has no option {sorted(unknown)[0]!r} for these data. It takes {_MODEL_OPTIONS}."
        )
    ranks = model_options.pop("item_rank", None), model_options.pop("occasion_rank", None)
    grid = Grid.of(
        data,
        _FIRST_SIZES if n_components is None else n_components,
        *ranks,
        bool(model_options.get("intercept", True)),
    )
    rng = np.random.default_rng(random_seed)
    with single_threaded_blas(), Progress(progressbar) as progress:
        contest = Contest(data, model_options, int(rng.integers(2**63)), cores, progress)
        _screen_grid(contest, grid, families(correlations, variances), open_ended=n_components is None)
        while _refine(contest, grid, open_ended=n_components is None):
            pass
    choice = contest.preferred()[0]
    chosen, best = _trusted_fit(contest, Settings(method), rng, progressbar)

    notes = []
    if chosen != choice:
        passed_over = contest.scored[choice]
        notes.append(
            f"The rule's choice, {passed_over.model.describe()}, failed its checks "
            f"({', '.join(passed_over.problems)}). This one is as good, and passes them."
        )
    largest = max(candidate.n_components for candidate in contest.results)
    if chosen.n_components == largest and len(grid.sizes) > 1 and largest < MAX_COMPONENTS:
        notes.append(
            f"The chosen model has {largest} classes, the most that were tried, so more may fit better. "
            "Widen n_components=, or leave it out."
        )
        warnings.warn(notes[-1], DataWarning, stacklevel=2)
    if not best.converged:
        warnings.warn(best.verdict, ConvergenceWarning, stacklevel=2)
    return Selection(contest.table(chosen), best, tuple(notes))


def _screen_grid(contest: Contest, grid: Grid, searched: list[tuple[str, str]], open_ended: bool) -> None:
    """Score one class, then every size in the simplest family, whose fits guide the other families."""
    chains = [tuple(each for k in grid.sizes for each in grid.candidates(k, family)) for family in searched]
    singles = {each for chain in chains for each in chain if each.n_components == 1}
    singles.add(grid.candidates(1, ("equal", "equal"))[0])
    chains = list(dict.fromkeys(chains))
    contest.progress.stage("Screening candidates", len(singles) + sum(map(len, chains)))
    contest.run([sorted(singles, key=repr, reverse=True)], {})
    contest.run(chains[:1], {})
    guides = {each.n_components: found.location.mode for each, found in contest.scored.items()}
    contest.run(chains[1:], guides, thrifty=open_ended)


def _refine(contest: Contest, grid: Grid, open_ended: bool) -> bool:
    """Take one step that may change the choice: another class, other ranks or a wider search; or none."""
    choice = contest.preferred()[0]
    size, family = choice.n_components, (choice.correlations, choice.variances)
    tried = {replace(each, item_rank=None, occasion_rank=None) for each in contest.results}
    at_edge = size >= grid.sizes[-1] and Candidate(size + 1, *family) not in tried
    if open_ended and at_edge and size < MAX_COMPONENTS:
        contest.progress.stage(f"Screening {size + 1} classes", 2)
        contest.run([[choice, *grid.candidates(size + 1, family)]], {})
        return True
    if others := [
        each for each in grid.candidates(size, family, all_ranks=True) if each not in contest.results
    ]:
        contest.progress.stage("Screening ranks", len(others))
        contest.run([[each] for each in others], {size: contest.scored[choice].location.mode})
        return True
    contest.progress.stage("Looking for rival solutions")
    return contest.confirm(choice)


def _trusted_fit(
    contest: Contest, settings: Settings, rng: np.random.Generator, progressbar: bool
) -> tuple[Candidate, BayesianFit]:
    """Fit the choice and, if it fails its checks, the simplest candidate that is as good and passes."""
    choice, *others = contest.preferred()
    curable = {Problem.NOT_NORMAL} if settings.method == "nuts" else set()

    def is_promising(candidate: Candidate) -> bool:
        return candidate in contest.scored and set(contest.scored[candidate].problems) <= curable

    def fit(candidate: Candidate) -> BayesianFit:
        found = contest.scored[candidate]
        result = BayesianFit._of(
            fitting.fit(found.model, settings, rng, contest.cores, progressbar, found.location)
        )
        contest.record_problems(candidate, result.diagnostics.problem_names)
        return result

    first = fit(choice)
    for candidate in [] if first.converged else list(filter(is_promising, others))[:_MOST_STAND_INS]:
        with single_threaded_blas():
            contest.confirm(candidate)
        if is_promising(candidate) and (stand_in := fit(candidate)).converged:
            return candidate, stand_in
    return choice, first
