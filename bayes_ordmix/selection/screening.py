"""Quick scores of one candidate, at its mode."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.correlations import Factored
from ..core.mixture import Mixture
from ..core.model import Model
from ..core.problems import Problem
from ..data.design import weighting_effect
from ..inference.curvature import information_whitening
from ..inference.location import Location
from ..inference.modes import Mode
from ..inference.normality import is_nearly_normal
from ..kernels.partitions import rand_index
from ..results.grouping import Geometry
from ..results.tables import assignment_probabilities, relative_entropy
from ..scoring.elpd import total
from ..scoring.leave_one_out import Budget, LeaveOneOut
from ..scoring.persons import Groups, survey_weights

_DRAWS, _CORRECTED = 64, 1000
_BUDGET = Budget(seconds=5.0, most_subsampled=20_000, most_refits=12)
_FALLBACK_FOLDS = 5
_SAME_GROUPS = 0.7  # the adjusted Rand index


@dataclass(frozen=True)
class Screened:
    """A candidate's mode, the held-out score of each group of persons, and its entries in the table."""

    model: Model
    location: Location
    pointwise: np.ndarray
    entries: dict[str, Any]
    problems: list[str]
    by_folds: bool  # in place of Laplace draws that failed their check
    stretch: float  # of any response style
    strengths: tuple[float, ...]  # of any factors
    likeliest_groups: np.ndarray
    frequencies: np.ndarray  # of those

    @property
    def status(self) -> str:
        return "; ".join([*self.problems, *["scored by folds"] * self.by_folds]) or "ok"

    def has_groups_of(self, other: Screened) -> bool:
        """Whether the two have as many groups, with much the same members."""
        return (
            self.entries["n_groups"] == other.entries["n_groups"]
            and rand_index(self.likeliest_groups, other.likeliest_groups, self.frequencies) >= _SAME_GROUPS
        )


class _Scores(NamedTuple):
    """By group of persons."""

    loo: np.ndarray
    waic: np.ndarray
    at_mode: np.ndarray
    probabilities: np.ndarray
    problems: list[str]
    by_folds: bool = False


def _to_first_order(model: Model, groups: Groups, mode: Mode, cores: int | None) -> _Scores:
    """Without a person the mode takes one step of Fisher's scoring, along that person's own gradient."""
    target, whitening = mode.target, information_whitening(mode.target, mode.free)
    mixture, engine = target.mixture(mode.free), target.engine
    scores, probabilities = engine.classify(mixture)
    if engine.approximate:  # its error is small and alike for all, so some persons show it
        some = engine.on(engine.patterns.thinned(_CORRECTED, np.random.default_rng(0)))
        theirs = target.on(some.patterns).mixture(mode.free)
        errors = some.correction(theirs, cores).classify()[0] - some.terms(theirs)
        scores += (
            errors if len(errors) == len(scores) else np.average(errors, weights=some.patterns.frequencies)
        )
    losses = np.empty(len(scores))

    def fill(rows: slice, gradients: np.ndarray) -> np.ndarray:
        losses[rows] = ((gradients @ whitening) ** 2).sum(axis=1)
        return np.zeros(0)

    target.sum_over_runs(mode.free, fill)
    patterns = model.patterns.pattern_of_row[groups.first]
    held_out, at_mode = (
        np.where(patterns < 0, 0.0, values[patterns]) for values in (scores - losses, scores)
    )
    return _Scores(held_out, held_out, at_mode, probabilities[patterns], [])


def _calibrated(
    model: Model, groups: Groups, location: Location, rng: np.random.Generator, cores: int | None
) -> _Scores:
    """By Laplace draws or, if they or the design do not allow it, by folds."""
    mode = location.mode
    normal = mode.is_peak and is_nearly_normal(location.peak, rng, thorough=False)
    half = rng.standard_normal((_DRAWS // 2, len(mode.free)))
    half *= np.sqrt(len(mode.free)) / np.linalg.norm(half, axis=1)[:, None]  # takes the noise out of totals
    scoring = LeaveOneOut(
        model, groups, location, location.draws(np.vstack([half, -half])), 1, _BUDGET, cores
    )
    if scoring.needs_folds:
        loo = waic = scoring.by_folds()
    else:
        loo, waic = scoring.by_importance(None).values()
        loo = loo if normal else scoring.by_folds(_FALLBACK_FOLDS)
    problems = [Problem.NOT_NORMAL] * (mode.is_peak and not normal) + ["failed refits"] * bool(loo.n_failed)
    return _Scores(
        loo.scores, waic.scores, *scoring.at_centre(), problems, not (normal or scoring.needs_folds)
    )


def screen(
    model: Model, groups: Groups, location: Location, rng: np.random.Generator, cores: int | None
) -> Screened:
    """Score a located candidate."""
    mode, data = location.mode, groups.data
    if location.stretch:
        scores = _calibrated(model, groups, location, rng, cores)
    else:
        scores = _to_first_order(model, groups, mode, cores)
    at_mode, probabilities = scores.at_mode, scores.probabilities
    centre = location.draws(np.zeros((1, len(mode.free)))).mixtures(model.patterns)
    frequencies = data.counts * survey_weights(data) * (data.codes.max(axis=1) >= 0)
    probabilities = probabilities.reshape(-1, model.n_components)
    frequencies = frequencies.repeat(model.structure.n_waves)
    effect = weighting_effect(model.data)
    if location.stretch and mode.target.engine.composite:  # Gao & Song (2010)
        dimension, fitted = (
            np.sum(location.stretch.factors**2),
            effect * mode.target.log_likelihood(mode.free),
        )
    else:  # with a design, after Lumley & Scott (2015)
        dimension, fitted = model.n_parameters * location.cluster_effect, total(data, at_mode)
    sizes, n_effective = frequencies @ probabilities / frequencies.sum(), model.patterns.n_persons
    order = np.argsort(-sizes, kind="stable")
    class_groups = Geometry(centre).groups()
    likeliest = (probabilities @ np.eye(class_groups.max() + 1)[class_groups]).argmax(axis=1).astype(np.int8)
    entries = {
        "n_groups": class_groups.max() + 1,
        "likelihood": mode.target.engine.name,
        "n_parameters": model.n_parameters,
        "elpd": total(data, scores.loo),
        "waic": total(data, scores.waic),
        "log_likelihood": total(data, at_mode),
        "aic": 2 * effect * dimension - 2 * fitted,
        "bic": np.log(n_effective) * effect * dimension - 2 * fitted,
        "adjusted_bic": np.log((n_effective + 2) / 24) * effect * dimension - 2 * fitted,
        "entropy": relative_entropy(probabilities, frequencies),
        "smallest_class": sizes.min(),
        "class_sizes": _listed(sizes[order]),
        "assignment": _listed(assignment_probabilities(probabilities, frequencies).diagonal()[order]),
        "persons_per_parameter": n_effective / model.n_parameters,
        "starts_at_best": location.search.n_at_best,
        "n_starts": location.search.n_starts,
    }
    problems: list[str] = [*location.problems, *[Problem.RIVALS] * bool(location.rivals), *scores.problems]
    stretch = 0.0 if centre.style is None else abs(centre.style[0, 0])
    return Screened(
        model,
        location,
        scores.loo,
        entries,
        problems,
        scores.by_folds,
        stretch,
        _strengths(centre),
        likeliest,
        frequencies,
    )


def _listed(shares: np.ndarray) -> str:
    return " ".join(f"{share:.2f}" for share in shares)


def _strengths(centre: Mixture) -> tuple[float, ...]:
    """Return the variance along each principal factor within classes, in unique variances."""
    if not isinstance(centre.correlations, Factored):
        return ()
    loadings = centre.correlations.loadings[0]
    loadings = loadings / np.sqrt(1 - (loadings**2).sum(axis=2, keepdims=True))
    return tuple(
        np.linalg.eigvalsh(np.tensordot(centre.weights[0], loadings @ loadings.mT, 1))[-loadings.shape[2] :]
    )
