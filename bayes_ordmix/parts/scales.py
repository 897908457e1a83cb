"""The classes' standard deviations: an item's factor times an occasion's."""

import numpy as np

from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from ..core.structure import Structure
from .part import Arrays, Block, Part, Symbols, contrasts
from .priors import Priors

_MOST_LOG_SD = 8.0


class Scales(Part):
    by_class = ("log_sds",)

    def __init__(self, structure: Structure, priors: Priors) -> None:
        n_components, n_items, n_occasions = structure.n_components, structure.n_items, structure.n_occasions
        self._shape = n_components, structure.n_variables
        self.shapes = {"log_sds": self._shape}
        scaled = (structure.n_cuts > 1) & structure.gaussian  # binary items show no scale
        items = np.tile(np.eye(n_items)[:, scaled], (n_occasions, 1))
        changing = scaled.any() and not structure.nominal  # an occasion's factor would act on those too
        occasions = contrasts(n_occasions).repeat(n_items, axis=0)[:, : n_occasions * changing]
        self.blocks = [
            Block("occasion_log_sds", "log_sds", np.ones((n_components, 1)), occasions, priors.log_sds)
        ]
        if structure.variances == "varying":
            self.blocks += [
                Block(f"{way}_log_sd_contrasts", "log_sds", contrasts(n_components), right, priors.log_sds)
                for way, right in (("item", items), ("occasion", occasions))
            ]
        self._ones = None if any(block.size for block in self.blocks) else np.ones(self._shape)

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> None:
        if self._ones is None:
            mixture.sds = np.exp(np.minimum(np.maximum(values, -_MOST_LOG_SD), _MOST_LOG_SD)).reshape(
                self._shape
            )
        else:
            mixture.sds = self._ones

    def backward(self, state: None, slopes: Slopes) -> np.ndarray:
        return slopes.log_sds.reshape(len(slopes.log_sds), -1)

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        mixture.sds = np.exp(arrays["log_sds"])

    def start(self, moments: Moments) -> Arrays:
        return {"log_sds": 0.5 * np.log(moments.variances)}
