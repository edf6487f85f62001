"""Reading a table into a DataFrame."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Callable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cellnoise.formats.tables import numerals
from cellnoise.formats.tables.containers import table_bytes
from cellnoise.formats.tables.layout import Layout, find_layout
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.runtime.files import PathLike

TableSource = PathLike | pd.DataFrame

MOST_CELLS = 200_000_000

_SUMMARY = re.compile(r"(grand )?totals?:?|(sum|mean|average|median|sd|stdev):?", re.IGNORECASE)
_NO_MARK = "\x01"  # leaves fractions as text, until all rows have been seen
_NOT_TEXT = "this is not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx"


def read_table(
    source: TableSource,
    *,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    text: Callable[[str], bool] | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV or xlsx, which may be compressed (gz, xz, bz2, zip), or tidy a DataFrame.

    Blank rows are left out, and a file's index is the row number that a spreadsheet would show. Columns
    without a name are called "column 1" and so on. A column that is not all numbers stays text.

    decimal: "." or ",", for a file whose numbers do not show which it uses.
    header: the row that has the names, counted from 1, or 0 if none has. By default it is found.
    sheet: the sheet to read, in a workbook that has several.
    text: says, from its name, whether a column holds labels, so that 01 and 1.10 stay as written.
    """
    if decimal is not None:
        checks.choice("decimal mark", decimal, numerals.OTHER_MARK)
    if header is not None:
        header = checks.whole_number("the header's row", header)
    if isinstance(source, pd.DataFrame):
        names = _names([str(name) for name in source.columns], source.shape[1])
        table = source.set_axis(range(len(names)), axis=1)
        mark = decimal or source.attrs.get("decimal", ".")
        return _tidy(table, names, mark, _places(names, text), source.attrs.get("units", {}))
    if not isinstance(source, str | os.PathLike):
        raise CellNoiseError(f"expected a table's file name or a DataFrame, got {type(source).__name__}")
    with located(str(source)):
        content = table_bytes(Path(source), sheet)
        if b"\0" in content:
            raise CellNoiseError(_NOT_TEXT)
        try:
            return _read(content, find_layout(content, header), decimal, text)
        except UnicodeDecodeError:
            raise CellNoiseError(_NOT_TEXT) from None
        except (csv.Error, pd.errors.ParserError) as error:
            if long_row := re.search(r"Expected \d+ fields in line (\d+)", str(error)):
                raise _too_many_values(long_row[1]) from None
            raise CellNoiseError(
                f"cannot split it into cells; look for an unclosed quote ({error})"
            ) from None


def _places(names: list[str], text: Callable[[str], bool] | None) -> set[int]:
    return {place for place, name in enumerate(names) if text and text(name)}


def _read(
    content: bytes, layout: Layout, mark: str | None, text: Callable[[str], bool] | None
) -> pd.DataFrame:
    given = layout.names or []
    width = max(map(len, [given or [""], *layout.sample]))
    names = _names(given, width)
    labels = _places(names, text)
    cells = [cell for row in layout.sample for at, cell in enumerate(row) if at not in labels][:5000]
    mark = mark or numerals.decimal_mark(Counter(cells))
    # Semicolons come from places where 1.234 may be a thousand; elsewhere a point is taken at its word.
    numbers = "".join(filter(numerals.is_number, cells))
    in_doubt = layout.separator == ";" or "," in numbers
    if mark is None and not in_doubt and "." in numbers:
        mark = "."
    if width * (content.count(b"\n") or content.count(b"\r")) > MOST_CELLS:
        raise CellNoiseError(f"the table has more than the limit of {MOST_CELLS:,} cells; split it")
    table = pd.read_csv(
        io.BytesIO(content),
        sep=layout.separator,
        names=range(width),
        dtype=dict.fromkeys(labels, object),
        skiprows=layout.start,
        decimal=mark or (_NO_MARK if in_doubt else "."),
        encoding="utf-8-sig",
        skip_blank_lines=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=numerals.MISSING,
        low_memory=False,
    )
    table.index = pd.RangeIndex(layout.start + 1, layout.start + 1 + len(table), name="row")
    if unnamed := [place for place in range(width) if place >= len(given) or not given[place]]:
        filled = table[unnamed].notna()
        used = filled.any().to_numpy()
        for place in compress(unnamed, used):
            if given and place >= len(given):
                raise _too_many_values(filled[place].idxmax())
        table = table.loc[:, ~table.columns.isin(list(compress(unnamed, ~used)))]
    units = {name: unit for name, unit in zip(names, layout.units, strict=False) if unit}
    return _tidy(table, names, mark, labels, units)


def _too_many_values(row: object) -> CellNoiseError:
    return CellNoiseError(
        f"row {row} has more values than there are columns; name every column, and put quotes around "
        "a value that contains the separator"
    )


def _names(given: list[str], width: int) -> list[str]:
    padded = given + [""] * (width - len(given))
    return [" ".join(name.split()) or f"column {place}" for place, name in enumerate(padded, 1)]


def _tidy(
    table: pd.DataFrame, names: list[str], mark: str | None, labels: set[int], units: dict[str, str]
) -> pd.DataFrame:
    """Trim text, drop blank rows, and convert numbers that pandas could not, such as 1,234.5."""
    distinct: dict[Any, tuple[Any, list[Any]]] = {}
    for place, kind in zip(table.columns, table.dtypes, strict=True):
        if kind.kind == "O":
            codes, found = pd.factorize(table[place])
            texts = [str(cell).strip() for cell in found.tolist()]
            distinct[place] = codes, [None if text in numerals.MISSING else text for text in texts]
    numeric = [
        p
        for p, (_, texts) in distinct.items()
        if p not in labels and all(numerals.is_number(t) for t in texts if t)
    ]
    if mark is None:
        seen = (
            cells[code] or ""
            for codes, cells in map(distinct.__getitem__, numeric)
            for code in codes[codes >= 0]
        )
        mark = numerals.decimal_mark(Counter(seen))
    for place, (codes, cells) in distinct.items():
        values = [numerals.parse(t, mark) if t else np.nan for t in cells] if place in numeric else [None]
        # A missing cell has code -1, which picks the entry added at the end.
        if place in labels:
            tidied, categories = pd.factorize(np.array([*cells, None], dtype=object))
            table[place] = pd.Categorical.from_codes(tidied[codes], pd.Index(categories))
        elif None in values:
            table[place] = np.array([*cells, None], dtype=object)[codes]
        else:
            table[place] = np.array([*values, np.nan])[codes]
    table = table.dropna(how="all").set_axis([names[int(place)] for place in table.columns], axis=1)
    if table.empty:
        raise CellNoiseError("the table has no rows of data")
    _refuse_summary(table)
    table.attrs = {"decimal": mark, "units": units}
    return table


def _refuse_summary(table: pd.DataFrame) -> None:
    """A total or a mean under the data would otherwise count as one more cell."""
    labels = table.iloc[:, 0]
    last = labels.iloc[-1]
    if isinstance(last, str) and _SUMMARY.fullmatch(last) and (labels == last).sum() == 1:
        raise CellNoiseError(
            f"row {labels.index[-1]} is a summary ({last!r}); delete it, or rename it if it is data"
        )
