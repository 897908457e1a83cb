"""Each person's score under a fit to the others, from a located posterior and draws around it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.draws import FreeDraws
from ..core.model import Model
from ..core.patterns import Patterns
from ..inference.location import Location
from ..inference.modes import ascend
from ..inference.solutions import Solution
from .elpd import HeldOut, Subsample, total
from .folds import Fold, Remainder, count_units, cross_validate, deal
from .importance import LEAST_PARETO_DRAWS, importance_scores, reliable_pareto_k
from .patterns import PatternScorer, full_engine, prediction_draws
from .persons import Groups, random_persons, survey_weights

MOST_STORED_SCORES = 40_000_000  # draws × persons: 320 MB
_LEAST_DRAWS, _LEAST_PERSONS = 500, 200
_AMPLE_DRAWS, _QUICK_SECONDS = 2000, 3.0  # more draws are scored only if that is quick
_AVERAGED_DRAWS = 200
_LEAST_FOLDS, _CALLS_PER_REFIT = 5, 25
_WITHIN_REACH = 12.0  # nats by which leaving out a fold can change the order of two solutions
_CHUNK_VALUES = 1_000_000
_PERSONS_PER_PARAMETER = 50  # effective ones; with fewer, a heavily weighted person can make a class


@dataclass(frozen=True)
class Budget:
    """What scoring may spend. Past the nominal `seconds`, draws are thinned and then persons subsampled."""

    seconds: float
    most_subsampled: int
    most_refits: int


def scoring_groups(model: Model) -> Groups:
    """Group a model's persons. Those of zero weight are in none of its patterns, and so stay apart."""
    data, patterns = model.data, model.patterns.pattern_of_row
    apart = (patterns < 0) & (data.codes.max(axis=1) >= 0)
    return Groups.of(data, np.where(apart, -2 - np.arange(len(patterns)), patterns))


class LeaveOneOut:
    """Scores by importance sampling where that holds, and by refits where it does not.

    The `draws` are those of `n_chains` chains, end to end.
    """

    def __init__(
        self,
        model: Model,
        groups: Groups,
        location: Location,
        draws: FreeDraws,
        n_chains: int,
        budget: Budget,
        cores: int | None,
    ) -> None:
        self.model, self.groups, self.location = model, groups, location
        self.budget, self.cores = budget, cores
        self._design = model.coding.design(groups.data.other)
        self._fitted_pattern = model.patterns.pattern_of_row[groups.first]
        n_patterns, n_draws = len(model.patterns.codes), len(draws)
        self._engine = full_engine(model, location.mode.target.engine.single)
        per_score = self._engine.seconds / n_patterns
        affordable = min(budget.seconds / per_score, MOST_STORED_SCORES)
        self.step = int(
            np.clip(np.ceil(n_patterns * n_draws / affordable), 1, max(1, n_draws // _LEAST_DRAWS))
        )
        if self._engine.seconds * n_draws > _QUICK_SECONDS:
            self.step = max(self.step, n_draws // _AMPLE_DRAWS)
        self.draws = draws.take(np.arange(n_draws).reshape(n_chains, -1)[:, :: self.step].ravel())
        size = max(int(affordable / len(self.draws)), _LEAST_PERSONS)
        self.drawn_rows = None
        if n_patterns > size:
            self.drawn_rows = random_persons(groups.source, min(size, budget.most_subsampled))

    @property
    def needs_folds(self) -> bool:
        """Whether importance sampling cannot stand in for leaving out a sampling unit."""
        data, n_effective = self.groups.data, self.model.patterns.n_persons
        if data.cluster is not None or len(self.draws) < LEAST_PARETO_DRAWS:
            return True
        if data.weights is None or not np.ptp(data.weights[data.counts > 0]):
            return False
        few = n_effective < _PERSONS_PER_PARAMETER * self.model.n_parameters
        return few or self._affordable_refits >= 2 * _LEAST_FOLDS

    def _scorer(self, draws: FreeDraws, chosen: np.ndarray, cores: int | None) -> PatternScorer:
        """Return a scorer of some groups; its `pattern_of_row` has an entry for each of them."""
        return PatternScorer(
            draws, draws.centre(), self._engine, self.groups.data.take(chosen), self._design[chosen], cores
        )

    @cached_property
    def _everyone(self) -> PatternScorer:
        return self._scorer(self.draws, np.arange(len(self._design)), self.cores)

    def at_centre(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each group's score and class probabilities at the mean of the draws."""
        return self._everyone.predict(0)

    @cached_property
    def _scored(self) -> tuple[np.ndarray, Patterns, np.ndarray]:
        """The groups that are scored under every draw, their patterns, and the scores (draws, patterns)."""
        if self.drawn_rows is None:
            chosen, scorer = np.arange(len(self._design)), self._everyone
        else:
            chosen = np.unique(self.groups.of_row[self.drawn_rows])
            scorer = self._scorer(self.draws, chosen, self.cores)
        scores = scorer.by_draw(np.arange(len(self.draws)))
        scores[:, scorer.patterns.codes.max(axis=1) < 0] = 0.0
        return chosen, scorer.patterns, scores

    def scores_of(self, rows: np.ndarray) -> np.ndarray:
        """Return the scores (draws, rows) of rows of the data, which in a subsample must have been drawn."""
        chosen, scored, scores = self._scored
        return scores[:, scored.pattern_of_row[np.searchsorted(chosen, self.groups.of_row[rows])]]

    def by_importance(self, r_eff: float | None) -> dict[str, HeldOut]:
        """Return LOO and WAIC for each group. Given `r_eff`, persons with a high Pareto k get refits."""
        data, (chosen, scored, scores) = self.groups.data, self._scored
        terms = scores
        if self.location.stretch:
            terms = self.location.terms(scored, self.draws, self.cores)
        weights = self.model.patterns.row_weights(self.groups.source) / np.maximum(
            self.groups.source.counts, 1
        )
        table = np.full((4, len(data.counts)), np.nan)
        for part in np.array_split(np.arange(len(chosen)), -(-len(chosen) * len(scores) // _CHUNK_VALUES)):
            patterns, weight = scored.pattern_of_row[part], weights[self.groups.first[chosen[part]], None]
            table[:, chosen[part]] = importance_scores(scores.T[patterns], terms.T[patterns] * weight, r_eff)

        high = np.flatnonzero(table[3] > reliable_pareto_k(len(scores)))
        n_refits = min(self._affordable_refits, len(high))
        shared = [high[first::n_refits] for first in range(n_refits)]  # neighbours are alike, so go apart
        refitted, n_failed = self._refitted(
            [Fold(rows, np.ones(len(rows), int)) for rows in shared], _LEAST_DRAWS
        )
        in_sample, loo, waic, pareto_k = table
        loo[high] = refitted[high]
        subsamples: list[Subsample | None] = [None, None]
        if self.drawn_rows is not None:
            subsamples = [self._extend_to_everyone(each) for each in (loo, waic, in_sample)]
        return {
            "loo": HeldOut(
                "loo", loo, in_sample, len(scores), pareto_k, len(shared), n_failed, subsamples[0]
            ),
            "waic": HeldOut("waic", waic, in_sample, len(scores), subsample=subsamples[1]),
        }

    def by_folds(self, n_folds: int | None = None) -> HeldOut:
        """Return each group's score at the centre of the draws, moved as the mode moves without its fold.

        Averaging over calibrated draws would be too kind: they spread towards the very persons left out.
        """
        data = self.groups.data
        n_folds = min(n_folds or max(self._affordable_refits, _LEAST_FOLDS), count_units(data))
        folds = deal(data, n_folds, np.random.default_rng(0))
        scores, n_failed = self._refitted(folds, 0, _WITHIN_REACH * self.needs_folds)
        in_sample = self.at_centre()[0]
        return HeldOut(
            "loo", scores, in_sample, len(self.draws), np.full(len(scores), np.nan), len(folds), n_failed
        )

    def cost_of_draws(self) -> np.ndarray:
        """Return each group's score over the draws less that at their centre, if in all that is a loss.

        Scores by folds are taken at the centre, but a fit predicts with its draws, which may be far worse.
        """
        n_draws = min(prediction_draws(self._engine), _AVERAGED_DRAWS)
        changes = self._everyone.predict(n_draws)[0] - self.at_centre()[0]
        return changes * (total(self.groups.data, changes) < 0)

    @property
    def _affordable_refits(self) -> int:
        seconds = _CALLS_PER_REFIT * self.location.mode.target.engine.seconds
        return int(np.clip(self.budget.seconds / seconds, 2, self.budget.most_refits))

    def _refitted(self, folds: list[Fold], n_draws: int, reach: float = 0.0) -> tuple[np.ndarray, int]:
        """Find the mode without each fold, and average `n_draws` that move with it; with none, score there.

        A refit that could not leave the fit's own solution would keep a class that only a heavy person or a
        cluster in its fold supports. So it starts from each solution within `reach` nats.
        """
        data, fitted, search = self.groups.data, self.model.patterns, self.location.search
        best, movable = search.solutions[0], self.draws.unswitched()
        solutions = search.within(reach)
        used = self._fitted_pattern >= 0
        masses = (data.counts * survey_weights(data))[used]
        masses *= fitted.n_persons / masses.sum()

        def refit(left: Remainder, rows: np.ndarray) -> tuple[np.ndarray, bool]:
            frequencies = np.bincount(self._fitted_pattern[used], masses * left.shares(data)[used])
            rest = best.mode.target.on(fitted.part(slice(None), frequencies))

            def climb(start: Solution) -> tuple[float, np.ndarray, bool, Solution]:
                mode, target = start.mode, replace(rest, parameterization=start.mode.target.parameterization)
                free, value, flat = ascend(target, mode.free, mode.whitening, 150, 0.1)
                flat = flat or bool(np.linalg.norm(target(free)[1] @ mode.whitening) < 1)
                return value + start.height - mode.value, free, flat, start

            _, free, flat, start = max(map(climb, solutions), key=lambda climbed: climbed[0])
            moved = FreeDraws(start.mode.target.parameterization, free[None])
            if start is best:
                moved = replace(movable, free=movable.free + self.location.follow(free - best.mode.free))
            scores = self._scorer(moved, rows, 1).predict(n_draws)[0]
            return scores, flat and bool(np.isfinite(scores).all())

        return cross_validate(data, folds, refit, self.cores)

    def _extend_to_everyone(self, scores: np.ndarray) -> Subsample:
        """Fill in the NaN scores by the difference estimator (Magnusson et al., 2020)."""
        assert self.drawn_rows is not None
        data, guide, drawn = self.groups.data, self.at_centre()[0], self.groups.of_row[self.drawn_rows]
        misses, rest = (survey_weights(data) * (scores - guide))[drawn], np.isnan(scores)
        owed = data.n_persons * misses.mean() - total(data, np.where(rest, 0.0, scores - guide))
        scores[rest] = guide[rest] + owed / total(data, rest)
        variance = misses.var(ddof=1) * (1 / len(drawn) - 1 / data.n_persons)
        return Subsample(np.bincount(drawn, minlength=len(scores)), guide, data.n_persons * np.sqrt(variance))
