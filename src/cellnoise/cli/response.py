"""`cellnoise response`: when a condition first holds in each of many cells."""

from __future__ import annotations

from typing import Annotated, Any

from typer import Argument

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import ModelOptions
from cellnoise.cli.options import option
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.summaries import response_summary


def response(
    *,
    model: ModelOptions,
    condition: Annotated[str, Argument(metavar="CONDITION", help='In quotes, as in "P >= 500".')],
    until: Annotated[
        float | None, option("T", "Stop waiting at this time; by default, wait for every cell.")
    ] = None,
    cells: options.Cells = 10_000,
    from_steady: options.FromSteady = False,
    threads: options.Threads = None,
    seed: options.Seed = None,
    output: Output,
) -> None:
    """Find how long cells take to meet a condition.

    \b
    cellnoise response gene "P >= 500" --fluctuate v0:cv=1,tau=10000
    """
    initial: Any = "steady" if from_steady else None
    with progress_bar("preparing"):
        result = cn.response_times(
            model.build(), condition, until=until, cells=cells, initial=initial, rng=seed, threads=threads
        )
    output.deliver(result, response_summary)
