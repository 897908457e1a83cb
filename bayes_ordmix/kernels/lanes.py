"""A Numba type of 16 floats that are computed together.

Kernels read as scalar mathematics, and LLVM splits each operation over whatever vector registers the
processor has. Nothing rests on the loop vectoriser, which gives up on short loops and on branches.
In memory, lanes are the last axis of a C-contiguous float64 array.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

WIDTH = 16
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS = 52


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
Lanes = Any  # for annotations
_untyped_intrinsic: Callable[..., Any] = intrinsic  # its stubs take the typing context for an argument


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _broadcast(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _LANES:
        return value
    scalar = context.cast(builder, value, numba_type, types.float64)
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _operands(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    return [_broadcast(context, builder, *pair) for pair in zip(args, signature.args, strict=True)]


def _call(builder: Any, name: str, *args: Any) -> Any:
    function_type = ir.FunctionType(_FLOATS, [_FLOATS] * len(args))
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, args)


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Number)
    @lower_builtin(function, types.Number, _LanesType)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(
            *_operands(context, builder, signature, args), flags=["contract"]
        )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index_type: Any, index: Any) -> Any:
    if hasattr(index_type, "types"):  # a tuple
        parts = zip(cgutils.unpack_tuple(builder, index), index_type.types, strict=True)
    else:
        parts = zip([index], [index_type], strict=True)
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    view = context.make_array(array_type)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, array_type, view, [*indices, cgutils.intp_t(0)])
    return builder.bitcast(first, _FLOATS.as_pointer())


@_untyped_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return ``array[index]``; the index covers every axis but the last."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], index, args[1]), align=8)

    return _LANES(array, index), emit


@_untyped_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set ``array[index]`` to lanes or to a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], index, args[1])
        builder.store(_broadcast(context, builder, args[2], value), address, align=8)

    return types.none(array, index, value), emit


@_untyped_intrinsic
def add_to(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Add lanes to ``array[index]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], index, args[1])
        builder.store(builder.fadd(builder.load(address, align=8), args[2]), address, align=8)

    return types.none(array, index, value), emit


def _lanewise(instructions: Any) -> Any:
    """Make a kernel function from one that emits instructions for lanes; numbers are broadcast."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return instructions(builder, *_operands(context, builder, signature, args))

    typers = {
        1: lambda _, a: (_LANES(a), emit),
        2: lambda _, a, b: (_LANES(a, b), emit),
        4: lambda _, a, b, c, d: (_LANES(a, b, c, d), emit),
    }
    return intrinsic(typers[instructions.__code__.co_argcount - 1])


@_lanewise
def splat(builder: Any, value: Any) -> Any:
    return value


@_lanewise
def where_less(builder: Any, left: Any, right: Any, if_less: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), if_less, otherwise)


@_lanewise
def maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), right, left)


@_lanewise
def minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), right, left)


@_lanewise
def sqrt(builder: Any, value: Any) -> Any:
    return _call(builder, "sqrt", value)


@_lanewise
def absolute(builder: Any, value: Any) -> Any:
    return _call(builder, "fabs", value)


@_lanewise
def floor(builder: Any, value: Any) -> Any:
    return _call(builder, "floor", value)


@_lanewise
def power_of_two(builder: Any, exponent: Any) -> Any:
    """2 to a whole power in [-1022, 1023], and 0 for -1023, written straight into the exponent bits."""
    biased = builder.fadd(exponent, _FLOATS([2.0**_MANTISSA_BITS + 1023] * WIDTH))
    bits = builder.shl(builder.bitcast(biased, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
    return builder.bitcast(bits, _FLOATS)


@_lanewise
def binary_exponent(builder: Any, value: Any) -> Any:
    """floor(log2(value)) of a positive value, read from the exponent bits."""
    bits = builder.lshr(builder.bitcast(value, _INTEGERS), _INTEGERS([_MANTISSA_BITS] * WIDTH))
    magic = _FLOATS([2.0**_MANTISSA_BITS] * WIDTH)
    biased = builder.bitcast(builder.or_(bits, builder.bitcast(magic, _INTEGERS)), _FLOATS)
    return builder.fsub(biased, _FLOATS([2.0**_MANTISSA_BITS + 1023] * WIDTH))


def polynomial(coefficients: Any) -> Any:
    """Make a kernel function that evaluates a polynomial, constant term first."""

    def horner(builder: Any, x: Any, terms: Any) -> Any:
        result = _FLOATS([float(terms[-1])] * WIDTH)
        for term in terms[-2::-1]:
            result = _call(builder, "fmuladd", result, x, _FLOATS([float(term)] * WIDTH))
        return result

    def evaluate(builder: Any, x: Any) -> Any:
        square = builder.fmul(x, x)  # even and odd terms are two chains, which halves the latency
        even, odd = (horner(builder, square, coefficients[start::2]) for start in (0, 1))
        return _call(builder, "fmuladd", odd, x, even)

    return _lanewise(evaluate)


def _reduction(combine: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, half = args[0], WIDTH // 2
        while half:
            order = ir.VectorType(ir.IntType(32), WIDTH)([lane ^ half for lane in range(WIDTH)])
            value = combine(builder, value, builder.shuffle_vector(value, value, order))
            half //= 2
        return builder.extract_element(value, ir.IntType(32)(0))

    return intrinsic(lambda _, value: (types.float64(value), emit))


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))


@register_jitable
def workspace(*shape: int) -> np.ndarray:
    """Return zeros with a last axis of lanes, aligned with the cache lines."""
    size = WIDTH
    for length in shape:
        size *= length
    memory = np.zeros(size + 8)
    start = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[start : start + size].reshape((*shape, WIDTH))
