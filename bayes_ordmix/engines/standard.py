"""A mixture as the kernels take it: each component on its own standard scale."""

from typing import NamedTuple

import numpy as np

from ..core.correlations import Factored
from ..core.mixture import Mixture, Slopes
from ..kernels.edges import pull_edges, standard_edges
from ..kernels.style import SHARES, pull_styled, styled_edges

_LOG_SHARES = np.log(SHARES)
_NOTHING = np.zeros(0)


class Standard(NamedTuple):
    """The arrays that `bayes_ordmix.kernels` describes, or rows of slopes by them.

    A component is a class or, with a response style, a class at one of the style's nodes. Correlations
    without columns mean that all are zero; with a third axis they are loadings.
    """

    log_weights: np.ndarray
    edges: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, mixture: Mixture, loadings: bool = False) -> "Standard":
        edges, pairs = (
            _class_edges(mixture),
            mixture.correlations[0] if loadings else mixture.correlations.flat(),
        )
        if mixture.style is None:
            return cls(mixture.log_weights, edges, pairs)
        log_weights = (mixture.log_weights[..., None] + _LOG_SHARES).reshape(len(mixture.log_weights), -1)
        return cls(
            log_weights, styled_edges(edges, mixture.n_cuts, mixture.style), pairs.repeat(len(SHARES), axis=0)
        )

    def zeros(self, weight_rows: int, rows: int) -> "Standard":
        """Return room for slopes."""
        return Standard(
            np.zeros((weight_rows, len(self.edges))),
            np.zeros((rows, *self.edges.shape)),
            np.zeros((rows, *self.correlations.shape)),
        )

    def pull(self, mixture: Mixture, slopes: "Standard") -> Slopes:
        """Return the slopes by the mixture that this is the standard form of."""
        (by_weight, by_edge, by_pair), edges, by_style = slopes, self.edges, _NOTHING
        if mixture.style is not None:
            edges, by_weight, by_pair = (
                _class_edges(mixture),
                by_class(mixture, by_weight),
                by_class(mixture, by_pair),
            )
            by_edge, by_style = pull_styled(by_edge, edges, mixture.n_cuts, mixture.style)
        by_mean, by_log_sd, by_threshold = pull_edges(by_edge, edges, mixture.n_cuts, mixture.sds)
        by_correlation = (
            Factored(by_pair, _NOTHING, _NOTHING) if by_pair.ndim > 3 else mixture.correlations.pull(by_pair)
        )
        return Slopes(by_weight, by_mean, by_log_sd, by_threshold, by_correlation, by_style)


def _class_edges(mixture: Mixture) -> np.ndarray:
    return standard_edges(mixture.thresholds, mixture.n_cuts, mixture.means, mixture.sds)


def by_class(mixture: Mixture, rows: np.ndarray) -> np.ndarray:
    """Add up, along the second axis, the components of each class."""
    if mixture.style is None:
        return rows
    low, middle, high = (rows[:, node :: len(SHARES)] for node in range(len(SHARES)))
    return low + middle + high
