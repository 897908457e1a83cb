"""The probability of whole response patterns under posterior draws."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core.draws import Draws, spread_out
from ..core.engine import Engine
from ..core.mixture import Mixture
from ..core.model import Model
from ..core.patterns import Patterns
from ..data import OrdinalData
from ..engines import choose_engine
from ..parallel import thread_map

_PREDICTION_SECONDS = 2.0  # nominal; sets how many draws a prediction averages
_MOST_DRAWS, _LEAST_DRAWS = 1000, 25
_TASKS = 8  # fixed, so that sums do not depend on the number of cores


def full_engine(model: Model, single: bool = False) -> Engine:
    return choose_engine("full", model.patterns, model.structure, single=single)


class PatternScorer:
    """Scores rows of answers, with their rows of the design, under many draws.

    An approximate engine's error is measured once, at the one draw of `centre`, and taken out of every draw.
    `members` (classes, groups) adds the classes' probabilities up.
    """

    def __init__(
        self,
        draws: Draws,
        centre: Draws,
        engine: Engine,
        data: OrdinalData,
        design: np.ndarray,
        cores: int | None,
        members: np.ndarray | None = None,
    ) -> None:
        self.draws, self.cores = draws, cores
        self._members = None if members is None or np.array_equal(members, np.eye(len(members))) else members
        self.patterns = Patterns.gather(data, design)
        self._engine, typical = engine.on(self.patterns), centre.at(0, self.patterns.covariates)
        if engine.approximate:
            correction = self._engine.correction(typical, cores)
            self._engine, self.at_centre = correction.engine(), self._merged(*correction.classify())
        else:
            self.at_centre = self.classify(typical)

    def classify(self, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
        """Return each pattern's log probability and class probabilities under one mixture."""
        return self._merged(*self._engine.classify(mixture))

    def _merged(self, scores: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._members is not None:
            probabilities = (probabilities.reshape(-1, len(self._members)) @ self._members).reshape(
                len(scores), -1
            )
        return scores, probabilities

    def _classify_draws(self, draws: Iterable[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return (self.classify(self.draws.at(draw, self.patterns.covariates)) for draw in draws)

    def by_draw(self, draws: np.ndarray) -> np.ndarray:
        """Return the log probabilities, as (draws, patterns)."""
        scores = np.empty((len(draws), len(self.patterns.codes)))

        def fill(rows: np.ndarray) -> None:
            for row, (values, _) in zip(rows, self._classify_draws(draws[rows]), strict=True):
                scores[row] = values

        thread_map(fill, np.array_split(np.arange(len(draws)), _TASKS), self.cores)
        return scores

    def predict(self, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's log mean probability and mean class probabilities; no draws means the centre."""
        scores, probabilities = (
            self._averaged(spread_out(len(self.draws), n_draws)) if n_draws else self.at_centre
        )
        return scores[self.patterns.pattern_of_row], probabilities[self.patterns.pattern_of_row]

    def _averaged(self, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        anchor, n_components = self.at_centre[0], self.at_centre[1].shape[1]

        def add_up(run: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(anchor), 1 + n_components))
            for values, probabilities in self._classify_draws(run):
                sums[:, 0] += np.exp(np.clip(values - anchor, -600, 600))
                sums[:, 1:] += probabilities
            return sums

        means = np.sum(thread_map(add_up, np.array_split(draws, _TASKS), self.cores), axis=0) / len(draws)
        return anchor + np.log(means[:, 0]), means[:, 1:]


def prediction_draws(fitted: Engine) -> int:
    """Return how many draws predictions average: it depends on the fit, never on who is predicted.

    Where even a few draws are too slow, the sample is so large that the posterior mean serves.
    """
    affordable = int(_PREDICTION_SECONDS / fitted.seconds)
    return min(affordable, _MOST_DRAWS) if affordable >= _LEAST_DRAWS else 0
