"""Single machine operations that Python has no spelling for, and the decorators of kernel code."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar, cast

from llvmlite import ir
from numba import cfunc, njit, types
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Python's error model would test every division for zero. No kernel allocates, so none counts references.
OPTIONS = {"error_model": "numpy", "_nrt": False}
POINTER = types.CPointer(types.float64)
ENTRY_SIGNATURE = types.int64(POINTER, types.int64, types.int64, types.int64)


class Cell(Protocol):
    """A pointer to one lane of a block, indexed by the offsets in `rows`."""

    def __getitem__(self, offset: int) -> float: ...
    def __setitem__(self, offset: int, value: float) -> None: ...


def inlined(function: Function) -> Function:
    """Compile a function into its callers. It can be passed as an argument, at no cost."""
    return cast(Function, register_jitable(forceinline=True, no_cfunc_wrapper=True, **OPTIONS)(function))


def called(function: Function) -> Function:
    """Compile a function once, however many places use it."""
    return cast(Function, register_jitable(no_cfunc_wrapper=True, **OPTIONS)(function))


def pasted(function: Function) -> Function:
    """Paste a function's body into its caller before typing, which saves optimising a big loop twice."""
    return cast(Function, njit(inline="always", **OPTIONS)(function))


def entry(function: Callable[..., int]) -> Any:
    """Compile one of a model's entry points, `f(block, lanes, steps, tables)`, and keep it on disk."""
    return cfunc(ENTRY_SIGNATURE, cache=True, **OPTIONS)(function)


def _operation(typer: Callable[..., Any]) -> Any:
    return intrinsic(typer)


@_operation
def as_float(_: Any, bits: Any) -> Any:
    return types.float64(types.uint64), lambda _c, code, _s, args: code.bitcast(args[0], ir.DoubleType())


@_operation
def as_bits(_: Any, value: Any) -> Any:
    return types.uint64(types.float64), lambda _c, code, _s, args: code.bitcast(args[0], ir.IntType(64))


@_operation
def count_ones(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda _c, code, _s, args: code.ctpop(args[0])


@_operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    return types.float64(*[types.float64] * 3), lambda _c, code, _s, args: code.fma(*args)


@_operation
def select(typing: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen if condition else otherwise`, with no branch."""
    kind = typing.unify_pairs(types.unliteral(chosen), types.unliteral(otherwise))
    return kind(types.boolean, kind, kind), lambda _c, code, _s, args: code.select(*args)


@_operation
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Σ coefficients[i]·xⁱ by Estrin's scheme, whose pairs the processor works on side by side."""

    def emit(_c: Any, code: Any, _s: Any, args: Sequence[Any]) -> Any:
        power, terms = args[0], [code.extract_value(args[1], i) for i in range(len(coefficients))]
        while len(terms) > 1:
            pairs = [code.fma(odd, power, even) for even, odd in zip(terms[::2], terms[1::2], strict=False)]
            power, terms = code.fmul(power, power), pairs + terms[2 * len(pairs) :]
        return terms[0]

    return types.float64(types.float64, coefficients), emit


@_operation
def shifted(_: Any, pointer: Any, by: Any) -> Any:
    """A pointer moved on by some lanes or rows."""
    return pointer(pointer, types.int64), lambda _c, code, _s, args: code.gep(
        args[0], args[1:], inbounds=True
    )


@_operation
def pointer_at(_: Any, address: Any) -> Any:
    return POINTER(types.int64), lambda _c, code, _s, args: code.inttoptr(
        args[0], ir.DoubleType().as_pointer()
    )


@_operation
def table_at(_: Any, address: Any) -> Any:
    """A pointer to 32-bit integers."""
    kind, pointer = types.CPointer(types.int32), ir.IntType(32).as_pointer()
    return kind(types.int64), lambda _c, code, _s, args: code.inttoptr(args[0], pointer)


@_operation
def call_entry(_: Any, address: Any, block: Any, lanes: Any, steps: Any, tables: Any) -> Any:
    """Call a separately compiled function with `ENTRY_SIGNATURE`."""

    def emit(_c: Any, code: Any, _s: Any, args: Sequence[Any]) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [argument.type for argument in args[1:]])
        return code.call(code.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.int64(types.int64, *ENTRY_SIGNATURE.args), emit


@_operation
def prefer_wide_vectors(_: Any) -> Any:
    """On Intel processors LLVM keeps to 256 bits unless the function asks for more."""

    def emit(context: Any, code: Any, _s: Any, _a: Any) -> Any:
        set.add(
            code.function.attributes, '"prefer-vector-width"="512"'
        )  # llvmlite's own add knows no such name
        return context.get_dummy_value()

    return types.none(), emit
