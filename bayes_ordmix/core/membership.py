"""How class weights differ between persons. Draws have one more axis in front."""

from typing import NamedTuple

import numpy as np

from ..kernels.membership import logit_weights


class Logit(NamedTuple):
    """Logits at the covariates' mean (K,), and their slopes on the design's columns (K, columns)."""

    intercepts: np.ndarray
    effects: np.ndarray

    def log_weights(self, covariates: np.ndarray) -> np.ndarray:
        return logit_weights(np.append(self.intercepts, self.effects), np.ascontiguousarray(covariates))[1]


class Cells(NamedTuple):
    """The weights (K, cells) of sets of persons, such as schools. The only covariate is the cell's number."""

    weights: np.ndarray

    def log_weights(self, covariates: np.ndarray) -> np.ndarray:
        return np.log(self.weights.T)[covariates[:, 0].astype(np.intp)]


type Membership = Logit | Cells
