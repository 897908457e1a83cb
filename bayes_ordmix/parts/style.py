"""A response style: how far persons differ in their liking for extreme answers, and for high ones."""

import numpy as np

from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from .part import Arrays, Block, Part, Symbols
from .priors import Priors

TYPICAL_STYLE = np.array([0.25, 0.0])  # zero is a stationary point, as the style's sign does not matter


class ResponseStyle(Part):
    marginal = False  # the thresholds' coordinates are the margins of a person with no style

    def __init__(self, priors: Priors) -> None:
        self.shapes = {"style": (2,)}
        self.blocks = [Block("signed_style", "style", np.ones((1, 1)), 2, priors.style)]

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> None:
        mixture.style = values

    def backward(self, state: None, slopes: Slopes) -> np.ndarray:
        return slopes.style

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        mixture.style = arrays["style"]

    def start(self, moments: Moments) -> Arrays:
        return {"style": TYPICAL_STYLE}

    def adopted(self, arrays: Arrays) -> Arrays:
        return arrays | {"style": np.copysign(1.0, arrays["style"][0]) * arrays["style"]}
