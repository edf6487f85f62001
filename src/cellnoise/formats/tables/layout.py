"""Where a table is in its file: the separator, the header and the first row of data."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import dropwhile, islice, pairwise

from cellnoise.formats.tables.numerals import MISSING, is_number
from cellnoise.runtime.errors import CellNoiseError

Row = list[str]

_SAMPLED_ROWS = 300
_SAMPLED_CELLS, _FEWEST_SAMPLED_ROWS = 200_000, 30  # a column for each cell makes rows long
_UNIT = re.compile(
    r"\(.*\)|\[.*\]|-|%|a\.? ?u\.?|rfu|counts|px|pixels?|[mµμu]?[ms]|sec|min|h|hours?|days?", re.IGNORECASE
)
# A unit, a spreadsheet's error, or a number with a doubt on it.
_NO_NAME = re.compile(
    r"\(.*\)|\[.*\]|-|a\.? ?u\.?|#[A-Z/0]+[!?]|([<>≤≥~≈]|about|ca?\.) ?[0-9].*|[0-9.,]+[?*+]"
)
_TIME = re.compile(r"-?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?")
_TRACKMATE_HEADER_ROWS = 4  # keys, names, short names and units


@dataclass(frozen=True)
class Layout:
    separator: str
    names: Row | None  # None if there is no header
    start: int  # how many rows come before the data
    sample: list[Row]  # the first rows of data
    units: Row  # the last row between the names and the data, if there is one


def find_layout(content: bytes, header: int | None) -> Layout:
    """Judge from the first rows. `header` is the header's row, counted from 1, or 0 for none."""
    separator, rows = _split(content)
    if header is None:
        numeric = _numeric_columns(rows)
        header = _header_row(rows, numeric)
        start = header or _first_data_row(rows, numeric)
    elif header > len(rows):
        raise CellNoiseError(f"the header must be within the first {len(rows)} rows, got row {header}")
    else:
        start = header
    if not header:
        return Layout(separator, None, start, rows[start:], [])
    names = [name.removeprefix("# ") for name in rows[header - 1]]
    start += _further_header_rows(names, rows[start:])
    body = list(filter(any, rows[start:]))
    if body and all(len(row) == len(names) + 1 and row[0] == str(n) for n, row in enumerate(body, 1)):
        names = ["", *names]  # R writes no name above its row numbers
    units = rows[start - 1] if header < start <= len(rows) else []
    return Layout(separator, names, start, rows[start:], units)


def _rows(content: bytes, separator: str) -> list[Row]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", newline="")
    rows, cells = [], 0
    for record in islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), _SAMPLED_ROWS):
        rows.append(list(map(str.strip, record)))
        cells += len(record)
        if cells > _SAMPLED_CELLS and len(rows) >= _FEWEST_SAMPLED_ROWS:
            break
    if not any(map(any, rows)):
        raise CellNoiseError("the table is empty")
    return rows


def _split(content: bytes) -> tuple[str, list[Row]]:
    """Commas come last, since they may be decimal marks."""
    for separator in "\t;|,":
        if separator.encode() in content:
            rows = _rows(content, separator)
            data = _lower_half(rows)
            splits = 2 * sum(len(row) > 1 for row in data) > len(data)
            if splits and not _is_within_cells(separator, rows, content):
                return separator, rows
    rows = _rows(content, "\t")
    cells = [row[0] for row in _lower_half(rows)]
    spaced = all(" " in cell and all(map(is_number, cell.split())) for cell in cells)
    if spaced and not all(map(is_number, cells)):  # as 1 234 is
        return " ", _rows(content, " ")
    return "\t", rows


def _is_within_cells(separator: str, rows: list[Row], content: bytes) -> bool:
    """Commas may be decimal marks. Other marks may be in labels, if commas alone split the header."""
    if separator == ",":
        return _one_column_with_commas(list(filter(any, rows)))
    if all(len(row) > 1 for row in rows if any(row)):
        return False
    names, *body = list(dropwhile(lambda row: len(row) < 2, filter(any, _rows(content, ",")))) or [[]]
    is_header = not any(separator in name or is_number(name) for name in names)
    has_numbers = any(is_number(cell) for row in body for cell in row)
    return is_header and has_numbers and all(len(row) == len(names) for row in body)


def _one_column_with_commas(rows: list[Row]) -> bool:
    """One name above rows such as 1,5."""
    wide = [row for row in rows if len(row) > 1]
    named = len(rows[0]) == 1 and not is_number(rows[0][0])
    return named and all(is_number(",".join(row)) for row in wide)


def _lower_half(rows: list[Row]) -> list[Row]:
    """Rows that are data, if any are."""
    filled = list(filter(any, rows))
    return filled[len(filled) // 2 :]


def _extent(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    extent = len(row)
    while extent and not row[extent - 1]:
        extent -= 1
    return extent


def _numeric_columns(rows: list[Row]) -> set[int]:
    votes: Counter[int] = Counter()
    voters = 20 if max(map(len, rows), default=0) < 1000 else 4
    for row in _lower_half(rows)[-voters:]:
        for place, cell in enumerate(row):
            if cell not in MISSING:
                votes[place] += 1 if is_number(cell) else -1
    return {place for place, lead in votes.items() if lead > 0}


def _first_data_row(rows: list[Row], numeric: set[int]) -> int:
    """The place of the first row with numbers, and no text, where the rows below have numbers."""
    notes_are_data = all(map(_is_note, _lower_half(rows)))
    for at, row in enumerate(rows):
        cells = [cell for place, cell in enumerate(row) if place in numeric and cell not in MISSING]
        if _extent(row) == 1 < len(numeric):
            continue  # a title may be a number, such as a year
        if cells and all(map(is_number, cells)) and (notes_are_data or not _is_note(row)):
            return at
    return 0


def _is_note(row: Row) -> bool:
    return bool(row) and (row[0].startswith(("# ", "sep=")) or row[0].endswith(":") or ": " in row[0])


def _header_row(rows: list[Row], numeric: set[int]) -> int:
    """The header's row number, or 0. It heads the last block of wide rows above the data."""
    width = Counter(map(_extent, _lower_half(rows))).most_common(1)[0][0]
    # A title fills one cell; a header reaches the last column, or all but R's row numbers.
    wide = [at for at, row in enumerate(rows) if _extent(row) >= max(width - 1, min(width, 2))]
    if not numeric:
        return next((at + 1 for at in wide if not _is_note(rows[at])), wide[0] + 1)
    first = _first_data_row(rows, numeric)
    above = [at for at in wide if at < first and not all(cell in MISSING for cell in rows[at])]
    above = [at for at in above if not _is_note(rows[at]) or not any(map(is_number, rows[at]))]
    if not above:
        return first + 1 if _names_times(rows[first], _lower_half(rows[first + 1 :])) else 0
    above = [at for at in above if _extent(rows[at]) >= width] or above
    above = [at for at in above if not _is_note(rows[at])] or above[-1:]
    above = [at for at in above if not any(map(is_number, rows[at]))] or above
    top = above[-1]
    # In one column, a title and a name look like a name and a word. Only a word that is no name tells.
    while top - 1 in above and (width > 1 or _NO_NAME.fullmatch(rows[top][0])):
        top -= 1
    return top + 1


def _names_times(row: Row, below: list[Row]) -> bool:
    """A wide table's header: a label, then times that rise evenly, or as no row of data does."""

    def steps(cells: Row) -> list[float]:
        numbers = [cell.replace(",", ".") for cell in cells if _TIME.fullmatch(cell)]
        return [float(later) - float(earlier) for earlier, later in pairwise(numbers)] or [0.0]

    rises = steps(row)
    if is_number(row[0]) or len(rises) < 2 or min(rises) <= 0 or any(other[0] == row[0] for other in below):
        return False
    even = max(rises) - min(rises) < 1e-6 * max(rises)
    return even or (len(rises) > 4 and all(min(steps(other)) <= 0 for other in below))


def _further_header_rows(names: Row, below: list[Row]) -> int:
    if names[:1] == ["LABEL"] and below and below[0][:1] == ["Label"]:
        return _TRACKMATE_HEADER_ROWS - 1
    units = [cell for row in below[:1] for cell in row if cell]
    only_units = all(_UNIT.fullmatch(cell) and not is_number(cell[1:-1]) for cell in units)
    return int(bool(units) and only_units and bool(_numeric_columns(below)))
