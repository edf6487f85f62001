"""Tracks made ready for the estimates of growth and the gain."""

from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.timelapse.resampling import Resampling, resampling
from cellnoise.landscape.timelapse.trend import as_tracks, cell_cycle_trend
from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.seeds import Seed, resolve_seed


def prepared(
    given: Diffusion | Tracks, resamples: int, rng: Seed, cell_cycle: str = "auto"
) -> tuple[Tracks, Floats, Resampling, int]:
    """The tracks, their detrended values, resamples and their seed. A `Diffusion` brings its own."""
    if isinstance(given, Diffusion):
        return given.tracks, given.detrended, given.resampling(), given.seed
    seed, tracks = resolve_seed(rng), as_tracks(given, cell_cycle)
    sampling = resampling(tracks, seed, resamples)
    return tracks, tracks.value / cell_cycle_trend(tracks, cell_cycle).factor, sampling, seed
