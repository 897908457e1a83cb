"""A PyMC model as a parameterization: its graph up to the potential, compiled once."""

import threading
from functools import cached_property
from typing import Any, NamedTuple, Self

import cloudpickle
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import SharedVariable, get_mode
from pytensor.graph import graph_replace
from pytensor.graph.traversal import graph_inputs

from ..core.mixture import Mixture, Slopes
from ..core.parameterization import Moments, NoMixtureError, Parameterization
from ..core.patterns import Patterns
from ..errors import InputError, ModelTooLargeError
from ..limits import MAX_PARAMETERS
from .anchoring import Scaled
from .matching import matching_point, mixture_of
from .ops import function_of, split, vectorized
from .reading import find_cells, find_structure, is_calibration
from .term import MixtureVector, Term

INTERPRETED = "FAST_COMPILE"
_STEP = 1e-6
_PROBES = 8  # random points at which the graph shows its structure
_OVERFLOW = 1e100
_COLLAPSED = 1e5  # times the prior's curvature at the initial point
_CHUNK = 500  # draws


class _State(NamedTuple):
    free: np.ndarray
    covariates: np.ndarray
    vector: np.ndarray
    mixture: Mixture
    prior_gradient: np.ndarray


class Graph(Parameterization):
    """The free parameters are the model's unconstrained values, end to end.

    Every term but `potential`, and those `left_out`, is the prior. Shared data are copied, so that later
    changes to the model do not reach a fit.

    Attributes
    ----------
    term : Term
    cells : ndarray or None
        For each row of the data, which of the distinct sets of weights it has, if there are several.
    """

    def __init__(
        self, model: pm.Model, potential: Any, left_out: tuple = (), mode: str | None = None
    ) -> None:
        self.term: Term = function_of(potential)
        self._mode, self._lock = mode, threading.Lock()
        self._differenced: tuple[np.ndarray, ...] = (np.zeros(0),)
        self._coordinates = {
            dim: _labels(labels) for dim, labels in model.coords.items() if labels is not None
        }
        self._read(model, potential, left_out)
        self._inspect(model)

    def _read(self, model: pm.Model, potential: Any, left_out: tuple) -> None:
        """Express the mixture, the priors and the model's variables as functions of one vector."""
        point = pm.initial_point.make_initial_point_fn(model=model, return_transformed=True)(0)
        values = [model.rvs_to_values[rv] for rv in model.free_RVs]
        self.shapes = [point[value.name].shape for value in values]
        self.size = sum(point[value.name].size for value in values)
        if self.size > MAX_PARAMETERS:
            raise ModelTooLargeError(
                f"This model has {self.size:,} parameters; the limit is {MAX_PARAMETERS:,}."
            )
        self._free, pieces, initial = pt.vector(shape=(self.size,), dtype="float64"), {}, []
        for rv, value, piece in zip(model.free_RVs, values, split(self._free, self.shapes), strict=True):
            start, transform = point[value.name], model.rvs_to_transforms[rv]
            if isinstance(transform, Scaled):  # its units suit one sampler near one mode
                piece, start = transform.scaled(piece), np.asarray(transform.unscaled(start))
            pieces[value] = pt.specify_shape(piece.astype(value.dtype), start.shape)
            initial.append(start.ravel())
        self.initial = np.concatenate(initial, dtype=float)

        others = [
            term
            for term in model.potentials
            if term not in (potential, *left_out) and not is_calibration(term)
        ]
        terms, named = [*model.basic_RVs, *others], [*model.free_RVs, *model.deterministics]
        try:
            densities = [
                model.logp(terms),
                *(term.sum() for term in model.logp(terms, jacobian=False, sum=False)),
            ]
        except (NotImplementedError, ValueError) as error:
            raise InputError(f"PyMC finds no density for this model: {error}") from error
        outputs = [*model.replace_rvs_by_values([potential.owner.inputs[1], *named]), *densities]
        outputs = graph_replace(outputs, pieces, strict=False)
        shared = [variable for variable in graph_inputs(outputs) if isinstance(variable, SharedVariable)]
        copies: dict[Any, Any] = {
            old: pytensor.shared(old.get_value(), shape=old.type.shape) for old in shared
        }
        rest: list[Any] = graph_replace(outputs, copies, strict=False)
        self._vector = rest.pop(0)
        self._named = {variable.name: output for variable, output in zip(named, rest, strict=False)}
        self._prior = rest[len(named)]
        self._priors = {term.name: output for term, output in zip(terms, rest[len(named) + 1 :], strict=True)}
        self._dims = {name: _dims(model, name, output.ndim) for name, output in self._named.items()}

    def _inspect(self, model: pm.Model) -> None:
        """Check the initial point, and learn from random ones what the classes and the persons share."""
        form, rng = self.term.form, np.random.default_rng(0)
        offsets = rng.uniform(-1, 1, (_PROBES // 2, self.size))
        points = self.initial + np.vstack([np.zeros(self.size), offsets, -offsets])
        found = self._by_row({"vector": self._vector, "prior": self._prior}, points)
        try:
            form.checked(np.ascontiguousarray(found["vector"][0]))
            if not np.isfinite(found["prior"][0]):
                raise NoMixtureError("the priors have no finite density")
        except NoMixtureError as error:
            raise InputError(
                f"At the model's initial point {error}. Constrain it, or give initval=."
            ) from None
        vectors = found["vector"][np.isfinite(found["vector"]).all(axis=1)]
        weights, means, covariances, *_ = map(np.array, zip(*map(form.split, vectors), strict=True))
        with np.errstate(invalid="ignore"):
            self.structure = find_structure(form.structure, self.term.data, means, covariances)
        rows, cells = find_cells(weights)
        self.cells, self._form = (
            cells if len(rows) > 1 else None,
            MixtureVector(self.structure, len(rows), form.n_covariates),
        )
        if len(rows) < form.weight_rows:  # one row stands for each cell
            by_row = self._vector[: weights[0].size].reshape(weights[0].shape)
            self._vector = pt.concatenate([by_row[rows].ravel(), self._vector[weights[0].size :]])
        self._no_slopes = np.zeros(len(vectors[0]) - weights[0].size + weights[0][rows].size)
        length = int(model.dim_lengths["component"].eval()) if "component" in model.dim_lengths else None
        if length not in (None, self.structure.n_components):
            raise InputError(
                f"The dimension 'component' has length {length}, and the weights have "
                f"{self.structure.n_components} classes. Use that name for the classes alone."
            )

    @cached_property
    def _compiled(self) -> Any:
        """One function serves both ways, as compiling takes longer than all the spare gradients do."""
        slopes = pt.dvector()
        try:
            objective = rewrite_pregrad(self._prior + (self._vector * slopes).sum())
            gradient = pt.grad(objective, self._free, disconnected_inputs="ignore")
        except (NotImplementedError, pytensor.gradient.NullTypeGradError) as error:
            raise InputError(f"This model has no gradient: {error}") from error
        outputs = [self._vector, self._prior, gradient]
        mode = get_mode(self._mode).excluding("fuse_indexed_into_elemwise")  # it fails on arrays of one value
        return compile_graph([self._free, slopes], outputs, mode=mode, trust_input=True)

    def _run(self, free: np.ndarray, slopes: np.ndarray) -> list[np.ndarray]:
        """Return the potential's vector, the log prior, and its gradient plus what the slopes imply."""
        with self._lock, np.errstate(all="ignore"):
            return self._compiled(np.array(free), slopes)

    def forward(self, free: np.ndarray, covariates: np.ndarray) -> tuple[Mixture, Any]:
        vector, _, prior_gradient = self._run(free, self._no_slopes)
        mixture = self._form.mixture(vector, covariates)
        return mixture, _State(free, covariates, vector, mixture, prior_gradient)

    def add_prior(self, state: _State, slopes: Slopes, sampled: bool) -> tuple[float, np.ndarray]:
        _, prior, gradient = self._run(
            state.free, self._form.pull(state.vector, state.covariates, state.mixture, slopes)
        )
        return float(prior), gradient

    def backward(self, state: _State, slopes: Slopes) -> np.ndarray:
        if len(slopes.means) == 1:
            return (self.add_prior(state, slopes, False)[1] - state.prior_gradient)[None]
        form, jacobian = self._form, self._differences(state.free)[0]
        n_weights, rows = state.mixture.weights.size * form.weight_rows, form.rows_of(state.covariates)
        by_weight = form.pull_weights(state.vector, state.covariates, slopes, summed=False)
        weights = jacobian[:n_weights].reshape(form.weight_rows, -1, self.size)[rows]
        shared = np.hstack(form.pull_shared(state.mixture, slopes)) @ jacobian[n_weights:]
        return shared + (by_weight[:, None] @ weights)[:, 0]

    def _differences(self, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the Jacobian of the potential's vector, and the prior's curvature. The last are kept."""
        point, *found = self._differenced
        if not np.array_equal(point, free):
            runs = [
                self._run(free + step, self._no_slopes) for step in _STEP * np.eye(self.size + 1, self.size)
            ]
            vectors, _, gradients = map(np.array, zip(*runs, strict=True))
            changes = vectors[:-1] - vectors[-1], gradients[-1] - gradients[:-1]
            found = [
                np.nan_to_num(change.T / _STEP, posinf=_OVERFLOW, neginf=-_OVERFLOW) for change in changes
            ]
            self._differenced = free.copy(), *found
        return found[0], found[1]

    def log_prior(self, free: np.ndarray, sampled: bool) -> tuple[float, np.ndarray]:
        vector, prior, gradient = self._run(free, self._no_slopes)
        self._form.checked(vector)  # a stretched likelihood does not see this point
        return float(prior), gradient

    def prior_precision(self, free: np.ndarray) -> np.ndarray:
        curvature = self._differences(free)[1]
        values, axes = np.linalg.eigh(curvature + curvature.T)
        return axes * np.maximum(values / 2, 0) @ axes.T

    def rough_precision(self, free: np.ndarray) -> np.ndarray:
        return np.abs(self._differences(free)[1].diagonal())

    def has_collapsed(self, free: np.ndarray) -> bool:
        return bool((self.rough_precision(free) > _COLLAPSED * self._initial_precision).any())

    @cached_property
    def _initial_precision(self) -> np.ndarray:
        return self.rough_precision(self.initial) + 1.0

    def start(self, moments: Moments, like: tuple[Any, np.ndarray] | None = None) -> tuple[Self, np.ndarray]:
        return self, matching_point(self, self.initial, mixture_of(moments, self.structure), moments.patterns)

    def adopted(self, other: Self, free: np.ndarray, order: np.ndarray, patterns: Patterns) -> np.ndarray:
        if (np.diff(order) > 0).all():
            return free
        return matching_point(
            self, free, self.forward(free, patterns.covariates)[0].permuted(order), patterns
        )

    def _by_row(self, outputs: dict[str, Any], points: np.ndarray) -> dict[str, np.ndarray]:
        """Evaluate parts of the graph at many points at once, which needs no compiling."""
        rows = pt.matrix(shape=(None, self.size), dtype="float64")
        batched = vectorized(list(outputs.values()), self._free, rows)
        function = compile_graph([rows], batched, mode=INTERPRETED, on_unused_input="ignore")
        with np.errstate(all="ignore"):
            chunks = [function(points[first : first + _CHUNK]) for first in range(0, len(points), _CHUNK)]
        return dict(zip(outputs, map(np.concatenate, zip(*chunks, strict=True)), strict=True))

    def prior_terms(self, draws: np.ndarray) -> dict[str, np.ndarray]:
        return self._by_row(self._priors, draws)

    def declared(self, draws: np.ndarray) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
        return {name: (self._dims[name], values) for name, values in self._by_row(self._named, draws).items()}

    @property
    def coordinates(self) -> dict[str, Any]:
        return self._coordinates

    def __getstate__(self) -> bytes:
        """PyMC's graphs hold local functions, which plain pickling refuses."""
        return cloudpickle.dumps(
            {name: value for name, value in vars(self).items() if name not in ("_lock", "_compiled")}
        )

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state), _lock=threading.Lock())


def _dims(model: pm.Model, name: str, ndim: int) -> tuple[str, ...]:
    given = model.named_vars_to_dims.get(name, ())
    given = (None,) * (ndim - len(given)) + tuple(given)
    return tuple(dim or f"{name}_dim_{axis}" for axis, dim in enumerate(given))


def _labels(labels: tuple) -> np.ndarray:
    """Return a dimension's labels as netCDF can store them."""
    array = np.array(labels, dtype=object if any(isinstance(label, tuple) for label in labels) else None)
    return array if array.ndim == 1 and array.dtype.kind in "iufUM" else np.array(list(map(str, labels)))
