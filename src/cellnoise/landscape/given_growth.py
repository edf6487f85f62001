"""Growth as users give it, put on a landscape's grid."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.numerics.terrain import borders
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

EQUAL = "declared equal"

_SAMPLES = 4  # around each node, so that a step falls where it should


def given_growth(
    growth: Any, y: Floats, coordinate: Coordinate, known: tuple[float, float], step_at: Callable[[], float]
) -> tuple[Floats, str]:
    """The rate at each node, and words for it. A function is asked only within the `known` range.

    growth: "equal", one rate, a function of intensity, or the rates below and above the place `step_at()`.
    """
    if isinstance(growth, str):
        checks.choice("growth", growth, ("tracks", "equal"))
        if growth == "tracks":
            raise CellNoiseError(
                "there are no tracks to take growth from; give a function, or growth='equal'"
            )
        return np.zeros(len(y)), EQUAL
    if callable(growth):
        around = y[:, None] + (y[1] - y[0]) * ((np.arange(_SAMPLES) + 0.5) / _SAMPLES - 0.5)
        rates = _evaluated(growth, coordinate.inverse(around.clip(*known).ravel()))
        return rates.reshape(around.shape).mean(axis=1), "given as a function of intensity"
    rates = checks.numbers("growth", growth)
    if rates.size == 1:
        return np.full(len(y), rates.item()), f"given as {rates.item():.4g} for all cells"
    if rates.shape != (2,):
        raise CellNoiseError(f"growth takes one rate, or two for dim and bright cells, got {rates.size}")
    place = step_at()
    words = f"given as {rates[0]:.4g} below {coordinate.inverse(place):.4g} and {rates[1]:.4g} above"
    return stepped(y, rates[0], rates[1], place), words


def stepped(y: Floats, low: Any, high: Any, place: Any) -> Floats:
    """The mean around each node of a rate that changes at a place. Arrays give a row for each entry."""
    low, high, place = (np.asarray(part)[..., None] for part in (low, high, place))
    return np.asarray(low + (high - low) * ((borders(y)[1:] - place) / (y[1] - y[0])).clip(0, 1))


def _evaluated(function: Callable[[Any], Any], intensities: Floats) -> Floats:
    try:
        rates = function(intensities)
    except (TypeError, ValueError):  # written for one number at a time
        rates = [function(intensity) for intensity in intensities.tolist()]
    rates = checks.numbers("the growth function's rates", rates)
    if rates.shape not in ((), intensities.shape):
        raise CellNoiseError(f"growth must give one rate for each intensity, got shape {rates.shape}")
    return np.broadcast_to(rates, intensities.shape)
