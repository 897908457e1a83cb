"""Class weights, by a multinomial logit on any covariates."""

from typing import Any

import numpy as np

from ..core.membership import Logit
from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from ..core.patterns import NO_COVARIATES
from ..kernels.membership import logit_weights, pull_logits
from .part import Arrays, Block, Part, Symbols, contrasts
from .priors import Priors


class LogitMembership(Part):
    by_class = ("logits", "effects")

    def __init__(self, n_components: int, n_covariates: int, priors: Priors) -> None:
        self.n_components, self.n_covariates, between = n_components, n_covariates, contrasts(n_components)
        self.shapes = {"logits": (n_components,), "effects": (n_components, n_covariates)}
        self.blocks = [
            Block("weight_contrasts", "logits", between, 1, priors.weights),
            Block("effect_contrasts", "effects", between, n_covariates, priors.covariate_effects),
        ]
        self._typical = np.zeros((1, n_covariates))

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> Any:
        if self.n_covariates:
            size = self.n_components
            mixture.membership = Logit(values[:size], values[size:].reshape(size, -1))
            covariates = covariates if covariates.size else self._typical
        else:
            covariates = NO_COVARIATES
        mixture.weights, mixture.log_weights = logit_weights(values, covariates)
        return mixture.log_weights, covariates

    def backward(self, state: Any, slopes: Slopes) -> np.ndarray:
        return pull_logits(slopes.log_weights, slopes.logits, *state)

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        mixture.weights = symbols.softmax(arrays["logits"])
        if self.n_covariates:
            mixture.membership = Logit(arrays["logits"], arrays["effects"])
            mixture.log_weights = np.log(
                symbols.softmax(arrays["logits"] + symbols.covariates @ arrays["effects"].T)
            )

    def start(self, moments: Moments) -> Arrays:
        sizes = moments.members.sum(axis=0)
        return {"logits": np.log(sizes + 0.02 * sizes.mean())}
