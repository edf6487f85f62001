"""`cellnoise flow`: the channels of a cytometer's file, and ON fractions."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.measurements import FlowOptions, TableOptions
from cellnoise.cli.options import option
from cellnoise.cli.output import Output, check_destination
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError, located


def flow(
    *,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="FCS or LMD files, or tables of events.")],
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
    cellnoise flow dose*.fcs --channel FL1-H --threshold 300 --out on.csv
    """
    output.reads(*files)
    given = {"--out": output.out, "--per": reading.per, "--components": components, "--threshold": threshold}
    for name, value in (given | {"--method": None if method == "mixture" else method}).items():
        if channel is None and value is not None:
            raise CellNoiseError(f"{name} is for an ON fraction; name its channel with --channel")
    if channel is None:
        if len(files) > 1:
            raise CellNoiseError(
                "to compare files, name a channel with --channel; or list one file at a time"
            )
        with progress_bar("reading"):
            sample = reading.read(files[0], **asdict(layout))
        return output.deliver(sample)

    from cellnoise.runtime.seeds import resolve_seed

    if output.out and len(files) > 1:
        check_destination("--out", output.out, (".nc", ".csv"))
    series, seed = {}, resolve_seed(seed)
    with progress_bar("reading"):
        for file in files:
            sample = reading.read(file, **asdict(layout))
            with located(str(file)) if len(files) > 1 else nullcontext():
                values = reading.channel(sample, channel)
                found = cn.on_fraction(values, method, components=components, threshold=threshold, rng=seed)
            series[str(file)] = found
    if len(files) == 1:
        return output.deliver(found)

    from cellnoise.measurements.on_fraction_series import series_dataset, series_text

    return output.deliver(series_dataset(series), series_text)
