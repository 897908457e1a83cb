"""The curvature adjustment, for any PyMC model that holds one of the package's potentials."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace
from pytensor.graph.traversal import ancestors
from scipy.optimize import approx_fprime, minimize

from ..errors import ConvergenceWarning, InputError
from ..inference.calibration import Stretch, stretch_from
from ..inference.curvature import score_covariance, whitened_curvature
from ..kernels.likelihoods import Components
from ..model.layout import Layout
from ..ops import LogDensity, join, split
from ..options import check_count
from .anchoring import Scaled, anchor, shrinkage
from .potentials import MixtureLikelihood

Density = Callable[[np.ndarray], tuple[float, np.ndarray]]
_JITTER = 0.5  # of the starts, which also breaks the symmetry between components
_SCALE_STEP = 0.1  # times the step of `whitened_curvature`, before the posterior's scale is known


class _Linearised(Layout):
    """A model's map to a potential's parameters, with its Jacobian, at one point."""

    def __init__(self, inner: Layout, natural: Callable[[np.ndarray], np.ndarray], free: np.ndarray) -> None:
        self.structure, self.size, self._inner = inner.structure, len(free), inner
        self._mixture, self._jacobian = inner.forward(natural(free)), approx_fprime(free, natural)

    def forward(self, free: np.ndarray, covariates: Any = None) -> tuple[Components, Any]:
        return self._mixture

    def backward(self, by_free: np.ndarray, *where: Any) -> None:  # type: ignore[override]
        by_natural = np.zeros((len(by_free), self._inner.size))
        self._inner.backward(by_natural, *where)
        by_free += by_natural @ self._jacobian


def _likelihood_of(variable: Any) -> MixtureLikelihood | None:
    if variable.owner and isinstance(variable.owner.op, LogDensity):
        function = variable.owner.op.routine.function
        return function if isinstance(function, MixtureLikelihood) else None
    return None


def _interpreted(vector: Any, outputs: Any) -> Any:
    """A few thousand calls take less time than compiling would."""
    return pytensor.function([vector], outputs, mode="FAST_COMPILE", on_unused_input="ignore")


def _best_mode(density: Density, starts: np.ndarray) -> np.ndarray:
    def objective(free: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = density(free)
        return (-value, -gradient) if np.isfinite(value + gradient.sum()) else (1e300, np.zeros_like(free))

    options = {"maxcor": 50, "ftol": 1e-12, "maxiter": 2000}
    found = [minimize(objective, start, jac=True, method="L-BFGS-B", options=options) for start in starts]
    return min(found, key=lambda result: result.fun).x


def _curvature(density: Density, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and eigenvectors of minus the Hessian."""
    steps = _SCALE_STEP * np.eye(len(free))
    return np.linalg.eigh(whitened_curvature(density, free, steps, 1) / _SCALE_STEP**2)


def calibrate(model: pm.Model | None = None, *, starts: int = 4, random_seed: Any = None) -> Stretch:
    """Give a model's posterior the width that its pairwise or survey-weighted likelihood warrants.

    Call it once, when the model is complete. It finds the best mode, adds the potential
    ``"calibration"``, which stretches the posterior around that mode, and starts the chains there.
    The model must be identified, up to the order of its components.

    Parameters
    ----------
    model : pm.Model, optional
        The current one by default. It is changed in place.
    starts : int
        Starting points, scattered around the model's initial point.
    random_seed : int or numpy.random.Generator, optional

    Returns
    -------
    Stretch
        The mode (``centre``) on the unconstrained scale, and the ``factors`` along its ``axes``.

    Raises
    ------
    InputError
        If the model has none of this package's potentials, has discrete variables or is calibrated
        already, or if its data have clusters or strata.

    Warns
    -----
    ConvergenceWarning
        If the best point found is not a peak.
    """
    model, rng = pm.modelcontext(model), np.random.default_rng(random_seed)
    _check(model)
    values = [model.rvs_to_values[rv] for rv in model.free_RVs]
    point = pm.initial_point.make_initial_point_fn(model=model, return_transformed=True)(0)
    shapes = [point[value.name].shape for value in values]
    raw = model.logp()

    def logp_at(vector: Any) -> Any:
        return graph_replace(raw, dict(zip(values, split(vector, shapes), strict=True)))

    vector = pt.dvector()
    logp = logp_at(vector)
    terms = [(term, own) for term in ancestors([logp]) if (own := _likelihood_of(term))]
    prior = graph_replace(logp, [(term, pt.zeros(())) for term, _ in terms])
    density, prior_density = (
        _interpreted(vector, [part, pt.grad(part, vector, disconnected_inputs="ignore")])
        for part in (logp, prior)
    )
    first = np.concatenate([point[value.name].ravel() for value in values])
    with np.errstate(all="ignore"):
        centre = _best_mode(density, rng.normal(first, _JITTER, (check_count("starts", starts), len(first))))
    heights, axes = _curvature(density, centre)
    whitening = axes / np.sqrt(np.maximum(np.abs(heights), 1e-8))
    if heights.min() <= 0 or np.linalg.norm(density(centre)[1] @ whitening) > 1:
        warnings.warn(
            "The optimiser found no clear peak, so the calibration is not to be trusted. Check that the "
            "model is identified, and give it initial values or more starts.",
            ConvergenceWarning,
            stacklevel=2,
        )

    heights, axes = _curvature(prior_density, centre)
    variability = axes * np.maximum(heights, 1e-3) @ axes.T
    for term, own in terms:
        layout = _Linearised(own.layout, _interpreted(vector, term.owner.inputs[1]), centre)
        squares = own.target.sample.squared_weights(own.data)
        variability += score_covariance(replace(own.target, layout=layout), centre, squares, rng)
    stretch = stretch_from(centre, whitening, variability)

    unconstrained = anchor(model, stretch, shapes)
    middle, matrix = pytensor.shared(centre), pytensor.shared(shrinkage(stretch))
    stretched = logp_at(middle + matrix @ (join(unconstrained) - middle))
    with model:
        pm.Potential("calibration", stretched - model.logp())
    return stretch


def _check(model: pm.Model) -> None:
    if any(isinstance(transform, Scaled) for transform in model.rvs_to_transforms.values()):
        raise InputError("This model is calibrated already. Sample it as it is, or build it anew.")
    likelihoods = [own for term in ancestors(model.potentials) if (own := _likelihood_of(term))]
    if not likelihoods:
        raise InputError(
            "This model has nothing to calibrate. Add pairwise_potential or full_potential first."
        )
    if model.discrete_value_vars:
        raise InputError(f"{model.discrete_value_vars[0].name!r} is discrete. Sum it out of the model.")
    if any(own.data.cluster is not None or own.data.strata is not None for own in likelihoods):
        raise InputError(
            "calibrate treats persons as independent, but these data have cluster= or strata=. "
            "Use LatentGMM or ThreeWayGMM, which allow for both."
        )
