"""A bounded share of the persons, for checks and plots whose cost would grow with the sample."""

import numpy as np

from ..data import OrdinalData


def subsample(data: OrdinalData, most: int) -> tuple[np.ndarray, OrdinalData]:
    """Return the positions and the data of all rows or, if there are more, of `most` random persons."""
    if len(data.codes) <= most:
        return np.arange(len(data.codes)), data
    persons = np.random.default_rng(0).choice(data.n_persons, most, replace=False)
    rows, counts = np.unique(np.searchsorted(data.counts.cumsum(), persons, "right"), return_counts=True)
    return rows, data.take(rows, counts)
