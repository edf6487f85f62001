"""The peaks of a histogram in a few dimensions.

Every cell climbs to its highest neighbour. Hills are then joined across their passes, highest pass first,
unless the lower hill stands clear of the pass by more than noise could explain.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary import rows

_LEAST_RISE = 1.001
_MOST_RIPPLE = 0.5  # in the logarithm of a height
_CLEAR, _CLEAR_BETWEEN_UNITS = 5.0, 4.0  # standard errors
_DEEP = 0.1  # a pass this low is believed even if few units saw the peak
_MOST_SMOOTHINGS = 4


class Histogram(NamedTuple):
    heights: Floats
    variances: Floats | None = None  # of a sample's heights, if its visits to a cell were independent
    unit_variances: Floats | None = None  # from the spread between independent units
    floor: float = 0.0  # a hill with no more than this in all is rounding or truncation

    def crest(self, cell: int) -> float:
        """The height of the ridge that runs by a cell, from a parabola in the logarithms across it.

        A slanting ridge runs between cells, so its heights ripple, and each ripple would be a peak.
        """
        height, gain = float(self.heights.flat[cell]), 0.0
        place: tuple[Any, ...] = np.unravel_index(cell, self.heights.shape)
        for axis, at in enumerate(place if self.variances is None else ()):
            line = self.heights[(*place[:axis], slice(max(at - 1, 0), at + 2), *place[axis + 1 :])]
            if len(line) == 3 and 0 < line.min() < height == line.max():
                before, after = np.log(height) - np.log(line[::2])
                gain = max(gain, (before - after) ** 2 / (8 * (before + after) + 1e-300))
        return height * float(np.exp(min(gain, _MOST_RIPPLE)))

    def stands_clear(self, peak: int, saddle: int | None) -> bool:
        top, low = self.heights.flat[peak], 0.0 if saddle is None else self.crest(saddle)

        def beyond(variances: Floats | None, errors: float) -> bool:
            if variances is None:
                return True
            variance = variances.flat[peak] + (0 if saddle is None else variances.flat[saddle])
            return bool(top - low > errors * np.sqrt(variance))

        if top <= _LEAST_RISE * low or not beyond(self.variances, _CLEAR):
            return False
        return bool(low < _DEEP * top) or beyond(self.unit_variances, _CLEAR_BETWEEN_UNITS)


class Hills(NamedTuple):
    histogram: Histogram  # smoothed, if it was a comb
    peaks: Integers  # a row of indices for each, most prominent first
    labels: Integers  # the peak that each cell belongs to, or -1
    period: Any = 1  # of the comb along each axis, in cells


def find_hills(histogram: Histogram) -> Hills:
    """Evenly spaced teeth, as when molecules come in pairs, are smoothed away first."""
    hills = _watershed(histogram)
    for _ in range(_MOST_SMOOTHINGS):
        if (period := _comb_period(hills.peaks)) is None:
            break
        both = np.lcm(hills.period, np.maximum(period, 1))
        hills = _watershed(_smoothed(hills.histogram, period))._replace(period=both)
    return hills


def _watershed(histogram: Histogram) -> Hills:
    heights = histogram.heights
    cells = np.flatnonzero(heights > 0)
    cells = cells[np.argsort(heights.flat[cells], kind="stable")]  # from here on, a cell goes by its rank
    ranks = np.full(heights.shape, -1)
    ranks.flat[cells] = np.arange(len(cells))
    padded = np.pad(ranks, 1, constant_values=-1)
    places = np.flatnonzero(padded >= 0)
    own = padded.ravel()[places]
    steps = (
        np.array(list(itertools.product((-1, 0, 1), repeat=heights.ndim))) @ padded.strides // padded.itemsize
    )
    summit = np.empty(len(cells), np.int64)
    highest = own
    for step in steps:
        highest = np.maximum(highest, padded.ravel()[places + step])
    summit[own] = highest
    while not np.array_equal(further := summit[summit], summit):
        summit = further

    passes = []
    for step in steps[steps > 0]:
        other = padded.ravel()[places + step]
        crossing = (other >= 0) & (summit[other] != summit[own])
        here, there = own[crossing], other[crossing]
        passes.append(np.column_stack([np.minimum(here, there), summit[here], summit[there]]))
    owner, prominences = _joined(histogram, cells, summit, np.concatenate(passes))
    peaks = sorted(prominences, key=lambda peak: -prominences[peak])
    numbers = np.full(len(cells), -1)
    numbers[peaks] = np.arange(len(peaks))
    ranks.flat[cells] = numbers[owner[summit]]
    return Hills(histogram, np.column_stack(np.unravel_index(cells[peaks], heights.shape)), ranks)


def _joined(
    histogram: Histogram, cells: Integers, summit: Integers, passes: Integers
) -> tuple[Integers, dict[int, float]]:
    """The peak that each summit ends up under, and how far each peak that is kept rises above its pass."""
    heights = histogram.heights.flat[cells]
    masses = rows.totals(summit, heights)
    passes = passes[np.argsort(-passes[:, 0], kind="stable")]
    passes = passes[np.sort(np.unique(passes[:, 1] * len(cells) + passes[:, 2], return_index=True)[1])]
    owner, island = np.arange(len(cells)), np.arange(len(cells))
    prominences = {}

    def top(links: Integers, node: int) -> int:
        while links[node] != node:
            links[node] = links[links[node]]
            node = links[node]
        return int(node)

    def is_peak(node: int, saddle: int | None) -> bool:
        return masses[node] > histogram.floor and histogram.stands_clear(cells[node], saddle)

    for saddle, first, second in passes.tolist():
        (lower, _), (higher, across) = sorted((top(island, side), side) for side in (first, second))
        if lower == higher:
            continue
        island[lower] = higher
        if is_peak(lower, cells[saddle]):
            prominences[lower] = heights[lower] - heights[saddle]
        else:
            owner[lower] = top(owner, across)
            masses[owner[lower]] += masses[lower]
    summits = np.flatnonzero(summit == np.arange(len(cells)))
    for node in summits[island[summits] == summits].tolist():
        if node == len(cells) - 1 or is_peak(node, None):
            prominences[node] = heights[node]
    while not np.array_equal(further := owner[owner], owner):
        owner = further
    return owner, prominences


def _comb_period(peaks: Integers) -> Any:
    """The step between teeth: three close peaks evenly spaced along a line, or four at any distance."""
    if len(peaks) < 3:
        return None
    taken = set(map(tuple, peaks.tolist()))
    for peak in peaks[:8]:
        distances = abs(peaks - peak).max(axis=1)
        for other in np.argsort(distances, kind="stable")[1:3]:
            step = peaks[other] - peak
            teeth = 3 if distances[other] <= 4 else 4
            line = "".join("x" if tuple(peak + k * step) in taken else " " for k in range(-2, 4))
            if "x" * teeth in line:
                return abs(step)
    return None


def _smoothed(histogram: Histogram, period: Integers) -> Histogram:
    from scipy.ndimage import convolve1d

    def smooth(grid: Any, power: int = 1) -> Any:
        for axis, width in enumerate(period if grid is not None else ()):
            if width > 1:
                triangle = np.convolve(np.ones(width), np.ones(width)) / width**2
                grid = convolve1d(grid, triangle**power, axis=axis, mode="constant")
        return grid

    heights, variances, unit_variances, floor = histogram
    return Histogram(smooth(heights), smooth(variances, 2), smooth(unit_variances), floor)
