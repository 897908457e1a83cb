"""Undo label switching, by matching whole class profiles."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..model.layout import Layout


def _profiles(layout: Layout, free: np.ndarray) -> np.ndarray:
    state = layout.forward(free, np.zeros((1, layout.n_covariates)))[1]
    n_components = len(state.weights)
    correlations = state.item_correlations.reshape(n_components, -1) / np.sqrt(layout.structure.n_items)
    parts = state.means, np.log(state.sds), np.sqrt(state.weights), correlations
    return np.hstack([part.reshape(n_components, -1) for part in parts])


def relabel(layout: Layout, reference: np.ndarray, draws: np.ndarray) -> dict[int, np.ndarray]:
    """Return, by row, the draws whose components match the reference's better in another order."""
    changed: dict[int, np.ndarray] = {}
    if layout.structure.n_components > 1:
        wanted = _profiles(layout, reference)
        for row, free in enumerate(draws):
            order = linear_sum_assignment(wanted @ _profiles(layout, free).T, maximize=True)[1]
            if (np.diff(order) < 0).any():
                changed[row] = layout.permute(free, order)
    return changed
