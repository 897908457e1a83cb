"""How class weights differ between persons. Draws have one more axis in front."""

from typing import NamedTuple

import numpy as np

from ..kernels.membership import logit_weights
from .markov import Markov


class Logit(NamedTuple):
    """Logits at the covariates' mean (K,), and their slopes on the design's columns (K, columns)."""

    intercepts: np.ndarray
    effects: np.ndarray

    def log_weights(self, covariates: np.ndarray) -> np.ndarray:
        return averaged(self.by_completion(covariates))

    def by_completion(self, covariates: np.ndarray) -> np.ndarray:
        """Return the log weights as (rows, completions, K)."""
        rows = np.ascontiguousarray(covariates).reshape(-1, self.effects.shape[1])
        return logit_weights(np.append(self.intercepts, self.effects), rows)[1].reshape(
            len(covariates), -1, len(self.effects)
        )


def averaged(log_weights: np.ndarray) -> np.ndarray:
    """Return the logarithm of the mean over completions."""
    return (
        log_weights[:, 0] if log_weights.shape[1] == 1 else np.log(np.exp(log_weights).mean(axis=1) + 1e-300)
    )


class Cells(NamedTuple):
    """The weights (K, cells) of sets of persons, such as schools. The only covariate is the cell's number."""

    weights: np.ndarray

    def log_weights(self, covariates: np.ndarray) -> np.ndarray:
        return np.log(self.weights.T)[covariates[:, 0].astype(np.intp)]


type Membership = Logit | Cells | Markov
