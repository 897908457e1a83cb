"""The probability of whole response patterns under posterior draws."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..kernels.boxes import corrected_log_probabilities
from ..kernels.likelihoods import Components, FullLikelihood
from ..model.mixtures import Draws
from ..model.sample import Sample
from ..model.structure import Structure
from ..model.target import nominal_seconds
from ..parallel import thread_map

_PREDICTION_SECONDS = 2.0  # nominal; sets how many draws a prediction averages
_MOST_DRAWS, _LEAST_DRAWS = 1000, 25
_TASKS = 8  # fixed, so that sums do not depend on the number of cores


class PatternScorer:
    """Scores one set of patterns under many draws.

    EP's error is measured once, at the posterior centre, and taken out of every draw.
    """

    def __init__(self, mixtures: Draws, sample: Sample, cores: int | None, single: bool = False) -> None:
        self.mixtures, self.sample, self.cores = mixtures, sample, cores
        self._likelihood = FullLikelihood(sample.codes, sample.frequencies, single=single)
        self._centre = centre = mixtures.centre().components(0, sample.covariates)
        self._corrections: np.ndarray | float = 0.0
        self._centre_boxes: np.ndarray | None = None
        if centre.correlations.size:
            approximate, corrections = corrected_log_probabilities(sample.codes, *centre[1:], cores)
            self._corrections = np.ascontiguousarray(corrections)
            self._centre_boxes = approximate + corrections

    def classify(self, at: Components) -> tuple[np.ndarray, np.ndarray]:
        """Return each pattern's log probability and class probabilities under one mixture."""
        return self._likelihood.classify(at._replace(log_weights=at.log_weights + self._corrections))

    def at_centre(self) -> tuple[np.ndarray, np.ndarray]:
        """Return `classify` for the mean mixture."""
        if self._centre_boxes is None:
            return self.classify(self._centre)
        joint = self._centre.log_weights + self._centre_boxes
        scores = np.logaddexp.reduce(joint, axis=1)
        return scores, np.exp(joint - scores[:, None])

    def _classify_draws(self, draws: Iterable[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return (self.classify(self.mixtures.components(draw, self.sample.covariates)) for draw in draws)

    def by_draw(self, draws: np.ndarray) -> np.ndarray:
        """Return the log probabilities, as (draws, patterns)."""
        scores = np.empty((len(draws), len(self.sample.codes)))

        def fill(rows: np.ndarray) -> None:
            for row, (values, _) in zip(rows, self._classify_draws(draws[rows]), strict=True):
                scores[row] = values

        thread_map(fill, np.array_split(np.arange(len(draws)), _TASKS), self.cores)
        return scores

    def predict(self, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's log mean probability and mean class probabilities; no draws means the centre."""
        scores, probabilities = (
            self._averaged(self.mixtures.spread_out(n_draws)) if n_draws else self.at_centre()
        )
        return scores[self.sample.pattern_of_row], probabilities[self.sample.pattern_of_row]

    def _averaged(self, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        anchor, _ = self.at_centre()

        def add_up(run: np.ndarray) -> np.ndarray:
            sums = np.zeros((len(anchor), 1 + len(self._centre.edges)))
            for values, probabilities in self._classify_draws(run):
                sums[:, 0] += np.exp(np.clip(values - anchor, -600, 600))
                sums[:, 1:] += probabilities
            return sums

        means = np.sum(thread_map(add_up, np.array_split(draws, _TASKS), self.cores), axis=0) / len(draws)
        return anchor + np.log(means[:, 0]), means[:, 1:]


def predict_rows(
    mixtures: Draws, codes: np.ndarray, design: np.ndarray, n_draws: int, cores: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's log predictive probability and class probabilities; no draws means the centre."""
    return PatternScorer(mixtures, Sample.gather(codes, design, np.ones(len(codes))), cores).predict(n_draws)


def prediction_draws(fitted: Sample, structure: Structure) -> int:
    """Return how many draws predictions average: it depends on the fit, never on who is predicted.

    Where even a few draws are too dear, the sample is so large that the posterior mean serves.
    """
    affordable = int(_PREDICTION_SECONDS / nominal_seconds("full", fitted, structure))
    return min(affordable, _MOST_DRAWS) if affordable >= _LEAST_DRAWS else 0
