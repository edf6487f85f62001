"""`cellnoise diffusion`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli import tracks as reading
from cellnoise.cli.output import check_destinations, deliver, print_json


def diffusion(
    context: typer.Context,
    file: Annotated[Path, Argument(metavar="FILE", help="A table, or a TrackMate or CellProfiler export.")],
    coordinate: Annotated[str, Option(metavar="NAME", help="auto, log, sqrt, linear or a power.")] = "auto",
    cell_cycle: Annotated[str, Option(metavar="METHOD", help="auto, phase, whole, size or none.")] = "auto",
    cell: reading.Cell = None,
    time: reading.Time = None,
    value: reading.Value = None,
    parent: reading.Parent = None,
    size: reading.Size = None,
    time_step: reading.TimeStep = None,
    time_unit: reading.TimeUnit = None,
    edges: reading.Edges = None,
    divides: reading.Divides = None,
    born: reading.Born = None,
    halving: reading.Halving = None,
    max_gap: reading.MaxGap = None,
    layout: reading.Layout = None,
    decimal: reading.DecimalMark = None,
    header: reading.Header = None,
    sheet: reading.Sheet = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the result: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
) -> None:
    """Measure how fast intensity wanders in tracked cells, and check that it is diffusion.

    \b
    cellnoise diffusion cells.csv --time-step 15min --time-unit day
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    reading.keep_measurements(out, file, edges)
    tracks = reading.load_tracks(file, context)
    result = cn.estimate_diffusion(tracks, coordinate, cell_cycle=cell_cycle, rng=seed)
    deliver(result, lambda: print_json(result.to_dict()) if as_json else typer.echo(repr(result)), out, plot)
