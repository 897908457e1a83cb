"""The two likelihoods as PyMC potentials of weights, means, covariances and thresholds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.pytensorf import constant_fold

from ..data import OrdinalData
from ..errors import InputError
from ..kernels.boxes import padded_edges, standardize_edges
from ..kernels.likelihoods import Components
from ..model.layout import Layout
from ..model.sample import Sample, row_frequencies
from ..model.structure import Structure
from ..model.target import Target, make_likelihood
from ..ops import LogDensity, join, split


class NaturalLayout(Layout):
    """A layout with no prior, whose vector is the weights, means, covariances and thresholds themselves."""

    def __init__(self, structure: Structure) -> None:
        self.structure, self.flat = structure, True
        n_components, size = structure.n_components, structure.n_variables
        cuts = np.array(structure.n_categories) - 1
        self.parts = [(n_components,), (n_components, size), (n_components, size, size), (int(cuts.sum()),)]
        self.size = sum(int(np.prod(shape)) for shape in self.parts)
        self._n_cuts = cuts
        self._real = np.arange(cuts.max()) < cuts[:, None]
        self._later = np.flatnonzero(np.nonzero(self._real)[1])
        self._pairs = np.tril_indices(size, -1)

    def allows(self, free: np.ndarray) -> bool:
        """Whether this is a mixture: positive weights, definite covariances and ordered thresholds."""
        weights, _, covariances, thresholds = split(free, self.parts)
        return bool(
            np.isfinite(free).all()
            and weights.min() > 0
            and (thresholds[self._later] >= thresholds[self._later - 1]).all()
            and np.linalg.eigvalsh(covariances).min() > 0
        )

    def forward(self, free: np.ndarray, covariates: Any = None) -> tuple[Components, Any]:
        weights, means, covariances, thresholds = split(free, self.parts)
        by_variable = np.tile(padded_edges(thresholds, self._n_cuts), (self.structure.n_occasions, 1))
        edges, correlations = standardize_edges(by_variable, means, covariances)
        if not self.structure.correlated:
            correlations = np.zeros((len(weights), 0))
        elif not correlations.size:  # correlations that happen to be zero still have slopes
            correlations = np.zeros((len(weights), len(self._pairs[0])))
        sds = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))
        return Components(np.log(weights / weights.sum())[None], edges, correlations), (weights, sds)

    def backward(
        self, by_free: np.ndarray, covariates: np.ndarray, at: Components, state: Any, slopes: Components
    ) -> None:
        (weights, sds), (rows, columns) = state, self._pairs
        real = np.tile(self._real, (self.structure.n_occasions, 1))
        by_edge = slopes.edges[..., 1:-1] * real
        by_log_sd = -(by_edge * at.edges[..., 1:-1]).sum(axis=-1)
        by_edge /= sds[..., None]
        by_covariance = np.zeros((len(by_free), *self.parts[2]))
        if self.structure.correlated:
            by_covariance[..., rows, columns] = slopes.correlations * at.correlations
            by_log_sd -= by_covariance.sum(axis=-1) + by_covariance.sum(axis=-2)
            by_covariance[..., rows, columns] = slopes.correlations / (sds[:, rows] * sds[:, columns])
        np.einsum("...ii->...i", by_covariance)[:] = by_log_sd / (2 * sds**2)
        by_weight = slopes.log_weights / weights - slopes.log_weights.sum(axis=1)[:, None] / weights.sum()
        by_threshold = by_edge.reshape(len(by_free), -1, *self._real.shape).sum(axis=1)[:, self._real]
        parts = by_weight, -by_edge.sum(axis=-1), by_covariance, by_threshold
        by_free += np.hstack([part.reshape(len(by_free), -1) for part in parts])


@dataclass(frozen=True)
class MixtureLikelihood:
    """The log-likelihood of `data`, and its gradient, at the vector of a `NaturalLayout`."""

    data: OrdinalData
    layout: NaturalLayout
    target: Target

    def __call__(self, free: np.ndarray) -> tuple[float, np.ndarray]:
        return self.target(free) if self.layout.allows(free) else (-np.inf, np.zeros_like(free))


def _potential(name: str, kind: str, data: OrdinalData, correlated: bool, *parameters: Any) -> Any:
    tensors = [pt.as_tensor(parameter) for parameter in parameters]
    lengths = constant_fold([tensor.shape for tensor in tensors], raise_not_constant=False)  # draws nothing
    shapes = [tuple(pt.as_tensor(own).eval(mode="FAST_COMPILE").tolist()) for own in lengths]
    n_components, categories = int(np.prod(shapes[0])), tuple(data.n_categories.tolist())
    correlations = "varying" if correlated else "zero"
    layout = NaturalLayout(
        Structure(categories, data.n_occasions, n_components, correlations, "varying", 0, 0)
    )
    if shapes[2] == layout.parts[2][1:]:
        tensors[2], shapes[2] = pt.broadcast_to(tensors[2], layout.parts[2]), layout.parts[2]
    names = ("weights", "means", "covariances", "thresholds")
    for label, shape, wanted in zip(names, shapes, layout.parts, strict=True):
        if shape != wanted:
            raise InputError(
                f"{label} has shape {shape}. For these data and {n_components} components, "
                f"give it shape {wanted}."
            )
    sample = Sample.gather(data.codes, np.zeros((len(data.codes), 0)), row_frequencies(data))
    target = Target(layout, sample, make_likelihood(kind, sample, layout.structure))
    return pm.Potential(name, LogDensity(MixtureLikelihood(data, layout, target)).at(join(tensors)))


def pairwise_potential(
    name: str, data: OrdinalData, weights: Any, means: Any, covariances: Any, thresholds: Any
) -> Any:
    """Add the pairwise log-likelihood to the current PyMC model. Follow it with `calibrate`.

    With three-way data, variable ``occasion * n_items + item`` is that item on that occasion.

    Parameters
    ----------
    name : str
    data : OrdinalData
        Its counts, survey weights and missing answers are used.
    weights : tensor of shape (components,)
    means : tensor of shape (components, variables)
    covariances : tensor of shape (components, variables, variables) or (variables, variables)
        Only the lower triangle is read.
    thresholds : tensor of shape (thresholds,)
        Item after item, as from `ordered_thresholds`.

    Returns
    -------
    TensorVariable
        Minus infinity where the parameters are not those of a mixture.

    Raises
    ------
    InputError
        If a shape does not fit the data.
    """
    if len(data.variables) < 2:
        raise InputError("The pairwise likelihood needs at least two items. Use full_potential.")
    return _potential(name, "pairwise", data, True, weights, means, covariances, thresholds)


def full_potential(
    name: str,
    data: OrdinalData,
    weights: Any,
    means: Any,
    covariances: Any,
    thresholds: Any,
    *,
    correlated: bool = True,
) -> Any:
    """Add the log probability of the whole response patterns to the current PyMC model.

    It is found by expectation propagation, without the correction of its bias that ``fit`` makes.
    With survey weights, follow it with `calibrate`.

    Parameters
    ----------
    name, data, weights, means, covariances, thresholds
        As in `pairwise_potential`.
    correlated : bool
        False takes all correlations as zero, which is exact and much faster.

    Returns
    -------
    TensorVariable
    """
    return _potential(name, "full", data, correlated, weights, means, covariances, thresholds)
