"""The steady-state sample, binned in a landscape's coordinate."""

import math
from typing import NamedTuple

import numpy as np

from cellnoise.estimation.histograms import Histogram, histogram
from cellnoise.landscape.coordinates import Coordinate
from cellnoise.measurements.channel import Channel
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import located


class Sample(NamedTuple):
    """A channel's histogram, name, `counts` and `history`."""

    histogram: Histogram
    name: str
    counts: dict[str, int]
    history: tuple[str, ...]


def censored_places(channel: Channel, coordinate: Coordinate) -> tuple[Floats, float, float]:
    """Each event's place, and the places at and beyond which it is only known to be there."""
    values = np.append(channel.values, [channel.lower, channel.upper])
    if coordinate.power != 1:
        values = values.clip(0)
    places = coordinate.forward(values)
    lower = -math.inf if coordinate.power == 0 and channel.lower <= 0 else float(places[-2])
    return places[:-2], lower, float(places[-1])


def binned(channel: Channel, coordinate: Coordinate) -> Sample:
    """Censored events, and those that the coordinate has no place for, go to the open bins."""
    with located(channel.name):
        data = histogram(*censored_places(channel, coordinate))
    return Sample(data, channel.name, channel.counts, channel.history)
