"""The options that say how to read measurements: tables, flow samples and tracks."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import items
from cellnoise.cli.options import flag, option
from cellnoise.runtime.errors import CellNoiseError, located

TrackFile = Annotated[Path, Argument(metavar="FILE", help="A table, or a TrackMate or CellProfiler export.")]


@dataclass
class TableOptions:
    """Named as the arguments of `read_table` are."""

    decimal: Annotated[
        str | None, option("MARK", "A table's decimal mark, . or , if it does not show it.")
    ] = None
    header: Annotated[
        int | None, option("ROW", "A table's row of names, or 0 for none; by default found.")
    ] = None
    sheet: Annotated[str | None, option("NAME", "The sheet of a workbook.")] = None


@dataclass
class TrackOptions(TableOptions):
    """Named as the arguments of `read_tracks` are."""

    cell: Annotated[list[str] | None, option("A[,B]", "The columns that name a cell.")] = None
    time: Annotated[str | None, option("COLUMN", "The times or frame numbers.")] = None
    value: Annotated[str | None, option("COLUMN", "The measured intensity.")] = None
    parent: Annotated[str | None, option("COLUMN", "The mother's id.")] = None
    size: Annotated[str | None, option("COLUMN", "The cell's length, area or volume.")] = None
    time_step: Annotated[str | None, option("TIME", "The time between frames, as in 15min.")] = None
    time_unit: options.TimeUnit = None
    edges: Annotated[Path | None, option("FILE", "TrackMate's edges, to follow daughters.")] = None
    divides: Annotated[str | None, option("COLUMN", "Flags a mother's last row.")] = None
    born: Annotated[str | None, option("COLUMN", "Flags a daughter's first row.")] = None
    halving: Annotated[str | None, option("size|value", "Cut tracks where this halves.")] = None
    max_gap: Annotated[str | None, option("TIME", "Cut tracks at longer gaps.")] = None
    layout: Annotated[str | None, option("long|rows|columns", "Where cells are; by default found.")] = None

    def read(self, file: Path) -> cn.Tracks:
        settings: dict[str, Any] = asdict(self) | {"cell": items(self.cell) or None}
        return cn.read_tracks(file, **settings)


@dataclass
class Gating:
    compensate: Annotated[
        bool, flag("--compensate", "Apply each file's spillover matrix, before any gate.")
    ] = False
    gate: Annotated[
        list[str] | None,
        option(
            "GATE",
            "Keep a range, as in FSC-H=200:800 or FSC-H=200:, the densest share, as in FSC-H,SSC-H=50%, or "
            "a polygon, as in 'FSC-H,SSC-H=0:0,900:0,900:600'. Repeatable, and applied in order.",
            "--gate",
        ),
    ] = None

    def apply(self, sample: cn.FlowSample) -> cn.FlowSample:
        sample = sample.compensate() if self.compensate else sample
        for text in self.gate or ():
            with located(f"--gate {text}"):
                sample = _gated(sample, text)
        return sample


@dataclass
class FlowOptions(Gating):
    per: Annotated[str | None, option("NAME", "Divide the channel by this one, such as volume.")] = None
    data_set: Annotated[int, option("N", "Which one, in a flow file that has several.")] = 1

    def read(self, file: Path, **layout: Any) -> cn.FlowSample:
        return self.apply(cn.read_flow(file, data_set=self.data_set, **layout))

    def channel(self, sample: cn.FlowSample, name: str) -> cn.Channel:
        if self.per is None:
            return sample.channel(name)
        sample = sample.with_ratio(name, self.per)
        return sample.channel(sample.channels[-1])


def _gated(sample: cn.FlowSample, text: str) -> cn.FlowSample:
    names, _, limits = (part.strip() for part in text.rpartition("="))
    x, _, y = names.partition(",")
    points = [pair.split(":") for pair in limits.split(",")]
    try:
        if y and limits.endswith("%"):
            return sample.gate_density(x, y, float(limits[:-1]) / 100)
        if y:
            return sample.gate_polygon(x, y, [(float(across), float(up)) for across, up in points])
        ((low, high),) = points
        return sample.gate_range(x, float(low or "-inf"), float(high or "inf"))
    except ValueError:
        raise CellNoiseError("expected NAME=LOW:HIGH, X,Y=50% or X,Y=X1:Y1,X2:Y2,X3:Y3") from None
