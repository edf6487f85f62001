"""The text of a table, taken out of its file, archive or workbook."""

import bz2
import csv
import gzip
import io
import lzma
import warnings
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cellnoise.formats.tables.numerals import decimal_mark, is_number, parse
from cellnoise.runtime.errors import CellNoiseError, listing, unknown
from cellnoise.runtime.files import read_bytes

MOST_BYTES = 1_000_000_000

_WORKBOOKS = (".xlsx", ".xlsm")
_STREAMS: dict[str, Callable[[io.BytesIO], Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_DAMAGE = (OSError, EOFError, RuntimeError, ValueError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)


def table_bytes(path: Path, sheet: str | None, mark: str | None) -> tuple[bytes, str | None]:
    """Delimited text, and its decimal mark if that is known.

    A sheet comes out as CSV, so that all tables are read by the same rules.
    """
    content, suffix = read_bytes(path, MOST_BYTES), path.suffix.lower()
    try:
        if suffix in _STREAMS:
            with _STREAMS[suffix](io.BytesIO(content)) as stream:
                content, suffix = stream.read(MOST_BYTES + 1), Path(path.stem).suffix.lower()
            _check_size(len(content))
        elif suffix == ".zip":
            content, suffix = _only_member(content)
        if suffix in _WORKBOOKS:
            return _sheet_as_csv(content, sheet, mark)
    except _DAMAGE as error:
        raise CellNoiseError(f"cannot unpack it as {suffix} ({error}); copy or save it again") from None
    if suffix in (".xls", ".ods", ".numbers"):
        raise CellNoiseError(f"cannot read {suffix} workbooks; save it as .xlsx or CSV")
    if sheet is not None:
        raise CellNoiseError("only an .xlsx workbook has sheets; leave out the sheet's name")
    return content, mark


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise CellNoiseError(f"unpacked, it is larger than the limit of {MOST_BYTES / 1e6:g} MB; split it")


def _archive(content: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    _check_size(sum(member.file_size for member in archive.infolist()))
    return archive


def _only_member(content: bytes) -> tuple[bytes, str]:
    with _archive(content) as archive:
        # macOS adds a hidden twin of each file.
        names = [n for n in archive.namelist() if not (n.endswith("/") or Path(n).name.startswith("."))]
        if len(names) != 1:
            raise CellNoiseError(f"expected one file in the archive, got {listing(names) or 0}; unpack it")
        with archive.open(names[0]) as member:
            return member.read(MOST_BYTES), Path(names[0]).suffix.lower()


def _sheet_as_csv(content: bytes, name: str | None, mark: str | None) -> tuple[bytes, str | None]:
    """A cell that holds a number is in no doubt, so it is written with the mark that it will be read by."""
    import openpyxl

    _archive(content).close()
    text = io.StringIO()
    writer, given, with_commas = csv.writer(text), mark, []
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and the like
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for row in _chosen_sheet(book.worksheets, name).values:
                cells = list(row)
                while cells and cells[-1] is None:
                    cells.pop()
                for at, cell in enumerate(cells):
                    if isinstance(cell, float):
                        mark = mark or "."
                        cells[at] = repr(cell).replace(".", mark)
                    elif isinstance(cell, str) and "," in cell:
                        with_commas.append(cell.strip())
                writer.writerow(cells)
                _check_size(text.tell())
    except (LookupError, ValueError, TypeError, SyntaxError) as error:
        raise CellNoiseError(f"cannot read the workbook ({error}); save it again as .xlsx or CSV") from None
    if mark != given:
        _refuse_doubtful(with_commas)
    return text.getvalue().encode(), mark


def _refuse_doubtful(texts: list[str]) -> None:
    """The point that a workbook's numbers were written with says nothing about those stored as text."""
    doubtful = next((text for text in texts if parse(text, ".") and parse(text, ",")), None)
    if doubtful and decimal_mark(texts) != ".":
        raise CellNoiseError(
            f"{doubtful!r} is stored as text, and may have decimals or thousands; give the decimal mark with "
            "--decimal or decimal="
        )


def _has_numbers(sheet: Any) -> bool:
    return any(is_number(str(cell).strip()) for row in sheet.values for cell in row)


def _chosen_sheet(worksheets: list[Any], name: str | None) -> Any:
    for sheet in worksheets:
        sheet.reset_dimensions()  # some programs declare a range that leaves out cells
    filled = {s.title: s for s in worksheets if any(cell is not None for row in s.values for cell in row)}
    if name is not None:
        if name not in filled:
            raise CellNoiseError(unknown("sheet", name, filled))
        return filled[name]
    if len(filled) > 1:  # a sheet of notes beside the data is no rival
        filled = {title: sheet for title, sheet in filled.items() if _has_numbers(sheet)} or filled
    if len(filled) > 1:
        raise CellNoiseError(
            f"the workbook has the sheets {listing(filled)}; name one with --sheet or sheet="
        )
    return next(iter(filled.values()), worksheets[0])
