"""Quick scores of one candidate, from the Laplace approximation at its mode."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..inference.calibration import needs_calibration
from ..inference.location import Location
from ..inference.modes import ascend
from ..kernels.boxes import corrected_log_probabilities
from ..kernels.likelihoods import Components, FullLikelihood
from ..model.base import MixtureModel
from ..model.sample import Sample
from ..model.target import nominal_seconds
from ..parallel import thread_map
from ..results.tables import relative_entropy

_DRAWS = 64
_FOLDS = 5
_MOST_PATTERNS = 20_000  # with more, the penalty is estimated on this many and shared out
_SCORING_SECONDS = 5.0  # nominal


@dataclass(frozen=True)
class Screened:
    """A candidate's mode, the held-out score of each of its patterns, and its entries in the table."""

    model: MixtureModel
    location: Location
    pointwise: np.ndarray
    entries: dict[str, Any]


def screen(model: MixtureModel, location: Location, rng: np.random.Generator, cores: int | None) -> Screened:
    """Score a located candidate by Laplace draws or, if they cannot be trusted, by folds."""
    mode, sample = location.mode, model.sample
    target, frequencies, n_persons = mode.target, sample.frequencies, sample.n_persons
    centre = location.stretch.centre
    at = target.layout.forward(centre, sample.covariates)[0]
    at_mode, probabilities = _classify(sample, at, cores)
    trusted = mode.is_peak and location.is_nearly_normal(rng)
    loo, waic = at_mode + _laplace_changes(model, location, rng, cores)
    if not trusted:
        loo = _fold_scores(location, rng, cores)

    if target.likelihood.name == "pairwise":  # Gao & Song (2010)
        bic = np.log(n_persons) * np.sum(location.stretch.factors**2) - 2 * target.log_likelihood(mode.free)
    else:
        bic = np.log(n_persons) * model.n_parameters - 2 * frequencies @ at_mode
    entries = {
        "likelihood": target.likelihood.name,
        "elpd": frequencies @ loo,
        "waic": frequencies @ waic,
        "bic": bic,
        "entropy": relative_entropy(probabilities, frequencies),
        "smallest_class": (frequencies @ probabilities).min() / n_persons,
        "starts_at_best": location.search.n_at_best,
        "n_starts": location.search.n_starts,
        "status": "ok" if trusted else "scored by folds",
    }
    return Screened(model, location, loo, entries)


def _classify(sample: Sample, at: Components, cores: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Return each pattern's log probability, free of EP's error, and its class probabilities."""
    if not at.correlations.size:
        return FullLikelihood(sample.codes, sample.frequencies).classify(at)
    joint = at.log_weights + sum(corrected_log_probabilities(sample.codes, *at[1:], cores))
    scores = np.logaddexp.reduce(joint, axis=1)
    return scores, np.exp(joint - scores[:, None])


def _scorer(location: Location, sample: Sample) -> Any:
    """Return a function of the free parameters: the change in each pattern's score from the mode's."""
    target = location.mode.target
    layout = target.layout
    full = FullLikelihood(sample.codes, sample.frequencies, 2, single=target.likelihood.single)
    at_mode = full.terms(layout.forward(location.mode.free, sample.covariates)[0])
    return lambda free: full.terms(layout.forward(free, sample.covariates)[0]) - at_mode


def _laplace_changes(
    model: MixtureModel, location: Location, rng: np.random.Generator, cores: int | None
) -> np.ndarray:
    """Return, as two rows, how each pattern's LOO and WAIC scores differ from its score at the mode."""
    everyone, size = model.sample, len(location.mode.free)
    affordable = (
        _SCORING_SECONDS / _DRAWS / nominal_seconds("full", everyone, model.structure) * len(everyone.codes)
    )
    patterns = np.sort(rng.permutation(len(everyone.codes))[: int(np.clip(affordable, 500, _MOST_PATTERNS))])
    sample = everyone.part(patterns)
    half = rng.standard_normal((_DRAWS // 2, size))
    # A fixed radius takes the noise out of totals.
    half *= np.sqrt(size) / np.linalg.norm(half, axis=1)[:, None]
    positions = np.vstack([half, -half])
    # Changes are measured around EP's own mode.
    shift = location.stretch.centre - location.mode.free
    own = scores = np.array(
        thread_map(_scorer(location, sample), location.stretch.apply(positions) - shift, cores)
    )
    if needs_calibration(location.mode.target.likelihood.name, model.data):
        typical_weight = everyone.squared_weights(model.data)[patterns] / sample.frequencies
        own = location.own_terms(sample, positions, cores) * typical_weight
    own = own - own.mean(axis=0)
    probabilities, weights = np.exp(np.clip(scores, -300, 300)), np.exp(np.clip(-own, -300, 300))
    weights = np.minimum(weights, weights.mean(axis=0) * np.sqrt(_DRAWS))  # truncated, after Ionides (2008)
    loo = np.log(np.einsum("du,du->u", weights, probabilities) / weights.sum(axis=0))
    waic = np.log(probabilities.mean(axis=0)) - np.einsum("du,du->u", scores, own) / _DRAWS

    def for_everyone(changes: np.ndarray) -> np.ndarray:
        spread = np.full(len(everyone.codes), np.average(changes, weights=sample.frequencies))
        spread[patterns] = changes
        return spread

    return np.array([for_everyone(loo), for_everyone(waic)])


def _fold_scores(location: Location, rng: np.random.Generator, cores: int | None) -> np.ndarray:
    """Return each pattern's score when the mode is found again without its fold."""
    mode = location.mode
    sample = mode.target.sample
    persons = np.maximum(np.rint(sample.frequencies), 1).astype(int)
    shares = rng.multinomial(persons, np.full(_FOLDS, 1 / _FOLDS)).T / persons
    correction = location.stretch.centre - mode.free

    def held_out(share: np.ndarray) -> np.ndarray:
        rest = mode.target.on(sample.part(slice(None), sample.frequencies * (1 - share)))
        refit = ascend(rest, mode.free, mode.whitening, 150, 0.1)[0] + correction
        scores, part = np.zeros(len(share)), sample.part(np.flatnonzero(share))
        scores[share > 0] = _classify(part, mode.target.layout.forward(refit, part.covariates)[0], 1)[0]
        return share * scores

    return np.sum(thread_map(held_out, shares, cores), axis=0)
