"""The posterior's highest modes, from several starts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from ..core.target import Target
from ..parallel import thread_map
from ..progress import Progress
from .ep_correction import ep_bias, ep_overshoot
from .modes import Mode, climb
from .solutions import Search, Solution, class_probabilities
from .starts import StartMaker

_SEARCH_PATTERNS = 2000  # starts are compared on about this many
_LEAST_PATTERNS, _SEARCH_CALL = 800, 0.05  # fewer, where a call would take more seconds than this
_CONTENDER = 30.0  # nats; modes further below the best are not polished
_POLISHED_MODES = 3
_GROWTH = 12
_SEARCH_ROUNDS = 4
_ROUND_SECONDS = 3.0  # nominal, for each reshuffle allowed; a slow problem gets fewer starts
_POLISH_SECONDS = 10.0  # past it, only the best mode is polished
_CALLS_PER_CLIMB = 200
_SAME_HEIGHT, _LAST = 0.2, 1e6  # nats


def _search_size(target: Target) -> int:
    wanted, n_patterns = max(_SEARCH_PATTERNS, 8 * target.parameterization.size), len(target.patterns.codes)
    if (
        n_patterns < 3 * wanted
    ):  # a subsample has other modes, which is too high a price for so small a saving
        wanted = n_patterns
    if not target.engine.approximate:
        return wanted
    return min(wanted, max(_LEAST_PATTERNS, int(n_patterns * _SEARCH_CALL / target.engine.seconds)))


def _affordable_climbs(target: Target, reshuffles: int) -> int:
    seconds = target.engine.seconds * _CALLS_PER_CLIMB
    if not target.engine.composite:
        seconds *= min(1.0, _search_size(target) / len(target.patterns.codes))
    else:
        seconds += _SEARCH_ROUNDS * target.engine.seconds * target.parameterization.size
    return max(
        2, int(_ROUND_SECONDS * max(reshuffles, 2) / (seconds + 1e-10 * target.parameterization.size**3))
    )


def default_starts(target: Target, reshuffles: int) -> int:
    """Return the number of random starts: 8 for two components and 12 for more, if they are affordable."""
    return min({1: 1, 2: 8}.get(target.structure.n_components, 12), _affordable_climbs(target, reshuffles))


def search(
    target: Target,
    rng: np.random.Generator,
    n_starts: int,
    cores: int | None,
    progress: Progress,
    guides: Sequence[Mode] = (),
    reshuffles: int = 0,
) -> Search:
    """Climb from `n_starts` random partitions, and from those of any guides.

    A guide is a mode of another model of the same variables, with as many components or one fewer.
    Where the starts disagree, each may up to `reshuffles` times dissolve one class, split another and
    climb again, keeping what is higher, until enough of them have come to the same solution.
    """
    structure, pairwise = target.structure, target.engine.composite
    some = target.patterns.thinned(_search_size(target), rng)
    rough = target if pairwise and not some.covariates.size else target.on(some)
    maker = StartMaker(some, structure)

    def solution(mode: Mode, starts: frozenset[int], bias: float = 0.0) -> Solution:
        """A mode that EP's error has raised ranks as far below its true height, a collapsed one last."""
        bias -= _LAST * mode.target.parameterization.has_collapsed(mode.free)
        overshoot = ep_overshoot(mode)
        return Solution(mode, mode.value + (-2 * overshoot if overshoot else bias), starts, some)

    def run(numbered: tuple[int, np.ndarray]) -> Solution:
        chart, free = target.parameterization.start(maker.moments(numbered[1]))
        mode = climb(replace(rough, parameterization=chart), free, tolerance=0.3, rounds=_SEARCH_ROUNDS)
        progress.advance()
        return solution(mode, frozenset(numbered[:1]))

    def polish(on: Target, rivals: bool, rough: Solution) -> Solution:
        mode = climb(replace(on, parameterization=rough.mode.target.parameterization), rough.mode.free)
        return solution(mode, rough.starts, ep_bias(mode) if rivals else 0.0)  # it can outweigh their gap

    partitions = [maker.partition(number, rng) for number in range(n_starts)]
    partitions += [each for guide in guides for each in maker.grown(class_probabilities(guide, some))]
    progress.stage("Finding modes", len(partitions))
    latest = thread_map(run, enumerate(partitions), cores)
    found = Search.of(latest, len(latest))
    collapsed = target.parameterization.has_collapsed(found.best.free)
    if reshuffles and structure.n_components > 1 and not (found.is_clear or collapsed):
        climbs_left = reshuffles // 2 * _affordable_climbs(target, reshuffles)
        for _ in range(reshuffles):
            partitions = [maker.reshuffled(each.probabilities, rng) for each in latest]
            partitions += [
                maker.partition(n, rng) for n in range(len(latest), default_starts(target, reshuffles))
            ]
            progress.stage("Comparing solutions", len(partitions))
            tried, leader = thread_map(run, enumerate(partitions), cores), found.solutions[0]
            higher = [max(pair, key=lambda each: each.height) for pair in zip(latest, tried, strict=False)]
            latest, found = higher + tried[len(higher) :], Search.of([*found.solutions, *tried], len(tried))
            climbs_left -= len(tried)
            if climbs_left < len(tried) or (found.is_replicated and found.solutions[0].is_same(leader)):
                break

    size = len(some.codes)
    while True:  # on ever more persons, so that the slowest steps are the fewest
        size *= _GROWTH
        last = rough is target or size >= len(target.patterns.codes)
        on = target if last else target.on(target.patterns.thinned(size, rng))
        most = min(n_starts, _POLISHED_MODES) if on.engine.seconds * _CALLS_PER_CLIMB < _POLISH_SECONDS else 1
        near = found.within(_CONTENDER)[: most + (reshuffles > 0)]
        found = Search.of(thread_map(partial(polish, on, len(near) > 1), near, cores), found.n_starts)
        if last:
            return found if target.parameterization.symmetric else _with_best_labels(found, cores)


def _with_best_labels(found: Search, cores: int | None) -> Search:
    """Swap the best solution's labels while its priors gain by it. If they do not care, sort by weight."""
    first = found.solutions[0]
    target, labels = first.mode.target, np.arange(len(first.shares))

    def relabelled(mode: Mode, order: np.ndarray) -> Mode:
        chart = target.parameterization
        moved = climb(target, chart.permuted(mode.free, order, target.patterns))
        return replace(moved, value=moved.value - _LAST * chart.has_collapsed(moved.free))

    best = first.mode
    swaps = [np.select([labels == a, labels == b], [b, a], labels) for a, b in combinations(labels, 2)]
    for _ in labels[1:]:
        highest = max(thread_map(partial(relabelled, best), swaps, cores), key=lambda mode: mode.value)
        if highest.value < best.value + _SAME_HEIGHT:
            break
        best = highest
    order = np.argsort(-replace(first, mode=best).shares, kind="stable")
    if (order != labels).any() and (ordered := relabelled(best, order)).value > best.value - _SAME_HEIGHT:
        best = ordered
    changed = replace(first, mode=best, height=first.height + best.value - first.mode.value)
    kept = [changed] if changed.is_same(first) else [replace(changed, starts=frozenset()), first]
    return Search.of([*kept, *found.solutions[1:]], found.n_starts)
