"""A prior on correlation matrices that compiles quickly."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def correlation_matrix(name: str, size: int, sigma: Any = 0.5) -> Any:
    """Add normal variables to the current PyMC model, and return the correlation matrix they define.

    They fill a triangle below a unit diagonal, whose rows, scaled to length one, are the Cholesky factor.
    Unlike ``pm.LKJCorr`` this needs no loop in the graph, but it depends on the order of the variables.

    Parameters
    ----------
    name : str
    size : int
    sigma : float or scalar tensor
        Their standard deviation. Smaller values favour weaker correlations.

    Returns
    -------
    TensorVariable of shape (size, size)
    """
    below = pm.Normal(name, 0.0, sigma, shape=size * (size - 1) // 2)
    root = pt.as_tensor(np.eye(size))[np.tril_indices(size, -1)].set(below)
    root /= pt.sqrt((root**2).sum(axis=1, keepdims=True))
    return root @ root.T
