"""Reading a flow sample."""

import os
import re
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from cellnoise.formats.fcs.events import read_events
from cellnoise.formats.fcs.segments import data_sets
from cellnoise.formats.tables import TableSource, find_column, read_table
from cellnoise.formats.tables.columns import numbers_in
from cellnoise.formats.tables.numerals import is_number
from cellnoise.measurements.flow import Detector, FlowSample
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, located

_DETECTOR = re.compile(r".+-[AHW]( ?::.*)?")  # as in FSC-A, and FlowJo's "Comp-FITC-A :: GFP"
_LAST_CHANNEL, _FEWEST_EVENTS = 1023, 100


def read_flow(
    source: TableSource,
    *,
    data_set: int = 1,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
) -> FlowSample:
    """Read an FCS or LMD file, or a table with a row for each event. Nothing is gated or compensated.

    data_set: which one to read, counted from 1, in a file that has several.
    decimal, header, sheet: for a table, as in `read_table`. Its values must be on the linear scale.
    """
    data_set = checks.whole_number("the data set", data_set, at_least=1)
    name = "table"
    if isinstance(source, str | os.PathLike):
        name, path = str(source), Path(source)
        with located(name):
            try:
                with path.open("rb") as file:
                    if _is_fcs(file.read(6), name):
                        return _from_fcs(file, path.name, data_set)
            except OSError as error:
                raise CellNoiseError(f"cannot read the file: {error.strerror or error}") from None
    table = read_table(source, decimal=decimal, header=header, sheet=sheet)
    with located(name):
        _check_data_set(data_set, 1)
        if not isinstance(source, pd.DataFrame):
            refuse_channel_numbers(table)
        return _from_table(table, Path(name).name)


def refuse_channel_numbers(table: pd.DataFrame) -> None:
    """An export of "channel values" has places on a plot's axes, which are seldom linear."""
    values = table.loc[:, [bool(_DETECTOR.fullmatch(name)) for name in table.columns]]
    if values.empty or len(values) < _FEWEST_EVENTS or any(kind.kind not in "iuf" for kind in values.dtypes):
        return
    if values.max().max() <= _LAST_CHANNEL and values.isin(range(_LAST_CHANNEL + 1)).all().all():
        raise CellNoiseError(
            f"its detectors have only whole numbers from 0 to {_LAST_CHANNEL}, which look like channel "
            "values and not intensities; export scale values or an FCS file, or if they are linear, take "
            "endings such as -A off the columns' names"
        )


def _is_fcs(start: bytes, name: str) -> bool:
    if start[:3] == b"FCS" and start[4:5] == b".":
        if start[3:] not in (b"2.0", b"3.0", b"3.1"):
            version = start[3:].decode(errors="replace")
            raise CellNoiseError(f"this is FCS {version!r}, and 2.0 to 3.1 are read; export it as FCS 3.1")
        return True
    if name.lower().endswith((".fcs", ".lmd")):
        raise CellNoiseError("it does not begin as an FCS file does; export it again, or name a table .csv")
    return False


def _check_data_set(wanted: int, count: int) -> None:
    if wanted > count:
        raise CellNoiseError(f"there is no data set {wanted}; the file has {count}")


def _from_fcs(file: BinaryIO, name: str, number: int) -> FlowSample:
    found = data_sets(file)
    _check_data_set(number, len(found))
    values, detectors = read_events(file, found[number - 1])
    return FlowSample(name, values, tuple(detectors), found[number - 1].keywords, number, len(found))


def _from_table(table: pd.DataFrame, name: str) -> FlowSample:
    """Columns of labels are left out. One with numbers in it is a channel, so a slip in it is refused."""
    columns = {}
    for title, column in table.items():
        if column.dtype.kind in "iuf" or _is_mostly_numbers(column.dropna().head(100).tolist()):
            if title in columns:
                find_column(table, str(title))  # names the repeat
            columns[str(title)] = numbers_in(column, missing=True)
    if not columns:
        raise CellNoiseError(
            "no column holds numbers; give a column for each channel and a row for each event"
        )
    return FlowSample(name, np.array(list(columns.values())).T, tuple(map(Detector, columns)))


def _is_mostly_numbers(cells: list[object]) -> bool:
    return 2 * sum(is_number(str(cell)) for cell in cells) > len(cells)
