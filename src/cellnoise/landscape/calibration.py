"""The gain from the microscope's scale to the cytometer's.

It is the shift of log intensity under which the tracked cells are likeliest in the cytometer's distribution.
That uses a narrow peak, which a ratio of means or medians would waste.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d

from cellnoise.landscape.checks import Check
from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.diffusion.reuse import prepared
from cellnoise.landscape.timelapse.points import block_means, blocks
from cellnoise.landscape.timelapse.resampling import interval
from cellnoise.measurements.channel import Channel, as_channel
from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import Seed, stream

_FEWEST_EVENTS, _FEWEST_CELLS = 50, 10
_BINS_IN_SPREAD, _REACH = 60, 5  # the grid, in units of the cytometer's central 80%
_STRAYS = 0.002  # the share of tracked cells that may lie anywhere
_UNLIKE = 0.15  # the largest gap between the cumulative distributions that is harmless


@dataclass(frozen=True, eq=False)
class Scale:
    """The cytometer reads `gain` times what the microscope does. `check` compares the two distributions."""

    gain: float
    replicates: Floats = field(repr=False)
    check: Check
    given: bool = False

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.replicates)

    def __str__(self) -> str:
        how = "as given" if self.given else "95%: {:.3g} to {:.3g}".format(*self.interval)
        return f"the cytometer reads {self.gain:.3g} times the microscope ({how})"


def match_scale(
    tracks: Diffusion | Tracks,
    values: Any,
    factor: float | None = None,
    *,
    resamples: int = 1000,
    rng: Seed = None,
) -> Scale:
    """The gain that carries detrended tracks onto a cytometer's `values` of the same steady population.

    factor: the gain, if it is known.
    resamples, rng: for bare tracks. A `Diffusion` brings its own, so that replicates pair up with its D's.
    """
    tracks, detrended, sampling, seed = prepared(tracks, resamples, rng)
    channel, known = as_channel(values), np.isfinite(detrended)
    starts = blocks(tracks.piece[known])
    levels, sizes = block_means(detrended[known], starts)
    piece, positive = tracks.piece[known][starts], levels > 0
    if factor is not None:
        gain = checks.positive("the factor between the scales", factor)
        check = _alike(np.repeat(gain * levels, sizes), channel, sampling.effective)
        return Scale(gain, np.full(len(sampling.weights) - 1, gain), check, given=True)
    if np.unique(piece[positive]).size < _FEWEST_CELLS:
        raise CellNoiseError(
            f"matching the scales needs {_FEWEST_CELLS} tracks above 0; give the factor instead"
        )

    grid, log_density, blur = _log_density(channel)
    width, logs = grid[1] - grid[0], np.log(levels[positive])
    centre = grid[len(grid) // 2] - np.median(np.repeat(logs, sizes[positive]))
    column = np.rint((logs + centre - grid[0]) / width).astype(int).clip(0, len(grid) - 1)
    tallies = sampling.totals(piece[positive], sizes[positive].astype(float), column, len(grid))
    shifts = np.arange(-2 * _BINS_IN_SPREAD, 2 * _BINS_IN_SPREAD + 1)
    shifted = log_density[(np.arange(len(grid))[:, None] + shifts).clip(0, len(grid) - 1)]
    # The tracks are blurred as the density was, so that a skewed distribution is not displaced.
    found = centre + width * (shifts[0] + _summits(tallies @ gaussian_filter1d(shifted, blur, axis=0)))
    # The cytometer's own sample errs as the tracks do, but for its greater number.
    own = np.random.default_rng(stream(seed, "gain")).normal(size=len(found) - 1)
    own *= found.std() * math.sqrt(sampling.count / len(channel))
    gain = math.exp(found[0])
    check = _alike(np.repeat(gain * levels, sizes), channel, sampling.effective)
    return Scale(gain, np.exp(sampling.widened(found) + own), check)


def _log_density(channel: Channel) -> tuple[Floats, Floats, float]:
    """A grid of ln intensity around the median, ln of the density on it, and its smoothing in bins."""
    seen = channel.in_range & (channel.values > 0)
    logs = np.log(channel.values[seen])
    low, middle, high = np.quantile(logs, [0.1, 0.5, 0.9]) if len(logs) >= _FEWEST_EVENTS else (0, 0, 0)
    if low == high:
        raise CellNoiseError(
            f"matching the scales needs {_FEWEST_EVENTS} varied values of {channel.name} above 0 and "
            "in range; give the factor instead"
        )
    width, half = (high - low) / _BINS_IN_SPREAD, _REACH * _BINS_IN_SPREAD
    grid = middle + width * np.arange(-half, half + 1)
    counts = np.histogram(logs, len(grid), (grid[0] - width / 2, grid[-1] + width / 2))[0].astype(float)
    # Events out of range continue the density beyond the last ones seen, as an exponential tail.
    for lost, outwards in (
        (~seen & ~channel.saturated, logs.min() - grid),
        (channel.saturated, grid - logs.max()),
    ):
        if lost.any() and (outwards > 0).any():
            edge = counts[(outwards <= 0) & (outwards > -5 * width)].mean()
            tail = np.exp(-outwards.clip(0) / width * min(edge / lost.sum(), 1)) * (outwards > 0)
            counts += lost.sum() * tail / tail.sum()
    blur = max(1.0, 0.25 * _BINS_IN_SPREAD * len(logs) ** -0.2)
    density = gaussian_filter1d(counts, blur) / counts.sum()
    return grid, np.log(density + _STRAYS / len(grid)), blur


def _summits(curves: Floats) -> Floats:
    """Where each row is highest, between its entries."""
    top = curves.argmax(axis=1).clip(1, curves.shape[1] - 2)
    left, middle, right = (curves[np.arange(len(curves)), top + side] for side in (-1, 0, 1))
    return np.asarray(top + ((right - left) / (2 * np.maximum(2 * middle - left - right, 1e-12))).clip(-1, 1))


def _alike(tracked: Floats, channel: Channel, cells: float) -> Check:
    values = np.sort(channel.values)
    marks = np.quantile(values, np.linspace(0.01, 0.99, 99), method="lower") if len(values) else values
    marks = marks[(marks >= channel.lower) & (marks < channel.upper)]
    if not len(marks):
        return Check("same population", True, "not tested: no event is in range")
    below = (
        np.searchsorted(sample, marks, side="right") / len(sample) for sample in (np.sort(tracked), values)
    )
    gap = float(np.abs(np.subtract(*below)).max())
    failed = gap > max(_UNLIKE, 1.95 * math.sqrt(1 / cells + 1 / len(values)))  # Kolmogorov's limit at 0.001
    statement = f"the tracks' and the cytometer's cumulative distributions differ by up to {gap:.0%}"
    statement += "; the gain is in doubt: subtract each instrument's background, or check the factor" * failed
    return Check("same population", not failed, statement, gap)
