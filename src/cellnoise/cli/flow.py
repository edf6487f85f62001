"""`cellnoise flow`: the channels of a cytometer's file, and ON fractions."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.measurements import FlowOptions, TableOptions
from cellnoise.cli.options import option
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError


def flow(
    *,
    file: Annotated[Path, Argument(metavar="FILE", help="An FCS or LMD file, or a table of events.")],
    channel: Annotated[str | None, option("NAME", "Find this channel's ON fraction.")] = None,
    method: Annotated[str, option("NAME", "mixture or valley.")] = "mixture",
    components: options.Components = None,
    threshold: Annotated[float | None, option("X", "Count cells above this instead.")] = None,
    reading: FlowOptions,
    layout: TableOptions,
    seed: options.Seed = None,
    output: Output,
) -> None:
    """List a flow file's channels, or find the share ON.

    \b
    cellnoise flow sample.fcs
    cellnoise flow sample.fcs --gate FSC-H,SSC-H=50% --channel FL1-H --plot on.png
    """
    output.reads(file)
    given = {"--out": output.out, "--per": reading.per, "--components": components, "--threshold": threshold}
    for name, value in (given | {"--method": None if method == "mixture" else method}).items():
        if channel is None and value is not None:
            raise CellNoiseError(f"{name} is for an ON fraction; name its channel with --channel")
    with progress_bar("reading"):
        sample = reading.read(file, **asdict(layout))
        result: cn.FlowSample | cn.MeasuredOnFraction = sample
        if channel is not None:
            values = reading.channel(sample, channel)
            result = cn.on_fraction(values, method, components=components, threshold=threshold, rng=seed)
    output.deliver(result)
