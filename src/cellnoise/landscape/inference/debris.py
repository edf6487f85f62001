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
from cellnoise.landscape.numerics.wells import ENOUGH_EVENTS
from cellnoise.measurements.channel import Channel

_SMALL = 0.02  # of the events
_FEWEST_TRACKS = 2  # of a small state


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
    kept, history, gaps = np.ones(len(channel), bool), channel.history, coordinate.inverse(gaps[gaps > low])
    for side, beyond, outwards in (("below", np.less, gaps[::-1]), ("above", np.greater, gaps)):
        for gap in outwards:
            clump = beyond(channel.values, gap)
            events, cells = int(clump.sum()), int(beyond(tracked, gap).sum())
            if 0 < events < _SMALL * len(channel) and (events < ENOUGH_EVENTS or cells < _FEWEST_TRACKS):
                kept &= ~clump
                history += (f"took {events:,} {side} {gap:.3g} for debris; tracked cells there: {cells}",)
                break
    arrays = {name: getattr(channel, name)[kept] for name in ("values", "saturated", "floored")}
    return replace(channel, **arrays, gated_out=channel.gated_out + int((~kept).sum()), history=history)
