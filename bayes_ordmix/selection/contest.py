"""The candidates that have been scored so far."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.model import Model
from ..core.problems import Problem
from ..data.design import weighting_effect
from ..errors import InputError, ModelTooLargeError, NotIdentifiedError
from ..inference.location import Location
from ..inference.modes import Mode
from ..parallel import thread_map
from ..progress import Progress
from ..scoring.elpd import standard_error, total
from ..scoring.leave_one_out import scoring_groups
from .candidates import UNCORRELATED, Candidate, Family
from .location import locate_model, sketch_model
from .rule import Entry, Rule, independent_score
from .screening import Screened, screen

_STARTS = {True: 8, False: 3}  # random ones, of a size that is new; by whether the candidate is hopeful
_RESHUFFLES = 2  # fewer than for a lone fit, as a candidate starts from the best of its relatives
_SLOW_CALL = 0.01  # nominal seconds a gradient
_KEPT_GAIN = 0.9  # of the choice's over independent items, by a simpler stand-in
_MOST_OF_ONE_CLASS = 3  # among the stand-ins; they need no search for rivals
_SEVERAL_MODES = {Problem.RIVALS, Problem.UNREPLICATED}
_COLUMNS = (
    *("kind", "n_groups", "likelihood", "n_parameters", "elpd", "elpd_diff", "dse", "waic", "log_likelihood"),
    *("aic", "bic", "adjusted_bic", "entropy", "smallest_class", "class_sizes", "assignment"),
    *("persons_per_parameter", "starts_at_best", "n_starts", "status", "best_of_kind", "chosen"),
)


class Contest:
    """Each candidate's scores, or why it was skipped. Each has its own seed, so threads change nothing.

    `build` returns a candidate's model. All have the same persons, and one model `like` them is given.
    """

    def __init__(
        self,
        like: Model,
        build: Callable[[Candidate], Model],
        seed: int,
        cores: int | None,
        progress: Progress,
        needs_one_class: bool,
    ) -> None:
        self.build, self.seed, self.cores, self.progress = build, seed, cores, progress
        self.needs_one_class, self.n_persons = needs_one_class, like.patterns.n_persons
        self.results: dict[Candidate, Screened | InputError] = {}
        self.expected = 0  # candidates in all, for the time left
        self._confirmed: set[Candidate] = set()
        self._groups = scoring_groups(like)
        self._independent = independent_score(self._groups.data)

    @property
    def scored(self) -> dict[Candidate, Screened]:
        return {candidate: found for candidate, found in self.results.items() if isinstance(found, Screened)}

    def run(self, candidates: Iterable[Candidate], hopeful: bool = True) -> None:
        """Score those that are new, side by side. Unless `hopeful`, they get fewer random starts."""
        new = [each for each in dict.fromkeys(candidates) if each not in self.results]
        if new:
            expected = max(self.expected, len(self.results) + len(new) + self.expected // 8)
            self.progress.stage("Screening candidates", expected, len(self.results))
        guides = {each: self._guides(each) for each in new}
        results = thread_map(lambda each: self._score(each, guides[each], hopeful), new, self.cores)
        self.results |= dict(zip(new, results, strict=True))

    def _guides(self, candidate: Candidate) -> list[Mode]:
        """Return the mode of a twin or, if there is none, those of the best relatives.

        A twin differs in its style, its ranks or what varies over classes. The relatives are of the same
        size, of the same family and a class short, and of uncorrelated items.
        """
        size, family = candidate.n_components, candidate.family
        ranked = self.ranked()
        same = [each for each in ranked if each.n_components == size]
        smaller = [each for each in ranked if each.n_components == size - 1 and each.family == family]
        plain = [each for each in same if each.family == UNCORRELATED]
        twins = [each for each in same if each.family.is_like(family)]
        chosen = twins[:1] or [*same[:1], *smaller[:1], *plain[: size > 1]]
        if size == 1:
            chosen = sorted(same, key=lambda each: abs(each.family.factors - family.factors))[:1]
        return [self.scored[each].location.mode for each in dict.fromkeys(chosen)]

    def _rng(self, candidate: Candidate, stage: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stage, *repr(candidate).encode()])

    def _score(self, candidate: Candidate, guides: list[Mode], hopeful: bool) -> Screened | InputError:
        try:
            model = self.build(candidate)
        except (NotIdentifiedError, ModelTooLargeError) as error:
            return error
        unguided = all(guide.target.structure.n_components < candidate.n_components for guide in guides)
        n_starts = _STARTS[hopeful] if unguided and candidate.n_components > 1 else int(not guides)
        rng = self._rng(candidate, 0)
        found = self._screened(model, sketch_model(model, rng, self.cores, n_starts, guides), rng)
        self.progress.advance()
        return found

    def _screened(self, model: Model, location: Location, rng: np.random.Generator) -> Screened | InputError:
        found = screen(model, self._groups, location, rng, self.cores)
        return (
            found
            if np.isfinite(found.pointwise).all()
            else NotIdentifiedError("its correlations are singular")
        )

    def confirm(self, candidate: Candidate) -> bool:
        """Give a candidate the search and the checks of a single fit; say if it had not had them."""
        if candidate in self._confirmed:
            return False
        self._confirmed.add(candidate)
        found, rng = self.scored[candidate], self._rng(candidate, 1)
        location = locate_model(
            found.model, rng, self.cores, self.progress, guides=[found.location.mode], reshuffles=_RESHUFFLES
        )
        self.results[candidate] = self._screened(found.model, location, rng)
        return True

    def record_problems(self, candidate: Candidate, problems: list[str]) -> None:
        """Put the outcome of a candidate's full fit in place of what screening suspected."""
        self.results[candidate] = replace(self.scored[candidate], problems=problems)

    def _rule(self) -> Rule:
        if not (scored := self.scored):
            first = next(iter(self.results.values()))
            raise NotIdentifiedError(f"No candidate can be fitted. The first was skipped: {first}")
        # More classes absorb the differences between few clusters, and so hide their effect.
        fewest = min(candidate.n_components for candidate in scored)
        cluster_effects = [
            found.location.cluster_effect for each, found in scored.items() if each.n_components == fewest
        ]
        effect = weighting_effect(self._groups.source) * max(float(np.mean(cluster_effects)), 1.0)
        entries = {
            each: Entry(
                found.pointwise,
                found.entries["elpd"],
                found.model.n_parameters,
                found.stretch,
                found.strengths,
            )
            for each, found in scored.items()
        }
        return Rule(self._groups.data, self._independent, entries, effect)

    def merit(self, candidate: Candidate) -> float:
        """Return a candidate's elpd after the rule's charges; minus infinity if it was skipped."""
        return self._rule().merit(candidate) if isinstance(self.results[candidate], Screened) else -np.inf

    def is_slow(self, candidate: Candidate) -> bool:
        return self.scored[candidate].location.mode.target.engine.seconds > _SLOW_CALL

    def ranked(self) -> list[Candidate]:
        """Return those that were scored, in order of falling merit."""
        return sorted(self.scored, key=self._rule().merit, reverse=True) if self.scored else []

    def leader(self) -> Candidate:
        return self._rule().leader()

    def preferred(self) -> list[Candidate]:
        """Return the rule's choice, and then the candidates that are as good, simplest first."""
        return self._rule().preferences()

    def stand_ins(self, curable: set[Problem]) -> list[Candidate]:
        """Return what to fit if the choice has failed its checks, among those with no incurable problem.

        First come those that are as good, and then simpler ones that find the same groups.
        """
        (choice, *others), scored = self.preferred(), self.scored
        failed = scored[choice]
        sound = [each for each in self.ranked() if set(scored[each].problems) <= curable and each != choice]
        simpler = [each for each in sound if scored[each].model.n_parameters < failed.model.n_parameters]
        if several := _SEVERAL_MODES & set(failed.problems):  # a larger model seldom has fewer
            sound = [each for each in sound if each in simpler or each.n_components < choice.n_components]
        as_good = [each for each in others if each in sound]
        least = self._independent + _KEPT_GAIN * (failed.entries["elpd"] - self._independent)
        fitting = [each for each in simpler if scored[each].entries["elpd"] >= least]
        alike = sorted(
            (each for each in fitting if scored[each].has_groups_of(failed)),
            key=lambda each: each.n_components,
        )
        quick = [each for each in alike[:_MOST_OF_ONE_CLASS] if each.n_components == 1]
        n_as_good = int(not quick) if self.is_slow(choice) else 1 if several else 2
        return list(dict.fromkeys(as_good[:n_as_good] + (quick or alike[:1])))

    def doubt(self, chosen: Candidate, n_groups: int) -> str:
        """Name the best candidate that predicts about as well with another number of groups, if any does."""
        rule, close = self._rule(), set(self.preferred())
        for each in self.ranked():
            groups = self.scored[each].entries["n_groups"]
            differs = groups < n_groups or (groups > n_groups and each.kind != chosen.kind)
            if each != chosen and differs and each in close and rule.is_close(each, chosen):
                count = "one group" if groups == 1 else f"{groups} groups"
                kind = each.kind.replace("classes", "class model")
                return f"The data do not settle this: a {kind} with {count} predicts about as well."
        return ""

    def best_of_each_kind(self) -> list[Candidate]:
        """Return the latent class model, the factor model and the factor mixture of highest merit."""
        return list({each.kind: each for each in self.ranked()[::-1]}.values())

    def table(self, chosen: Candidate, keys: tuple[str, ...]) -> pd.DataFrame:
        """Return a row per candidate, in order of size; `keys` are the model's own further options."""
        scored, data = self.scored, self._groups.data
        pointwise = np.array([found.pointwise for found in scored.values()])
        gaps = pointwise - pointwise[np.argmax(total(data, pointwise))]
        rows: dict[Candidate, dict[str, Any]] = {
            candidate: {"status": f"skipped: {found}"}
            for candidate, found in self.results.items()
            if candidate not in scored
        }
        for (candidate, found), gap, error in zip(
            scored.items(), total(data, gaps), standard_error(data, gaps), strict=True
        ):
            rows[candidate] = found.entries | {"elpd_diff": gap, "dse": error, "status": found.status}
        best = {each.kind: each for each in (*self.best_of_each_kind(), chosen)}.values()
        entries = [
            each._asdict()
            | each.family._asdict()
            | rows[each]
            | {"kind": each.kind, "best_of_kind": each in best, "chosen": each == chosen}
            for each in sorted(self.results, key=lambda each: each.n_components)
        ]
        return pd.DataFrame(
            entries, columns=["n_components", *Family._fields, "response_style", *keys, *_COLUMNS]
        )
