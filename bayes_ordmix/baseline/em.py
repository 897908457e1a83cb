"""The EM loop: one mixture, from one start, to convergence."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels.em import FULL, em_steps, lane_rows
from ..kernels.lanes import workspace
from .dropout import Cohort, maximise
from .families import FAMILIES, Family
from .sample import Sample, lay_out

MAX_CYCLES = 1000  # of three EM steps each
_NO_RECORD = np.empty((0, 0, 0))


class Solution(NamedTuple):
    """Where EM stopped. ``point`` holds the weights, means and covariances, flattened in that order."""

    point: np.ndarray
    log_likelihood: float
    collapsed: bool
    converged: bool


def pack(weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    return np.concatenate([weights, means.ravel(), covariances.ravel()])


def log_joint(
    rows: np.ndarray, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray
) -> np.ndarray:
    """log(weight × Gaussian density of what is observed), by row and component."""
    n_components, n_variables = means.shape
    centre = weights @ means
    laid_out = lay_out(rows - centre, np.zeros(len(rows)))
    result = workspace(len(laid_out.blocks), n_components)
    pairs = FAMILIES["VVV"].varying_entries(n_variables)
    lanes = workspace(lane_rows(n_components, n_variables, len(pairs)))
    mixture = (weights.copy(), means - centre, covariances.copy())
    em_steps(laid_out, FULL, pairs, np.zeros(n_variables), lanes, *mixture, 0, result)
    return result.transpose(0, 2, 1).reshape(-1, n_components)[: len(rows)]


class EM:
    """EM for one sample, family and number of components. It owns scratch memory: use one per thread."""

    def __init__(self, sample: Sample, family: Family, n_components: int):
        self.n_components, self.n_variables = n_components, sample.values.shape[1]
        pairs = family.varying_entries(self.n_variables)
        lanes = workspace(lane_rows(n_components, self.n_variables, len(pairs)))
        self._cohorts = [EM(cohort, family, n_components) for cohort in sample.cohorts]
        self._rows, self._size = (sample.cohorts or [sample])[-1].rows, sample.size
        self._model = (family.shape, pairs, family.variances(sample.floors), lanes)

    def unpack(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Views of the weights, the means and the covariances (a single one, if pooled)."""
        k, p = self.n_components, self.n_variables
        return point[:k], point[k : k + k * p].reshape(k, p), point[k + k * p :].reshape(-1, p, p)

    def advance(self, point: np.ndarray, n_steps: int) -> Solution:
        """Take plain EM steps. The log-likelihood is the one before the last of them."""
        return self._advance_by_cohorts(point, n_steps) if self._cohorts else self._advance(point, n_steps)

    def _advance_by_cohorts(self, point: np.ndarray, n_steps: int) -> Solution:
        floored = self._advance(point, 0)
        for _ in range(max(n_steps, 1)):
            log_likelihoods, cohorts = zip(
                *(each._expect(*self.unpack(floored.point)) for each in self._cohorts), strict=True
            )
            was_collapsed = floored.collapsed
            if n_steps:
                floored = self._advance(pack(*maximise(cohorts, self._model[0])), 0)
        return Solution(floored.point, sum(log_likelihoods), floored.collapsed or was_collapsed, False)

    def _expect(
        self, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray
    ) -> tuple[float, Cohort]:
        """Return the log-likelihood under the margin of a longer mixture, and the expected classes."""
        size = self.n_variables
        step = self._advance(pack(weights, means[:, :size], covariances[:, :size, :size]), 1)
        weights, means, covariances = self.unpack(step.point)
        persons = self._size * (weights[:, None, None] if len(covariances) > 1 else 1.0)
        return step.log_likelihood, Cohort(self._size * weights, means, persons * covariances)

    def _advance(self, point: np.ndarray, n_steps: int) -> Solution:
        point = point.copy()
        log_likelihood, collapsed = em_steps(
            self._rows, *self._model, *self.unpack(point), n_steps, _NO_RECORD
        )
        return Solution(point, log_likelihood, collapsed, converged=False)

    def converge(self, point: np.ndarray, tolerance: float, *, through_collapse: bool = False) -> Solution:
        """Climb until a cycle gains less than ``tolerance`` in log-likelihood, or a component collapses.

        Each cycle takes two EM steps and extrapolates along them (SQUAREM; Varadhan and Roland, 2008).
        A leap that loses likelihood or lands on a floor is dropped, so the climb stays monotone.
        """
        previous, longest, converged = -math.inf, 4.0, False
        for _ in range(MAX_CYCLES):
            first = self.advance(point, 1)
            if first.collapsed and not through_collapse:
                return first
            if first.log_likelihood - previous < tolerance:
                point, converged = first.point, True
                break
            previous = first.log_likelihood
            second = self.advance(first.point, 1)
            velocity = first.point - point
            bend = second.point - first.point - velocity
            length = min(max(math.sqrt((velocity @ velocity) / (bend @ bend + 1e-300)), 1.0), longest)
            leap = self.advance(point + 2 * length * velocity + length**2 * bend, 1)
            if leap.log_likelihood >= second.log_likelihood and leap.collapsed <= second.collapsed:
                point = leap.point
                longest *= 2.0 if length == longest else 1.0
            else:
                point, longest = second.point, max(length / 2, 2.0)
        return self.advance(point, 0)._replace(collapsed=first.collapsed, converged=converged)

    def polish(self, point: np.ndarray, *, through_collapse: bool = False) -> Solution:
        """Converge until what is left to gain is far below sampling error."""
        return self.converge(point, 1e-5 + 1e-9 * self._size, through_collapse=through_collapse)
