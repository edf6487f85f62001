"""A sample in bins, so that the cost of a fit does not depend on the number of cells."""

from dataclasses import dataclass, field

import numpy as np

from cellnoise.estimation.valleys import find_valley, peaks
from cellnoise.fitting.conditions import Condition
from cellnoise.measurements.channel import Channel
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError

ASSUMED_CELLS = 2500  # behind an ON fraction: a standard error of at most one point

FEWEST_CELLS = 10
_FEWEST_IN_A_BIN = 5
_MOST_BINS = 400
_BINS_FOR_PEAKS = 40


@dataclass(frozen=True, eq=False)
class Sample:
    """Cells between `edges`. The first and last bins are open, and hold the censored events.

    kind: "counts", "fluorescence", or "on", which has no edges, and a bin each for OFF and ON.
    events: how many there were, and how many of them were censored or left out.
    """

    kind: str
    edges: Floats
    observed: Floats
    events: dict[str, int] = field(default_factory=dict)

    @property
    def cells(self) -> float:
        return float(self.observed.sum())

    @property
    def mean(self) -> float:
        """Roughly, with the open bins' cells at their edges."""
        first = (self.edges[0] - 0.5) / 2 if self.kind == "counts" else self.edges[0]
        centres = np.concatenate([[first], (self.edges[1:] + self.edges[:-1]) / 2, self.edges[-1:]])
        return float(centres @ self.observed) / self.cells

    def quantile(self, share: float) -> float:
        return float(np.interp(share * self.cells, self.observed.cumsum()[:-1], self.edges))

    def modes(self) -> Floats:
        """Where the clear peaks are."""
        places, heights, errors = self._outline()
        return places[peaks(heights, errors)]

    def valley(self) -> float | None:
        """The lowest place between the two main peaks, if there are two."""
        places, heights, errors = self._outline()
        border = find_valley(heights, errors)
        return float(places[border.place(heights)]) if border else None

    def _outline(self) -> tuple[Floats, Floats, Floats]:
        """A coarse histogram with its standard errors, on the log scale for fluorescence."""
        below = self.observed.cumsum()[:-1]
        if self.kind == "counts" or self.edges[0] <= 0:
            edges, below = np.append(min(self.edges[0], 0.5) - 1, self.edges), np.append(0, below)
            grid = np.arange(edges[0], edges[-1] + 1, np.ceil(np.ptp(edges) / _BINS_FOR_PEAKS))
        else:
            edges, grid = self.edges, np.geomspace(self.edges[0], self.edges[-1], _BINS_FOR_PEAKS + 1)
        heights = np.diff(np.interp(grid, edges, below))
        return (grid[1:] + grid[:-1]) / 2, heights, np.sqrt(heights)


def sample_of(condition: Condition, *, is_fluorescence: bool) -> Sample:
    """The condition's cells in bins."""
    if condition.values is None:
        assert condition.on is not None
        cells = condition.cells or ASSUMED_CELLS
        return Sample("on", np.empty(0), cells * np.array([1 - condition.on, condition.on]))
    channel = condition.values
    if len(channel) < FEWEST_CELLS:
        raise CellNoiseError(f"{len(channel)} cells are too few to fit; give at least {FEWEST_CELLS}")
    values = channel.values
    is_whole = not channel.log_step and np.array_equal(values, np.rint(values))
    if not is_fluorescence and not (is_whole and values.min() >= 0):
        odd = values[np.argmax((values < 0) | (values != np.rint(values)))]
        raise CellNoiseError(
            f"{odd:g} is not a count of molecules; for fluorescence, give a readout with its gain and noise"
        )
    if is_whole:
        edges, observed = _whole_bins(channel, lowest=0 if is_fluorescence else -np.inf)
    else:
        histogram = channel.log_histogram()
        edges, observed = 10**histogram.edges, histogram.counts
    least = max(min(_FEWEST_IN_A_BIN, len(channel) / 20), len(channel) / _MOST_BINS * is_fluorescence)
    starts = pooled(observed, least)
    if len(starts) < 2:  # as in a sample without inducer, where nearly every cell has no molecules
        starts = np.arange(len(observed))
    if len(starts) < 2:
        raise CellNoiseError("every event lies outside the measured range; check the channel and its gain")
    kind = "fluorescence" if is_fluorescence else "counts"
    return Sample(kind, edges[starts[1:] - 1], np.add.reduceat(observed, starts), channel.counts)


def pooled(observed: Floats, least: float) -> Integers:
    """The first bin of each run of bins that holds at least `least` cells."""
    starts, held = [0], 0.0
    for at, cells in enumerate(observed.tolist(), 1):
        held += cells
        if held >= least:
            starts.append(at)
            held = 0.0
    return np.array(starts[:-1] or [0])


def _whole_bins(channel: Channel, lowest: float) -> tuple[Floats, Floats]:
    """Edges midway between whole numbers: after each value that occurs, or after an even choice of them."""
    values = np.sort(channel.values)
    levels = values[np.append(True, values[1:] > values[:-1])]
    if len(levels) > _MOST_BINS:
        levels = levels[np.linspace(0, len(levels) - 1, _MOST_BINS).round().astype(int)]
    lower = max(channel.lower, lowest)
    edges = np.union1d(levels + 0.5, levels[:1] - 0.5)
    edges = edges[(edges > max(lower, 0)) & (edges < channel.upper)]
    return edges, np.diff(values.searchsorted(edges), prepend=0, append=len(values)).astype(np.float64)
