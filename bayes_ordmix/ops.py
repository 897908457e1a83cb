"""PyTensor Ops over the Numba kernels.

A compiled graph holds only a number, by which it calls back to a Python function of one vector. So the
kernels are not compiled again, and no data enter the graph or the key of its cache.
"""

import secrets
from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, disconnected_type, grad_not_implemented
from pytensor.graph import Apply, Op, Variable
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

_ROUTINES: "WeakValueDictionary[int, _Routine]" = WeakValueDictionary()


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


class LogDensity(_Callback):
    """The value and gradient of a log density, such as a `Target`, which returns both for a vector."""

    def at(self, vector: Any) -> Any:
        """Return the value alone, as a tensor that can be differentiated."""
        return self.make_node(vector).outputs[0]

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


class Summary(_Callback):
    """A vector computed from a vector, to be recorded with the draws. It has no gradient."""

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, self._inputs(*inputs), [pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: list[list[Any]]) -> None:
        output_storage[0][0] = _call(*inputs)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        remedy = "To put a term on the reported parameters, build the model from bayes_ordmix.blocks."
        return [disconnected_type(), grad_not_implemented(self, 1, inputs[1], remedy)]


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


@register_funcify_default_op_cache_key(Summary)
def _compile_summary(op: Summary, node: Apply, **_: Any) -> tuple[Any, int]:
    def summary(handle: np.ndarray, vector: np.ndarray) -> np.ndarray:
        with numba.objmode(values="float64[::1]"):
            values = _call(handle, vector)
        return values

    return _version(summary)


def join(tensors: Sequence[Any]) -> Any:
    """Return the tensors' entries as one vector."""
    return pt.concatenate([pt.as_tensor(tensor).ravel() for tensor in tensors])


def split(vector: Any, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
    """Undo `join`, for an array or a tensor."""
    ends = np.cumsum([0, *(int(np.prod(shape)) for shape in shapes)]).tolist()
    return [vector[ends[n] : ends[n + 1]].reshape(shape) for n, shape in enumerate(shapes)]
