"""Histograms with open ends, which hold censored values without pretending to know them."""

import math
from typing import NamedTuple, Self

import numpy as np

from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

_FEWEST_BINS, _MOST_BINS = 64, 256
_TAIL = 2e-4  # this share at each end joins the open bin, so that strays do not stretch the range


class Histogram(NamedTuple):
    """`counts[0]` is at or below `edges[0]`, `counts[-1]` is above `edges[-1]`, and the rest are between."""

    edges: Floats
    counts: Floats

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def centres(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def density(self) -> Floats:
        """At the centres. Its integral lacks the shares of the two open bins."""
        return self.counts[1:-1] / (self.total * np.diff(self.edges))

    def resampled(self, rng: np.random.Generator) -> Self:
        """The histogram of a bootstrap resample."""
        counts = rng.multinomial(round(self.total), self.counts / self.total)
        return self._replace(counts=counts.astype(np.float64))


def histogram(values: Floats, lower: float = -math.inf, upper: float = math.inf) -> Histogram:
    """Bin values, of which those at or beyond `lower` and `upper` are known only to be there.

    Infinite values are censored too. Where values lie on a grid, as a digitiser leaves them, edges fall
    midway between its levels.
    """
    ordered = np.sort(values)
    first, last = np.searchsorted(ordered, lower, "right"), np.searchsorted(ordered, upper, "left")
    inside = ordered[first:last]
    levels = inside[np.diff(inside, prepend=-np.inf) > 0]
    if len(levels) < 5:
        raise CellNoiseError(
            f"only {len(levels)} different values lie within the measured range, too few to show a "
            "distribution; check the channel, the gates and the detector's gain"
        )
    # The outermost levels go to the open bins as well, in case they are limits that nobody declared.
    strays = int(_TAIL * len(inside))
    low, high = np.searchsorted(levels, inside[[strays, -1 - strays]])
    if high - low < 4:
        low, high = 0, len(levels) - 1
    bins = int(np.clip(4 * math.sqrt(len(inside)), _FEWEST_BINS, _MOST_BINS))
    start, stop = levels[low : low + 2].mean(), levels[high - 1 : high + 1].mean()
    edges = np.linspace(start, stop, bins + 1)
    if len(levels) < 0.9 * len(inside):
        edges = _between_levels(edges, levels)
    below = np.searchsorted(ordered, edges, "right")
    return Histogram(edges, np.diff(below, prepend=0, append=len(ordered)).astype(np.float64))


def _between_levels(edges: Floats, levels: Floats) -> Floats:
    """Move each edge to the middle of its gap, unless that gap is an empty stretch of several levels."""
    gaps = np.pad(np.diff(levels), 1, mode="edge")
    at = np.clip(np.searchsorted(levels, edges, "right"), 1, len(levels) - 1)
    step = np.minimum(gaps[at - 1], gaps[at + 1])
    margin = np.where(gaps[at] < 1.9 * step, np.nan, step / 2)
    kept = np.clip(edges, levels[at - 1] + margin, levels[at] - margin)
    return np.unique(np.where(np.isnan(margin), (levels[at - 1] + levels[at]) / 2, kept))
