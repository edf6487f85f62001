"""Conditions from files: tables of cells, cytometer files, and sample sheets that list either."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import pandas as pd

from cellnoise.fitting.conditions import Condition
from cellnoise.formats.fcs import read_flow
from cellnoise.formats.tables import find_column, numeric_column, read_table
from cellnoise.measurements.channel import Channel, as_channel
from cellnoise.measurements.flow import FlowSample
from cellnoise.runtime.errors import CellNoiseError, listing, located, suggestion
from cellnoise.runtime.files import PathLike

Prepare = Callable[[FlowSample], FlowSample]

_FLOW_SUFFIXES = (".fcs", ".lmd")


def read_conditions(
    path: PathLike,
    settings: Collection[str],
    channel: str | None = None,
    *,
    prepare: Prepare | None = None,
    **layout: Any,
) -> list[Condition]:
    """The samples in a cytometer's file, a table or a sample sheet.

    A sheet has a row for each sample, with a column "file" (relative to the sheet) or "on" (and "cells"),
    and perhaps "label". Any other table has a row for each cell, and is split by its settings.

    settings: the names to look for among the columns, such as `model.parameters`.
    channel: the channel or column that was measured.
    prepare: gates or compensates each sample.
    layout: `decimal`, `header` and `sheet`, as for `read_table`.
    """
    path = Path(path)
    if path.suffix.lower() in _FLOW_SUFFIXES:
        return [Condition(read_values(path, channel, prepare), label=path.stem)]
    table = read_table(path, text=lambda name: name.strip().casefold() in ("file", "label"), **layout)
    with located(str(path)):
        files, on, cells, labels = (_column(table, name) for name in ("file", "on", "cells", "label"))
        is_sheet = (files or on) and not (channel and _column(table, channel))
        measured = None if is_sheet else _measured(table, channel)
        columns = _setting_columns(table, settings, {files, on, cells, labels} if is_sheet else {measured})
        given = pd.DataFrame({n: numeric_column(table, c) for n, c in columns.items()}, index=table.index)
        if is_sheet:
            _refuse_strays(table, {files, on, cells, labels, *columns.values()}, settings, bool(columns))
        if measured:
            return _split(table, measured, given, prepare)
        conditions = []
        for row in table.index:
            label = str(table.at[row, labels]) if labels and pd.notna(table.at[row, labels]) else None
            told: dict[str, Any] = {"label": label, "settings": given.loc[row].to_dict()}
            if not files:
                fraction, count = (c and numeric_column(table.loc[[row]], c)[0] for c in (on, cells))
                told |= {"on": fraction, "cells": count}
            with located(f"row {row}"):
                if files and pd.isna(name := table.at[row, files]):
                    raise CellNoiseError("it names no file; give it one, or delete the row")
                file = path.parent / str(name).replace("\\", "/") if files else None
                told["label"] = label or (file.stem if file and not columns else None)
                conditions.append(
                    Condition(file and read_values(file, channel, prepare, layout.get("decimal")), **told)
                )
                conditions[-1].source = file
    return conditions


def read_values(
    path: Path, channel: str | None, prepare: Prepare | None, decimal: str | None = None
) -> Channel:
    """One channel or column of a file that has a row for each cell."""
    if path.suffix.lower() not in _FLOW_SUFFIXES and not prepare:
        table = read_table(path, decimal=decimal)
        with located(str(path)):
            column = _measured(table, channel)
            return as_channel(numeric_column(table, column, missing=True), column)
    sample = read_flow(path, decimal=decimal)
    with located(str(path)):
        if channel is None:
            raise CellNoiseError(f"name the channel to fit; choose from {listing(sample.channels)}")
        return (prepare(sample) if prepare else sample).channel(channel)


def _split(table: pd.DataFrame, column: str, given: pd.DataFrame, prepare: Prepare | None) -> list[Condition]:
    values = pd.Series(numeric_column(table, column, missing=True), table.index, name=column)
    groups = given.groupby(list(given)) if len(given.columns) else [((), given)]
    conditions = []
    for key, rows in groups:
        cells = prepare(read_flow(table.loc[rows.index])).channel(column) if prepare else values[rows.index]
        conditions.append(Condition(cells, settings=dict(zip(map(str, given), key, strict=True))))  # type: ignore[arg-type]
    return conditions


def _setting_columns(table: pd.DataFrame, names: Collection[str], taken: set[str | None]) -> dict[str, str]:
    """Each setting's column. A column that fits two names goes to the one spelt exactly like it."""
    found = {name: c for name in names if (c := _column(table, name)) and c not in taken}
    found = {name: c for name, c in found.items() if name == c or c not in names}
    for column in found.values():
        if len(rivals := [name for name in found if found[name] == column]) > 1:
            raise CellNoiseError(f"column {column!r} could be {listing(rivals)}; spell it as the model does")
    return found


def _refuse_strays(
    table: pd.DataFrame, used: set[str | None], names: Collection[str], has_settings: bool
) -> None:
    """A misnamed column of doses would make every sample a replicate."""
    strays = [
        c for c in table.columns if c not in used and table[c].dtype.kind in "iuf" and table[c].nunique() > 1
    ]
    if strays and not has_settings:
        raise CellNoiseError(
            f"column {strays[0]!r} sets nothing; give it a parameter's name, use it in a tying formula, or "
            f"delete it; {suggestion(strays[0], names)}"
        )


def _measured(table: pd.DataFrame, channel: str | None) -> str:
    if len(table.columns) == 1:
        return str(table.columns[0])
    if channel is None:
        raise CellNoiseError(f"name the column to fit; choose from {listing(table.columns)}")
    return find_column(table, channel)


def _column(table: pd.DataFrame, name: str) -> str | None:
    """None if there is no such column. One that stands twice is still refused."""
    wanted = "".join(name.split()).casefold()
    is_there = any("".join(column.split()).casefold() == wanted for column in table.columns)
    return find_column(table, name) if is_there else None
