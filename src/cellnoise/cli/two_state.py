"""`cellnoise two-state`: switching rates from a sort-and-relax experiment."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import assignments, growth_rates
from cellnoise.cli.measurements import TableOptions
from cellnoise.cli.options import option
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import located


def two_state(
    *,
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table with a time, a dish and a fraction in each row.")
    ],
    growth: Annotated[
        str | None,
        option("RATES", "equal, or the counted state's rate and the other's, as in 0.62,0.69/day."),
    ] = None,
    start: Annotated[
        list[str] | None, option("DISH=X", "A dish's fraction at time 0, if the table has none. Repeatable.")
    ] = None,
    time: Annotated[str | None, option("COLUMN", "The time since the sort.")] = None,
    dish: Annotated[str | None, option("COLUMN", "The name of the sorted dish.")] = None,
    fraction: Annotated[str | None, option("COLUMN", "The fraction in one state.")] = None,
    time_unit: options.TimeUnit = None,
    layout: TableOptions,
    output: Output,
) -> None:
    """Fit two states, with growth, to a sort's fractions.

    \b
    cellnoise two-state sorted.csv --growth equal --plot fit.png
    """
    output.reads(file)
    with located("--start"):
        starts = assignments(start, "stem=0.98")
    with progress_bar("reading"):
        table = cn.read_sorting(
            file, time=time, dish=dish, fraction=fraction, time_unit=time_unit, **asdict(layout)
        )
        result = cn.fit_two_state(
            table, growth=growth and growth_rates(growth, table.time_unit), starts=starts
        )
    output.deliver(result)
