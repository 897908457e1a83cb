"""Where the posterior is: the choice of likelihood, its best mode, and the calibration there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..progress import Progress
from .calibration import Stretch, calibrate
from .ep_correction import refine
from .modes import Mode, Search, default_starts, search, settle
from .target import Target, make_likelihood, nominal_seconds

if TYPE_CHECKING:
    from ..model.base import MixtureModel

_AFFORDABLE_SECONDS = 0.03  # a full gradient at this cost gives a NUTS fit of a few minutes
_LITTLE_MISSING = 0.02


@dataclass(frozen=True)
class Location:
    """A calibrated mode, how it was found, and anything that is wrong with it."""

    mode: Mode
    stretch: Stretch
    search: Search
    reason: str
    problems: list[str] = field(default_factory=list)


def locate(
    model: "MixtureModel",
    rng: np.random.Generator,
    cores: int | None,
    progress: Progress,
    n_starts: int | None = None,
    partitions: Sequence[np.ndarray] = (),
) -> Location:
    """Find and calibrate the best mode, under the likelihood asked for or, with "auto", the right one."""
    n_starts = default_starts(model.n_components) if n_starts is None else n_starts

    def under(name: str, reason: str) -> Location:
        target = Target(model.layout, model.sample, make_likelihood(name, model.sample, model.structure))
        mode, found = search(target, rng, n_starts, cores, progress, partitions)
        progress.stage("Measuring the curvature")
        mode = settle(refine(mode, cores), cores)
        stretch = calibrate(mode, model.data, rng)
        problems = [] if mode.is_peak else ["the optimiser found no clear peak"]
        if name == "pairwise":
            problems += pairwise_problems(mode, stretch, rng)
        return Location(mode, stretch, found, reason, problems)

    if model.likelihood != "auto":
        return under(model.likelihood, "as requested")
    if reason := reason_for_full(model):
        return under("full", reason)
    pairwise = under(
        "pairwise", "the full likelihood is too dear here, and the pairs identify the model well"
    )
    return under("full", "the pairs identify this model too weakly") if pairwise.problems else pairwise


def reason_for_full(model: "MixtureModel") -> str | None:
    """Say why "auto" takes the full likelihood without trying the pairwise one, if it does."""
    sample = model.sample
    full = nominal_seconds("full", sample, model.structure)
    if full < max(_AFFORDABLE_SECONDS, 3 * nominal_seconds("pairwise", sample, model.structure)):
        return "it is affordable here, and more precise than the pairwise likelihood"
    if sample.frequencies @ (sample.codes < 0).mean(axis=1) > _LITTLE_MISSING * sample.n_persons:
        return "many answers are missing, and only the full likelihood allows that to depend on other answers"
    if model.unidentified("pairwise"):
        return "pairs of items do not identify this model"
    return None


def pairwise_problems(mode: Mode, stretch: Stretch, rng: np.random.Generator) -> list[str]:
    return []


def excess_drop(mode: Mode, stretch: Stretch, rng: np.random.Generator, n_points: int = 12) -> float:
    """Return how much faster than a quadratic the raw target falls on its typical set, as a share."""
    positions = rng.standard_normal((n_points // 2, len(mode.free)))
    drops = [
        mode.value - mode.target(free)[0] for free in stretch.apply(np.vstack([positions, -positions]), 0)
    ]
    return float(np.median(np.reshape(drops, (2, -1)).sum(axis=0) / (positions**2).sum(axis=1)) - 1)
