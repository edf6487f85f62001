"""Reading a table into a DataFrame."""

import csv
import io
import os
import re
from collections.abc import Callable
from itertools import chain, compress, islice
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

_MANY_COLUMNS = 100
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|avg|median):?", re.IGNORECASE)
_SPREAD = re.compile(r"(sd|stdev):?", re.IGNORECASE)  # only in the table's corner, since SD is a medium too
_MOST_SUMMARIES = 8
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
        content, mark = table_bytes(Path(source), sheet, decimal)
        if b"\0" in content:
            raise CellNoiseError(_NOT_TEXT)
        try:
            return _read(content, find_layout(content, header), mark, text)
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
    sample = (cell for row in layout.sample for at, cell in enumerate(row) if at not in labels)
    first = list(islice(sample, 5000))
    mark, read_by = (mark, mark) if mark else _mark_from_sample(first, layout.separator)
    if width * len(content) > MOST_CELLS < width * (content.count(b"\n") or content.count(b"\r")):
        raise CellNoiseError(f"the table has more than the limit of {MOST_CELLS:,} cells; split it")
    table = pd.read_csv(
        io.BytesIO(content),
        sep=layout.separator,
        names=range(width),
        dtype=dict.fromkeys(labels, object) or None,
        skiprows=layout.start,
        decimal=read_by,
        encoding="utf-8-sig",
        skip_blank_lines=False,
        skipinitialspace=b" " in content,
        keep_default_na=False,
        na_values=list(numerals.MISSING),
        low_memory=False,
    )
    if width > _MANY_COLUMNS:
        table = table.copy()  # which joins the columns into blocks, so that they are not handled one by one
    table.index = pd.RangeIndex(layout.start + 1, layout.start + 1 + len(table), name="row")
    if unnamed := [place for place in range(width) if place >= len(given) or not given[place]]:
        filled = table[unnamed].notna()
        used = filled.any().to_numpy()
        for place in compress(unnamed, used):
            if given and place >= len(given):
                raise _too_many_values(filled[place].idxmax())
        table = table.loc[:, ~table.columns.isin(list(compress(unnamed, ~used)))]
    units = {name: unit for name, unit in zip(names, layout.units, strict=False) if unit}
    # Semicolons come from places where 1.234 may well be a thousand.
    return _tidy(table, names, mark, labels, units, trusts_points=layout.separator != ";")


def _mark_from_sample(cells: list[str], separator: str) -> tuple[str | None, str]:
    """The decimal mark if the first rows settle it, and the one for pandas to read by."""
    if mark := numerals.decimal_mark(cells):
        return mark, mark
    numbers = "".join(filter(numerals.is_number, cells))
    if separator != "," or "," in numbers:
        return None, _NO_MARK
    return "." if "." in numbers else None, "."


def _too_many_values(row: object) -> CellNoiseError:
    return CellNoiseError(
        f"row {row} has more values than there are columns; name every column, and put quotes around "
        "a value that contains the separator"
    )


def _names(given: list[str], width: int) -> list[str]:
    padded = given + [""] * (width - len(given))
    return [" ".join(name.split()) or f"column {place}" for place, name in enumerate(padded, 1)]


def _tidy(
    table: pd.DataFrame,
    names: list[str],
    mark: str | None,
    labels: set[int],
    units: dict[str, str],
    *,
    trusts_points: bool = False,
) -> pd.DataFrame:
    """Trim text, drop blank rows, and convert numbers that pandas could not, such as 1,234.5."""
    # For each column of text: its distinct cells, and which of them each row has. The last is the empty one.
    texts: dict[Any, list[str]] = {}
    codes = {}
    for place, kind in zip(table.columns, table.dtypes, strict=True):
        if kind.kind == "O":
            codes[place], found = pd.factorize(table[place])
            trimmed = (str(cell).strip() for cell in found.tolist())
            texts[place] = [*("" if cell in numerals.MISSING else cell for cell in trimmed), ""]
    numeric = {p for p in texts if p not in labels and all(map(numerals.is_number, filter(None, texts[p])))}
    if mark is None:
        mark = numerals.decimal_mark(chain(*(np.array(texts[p], object)[codes[p]] for p in numeric)))
    if mark is None and trusts_points and numeric and all(numerals.suits_points(texts[p]) for p in numeric):
        mark = "."
    for place, cells in texts.items():
        if place in numeric and (numbers := numerals.parse_all(cells, mark)):
            table[place] = np.array(numbers)[codes[place]]
            continue
        words = np.array([cell or None for cell in cells], object)
        if place in labels:
            tidied, categories = pd.factorize(words)
            table[place] = pd.Categorical.from_codes(tidied[codes[place]], pd.Index(categories))
        else:
            table[place] = words[codes[place]]
    if table.iloc[:, :1].isna().to_numpy().any():  # a blank row begins with a blank cell
        table = table.dropna(how="all")
    table = table.set_axis([names[int(place)] for place in table.columns], axis=1)
    if table.empty:
        raise CellNoiseError("the table has no rows of data")
    _refuse_summary(table)
    table.attrs = {"decimal": mark, "units": units}
    return table


def _refuse_summary(table: pd.DataFrame) -> None:
    """A total or a mean under the data would otherwise count as one more cell."""
    for place in [at for at, kind in enumerate(table.dtypes) if kind.kind == "O"]:
        labels = table.iloc[:, place]
        for row, word in labels.tail(_MOST_SUMMARIES).items():  # as ImageJ's Mean, SD, Min and Max
            is_corner = place == 0 and row == labels.index[-1]
            is_summary = _SUMMARY.fullmatch(str(word)) or (is_corner and _SPREAD.fullmatch(str(word)))
            if is_summary and (labels == word).sum() == 1:
                raise CellNoiseError(
                    f"row {row} is a summary ({word!r}); delete all such rows, or rename it if it is data"
                )
