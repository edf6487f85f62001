"""The points of a sweep: every combination of some lists, or the rows of a table."""

from __future__ import annotations

import math
import os
import reprlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellnoise.measurements.channel import loosely
from cellnoise.runtime.errors import CellNoiseError, located

MAX_POINTS = 10**7
POINT = "point"  # the dimension of a table's rows


@dataclass(frozen=True)
class Points:
    """`values` has a grid's axes, or a table's columns. Points are numbered with the last axis fastest."""

    values: dict[str, NDArray[Any]]
    is_grid: bool

    @property
    def shape(self) -> tuple[int, ...]:
        lengths = tuple(map(len, self.values.values()))
        return lengths if self.is_grid else lengths[:1]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def at(self, number: int) -> dict[str, Any]:
        """One point's value for each swept name."""
        places: Any = np.unravel_index(number, self.shape) if self.is_grid else [number] * len(self.values)
        return {name: values.item(at) for (name, values), at in zip(self.values.items(), places, strict=True)}

    def only(self, numbers: Sequence[int]) -> Points:
        """A table of some of the points."""
        places: Any = np.unravel_index(numbers, self.shape) if self.is_grid else [numbers] * len(self.values)
        return Points({name: v[at] for (name, v), at in zip(self.values.items(), places, strict=True)}, False)

    def spelt_as(self, known: Collection[str]) -> Points:
        """The points with a table's headings in the letter case of the one known name that each can mean."""
        if self.is_grid:
            return self
        spellings = defaultdict(set)
        for name in known:
            spellings[loosely(name)].add(name)
        values: dict[str, NDArray[Any]] = {}
        for name, column in self.values.items():
            meant = spellings[loosely(name)]
            is_clear = len(meant) == 1 and meant.isdisjoint([*self.values, *values])
            values[meant.pop() if is_clear else name] = column
        return Points(values, False)


def described(point: Mapping[str, Any]) -> str:
    """A point in words, for messages."""
    return ", ".join(
        f"{name} = {v:.6g}" if isinstance(v, float) else f"{name} = {v}" for name, v in point.items()
    )


def points_of(over: Any) -> Points:
    """A grid from a mapping, or a table from a DataFrame or a file."""
    import pandas as pd

    if isinstance(over, str | os.PathLike | pd.DataFrame):
        given, is_grid = _columns_of(over), False
    elif isinstance(over, Mapping):
        given, is_grid = dict(over), True
    else:
        raise CellNoiseError(
            f"over must be a grid such as {{'d1': [1, 2]}}, a DataFrame or a file, got {reprlib.repr(over)}"
        )
    if not given:
        raise CellNoiseError("there is nothing to sweep; name something, as in over={'d1': [1, 2]}")
    values = {}
    for name, entries in given.items():
        with located(f"the values of {name}"):
            values[str(name)] = _column(entries, distinct=is_grid)
    points = Points(values, is_grid)
    if (count := math.prod(points.shape)) > MAX_POINTS:
        remedy = "; to pair the lists up and not cross them, pass a DataFrame" * is_grid
        raise CellNoiseError(f"the sweep has {count:,} points, and the limit is {MAX_POINTS:,}{remedy}")
    return points


def _columns_of(source: Any) -> dict[str, list[Any]]:
    from cellnoise.formats.tables import read_table
    from cellnoise.formats.tables.columns import find_column, numbers_in
    from cellnoise.formats.tables.numerals import is_number

    table, columns = read_table(source), {}
    for name in table.columns:
        column = table[find_column(table, name)]  # which refuses a name that stands twice
        has_numbers_as_text = column.dtype.kind == "O" and any(map(is_number, column.dropna().unique()))
        columns[name] = (numbers_in(column, missing=False) if has_numbers_as_text else column).tolist()
    return columns


def _column(entries: Any, *, distinct: bool) -> NDArray[Any]:
    try:
        column = np.array(entries, ndmin=1)
    except ValueError:
        column = np.empty((0, 0))
    if column.dtype.kind == "O" and all(isinstance(entry, str) for entry in column.flat):
        column = column.astype(str)
    if column.ndim != 1 or column.dtype.kind not in "biufU":
        raise CellNoiseError(f"expected a flat list of numbers or of words, got {reprlib.repr(entries)}")
    if not column.size:
        raise CellNoiseError("there are none; give at least one")
    if distinct:
        labels, counts = np.unique(column, return_counts=True)
        if counts.max() > 1:
            raise CellNoiseError(
                f"{labels.item(counts.argmax())!r} is given twice; keep one, or repeat points in a table"
            )
    return column
