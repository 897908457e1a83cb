"""Simulated answers."""

import numpy as np

from ..kernels.edges import standard_edges
from ..kernels.style import SHARES, styled_edges
from .correlations import as_matrices
from .mixture import Mixture


def draw_codes(mixture: Mixture, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw answers from the mixture, in the shape of the codes `like` and with the same gaps."""
    classes = (rng.random((len(like), 1)) > np.exp(mixture.log_weights).cumsum(axis=1)[:, :-1]).sum(axis=1)
    edges = standard_edges(mixture.thresholds, mixture.n_cuts, mixture.means, mixture.sds)
    nodes = np.zeros(len(like), int)
    if mixture.style is not None:
        edges = styled_edges(edges, mixture.n_cuts, mixture.style)
        nodes = rng.choice(len(SHARES), len(like), p=SHARES)
    edges = edges.reshape(len(mixture.weights), -1, *edges.shape[1:])
    codes = np.empty(like.shape, np.int8)
    for k, correlations in enumerate(as_matrices(mixture.correlations.flat(), like.shape[1])):
        values, axes = np.linalg.eigh(correlations)
        latent = rng.standard_normal(((classes == k).sum(), len(values))) @ (axes * np.sqrt(values.clip(0))).T
        node = nodes[classes == k] if len(edges[k]) > 1 else 0
        codes[classes == k] = sum(
            (latent > cuts[node]).view(np.int8) for cuts in np.moveaxis(edges[k], 2, 0)[1:-1]
        )
    codes[like < 0] = -1
    return codes
