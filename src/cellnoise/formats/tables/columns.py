"""Finding a table's columns, and taking numbers from them."""

from typing import Any

import numpy as np
import pandas as pd

from cellnoise.formats.tables.numerals import decimal_mark, is_number, parse, parse_all
from cellnoise.measurements.channel import loosely
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, listing, located, unknown


def find_column(table: pd.DataFrame, *names: str) -> str:
    """The table's own name for the first of `names` that it has, whatever the letter case and spacing."""
    columns = list(table.columns)
    for name in names:
        found = [column for column in columns if column == name.strip()]
        found = found or [column for column in columns if loosely(column) == loosely(name)]
        if len(found) > 1:
            places = [str(at) for at, column in enumerate(columns, 1) if column in found]
            raise CellNoiseError(f"columns {listing(places)} are all named {name!r}; rename all but one")
        if found:
            return str(found[0])
    raise CellNoiseError(unknown("column", names[0], columns))


def numeric_column(table: pd.DataFrame, name: str, *, missing: bool = False) -> Floats:
    """A column as finite numbers. Empty cells are refused, or are NaN if `missing` allows them."""
    return numbers_in(table[find_column(table, name)], missing=missing)


def numbers_in(column: "pd.Series[Any]", *, missing: bool) -> Floats:
    """As `numeric_column`, for a column that has been taken from its table."""
    with located(f"column {column.name!r}"):
        if column.dtype.kind in "iuf":
            values = column.to_numpy(np.float64, na_value=np.nan)
        else:
            values = _from_text(column, column.attrs.get("decimal", "."))
        bad = np.isinf(values) if missing else ~np.isfinite(values)
        if bad.any():
            at = int(bad.argmax())
            what = "has no value" if np.isnan(values[at]) else "is infinite"
            raise CellNoiseError(f"row {column.index[at]} {what}; give it a number, or delete the row")
    return values


def _from_text(column: "pd.Series[str]", mark: str | None) -> Floats:
    codes, distinct = pd.factorize(column)
    texts = [*(str(cell).strip() for cell in distinct.tolist()), ""]  # the last for code -1, an empty cell
    mark = mark or decimal_mark(texts)  # a column read as labels had no say in the table's
    if numbers := parse_all(texts, mark):
        return np.array(numbers)[codes]
    code, text = next((code, text) for code, text in enumerate(texts) if text and parse(text, mark) is None)
    at = int((codes == code).argmax())
    raise CellNoiseError(f"row {column.index[at]} has {text[:40]!r}, {_fault(text, mark, at)}")


def _fault(text: str, mark: str | None, at: int) -> str:
    if not is_number(text):
        hint = ", or give the row of the names with --header or header=" * (at < 3)
        return f"which is not a number; correct or empty the cell{hint}"
    if mark is None:
        return "which may have decimals or thousands; give the decimal mark with --decimal or decimal="
    return f"but the table's decimal mark is {mark!r}; use one mark throughout, or see --decimal or decimal="
