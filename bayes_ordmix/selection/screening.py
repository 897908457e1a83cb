"""Quick scores of one candidate, from the Laplace approximation at its mode."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..api.built_in import BuiltInModel
from ..core.patterns import weighting_effect
from ..core.problems import Problem
from ..inference.location import Location
from ..inference.normality import is_nearly_normal
from ..results.tables import relative_entropy
from ..scoring.elpd import total
from ..scoring.leave_one_out import Budget, LeaveOneOut
from ..scoring.persons import Groups, survey_weights

_DRAWS = 64
_BUDGET = Budget(seconds=5.0, most_subsampled=20_000, most_refits=12)
_FALLBACK_FOLDS = 5


@dataclass(frozen=True)
class Screened:
    """A candidate's mode, the held-out score of each group of persons, and its entries in the table."""

    model: BuiltInModel
    location: Location
    pointwise: np.ndarray
    entries: dict[str, Any]
    problems: list[str]
    by_folds: bool  # in place of Laplace draws that failed their check

    @property
    def status(self) -> str:
        return "; ".join([*self.problems, *["scored by folds"] * self.by_folds]) or "ok"


def screen(
    model: BuiltInModel, groups: Groups, location: Location, rng: np.random.Generator, cores: int | None
) -> Screened:
    """Score a located candidate by Laplace draws or, if they or the design do not allow it, by folds."""
    mode, data = location.mode, groups.data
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

    at_mode, probabilities = scoring.at_centre()
    frequencies = data.counts * survey_weights(data) * (data.codes.max(axis=1) >= 0)
    effect = weighting_effect(model.data)
    if location.stretch and mode.target.engine.composite:  # Gao & Song (2010)
        dimension, fitted = (
            np.sum(location.stretch.factors**2),
            effect * mode.target.log_likelihood(mode.free),
        )
    else:  # with a design, after Lumley & Scott (2015)
        dimension, fitted = model.n_parameters * location.cluster_effect, total(data, at_mode)
    entries = {
        "likelihood": mode.target.engine.name,
        "n_parameters": model.n_parameters,
        "elpd": total(data, loo.scores),
        "waic": total(data, waic.scores),
        "bic": np.log(model.patterns.n_persons) * effect * dimension - 2 * fitted,
        "entropy": relative_entropy(probabilities, frequencies),
        "smallest_class": (frequencies @ probabilities).min() / frequencies.sum(),
        "starts_at_best": location.search.n_at_best,
        "n_starts": location.search.n_starts,
    }
    problems: list[str] = [*location.problems, *[Problem.RIVALS] * bool(location.rivals)]
    problems += [Problem.NOT_NORMAL] * (mode.is_peak and not normal) + ["failed refits"] * bool(loo.n_failed)
    return Screened(model, location, loo.scores, entries, problems, not (normal or scoring.needs_folds))
