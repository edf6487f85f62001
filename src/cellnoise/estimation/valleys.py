"""The border between OFF and ON in a histogram: the lowest point between its two most prominent peaks,
or where they have merged, the flattest point of a shoulder.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.runtime.checks import Floats, Integers

_CLEAR = 4.0  # standard errors
_LEAST_DEPTH = 0.1  # of a peak's own height, so that a digitiser's ripples are not peaks
_LEAST_HEIGHT = 1e-3  # of the tallest
_LEAST_SHOULDER = 0.05  # of the steepest slope


class Border(NamedTuple):
    """The kind of border, and the first and last entry of the stretch that holds it."""

    kind: Literal["valley", "shoulder"]
    first: int
    last: int

    def place(self, curve: Floats) -> int:
        """Where the curve is lowest: heights for a valley, slopes in size for a shoulder. Ties go midway."""
        stretch = np.abs(curve[self.first : self.last + 1])
        lowest = np.flatnonzero(stretch == stretch.min())
        return self.first + int(lowest[len(lowest) // 2])


def valley_between(found: Integers) -> Border | None:
    """Between the first two of some peaks, which are listed from the most prominent down."""
    return Border("valley", *sorted(found[:2].tolist())) if len(found) > 1 else None


def shoulder_of(slopes: Floats, peaks_of: Callable[[Floats], Integers], least: float = 0.0) -> Border | None:
    """Between two steep stretches of one flank, which are peaks of the slope in size.

    peaks_of: finds the peaks that are not noise.
    least: the dip in the slope that is too slight, as a share of the steepest. The deepest dip counts.
    """
    steepest = np.abs(slopes).max()
    choices = []
    for flank in (slopes.clip(0), (-slopes).clip(0)):
        border = valley_between(peaks_of(flank)) if flank.any() else None
        if border:
            depth = flank[[border.first, border.last]].min() - flank[border.place(flank)]
            if depth > least * steepest:
                choices.append((depth, border._replace(kind="shoulder")))
    return max(choices)[1] if choices else None


def find_valley(heights: Floats, errors: ArrayLike = 0.0) -> Border | None:
    """In a smoothed curve of measured cells, whose heights have these standard errors."""
    return valley_between(peaks(heights, errors))


def find_shoulder(slopes: Floats, errors: ArrayLike = 0.0) -> Border | None:
    """In the slopes of such a curve."""
    return shoulder_of(slopes, lambda flank: peaks(flank, errors), _LEAST_SHOULDER)


def peaks(heights: Floats, errors: ArrayLike = 0.0) -> Integers:
    """The places of clear peaks, which may be at either end, from the most prominent down."""
    padded, noise = np.pad(heights, 1), np.pad(np.broadcast_to(errors, heights.shape), 1)
    places, bases = _summits(padded)
    rise = padded[places] - padded[bases]
    # For counts this is the test on square roots, which gives a small peak beside an empty gap its due.
    doubt = (noise[places] + noise[bases]) / np.sqrt(2)
    clear = rise > np.maximum(_LEAST_DEPTH * padded[places], _CLEAR * doubt)
    clear &= rise >= _LEAST_HEIGHT * padded.max()
    return np.asarray(places[clear][np.argsort(-rise[clear])] - 1, np.int64)


def _summits(curve: Floats) -> Integers:
    """Each local maximum, and the pass from which it rises. SciPy's `find_peaks` takes 0.4 s to import."""
    changes = np.flatnonzero(np.diff(curve))
    rising = curve[changes + 1] > curve[changes]
    turns = np.flatnonzero(rising[:-1] & ~rising[1:])
    places, bases = (changes[turns] + 1 + changes[turns + 1]) // 2, []
    for place in places:
        left, right = (_lowest_before_higher(side) for side in (curve[place::-1], curve[place:]))
        bases.append(place - left if curve[place - left] > curve[place + right] else place + right)
    return np.array([places, bases], np.int64)


def _lowest_before_higher(side: Floats) -> int:
    return int(side[: (side > side[0]).argmax() or None].argmin())
