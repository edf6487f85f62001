"""What an analysis returned at one point, as plain named arrays: far cheaper than a Dataset."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from cellnoise.runtime.errors import CellNoiseError
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.switching import SwitchingTimes
from cellnoise.variability.result import NoiseDecomposition

_PLAIN = (int, float, str, np.number, np.bool_)


class Entry(NamedTuple):
    dims: tuple[str, ...]
    values: Any
    attrs: Mapping[str, Any] = {}


class Record(NamedTuple):
    variables: dict[str, Entry]
    coords: Mapping[str, Entry] = {}
    attrs: Mapping[str, Any] = {}


Outcome = Record | Exception


def record_of(result: Any) -> Record:
    """From a number, an array, a dict of those, a Dataset or a result."""
    if isinstance(result, NoiseDecomposition):
        return _decomposition(result)
    if isinstance(result, Distribution | SwitchingTimes):
        result = result.summary()
    if isinstance(result, xr.DataArray):
        result = result.to_dataset(name=result.name or "value")
    elif not isinstance(result, xr.Dataset) and hasattr(result, "to_dataset"):
        result = result.to_dataset()
    if isinstance(result, xr.Dataset):
        entries = {str(name): _labelled(variable) for name, variable in result.variables.items()}
        coords = {str(name): entries.pop(str(name)) for name in result.coords}
        return Record(entries, coords, {k: v for k, v in result.attrs.items() if isinstance(v, _PLAIN)})
    record = Record({}, coords := {})
    for name, value in (result if isinstance(result, Mapping) else {"value": result}).items():
        if isinstance(value, xr.DataArray):
            record.variables[str(name)] = _labelled(value.variable)
            coords |= {str(dim): _labelled(value[dim].variable) for dim in value.indexes}
        else:
            record.variables[str(name)] = _unlabelled(str(name), value)
    return record


def _decomposition(result: NoiseDecomposition) -> Record:
    variables = {}
    for name, error in result.stderr._asdict().items():
        variables[name], variables[f"{name}_stderr"] = Entry((), getattr(result, name)), Entry((), error)
    variables["method"] = Entry((), result.method)
    details = {name: value for name, value in result.details.items() if isinstance(value, _PLAIN)}
    return Record(variables, attrs={"species": result.species, **details})


def _labelled(variable: xr.Variable) -> Entry:
    values = variable.values
    return Entry(
        tuple(map(str, variable.dims)),
        values.astype(str) if values.dtype == object else values,
        variable.attrs,
    )


def _unlabelled(name: str, value: Any) -> Entry:
    values = np.asarray(value)
    if values.dtype.kind not in "biufU":
        raise CellNoiseError(
            f"the analysis returned {reprlib.repr(value)}; return a number, an array, a dict of those, "
            "a Dataset or a result"
        )
    return Entry(tuple(f"{name}_axis_{axis}" for axis in range(values.ndim)), values)
