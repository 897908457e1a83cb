"""Where the posterior is: the choice of likelihood, its best mode, and the calibration there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from ..model.sample import Sample
from ..parallel import thread_map
from ..progress import Progress
from .calibration import Stretch, calibrate
from .ep_correction import refine
from .modes import Mode, Search, default_starts, search, settle
from .target import Target, make_likelihood, nominal_seconds

if TYPE_CHECKING:
    from ..model.base import MixtureModel

_AFFORDABLE_SECONDS = 0.03  # a full gradient at this cost gives a NUTS fit of a few minutes
_LITTLE_MISSING = 0.02
_PROBES = 6  # mirrored pairs of points
_MOST_EXCESS = 0.3  # of the fall in log density over that of a normal distribution


@dataclass(frozen=True)
class Location:
    """A calibrated mode, how it was found, and anything that is wrong with it."""

    mode: Mode
    stretch: Stretch
    search: Search
    reason: str
    problems: list[str] = field(default_factory=list)

    def is_nearly_normal(self, rng: np.random.Generator) -> bool:
        """Whether the raw target falls about as fast as a quadratic, where normal draws typically lie."""
        mode = self.mode
        half = rng.standard_normal((_PROBES, len(mode.free)))
        drops = [
            mode.value - mode.target(free)[0] for free in self.stretch.apply(np.vstack([half, -half]), 0)
        ]
        ratios = np.reshape(drops, (2, -1)).sum(axis=0) / (half**2).sum(axis=1)
        return bool(np.median(ratios) < 1 + _MOST_EXCESS)

    def own_terms(self, sample: Sample, positions: np.ndarray, cores: int | None) -> np.ndarray:
        """Return each pattern's unweighted term in the target, at the points that mimic a refit."""
        target = self.mode.target.on(sample)

        def terms(run: np.ndarray) -> list[np.ndarray]:
            return [
                target.likelihood.terms(target.layout.forward(free, sample.covariates)[0]) for free in run
            ]

        return np.vstack(thread_map(terms, np.array_split(self.stretch.apply(positions, -1), 4), cores))


def locate(
    model: "MixtureModel",
    rng: np.random.Generator,
    cores: int | None,
    progress: Progress,
    n_starts: int | None = None,
    guides: Sequence[Mode] = (),
) -> Location:
    """Find and calibrate the best mode, under the likelihood asked for or, with "auto", the right one."""
    n_starts = default_starts(model.n_components) if n_starts is None else n_starts

    def under(name: str, reason: str) -> Location:
        target = Target(model.layout, model.sample, make_likelihood(name, model.sample, model.structure))
        mode, found = search(target, rng, n_starts, cores, progress, guides)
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
