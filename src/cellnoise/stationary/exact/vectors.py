"""Eight doubles as one value in Numba code.

The rows of a front are too short for the compiler's own vector loops to pay. LLVM splits these values to
suit the processor. No index is checked.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from cellnoise.stationary.exact.kernels import PANEL

_DOUBLES = ir.VectorType(ir.DoubleType(), PANEL)
_FLAGS = ("contract",)
_inlined: Callable[[Any], Callable[..., Any]] = intrinsic


class _Vector(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _Vector("cellnoise_panel_row")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _DOUBLES))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _DOUBLES.as_pointer())


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), PANEL), lanes))


@_inlined
def load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _VECTOR(array, types.int64), emit


@_inlined
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.int64, _VECTOR), emit


@_inlined
def spread(_: Any, value: Any) -> Any:
    """The value in every lane."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_DOUBLES, None), arguments[0], ir.IntType(32)(0))
        return _shuffled(builder, first, [0] * PANEL)

    return _VECTOR(types.float64), emit


@_inlined
def add_product(_: Any, base: Any, left: Any, right: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], builder.fmul(*arguments[1:], flags=_FLAGS), flags=_FLAGS)

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR), emit


@_inlined
def total(_: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for gap in (4, 2, 1):
            sums = builder.fadd(sums, _shuffled(builder, sums, [lane ^ gap for lane in range(PANEL)]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float64(_VECTOR), emit
