"""A prior on correlation matrices that compiles quickly."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..core.correlations import as_matrices, count_pairs


def correlation_matrix(name: str, size: int, sigma: Any = 0.5, *, dims: str | None = None) -> Any:
    """Add normal variables to the current PyMC model, and return the correlation matrix they define.

    They fill a triangle below a unit diagonal, whose rows, scaled to length one, are the Cholesky factor.
    Unlike ``pm.LKJCorr`` this needs no loop in the graph, but it depends on the order of the variables.

    Parameters
    ----------
    name : str
    size : int
    sigma : float or scalar tensor
        Their standard deviation. Smaller values favour weaker correlations.
    dims : str, optional
        A dimension of the model, such as ``"component"``, to have a matrix for each of its labels.

    Returns
    -------
    TensorVariable of shape (size, size), or (labels, size, size)
    """
    if dims is None:
        below = pm.Normal(name, 0.0, sigma, shape=count_pairs(size))
    else:
        pm.modelcontext(None).add_coord(f"{name}_pair", range(count_pairs(size)))
        below = pm.Normal(name, 0.0, sigma, dims=(dims, f"{name}_pair"))
    if size == 1:
        return pt.ones((*below.shape[:-1], 1, 1))
    root = as_matrices(below, size) * np.tri(size)
    root /= pt.sqrt((root**2).sum(axis=-1, keepdims=True))
    return root @ root.mT
