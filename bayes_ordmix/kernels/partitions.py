"""Agreement between two ways of putting persons into classes."""

import numpy as np
from scipy import sparse


def rand_index(first: np.ndarray, second: np.ndarray, frequencies: np.ndarray) -> float:
    """Return Hubert and Arabie's adjusted Rand index of two arrays of class numbers."""
    table = sparse.csr_array((frequencies, (first, second)))
    in_both, in_first, in_second, in_all = (
        float(np.sum(sizes * (sizes - 1)) / 2)
        for sizes in (table.data, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    if np.allclose([in_first, in_second], in_both, rtol=1e-12):
        return 1.0
    by_chance = in_first * in_second / in_all
    return (in_both - by_chance) / ((in_first + in_second) / 2 - by_chance)
