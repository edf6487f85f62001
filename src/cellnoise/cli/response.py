"""`cellnoise response`: when a condition first holds in each of many cells."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import build_model
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar


def response(
    model: options.ModelName,
    condition: Annotated[str, Argument(metavar="CONDITION", help='In quotes, as in "P >= 500".')],
    until: Annotated[
        float | None, Option(metavar="T", help="Stop waiting at this time; by default, wait for every cell.")
    ] = None,
    cells: Annotated[int, Option(metavar="N", help="How many cells to simulate.")] = 10_000,
    fluctuate: options.Fluctuate = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save every cell's time: .nc, .csv or .json.")
    ] = None,
    plot: options.Plot = None,
) -> None:
    """Find how long cells take to meet a condition.

    \b
    cellnoise response gene "P >= 500" --fluctuate v0:cv=1,tau=10000
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    with progress_bar("preparing"):
        network = build_model(model, system_size, parameters, initial, fluctuate)
        result = cn.response_times(network, condition, until=until, cells=cells, rng=seed, threads=threads)
    summary = f"{result}\nseed {result.seed}, events {result.events:,}"
    deliver(result, lambda: print_json(result.to_dict()) if as_json else typer.echo(summary), out, plot)
