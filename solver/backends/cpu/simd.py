"""Vectors of eight floats for Numba, and loads and stores by address.

LLVM's own vectoriser gives up on rows of twenty cells and on loops with this many possibly aliased arrays.
With explicit vectors the row loop is always vectorised, and the kernels read like their CUDA twins.
Addresses are in bytes and indices in elements; nothing is bounds-checked.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, WIDTH)
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="outcouple.vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


vector = _VectorType()


def _primitive(result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a Numba function of one to three arguments from one that emits its IR."""

    def define(emit: Callable[..., Any]) -> Any:
        typed = result(*arguments), lambda context, builder, signature, values: emit(builder, *values)
        typers = (lambda c, x: typed, lambda c, x, y: typed, lambda c, x, y, z: typed)
        return intrinsic(typers[len(arguments) - 1])

    return define


def _at(builder: Any, address: Any, index: Any, kind: Any) -> Any:
    offset = builder.mul(index, index.type(4))
    return builder.inttoptr(builder.add(address, offset), kind.as_pointer())


@_primitive(vector, types.int64, types.int64)
def load(builder: Any, address: Any, index: Any) -> Any:
    return builder.load(_at(builder, address, index, _VECTOR), align=4, typ=_VECTOR)


@_primitive(types.float32, types.int64, types.int64)
def load_float(builder: Any, address: Any, index: Any) -> Any:
    return builder.load(_at(builder, address, index, _FLOAT), typ=_FLOAT)


@_primitive(types.int64, types.int64, types.int64)
def load_int(builder: Any, address: Any, index: Any) -> Any:
    return builder.sext(builder.load(_at(builder, address, index, _INT), typ=_INT), ir.IntType(64))


@_primitive(types.void, types.int64, types.int64, vector)
def store(builder: Any, address: Any, index: Any, value: Any) -> None:
    builder.store(value, _at(builder, address, index, _VECTOR), align=4)


@_primitive(types.void, types.int64, types.int64)
def prefetch(builder: Any, address: Any, index: Any) -> None:
    """Into the second cache. The address need not be valid."""
    place = _at(builder, address, index, ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [place.type, _INT, _INT, _INT])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(hint, [place, _INT(0), _INT(2), _INT(1)])


@_primitive(vector, types.float32)
def fill(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)([0] * WIDTH))


@_primitive(vector, vector, types.int32, types.float32)
def with_lane(builder: Any, values: Any, lane: Any, value: Any) -> Any:
    lanes = ir.VectorType(_INT, WIDTH)

    def spread(scalar: Any, kind: Any) -> Any:
        first = builder.insert_element(kind(ir.Undefined), scalar, _INT(0))
        return builder.shuffle_vector(first, first, lanes([0] * WIDTH))

    chosen = builder.icmp_signed("==", spread(lane, lanes), lanes(list(range(WIDTH))))
    return builder.select(chosen, spread(value, _VECTOR), values)


@_primitive(types.int32, types.int32)
def swap_float_mode(builder: Any, mode: Any) -> Any:
    """Set x86's floating-point control word, and return the old one."""
    if not _IS_X86:
        return mode
    cell = cgutils.alloca_once(builder, _INT)
    pointer = builder.bitcast(cell, ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [pointer.type])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse.stmxcsr"), [pointer])
    old = builder.load(cell)
    builder.store(mode, cell)
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse.ldmxcsr"), [pointer])
    return old


# The default word, with subnormal numbers flushed to zero: a wave front is full of them, and they are slow.
FLUSH_SUBNORMALS = 0x9FC0


def _define_operator(symbol: Any, instruction: str) -> None:
    @_primitive(vector, vector, vector)
    def apply(builder: Any, left: Any, right: Any) -> Any:
        return getattr(builder, instruction)(left, right)

    def implementation(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == vector else None

    implementation.__annotations__.clear()
    overload(symbol, jit_options={"forceinline": True})(implementation)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
