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
from .ep_correction import accurate_mode, ep_overshoot
from .gaps import gaps_bias_pairs
from .modes import Mode
from .multistart import default_starts, search
from .normality import MOST_EXCESS, excess_fall
from .problems import WEAK_PAIRS, Problem, Problems
from .reported import natural_draws
from .rivals import COMPARABLE, Rival, settled, weigh_rivals
from .solutions import Search

if TYPE_CHECKING:
    from ..model.base import MixtureModel

_AFFORDABLE_SECONDS = 0.015  # a full gradient at this cost gives a NUTS fit of a few minutes
_LITTLE_MISSING = 0.02
_MOST_OVERSHOOT = 0.005  # of EP, in nats a person

# Past any of these the stretch, which is linear, no longer calibrates a pairwise posterior.
_MOST_UNCERTAINTY, _MOST_FOR_AUTO = 0.35, 0.2  # SD of a class mean


@dataclass(frozen=True)
class Location:
    """A calibrated mode, how it was found, the other solutions, and what no draws could put right."""

    search: Search
    stretch: Stretch
    others: list[Rival]
    reason: str
    problems: Problems = field(default_factory=dict)

    @property
    def mode(self) -> Mode:
        return self.search.best

    @property
    def rivals(self) -> list[Rival]:
        """The other solutions of comparable mass."""
        return [other for other in self.others if other.gap < COMPARABLE]

    def terms(self, sample: Sample, positions: np.ndarray, cores: int | None) -> np.ndarray:
        """Return each pattern's unweighted term in the target, at the points that mimic a refit."""
        target = self.mode.target.on(sample)

        def at_points(run: np.ndarray) -> list[np.ndarray]:
            return [
                target.likelihood.terms(target.layout.forward(free, sample.covariates)[0]) for free in run
            ]

        return np.vstack(thread_map(at_points, np.array_split(self.stretch.apply(positions, -1), 4), cores))


def locate(
    model: "MixtureModel",
    rng: np.random.Generator,
    cores: int | None,
    progress: Progress,
    n_starts: int | None = None,
    guides: Sequence[Mode] = (),
    thorough: bool = True,
) -> Location:
    """Find and calibrate the best mode, under the likelihood asked for or, with "auto", the right one.

    Unless `thorough`, the best solution need not recur, and others are judged by their height alone.
    """
    if n_starts is None and model.n_components > 1 and model.structure.correlated:
        guides = [*guides, _uncorrelated_mode(model, rng, cores)]

    def under(name: str, reason: str) -> Location:
        target = Target(
            model.layout,
            model.sample,
            make_likelihood(name, model.sample, model.structure, cores, single=True),
        )
        found = search(target, rng, n_starts or default_starts(target), cores, progress, guides, thorough)
        progress.stage("Measuring the curvature")
        found = settled(found, thorough, cores)
        mode = found.best
        stretch = replace(calibrate(mode, model.data, rng), centre=accurate_mode(mode, cores))
        problems = {} if mode.is_peak else {Problem.NO_PEAK: "the optimiser found no clear peak"}
        if ep_overshoot(mode, cores) > max(_MOST_OVERSHOOT * model.sample.n_persons, 2.0):
            problems[Problem.SINGULAR] = (
                "a correlation is so close to ±1 that the full likelihood is inaccurate"
            )
        if thorough and model.n_components > 1 and not found.is_replicated:
            problems[Problem.UNREPLICATED] = (
                f"only {found.n_at_best} of {found.n_starts} starts reached the best solution, so another "
                "seed may find other classes"
            )
        return Location(found, stretch, weigh_rivals(found, stretch), reason, problems)

    def pairwise(reason: str, most_uncertainty: float) -> Location:
        location = under("pairwise", reason)
        if model.n_components > 1 and (
            _mean_uncertainty(model, location, rng) > most_uncertainty
            or location.rivals
            or excess_fall(location.mode, location.stretch, rng, power=1) > MOST_EXCESS
        ):
            location.problems.update(WEAK_PAIRS)
        if gaps_bias_pairs(model.sample, model.structure, rng):
            location.problems[Problem.SELECTIVE_GAPS] = (
                "gaps depend on the persons' other answers, which biases the pairwise likelihood"
            )
        return location

    if model.likelihood == "pairwise":
        return pairwise("as requested", _MOST_UNCERTAINTY)
    if reason := "as requested" if model.likelihood == "full" else reason_for_full(model):
        return under("full", reason)
    tried = pairwise("the full likelihood is too dear here, and the pairs identify the model", _MOST_FOR_AUTO)
    guides = [*guides, tried.mode]
    return under("full", [*tried.problems.values()][-1]) if tried.problems else tried


def _uncorrelated_mode(model: "MixtureModel", rng: np.random.Generator, cores: int | None) -> Mode:
    """Return the mode with zero correlations and equal variances: nearly free, and often a good start."""
    structure = replace(model.structure, correlations="zero", variances="equal")
    layout, sample = (
        Layout(structure, model.priors, model.layout.n_covariates),
        model.sample.thinned(20_000, rng),
    )
    target = Target(layout, sample, make_likelihood("full", sample, structure))
    return search(target, rng, 4, cores, Progress(False)).best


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
