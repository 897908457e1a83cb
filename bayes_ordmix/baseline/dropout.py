"""The M-step for a panel that persons leave.

Filling in the occasions after a person's last would slow EM to a crawl. Each occasion is instead regressed
on the earlier ones, among the persons who reach it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.em import FULL, SPHERICAL

_RIDGE = 1e-12  # relative; fewer persons than earlier variables leave a regression undetermined


class Cohort(NamedTuple):
    """Classes of persons on the first variables: their sizes, means and scatters (one, if pooled)."""

    sizes: np.ndarray
    means: np.ndarray
    scatters: np.ndarray

    def joined(self, later: Cohort) -> Cohort:
        """Return these persons together with those who stay longer, on the variables of the first."""
        size, sizes = self.means.shape[1], self.sizes + later.sizes
        gaps, shares = later.means[:, :size] - self.means, later.sizes / np.maximum(sizes, 1e-300)
        between = np.einsum("k,ka,kb->kab", self.sizes * shares, gaps, gaps)
        between = between if len(self.scatters) > 1 else between.sum(axis=0)
        scatters = self.scatters + later.scatters[:, :size, :size] + between
        return Cohort(sizes, self.means + shares[:, None] * gaps, scatters)


def maximise(cohorts: Sequence[Cohort], shape: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weights, means and covariances, given the cohorts in order of rising length."""
    reaching = [cohorts[-1]]
    for cohort in cohorts[-2::-1]:
        reaching.insert(0, cohort.joined(reaching[0]))
    means, covariances = np.zeros_like(cohorts[-1].means), np.zeros_like(cohorts[-1].scatters)
    squares, answers, known = 0.0, 0.0, 0
    for sizes, theirs, scatters in reaching:
        old, new = slice(known), slice(known, theirs.shape[1])
        persons = np.maximum(sizes if len(scatters) > 1 else sizes.sum(keepdims=True), 1e-300)[:, None, None]
        slopes = np.zeros_like(scatters[:, old, new])
        if shape == FULL:
            ridge = (_RIDGE * scatters[:, old, old] + 1e-300) * np.eye(known)
            slopes = np.linalg.solve(scatters[:, old, old] + ridge, scatters[:, old, new])
        residuals = scatters[:, new, new] - scatters[:, new, old] @ slopes
        means[:, new] = theirs[:, new] + ((means[:, old] - theirs[:, old])[:, None] @ slopes)[:, 0]
        covariances[:, old, new] = covariances[:, old, old] @ slopes
        covariances[:, new, old] = covariances[:, old, new].mT
        covariances[:, new, new] = residuals / persons + slopes.mT @ covariances[:, old, new]
        squares += np.trace(residuals, axis1=1, axis2=2)[:, None, None]
        answers, known = answers + persons * (new.stop - known), new.stop
    if shape != FULL:
        covariances = (squares / answers if shape == SPHERICAL else covariances) * np.eye(known)
    return reaching[0].sizes / reaching[0].sizes.sum(), means, (covariances + covariances.mT) / 2
