"""`cellnoise reporters`: intrinsic and extrinsic noise from measured cells."""

from __future__ import annotations

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import items, numbers
from cellnoise.cli.measurements import TableOptions
from cellnoise.cli.options import flag, option
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import ReportedOutput
from cellnoise.cli.summaries import reporters_summary
from cellnoise.runtime.errors import CellNoiseError, listing, located

if TYPE_CHECKING:
    import pandas as pd

_IDENTIFIERS = r"(?i)((cell|object|track)[ _.]?)?(id|no\.?|number|index|label)|cell|#"


def reporters(
    *,
    file: Annotated[Path, Argument(metavar="FILE", help="A table with a row for each cell.")],
    columns: Annotated[
        list[str] | None, option("A,B", "The two reporters, if there are other columns.")
    ] = None,
    background: Annotated[
        str, option("X[,Y]", "Subtract this from both channels, or one value from each.")
    ] = "0",
    normalize: Annotated[bool, flag("--normalize/--no-normalize", "Divide each channel by its mean.")] = True,
    unbiased: Annotated[bool, flag("--unbiased", "Divide variances by n - 1, not n.")] = False,
    resamples: options.Resamples = 2000,
    layout: TableOptions,
    scheduler: options.Scheduler = None,
    output: ReportedOutput,
) -> None:
    """Split the noise of two measured reporters. The parts are intrinsic and extrinsic.

    \b
    cellnoise reporters cells.csv --columns CFP,YFP
    """
    import pandas as pd

    from cellnoise.formats.tables import numeric_column, read_table

    output.reads(file)
    levels = numbers("--background", background)
    with progress_bar("reading"):
        table = read_table(file, **asdict(layout))
        with located(str(file)):
            first, second = (
                pd.Series(numeric_column(table, name, missing=True), name=name)
                for name in _channels(table, columns or [])
            )
        result = cn.decompose_reporters(
            first,
            second,
            background=levels,
            normalize=normalize,
            unbiased=unbiased,
            resamples=resamples,
            rng=output.rng,
            executor=scheduler,
        )
    output.deliver(result, reporters_summary)


def _channels(table: pd.DataFrame, given: list[str]) -> list[str]:
    from cellnoise.formats.tables import find_column

    names = given if len(given) == 2 else items(given)  # given twice, names may hold commas
    if not names:
        names = [str(name) for name, column in table.items() if _may_be_reporter(str(name), column)]
    if len(names) != 2 or len(found := dict.fromkeys(find_column(table, name) for name in names)) != 2:
        raise CellNoiseError(f"name two reporters with --columns A,B; the table has {listing(table.columns)}")
    return list(found)


def _may_be_reporter(name: str, column: pd.Series[Any]) -> bool:
    """Labels, remarks and row numbers are not."""
    from cellnoise.formats.tables.numerals import is_number

    if re.fullmatch(_IDENTIFIERS, name):
        return False
    if column.dtype.kind in "if":
        return bool(column.notna().any() and (column.diff().iloc[1:] != 1).any())
    return any(is_number(str(cell)) for cell in column)
