"""`cellnoise growth`: how fast dim and bright cells divide."""

from __future__ import annotations

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.measurements import TrackFile, TrackOptions
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar


def growth(
    *,
    file: TrackFile,
    growth_threshold: options.GrowthThreshold = None,
    cell_cycle: options.CellCycle = "auto",
    resamples: options.Resamples = 1000,
    reading: TrackOptions,
    seed: options.Seed = None,
    output: Output,
) -> None:
    """Measure growth of dim and bright cells from tracks.

    \b
    cellnoise growth cells.csv --time-step 15min --time-unit day
    """
    output.reads(file, reading.edges)
    with progress_bar("reading"):
        result = cn.estimate_growth(
            reading.read(file), growth_threshold, cell_cycle=cell_cycle, resamples=resamples, rng=seed
        )
    output.deliver(result)
