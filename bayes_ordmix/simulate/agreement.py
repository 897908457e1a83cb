"""Agreement between an estimated and a true mixture, whose components come in any order."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from bayes_ordmix.errors import InputError
from bayes_ordmix.kernels.partitions import rand_index


def match_components(estimated_means: ArrayLike, true_means: ArrayLike) -> np.ndarray:
    """Order the estimated components so that their means have the least absolute error.

    Parameters
    ----------
    estimated_means, true_means : array_like
        Of one shape, components first.

    Returns
    -------
    ndarray of int
        ``order``, such that ``estimated_means[order]`` lines up with ``true_means``.
    """
    estimated, true = np.asarray(estimated_means, float), np.asarray(true_means, float)
    if estimated.shape != true.shape:
        raise InputError(
            f"The estimated means have shape {estimated.shape} and the true means {true.shape}. "
            "Match only fits with the true number of components."
        )
    errors = np.abs(true[:, None] - estimated[None]).reshape(len(true), len(true), -1).sum(axis=2)
    return linear_sum_assignment(errors)[1]


def adjusted_rand_index(first: ArrayLike, second: ArrayLike) -> float:
    """Hubert and Arabie's agreement of two partitions: 1 if they are the same, 0 by chance.

    Parameters
    ----------
    first, second : array_like
        A class label per person, of any type.
    """
    rows, columns = (np.unique(np.asarray(labels), return_inverse=True)[1] for labels in (first, second))
    if rows.shape != columns.shape:
        raise InputError(
            f"The partitions label {rows.size} and {columns.size} persons. Give the same persons."
        )
    return rand_index(rows.ravel(), columns.ravel(), np.ones(rows.size))
