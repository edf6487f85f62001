"""`cellnoise fixed-points`: where the rate equations stand still."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import NoiselessModelOptions
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.wording import aligned

_MOST_SPECIES_SHOWN = 20


def fixed_points(
    model: NoiselessModelOptions, as_json: options.Json = False, plot: options.Plot = None
) -> None:
    """Find the rate equations' fixed points and stability.

    \b
    cellnoise fixed-points rb-e2f --plot points.png
    """
    output = Output(as_json, plot=plot)
    with progress_bar("searching"):
        points = cn.fixed_points(model.build())
    output.deliver(points, _summary, data=lambda points: {"points": list(map(_data, points))})


def _summary(points: list[cn.FixedPoint]) -> str:
    if not points:
        return "No fixed point was found, as happens under unbounded growth."
    names = list(points[0].state)
    rows = [["", *(point.kind + ", one of a continuum" * (not point.isolated) for point in points)]]
    rows += [[name, *(f"{point[name]:.6g}" for point in points)] for name in names[:_MOST_SPECIES_SHOWN]]
    lines = [f"{len(points)} fixed point{'s' * (len(points) > 1)} of the rate equations", *aligned(rows)]
    if (hidden := len(names) - _MOST_SPECIES_SHOWN) > 0:
        lines.append(f"  and {hidden:,} more species; --json has them all")
    return "\n".join(lines)


def _data(point: cn.FixedPoint) -> dict[str, Any]:
    eigenvalues = {"real": point.eigenvalues.real, "imag": point.eigenvalues.imag}
    return asdict(point) | {"eigenvalues": eigenvalues, "stable": point.stable}
