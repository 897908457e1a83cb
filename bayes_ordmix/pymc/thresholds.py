"""Sorted normal draws, item after item along one flat dimension."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from scipy.special import gammaln, ndtri

from ..data import OrdinalData
from ..results.reported import threshold_labels


class OrderedWithinItems(Transform):
    """Each item's first value, then the logarithms of its gaps."""

    name = "ordered"

    def __init__(self, n_cuts: np.ndarray) -> None:
        self.real = np.arange(n_cuts.max()) < n_cuts[:, None]
        self.rank = np.nonzero(self.real)[1]
        self.later = np.flatnonzero(self.rank)

    def as_rows(self, flat: Any) -> Any:
        """Return a row per item; short rows end in copies of their last value."""
        return flat[np.cumsum(self.real).reshape(self.real.shape) - 1]

    def as_flat(self, rows: Any) -> Any:
        return rows.ravel()[np.flatnonzero(self.real)]

    def gaps(self, value: Any) -> Any:
        return value[self.later] - value[self.later - 1]

    def forward(self, value: Any, *inputs: Any) -> Any:
        return value[self.later].set(pt.log(self.gaps(value)))

    def backward(self, value: Any, *inputs: Any) -> Any:
        steps = pt.where(self.rank > 0, pt.exp(value), value)
        return self.as_flat(self.as_rows(steps).cumsum(axis=1))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return (value * (self.rank > 0)).sum()


def sorted_normals(
    name: str, cuts: np.ndarray, sigma: Any, dims: str, start: np.ndarray | None = None
) -> Any:
    """Add a variable with this many sorted N(0, sigma²) values for each item. Chains begin at `start`."""
    order = OrderedWithinItems(cuts)

    def draw(scale: Any, size: Any) -> Any:
        rows = order.as_rows(pm.Normal.dist(0, scale))
        return order.as_flat(pt.sort(pt.where(order.real, rows, np.inf), axis=1))

    def logp(value: Any, scale: Any) -> Any:
        density = pm.logp(pm.Normal.dist(0, scale), value).sum() + gammaln(cuts + 1).sum()
        return pt.where(pt.all(order.gaps(value) >= 0), density, -np.inf)

    def support_point(rv: Any, size: Any, scale: Any) -> Any:
        return (
            pt.as_tensor(start)
            if start is not None
            else scale * ndtri((order.rank + 1) / np.repeat(cuts + 1, cuts))
        )

    return pm.CustomDist(
        name,
        pt.full(len(order.rank), sigma, dtype="float64"),
        dist=draw,
        logp=logp,
        support_point=support_point,
        signature="(n)->(n)",
        class_name="SortedNormal",
        default_transform=order,
        dims=dims,
    )


def ordered_thresholds(name: str, data: OrdinalData, sigma: Any = 1.0, *, dims: str = "threshold") -> Any:
    """Add the items' thresholds to the current PyMC model, each item's as sorted normal draws.

    The order holds under ``pm.sample_prior_predictive`` too. Occasions share their thresholds.

    Parameters
    ----------
    name : str
    data : OrdinalData
    sigma : float or scalar tensor
        The standard deviation of the draws. If it is that of the latent variable, all sets of category
        frequencies are equally likely.
    dims : str
        The dimension to add: item after item, labelled like ``"sleep: never|sometimes"``.

    Returns
    -------
    TensorVariable
    """
    pm.modelcontext(None).add_coord(dims, threshold_labels(data.items, data))
    return sorted_normals(name, data.n_categories - 1, sigma, dims)
