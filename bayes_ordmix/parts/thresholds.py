"""The items' ordered thresholds, moved through their marginal probits.

Their prior is that of sorted normal draws, with the mean and SD of the classes in equal shares. Modes are
sought without the Jacobian from the probits, which would move the peak, though not the mass, to smaller
class shares with every item.
"""

from typing import Any

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from ..core.structure import Structure
from ..kernels.thresholds import from_probits, pull_probits
from .part import Arrays, Block, Part, Symbols
from .priors import Priors


class Thresholds(Part):
    """It comes after the other parts, and its slopes add to theirs."""

    def __init__(self, structure: Structure, priors: Priors) -> None:
        self.n_cuts, self.occasion_shares = structure.n_cuts, structure.occasion_shares
        self.scale = float(priors.thresholds)
        self.items = np.arange(structure.n_items).repeat(self.n_cuts)
        self.later = np.flatnonzero(np.diff(self.items) == 0) + 1  # than an item's first
        self.shapes = {"probits": (len(self.items),)}  # each item's first, then its log gaps
        self.blocks = [Block("probits", "probits", np.ones((1, 1)), len(self.items), np.inf)]

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> tuple:
        n_cuts, weights, means, sds = self.n_cuts, mixture.weights, mixture.means, mixture.sds
        mixture.thresholds, implicit = from_probits(values, n_cuts, weights, self.occasion_shares, means, sds)
        return values, n_cuts, weights, means, sds, mixture.thresholds, implicit

    def backward(self, state: tuple, slopes: Slopes) -> np.ndarray:
        return self.add_prior(state, slopes, 0.0, False)[1]

    def add_prior(
        self, state: tuple, slopes: Slopes, scale: float, sampled: bool
    ) -> tuple[float, np.ndarray]:
        """Return the log prior of this scale, and `backward` with its slopes added."""
        prior, slopes.logits = pull_probits(
            slopes.thresholds, slopes.means, slopes.log_sds, *state, scale, sampled
        )
        return prior, slopes.thresholds

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        """A graph moves the thresholds directly, as sorted draws of mean zero and the prior's scale."""
        centres, spreads = self._prior_moments(mixture)
        mixture.thresholds = centres + spreads * arrays["ordered_thresholds"]

    def ordered(self, mixture: Mixture) -> np.ndarray:
        """Undo `express`."""
        centres, spreads = self._prior_moments(mixture)
        return (mixture.thresholds - centres) / spreads

    def _prior_moments(self, mixture: Mixture) -> tuple[Any, Any]:
        means, sds = (field.reshape((-1, len(self.n_cuts))) for field in (mixture.means, mixture.sds))
        centres = means.mean(axis=0)
        return centres[self.items], (((means - centres) ** 2 + sds**2).mean(axis=0) ** 0.5)[self.items]

    def margins(self, mixture: Mixture) -> tuple[Any, Any]:
        """Return the standardised thresholds of each class on each occasion, and its share in the margin."""
        means, sds = (field.reshape((-1, len(self.n_cuts))) for field in (mixture.means, mixture.sds))
        shares = (mixture.weights[:, None, None] * self.occasion_shares).reshape((-1, len(self.n_cuts)))
        return (mixture.thresholds - means[:, self.items]) / sds[:, self.items], shares[:, self.items]

    def draw_prior(self, mixture: Mixture, rng: np.random.Generator) -> np.ndarray:
        """Draw the free parameters, given the other parts' fields."""
        draws = rng.normal(0, self.scale, len(self.items))
        self.express({"ordered_thresholds": draws[np.lexsort([draws, self.items])]}, mixture, None)  # type: ignore[arg-type]
        edges, shares = self.margins(mixture)
        below, above = (logsumexp(log_ndtr(side * edges), axis=0, b=shares) for side in (1, -1))
        return self.unconstrained(np.sign(above - below) * ndtri_exp(np.minimum(below, above)))

    def unconstrained(self, ordered: np.ndarray) -> np.ndarray:
        """Return each item's first value and the logarithms of its gaps."""
        free = ordered.copy()
        free[self.later] = np.log(ordered[self.later] - ordered[self.later - 1])
        return free

    def start(self, moments: Moments) -> Arrays:
        return {"probits": self.unconstrained(moments.probits)}
