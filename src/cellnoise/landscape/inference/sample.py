"""The steady-state sample, binned in a landscape's coordinate."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import erf

from cellnoise.estimation.histograms import Histogram, histogram
from cellnoise.landscape.coordinates import Coordinate
from cellnoise.measurements.channel import Channel, Mask
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import located

_FEWEST_IN_NOISE = 40
_APART, _CLEAR = 2, 3  # SDs of the noise, for a valley and for a peak
_RIM = 2  # bins
_EVEN = 0.7  # halving the number of the dimmest events halves their reach if they are even down to zero


class Sample(NamedTuple):
    """A channel's histogram, name, `counts` and `history`, and its `noise` as from `noise_around_zero`."""

    histogram: Histogram
    name: str
    counts: dict[str, int]
    history: tuple[str, ...]
    noise: float

    def resolved(self, coordinate: Coordinate) -> tuple[float, float]:
        """The stretch of the coordinate in which a valley is the cells' own."""
        low, high = self.histogram.edges[[0, -1]].tolist()
        return max(low, float(coordinate.forward(_APART * self.noise))) if self.noise else low, high

    def shows(self, places: Floats, coordinate: Coordinate) -> Mask:
        """Which peaks are clear of the noise, and of the pile of events at each end of the range."""
        edges = self.histogram.edges
        clear = (coordinate.inverse(places) > _CLEAR * self.noise) | (not self.noise)
        return np.asarray(clear & (places >= edges[_RIM]) & (places <= edges[-1 - _RIM]))


def noise_around_zero(channel: Channel, coordinate: Coordinate) -> float:
    """The SD of a half Gaussian that holds the events at or below zero, and joins those just above it.

    It is 0 if they are few or apart from the others, or if the coordinate has a place for them.
    """
    lost = int((channel.values <= 0).sum())
    if coordinate.power == 1 or channel.lower > 0 or not _FEWEST_IN_NOISE <= lost < len(channel) - lost // 4:
        return 0.0
    ranks = [lost // 8, lost // 4]
    nearer, near = np.partition(channel.values[channel.values > 0], ranks)[ranks]
    return float(4 * near * math.sqrt(2 / math.pi)) if nearer < _EVEN * near else 0.0


def censored_places(channel: Channel, coordinate: Coordinate) -> tuple[Floats, float, float]:
    """Each event's place, and the places at and beyond which it is only known to be there."""
    values = np.append(channel.values, [channel.lower, channel.upper])
    if coordinate.power != 1:
        values = values.clip(0)
    places = coordinate.forward(values)
    lower = -math.inf if coordinate.power == 0 and channel.lower <= 0 else float(places[-2])
    return places[:-2], lower, float(places[-1])


def binned(channel: Channel, coordinate: Coordinate) -> Sample:
    """Censored events, and those that the coordinate has no place for, go to the open bins.

    Those that noise took below zero are mirrored back, or they would make a well of their own.
    """
    with located(channel.name):
        data = histogram(*censored_places(channel, coordinate))
    counts, noise = channel.counts, noise_around_zero(channel, coordinate)
    if noise:
        below = erf(coordinate.inverse(data.edges) / (noise * math.sqrt(2)))
        moved = np.diff(np.rint(counts["not_positive"] * below), prepend=counts["not_positive"])
        data = data._replace(counts=data.counts + np.append(moved, -moved.sum()))
    return Sample(data, channel.name, counts, channel.history, noise)
