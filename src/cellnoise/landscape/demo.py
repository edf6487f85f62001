"""Simulated measurements, for trying the analysis without any files.

The landscape is that of "Predicting rates of cell state change caused by stochastic fluctuations using a
data-driven landscape model": its mixture, D = 0.02 a day, and dim cells that grow 10% more slowly.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cellnoise.landscape.landscape import Landscape
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.seeds import Seed, resolve_seed, stream

if TYPE_CHECKING:
    import pandas as pd

    from cellnoise.measurements.tracks import Tracks

GROWTH = (0.9 * math.log(2), math.log(2))
GATES = {
    "I": (None, 10**1.45),
    "II": (10**1.45, 10**2.25),
    "III": (10**2.25, 10**2.75),
    "IV": (10**2.75, None),
}

_MIXTURE = (17, 4), (1.2, 2.5), (0.2, 0.58)
_STEP = 15 / 1440  # days
_NOISE, _GAIN, _CYCLE_SHAPE = 0.02, 0.04, 44.0  # cycle times vary by 15%
_SORTED_CELLS, _SORTED_DAYS = 2000, np.arange(0, 57, 4)


class Demo(NamedTuple):
    """A cytometer's `intensities`, `tracks` in days, a `sorting` through `gates`, and the `truth`."""

    intensities: Floats
    tracks: Tracks
    sorting: pd.DataFrame
    gates: dict[str, tuple[float | None, float | None]]
    growth: tuple[float, float]
    truth: Landscape


def landscape_demo(*, events: int = 100_000, cells: int = 344, frames: int = 240, rng: Seed = None) -> Demo:
    """Simulate a steady state, tracks with frames 15 minutes apart, and a sort into four dishes."""
    import pandas as pd

    events = checks.whole_number("events", events, at_least=1, at_most=1e7)
    cells = checks.whole_number("cells", cells, at_least=1, at_most=1e5)
    frames = checks.whole_number("frames", frames, at_least=2, at_most=2e7 // cells)
    generator = np.random.default_rng(stream(resolve_seed(rng), "demo"))
    barrier = Landscape.from_mixture(*_MIXTURE, D=0.02).threshold
    truth = Landscape.from_mixture(*_MIXTURE, D=0.02, growth=GROWTH, threshold=barrier, time_unit="day")
    places = np.interp(generator.random(events + cells), truth.estimate.below, truth.estimate.y)
    sort = truth.relax(GATES, _SORTED_DAYS, method="langevin", cells=_SORTED_CELLS, rng=generator)
    dish, day = np.repeat(sort.dishes, len(sort.times)), np.tile(sort.times, len(sort.dishes))
    sorting = pd.DataFrame({"dish": dish, "day": day, "fraction": sort.fraction.ravel()})
    tracks = tracks_in(truth, places[events:], frames, generator)
    return Demo(10 ** places[:events], tracks, sorting, dict(GATES), GROWTH, truth)


def tracks_in(truth: Landscape, y: Floats, frames: int, rng: np.random.Generator) -> Tracks:
    """One daughter is followed. The signal doubles over a cycle, which ends when ∫g dt is due."""
    import pandas as pd

    from cellnoise.formats.tracks import read_tracks

    grid, scale = truth.estimate.y, 2 ** (1 / _CYCLE_SHAPE) - 1
    force = truth.force(grid)
    due, grown = rng.gamma(_CYCLE_SHAPE, scale, 4 * len(y) + 100), rng.exponential(size=4 * len(y) + 100)
    due, grown = (part[grown < due][: len(y)] for part in (due, grown))  # the ages of a growing population
    values, divides = np.empty((2, frames, len(y)))
    for frame in range(frames):
        values[frame] = 10 ** rng.normal(y, _NOISE) * 2 ** (grown / due - 0.5) / _GAIN
        grown += np.interp(y, grid, truth.estimate.growth) * _STEP
        divides[frame] = ends = grown >= due
        grown[ends] -= due[ends]
        due[ends] = rng.gamma(_CYCLE_SHAPE, scale, ends.sum())
        y = rng.normal(y + np.interp(y, grid, force) * _STEP, math.sqrt(2 * truth.D * _STEP))
    times, cells = np.indices(values.shape)
    columns: dict[str, Any] = {"cell": cells, "frame": times, "GFP": values, "divides": divides.astype(int)}
    table = pd.DataFrame({name: np.ravel(column, "F") for name, column in columns.items()})
    return read_tracks(table, value="GFP", divides="divides", time_step="15 min", time_unit="day")
