"""Simulated answers."""

import numpy as np

from ..kernels.edges import standard_edges
from .correlations import as_matrices
from .mixture import Mixture


def draw_codes(mixture: Mixture, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw answers from the mixture, in the shape of the codes `like` and with the same gaps."""
    classes = (rng.random((len(like), 1)) > np.exp(mixture.log_weights).cumsum(axis=1)[:, :-1]).sum(axis=1)
    edges = standard_edges(mixture.thresholds, mixture.n_cuts, mixture.means, mixture.sds)
    codes = np.empty(like.shape, np.int8)
    for k, correlations in enumerate(as_matrices(mixture.correlations.flat(), like.shape[1])):
        values, axes = np.linalg.eigh(correlations)
        latent = rng.standard_normal(((classes == k).sum(), len(values))) @ (axes * np.sqrt(values.clip(0))).T
        codes[classes == k] = sum((latent > cuts).view(np.int8) for cuts in edges[k, :, 1:-1].T)
    codes[like < 0] = -1
    return codes
