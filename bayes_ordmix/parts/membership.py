"""Class weights, by a multinomial logit on any covariates."""

from typing import Any

import numpy as np

from ..core.membership import Logit, averaged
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
        rows = covariates.reshape(-1, self.n_covariates) if self.n_covariates else covariates
        mixture.weights, by_row = logit_weights(values, rows)
        completions = len(rows) // len(covariates)
        mixture.log_weights = (
            by_row if completions == 1 else averaged(by_row.reshape(len(covariates), completions, -1))
        )
        return by_row, rows, mixture.log_weights

    def backward(self, state: Any, slopes: Slopes) -> np.ndarray:
        by_row, rows, log_weights = state
        if (completions := len(rows) // len(log_weights)) == 1:
            return pull_logits(slopes.log_weights, slopes.logits, by_row, rows)
        shares = np.exp(by_row - log_weights.repeat(completions, axis=0)) / completions
        by_weight = shares * slopes.log_weights.repeat(completions, axis=0)
        if len(slopes.logits) == 1:
            return pull_logits(by_weight, slopes.logits, by_row, rows)
        each = pull_logits(by_weight, slopes.logits.repeat(completions, axis=0) / completions, by_row, rows)
        return each.reshape(len(log_weights), completions, -1).sum(axis=1)

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        mixture.weights = symbols.softmax(arrays["logits"])
        if self.n_covariates:
            mixture.membership = Logit(arrays["logits"], arrays["effects"])
            rows = symbols.covariates.reshape(-1, self.n_covariates)
            weights = symbols.softmax(arrays["logits"] + rows @ arrays["effects"].T)
            mixture.log_weights = np.log(
                weights.reshape((len(symbols.covariates), -1, self.n_components)).mean(axis=1)
            )

    def start(self, moments: Moments) -> Arrays:
        sizes = moments.members.sum(axis=0)
        return {"logits": np.log(sizes + 0.02 * sizes.mean())}
