"""Where the posterior is: the choice of likelihood, its best mode, and the calibration there."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from ..model.layout import Layout
from ..model.sample import Sample
from ..model.target import Target, make_likelihood, nominal_seconds
from ..parallel import thread_map
from ..progress import Progress
from .calibration import Stretch, calibrate
from .ep_correction import accurate_mode, ep_overshoot, with_enough_sweeps
from .modes import Mode, settle
from .multistart import Search, default_starts, search
from .reported import natural_draws

if TYPE_CHECKING:
    from ..model.base import MixtureModel

_AFFORDABLE_SECONDS = 0.015  # a full gradient at this cost gives a NUTS fit of a few minutes
_LITTLE_MISSING = 0.02
_PROBES = 6  # mirrored pairs of points
_MOST_EXCESS = 0.3  # of the fall in log density over that of a normal distribution
_MOST_WIDEST_FALL = 3.0
_MOST_OVERSHOOT = 0.005  # of EP, in nats a person

# Past any of these the stretch, which is linear, no longer calibrates a pairwise posterior.
_MOST_UNCERTAINTY, _MOST_FOR_AUTO = 0.35, 0.2  # SD of a class mean
_CLOSE_RIVAL = 4.0  # raw nats, of which about two make one calibrated nat along the class differences
_MOST_STRETCHED_EXCESS = 0.3
WEAK_PAIRS = "pairs of items identify this model too weakly for calibrated intervals"


@dataclass(frozen=True)
class Location:
    """A calibrated mode, how it was found, and anything that is wrong with it."""

    mode: Mode
    stretch: Stretch
    search: Search
    reason: str
    problems: list[str] = field(default_factory=list)

    def excess_fall(self, rng: np.random.Generator, power: int = 0) -> float:
        """Return how much faster than a quadratic the raw target falls, as a share, at typical draws.

        Power 0 takes draws of the raw normal approximation, and 1 of the stretched one.
        """
        n_probes = _PROBES if self.mode.target.seconds < 1.0 else 1  # a large problem averages itself
        mode, half = self.mode, rng.standard_normal((n_probes, len(self.mode.free)))
        points = self.stretch.apply(np.vstack([half, -half]), power)
        falls = np.reshape([mode.value - mode.target(free)[0] for free in points], (2, -1)).sum(axis=0)
        excess = np.median(falls / ((half * self.stretch.factors**power) ** 2).sum(axis=1)) - 1
        return float(np.nan_to_num(excess, nan=np.inf))

    def widest_fall(self) -> float:
        """Return how many times further than a quadratic the raw target falls, an SD along its widest axis.

        Among hundreds of parameters, one such axis hardly shows at typical draws.
        """
        axes, position = self.stretch.axes, np.ones(len(self.mode.free))
        for _ in range(12):  # power iteration
            position = (axes @ position) @ axes
            position /= np.linalg.norm(position)
        points = self.stretch.apply(np.array([position, -position]), 0)
        return float(sum(self.mode.value - self.mode.target(free)[0] for free in points))

    def is_nearly_normal(self, rng: np.random.Generator) -> bool:
        return self.excess_fall(rng) < _MOST_EXCESS and self.widest_fall() < _MOST_WIDEST_FALL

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
    if n_starts is None and model.n_components > 1 and model.structure.correlated:
        guides = [*guides, _uncorrelated_mode(model, rng, cores)]

    def under(name: str, reason: str) -> Location:
        target = Target(
            model.layout,
            model.sample,
            make_likelihood(name, model.sample, model.structure, cores, single=True),
        )
        mode, found = search(target, rng, n_starts or default_starts(target), cores, progress, guides)
        progress.stage("Measuring the curvature")
        mode = settle(with_enough_sweeps(mode, cores), cores)
        stretch = replace(calibrate(mode, model.data, rng), centre=accurate_mode(mode, cores))
        problems = [] if mode.is_peak else ["the optimiser found no clear peak"]
        if ep_overshoot(mode, cores) > max(_MOST_OVERSHOOT * model.sample.n_persons, 2.0):
            problems.append("a correlation is so close to ±1 that the full likelihood is inaccurate")
        return Location(mode, stretch, found, reason, problems)

    def pairwise(reason: str, most_uncertainty: float) -> Location:
        location = under("pairwise", reason)
        if model.n_components > 1 and (
            _mean_uncertainty(model, location, rng) > most_uncertainty
            or location.search.rival_gap < _CLOSE_RIVAL
            or location.excess_fall(rng, power=1) > _MOST_STRETCHED_EXCESS
        ):
            location.problems.append(WEAK_PAIRS)
        return location

    if model.likelihood == "pairwise":
        return pairwise("as requested", _MOST_UNCERTAINTY)
    if reason := "as requested" if model.likelihood == "full" else reason_for_full(model):
        return under("full", reason)
    tried = pairwise("the full likelihood is too dear here, and the pairs identify the model", _MOST_FOR_AUTO)
    guides = [*guides, tried.mode]
    return under("full", WEAK_PAIRS) if tried.problems else tried


def _uncorrelated_mode(model: "MixtureModel", rng: np.random.Generator, cores: int | None) -> Mode:
    """Return the mode with zero correlations and equal variances: nearly free, and often a good start."""
    structure = replace(model.structure, correlations="zero", variances="equal")
    layout, sample = (
        Layout(structure, model.priors, model.layout.n_covariates),
        model.sample.thinned(20_000, rng),
    )
    target = Target(layout, sample, make_likelihood("full", sample, structure))
    return search(target, rng, 4, cores, Progress(False))[0]


def reason_for_full(model: "MixtureModel") -> str | None:
    """Say why "auto" takes the full likelihood without trying the pairwise one, if it does."""
    sample = model.sample
    full = nominal_seconds("full", sample, model.structure)
    if full < max(_AFFORDABLE_SECONDS, 3 * nominal_seconds("pairwise", sample, model.structure)):
        return "it is affordable here, and more precise than the pairwise likelihood"
    if sample.frequencies @ (sample.codes < 0).mean(axis=1) > _LITTLE_MISSING * sample.n_persons:
        return "many answers are missing, and only the full likelihood allows that to depend on other answers"
    if not model.three_way and model.n_components > 1 and model.structure.correlations == "varying":
        return "pairs of items say little about correlations that vary over classes"
    if model.unidentified("pairwise"):
        return "pairs of items do not identify this model"
    return None


def _mean_uncertainty(model: "MixtureModel", location: Location, rng: np.random.Generator) -> float:
    """Return the largest calibrated SD of a class mean, in overall SDs of its item."""
    half = rng.standard_normal((100, len(location.mode.free)))
    draws = location.stretch.apply(np.vstack([half, -half]))
    thinned = model.sample.thinned(1000, rng)
    return float(natural_draws(location.mode.target.layout, thinned, draws)["means"].std(axis=0).max())
