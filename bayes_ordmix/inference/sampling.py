"""Posterior draws around a located mode, by NUTS or from the Laplace approximation."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from operator import methodcaller
from typing import Any

import numpy as np
import xarray as xr

from ..core.draws import FreeDraws
from ..core.engine import WORTH_THREADS
from ..core.problems import WEAK_PAIRS, Problem, Problems
from ..limits import MAX_STORED_VALUES
from ..parallel import thread_map
from ..progress import Progress
from .diagnostics import LEAST_ESS, MOST_R_HAT, mixing, mixing_problems
from .location import Location
from .metric import Metric
from .normality import is_nearly_normal
from .nuts import Chain
from .relabel import switched_labels
from .rivals import Rival, name_rivals

FIRST_DRAWS = 600  # per chain
KEPT_DRAWS = 1500  # per chain; longer runs are thinned
DEFAULT_TUNE = 80
PATIENCE_SECONDS = 600.0  # nominal, over all chains; past it no more draws are added
_PATIENCE_WITH_RIVALS, _DRAWS_WITH_RIVALS = 60.0, 5000  # chains that pass between modes at all do so early
_MOST_DRAWS = 30_000
_STEP_SECONDS = 1.5e-4  # nominal, beside the likelihood's
_PILOT_DRAWS, _METRIC_DRAWS = 150, 2400
_MOST_RESTARTS = 4
_WORTHWHILE_CHANGES = (1.4, 2.5)  # of the metric: after the pilot, and later, when more draws would be lost
_STEP_SETTINGS = ((0.75, 5), (0.9, 6), (0.96, 7), (0.99, 7))  # acceptance and depth; a divergence moves on
_MOST_SPREAD = 2.5  # of draws about the mode, in SDs there, along an axis that is stretched by more than
_STRETCHED = 1.2
_MOST_SWITCHED = 0.01  # of the draws
_STUCK_R_HAT, _LEAST_GROWTH = 1.1, 1.2  # chains this far apart, whose ESS has ceased to grow, have parted
_BEYOND_HOPE = 4.0  # chains stop at once if they would need this many times the limit

Labeller = Callable[[FreeDraws], xr.Dataset]


@dataclass(frozen=True)
class Run:
    """Draws in whitened coordinates, as free parameters and as reported, and the outcome of their checks."""

    positions: np.ndarray
    draws: FreeDraws
    posterior: xr.Dataset
    sample_stats: xr.Dataset | None = None
    measures: dict[str, Any] = field(default_factory=dict)
    problems: Problems = field(default_factory=dict)


def laplace(location: Location, label: Labeller, draws: int, chains: int, rng: np.random.Generator) -> Run:
    """Draw from the normal distribution at the mode, in mirrored pairs so that its mean is exact."""
    half = rng.standard_normal((-(-draws * chains // 2), len(location.mode.free)))
    positions = np.vstack([half, -half])[: draws * chains]
    problems = name_rivals(location.rivals)
    if not is_nearly_normal(location.peak, rng):
        problems[Problem.NOT_NORMAL] = (
            "the posterior is far from normal, so the Laplace approximation is poor: use method='nuts'"
        )
    free = location.draws(positions)
    return Run(positions, free, label(free), problems=problems)


def _step_seconds(location: Location) -> float:
    products = location.peak.whitening.size * (2 if location.stretch else 1)
    engine = location.mode.target.engine
    return _STEP_SECONDS + engine.effort * engine.seconds + 3e-10 * products


def nuts_seconds(location: Location) -> float:
    """Return the nominal cost of the first round of four chains, at a dozen steps a draw."""
    return _step_seconds(location) * 12 * 4 * (DEFAULT_TUNE + FIRST_DRAWS)


class Nuts:
    """Samples the calibrated target. Without `draws`, it goes on until the checks pass.

    Chains start again from where they are, with a learnt metric, if that promises to mix better,
    and with smaller steps after a divergence. A `deadline`, in nominal seconds, can end them after the pilot.
    """

    def __init__(
        self,
        location: Location,
        label: Labeller,
        draws: int | None,
        tune: int,
        chains: int,
        rng: np.random.Generator,
        cores: int | None,
        progress: Progress,
        deadline: float | None = None,
    ) -> None:
        self.location, self.label, self.tune = location, label, tune
        self.rng, self.cores, self.progress = rng, cores, progress
        size, structure = len(location.mode.free), location.mode.target.structure
        # Chains that start at rival modes and still mix have weighed them. A stretch holds at one mode only.
        rivals = location.rivals
        self.weighs_rivals = not location.stretch and len(rivals) < chains
        hopeless = bool(location.problems or (rivals and not self.weighs_rivals))  # whatever the draws
        self.first = draws or FIRST_DRAWS
        most = min(_DRAWS_WITH_RIVALS if rivals else _MOST_DRAWS, MAX_STORED_VALUES // (chains * size))
        self.most = self.first if draws or hopeless else most
        room = MAX_STORED_VALUES // (2 * chains * structure.values_per_draw)
        self.kept = draws or max(min(KEPT_DRAWS, room), 100)
        self.metric, self.starts = (
            Metric(np.zeros(size), np.eye(size)),
            0.7 * rng.standard_normal((chains, size)),
        )
        if self.weighs_rivals:
            self.starts[1 : 1 + len(rivals)] = np.reshape([rival.position for rival in rivals], (-1, size))
        self.caution, self.hurried = 0, deadline is not None
        self.patience = deadline or (_PATIENCE_WITH_RIVALS if rivals else PATIENCE_SECONDS)
        self.restarts_left = 0 if hopeless else _MOST_RESTARTS

    def run(self) -> Run:
        while True:
            density = _density(self.location, self.metric)
            seeds = self.rng.integers(2**63, size=len(self.starts)).tolist()
            settings = self.tune, self.most, *_STEP_SETTINGS[self.caution], self.progress.advance
            with ExitStack() as stack:
                chains = [
                    stack.enter_context(closing(Chain(density, start, seed, *settings)))
                    for start, seed in zip(self.metric.points(self.starts), seeds, strict=True)
                ]
                if run := self._lengthen(chains):
                    unweighed = name_rivals(self._unweighed_rivals(run))
                    return replace(run, problems=unweighed | run.problems)

    def _unweighed_rivals(self, run: Run) -> list[Rival]:
        """Return the rivals, less those that every one of well-mixed chains has visited."""
        if not self.weighs_rivals or run.problems.keys() & {Problem.R_HAT, Problem.ESS}:
            return self.location.rivals
        chains = run.positions.reshape(len(self.starts), -1, run.positions.shape[1])
        return [rival for rival in self.location.rivals if not rival.is_nearer(chains).any(axis=1).all()]

    def _lengthen(self, chains: list[Chain]) -> Run | None:
        """Draw until the checks pass or patience ends; return None if the chains should start again."""
        done, earlier_ess = -self.tune, 0.0
        wanted = min(self.first, _PILOT_DRAWS) if self.restarts_left == _MOST_RESTARTS else self.first
        while True:
            self.progress.stage("Sampling", len(chains) * (wanted - done))
            cores = self.cores if self.location.mode.target.engine.seconds > WORTH_THREADS else 1
            taken = thread_map(methodcaller("take", wanted), chains, cores)
            trace = {name: np.array([chain[name] for chain in taken]) for name in taken[0]}
            points, trace["position"] = trace["position"], self.metric.positions(trace["position"])
            draw_seconds = _step_seconds(self.location) * len(chains) * trace["n_steps"].mean()
            self.patience -= draw_seconds * (wanted - done)
            if self.hurried and draw_seconds * (self.first - wanted) > max(self.patience, 0):
                self.first = wanted
            done, wanted = wanted, self.first
            if done >= self.first:
                self.progress.stage("Checking")
                run = _checked(self.location, self.label, trace, -(-done // self.kept), self.cores)
                wanted = _next_length(run, done, min(self.most, done + self.patience / draw_seconds))
                if (
                    run.measures["r_hat"] > _STUCK_R_HAT
                    and run.measures["ess_bulk"] < _LEAST_GROWTH * earlier_ess
                ):
                    wanted = done
                earlier_ess = run.measures["ess_bulk"]
            affordable = self.patience > (2 - self.hurried) * draw_seconds * (
                self.tune + max(done, self.first)
            )
            if (
                self.restarts_left
                and affordable
                and self._restart(points, bool(trace["diverging"].any()), wanted)
            ):
                return None
            if wanted == done:
                return run

    def _restart(self, points: np.ndarray, diverged: bool, wanted: int) -> bool:
        """Say whether new chains would do better than lengthening these, and if so prepare them."""
        done = points.shape[1]
        diverged = diverged and self.caution + 1 < len(_STEP_SETTINGS)
        if not (diverged or (wanted > 2 * done and done <= 3 * self.first)):
            return False
        some = points.reshape(-1, points.shape[2])[:: max(1, len(points) * done // _METRIC_DRAWS)]
        slopes = thread_map(_density(self.location, self.metric), some, self.cores)
        adapted = self.metric.adapted(some, np.array([gradient for _, gradient in slopes]))
        if not diverged and adapted.change < _WORTHWHILE_CHANGES[done >= self.first]:
            return False
        self.starts, self.metric = self.metric.positions(points[:, -1]), adapted
        self.restarts_left, self.caution = self.restarts_left - 1, self.caution + int(diverged)
        return True


def _density(location: Location, metric: Metric) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """Return the target in the sampler's coordinates."""
    target = replace(location.peak.target, sampled=True)
    centre, axes = location.peak.points(metric.shift), location.peak.whitening @ metric.scales

    def density(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = target(centre + axes @ point)
        return value, gradient @ axes

    return density


def _next_length(run: Run, draws: int, most: float) -> int:
    """Return how long the chains must be for the checks to pass, within the limit; `draws` if they do."""
    shortfall = max(LEAST_ESS / run.measures["ess_bulk"], (run.measures["r_hat"] - 1) / (MOST_R_HAT - 1))
    if not shortfall > 1 or draws * shortfall > _BEYOND_HOPE * most or Problem.WEAK_PAIRS in run.problems:
        return draws
    return max(int(min(draws * min(1.2 * shortfall, 3.0), most)), draws)


def _checked(
    location: Location, label: Labeller, trace: dict[str, np.ndarray], thin: int, cores: int | None
) -> Run:
    divergences = int(trace["diverging"].sum())
    kept = {name: values[:, ::thin] for name, values in trace.items()}
    if thin > 1:  # thinning must not hide a divergence
        kept["diverging"] = np.logical_or.reduceat(
            trace["diverging"], np.arange(0, trace["lp"].shape[1], thin), axis=1
        )
    positions = kept.pop("position").reshape(-1, len(location.shift)).copy()
    orders, problems = _relabel(location, positions)
    draws = replace(location.draws(positions), orders=orders)
    posterior = label(draws)
    r_hat, ess_bulk, ess_tail = mixing(posterior, cores)
    problems = mixing_problems(r_hat, ess_bulk, divergences) | problems
    stats = {name: (("chain", "draw"), values) for name, values in kept.items()}
    return Run(
        positions,
        draws,
        posterior,
        xr.Dataset(stats, {name: posterior[name] for name in ("chain", "draw")}, {"thinning": thin}),
        {"r_hat": r_hat, "ess_bulk": ess_bulk, "ess_tail": ess_tail, "divergences": divergences},
        problems,
    )


def _relabel(location: Location, positions: np.ndarray) -> tuple[dict[int, np.ndarray], Problems]:
    """Match the draws' labels to the mode's: in place where the model allows, else by orders to apply.

    A stretch holds around one labelled mode only, so there draws that stray are a problem.
    """
    peak, stretch = location.peak, location.stretch
    target, chart, points = peak.target, peak.target.parameterization, peak.points(positions)
    if stretch is None:
        orders = switched_labels(target, peak.free, points)
        if not (orders and chart.symmetric):
            return orders, {}
        matched = [chart.permuted(points[row], order, target.patterns) for row, order in orders.items()]
        positions[list(orders)] = np.linalg.solve(peak.whitening, (matched - peak.free).T).T
        return {}, {}
    orders, problems = switched_labels(target, stretch.shrunk(peak.free), stretch.shrunk(points)), {}
    if len(orders) > _MOST_SWITCHED * len(points):
        problems[Problem.SWITCHED] = "the classes swap labels, and the calibration holds around one mode only"
    along = stretch.inverse_axes[stretch.factors > _STRETCHED] @ peak.whitening
    spreads = np.sqrt(((positions @ along.T) ** 2).mean(axis=0)) / np.linalg.norm(along, axis=1)
    strayed = target.engine.composite and spreads.max(initial=0) > _MOST_SPREAD
    return orders, problems | (WEAK_PAIRS if strayed else {})
