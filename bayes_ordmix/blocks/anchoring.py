"""Start a PyMC model's chains at a mode, and keep the samplers' jitter from leaving it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.graph import graph_replace

from ..inference.calibration import Stretch
from ..ops import split


class Scaled(Transform):
    """Another transform, or none, measured from `centre` in units of `scale`."""

    name = "scaled"

    def __init__(self, inner: Transform | None, centre: np.ndarray, scale: np.ndarray) -> None:
        self.inner, self.centre, self.scale = inner, centre, scale

    def unscaled(self, value: Any) -> Any:
        return self.centre + self.scale * value

    def forward(self, value: Any, *inputs: Any) -> Any:
        return ((self.inner.forward(value, *inputs) if self.inner else value) - self.centre) / self.scale

    def backward(self, value: Any, *inputs: Any) -> Any:
        return self.inner.backward(self.unscaled(value), *inputs) if self.inner else self.unscaled(value)

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        """Up to a constant, that of the scale."""
        return self.inner.log_jac_det(self.unscaled(value), *inputs) if self.inner else pt.zeros_like(value)


def shrinkage(stretch: Stretch) -> np.ndarray:
    """Return the matrix that takes a calibrated draw's offset from the centre to the raw draw's."""
    return stretch.axes / stretch.factors @ np.linalg.inv(stretch.axes)


def anchor(model: pm.Model, stretch: Stretch, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    """Put the initial values at the centre, and let the sampler move in conditional standard deviations.

    Samplers jitter their start by ±1, which on the parameters' own scale reaches other modes.
    `shapes` are those of the unconstrained variables, which are returned as tensors of the new ones.
    """
    scales = 1 / np.linalg.norm(np.linalg.inv(stretch.axes * stretch.factors), axis=0)
    variables, centres = model.free_RVs, split(stretch.centre, shapes)
    at_centre = {
        model.rvs_to_values[rv]: pt.as_tensor(own) for rv, own in zip(variables, centres, strict=True)
    }
    natural = graph_replace(model.replace_rvs_by_values(variables), at_centre)
    starts = pytensor.function([], natural, mode="FAST_COMPILE")()
    unconstrained = []
    for rv, start, centre, scale in zip(variables, starts, centres, split(scales, shapes), strict=True):
        transform = Scaled(model.rvs_to_transforms[rv], centre, scale)
        del model.values_to_rvs[model.rvs_to_values[rv]]
        value = model.create_value_var(rv, default_transform=None, transform=transform)
        model.set_initval(rv, start)
        unconstrained.append(transform.unscaled(value))
    return unconstrained
