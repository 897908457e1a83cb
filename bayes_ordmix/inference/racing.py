"""A mode in few steps, for a candidate among many: all starts climb a little, and only the best go on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.target import Target
from .ep_correction import ep_overshoot
from .modes import Mode, climb
from .solutions import Search, Solution, class_probabilities
from .starts import StartMaker

_HEAT_STEPS, _HEAT_PATTERNS = 10, 1500
_CLOSE = 0.01  # nats a person; a runner-up with other classes that is this close goes on too
_TOLERANCE, _ROUNDS = 0.5, 4  # a gradient of this length leaves about an eighth of a nat


def race(
    target: Target,
    rng: np.random.Generator,
    n_starts: int,
    guides: Sequence[Mode],
    partitions: Sequence[np.ndarray] = (),
) -> Search:
    """Climb from `n_starts` random partitions, and from each guide's classes and parameters.

    Any `partitions` are further starts, given as class probabilities of all the target's patterns.
    """
    size = len(target.patterns.codes) if partitions else max(_HEAT_PATTERNS, 4 * target.parameterization.size)
    some = target.patterns.thinned(size, rng)
    maker, rough = StartMaker(some, target.structure), target.on(some)
    starts: list[tuple[np.ndarray, Mode | None]] = [(maker.partition(n, rng), None) for n in range(n_starts)]
    starts += [(each, None) for each in partitions]
    for guide in guides:
        starts += [(each, guide) for each in maker.grown(class_probabilities(guide, some))]

    def begin(partition: np.ndarray, guide: Mode | None) -> tuple[Target, np.ndarray]:
        like = (guide.target.parameterization, guide.free) if guide else None
        chart, free = target.parameterization.start(maker.moments(partition), like)
        return replace(rough, parameterization=chart), free

    def solution(mode: Mode, numbers: frozenset[int]) -> Solution:
        return Solution(mode, mode.value - 2 * ep_overshoot(mode), numbers, some)

    def finish(on: Target, free: np.ndarray) -> Mode:
        return climb(replace(target, parameterization=on.parameterization), free, _TOLERANCE, _ROUNDS)

    if len(starts) == 1:
        return Search([solution(finish(*begin(*starts[0])), frozenset([0]))], 1)
    heats = [climb(*begin(*start), _TOLERANCE, rounds=1, steps=_HEAT_STEPS) for start in starts]
    found = Search.of([Solution(mode, mode.value, frozenset([n]), some) for n, mode in enumerate(heats)], 0)
    finalists = found.within(_CLOSE * some.n_persons)[:2]
    return Search.of(
        [solution(finish(each.mode.target, each.mode.free), each.starts) for each in finalists], len(starts)
    )
