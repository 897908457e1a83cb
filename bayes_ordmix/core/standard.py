"""A mixture as the kernels take it: each component on its own standard scale."""

from typing import NamedTuple

import numpy as np

from ..kernels.edges import pull_edges, standard_edges
from ..kernels.normal import FAR
from ..kernels.style import SHARES, pull_styled, styled_edges
from .correlations import Factored
from .mixture import N_TRAIT_NODES, Mixture, Slopes
from .nominal import pull_tilted, tilted_edges

# A stable trait is normal on an even grid, which is finer at the centre than Gauss and Hermite's.
_GRID = np.linspace(-3.0, 3.0, N_TRAIT_NODES)
_TRAIT_SHARES = np.exp(-0.5 * _GRID**2) / np.exp(-0.5 * _GRID**2).sum()
TRAIT_NODES = _GRID / np.sqrt(_TRAIT_SHARES @ _GRID**2)
_NODE_SHARES = {
    (styled, traited): np.outer(SHARES if styled else 1.0, _TRAIT_SHARES if traited else 1.0).ravel()
    for styled in (False, True)
    for traited in (False, True)
}
_NOTHING = np.zeros(0)


class Standard(NamedTuple):
    """The arrays that `bayes_ordmix.kernels` describes, or rows of slopes by them.

    A component is a class at one node of any response style, and of any stable trait. Correlations
    without columns mean that all are zero; with a third axis they are loadings.
    """

    log_weights: np.ndarray
    edges: np.ndarray
    correlations: np.ndarray

    @classmethod
    def of(cls, mixture: Mixture, loadings: bool = False) -> Standard:
        edges = _class_edges(mixture)
        pairs = mixture.correlations[0] if loadings else _linked(mixture, mixture.correlations.flat())
        if len(shares := node_shares(mixture)) == 1:
            return cls(mixture.log_weights, edges, pairs)
        if mixture.style is not None:
            edges = styled_edges(edges, _styled_cuts(mixture), mixture.style)
        if mixture.trait is not None:
            shifts = np.outer(TRAIT_NODES, mixture.trait)[..., None] * (np.abs(edges) < FAR)[:, None]
            edges = (edges[:, None] - shifts).reshape(-1, *edges.shape[1:])
        log_weights = (mixture.log_weights[..., None] + np.log(shares)).reshape(len(mixture.log_weights), -1)
        return cls(log_weights, edges, pairs.repeat(len(shares), axis=0))

    def zeros(self, weight_rows: int, rows: int) -> Standard:
        """Return room for slopes."""
        return Standard(
            np.zeros((weight_rows, len(self.edges))),
            np.zeros((rows, *self.edges.shape)),
            np.zeros((rows, *self.correlations.shape)),
        )

    def pull(self, mixture: Mixture, slopes: Standard) -> Slopes:
        """Return the slopes by the mixture that this is the standard form of."""
        (by_weight, by_edge, by_pair), edges, by_style, by_tilt = slopes, self.edges, _NOTHING, _NOTHING
        by_trait = _NOTHING
        if len(node_shares(mixture)) > 1:
            edges, by_weight, by_pair = (
                _class_edges(mixture),
                by_class(mixture, by_weight),
                by_class(mixture, by_pair),
            )
        if mixture.trait is not None:
            by_node = by_edge.reshape(len(by_edge), -1, N_TRAIT_NODES, *by_edge.shape[2:])
            by_edge, by_trait = by_node.sum(axis=2), -np.einsum("rknie,n->ri", by_node, TRAIT_NODES)
        if mixture.style is not None:
            by_edge, by_style = pull_styled(by_edge, edges, _styled_cuts(mixture), mixture.style)
        if mixture.tilts is not None and mixture.kinds:
            edges, nominal = _class_edges(mixture, tilted=False), mixture.kinds.nominal
            by_edge[:, :, nominal], by_tilt = pull_tilted(
                by_edge[:, :, nominal], edges[:, nominal], mixture.tilts[:, None]
            )
            by_tilt = by_tilt.sum(axis=2)
        by_mean, by_log_sd, by_threshold = pull_edges(by_edge, edges, mixture.n_cuts, mixture.sds)
        by_correlation = (
            Factored(by_pair, _NOTHING, _NOTHING)
            if by_pair.ndim > 3
            else mixture.correlations.pull(_linked(mixture, by_pair))
        )
        return Slopes(
            by_weight, by_mean, by_log_sd, by_threshold, by_correlation, by_style, by_tilt, by_trait
        )


def _class_edges(mixture: Mixture, tilted: bool = True) -> np.ndarray:
    edges = standard_edges(mixture.thresholds, mixture.n_cuts, mixture.means, mixture.sds)
    if tilted and mixture.tilts is not None and mixture.kinds:
        edges[:, mixture.kinds.nominal] = tilted_edges(
            edges[:, mixture.kinds.nominal], mixture.tilts[:, None]
        )
    return edges


def _styled_cuts(mixture: Mixture) -> np.ndarray:
    return mixture.kinds.styled_cuts if mixture.kinds else mixture.n_cuts


def _linked(mixture: Mixture, pairs: np.ndarray) -> np.ndarray:
    linked = mixture.kinds.linked if mixture.kinds and pairs.size else None
    return pairs if linked is None else pairs * linked


def by_class(mixture: Mixture, rows: np.ndarray) -> np.ndarray:
    """Add up, along the second axis, the components of each class."""
    if (size := len(node_shares(mixture))) == 1:
        return rows
    return sum((rows[:, node::size] for node in range(1, size)), rows[:, ::size])


def node_shares(mixture: Mixture) -> np.ndarray:
    """Return the share of each of a class's components."""
    return _NODE_SHARES[mixture.style is not None, mixture.trait is not None]


def style_shares(by_node: np.ndarray) -> np.ndarray:
    """Add rows of probabilities of those components up by the node of the style."""
    return by_node.reshape(len(by_node), len(SHARES), -1).sum(axis=2)
