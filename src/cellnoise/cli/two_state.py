"""`cellnoise two-state`: switching rates from a sort-and-relax experiment."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import cellnoise as cn
from cellnoise.cli import options, tracks
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.runtime.errors import CellNoiseError, located


def two_state(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table with a time, a dish and a fraction in each row.")
    ],
    growth: Annotated[
        str | None,
        Option(
            metavar="RATES", help="equal, or the counted state's rate and the other's, as in 0.62,0.69/day."
        ),
    ] = None,
    start: Annotated[
        list[str] | None,
        Option(metavar="DISH=X", help="A dish's fraction at time 0, if the table has none. Repeatable."),
    ] = None,
    time: Annotated[str | None, Option(metavar="COLUMN", help="The time since the sort.")] = None,
    dish: Annotated[str | None, Option(metavar="COLUMN", help="The name of the sorted dish.")] = None,
    fraction: Annotated[str | None, Option(metavar="COLUMN", help="The fraction in one state.")] = None,
    time_unit: tracks.TimeUnit = None,
    decimal: tracks.DecimalMark = None,
    header: tracks.Header = None,
    sheet: tracks.Sheet = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the fit: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
) -> None:
    """Fit the two-state model, with growth, to fractions measured after a sort.

    \b
    cellnoise two-state sorted.csv --growth equal --plot fit.png
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    tracks.keep_measurements(out, file)
    table = cn.read_sorting(
        file,
        time=time,
        dish=dish,
        fraction=fraction,
        time_unit=time_unit,
        decimal=decimal,
        header=header,
        sheet=sheet,
    )
    starts = options.assignments(start, "stem=0.98")
    result = cn.fit_two_state(table, growth=growth and growth_rates(growth, table.time_unit), starts=starts)
    deliver(result, lambda: print_json(result.to_dict()) if as_json else typer.echo(repr(result)), out, plot)


def growth_rates(text: str, time_unit: str) -> str | list[float]:
    """A word as it is, or rates such as 0.62,0.69/day, per `time_unit`."""
    from cellnoise.measurements.time_units import UNNAMED, conversion

    if text.strip().isalpha():
        return text.strip()
    with located(f"--growth {text}"):
        entries = [[part.strip() for part in entry.partition("/")] for entry in options.items([text])]
        last = entries[-1][2] if entries else ""
        if not last and time_unit != UNNAMED:
            raise CellNoiseError("give the rates with their unit, as in 0.62,0.69/day")
        rates = options.numbers("a rate", [entry[0] for entry in entries])
        units = (entry[2] or last or UNNAMED for entry in entries)
        return [rate * conversion(time_unit, unit) for rate, unit in zip(rates, units, strict=False)]
