"""`cellnoise tracks`: what a file of time-lapse tracks holds."""

from __future__ import annotations

from cellnoise.cli.measurements import TrackFile, TrackOptions
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar


def tracks(file: TrackFile, reading: TrackOptions, output: Output) -> None:
    """Summarise time-lapse tracks. It counts cells, divisions, and what was left out.

    \b
    cellnoise tracks spots.csv --value MEAN_INTENSITY_CH1 --time-step 15min
    """
    output.reads(file, reading.edges)
    with progress_bar("reading"):
        result = reading.read(file)
    output.deliver(result)
