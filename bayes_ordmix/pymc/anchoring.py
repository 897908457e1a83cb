"""Let a PyMC model's chains move in small units around a mode, so that their jitter does not leave it."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from .ops import split


class Scaled(Transform):
    """Another transform, or none, measured from `centre` in units of `scale`."""

    name = "scaled"

    def __init__(self, inner: Transform | None, centre: np.ndarray, scale: np.ndarray) -> None:
        self.inner, self.centre, self.scale = inner, centre, scale

    def scaled(self, unconstrained: Any) -> Any:
        return (unconstrained - self.centre) / self.scale

    def unscaled(self, value: Any) -> Any:
        return self.centre + self.scale * value

    def forward(self, value: Any, *inputs: Any) -> Any:
        return self.scaled(self.inner.forward(value, *inputs) if self.inner else value)

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.inner.backward(self.unscaled(value), *inputs) if self.inner else self.unscaled(value)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        """Up to a constant, that of the scale."""
        return self.inner.log_jac_det(self.unscaled(value), *inputs) if self.inner else pt.zeros_like(value)


def rescale(
    model: pm.Model, centre: np.ndarray, whitening: np.ndarray, shapes: list[tuple[int, ...]]
) -> list[Any]:
    """Measure the unconstrained values, of these shapes, from the centre and in conditional SDs.

    Samplers jitter their start by ±1, which on the parameters' own scale reaches other modes.
    Return the values on that scale, as tensors of the new ones.
    """
    scales, unconstrained = 1 / np.linalg.norm(np.linalg.inv(whitening), axis=0), []
    for rv, middle, scale in zip(model.free_RVs, split(centre, shapes), split(scales, shapes), strict=True):
        transform = Scaled(model.rvs_to_transforms[rv], middle, scale)
        del model.values_to_rvs[model.rvs_to_values[rv]]
        unconstrained.append(
            transform.unscaled(model.create_value_var(rv, default_transform=None, transform=transform))
        )
    return unconstrained
