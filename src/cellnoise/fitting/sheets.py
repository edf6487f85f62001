"""Conditions from files: tables of cells, cytometer files, and sample sheets that list either."""

import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.special import chdtri

from cellnoise.fitting.conditions import Condition
from cellnoise.fitting.samples import FEWEST_CELLS
from cellnoise.formats.fcs import read_flow
from cellnoise.formats.fcs.reader import refuse_channel_numbers
from cellnoise.formats.tables import find_column, numeric_column, read_table
from cellnoise.measurements.channel import Channel, as_channel, loosely, short_names
from cellnoise.measurements.flow import FlowSample
from cellnoise.runtime.errors import CellNoiseError, listing, located, suggestion, unknown
from cellnoise.runtime.files import PathLike

Prepare = Callable[[FlowSample], FlowSample]

_FLOW_SUFFIXES = (".fcs", ".lmd")
_UNNAMED = "column 1"  # what `read_table` calls the first column of a table without a header
_MOST_HEADINGS = 3
_A_GROUP = 20  # cells, on average
_MIXED, _CHANCE = 0.05, 1e-4  # of the variance in rank, between groups; and a p-value


def read_conditions(
    path: PathLike,
    settings: Collection[str],
    channel: str | None = None,
    *,
    label: str | None = None,
    prepare: Prepare | None = None,
    **layout: Any,
) -> list[Condition]:
    """The samples in a cytometer's file, a table or a sample sheet.

    A sheet has a row for each sample, with a column "file" (relative to the sheet) or "on" (and "cells"),
    and perhaps "label". Any other table has a row for each cell, and is split by its settings and labels.

    settings: the names to look for among the columns, such as `model.parameters`.
    channel: the channel or column that was measured.
    label: the column that names the conditions, if it is not called "label".
    prepare: gates or compensates each sample.
    layout: `decimal`, `header` and `sheet`, as for `read_table`.
    """
    path = Path(path)
    if path.suffix.lower() in _FLOW_SUFFIXES:
        return [Condition(read_values(path, channel, prepare), label=path.stem)]
    table = _table(path, channel, label or "label", layout)
    with located(str(path)):
        files, on, cells, labels = (_column(table, name) for name in ("file", "on", "cells", "label"))
        labels = find_column(table, _headed(table, label) or label) if label else labels
        if not (files or on) or (channel and _headed(table, channel)):
            measured = _measured(table, channel, "; a sample sheet needs a column 'file' or 'on'")
            given = _settings(table, _setting_columns(table, settings, {measured}))
            if label and labels == measured:
                raise CellNoiseError(f"column {labels!r} is the measured one; take labels from another")
            labels = None if labels == measured else labels
            parts = _split(table, measured, given, labels, prepare, is_chosen=bool(label))
            parts[0].label = parts[0].label or path.stem
            return parts
        columns = _setting_columns(table, settings, {files, on, cells, labels})
        _refuse_second_header(table, [*filter(None, [files, on, cells, labels]), *columns.values()])
        given = _settings(table, columns)
        if not (given.nunique() > 1).any():
            _refuse_strays(table, {files, on, cells, labels, *columns.values()}, settings)
        conditions = []
        for row in table.index:
            line, own = table.loc[[row]].dropna(axis=1), given.loc[row].to_dict()
            name = str(line.at[row, labels]) if labels in line else None
            if files:
                with located(f"row {row}"):
                    if files not in line:
                        raise CellNoiseError("it names no file; give it one, or delete the row")
                    file = path.parent / str(line.at[row, files]).replace("\\", "/")
                    values = read_values(file, channel, prepare, layout.get("decimal"))
                condition = Condition(values, label=name or (None if columns else file.stem), settings=own)
                condition.source = file
            else:
                share = _fraction(table.loc[[row]], str(on))
                counted = numeric_column(line, str(cells))[0] if cells in line else None
                with located(f"row {row}"):
                    condition = Condition(on=share, cells=counted, label=name, settings=own)
            conditions.append(condition)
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


def _table(path: Path, channel: str | None, label: str, layout: dict[str, Any]) -> pd.DataFrame:
    """Of several rows of headings, such as groups above names, the one that names what is needed counts."""
    as_text = {"file", loosely(label)}
    read = partial(
        read_table, path, text=lambda name: not as_text.isdisjoint(map(loosely, short_names(name)))
    )
    table, needed = read(**layout), {"file", "on", (channel or "file").strip().casefold()}
    if layout.get("header") is None and not any(_headed(table, name) for name in needed):
        for row, *cells in table.head(_MOST_HEADINGS).itertuples():
            if needed.intersection(str(cell).casefold() for cell in cells):
                return read(**layout | {"header": row})
    return table


def _refuse_second_header(table: pd.DataFrame, columns: list[str]) -> None:
    """Words in a sheet's first row, where a file and numbers should be, are units or descriptions."""
    first = table.iloc[0]
    words = [str(first[column]) for column in columns if pd.notna(first[column])]
    if len(words) > 1 and not any(re.search(r"^[-.,]?[0-9]|\.\w{3,4}$", word) for word in words):
        raise CellNoiseError(
            f"row {first.name} looks like a second row of headings ({listing(words)}); delete it, so that "
            "the samples follow the columns' names"
        )


def _settings(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: numeric_column(table, column) for name, column in columns.items()}, table.index
    )


def _split(
    table: pd.DataFrame,
    column: str,
    given: pd.DataFrame,
    labels: str | None,
    prepare: Prepare | None,
    *,
    is_chosen: bool,
) -> list[Condition]:
    """A condition for each label and set of settings. Labels that the user has chosen always count."""
    values = pd.Series(numeric_column(table, column, missing=True), table.index, name=column)
    for name in given:
        if len(table) >= FEWEST_CELLS and not _names_groups(given[name]):
            raise CellNoiseError(
                f"column {_headed(table, str(name))!r} sets {name}, but differs from cell to cell; "
                "rename it if it is no setting"
            )
    keys = [given[name] for name in given]
    if labels and (is_chosen or _are_conditions(table[labels])):
        if (empty := table[labels].isna()).any():
            raise CellNoiseError(f"row {empty.idxmax()} has nothing in column {labels!r}; label every row")
        keys.append(table[labels].str.normalize("NFKC"))
    _refuse_mixtures(table.drop(columns=column), values, keys, labels)
    conditions = []
    for key, rows in given.groupby(keys) if keys else [((), given)]:
        cells = prepare(read_flow(table.loc[rows.index])).channel(column) if prepare else values[rows.index]
        settings: dict[str, Any] = dict(zip(map(str, given), key, strict=False))
        condition = Condition(cells, settings=settings)
        if len(key) > len(settings):
            condition.label = f"{key[-1]} {condition.label}".strip()
        conditions.append(condition)
    return conditions


def _are_conditions(labels: "pd.Series[Any]") -> bool:
    """Imaging tools call each cell's own number its label. Those do not run in blocks, as doses do."""
    if labels.isna().all() or not _names_groups(labels):
        return False
    return _runs_in_blocks(labels) or not labels.dropna().str.isdigit().all()


def _names_groups(column: "pd.Series[Any]") -> bool:
    return bool(column.value_counts().median() >= FEWEST_CELLS or column.nunique() <= len(column) / _A_GROUP)


def _runs_in_blocks(column: "pd.Series[Any]") -> bool:
    return bool((column != column.shift()).sum() * _A_GROUP <= len(column))


def _refuse_mixtures(
    others: pd.DataFrame, values: "pd.Series[float]", keys: list[Any], labels: str | None
) -> None:
    """A misnamed column of doses or strains would pool samples. It runs in blocks, whose cells differ."""
    ranks = values.rank()
    if keys:
        ranks -= ranks.groupby(keys).transform("mean")
    samples = ranks.groupby(keys).ngroups if keys else 1
    for name, column in others.items():
        if not ((name == labels or _runs_in_blocks(column)) and ranks.var() > 0):
            continue
        groups = ranks.groupby([*keys, column], observed=True)
        share, freedom = groups.transform("mean").var() / ranks.var(), groups.ngroups - samples
        # Kruskal and Wallis's test, and an effect beyond that of chance which is large enough to matter.
        cells = ranks.count()
        if freedom > 0 and share * cells > max(chdtri(freedom, _CHANCE), freedom + _MIXED * cells):
            raise CellNoiseError(
                f"the cells differ with column {name!r}, which sets nothing; give it a parameter's name, use "
                "it in a tying formula, make a sample of each value (label=, or --label), or delete it to "
                "pool them"
            )


def _fraction(row: pd.DataFrame, on: str) -> float:
    """A share, or a percentage with its sign."""
    if (text := str(row[on].iloc[0]).strip()).endswith("%"):
        row = pd.DataFrame({on: text[:-1].replace(",", ".")}, row.index)
        return float(numeric_column(row, on)[0]) / 100
    if (fraction := float(numeric_column(row, on)[0])) > 1:
        raise CellNoiseError(
            f"row {row.index[0]} has an ON fraction of {fraction:g}; write each as a share, as in 0.48, or "
            "with its sign, as in 48%"
        )
    return fraction


def _setting_columns(table: pd.DataFrame, names: Collection[str], taken: set[str | None]) -> dict[str, str]:
    """Each setting's column. A column that fits two names goes to the one spelt exactly like it."""
    found = {name: c for name in names if (c := _headed(table, name)) and c not in taken}
    spelt = {c: {c, *short_names(c)}.intersection(names) for c in found.values()}
    found = {name: c for name, c in found.items() if name in spelt[c] or not spelt[c]}
    for column in found.values():
        if len(rivals := [name for name in found if found[name] == column]) > 1:
            raise CellNoiseError(f"column {column!r} could be {listing(rivals)}; spell it as the model does")
    return found


def _refuse_strays(table: pd.DataFrame, used: set[str | None], names: Collection[str]) -> None:
    """A misnamed column of doses would make every sample a replicate."""
    strays = [
        c for c in table.columns if c not in used and table[c].dtype.kind in "iuf" and table[c].nunique() > 1
    ]
    if strays:
        raise CellNoiseError(
            f"column {strays[0]!r} sets nothing; give it a parameter's name, use it in a tying formula, or "
            f"delete it; {suggestion(strays[0], names)}"
        )


def _measured(table: pd.DataFrame, channel: str | None, hint: str = "") -> str:
    """A table's only column is taken unless it is named otherwise than the channel."""
    refuse_channel_numbers(table)
    only = str(table.columns[0]) if len(table.columns) == 1 else None
    if only and (channel is None or only == _UNNAMED):
        return only
    if channel is None:
        raise CellNoiseError(f"name the column to fit; choose from {listing(table.columns)}{hint}")
    if found := _headed(table, channel):
        return found
    if only:
        raise CellNoiseError(
            f"its only column is {only!r}, not {channel!r}; if that is what was measured, name it with "
            "--channel or channel="
        )
    raise CellNoiseError(unknown("column", channel, table.columns) + hint)


def _headed(table: pd.DataFrame, name: str) -> str | None:
    """The column of this name, or else the one that has it beside a unit or a detector."""
    if exact := _column(table, name):
        return exact
    found = [column for column in table.columns if loosely(name) in map(loosely, short_names(column))]
    found = [column for column in found if name in short_names(column)] or found
    if len(found) > 1:
        raise CellNoiseError(f"{name!r} could be the columns {listing(found)}; rename all but one")
    return found[0] if found else None


def _column(table: pd.DataFrame, name: str) -> str | None:
    """None if there is no such column. One that stands twice is still refused."""
    return find_column(table, name) if loosely(name) in map(loosely, table.columns) else None
