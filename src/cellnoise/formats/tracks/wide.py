"""Wide tables, with a row or a column for each cell, turned into long ones."""

import re

import numpy as np
import pandas as pd

from cellnoise.formats.tables import find_column
from cellnoise.formats.tables.columns import numbers_in
from cellnoise.formats.tables.numerals import parse
from cellnoise.formats.tracks import keys, roles
from cellnoise.measurements.time_units import FRAME, unit_named
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, listing

_NUMBER = r"-?[0-9]+(?:[.,][0-9]+)?(?:e[-+]?[0-9]+)?"
_HEADING = re.compile(rf"(x|t|time|frame|day)?[ _=]*({_NUMBER})[ _]*\(?([a-z]*)\)?", re.IGNORECASE)


def find_shape(table: pd.DataFrame, cell: tuple[str, ...], time: str | None) -> str:
    """Whether cells are "rows" or "columns", or the table is "long"."""
    clocks = [*roles.time_columns(table), *roles.matching(table.columns, roles.FRAME)]
    if time is None and not clocks:
        return "rows" if len(_headings(table)) > 1 else "long"
    if cell or roles.matching(table.columns, "|".join(roles.CELL)):
        return "long"
    clocks += [find_column(table, time)] if time else []
    stems = {re.sub(r"\d+", "#", roles.plain(name)) for name in _cell_columns(table, clocks)}
    return "columns" if len(stems) == 1 and re.fullmatch(r"(?!ch(annel)?#).*#.*", stems.pop()) else "long"


def from_rows(table: pd.DataFrame, given: tuple[str, ...]) -> tuple[pd.DataFrame, list[str], str]:
    """The long table, its key and its column of times."""
    headings = _headings(table)
    units = {unit for _, unit in headings.values()}
    if len(units) != 1:
        raise CellNoiseError(
            f"expected columns named by times in one unit, such as 0, 5, 10; got {listing(table.columns)}"
        )
    names = list(table.columns)
    for name in names[names.index(next(iter(headings))) : names.index(next(reversed(headings)))]:
        if name not in headings:
            raise CellNoiseError(f"column {name!r} is among the times but is not one; rename or move it")
    times = np.array([time for time, _ in headings.values()])
    if len(np.unique(times)) < sum(name in headings for name in names):
        raise CellNoiseError("two columns are named by the same time; keep one")
    labels = table.drop(columns=list(headings))
    cell = keys.default_key(labels, given)
    if not cell:
        if roles.matching(labels.columns, roles.PARENT):
            raise CellNoiseError("parent links need the cells' ids; name their column with --cell or cell=")
        labels, cell = labels.assign(row=np.array(table.index)), ["row"]
    key = keys.key_of(labels, cell)
    if key.max() + 1 < len(key):
        raise keys.shared_slot(labels, cell, key, keys.separating(labels, key, cell))
    order = np.argsort(times)
    values = _numbers(table, list(headings))[:, order]
    row, column = _within_life(values)
    unit = units.pop()
    time = "frame" if unit == FRAME else f"time ({unit})" if unit else "time"
    long = (
        labels.astype("category")
        .iloc[row]
        .assign(**{time: times[order][column], "value": values[row, column]})
    )
    return long, cell, time


def unused_numbers(table: pd.DataFrame, used: list[str | None]) -> list[str]:
    """A note on columns that may be times whose heading was mistyped."""
    headings = _headings(table)
    names = [
        str(name)
        for name, kind in table.dtypes.items()
        if kind.kind == "f" and name not in headings and name not in used
    ]
    return [f"Columns of numbers left out, as their names are not times: {listing(names)}."] * bool(names)


def from_columns(table: pd.DataFrame, time: str) -> pd.DataFrame:
    clocks = [time, *roles.time_columns(table), *roles.matching(table.columns, roles.FRAME)]
    cells = _cell_columns(table, clocks)
    if not cells:
        raise CellNoiseError("expected a named column for each cell, beside the times")
    if table.columns.has_duplicates:
        find_column(table, table.columns[table.columns.duplicated()][0])  # names the repeat
    values = _numbers(table, cells).T
    column, row = _within_life(values)
    names = pd.Categorical.from_codes(column, pd.Index(cells))
    return table[[time]].iloc[row].assign(cell=names, value=values[column, row])


def _cell_columns(table: pd.DataFrame, clocks: list[str]) -> list[str]:
    """Those that could each be a cell: not times, not unnamed, and not remarks."""
    texts = (table.iloc[:, at] for at, kind in enumerate(table.dtypes) if kind.kind == "O")
    others = {*clocks, *(column.name for column in texts if not roles.has_numbers(column))}
    return [name for name in table.columns if name not in others and not name.startswith("column ")]


def _headings(table: pd.DataFrame) -> dict[str, tuple[float, str | None]]:
    """The columns that are named by a time, with the time and its unit."""
    found = {}
    for name in table.columns:
        parts = _HEADING.fullmatch(name)
        if parts and (not parts[3] or unit_named(parts[3])):
            readings = (parse(parts[2], mark) for mark in (table.attrs["decimal"] or ".", ".", ","))
            found[name] = (
                next(time for time in readings if time is not None),
                unit_named(parts[3] or parts[1] or ""),
            )
    return found


def _numbers(table: pd.DataFrame, names: list[str]) -> Floats:
    block = table[names]
    if all(kind.kind in "iuf" for kind in block.dtypes):
        values = block.to_numpy(np.float64, na_value=np.nan)
        if not np.isinf(values).any():
            return values
    return np.column_stack([numbers_in(column, missing=True) for _, column in block.items()])


def _within_life(values: Floats) -> tuple[Integers, Integers]:
    """Blanks before a cell's first value and after its last are padding, not missing values."""
    seen = ~np.isnan(values)
    begun, not_over = (np.logical_or.accumulate(part, axis=1) for part in (seen, seen[:, ::-1]))
    alive = begun & not_over[:, ::-1]
    alive[:, 0] |= ~seen.any(axis=1)  # so that a cell with no values is reported
    cell, moment = np.nonzero(alive)
    return cell, moment
