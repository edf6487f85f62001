"""Strict JSON, made in pieces so that a large array never exists as one string."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

_VALUES_IN_A_PIECE = 100_000


def plain(value: Any) -> Any:
    """A NumPy number or array as Python's own; also the `default` for `json.dumps`."""
    if not isinstance(value, np.generic | np.ndarray):
        raise TypeError(f"a {type(value).__name__} cannot be stored; use numbers, text and lists")
    return value.tolist()


def json_pieces(value: Any) -> Iterator[str]:
    """JSON text. It has no infinity or NaN, so those become "Infinity", "-Infinity" and "NaN"."""
    if isinstance(value, Mapping):
        yield "{"
        for place, (key, item) in enumerate(value.items()):
            yield f"{', ' * bool(place)}{json.dumps(str(key))}: "
            yield from json_pieces(item)
        yield "}"
    elif isinstance(value, np.ndarray) and value.size > _VALUES_IN_A_PIECE:
        rows = _VALUES_IN_A_PIECE // value[0].size
        for start in range(0, len(value), rows or 1):
            yield ", " if start else "["
            yield from [_text(value[start : start + rows])[1:-1]] if rows else json_pieces(value[start])
        yield "]"
    else:
        yield _text(value)


def _text(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False, default=plain)
    except ValueError:
        return json.dumps(_spelt_out(value), allow_nan=False)


def _spelt_out(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _spelt_out(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_spelt_out(item) for item in value]
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value
