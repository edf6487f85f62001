"""Small clumps of events apart from the cells: debris, doublets, or carry-over from another sample.

Nearly every flow sample has some, and they look like a rare state. Tracks hold only cells, and D is known
only where they go, so a small clump counts as a state only if tracked cells lie in it too.
"""

from dataclasses import replace

import numpy as np

from cellnoise.estimation.mixtures import Mixture
from cellnoise.landscape.building import valleys
from cellnoise.landscape.diffusion import Diffusion
from cellnoise.landscape.inference.sample import Sample
from cellnoise.landscape.numerics.wells import LEAST_SHARE
from cellnoise.measurements.channel import Channel

_SMALL = 0.02  # of the events
_FEWEST_EVENTS, _FEWEST_TRACKS = 100, 2  # of a small state


def without_debris(
    channel: Channel, sample: Sample, mixture: Mixture, diffusion: Diffusion, gain: float
) -> Channel:
    """The channel without such clumps at either end, which count as gated out. `mixture` fits `sample`."""
    coordinate, known = diffusion.coordinate, np.isfinite(diffusion.detrended)
    piece = diffusion.tracks.piece[known]
    with np.errstate(invalid="ignore"):
        tracked = gain * np.bincount(piece, diffusion.detrended[known]) / np.bincount(piece)
    low, high = sample.resolved(coordinate)
    gaps = valleys(mixture, (sample.histogram.edges[0], high), least_share=1 / len(channel))
    kept = np.ones(len(channel), bool)
    for gap in coordinate.inverse(gaps[gaps > low]):
        for beyond in (np.less, np.greater):
            clump = beyond(channel.values, gap)
            is_state = clump.sum() >= max(_FEWEST_EVENTS, LEAST_SHARE * len(channel))
            if clump.mean() < _SMALL and not (is_state and beyond(tracked, gap).sum() >= _FEWEST_TRACKS):
                kept &= ~clump
    arrays = {name: getattr(channel, name)[kept] for name in ("values", "saturated", "floored")}
    return replace(channel, **arrays, gated_out=channel.gated_out + int((~kept).sum()))
