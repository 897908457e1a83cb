"""The posterior's highest modes, from several starts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..model.target import Target
from ..parallel import thread_map
from ..progress import Progress
from .ep_correction import ep_overshoot
from .modes import Mode, climb
from .solutions import Search, Solution, class_probabilities
from .starts import StartMaker

_SEARCH_PATTERNS = 2000  # starts are compared on about this many
_LEAST_PATTERNS, _SEARCH_CALL = 800, 0.05  # fewer, where a call would take more seconds than this
_CONTENDER = 30.0  # nats; modes further below the best are not polished
_POLISHED_MODES = 3
_GROWTH = 12
_SEARCH_ROUNDS = 4
_SEARCH_SECONDS = 50.0  # nominal; a slow problem gets fewer starts, and fewer modes polished
_CALLS_PER_CLIMB = 100
_MOST_RESHUFFLES = 6


def _search_size(target: Target) -> int:
    wanted, n_patterns = max(_SEARCH_PATTERNS, 8 * target.layout.size), len(target.sample.codes)
    if (
        n_patterns < 3 * wanted
    ):  # a subsample has other modes, which is too high a price for so small a saving
        wanted = n_patterns
    if not target.uses_ep:
        return wanted
    return min(wanted, max(_LEAST_PATTERNS, int(n_patterns * _SEARCH_CALL / target.seconds)))


def _affordable_climbs(target: Target) -> int:
    seconds = target.seconds * _CALLS_PER_CLIMB
    if target.likelihood.name == "full":
        seconds *= min(1.0, _search_size(target) / len(target.sample.codes))
    else:
        seconds += _SEARCH_ROUNDS * target.seconds * target.layout.size
    return max(2, int(_SEARCH_SECONDS / (seconds + 1e-10 * target.layout.size**3)))


def default_starts(target: Target) -> int:
    """Return the number of random starts: 8 for two components and 12 for more, if they are affordable."""
    return min({1: 1, 2: 8}.get(target.layout.structure.n_components, 12), _affordable_climbs(target))


def search(
    target: Target,
    rng: np.random.Generator,
    n_starts: int,
    cores: int | None,
    progress: Progress,
    guides: Sequence[Mode] = (),
    persistent: bool = False,
) -> Search:
    """Climb from `n_starts` random partitions, and from those of any guides.

    A guide is a mode of another model of the same variables, with as many components or one fewer.
    Where the starts disagree, a `persistent` search lets each dissolve one class, split another and
    climb again, keeping what is higher, until enough of them have come to the same solution.
    """
    structure, pairwise = target.layout.structure, target.likelihood.name == "pairwise"
    sample = target.sample.thinned(_search_size(target), rng)
    rough = target if pairwise and not sample.covariates.size else target.on(sample)
    maker = StartMaker(sample, structure)

    def solution(mode: Mode, starts: frozenset[int], bias: float = 0.0) -> Solution:
        """A mode that EP's error has raised ranks as far below its true height."""
        overshoot = ep_overshoot(mode)
        return Solution(mode, mode.value + (-2 * overshoot if overshoot else bias), starts, sample)

    def run(numbered: tuple[int, np.ndarray]) -> Solution:
        layout, free = maker.start(target.layout, numbered[1])
        mode = climb(replace(rough, layout=layout), free, tolerance=0.3, rounds=_SEARCH_ROUNDS)
        progress.advance()
        return solution(mode, frozenset(numbered[:1]))

    def polish(on: Target, rivals: bool, rough: Solution) -> Solution:
        mode = climb(replace(on, layout=rough.mode.target.layout), rough.mode.free)
        # EP's error can outweigh the gap between two modes.
        return solution(
            mode, rough.starts, mode.target.ep_bias(mode.free, 1)[0] if on.uses_ep and rivals else 0.0
        )

    partitions = [maker.partition(number, rng) for number in range(n_starts)]
    partitions += [each for guide in guides for each in maker.grown(class_probabilities(guide, sample))]
    progress.stage("Finding modes", len(partitions))
    latest = thread_map(run, enumerate(partitions), cores)
    found = Search.of(latest, len(latest))
    if persistent and structure.n_components > 1 and not found.is_clear:
        climbs_left = 2 * _affordable_climbs(target)
        for _ in range(_MOST_RESHUFFLES):
            partitions = [maker.reshuffled(each.probabilities, rng) for each in latest]
            partitions += [maker.partition(n, rng) for n in range(len(latest), default_starts(target))]
            progress.stage("Comparing solutions", len(partitions))
            tried, leader = thread_map(run, enumerate(partitions), cores), found.solutions[0]
            higher = [max(pair, key=lambda each: each.height) for pair in zip(latest, tried, strict=False)]
            latest, found = higher + tried[len(higher) :], Search.of([*found.solutions, *tried], len(tried))
            climbs_left -= len(tried)
            if climbs_left < len(tried) or (found.is_replicated and found.solutions[0].is_same(leader)):
                break

    size = len(sample.codes)
    while True:  # on ever more persons, so that the slowest steps are the fewest
        size *= _GROWTH
        last = rough is target or size >= len(target.sample.codes)
        on = target if last else target.on(target.sample.thinned(size, rng))
        most = min(n_starts, _POLISHED_MODES) if on.seconds * _CALLS_PER_CLIMB < _SEARCH_SECONDS / 2 else 1
        near = found.within(_CONTENDER)[: most + persistent]
        found = Search.of(thread_map(partial(polish, on, len(near) > 1), near, cores), found.n_starts)
        if last:
            return found
