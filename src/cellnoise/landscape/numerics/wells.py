"""The minima of a landscape, and the barriers between them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cellnoise.landscape.numerics.terrain import Terrain
from cellnoise.runtime.checks import Floats, Integers

# Of measured wells: less than this, in units of D and as a share of cells, is a ripple or a few strays.
LEAST_DEPTH, LEAST_SHARE = 0.05, 2e-3
FEWEST_EVENTS, ENOUGH_EVENTS = 10, 100  # whatever their share

_ROUNDING = 1e-9
_QUARTIC = np.linalg.inv(np.vander(np.arange(-2.0, 3), increasing=True))


class Wells(NamedTuple):
    """Places in the coordinate, in rising order. Barrier i lies between minima i and i + 1."""

    minima: Floats
    barriers: Floats


def share_needed(events: float) -> float:
    """What a measured well must hold of this many events."""
    return max(FEWEST_EVENTS / events, min(LEAST_SHARE, ENOUGH_EVENTS / events))


def find_wells(
    terrain: Terrain, shares: Floats | None = None, least_depth: float = _ROUNDING, least_share: float = 0.0
) -> Wells:
    """Wells at least `least_depth` deep, in units of D, that hold at least `least_share` of the cells.

    `shares` is the share of cells below each node. A lesser well is merged over its lower barrier.
    """
    heights = terrain.log_density
    tops = _tops(heights).tolist()
    while True:
        passes = _passes(heights, tops)
        if len(tops) == 1:
            break
        rims = np.concatenate([[-np.inf], heights[passes], [-np.inf]])
        merit = (heights[tops] - np.maximum(rims[:-1], rims[1:])) / least_depth
        if shares is not None:
            merit = np.minimum(merit, np.diff(shares[passes], prepend=0, append=1) / least_share)
        if merit.min() >= 1:
            break
        del tops[int(merit.argmin())]
    return Wells(_refined(terrain, np.array(tops)), _refined(terrain, passes))


def parted_within(wells: Wells, low: float, high: float) -> Wells:
    """Without the outer wells whose barriers are not between two limits."""
    first, last = np.searchsorted(wells.barriers, [low, high])
    return Wells(wells.minima[first : last + 1], wells.barriers[first:last])


def follow_wells(terrain: Terrain, known: Wells, low: float, high: float) -> tuple[Wells, bool]:
    """A replicate's wells, from `low` to `high`, that answer to known ones; and whether it has them all.

    Where a well has gone its known place is kept, so that every replicate has a passage time.
    """
    heights, tops = terrain.log_density, _tops(terrain.log_density)
    tops = tops[(terrain.y[tops] >= low) & (terrain.y[tops] <= high)]
    basins = np.searchsorted(known.barriers, terrain.y[tops])
    places = np.searchsorted(terrain.y, known.minima).clip(max=len(heights) - 1)
    for well in np.unique(basins):
        inside = tops[basins == well]
        places[well] = inside[heights[inside].argmax()]
    whole = len(np.unique(basins)) == len(places)
    return Wells(_refined(terrain, places), _refined(terrain, _passes(heights, places.tolist()))), whole


def derivatives(terrain: Terrain, places: Floats) -> tuple[Floats, Floats, Floats]:
    """ln Pss at each place, with its slope and curvature, from a quartic through the nearest nodes."""
    at = np.rint((places - terrain.y[0]) / terrain.step).astype(int).clip(2, len(terrain.y) - 3)
    u, h = (places - terrain.y[at]) / terrain.step, terrain.step
    c0, c1, c2, c3, c4 = _QUARTIC @ terrain.log_density[at + np.arange(-2, 3)[:, None]]
    return (
        c0 + u * (c1 + u * (c2 + u * (c3 + u * c4))),
        (c1 + u * (2 * c2 + u * (3 * c3 + 4 * u * c4))) / h,
        (2 * c2 + u * (6 * c3 + 12 * u * c4)) / h**2,
    )


def _tops(heights: Floats) -> Integers:
    rising = np.concatenate([[True], np.diff(heights) > 0, [False]])
    return np.flatnonzero(rising[:-1] & ~rising[1:])


def _passes(heights: Floats, tops: list[int]) -> Integers:
    return np.array([a + heights[a : b + 1].argmin() for a, b in pairwise(tops)], int)


def _refined(terrain: Terrain, nodes: Integers) -> Floats:
    """Newton's steps to where the slope is zero. A node with no such place beside it stays."""
    start = places = terrain.y[nodes]
    for _ in range(2):
        _, slope, curvature = derivatives(terrain, places)
        moved = places - np.divide(slope, curvature, out=np.zeros_like(slope), where=curvature != 0)
        places = np.where(np.abs(moved - start) < terrain.step, moved, start)
    return places.clip(terrain.y[0], terrain.y[-1])
