"""Undo label switching, by matching whole class profiles."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core.target import Target


def switched_labels(target: Target, reference: np.ndarray, draws: np.ndarray) -> dict[int, np.ndarray]:
    """Return, by row, the order in which a draw's classes match the reference's, unless it is their own."""
    structure, covariates = target.structure, target.patterns.covariates[:1]

    def profiles(free: np.ndarray) -> np.ndarray:
        mixture = target.parameterization.forward(free, covariates)[0]
        scale = np.sqrt(2 / structure.n_items)
        correlations = (scale * field.reshape(len(field), -1) for field in mixture.correlations)
        tilts = np.zeros((len(mixture.means), 0)) if mixture.tilts is None else mixture.tilts / 2
        return np.hstack(
            [
                tilts.reshape(len(tilts), -1),
                mixture.means,
                np.log(mixture.sds),
                np.sqrt(mixture.weights)[:, None],
                *correlations,
            ]
        )

    if structure.n_components == 1:
        return {}
    wanted = profiles(reference)
    orders = (linear_sum_assignment(wanted @ profiles(free).T, maximize=True)[1] for free in draws)
    return {row: order for row, order in enumerate(orders) if (np.diff(order) < 0).any()}
