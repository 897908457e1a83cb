"""A fitted Gaussian mixture, and the two ways to evaluate persons under it."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from ..data import OrdinalData
from .continuous import ContinuousData
from .em import log_joint


class GaussianMixture(NamedTuple):
    """Weights (K,), means (K, P) and covariances (K, P, P), on the scale of the data."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def from_centred(
        cls, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray, centre: np.ndarray
    ) -> GaussianMixture:
        """Convert what EM works on, and put the components in order of falling weight."""
        order = np.argsort(-weights, kind="stable")
        covariances = np.broadcast_to(covariances, (len(weights), *covariances.shape[1:]))
        return cls(weights[order], means[order] + centre, covariances[order])

    def responsibilities(self, data: OrdinalData | ContinuousData) -> np.ndarray:
        """Class probabilities from the Gaussian densities, as EM's own E-step gives them."""
        return softmax(log_joint(data.values(), *self), axis=1)

    def scores(
        self, data: OrdinalData | ContinuousData, cores: int | None = None, corrected: bool = True
    ) -> np.ndarray:
        """The log probability of each row's answers, by EP alone unless `corrected`; or a log density."""
        if isinstance(data, ContinuousData):
            return logsumexp(log_joint(data.values(), *self), axis=1)
        from ..engines.boxes import Boxes

        scales = list(data._scales.values()) * data.n_occasions
        edges = [np.array(scale.anchors or (scale.values[:-1] + scale.values[1:]) / 2) for scale in scales]
        boxes = Boxes(data.codes, edges, self.means, self.covariances, data.spans)
        return boxes.mixed(self.weights, cores, corrected)
