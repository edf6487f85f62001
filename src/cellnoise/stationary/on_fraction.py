"""The share of cells that are ON.

The border is the lowest bin between the two most prominent peaks. Where the peaks have blurred into one,
it is the point of least slope on the shoulder. The rule is from "Computation of Steady-State Probability
Distributions in Stochastic Models of Cellular Networks", which leaves open where the border's own cells go.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.stationary import rows
from cellnoise.stationary.modes import View, views
from cellnoise.stationary.peaks import Hills, Histogram, find_hills

if TYPE_CHECKING:
    from cellnoise.stationary.distribution import Distribution


class OnFraction(NamedTuple):
    """The share of cells above the border: without those on it, with them, and with half of them."""

    above: float
    including: float
    halved: float
    stderr: float  # of `halved`, taking the border as known
    border: float | str
    rule: str  # "valley", "shoulder" or "given"


def on_fraction(dist: Distribution, formula: str, versus: str | float | None, bins: Any) -> OnFraction:
    values, weights = dist.values(formula), dist.probabilities
    if versus is None:
        border, rule = _border(list(views(dist, [values], bins)), formula)
        sides = np.sign(values - (border := float(round(border)) if rows.is_whole(values) else border))
    else:
        sides = np.sign(values - dist.values(str(versus)))
    above, tied = float(weights[sides > 0].sum()), float(weights[sides == 0].sum())
    error = rows.standard_error(sides / 2, weights, dist.units, dist._strata) if dist.is_sample else 0.0
    place = (border, rule) if versus is None else (versus, "given")
    return OnFraction(above, above + tied, above + tied / 2, error, *place)


def _border(candidates: list[View], formula: str) -> tuple[float, str]:
    for (axis,), hills in candidates:
        if len(hills.peaks) > 1:
            return float(axis.centres[_valley(hills)]), "valley"
    for (axis,), hills in candidates:
        if (place := _shoulder(hills)) is not None:
            return float(axis.centres[place]), "shoulder"
    raise CellNoiseError(
        f"{formula} has one peak and no shoulder, so nothing parts ON from OFF; "
        f"give a border, as in on_fraction({formula!r}, versus=10)"
    )


def _valley(hills: Hills) -> int:
    """Of equally low bins, as in an empty stretch, the middle one."""
    left, right = sorted(hills.peaks[:2, 0])
    between = hills.histogram.heights[left:right]
    lowest = np.flatnonzero(between == between.min())
    return int(left + lowest[len(lowest) // 2])


def _shoulder(hills: Hills) -> int | None:
    """A shoulder is a valley in the slope of a flank. If both flanks have one, the larger counts."""
    heights, variances, unit_variances, floor = hills.histogram
    peak, found = int(hills.peaks[0, 0]), []
    for outwards in (1, -1):

        def steps(grid: Floats | None, sign: int = 1, way: int = outwards) -> Any:
            flank = None if grid is None else np.append(grid[peak::way], 0)
            return None if flank is None else flank[:-1] + sign * flank[1:]

        falls = np.maximum(steps(heights, -1), 0)
        if outwards == 1:
            falls[-1] = 0  # the end of the table is no slope, as the edge at zero is
        if falls.any():
            slopes = find_hills(Histogram(falls, steps(variances), steps(unit_variances), floor))
            if len(slopes.peaks) > 1:
                place = peak + outwards * _valley(slopes) - (outwards < 0)
                found.append((heights[place::outwards].sum(), max(place, 0)))
    return max(found)[1] if found else None
