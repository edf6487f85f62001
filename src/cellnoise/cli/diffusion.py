"""`cellnoise diffusion`: how fast intensity wanders in tracked cells."""

from __future__ import annotations

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.measurements import TrackFile, TrackOptions
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar


def diffusion(
    *,
    file: TrackFile,
    coordinate: options.Coordinate = "auto",
    cell_cycle: options.CellCycle = "auto",
    resamples: options.Resamples = 1000,
    reading: TrackOptions,
    seed: options.Seed = None,
    output: Output,
) -> None:
    """Measure and check diffusion of intensity in tracks.

    \b
    cellnoise diffusion cells.csv --time-step 15min --time-unit day
    """
    output.reads(file, reading.edges)
    with progress_bar("reading"):
        result = cn.estimate_diffusion(
            reading.read(file), coordinate, cell_cycle=cell_cycle, resamples=resamples, rng=seed
        )
    output.deliver(result)
