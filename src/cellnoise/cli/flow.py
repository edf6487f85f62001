"""`cellnoise flow`: the channels of a cytometer's file, and ON fractions."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError, located

if TYPE_CHECKING:
    from cellnoise.measurements.flow import FlowSample

Gates = Annotated[
    list[str] | None,
    Option(
        "--gate",
        metavar="GATE",
        help="Keep a range, as in FSC-H=200:800 or FSC-H=200:, the densest share, as in FSC-H,SSC-H=50%, or "
        "a polygon, as in 'FSC-H,SSC-H=0:0,900:0,900:600'. Repeatable, and applied in order.",
    ),
]


def flow(
    file: Annotated[Path, Argument(metavar="FILE", help="An FCS or LMD file, or a table of events.")],
    channel: Annotated[str | None, Option(metavar="NAME", help="Find this channel's ON fraction.")] = None,
    gate: Gates = None,
    compensate: Annotated[
        bool, Option("--compensate", help="Apply the file's spillover matrix, before any gate.")
    ] = False,
    per: Annotated[str | None, Option(metavar="NAME", help="Divide the channel by this one.")] = None,
    method: Annotated[str, Option(metavar="NAME", help="mixture or valley.")] = "mixture",
    components: Annotated[
        int | None, Option(metavar="N", help="The mixture's size; by default chosen from the data.")
    ] = None,
    threshold: Annotated[float | None, Option(metavar="X", help="Count cells above this instead.")] = None,
    data_set: Annotated[int, Option(metavar="N", help="Which one, in a file that has several.")] = 1,
    decimal: Annotated[str | None, Option(metavar="MARK", help="A table's decimal mark, . or ,")] = None,
    header: Annotated[int | None, Option(metavar="ROW", help="A table's row of names, or 0.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the ON fraction: .nc, .csv or .json.")
    ] = None,
    plot: options.Plot = None,
) -> None:
    """List the channels of a flow cytometry file, or find the share of cells that are ON.

    \b
    cellnoise flow sample.fcs
    cellnoise flow sample.fcs --gate FSC-H,SSC-H=50% --channel FL1-H --plot on.png
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    if out and out.exists() and file.exists() and out.samefile(file):
        raise CellNoiseError(f"--out {out} would replace the measurements; choose another name")
    given = {"--out": out, "--per": per, "--components": components, "--threshold": threshold}
    for option, value in (given | {"--method": None if method == "mixture" else method}).items():
        if channel is None and value is not None:
            raise CellNoiseError(f"{option} is for an ON fraction; name its channel with --channel")
    with progress_bar("reading"):
        sample = cn.read_flow(file, data_set=data_set, decimal=decimal, header=header, sheet=sheet)
        sample = gated(sample.compensate() if compensate else sample, gate)
        result: FlowSample | cn.MeasuredOnFraction = sample
        if channel is not None:
            if per is not None:
                sample = sample.with_ratio(channel, per)
                channel = sample.channels[-1]
            values = sample.channel(channel)
            result = cn.on_fraction(values, method, components=components, threshold=threshold, rng=seed)
    deliver(result, lambda: print_json(result.to_dict()) if as_json else typer.echo(repr(result)), out, plot)


def gated(sample: FlowSample, gates: list[str] | None) -> FlowSample:
    """The sample after each --gate."""
    for text in gates or ():
        with located(f"--gate {text}"):
            sample = _gated(sample, text)
    return sample


def _gated(sample: FlowSample, text: str) -> FlowSample:
    names, _, limits = (part.strip() for part in text.rpartition("="))
    x, _, y = names.partition(",")
    pairs = [pair.split(":") for pair in limits.split(",")]
    try:
        if y and limits.endswith("%"):
            return sample.gate_density(x, y, float(limits[:-1]) / 100)
        if y:
            return sample.gate_polygon(x, y, [(float(across), float(up)) for across, up in pairs])
        ((low, high),) = pairs
        return sample.gate_range(x, float(low or "-inf"), float(high or "inf"))
    except ValueError:
        raise CellNoiseError("expected NAME=LOW:HIGH, X,Y=50% or X,Y=X1:Y1,X2:Y2,X3:Y3") from None
