"""A Dataset as an ordinary CSV table, with a column for each dimension and each variable.

Variables with the same dimensions share a block of rows, so runs are one block. What a table cannot hold
(attributes, types, sizes) is a JSON note in the first row of the last column.
"""

import json
import math
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from cellnoise.formats.result_json import plain
from cellnoise.runtime import progress
from cellnoise.runtime.errors import CellNoiseError

NOTE_COLUMN = "cellnoise metadata"  # the space keeps it apart from every name in a model

_FIELDS_IN_A_PIECE = 400_000
_GUARD = "'"  # spreadsheets take what follows for text
_SIGNS = "-=+@＝＋－＠"
# Where a list's separator is not a comma, a spreadsheet starts cells inside our fields, quoted or not.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_NEEDS_GUARD = re.compile(rf'^(?=[ \t\r\n])|{_CELL_START}(?={_GUARD}|[ "]*[{_SIGNS}])')
# Older versions of pandas round the last digit unless told not to, and newer ones warn about being told.
_EXACT_FLOATS: Any = (
    {"float_precision": "round_trip"} if np.lib.NumpyVersion(pd.__version__) < "3.1.0" else {}
)


def write_csv(dataset: xr.Dataset, path: Path) -> None:
    """Write the table a piece at a time."""
    note = _note(dataset)
    columns = _columns(note)
    described = _field(_note_text(note)).encode()
    total, done = _all_rows(note), 0
    with path.open("wb") as file:
        file.write((",".join(map(_field, [*columns, NOTE_COLUMN])) + "\n").encode())
        for rows, values in _pieces(dataset, note, max(_FIELDS_IN_A_PIECE // len(columns), 200)):
            file.write(_lines([values.get(name) for name in columns], rows, b"" if done else described))
            done += rows
            progress.report("saving", done / total)


def read_note(path: Path) -> Any:
    """The description that was saved with the table."""
    return json.loads(pd.read_csv(path, usecols=[NOTE_COLUMN], nrows=1)[NOTE_COLUMN][0])


def read_csv(path: Path, note: dict[str, Any]) -> xr.Dataset:
    """The Dataset that a table and its note describe."""
    described = {name: entry for names, entry in note["variables"] for name in names}
    note, variables, skipped = note | {"variables": described}, {}, 0
    for dims, names in _blocks(note):
        shape, rows = [note["sizes"][dim] for dim in dims], _rows(note, dims)
        types = {name: np.dtype(described.get(name, {"dtype": "int64"})["dtype"]) for name in [*dims, *names]}
        is_last = skipped + rows == _all_rows(note)
        columns = _read_rows(path, types, skipped, rows + is_last)  # one more shows that rows were added
        skipped += rows
        for name, column in columns.items():
            if len(column) > rows:
                raise CellNoiseError("rows have been added since it was saved; read it with pandas.read_csv")
            if len(column) < rows:
                raise CellNoiseError(f"rows are missing: {rows:,} were saved and {len(column):,} are left")
            values = column.reshape(shape)
            if name in dims:
                values = _labels(name, values, dims.index(name))
            if name in described:
                variables[name] = xr.Variable(described[name]["dims"], values, described[name]["attrs"])
    for name, entry in described.items():
        if "data" in entry:
            variables[name] = xr.Variable((), np.array(entry["data"], entry["dtype"]), entry["attrs"])
    dataset = xr.Dataset({name: variables[name] for name in described}, attrs=note["attrs"])
    return dataset.set_coords(note["coords"])


def _note(dataset: xr.Dataset) -> dict[str, Any]:
    if not dataset.data_vars or 0 in dataset.sizes.values():
        raise ValueError("the Dataset is empty")
    variables: dict[Any, dict[str, Any]] = {}
    for name, variable in dataset.variables.items():
        is_text = variable.dtype.kind == "O" and all(isinstance(item, str) for item in variable.values.flat)
        if not isinstance(name, str) or not (is_text or variable.dtype.kind in "biufU"):
            raise TypeError(f"CSV holds named numbers and text, and {name!r} is neither; use a .nc file")
        dtype = "object" if is_text else str(variable.dtype)
        variables[name] = {"dims": variable.dims, "dtype": dtype, "attrs": variable.attrs}
        if name in dataset.coords and not variable.dims:  # as `time` is after runs.isel(time=-1)
            variables[name]["data"] = variable.values
    sizes, coords = dict(dataset.sizes), list(dataset.coords)
    return {"attrs": dataset.attrs, "sizes": sizes, "coords": coords, "variables": variables}


def _note_text(note: dict[str, Any]) -> str:
    """Like variables are described together, since a spreadsheet's cell holds only 32,767 characters."""
    alike = groupby(note["variables"], key=lambda name: json.dumps(note["variables"][name], default=plain))
    grouped = [(list(names), json.loads(entry)) for entry, names in alike]
    text = json.dumps(note | {"variables": grouped}, default=plain, separators=(",", ":"))
    return text.replace(";", r"\u003b")  # the same to JSON, and needs no guard


def _blocks(note: dict[str, Any]) -> list[tuple[tuple[str, ...], list[str]]]:
    """Each set of dimensions, with the variables that have it."""
    blocks: dict[tuple[str, ...], list[str]] = {}
    for name, entry in note["variables"].items():
        if name not in note["sizes"] and "data" not in entry:
            blocks.setdefault(tuple(entry["dims"]), []).append(name)
    unused = [dim for dim in note["sizes"] if not any(dim in dims for dims in blocks)]
    return [*blocks.items(), *(((dim,), []) for dim in unused)]


def _columns(note: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(name for dims, names in _blocks(note) for name in [*dims, *names]))


def _rows(note: dict[str, Any], dims: tuple[str, ...]) -> int:
    return int(math.prod(note["sizes"][dim] for dim in dims))


def _all_rows(note: dict[str, Any]) -> int:
    return sum(_rows(note, dims) for dims, _ in _blocks(note))


def _pieces(
    dataset: xr.Dataset, note: dict[str, Any], size: int
) -> Iterator[tuple[int, dict[str, NDArray[Any]]]]:
    """Runs of at most `size` rows: how many, and the columns that they fill."""
    for dims, names in _blocks(note):
        labels, arrays = [dataset[dim].values for dim in dims], [dataset[name].values for name in names]
        total = _rows(note, dims)
        for start in range(0, total, size):
            rows = np.arange(start, min(start + size, total))
            at = np.unravel_index(rows, [len(axis) for axis in labels]) if dims else ()
            columns = [axis[index] for axis, index in zip(labels, at, strict=True)]
            columns += [np.atleast_1d(array[at]) for array in arrays]
            yield len(rows), dict(zip([*dims, *names], columns, strict=True))


def _lines(columns: list[NDArray[Any] | None], rows: int, first_ending: bytes) -> bytes:
    """Rows of CSV. Counts and times repeat, so each distinct value is formatted once."""
    padded = []
    for column in columns:
        if column is None:
            fields = np.full(rows, b",")
        else:
            codes, distinct = pd.factorize(column, use_na_sentinel=False)
            spell = repr if column.dtype.kind in "iuf" else _field
            fields = np.array([f"{spell(value)},".encode() for value in distinct.tolist()])[codes]
        padded.append(fields.view(np.uint8).reshape(rows, -1))
    padded.append(np.full((rows, 1), ord("\n"), np.uint8))
    table = np.hstack(padded)
    return (table[0, :-1].tobytes() + first_ending + b"\n" + table[1:].tobytes()).translate(None, b"\0")


def _field(value: object) -> str:
    text = _guarded(str(value))
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;\t"\r\n') else text


def _guarded(text: str) -> str:
    return _NEEDS_GUARD.sub(_GUARD, text.replace("\0", ""))


def _unguarded(text: str) -> str:
    return re.sub(_CELL_START + _GUARD, "", text) if _GUARD in text else text


def _read_rows(
    path: Path, types: dict[str, np.dtype[Any]], skipped: int, rows: int
) -> dict[str, NDArray[Any]]:
    table = pd.read_csv(
        path,
        usecols=[_guarded(name) for name in types],
        dtype={_guarded(name): str if kind.kind in "OU" else kind for name, kind in types.items()},
        skiprows=range(1, skipped + 1) if skipped else None,
        nrows=rows,
        keep_default_na=False,
        na_values={_guarded(name): ["nan"] for name, kind in types.items() if kind.kind == "f"},
        **_EXACT_FLOATS,
    )
    columns = {}
    for name, kind in types.items():
        column = table.pop(_guarded(name))
        column = column.map(_unguarded) if kind.kind in "OU" else column
        columns[name] = np.array(column, dtype=kind)
    return columns


def _labels(dim: str, grid: NDArray[Any], axis: int) -> NDArray[Any]:
    """A dimension's coordinate, from its column, which must repeat as it did when it was written."""
    repeats = np.moveaxis(grid, axis, -1)
    labels: NDArray[Any] = repeats[(0,) * (grid.ndim - 1)].copy()
    if not (repeats == labels).all():
        raise CellNoiseError(f"the rows have been reordered since they were saved; sort them back by {dim}")
    return labels
