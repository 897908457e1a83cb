"""PyTensor Ops over the Numba kernels.

A compiled graph holds only a number, by which it calls back to a Python function of one vector. So the
kernels are not compiled again, and no data enter the graph or the key of its cache.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any
from weakref import WeakValueDictionary

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, disconnected_type, grad_not_implemented
from pytensor.graph import Apply, Op, Variable
from pytensor.graph.replace import _vectorize_node
from pytensor.graph.traversal import toposort
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from ..core.vectors import slices

_ROUTINES: WeakValueDictionary[int, _Routine] = WeakValueDictionary()


class _Routine:
    """A function that compiled code finds by its handle, in whichever process unpickles it."""

    def __init__(self, function: Callable[[np.ndarray], Any], handle: int) -> None:
        self.function, self.handle = function, handle
        self._first = _ROUTINES.setdefault(handle, self)  # a copy keeps the registered one alive

    def __reduce__(self) -> tuple[type, tuple]:
        return _Routine, (self.function, self.handle)


def _call(handle: np.ndarray, vector: np.ndarray) -> Any:
    # The kernels are compiled for writable, contiguous arrays.
    return _ROUTINES[int(handle)].function(np.array(vector))


class _Callback(Op):
    __props__ = ()

    def __init__(self, function: Callable[[np.ndarray], Any]) -> None:
        self.routine = _Routine(function, secrets.randbits(63))

    def _inputs(self, *inputs: Any) -> list[Variable]:
        *handle, vector = inputs  # PyTensor passes the handle back when it rebuilds a node
        handle = handle or [pytensor.shared(np.array(self.routine.handle))]
        return [*handle, pt.as_tensor(vector).astype("float64")]

    def of(self, *inputs: Any) -> Any:
        """Return the first output."""
        return self.make_node(*inputs).outputs[0]


class LogDensity(_Callback):
    """The value and gradient of a log density, such as a `Target`, which returns both for a vector."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, self._inputs(*inputs), [pt.dscalar(), pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: list[list[Any]]) -> None:
        value, output_storage[1][0] = _call(*inputs)
        output_storage[0][0] = np.array(value)

    def infer_shape(self, node: Apply, shapes: list[tuple]) -> list[tuple]:
        return [(), shapes[1]]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False, False], [True, True]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        if not isinstance(cotangents[1].type, DisconnectedType):
            return [disconnected_type(), grad_not_implemented(self, 1, inputs[1], "No second derivatives.")]
        return [disconnected_type(), cotangents[0] * outputs[1]]


class _Plain(_Callback):
    """A vector computed from a vector."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, self._inputs(*inputs), [pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: list[list[Any]]) -> None:
        output_storage[0][0] = _call(*inputs)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        return [disconnected_type(), grad_not_implemented(self, 1, inputs[1], "No second derivatives.")]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False], [True]]


class _Paired(_Plain):
    """The same for a `_KernelPair`, which also gives the gradient."""

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        handle, vector = inputs
        return [disconnected_type(), _Plain(self.routine.function).of(handle, join([vector, cotangents[0]]))]


@dataclass(frozen=True)
class _KernelPair:
    """Takes values, and returns as many; or takes them with their results' slopes, and returns theirs."""

    forward: Callable[..., tuple]
    backward: Callable[..., np.ndarray]
    shape: tuple[int, ...]

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        given = vector.reshape(-1, *self.shape)
        result, state = self.forward(given[0])
        return (result if len(given) == 1 else self.backward(given[1:], state)).ravel()


def differentiable(forward: Callable[..., tuple], backward: Callable[..., np.ndarray], values: Any) -> Any:
    """Apply a kernel and its backward pass, as `Symbols.pair` describes them, to a tensor of known shape."""
    shape = values.type.shape
    return pt.specify_shape(
        _Paired(_KernelPair(forward, backward, shape)).of(values.ravel()).reshape(shape), shape
    )


def function_of(variable: Variable) -> Any:
    """Return the function that gave a `LogDensity`'s value; None for any other variable."""
    if variable.owner and isinstance(variable.owner.op, LogDensity):
        return variable.owner.op.routine.function
    return None


def _version(function: Any) -> tuple[Any, int]:
    """Tie PyTensor's cache to this function's code. The kernels are outside that cache."""
    return numba_njit(function), int.from_bytes(function.__code__.co_code)


@register_funcify_default_op_cache_key(LogDensity)
def _compile_log_density(op: LogDensity, node: Apply, **_: Any) -> tuple[Any, int]:
    def log_density(handle: np.ndarray, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with numba.objmode(value="float64", gradient="float64[::1]"):
            value, gradient = _call(handle, vector)
        return np.array(value), gradient

    return _version(log_density)


@register_funcify_default_op_cache_key(_Plain)
def _compile_plain(op: _Plain, node: Apply, **_: Any) -> tuple[Any, int]:
    def plain(handle: np.ndarray, vector: np.ndarray) -> np.ndarray:
        with numba.objmode(values="float64[::1]"):
            values = _call(handle, vector)
        return values

    return _version(plain)


def join(tensors: Sequence[Any]) -> Any:
    """Return the tensors' entries as one vector."""
    return pt.concatenate([pt.as_tensor(tensor).ravel() for tensor in tensors])


def split(vector: Any, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    """Undo `join`, for an array or a tensor."""
    places = slices(map(prod, shapes))
    return [vector[place].reshape(shape) for place, shape in zip(places, shapes, strict=True)]


def vectorized(outputs: list[Any], vector: Any, rows: Any) -> list[Any]:
    """Return the outputs for each of many `rows` in place of one `vector`.

    PyTensor's `vectorize_graph` can forget that an axis has length one, and then refuses to broadcast it.
    """
    batched = {vector: rows}
    for node in toposort(outputs):
        if any(variable in batched for variable in node.inputs):
            result: Any = _vectorize_node(
                node.op, node, *(batched.get(variable, variable) for variable in node.inputs)
            )
            for old, new in zip(node.outputs, getattr(result, "outputs", result), strict=True):
                lead = [None] * (new.type.ndim - old.type.ndim)
                batched[old] = pt.specify_shape(new, [*lead, *old.type.shape]) if 1 in old.type.shape else new
    found = [batched.get(output, output) for output in outputs]
    return [
        many if many.ndim > one.ndim else pt.broadcast_to(many, (rows.shape[0], *many.shape))
        for one, many in zip(outputs, found, strict=True)
    ]
