"""Sixteen 32-bit integers that kernels hold in SIMD registers, on any processor.

Numba widens integers to 64 bits and keeps arrays in memory, which makes a plain loop several times slower.
``+``, ``-`` and ``*`` work lane by lane and wrap around. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

N_LANES = 16

_INT32 = ir.IntType(32)
_VECTOR = ir.VectorType(_INT32, N_LANES)


class _LanesType(types.Type):
    """The type by which numba knows such a vector."""


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: _LanesType) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


_LANES = _LanesType("Lanes")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _load(_typing: Any, array: Any, _start: Any) -> Any:
    """``load(array, start)``: the values of a contiguous int32 array from the flat index ``start`` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, types.intp), generate


def _store(_typing: Any, array: Any, _start: Any, _lanes: Any) -> Any:
    """``store(array, start, lanes)``: the reverse of ``load``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _LANES), generate


def _prefetch(_typing: Any, array: Any, _start: Any) -> Any:
    """``prefetch(array, start)``: ask the processor to have ready what ``load`` will need."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])  # to read, to keep, as data

    return types.void(array, types.intp), generate


def _in_every_lane(builder: Any, value: Any) -> Any:
    zeros = _VECTOR(None)
    return builder.shuffle_vector(builder.insert_element(zeros, value, _INT32(0)), zeros, zeros)


def _broadcast(_typing: Any, _value: Any) -> Any:
    """``broadcast(value)``: the value in every lane."""
    return _LANES(types.int32), lambda _context, builder, _signature, arguments: _in_every_lane(builder, *arguments)


def _repeat(_typing: Any, array: Any, _index: Any) -> Any:
    """``repeat(array, index)``: the value at a flat index in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), _INT32.as_pointer())
        return _in_every_lane(builder, builder.load(address))

    return _LANES(array, types.intp), generate


def _total(_typing: Any, _lanes: Any) -> Any:
    """``total(lanes)``: the sum of all lanes."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.add.v{N_LANES}i32"
        reduce = cgutils.get_or_insert_function(builder.module, ir.FunctionType(_INT32, [_VECTOR]), name)
        return builder.call(reduce, arguments)

    return types.int32(_LANES), generate


def _lane_by_lane(operation: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_typing: Any, _a: Any, _b: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _context, builder, _signature, pair: operation(builder, *pair)

    return intrinsic(typed)


def _overload_operator(symbol: Callable[..., Any], operation: Callable[[Any, Any, Any], Any]) -> None:
    compiled = _lane_by_lane(operation)

    @overload(symbol)
    def for_lanes(a, b):  # type: ignore[no-untyped-def]  # numba wants the signature of the lambda
        return (lambda a, b: compiled(a, b)) if a == _LANES and b == _LANES else None


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
broadcast: Any = intrinsic(_broadcast)
prefetch: Any = intrinsic(_prefetch)
repeat: Any = intrinsic(_repeat)
total: Any = intrinsic(_total)
minimum = _lane_by_lane(lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))
maximum = _lane_by_lane(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
is_less = _lane_by_lane(lambda builder, a, b: builder.zext(builder.icmp_signed("<", a, b), _VECTOR))  # 1 or 0

_overload_operator(operator.add, ir.IRBuilder.add)
_overload_operator(operator.sub, ir.IRBuilder.sub)
_overload_operator(operator.mul, ir.IRBuilder.mul)
