"""Where a posterior is: its best mode, calibrated, and the other solutions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.draws import FreeDraws
from ..core.patterns import Patterns
from ..core.problems import WEAK_PAIRS, Problem, Problems
from ..core.stretch import Stretch
from ..core.target import Target
from ..data import OrdinalData
from ..parallel import thread_map
from ..progress import Progress
from .calibration import calibrated
from .ep_correction import accurate_mode, ep_overshoot
from .gaps import gaps_bias_pairs
from .modes import Mode
from .multistart import default_starts, search
from .normality import MOST_EXCESS, excess_fall
from .rivals import COMPARABLE, Rival, settled, weigh_rivals
from .solutions import Search

RESHUFFLES = 6
_MOST_OVERSHOOT = 0.005  # of EP, in nats a person
MOST_UNCERTAINTY = 0.35  # the SD of a class mean, past which a linear stretch no longer calibrates pairs


@dataclass(frozen=True)
class Location:
    """A posterior's mode, how it was found, the other solutions, and what no draws could put right.

    Attributes
    ----------
    peak : Mode
        Of the calibrated posterior. Those in `search` are raw.
    shift : ndarray
        How far the mode would move if the engine made no error.
    reason : str
        Why the likelihood is the one that it is.
    """

    search: Search
    peak: Mode
    shift: np.ndarray
    others: list[Rival]
    problems: Problems
    reason: str = ""

    @property
    def mode(self) -> Mode:
        return self.search.best

    @property
    def stretch(self) -> Stretch | None:
        return self.peak.target.stretch

    @property
    def cluster_effect(self) -> float:
        return self.stretch.cluster_effect if self.stretch else 1.0

    @property
    def rivals(self) -> list[Rival]:
        """The other solutions of comparable mass."""
        return [other for other in self.others if other.gap < COMPARABLE]

    def draws(self, positions: np.ndarray) -> FreeDraws:
        """Return the draws at whitened positions."""
        return FreeDraws(self.peak.target.parameterization, self.peak.points(positions) + self.shift)

    def by_weight(self) -> Location:
        """Return the peak of a symmetric model with its classes in order of falling weight."""
        peak, stretch, chart = self.peak, self.stretch, self.peak.target.parameterization
        patterns = peak.target.patterns
        order = self.draws(np.zeros((1, chart.size))).mixtures(patterns).by_weight()[1]
        turn = np.transpose([chart.permuted(axis, order, patterns) for axis in np.eye(chart.size)])
        stretch = stretch and replace(stretch, centre=turn @ stretch.centre, axes=turn @ stretch.axes)
        target = replace(peak.target, stretch=stretch)
        turned = replace(peak, target=target, free=turn @ peak.free, whitening=turn @ peak.whitening)
        return replace(self, peak=turned, shift=turn @ self.shift)

    def follow(self, raw_move: np.ndarray) -> np.ndarray:
        """Return how far the calibrated mode moves with the raw one: less, where the prior has more say."""
        if (stretch := self.stretch) is None:
            return raw_move
        pull = (stretch.inverse_axes @ raw_move / stretch.factors**2) @ stretch.inverse_axes
        return self.peak.whitening @ (pull @ self.peak.whitening)

    def terms(self, patterns: Patterns, draws: FreeDraws, cores: int | None) -> np.ndarray:
        """Return each pattern's raw term, at points where it tells how a refit without it moves the draws.

        Their offsets are shrunk twice: once as the likelihood is stretched, and once as its scores are.
        """
        assert self.stretch is not None
        target, stretch = self.mode.target.on(patterns), self.stretch
        along = (draws.free - self.peak.free - self.shift) @ stretch.inverse_axes.T
        points = stretch.shrunk(self.peak.free) + self.shift + along / stretch.factors**2 @ stretch.axes.T

        def at_points(run: np.ndarray) -> list[np.ndarray]:
            return [target.engine.terms(target.mixture(free)) for free in run]

        return np.vstack(thread_map(at_points, np.array_split(points, 4), cores))


def locate(
    target: Target,
    data: OrdinalData,
    rng: np.random.Generator,
    cores: int | None,
    progress: Progress,
    n_starts: int | None = None,
    guides: Sequence[Mode] = (),
    reshuffles: int = RESHUFFLES,
    most_uncertainty: float = MOST_UNCERTAINTY,
) -> Location:
    """Find and calibrate the best mode of a target for these data.

    With no `reshuffles`, the best solution need not recur, and others are judged by their height alone.
    """
    found = search(
        target, rng, n_starts or default_starts(target, reshuffles), cores, progress, guides, reshuffles
    )
    thorough = reshuffles > 0
    progress.stage("Measuring the curvature")
    found = settled(found, thorough, cores)
    mode, several = found.best, target.structure.n_components > 1
    peak, shift = calibrated(mode, data, rng), accurate_mode(mode, cores) - mode.free
    problems = {} if mode.is_peak else {Problem.NO_PEAK: "the optimiser found no clear peak"}
    if target.parameterization.has_collapsed(mode.free):
        problems[Problem.NO_PEAK] = (
            "a prior's scale shrinks to zero, where the density has no peak: write such effects as the scale "
            "times standard normal variables"
        )
    if ep_overshoot(mode, cores) > max(_MOST_OVERSHOOT * target.patterns.n_persons, 2.0):
        problems[Problem.SINGULAR] = "a correlation is so close to ±1 that the full likelihood is inaccurate"
    if thorough and several and not found.is_replicated:
        problems[Problem.UNREPLICATED] = (
            f"only {found.n_at_best} of {found.n_starts} starts reached the best solution, so another "
            "seed may find other classes"
        )
    location = Location(found, peak, shift, weigh_rivals(found, peak.target.stretch), problems)
    if target.engine.composite and several and _pairs_are_weak(location, most_uncertainty, rng):
        problems |= WEAK_PAIRS
    if target.engine.composite and gaps_bias_pairs(target.patterns, target.structure, rng):
        problems[Problem.SELECTIVE_GAPS] = (
            "gaps depend on the persons' other answers, which biases the pairwise likelihood"
        )
    return location


def _pairs_are_weak(location: Location, most_uncertainty: float, rng: np.random.Generator) -> bool:
    """Whether a class mean is too uncertain, or the likelihood far from quadratic once stretched."""
    mode, stretch = location.mode, location.stretch
    assert stretch is not None
    half = rng.standard_normal((100, len(mode.free)))
    draws = location.draws(np.vstack([half, -half])).mixtures(mode.target.patterns.thinned(1000, rng))
    means = draws.standardised(mode.target.structure.occasion_shares)[0].means
    return bool(
        means.std(axis=0).max() > most_uncertainty
        or location.rivals
        or excess_fall(replace(mode, whitening=stretch.axes), rng, stretch.factors) > MOST_EXCESS
    )
