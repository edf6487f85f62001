"""Which events lie inside a gate."""

import math
from typing import Any

import numpy as np

from cellnoise.measurements.channel import Channel, Mask
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_BINS = 256


def in_polygon(x: Floats, y: Floats, vertices: Any, log: bool) -> Mask:
    """By the even-odd rule. Polygons that share an edge share no events."""
    corners = checks.numbers("the vertices", vertices)
    if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 3:
        raise CellNoiseError(f"a polygon needs three or more (x, y) vertices, got shape {corners.shape}")
    checks.number("the size of a vertex", abs(corners).max(), at_most=1e300)  # so that differences are finite
    if log and (corners <= 0).any():
        raise CellNoiseError("on logarithmic axes, all vertices must be above 0")
    inside = np.zeros(len(x), bool)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if log:
            x, y, corners = np.log(x), np.log(y), np.log(corners)
        for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * ((x1 - x0) / (y1 - y0)))
    return inside


def in_densest(x: Channel, y: Channel, keep: float) -> Mask:
    """The share `keep` of events where they are densest on logarithmic axes.

    Events at the ends of either range pile up there without being alike, so they are never kept.
    """
    from scipy.ndimage import gaussian_filter, map_coordinates

    usable = x.in_range & y.in_range
    count, wanted = int(usable.sum()), math.ceil(keep * len(x))
    if count < max(wanted, 2):
        raise CellNoiseError(
            f"only {count:,} of {len(x):,} events are within range in both {x.name} and "
            f"{y.name}; keep a smaller share, or choose other channels"
        )
    places = np.array([_logarithmic(x.values[usable]), _logarithmic(y.values[usable])])
    low, first, third, high = np.quantile(places, [0.001, 0.25, 0.75, 0.999], axis=1)[..., None]
    scale = 0.8 * _BINS / np.maximum(high - low, 1e-9)
    places = (places - low) * scale + 0.1 * _BINS
    counts = np.histogram2d(places[0], places[1], bins=_BINS, range=[(-0.5, _BINS - 0.5)] * 2)[0]
    widths = ((third - first) / 1.349 * scale).ravel() * count ** (-1 / 6)  # Scott's rule
    density = map_coordinates(
        gaussian_filter(counts, np.maximum(widths, 1), mode="constant"), places, order=1
    )
    inside = np.zeros(len(x), bool)
    inside[usable] = density >= np.partition(density, count - wanted)[count - wanted]
    return inside


def _logarithmic(values: Floats) -> Floats:
    """Linear within the noise around zero, whose width the negative values show."""
    negative = values[values < 0]
    width = -np.median(negative) if len(negative) else values[values > 0].min(initial=1)
    return np.asarray(np.arcsinh(values / width))
