"""Short text that stands for a value, is the same in every process, and changes when the value does."""

import dataclasses
import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Set
from contextlib import suppress
from numbers import Real
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LONGEST_SHOWN = 60
_DIGEST = "#"


def fingerprint(value: Any) -> str:
    """A number or a few words as they are, and anything larger as a digest."""
    return _fingerprint(value, ())


def is_shown(text: str) -> bool:
    """Whether a fingerprint means something to a reader."""
    return _DIGEST not in text


def _fingerprint(value: Any, within: tuple[int, ...]) -> str:
    if id(value) in within:
        return "..."
    if isinstance(value, np.ndarray) and value.size < _LONGEST_SHOWN:
        value = value.tolist()
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bool | str | bytes | range | None):
        text = repr(value)
    elif isinstance(value, Real):
        text = repr(value).removesuffix(".0")  # the command line gives 100.0 for 100
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return _digest(f"{value.dtype}{value.shape}".encode() + value.tobytes())
    else:
        inside = (*within, id(value))
        parts = [_fingerprint(part, inside) for part in _parts(value)]
        text = f"[{', '.join(sorted(parts) if isinstance(value, Set) else parts)}]"
    return text if len(text) <= _LONGEST_SHOWN else _digest(text.encode(errors="backslashreplace"))


def _digest(content: bytes) -> str:
    return _DIGEST + hashlib.sha256(content).hexdigest()[:32]


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple | Set | np.ndarray):
        return list(value)
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type | FunctionType) and _is_installed(value):
        return [f"{value.__module__}.{value.__qualname__}", *_closure(value)]
    if isinstance(value, type):
        return [value.__qualname__, {k: v for k, v in vars(value).items() if isinstance(v, FunctionType)}]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        return [value.__code__, value.__defaults__, value.__kwdefaults__, _closure(value), used]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if dataclasses.is_dataclass(value):
        return [type(value), *(getattr(value, f.name) for f in dataclasses.fields(value) if f.compare)]
    if hasattr(value, "py_func"):  # compiled by Numba, and pickled with a random name
        return [value.py_func]
    if not isinstance(value, np.random.RandomState):  # as in every SciPy distribution, seeded afresh
        with suppress(Exception):
            reduced = value.__reduce_ex__(4)
            pieces = [reduced] if isinstance(reduced, str) else reduced
            return [list(piece) if isinstance(piece, Iterator) else piece for piece in pieces]
    return [type(value)]


def _is_installed(value: type | FunctionType) -> bool:
    """A library's code is known by its name, and the user's own by what it does."""
    module = value.__module__ or ""
    if module.partition(".")[0] in ("cellnoise", *sys.stdlib_module_names):
        return True
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return "site-packages" in file or file.startswith(sysconfig.get_path("purelib"))


def _closure(function: Any) -> list[Any]:
    values = []
    for cell in function.__closure__ or () if isinstance(function, FunctionType) else ():
        with suppress(ValueError):  # not yet assigned
            values.append(cell.cell_contents)
    return values


def _names(code: CodeType) -> list[str]:
    inner = [
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    ]
    return [*code.co_names, *inner]
