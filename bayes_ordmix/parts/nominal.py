"""Each class's own probabilities for the categories of nominal items."""

import numpy as np
from scipy.linalg import block_diag

from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments
from ..core.structure import Structure
from .part import Arrays, Block, Part, Symbols, contrasts
from .priors import Priors


class Tilts(Part):
    """Contrasts over classes and over categories. The items' thresholds give what the classes share."""

    by_class, marginal = ("tilts",), False

    def __init__(self, structure: Structure, priors: Priors) -> None:
        self.structure, self._shape = structure, structure.tilts_shape
        self.shapes = {"tilts": self._shape}
        sizes = [structure.n_categories[item] for item in structure.nominal]
        within = block_diag(
            *(np.pad(contrasts(size), ((0, self._shape[2] - size), (0, 0))) for size in sizes)
        )
        self.blocks = [Block("nominal_contrasts", "tilts", contrasts(self._shape[0]), within, priors.nominal)]

    def forward(self, values: np.ndarray, mixture: Mixture, covariates: np.ndarray) -> None:
        mixture.tilts = values.reshape(self._shape)

    def backward(self, state: None, slopes: Slopes) -> np.ndarray:
        return slopes.tilts.reshape(len(slopes.tilts), -1)

    def express(self, arrays: Arrays, mixture: Mixture, symbols: Symbols) -> None:
        mixture.tilts = arrays["tilts"]

    def start(self, moments: Moments) -> Arrays:
        codes = moments.patterns.codes.reshape(len(moments.members), -1, self.structure.n_items)
        chosen = (codes[..., self.structure.nominal, None] == np.arange(self._shape[2])).sum(axis=1)
        return {"tilts": np.log(np.tensordot(moments.members.T, chosen, 1) + 1.0)}
