"""The order in which candidates are tried: a few chains, and then steps from the leader while they pay."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, count

import numpy as np

from ..core.correlations import count_pairs
from ..limits import MAX_FACTORS
from .candidates import ALL_VARYING, FREE, UNCORRELATED, Candidate, Family, Space
from .contest import Contest

_PERSONS_PER_CORRELATION = 1.0  # with fewer, free correlations cannot pay for themselves
_MOST_VARYING_PAIRS = 120  # sixteen items
_RUNNERS_UP = 4
_CHAINS = 5  # an open search scores about this many candidates for each size
_GAINS_TO_COME, _NEAR = 2.0, 20.0  # the second in nats


class Walk:
    """Scores the candidates of a space that have a chance."""

    def __init__(self, contest: Contest, space: Space) -> None:
        self.contest, self.space = contest, space
        self._centre: Candidate | None = None  # whose neighbours are being tried
        self._rivals = 1 in space.sizes or contest.needs_one_class
        contest.expected = len(space.sizes) * (len(space.families) if space.families else _CHAINS)

    def run(self) -> None:
        style = self.space.styles[0]
        self._open(style, first=True)
        if len(self.space.styles) > 1 and self.contest.scored:
            self.contest.run(each._replace(response_style=True) for each in self.contest.best_of_each_kind())
            if style := self.contest.leader().response_style:
                self._open(style, first=False)
        if len(self.space.traits) > 1 and self.contest.scored:
            self.contest.run(each._replace(stable_trait=True) for each in self.contest.best_of_each_kind())
            if self.contest.leader().stable_trait:
                self.space = replace(self.space, traits=(True, False))
                self._open(style, first=False)
        if self.space.families is None:  # one factor has a quick kernel, unless there are occasions
            factors = 1 if self.space.shape[1] == 1 else max(self.contest.leader().family.factors, 1)
            self._chain(
                self._sizes(Family.of_factors(factors), style, least=2),
                patience=1 + (factors == 1),
                racing=True,
            )
        self.climb()

    def climb(self) -> None:
        """Try the neighbours of the leader, and of the choice, the likeliest to pay first.

        Where candidates are slow, only a leader that has gained clearly gets its own neighbours tried.
        """
        contest = self.contest
        while contest.scored:
            leader, centre = contest.leader(), self._centre
            slow = contest.is_slow(leader)
            if not (slow and centre) or contest.merit(leader) > contest.merit(centre) + _NEAR:
                centre = self._centre = leader
            steps = self._steps(centre)
            if not slow:
                steps = chain(steps, self._steps(contest.preferred()[0]), [self._runners_up_varying()])
            untried = ([each for each in step if each not in self.contest.results] for step in steps)
            if not (step := next(filter(None, untried), [])):
                return
            contest.run(step)

    def _runners_up_varying(self) -> list[Candidate]:
        """Let the factors vary over classes in the mixtures that are close: it often replaces a class."""
        contest = self.contest
        bar = contest.merit(contest.leader()) - _NEAR
        close = [
            each
            for each in contest.ranked()
            if contest.merit(each) > bar and each.family.correlations == "equal"
        ]
        mixtures = [each for each in close if each.n_components > 1 and each.family.factors]
        mixtures = mixtures[: _RUNNERS_UP if self.space.shape[1] == 1 else 0]
        return [
            each._replace(family=each.family._replace(correlations="varying"))
            for each in mixtures
            if self.space.families is None
        ]

    def _open(self, style: bool, first: bool) -> None:
        """Score the chains that need no leader: of classes alone, of factors alone, or all that are named."""
        space = self.space
        if space.families is not None:
            free = self._rivals and not any(family.factors for family in space.families)
            self.contest.run(space.candidates(1, FREE, style) if free else [])
            for number, family in enumerate(space.families):
                thrifty = space.open_ended and number > 0
                self._chain(self._sizes(family, style), patience=2 if thrifty else np.inf)
            return
        self._chain(self._sizes(UNCORRELATED, style), patience=np.inf if first else 1)
        size, numbers = 1 if self._rivals else space.sizes[0], range(1, MAX_FACTORS + 1)
        if not first:  # a style seldom changes the number of factors by much
            found = [
                each.family.factors for each in self.contest.best_of_each_kind() if each.n_components == size
            ]
            numbers = numbers[max(max(found, default=0) - 2, 0) :]
        self._chain((space.candidates(size, Family.of_factors(q), style) for q in numbers), patience=1)

    def _sizes(self, family: Family, style: bool, least: int = 1) -> Iterator[list[Candidate]]:
        return (self.space.candidates(size, family, style) for size in self.space.sizes if size >= least)

    def _chain(self, links: Iterable[list[Candidate]], patience: float, racing: bool = False) -> None:
        """Score one link after another, until so many in a row have not paid.

        A `racing` chain also stops where a few more gains like its last would not catch the leader.
        """
        contest, best, last_gain = self.contest, -np.inf, 0
        for number, link in zip(count(1), links):
            contest.run(link, hopeful=number - last_gain < 2)
            if (gain := max(map(contest.merit, link)) - best) > 0:
                best, last_gain = max(map(contest.merit, link)), number
            behind = racing and 0 < _GAINS_TO_COME * gain < contest.merit(contest.leader()) - best - _NEAR
            if behind or number - last_gain >= patience:
                return

    def _steps(self, start: Candidate) -> Iterator[list[Candidate]]:
        size, family, style = start.n_components, start.family, start.response_style
        space = replace(self.space, stationaries=(start.stationary, False), traits=(start.stable_trait,))

        def at(sizes: Iterable[int], *families: Family) -> list[Candidate]:
            allowed = [each for each in sizes if space.allows(each) or (each == 1 and self._rivals)]
            return [each for k in allowed for other in families for each in space.candidates(k, other, style)]

        def with_factors(change: int) -> list[Family]:
            factors = family.factors + change
            if (family.correlations != "zero" and not family.factors) or not 0 <= factors <= MAX_FACTORS:
                return []
            return [
                family._replace(factors=factors) if factors and family.factors else Family.of_factors(factors)
            ]

        if space.families is not None:
            yield at([size + 1] * (size >= space.sizes[-1]), family)
        else:
            more, fewer = with_factors(1), with_factors(-1)
            yield at([size + 1], family) + at([size], *more)
            yield at([size - 1], family, *more) + at([size, size + 1], *fewer)
            if family.correlations != "zero":
                yield at(
                    [size], family._replace(correlations="varying"), Family("equal", "equal", family.factors)
                )
            if not style or space.measured:  # beside a style, spreads that differ only take up what it misses
                yield at([size], family._replace(variances="varying"))
            yield at([size], family._replace(variances="equal"))
            yield from self._free_steps(start, space)
        yield [start._replace(response_style=other) for other in space.styles]
        yield [start._replace(stable_trait=other) for other in self.space.traits]
        yield [start._replace(stationary=other) for other in self.space.stationaries if size > 1]
        yield space.candidates(size, family, style, all_ranks=True)

    def _free_steps(self, start: Candidate, space: Space) -> Iterator[list[Candidate]]:
        """Free correlations, for one class; for several where they have paid, or where classes may differ."""
        style, pairs = start.response_style, count_pairs(space.shape[0])
        room = self.contest.n_persons * space.shape[1] / max(pairs * _PERSONS_PER_CORRELATION, 1)
        size = start.n_components
        if room >= 1 and self._rivals:
            yield space.candidates(1, FREE, style)
        if (
            room >= 1
            and start.family.correlations != "zero"
            and (pairs <= _MOST_VARYING_PAIRS or not start.family.factors)
        ):
            yield space.candidates(size, FREE, style)
        if room >= 4 * max(size, 2) and pairs <= _MOST_VARYING_PAIRS and space.allows(max(size, 2)):
            yield space.candidates(max(size, 2), ALL_VARYING, style)
