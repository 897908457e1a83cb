"""A mode in few steps, for a candidate among many: all starts climb a little, and only the best go on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.engine import WORTH_THREADS
from ..core.target import Target
from ..parallel import thread_map
from .ep_correction import ep_overshoot
from .modes import Mode, climb
from .solutions import Search, Solution, class_probabilities
from .starts import StartMaker

_HEAT_STEPS, _HEAT_PATTERNS, _HEAT_CALL = 10, (600, 1500), 0.005  # the last in nominal seconds
_SLOW_CALL = 0.02  # past it, only the best start goes on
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
    target, n_patterns = replace(target, engine=target.engine.with_effort(2)), len(target.patterns.codes)
    size = int(np.clip(n_patterns * _HEAT_CALL / target.engine.seconds, *_HEAT_PATTERNS))
    size = n_patterns if partitions else max(size, 2 * target.parameterization.size)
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
    cores = target.engine.cores if target.engine.seconds > WORTH_THREADS else 1
    heats = thread_map(lambda start: climb(*begin(*start), _TOLERANCE, 1, _HEAT_STEPS), starts, cores)
    found = Search.of([Solution(mode, mode.value, frozenset([n]), some) for n, mode in enumerate(heats)], 0)
    finalists = found.within(_CLOSE * some.n_persons)[: 1 + (target.engine.seconds < _SLOW_CALL)]
    modes = thread_map(lambda each: finish(each.mode.target, each.mode.free), finalists, cores)
    return Search.of(
        list(map(solution, modes, (each.starts for each in finalists), strict=True)), len(starts)
    )
