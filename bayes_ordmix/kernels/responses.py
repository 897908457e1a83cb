"""Simulated answers."""

import numpy as np

from .likelihoods import Components


def correlation_matrix(correlations: np.ndarray, size: int) -> np.ndarray:
    """Return the matrix with this strict lower triangle; the identity if it is empty."""
    matrix = np.eye(size)
    if correlations.size:
        triangle = np.tril_indices(size, -1)
        matrix[triangle] = matrix.T[triangle] = correlations
    return matrix


def draw_codes(at: Components, like: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw answers from the mixture, in the shape of the codes `like` and with the same gaps."""
    classes = (rng.random((len(like), 1)) > np.exp(at.log_weights).cumsum(axis=1)[:, :-1]).sum(axis=1)
    codes = np.empty(like.shape, np.int8)
    for k, (edges, correlations) in enumerate(zip(at.edges, at.correlations, strict=True)):
        values, axes = np.linalg.eigh(correlation_matrix(correlations, like.shape[1]))
        latent = rng.standard_normal(((classes == k).sum(), len(values))) @ (axes * np.sqrt(values.clip(0))).T
        codes[classes == k] = (latent[:, :, None] > edges[:, 1:-1]).sum(axis=2)
    codes[like < 0] = -1
    return codes
