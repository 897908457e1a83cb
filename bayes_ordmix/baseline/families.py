"""Covariance families, under mclust's names."""

from dataclasses import dataclass

import numpy as np

from ..kernels.em import DIAGONAL, FULL, SPHERICAL


@dataclass(frozen=True)
class Family:
    """The shape of the covariance matrices, and whether components share one."""

    name: str
    shape: int
    pooled: bool

    def n_matrices(self, n_components: int) -> int:
        return 1 if self.pooled else n_components

    def n_parameters(self, n_components: int, n_variables: int) -> int:
        per_matrix = {SPHERICAL: 1, DIAGONAL: n_variables, FULL: n_variables * (n_variables + 1) // 2}
        return n_components * (1 + n_variables) - 1 + self.n_matrices(n_components) * per_matrix[self.shape]

    def varying_entries(self, n_variables: int) -> np.ndarray:
        """The (row, column) of each entry of the precision's triangle that differs between components."""
        if self.pooled:
            return np.empty((0, 2), np.int64)
        entries = np.tri(n_variables) if self.shape == FULL else np.eye(n_variables)
        return np.ascontiguousarray(np.argwhere(entries))

    def variances(self, variances: np.ndarray) -> np.ndarray:
        """The nearest diagonal that the family allows."""
        return np.full_like(variances, variances.mean()) if self.shape == SPHERICAL else variances


FAMILIES = {
    family.name: family
    for family in (
        Family("EII", SPHERICAL, pooled=True),
        Family("VII", SPHERICAL, pooled=False),
        Family("EEI", DIAGONAL, pooled=True),
        Family("VVI", DIAGONAL, pooled=False),
        Family("EEE", FULL, pooled=True),
        Family("VVV", FULL, pooled=False),
    )
}
