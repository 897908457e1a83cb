"""The best posterior mode, from several starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..kernels.likelihoods import FullLikelihood
from ..model.target import Target
from ..parallel import thread_map
from ..progress import Progress
from .ep_correction import ep_overshoot
from .modes import Mode, climb
from .starts import StartMaker

_SEARCH_PATTERNS = 2000  # starts are compared on about this many
_LEAST_PATTERNS, _SEARCH_CALL = 800, 0.05  # fewer, where a call would take more seconds than this
_SAME_MODE = 0.5  # nats
_CONTENDER = 60  # modes further below the best than this many of those are not polished
_POLISHED_MODES = 3
_GROWTH = 12
_SEARCH_ROUNDS = 4
_SEARCH_SECONDS = 50.0  # nominal; a dear problem gets fewer starts, and fewer modes polished
_CALLS_PER_CLIMB = 100


@dataclass(frozen=True)
class Search:
    """How often the best mode recurred, and how far below it the next one is, in log posterior."""

    n_starts: int
    n_at_best: int
    rival_gap: float


def _search_size(target: Target) -> int:
    wanted = max(_SEARCH_PATTERNS, 8 * target.layout.size)
    if not target.uses_ep:
        return wanted
    return min(wanted, max(_LEAST_PATTERNS, int(len(target.sample.codes) * _SEARCH_CALL / target.seconds)))


def default_starts(target: Target) -> int:
    """Return the number of random starts: 8 for two components and 12 for more, if they are affordable."""
    wanted = {1: 1, 2: 8}.get(target.layout.structure.n_components, 12)
    seconds = target.seconds * _CALLS_PER_CLIMB
    if target.likelihood.name == "full":
        seconds *= min(1.0, _search_size(target) / len(target.sample.codes))
    else:
        seconds += _SEARCH_ROUNDS * target.seconds * target.layout.size
    return min(wanted, max(2, int(_SEARCH_SECONDS / (seconds + 1e-10 * target.layout.size**3))))


def search(
    target: Target,
    rng: np.random.Generator,
    n_starts: int,
    cores: int | None,
    progress: Progress,
    guides: Sequence[Mode] = (),
) -> tuple[Mode, Search]:
    """Climb from `n_starts` random partitions, and from those of any guides; return the best mode.

    A guide is a mode of another model of the same variables, with as many components or one fewer.
    """
    structure, pairwise = target.layout.structure, target.likelihood.name == "pairwise"
    sample = target.sample.thinned(_search_size(target), rng)
    rough = target if pairwise and not sample.covariates.size else target.on(sample)
    maker = StartMaker(sample, structure)
    partitions = [maker.partition(number, rng) for number in range(n_starts)]
    for guide in guides:
        at = guide.target.layout.forward(guide.free, sample.covariates)[0]
        partitions += maker.grown(FullLikelihood(sample.codes, sample.frequencies).classify(at)[1])

    def run(partition: np.ndarray) -> tuple[Mode, int]:
        layout, free = maker.start(target.layout, partition)
        mode = climb(replace(rough, layout=layout), free, tolerance=0.3, rounds=_SEARCH_ROUNDS)
        progress.advance()
        return _demoted_if_false(mode), 1

    def polish(on: Target, rivals: bool, group: tuple[Mode, int]) -> tuple[Mode, int]:
        mode = climb(replace(on, layout=group[0].target.layout), group[0].free)
        if on.uses_ep and rivals:  # EP's error can outweigh the gap between two modes
            mode = replace(mode, value=mode.value + mode.target.ep_bias(mode.free, 1)[0])
        return _demoted_if_false(mode), group[1]

    progress.stage("Finding modes", len(partitions))
    same = _SAME_MODE * (np.sqrt(structure.n_variables - 1) if pairwise else 1.0)
    groups, size = _group(thread_map(run, partitions, cores), same), len(sample.codes)
    while True:  # on ever more persons, so that the dearest steps are the fewest
        size *= _GROWTH
        last = rough is target or size >= len(target.sample.codes)
        on = target if last else target.on(target.sample.thinned(size, rng))
        near = [group for group in groups if groups[0][0].value - group[0].value < _CONTENDER * same]
        near = near[
            : min(n_starts, _POLISHED_MODES) if on.seconds * _CALLS_PER_CLIMB < _SEARCH_SECONDS / 2 else 1
        ]
        groups = _group(thread_map(partial(polish, on, len(near) > 1), near, cores), same)
        gap = groups[0][0].value - groups[1][0].value if len(groups) > 1 else np.inf
        if last:
            return groups[0][0], Search(len(partitions), groups[0][1], float(gap))


def _demoted_if_false(mode: Mode) -> Mode:
    """Rank a mode that EP's error has raised as far below its true height."""
    return replace(mode, value=mode.value - 2 * ep_overshoot(mode))


def _group(modes: list[tuple[Mode, int]], same: float) -> list[tuple[Mode, int]]:
    """Merge modes of nearly equal height and add up their counts, highest first."""
    groups: list[tuple[Mode, int]] = []
    for mode, count in sorted(modes, key=lambda pair: -pair[0].value):
        if groups and groups[-1][0].value - mode.value < same:
            groups[-1] = (groups[-1][0], groups[-1][1] + count)
        else:
            groups.append((mode, count))
    return groups
