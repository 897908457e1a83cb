"""Posterior modes, from several starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from ..kernels.likelihoods import FullLikelihood
from ..parallel import thread_map
from ..progress import Progress
from .curvature import exact_whitening, rough_whitening
from .starts import StartMaker
from .target import Target

_SEARCH_PATTERNS = 3000  # starts are compared on at most about this many
_SAME_MODE = 0.5  # nats
_CONTENDER = 60  # modes further below the best than this many of those are not polished
_POLISHED_MODES = 3
_MOST_ROUNDS = 25
_CHEAP_HESSIAN = 0.05  # seconds


@dataclass(frozen=True)
class Mode:
    """A local maximum of a target, with a matrix that whitens the target around it."""

    target: Target
    free: np.ndarray
    value: float
    whitening: np.ndarray
    is_peak: bool = False  # the whitening comes from a Hessian that is negative definite, at a flat point


@dataclass(frozen=True)
class Search:
    """How often the best mode recurred, and how far below it the next one is, in log posterior."""

    n_starts: int
    n_at_best: int
    rival_gap: float


def ascend(
    target: Target, free: np.ndarray, whitening: np.ndarray, steps: int, tolerance: float
) -> tuple[np.ndarray, float, bool]:
    """Run L-BFGS in whitened coordinates; return the point, its value and whether it is flat."""

    def objective(position: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = target(free + whitening @ position)
        if not np.isfinite(value + gradient.sum()):
            return 1e300, np.zeros_like(position)
        return -value, -(gradient @ whitening)

    options = {
        "maxiter": steps,
        "maxls": 8,
        "ftol": 0.0,
        "gtol": tolerance / np.sqrt(len(free)),
        "maxcor": 20,
    }
    found = minimize(objective, np.zeros(len(free)), jac=True, method="L-BFGS-B", options=options)
    return free + whitening @ found.x, -float(found.fun), found.status == 0


def climb(target: Target, free: np.ndarray, tolerance: float = 0.1, rounds: int = _MOST_ROUNDS) -> Mode:
    """Climb to a mode in rounds, each with a fresh chart and preconditioner.

    It stops where the gradient's length is `tolerance`, in standard deviations, or a round gains as little.
    """
    value = -np.inf
    pairwise = target.likelihood.name == "pairwise"
    for number in range(rounds):
        layout, free = target.layout.recentred(free)
        target = replace(target, layout=layout)
        whitening = rough_whitening(target, free)
        if pairwise and number > 0 and target.seconds * layout.size < _CHEAP_HESSIAN * number**2:
            whitening = exact_whitening(target, free, whitening)[0]
        before = value
        free, value, flat = ascend(target, free, whitening, 30 + 10 * number, tolerance)
        if value - before < tolerance**2 or (flat and not pairwise and not layout.reduces):
            break
    return Mode(target, free, value, whitening)


def settle(mode: Mode, cores: int | None = 1) -> Mode:
    """Refine a mode with its Hessian, which then whitens it."""
    target, free, whitening, is_peak = mode.target, mode.free, mode.whitening, False
    for _ in range(6):
        whitening, is_peak = exact_whitening(target, free, whitening, cores)
        start = free
        free = ascend(target, free, whitening, 50, 1e-3)[0]
        if is_peak and np.linalg.norm(np.linalg.solve(whitening, free - start)) < 1.0:
            break
    value, gradient = target(free)
    return Mode(target, free, value, whitening, is_peak and bool(np.linalg.norm(gradient @ whitening) < 1.0))


def default_starts(n_components: int) -> int:
    return {1: 1, 2: 8}.get(n_components, 12)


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
    sample = target.sample.thinned(max(_SEARCH_PATTERNS, 3 * target.layout.size), rng)
    rough = target if pairwise and not sample.covariates.size else target.on(sample)
    maker = StartMaker(sample, structure)
    partitions = [maker.partition(number, rng) for number in range(n_starts)]
    for guide in guides:
        at = guide.target.layout.forward(guide.free, sample.covariates)[0]
        partitions += maker.grown(FullLikelihood(sample.codes, sample.frequencies).classify(at)[1])

    def run(partition: np.ndarray) -> tuple[Mode, int]:
        layout, free = maker.start(target.layout, partition)
        mode = climb(replace(rough, layout=layout), free, tolerance=0.3)
        progress.advance()
        return mode, 1

    def polish(group: tuple[Mode, int]) -> tuple[Mode, int]:
        mode = climb(replace(target, layout=group[0].target.layout), group[0].free)
        if target.uses_ep and len(near) > 1:  # EP's error can outweigh the gap between two modes
            mode = replace(mode, value=mode.value + mode.target.ep_bias(mode.free, 1)[0])
        return mode, group[1]

    progress.stage("Finding modes", len(partitions))
    same = _SAME_MODE * (np.sqrt(structure.n_variables - 1) if pairwise else 1.0)
    groups = _group(thread_map(run, partitions, cores), same)
    near = [group for group in groups if groups[0][0].value - group[0].value < _CONTENDER * same]
    groups = _group(thread_map(polish, near[:_POLISHED_MODES], cores), same)
    gap = groups[0][0].value - groups[1][0].value if len(groups) > 1 else np.inf
    return groups[0][0], Search(len(partitions), groups[0][1], float(gap))


def _group(modes: list[tuple[Mode, int]], same: float) -> list[tuple[Mode, int]]:
    """Merge modes of nearly equal height and add up their counts, highest first."""
    groups: list[tuple[Mode, int]] = []
    for mode, count in sorted(modes, key=lambda pair: -pair[0].value):
        if groups and groups[-1][0].value - mode.value < same:
            groups[-1] = (groups[-1][0], groups[-1][1] + count)
        else:
            groups.append((mode, count))
    return groups
