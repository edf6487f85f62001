"""The share of cells that are ON.

The border is the lowest bin between the two most prominent peaks. Where the peaks have blurred into one,
it is the point of least slope on the shoulder. The rule is from "Computation of Steady-State Probability
Distributions in Stochastic Models of Cellular Networks", which leaves open where the border's own cells go.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cellnoise.estimation.valleys import shoulder_of, valley_between
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.stationary import rows
from cellnoise.stationary.modes import View, views
from cellnoise.stationary.peaks import Histogram, find_hills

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
        if border := valley_between(hills.peaks[:, 0]):
            return float(axis.centres[border.place(hills.histogram.heights)]), "valley"
    for (axis,), hills in candidates:
        if (place := _shoulder(hills.histogram)) is not None:
            return float(axis.centres[place]), "shoulder"
    raise CellNoiseError(
        f"{formula} has one peak and no shoulder, so nothing parts ON from OFF; "
        f"give a border, as in on_fraction({formula!r}, versus=10)"
    )


def _shoulder(histogram: Histogram) -> int | None:
    """The bin below the flattest step. The edge at zero is a slope, but the far end of a table is not."""
    heights, floor = histogram.heights, histogram.floor
    spreads = histogram.variances, histogram.unit_variances
    slopes = np.diff(heights, prepend=0)
    variances = [None if own is None else own + np.append(0, own[:-1]) for own in spreads]

    def peaks_of(flank: Floats) -> Integers:
        return find_hills(Histogram(flank, variances[0], variances[1], floor)).peaks[:, 0]

    border = shoulder_of(slopes, peaks_of)
    return max(border.place(slopes) - 1, 0) if border else None
