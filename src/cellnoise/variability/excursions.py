"""Rare excursions past a threshold, which can hold most of a variance although a usual run meets none.

Where the rate equations have a saddle, cells are sorted at short intervals by how far they have come toward
it. Each stretch of the way is given the same number of cells, by copying or dropping them and adjusting
their weights (a weighted ensemble). That shows how often cells cross, however seldom. Some that have crossed
are then followed, to see what one excursion adds.
"""

import math
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.starts import Threshold
from cellnoise.model.expressions import Name
from cellnoise.runtime import progress, seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.runtime.threads import Tick, run_tasks
from cellnoise.simulation.engine import Cells
from cellnoise.simulation.kernel import rows
from cellnoise.variability.burn_in import BurnIn
from cellnoise.variability.pairs import Pairs

# Places along the way, on which the usual cell is at 0 and the saddle at 1.
_CROSSED, _BACK = 1.25, 0.25
_EDGES = np.linspace(0, _CROSSED, 26)[1:]

_FIRST_CELLS, _CELLS_IN_A_STRETCH, _FOLLOWED = 256, 16, 64
_FIRST_CELL = 2**41  # far from the environments that are measured
_STEP = 0.1  # of the time in which cells move away from the saddle
_STEPS, _FIRST_COUNTED = 256, 96
_COMMON = 0.02  # a share of cells past the threshold that any run will see
_FEWEST_MET = 10
_MOST_EVENTS = 1e11  # that are spent on excursions unless a duration is given


class _Excursions(NamedTuple):
    rate: float  # in one cell
    share: float  # of the reporter's variance


def time_to_meet_excursions(pairs: Pairs, found: BurnIn, rtol: float, duration: float | None = None) -> float:
    """The least time to measure pairs for, so that excursions that matter show in the standard errors."""
    least = 0.0
    if duration:  # about the precision that it gives
        rtol = max(rtol, math.sqrt(0.1 * found.length / duration))
    for threshold in found.thresholds:
        with progress.part("Looking for rare excursions"):
            rate, share = _Ensemble(pairs, found, threshold).excursions()
        if share <= rtol / 2:
            continue
        wanted, shortest = (share / rtol) ** 2, _FEWEST_MET / (2 * rate)
        events = max(wanted, _FEWEST_MET) / rate * found.pace
        if (duration < shortest) if duration else (events > _MOST_EVENTS):
            problem = f"measuring them would take about {events:.1g} reactions. Raise rtol, or give"
            if duration:
                problem = "this duration may meet none. Give"
            raise ConvergenceError(
                f"rare excursions past a threshold hold about {share:.0%} of the variance of "
                f"{pairs.reporters.species}. A cell makes one in a time of about {1 / rate:.1g}, so "
                f"{problem} decompose_noise a duration of at least {1.1 * shortest:.2g}; method 'langevin' "
                "describes the cells that stay at rest"
            )
        least = max(least, shortest, wanted / (20 * rate))  # from a tenth of the way, the errors lead on
    return least


class _Ensemble:
    def __init__(self, pairs: Pairs, found: BurnIn, threshold: Threshold) -> None:
        self._pairs, self._found, self._threshold = pairs, found, threshold
        self._rng = np.random.default_rng(seeds.stream(pairs.seed, "excursions"))

    def excursions(self) -> _Excursions:
        """Both are 0 if crossings are too common to be missed, or too rare to be reached."""
        pairs, burn_in = self._pairs, self._found.length
        cells = pairs.start(_FIRST_CELL + np.arange(_FIRST_CELLS // pairs.cells_each), self._found.shortcut)
        levels, heights = self._advance(cells, np.array([burn_in]))[..., 0]
        usual = np.median(heights)
        if not usual or np.mean(heights * usual < 0) > _COMMON:
            return _Excursions(0.0, 0.0)

        resting, step = levels[heights * usual > 0], min(_STEP / self._threshold.growth, burn_in / 64)
        places, weights = 1 - heights / usual, np.full(len(heights), 1 / len(heights))
        crossers, flows = [], []
        for done, (now, later) in enumerate(pairwise(burn_in + step * np.arange(_STEPS + 1))):
            chosen, weights = self._redrawn(places, weights)
            cells = Cells(cells.states[chosen], weights)
            self._restart(cells, now)
            places = 1 - self._advance(cells, np.array([later]))[1, :, 0] / usual
            if done >= _FIRST_COUNTED:
                crossers.append(cells.states[places > _CROSSED])
                crossers[-1][:, rows.OUTPUT_DELAY // rows.LANES] = later  # its times will count from here
                flows.append(weights[places > _CROSSED])
        flow = np.concatenate(flows)
        if not (rate := float(flow.sum() / (len(flows) * step))):
            return _Excursions(0.0, 0.0)

        followed = Cells(np.vstack(crossers)[self._drawn(flow, _FOLLOWED)], np.ones(_FOLLOWED))
        self._restart(followed, followed.header(rows.OUTPUT_DELAY))
        ages = np.geomspace(step, burn_in, 128)
        levels, heights = self._advance(followed, ages)
        is_away = np.minimum.accumulate(1 - heights / usual, axis=1) > _BACK
        squares = (is_away * (levels - resting.mean()) ** 2).mean(axis=0)
        added = rate * float(squares @ np.diff(ages, prepend=0))
        return _Excursions(rate, added and added / (added + float(resting.var())))

    def _redrawn(self, places: Floats, weights: Floats) -> tuple[Integers, Floats]:
        """The same number of cells from each stretch before the crossing, which share its weight."""
        chosen, shares, stretches = [], [], _EDGES.searchsorted(places)
        for stretch in np.unique(stretches[places <= max(_CROSSED, places.min())]):
            inside = np.flatnonzero(stretches == stretch)
            chosen.append(inside[self._drawn(weights[inside], _CELLS_IN_A_STRETCH)])
            shares.append(weights[inside].sum() / _CELLS_IN_A_STRETCH)
        return np.concatenate(chosen), np.repeat(shares, _CELLS_IN_A_STRETCH)

    def _drawn(self, weights: Floats, count: int) -> Integers:
        """Evenly spaced draws, which add less noise than independent ones."""
        sums = weights.cumsum()
        return np.asarray(sums.searchsorted((np.arange(count) + self._rng.random()) / count * sums[-1]))

    def _restart(self, cells: Cells, time: float | Floats) -> None:
        """Give each copy a future of its own."""
        cells.header(rows.CLOCK)[:] = time
        cells.header(rows.WAIT)[:] = cells.header(rows.WINDOW_STATE)[:] = 0.0
        for row in (rows.REACTION_STREAM, rows.ENVIRONMENT_STREAM):
            cells.header(row, 4)[:] = self._rng.integers(2**64, size=(4, len(cells.states)), dtype="u8").view(
                float
            )

    def _advance(self, cells: Cells, times: Floats) -> Floats:
        """The reporter, and the distance from the threshold, each over (cell, time)."""
        pairs, (saddle, normal, _) = self._pairs, self._threshold
        formulas = [pairs.reporters.first, *map(Name, pairs.model.species)]
        values = np.empty((2, len(cells.states), len(times)))

        def run(share: slice, tick: Tick) -> None:
            own = Cells(cells.states[share], cells.weights[share])
            for stretch, (level, *counts) in pairs.engine.advance(own, times, formulas, tick):
                values[:, share, stretch] = level, ((np.stack(counts, -1) - saddle) * normal).sum(axis=-1)

        shares = pairs.engine.split(len(cells.states), len(formulas) * len(times), pairs.threads)
        run_tasks("Simulating", [partial(run, slice(s.start, s.stop)) for s in shares], pairs.threads)
        return values
