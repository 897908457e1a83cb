"""A mixture as the kernels take it: each component on its own standard scale."""

from typing import NamedTuple

import numpy as np

from ..core.mixture import Mixture, Slopes
from ..kernels.edges import pull_edges, standard_edges


class Standard(NamedTuple):
    """The arrays that `bayes_ordmix.kernels` describes, or rows of slopes by them.

    Correlations without columns mean that all are zero.
    """

    log_weights: np.ndarray
    edges: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, mixture: Mixture) -> "Standard":
        edges = standard_edges(mixture.thresholds, mixture.n_cuts, mixture.means, mixture.sds)
        return cls(mixture.log_weights, edges, mixture.correlations.flat())

    def zeros(self, weight_rows: int, rows: int) -> "Standard":
        """Return room for slopes."""
        return Standard(
            np.zeros((weight_rows, len(self.edges))),
            np.zeros((rows, *self.edges.shape)),
            np.zeros((rows, *self.correlations.shape)),
        )

    def pull(self, mixture: Mixture, slopes: "Standard") -> Slopes:
        """Return the slopes by the mixture that this is the standard form of."""
        by_mean, by_log_sd, by_threshold = pull_edges(slopes.edges, self.edges, mixture.n_cuts, mixture.sds)
        by_correlation = mixture.correlations.pull(slopes.correlations)
        return Slopes(slopes.log_weights, by_mean, by_log_sd, by_threshold, by_correlation)
