"""Numba types of 16 doubles, or 32 singles, that are computed together.

Kernels read as scalar mathematics, and LLVM splits each operation over whatever vector registers the
processor has. Nothing rests on the loop vectoriser, which gives up on short loops and on branches.
In memory, lanes are the last axis of a C-contiguous array, whose dtype sets their precision.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

_BYTES = 128
WIDTH, SINGLE_WIDTH = _BYTES // 8, _BYTES // 4


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.width = dtype, 8 * _BYTES // dtype.bitwidth
        super().__init__(name=f"Lanes({dtype})")

    @property
    def floats(self) -> Any:
        return ir.VectorType(ir.DoubleType() if self.width == WIDTH else ir.FloatType(), self.width)


_DOUBLES = _LanesType(types.float64)
Lanes = Any  # for annotations
_untyped_intrinsic: Callable[..., Any] = intrinsic  # its stubs take the typing context for an argument


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.floats)


def _among(*numba_types: Any, otherwise: Any = None) -> Any:
    """Return the first type that is lanes."""
    return next((kind for kind in numba_types if isinstance(kind, _LanesType)), otherwise)


def _broadcast(context: Any, builder: Any, value: Any, numba_type: Any, lanes: _LanesType) -> Any:
    if numba_type == lanes:
        return value
    scalar = context.cast(builder, value, numba_type, lanes.dtype)
    first = builder.insert_element(lanes.floats(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes.width)(None))


def _operands(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    pairs = zip(args, signature.args, strict=True)
    return [_broadcast(context, builder, value, kind, signature.return_type) for value, kind in pairs]


def _constant(like: Any, number: float) -> Any:
    return like.type([number] * like.type.count)


def _call(builder: Any, name: str, *args: Any) -> Any:
    floats = args[0].type
    full_name = f"llvm.{name}.v{floats.count}{floats.element.intrinsic_name}"
    function_type = ir.FunctionType(floats, [floats] * len(args))
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name), args)


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda left, right: _among(left, right)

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
    return builder.bitcast(first, _LanesType(array_type.dtype).floats.as_pointer())


@_untyped_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return ``array[index]``; the index covers every axis but the last."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], index, args[1]), align=4)

    return _LanesType(array.dtype)(array, index), emit


@_untyped_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Set ``array[index]`` to lanes or to a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], index, args[1])
        builder.store(_broadcast(context, builder, args[2], value, _LanesType(array.dtype)), address, align=4)

    return types.none(array, index, value), emit


@_untyped_intrinsic
def add_to(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Add lanes to ``array[index]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], index, args[1])
        added = builder.fadd(builder.load(address, align=4), args[2], flags=["contract"])
        builder.store(added, address, align=4)

    return types.none(array, index, value), emit


@_untyped_intrinsic
def splat_like(_: Any, array: Any, value: Any) -> Any:
    """Return a number in every lane, in the precision of an array."""
    lanes = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[1], value, lanes)

    return lanes(array, value), emit


def _lanewise(instructions: Any) -> Any:
    """Make a kernel function from one that emits instructions for lanes; numbers are broadcast."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return instructions(builder, *_operands(context, builder, signature, args))

    def typed(*args: Any) -> Any:
        return _among(*args, otherwise=_DOUBLES)(*args), emit

    typers = {
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a, b),
        3: lambda _, a, b, c: typed(a, b, c),
        4: lambda _, a, b, c, d: typed(a, b, c, d),
    }
    return intrinsic(typers[instructions.__code__.co_argcount - 1])


@_lanewise
def splat(builder: Any, value: Any) -> Any:
    return value


@_lanewise
def by_precision(builder: Any, like: Any, if_double: Any, if_single: Any) -> Any:
    return if_double if like.type.count == WIDTH else if_single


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


def _exponent_field(value: Any) -> tuple[Any, int, int]:
    """The integers that hold these floats' bits, the position of the exponent in them, and its bias."""
    info = np.finfo(f"f{_BYTES // value.type.count}")
    return ir.VectorType(ir.IntType(info.bits), value.type.count), info.nmant, info.maxexp - 1


@_lanewise
def power_of_two(builder: Any, exponent: Any) -> Any:
    """2 to a whole power within the normal range, written straight into the exponent bits."""
    integers, position, bias = _exponent_field(exponent)
    bits = builder.bitcast(builder.fadd(exponent, _constant(exponent, 2.0**position + bias)), integers)
    return builder.bitcast(builder.shl(bits, _constant(bits, position)), exponent.type)


@_lanewise
def binary_exponent(builder: Any, value: Any) -> Any:
    """floor(log2(value)) of a positive value, read from the exponent bits."""
    integers, position, bias = _exponent_field(value)
    bits = builder.bitcast(value, integers)
    magic = builder.bitcast(_constant(value, 2.0**position), integers)
    biased = builder.bitcast(builder.or_(builder.lshr(bits, _constant(bits, position)), magic), value.type)
    return builder.fsub(biased, _constant(value, 2.0**position + bias))


def polynomial(coefficients: Any, for_singles: Any = None) -> Any:
    """Make a kernel function that evaluates a polynomial, constant term first; singles need fewer terms."""

    def horner(builder: Any, x: Any, terms: Any) -> Any:
        result = _constant(x, float(terms[-1]))
        for term in terms[-2::-1]:
            result = _call(builder, "fmuladd", result, x, _constant(x, float(term)))
        return result

    def evaluate(builder: Any, x: Any) -> Any:
        terms = coefficients if x.type.count == WIDTH or for_singles is None else for_singles
        square = builder.fmul(x, x)  # even and odd terms are two chains, which halves the latency
        even, odd = (horner(builder, square, terms[start::2]) for start in (0, 1))
        return _call(builder, "fmuladd", odd, x, even)

    return _lanewise(evaluate)


def _reduction(combine: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, lanes = args[0], signature.args[0]
        half = lanes.width // 2
        while half:
            order = ir.VectorType(ir.IntType(32), lanes.width)([lane ^ half for lane in range(lanes.width)])
            value = combine(builder, value, builder.shuffle_vector(value, value, order))
            half //= 2
        first = builder.extract_element(value, ir.IntType(32)(0))
        return context.cast(builder, first, lanes.dtype, types.float64)

    return intrinsic(lambda _, value: (types.float64(value), emit))


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
largest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))


@register_jitable
def workspace_of(dtype: Any, *shape: int) -> np.ndarray:
    """Return zeros with a last axis of lanes, aligned with the cache lines."""
    size = _BYTES
    for length in shape:
        size *= length
    memory = np.zeros(size + 64, np.uint8)
    start = -np.int64(memory.ctypes.data) % 64
    values = memory[start : start + size].view(dtype)
    return values.reshape((*shape, _BYTES // values.itemsize))


@register_jitable
def workspace(*shape: int) -> np.ndarray:
    """Return `workspace_of` doubles."""
    return workspace_of(np.float64, *shape)
