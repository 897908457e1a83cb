"""The full likelihood with zero correlations, which is exact."""

import numpy as np

from ..core.standard import Standard
from ..kernels import factor_ep, product
from ..kernels.lanes import WIDTH
from .base import CALL_SECONDS, KernelEngine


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


class MeasuredProductEngine(KernelEngine):
    """With continuous items, as a factor on which nothing loads. That needs no sweep, and is exact."""

    name = "full"

    def _run(self, at: Standard, frequencies: np.ndarray, out: Standard) -> np.ndarray:
        at, out = (each._replace(correlations=np.zeros((*each.edges.shape[:-1], 1))) for each in (at, out))
        return self._in_runs(factor_ep.mixture, at, frequencies, out, 0, self.patterns.spans)

    @property
    def seconds(self) -> float:
        return CALL_SECONDS + 8e-9 * self.structure.n_boxes * self.patterns.codes.size
