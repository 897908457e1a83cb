"""Search over numbers of components, covariance families and ranks."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ..data import OrdinalData
from ..errors import ConvergenceWarning, InputError, ModelTooLargeError, NotIdentifiedError
from ..inference import fitting
from ..inference.location import locate
from ..inference.modes import Mode
from ..model.base import METHODS, as_ordinal
from ..options import check_choice, check_count
from ..parallel import single_threaded_blas, thread_map
from ..progress import Progress
from .candidates import Candidate, Grid, families
from .choice import Selection, choose, paired_error
from .screening import Screened, screen

_STARTS = (8, 3, 1)  # random ones: fewer given a fit of the same size, and if the last class added did harm
_MODEL_OPTIONS = ("likelihood", "covariates", "priors", "item_rank", "occasion_rank", "intercept")
_COLUMNS = (
    *("likelihood", "n_parameters", "elpd", "elpd_diff", "dse", "waic", "bic", "entropy", "smallest_class"),
    *("starts_at_best", "n_starts", "status", "chosen"),
)


class _Screening:
    """The candidates scored so far. Each has a seed of its own, so threads change nothing."""

    def __init__(
        self, data: OrdinalData, options: dict[str, Any], seed: int, cores: int | None, progress: Progress
    ) -> None:
        self.data, self.options, self.seed, self.cores, self.progress = data, options, seed, cores, progress
        self.results: dict[Candidate, Screened | str] = {}
        self.sample: Any = None

    @property
    def scored(self) -> dict[Candidate, Screened]:
        return {candidate: own for candidate, own in self.results.items() if isinstance(own, Screened)}

    def run(self, chains: Sequence[Sequence[Candidate]], guides: dict[int, Mode]) -> None:
        """Score chains of candidates side by side. A fit guides the next in its chain; `guides` guide all."""

        def follow(chain: Sequence[Candidate]) -> dict[Candidate, Screened | str]:
            found, previous, scores = {}, dict[int, Mode](), dict[int, float]()
            for candidate in chain:
                size = candidate.n_components
                near = [
                    own[k] for own, k in ((previous, size - 1), (previous, size), (guides, size)) if k in own
                ]
                falling = size > 3 and scores.get(size - 1, np.inf) < scores.get(size - 2, -np.inf)
                n_starts = _STARTS[(size in previous or size in guides) + int(falling)]
                found[candidate] = own = self.results.get(candidate) or self._score(candidate, near, n_starts)
                if isinstance(own, Screened):
                    previous[size], scores[size] = own.location.mode, own.entries["elpd"]
                self.progress.advance()
            return found

        for found in thread_map(follow, chains[::-1], self.cores)[::-1]:  # the dearest first
            self.results |= found

    def _score(self, candidate: Candidate, guides: list[Mode], n_starts: int) -> Screened | str:
        try:
            model = candidate.model(self.data, self.options)
        except (NotIdentifiedError, ModelTooLargeError) as error:
            return f"skipped: {error}"
        model.sample = self.sample = self.sample or model.sample
        rng = np.random.default_rng([self.seed, *repr(candidate).encode()])
        if candidate.n_components == 1:
            n_starts, guides = 1, []
        location = locate(model, rng, self.cores, Progress(False), n_starts, guides)
        screened = screen(model, location, rng, self.cores)
        return screened if np.isfinite(screened.pointwise).all() else "skipped: its correlations are singular"

    def table(self) -> tuple[pd.DataFrame, Candidate]:
        """Return the table, in order of size, and the chosen candidate."""
        scored = self.scored
        if not scored:
            raise NotIdentifiedError(
                f"No candidate can be fitted. The first was {next(iter(self.results.values()))}"
            )
        weights = self.sample.frequencies, self.sample.squared_weights(self.data)
        pointwise = np.array([own.pointwise for own in scored.values()])
        top = pointwise[np.argmax(pointwise @ weights[0])]
        chosen = list(scored)[
            choose(pointwise, np.array([own.model.n_parameters for own in scored.values()]), *weights)
        ]
        rows = []
        for candidate, own in sorted(self.results.items(), key=lambda pair: pair[0].n_components):
            row = asdict(candidate) | {"status": own, "chosen": candidate == chosen}
            if isinstance(own, Screened):
                gap = own.pointwise - top
                row |= own.entries | {"n_parameters": own.model.n_parameters}
                row |= {"elpd_diff": gap @ weights[0], "dse": paired_error(gap, *weights)}
            rows.append(row)
        keys = list(asdict(chosen))[: 3 if self.data.n_occasions == 1 else 5]
        return pd.DataFrame(rows, columns=[*keys, *_COLUMNS]), chosen


def select(
    data: Any,
    n_components: Any = range(1, 8),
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
    n_components : int or iterable of int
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
        If the winner's fit fails a check.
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
    grid = Grid.of(data, n_components, *ranks, bool(model_options.get("intercept", True)))
    chains = [
        [own for k in grid.sizes for own in grid.candidates(k, family)]
        for family in families(correlations, variances)
    ]
    singles = [
        grid.candidates(1, ("equal", "equal"))[0],
        *(own for chain in chains for own in chain if own.n_components == 1),
    ]
    singles = sorted(set(singles), key=repr, reverse=True)
    chains = [list(chain) for chain in dict.fromkeys(map(tuple, chains))]
    rng = np.random.default_rng(random_seed)

    with single_threaded_blas(), Progress(progressbar) as progress:
        progress.stage("Screening candidates", len(singles) + sum(map(len, chains)))
        screening = _Screening(data, model_options, int(rng.integers(2**63)), cores, progress)
        screening.run([singles], {})
        screening.run(chains[:1], {})
        guides = {own.n_components: result.location.mode for own, result in screening.scored.items()}
        screening.run(chains[1:], guides)
        table, chosen = screening.table()
        family = chosen.correlations, chosen.variances
        if others := [
            own
            for own in grid.candidates(chosen.n_components, family, all_ranks=True)
            if own not in screening.results
        ]:
            progress.stage("Screening ranks", len(others))
            screening.run(
                [[own] for own in others], {chosen.n_components: screening.scored[chosen].location.mode}
            )
            table, chosen = screening.table()
        winner = screening.scored[chosen]
        location = winner.location
        if method == "nuts" and chosen.n_components > 1:  # a wider search costs little beside sampling
            location = locate(winner.model, rng, cores, progress, None, [location.mode])
    best = fitting.fit(winner.model, fitting.Settings(method), rng, cores, progressbar, location)
    if not best.converged:
        warnings.warn(best.verdict, ConvergenceWarning, stacklevel=2)
    return Selection(table, best)
