"""`cellnoise tracks`, and the options of any command that reads tracks."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError

if TYPE_CHECKING:
    from cellnoise.measurements.tracks import Tracks


def _option(name: str, metavar: str, text: str) -> Any:
    return Option(f"--{name}", metavar=metavar, help=text)


Cell = Annotated[list[str] | None, _option("cell", "A[,B]", "The columns that name a cell.")]
Time = Annotated[str | None, _option("time", "COLUMN", "The times or frame numbers.")]
Value = Annotated[str | None, _option("value", "COLUMN", "The measured intensity.")]
Parent = Annotated[str | None, _option("parent", "COLUMN", "The mother's id.")]
Size = Annotated[str | None, _option("size", "COLUMN", "The cell's length, area or volume.")]
TimeStep = Annotated[str | None, _option("time-step", "TIME", "The time between frames, as in 15min.")]
TimeUnit = Annotated[str | None, _option("time-unit", "UNIT", "s, min, h or day; also that of bare times.")]
Edges = Annotated[Path | None, _option("edges", "FILE", "TrackMate's edges, to follow daughters.")]
Divides = Annotated[str | None, _option("divides", "COLUMN", "Flags a mother's last row.")]
Born = Annotated[str | None, _option("born", "COLUMN", "Flags a daughter's first row.")]
Halving = Annotated[str | None, _option("halving", "size|value", "Cut tracks where this halves.")]
MaxGap = Annotated[str | None, _option("max-gap", "TIME", "Cut tracks at longer gaps.")]
Layout = Annotated[str | None, _option("layout", "long|rows|columns", "Where cells are; by default found.")]
DecimalMark = Annotated[str | None, _option("decimal", "MARK", ". or , if the file does not show it.")]
Header = Annotated[int | None, _option("header", "ROW", "The row with the names, or 0 for none.")]
Sheet = Annotated[str | None, _option("sheet", "NAME", "The sheet of a workbook.")]

_SETTINGS = ["time", "value", "parent", "size", "time_step", "time_unit", "edges", "divides", "born"]
_SETTINGS += ["halving", "max_gap", "layout", "decimal", "header", "sheet"]


def load_tracks(file: Path, context: typer.Context) -> Tracks:
    """Read a file by the command's options, which are named as the arguments of `read_tracks` are."""
    settings = {name: context.params[name] for name in _SETTINGS}
    with progress_bar("reading"):
        return cn.read_tracks(file, cell=options.items(context.params["cell"]) or None, **settings)


def keep_measurements(out: Path | None, *files: Path | None) -> None:
    if out and out.exists() and any(file and file.exists() and out.samefile(file) for file in files):
        raise CellNoiseError(f"--out {out} would replace the measurements; choose another name")


def tracks(
    context: typer.Context,
    file: Annotated[Path, Argument(metavar="FILE", help="A table, or a TrackMate or CellProfiler export.")],
    cell: Cell = None,
    time: Time = None,
    value: Value = None,
    parent: Parent = None,
    size: Size = None,
    time_step: TimeStep = None,
    time_unit: TimeUnit = None,
    edges: Edges = None,
    divides: Divides = None,
    born: Born = None,
    halving: Halving = None,
    max_gap: MaxGap = None,
    layout: Layout = None,
    decimal: DecimalMark = None,
    header: Header = None,
    sheet: Sheet = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the tracks: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
) -> None:
    """Summarise time-lapse tracks: cells, divisions, and what was left out.

    \b
    cellnoise tracks spots.csv --value MEAN_INTENSITY_CH1 --time-step 15min
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    keep_measurements(out, file, edges)
    result = load_tracks(file, context)
    deliver(result, lambda: print_json(result.to_dict()) if as_json else typer.echo(repr(result)), out, plot)
