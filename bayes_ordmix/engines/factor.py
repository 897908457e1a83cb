"""The full likelihood of items that correlate through factors, at a cost that is linear in the items."""

from typing import Any

import numpy as np

from ..core.mixture import Mixture
from ..core.standard import Standard
from ..kernels import factor_ep, one_factor
from .base import CALL_SECONDS, KernelEngine
from .dense import DenseEngine


class OneFactorEngine(KernelEngine):
    """Quadrature, which needs no correction."""

    name = "full"

    def _standard(self, mixture: Mixture) -> Standard:
        return Standard.of(mixture, loadings=True)

    def _run(self, at: Standard, frequencies: np.ndarray, out: Standard) -> np.ndarray:
        at, out = (each._replace(correlations=each.correlations[..., 0]) for each in (at, out))
        return self._in_runs(one_factor.mixture, at, frequencies, out)

    @property
    def seconds(self) -> float:
        size, n_patterns = self.structure.n_variables, len(self.patterns.codes)
        return CALL_SECONDS + self.structure.n_boxes * (n_patterns + 200) * (3e-8 + 4e-9 * size)


class FactorEngine(DenseEngine):
    """EP over the factors. It has the fixed point, and so the error, of EP over the items."""

    _kernel = staticmethod(factor_ep.mixture)

    def _standard(self, mixture: Mixture) -> Standard:
        return Standard.of(mixture, loadings=True)

    def _box_seconds(self, answered: np.ndarray) -> Any:
        return (
            (1 + bool(self.structure.continuous))
            * self.structure.n_variables
            * (1.2e-8 + 2e-10 * self.structure.n_factors**2)
        )
