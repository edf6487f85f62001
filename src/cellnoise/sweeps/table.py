"""The points' records, gathered into one labelled Dataset."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cellnoise.runtime.attempts import failure_text
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.memory import require_memory
from cellnoise.sweeps.points import POINT, Points
from cellnoise.sweeps.records import Entry, Outcome, Record

FAILURE = "failure"
_OF_EACH_POINT = ("seed", "events")  # even where they happen to be equal


def gather(
    points: Points, outcomes: Sequence[Outcome], species: Sequence[str], attrs: Mapping[str, Any]
) -> xr.Dataset:
    """Each variable gets the swept dimensions before its own. What a point lacks is NaN, or empty text."""
    records = {number: outcome for number, outcome in enumerate(outcomes) if isinstance(outcome, Record)}
    variables = _by_name({number: record.variables for number, record in records.items()})
    coords, places, renamed = _own_axes(records, variables)
    shared = {}
    for name, values in _by_name({number: record.attrs for number, record in records.items()}).items():
        if len(values) == len(records) and len(set(values.values())) == 1 and name not in _OF_EACH_POINT:
            shared[name] = next(iter(values.values()))
        elif name not in (*variables, *coords, *points.values):
            variables[name] = {number: Entry((), value) for number, value in values.items()}
    if FAILURE in variables:
        variables[f"{FAILURE}.result"] = variables.pop(FAILURE)

    own = {renamed.get(dim, dim) for entries in variables.values() for dim in _first(entries).dims}
    taken = {*variables, *coords, *own, FAILURE}
    row = POINT if POINT not in taken else f"{POINT}.swept"
    labels = {
        name: f"{name}.{'initial' if name in species else 'swept'}" if name in taken | {row} else name
        for name in points.values
    }
    dims = tuple(labels.values()) if points.is_grid else (row,)
    swept = {label: (label if points.is_grid else row, points.values[name]) for name, label in labels.items()}
    if not points.is_grid:
        swept = {row: (row, np.arange(len(points)))} | swept

    arrays: dict[str, Any] = {}
    for name, entries in variables.items():
        first, stacked = _first(entries), _stacked(name, entries, len(points), places, coords)
        inner = (renamed.get(dim, dim) for dim in first.dims)
        arrays[name] = ((*dims, *inner), stacked.reshape(points.shape + stacked.shape[1:]), first.attrs)
    arrays[FAILURE] = (dims, np.array(list(map(failure_text, outcomes)), object).reshape(points.shape))
    return xr.Dataset(
        arrays,
        coords=swept | {name: tuple(entry) for name, entry in coords.items()},
        attrs={**shared, **attrs, "swept": ",".join(labels.values()), "failed": len(points) - len(records)},
    )


def _by_name(tables: Mapping[int, Mapping[str, Any]]) -> dict[str, dict[int, Any]]:
    columns: dict[str, dict[int, Any]] = {}
    for number, table in tables.items():
        for name, value in table.items():
            columns.setdefault(name, {})[number] = value
    return columns


def _first(entries: Mapping[int, Entry]) -> Entry:
    return next(iter(entries.values()))


def _own_axes(
    records: Mapping[int, Record], variables: dict[str, dict[int, Entry]]
) -> tuple[dict[str, Entry], dict[str, dict[int, NDArray[Any]]], dict[str, str]]:
    """The results' own coordinates, where each point's labels lie in those that differ, and new dimensions.

    Counts and names that differ are merged. Times chosen for each point would hardly ever coincide, so
    they are added to the variables, along a dimension that only numbers them.
    """
    coords, places = {}, {}
    renamed: dict[str, str] = {}
    for name, entries in _by_name({number: record.coords for number, record in records.items()}).items():
        first = _first(entries)
        if all(e.values is first.values or np.array_equal(e.values, first.values) for e in entries.values()):
            coords[name] = first
        elif first.dims == (name,) and all(e.values.dtype.kind != "f" for e in entries.values()):
            merged = np.unique(np.concatenate([entry.values for entry in entries.values()]))
            coords[name] = first._replace(values=merged)
            places[name] = {number: merged.searchsorted(e.values) for number, e in entries.items()}
        else:
            variables[name] = entries
            renamed |= {name: f"{name}_index"} if first.dims == (name,) else {}
    return coords, places, renamed


def _stacked(
    name: str,
    entries: Mapping[int, Entry],
    count: int,
    places: Mapping[str, Mapping[int, NDArray[Any]]],
    coords: Mapping[str, Entry],
) -> NDArray[Any]:
    """One variable, with a row for each point."""
    dims = _first(entries).dims
    arrays = {number: np.asarray(entry.values) for number, entry in entries.items()}
    if any(entry.dims != dims for entry in entries.values()):
        raise CellNoiseError(f"the analysis gives {name} different dimensions at different points")
    shapes, types = ({getattr(array, key) for array in arrays.values()} for key in ("shape", "dtype"))
    shape = [
        len(coords[dim].values) if dim in places else max(shape[axis] for shape in shapes)
        for axis, dim in enumerate(dims)
    ]
    require_memory(8 * count * math.prod(shape), "sweep fewer points, or return less from each")
    if any(kind.kind == "U" for kind in types):
        stacked = np.full((count, *shape), "", object)
    elif len(arrays) == count and shapes == {tuple(shape)}:
        stacked = np.empty((count, *shape), np.result_type(*types))
    else:
        stacked = np.full((count, *shape), np.nan)
    is_merged = not places.keys().isdisjoint(dims)
    for number, array in arrays.items():
        at: Any = tuple(map(slice, array.shape))
        if is_merged:
            sizes = zip(dims, array.shape, strict=True)
            at = np.ix_(*(places[dim][number] if dim in places else np.arange(n) for dim, n in sizes))
        stacked[(number, *at)] = array.astype(str).tolist() if stacked.dtype == object else array
    return stacked
