"""Checks of the values that users pass in. Each returns the value in its plain form."""

import math
import reprlib
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellnoise.runtime.errors import CellNoiseError, unknown

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


def number(what: str, value: object, *, at_least: float = -math.inf, at_most: float = math.inf) -> float:
    """A finite number within the given limits."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise CellNoiseError(f"{what} must be a number, got {reprlib.repr(value)}")
    try:
        result = float(value) + 0.0  # adding zero turns -0.0 into 0.0
    except OverflowError:
        result = math.inf
    if not math.isfinite(result):
        raise CellNoiseError(f"{what} must be finite, got {result}")
    if result < at_least:
        raise CellNoiseError(f"{what} must be at least {at_least:g}, got {result:g}")
    if result > at_most:
        raise CellNoiseError(f"{what} must be at most {at_most:g}, got {result:g}")
    return result


def positive(what: str, value: object) -> float:
    """A finite number above zero."""
    result = number(what, value)
    if result <= 0:
        raise CellNoiseError(f"{what} must be above 0, got {result:g}")
    return result


def whole_number(what: str, value: object, *, at_least: int = 0, at_most: float = math.inf) -> int:
    """An integer within the given limits; 1e4 counts as one."""
    result = number(what, value, at_least=at_least, at_most=at_most)
    if not result.is_integer():
        raise CellNoiseError(f"{what} must be a whole number, got {result!r}")
    return int(value) if isinstance(value, Integral) else int(result)


def sampling_tolerance(rtol: object) -> float:
    """The relative standard error that a simulation aims for."""
    return number("rtol", positive("rtol", rtol), at_least=1e-9, at_most=1)


def choice(what: str, value: object, choices: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in choices:
        raise CellNoiseError(unknown(what, value, choices))
    return value


def names(what: str, value: Any) -> tuple[str, ...]:
    """One name or several, without repeats."""
    given = [value] if isinstance(value, str) else value
    if not isinstance(given, Collection) or not all(isinstance(name, str) for name in given):
        raise CellNoiseError(f"{what} must be a name or a list of names, got {reprlib.repr(value)}")
    return tuple(dict.fromkeys(map(str, given)))


def numbers(what: str, values: Any) -> Floats:
    """A read-only copy of an array of finite numbers."""
    try:
        array = np.asarray(values).astype(np.float64, order="C", casting="same_kind")
    except (TypeError, ValueError):
        raise CellNoiseError(f"{what} must be an array of numbers, got {reprlib.repr(values)}") from None
    if not np.isfinite(array).all():
        first = np.flatnonzero(~np.isfinite(array))[0]
        raise CellNoiseError(f"{what} must be finite, but entry {first + 1} is {array.flat[first]}")
    array.flags.writeable = False
    return array


def ordered_times(what: str, values: Any, *, repeats: bool = False) -> Floats:
    """One time or a rising list of them."""
    times = np.atleast_1d(numbers(what, values))
    if times.ndim != 1 or times.size == 0:
        raise CellNoiseError(f"{what} must be a flat list with at least one entry, got shape {times.shape}")
    falls = times[1:] < times[:-1] if repeats else times[1:] <= times[:-1]
    if falls.any():
        at = int(falls.argmax()) + 1
        raise CellNoiseError(
            f"{what} must increase, but entry {at + 1} is {times[at]:g} after {times[at - 1]:g}; "
            f"sort them{'' if repeats else ' and drop repeats'}"
        )
    return times
