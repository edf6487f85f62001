"""Rare excursions past a threshold, which can hold most of a variance although a usual run meets none.

Where the rate equations have a saddle, cells are sorted at short intervals by how far they have come toward
it. Each stretch of the way is given the same number of cells, by copying or dropping them and adjusting
their weights (a weighted ensemble). That shows how often cells cross, however seldom. Some that have crossed
are then followed, to see what one excursion adds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellnoise.kinetics.starts import Threshold
from cellnoise.model.expressions import Expression, Name
from cellnoise.runtime import seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.simulation.engine import Cells, Engine
from cellnoise.simulation.kernel.rows import OUTPUT_DELAY
from cellnoise.simulation.shares import values_at

Mask = NDArray[np.bool_]

FEWEST_MET = 10  # excursions that a plain run must expect, for its errors to include them
RARE = 0.02  # a chance per cell, above which any run will see it

# Places along the way, on which the usual cell is at 0 and the saddle at 1.
_CROSSED = 1.25
_EDGES = np.append([-0.2, -0.1], np.linspace(0, _CROSSED, 26))

_CELLS_IN_A_STRETCH, _FOLLOWED_IN_A_SURVEY = 16, 64
_STEP = 0.1  # of the time in which cells move away from the saddle
_STEPS, _FIRST_COUNTED, _STEPS_PER_LOOK = 256, 96, 16
_AGES = 128
_MOST_DOUBLINGS = 4  # of the time for which cells are followed
_MOST_LATE = 0.1  # of the time spent past the threshold, in the second half of that
_NEGLIGIBLE = 1e-5  # of a variance
_EVENTS_PER_COPY = 100  # what it costs


class Survey(NamedTuple):
    """A rough measure of the excursions past one threshold."""

    rate: float  # in one cell
    added: Floats  # to each formula's variance
    resting: Floats  # the variances without them
    length: float  # of time that covers one
    do_end: bool  # within that time


class Readings(NamedTuple):
    values: Floats  # over (formula, reading)
    weights: Floats
    teams: Integers
    clocks: Floats


class Crossings(NamedTuple):
    """What independent teams of cells found on the way to the threshold."""

    resting: list[Readings]  # of cells that have not crossed; a team's weights add up to about 1
    cells: Cells  # just past it, with clocks that count from then, and weighted by their rates
    teams: Integers


class Ascent:
    """The way to one threshold from the side where most cells are.

    cells: a sample of the steady state, last read at `time`.
    """

    def __init__(
        self,
        engine: Engine,
        threshold: Threshold,
        formulas: Sequence[Expression],
        cells: Cells,
        time: float,
        burn_in: float,
        seed: int,
        threads: int,
    ) -> None:
        self._engine, self._threshold, self._formulas, self._threads = engine, threshold, formulas, threads
        self._cells, self._time, self._burn_in = cells, time, burn_in
        self._step = min(_STEP / threshold.growth, burn_in / 64)
        self._rng = np.random.default_rng(seeds.stream(seed, "excursions"))
        self._usual = float(np.median(self._heights(cells)))
        self.events = self.overhead = 0  # reactions fired, and other work in the same unit

    def has_crossed(self, cells: Cells) -> Mask:
        return self._places(cells) > _CROSSED

    def survey(self) -> Survey | None:
        """None if crossings are too common to be missed, or too rare to be reached."""
        if not self._usual or np.mean(self._places(self._cells) > 1) > RARE:
            return None
        found = self.climb(self._cells, np.zeros(len(self._cells.states), np.int64), self._time)
        if not (rate := float(found.cells.weights.sum())):
            return None
        values, weights = (np.hstack([look[part] for look in found.resting]) for part in (0, 1))
        mean = np.average(values, axis=1, weights=weights)[:, None]
        resting = np.average((values - mean) ** 2, axis=1, weights=weights)
        for length in self._burn_in * 2.0 ** np.arange(_MOST_DOUBLINGS + 1):
            after, is_past = self.follow(found, _FOLLOWED_IN_A_SURVEY, length)
            added = np.maximum(((after.values - mean) ** 2 - resting[:, None]) @ after.weights, 0)
            is_late = np.tile(self._ages(length)[0] > length / 2, _FOLLOWED_IN_A_SURVEY)
            do_end = after.weights[is_past & is_late].sum() <= _MOST_LATE * after.weights[is_past].sum()
            if do_end or rate * length > RARE or (added <= _NEGLIGIBLE * resting).all():
                break
        return Survey(rate, added, resting, float(length), bool(do_end))

    def climb(self, cells: Cells, teams: Integers, time: float) -> Crossings:
        """Carry on cells that were last read at `time`, each team as an ensemble of its own."""
        cells, counted = Cells(cells.states, 1 / np.bincount(teams)[teams]), _STEPS - _FIRST_COUNTED
        places, resting, crossers = self._places(cells), [], []
        for done in range(_STEPS):
            kept = np.flatnonzero(places <= max(_CROSSED, places.min()))
            stretches = teams[kept] * (len(_EDGES) + 1) + _EDGES.searchsorted(places[kept])
            chosen, weights = self._redrawn(stretches, cells.weights[kept], _CELLS_IN_A_STRETCH)
            cells, teams = Cells(cells.states[kept[chosen]], weights), teams[kept[chosen]]
            is_look = done >= _FIRST_COUNTED and done % _STEPS_PER_LOOK == 0
            before, time = time, time + self._step
            values = self._run(cells, before, np.array([time]), self._formulas if is_look else [])[..., 0]
            places = self._places(cells)
            is_past = places > _CROSSED
            if is_look:
                shares = weights * ~is_past * _STEPS_PER_LOOK / counted
                resting.append(Readings(values, shares, teams, time + cells.header(OUTPUT_DELAY)[0]))
            if done >= _FIRST_COUNTED:
                past = cells[is_past]
                past.header(OUTPUT_DELAY)[:] += time
                crossers.append((past.states, past.weights / (counted * self._step), teams[is_past]))
        states, rates, teams = map(np.concatenate, zip(*crossers, strict=True))
        return Crossings(resting, Cells(states, rates), teams)

    def follow(self, found: Crossings, count: int, length: float) -> tuple[Readings, Mask]:
        """So many of each team's excursions, and whether each reading is past the threshold.

        A reading's weight is the time that it stands for, for each unit of time that a cell spends at rest.
        """
        chosen, rates = self._redrawn(found.teams, found.cells.weights, count)
        cells, (ages, spans) = found.cells[chosen], self._ages(length)
        species = [Name(name) for name in self._engine.model.species]
        values = self._run(cells, 0.0, ages, [*self._formulas, *species]).reshape(-1, len(rates) * _AGES)
        own, counts = np.split(values, [len(self._formulas)])
        clocks, teams = ages + cells.header(OUTPUT_DELAY).T, found.teams[chosen].repeat(_AGES)
        is_past = (counts.T - self._threshold.saddle) @ self._threshold.normal * self._usual < 0
        return Readings(own, np.outer(rates, spans).ravel(), teams, clocks.ravel()), is_past

    def _ages(self, length: float) -> tuple[Floats, Floats]:
        """When to read a cell after its crossing, and the time that each reading stands for."""
        ends = np.geomspace(self._step, length, _AGES)
        spans = np.diff(ends, prepend=0)
        return ends - spans / 2, spans

    def _places(self, cells: Cells) -> Floats:
        return 1 - self._heights(cells) / self._usual

    def _heights(self, cells: Cells) -> Floats:
        counts = cells.states[:, [self._engine.columns[name] for name in self._engine.model.species]]
        return np.asarray(((counts - self._threshold.saddle) * self._threshold.normal).sum(axis=1))

    def _redrawn(self, groups: Integers, weights: Floats, count: int) -> tuple[Integers, Floats]:
        """So many from each group, which share its weight. Even draws add less noise than independent."""
        order = np.argsort(groups, kind="stable")
        firsts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        totals, sizes = np.add.reduceat(weights[order], firsts), np.diff(firsts, append=len(order))
        sums = (weights[order] / totals.repeat(sizes)).cumsum()
        draws = (np.arange(count * len(firsts)) + self._rng.random(len(firsts)).repeat(count)) / count
        # Rounding must not lead into the next group, whose weight may be of another order.
        chosen = sums.searchsorted(draws).clip(firsts.repeat(count), (firsts + sizes - 1).repeat(count))
        return order[chosen], (totals / count).repeat(count)

    def _run(self, copies: Cells, start: float, times: Floats, formulas: Sequence[Expression]) -> Floats:
        copies.restart(start, int(self._rng.integers(2**62)), "copies")
        before = copies.fired.sum()
        values = values_at(self._engine, copies, times, formulas, self._threads)
        self.events += int(copies.fired.sum() - before)
        self.overhead += _EVENTS_PER_COPY * len(copies.states)
        return values
