"""The full likelihood with zero correlations, which is exact."""

import numpy as np

from ..kernels import product
from ..kernels.lanes import WIDTH
from .base import CALL_SECONDS, KernelEngine
from .standard import Standard


class ProductEngine(KernelEngine):
    name = "full"

    def _run(self, at: Standard, frequencies: np.ndarray, out: Standard) -> np.ndarray:
        values = np.empty(len(frequencies))
        product.mixture(self.patterns.codes, frequencies, at.log_weights, at.edges, values, *out[:2])
        return values

    @property
    def seconds(self) -> float:
        blocks = -(-self.structure.n_boxes // WIDTH)
        return CALL_SECONDS + len(self.patterns.codes) * blocks * (1e-8 + 1e-9 * self.structure.n_variables)
