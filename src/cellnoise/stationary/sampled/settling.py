"""Whether cells settle, how long they take, and whether they settle into one distribution or several.

Twins start in every stable state and in the initial one, all in the same environments. The run is doubled
until the starts agree and no twin remembers its past. If the starts stay apart, each mode need only settle
among the cells that stay in it. A mode that cells leave but never enter is still a mode of unknown weight,
unless it empties: a short run would otherwise pass off the leak so far as its weight.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.forecast import forecast
from cellnoise.kinetics.starts import Threshold, outlook
from cellnoise.model import LogNormalOU
from cellnoise.model.expressions import TIME
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.simulation.engine import Cells
from cellnoise.simulation.environments import knot_spacing
from cellnoise.simulation.stationarity import SAMPLES, after_switches, lasting_difference, untried_reaction
from cellnoise.stationary.sampled.cells import Culture, largest_z

_FEWEST_PAIRS, _MOST_PAIRS = 32, 256
_CHEAP_EVENTS = 2e7
_MOST_Z = 5.5  # with the heavy tails of few pairs, a false alarm only costs a doubling
_MOST_DOUBLINGS = 60
GRACE = 5  # times max_events, where the alternative is to give no answer
_CROSSINGS_TO_MIX = 3  # of each cell
_LEAST_SPREAD = 0.5  # of a Poisson count's square root
_SUSPECT_COUNT = 1e4
_MOST_RISES = 14  # doublings in a row in which a mean has risen as fast as a random walk's


class Basins(NamedTuple):
    """Where each mode lies, in the square roots of the counts, over (mode, name)."""

    centres: Floats
    spreads: Floats

    @classmethod
    def around(cls, modes: list[Floats]) -> "Basins":
        """From each mode's values over (name, ...). By the narrower side, which strays do not widen."""
        roots = [np.sqrt(values.reshape(len(values), -1)) for values in modes]
        low, centres, high = np.stack([np.quantile(r, [0.16, 0.5, 0.84], axis=1) for r in roots], axis=1)
        return cls(centres, np.maximum(np.minimum(high - centres, centres - low), _LEAST_SPREAD))

    def distances(self, values: Floats) -> Floats:
        """From each mode, of values over (name, ...)."""
        roots = np.sqrt(np.moveaxis(values, 0, -1))
        return np.array([(((roots - c) / s) ** 2).sum(axis=-1) for c, s in zip(*self, strict=True)])

    def of(self, values: Floats) -> Integers:
        return np.asarray(self.distances(values).argmin(axis=0))


class Brink(NamedTuple):
    """A threshold that parts no modes, and one mode's cells."""

    threshold: Threshold
    cells: Cells
    side: float  # their mean, if each is at 1 or -1


class Settled(NamedTuple):
    starts: Floats  # over (start, species); NaN stands for the initial state
    burn_in: float
    pace: float  # one cell's reactions in unit time
    basins: Basins | None = None  # of the starts, if they do not mix
    left: tuple[float, ...] = ()  # the share of each mode's cells that were seen outside it
    watched: float = 0.0  # and for how long
    latest: tuple[Floats, ...] = ()  # each mode's cells as they were last seen, over (moving name, cell)
    brinks: tuple[Brink, ...] = ()
    clock: float = 0.0  # when their cells were last read


def settle(culture: Culture, max_events: float) -> Settled:
    with progress.part("Waiting for cells to settle"):
        return _Search(culture, max_events).run()


def _nearest(early: list[Floats], settled: Floats) -> int:
    """The start whose cells were soonest spread as the settled ones are."""
    centres = settled.mean(axis=(1, 2, 3), keepdims=True)
    *spreads, last = (np.log1p(abs(values - centres).mean(axis=(1, 2, 3))) for values in (*early, settled))
    return int(abs(spreads - last).sum(axis=1).argmin())


class _Search:
    """Values are over (name, pair, twin, time), in a list by start with the initial state last."""

    def __init__(self, culture: Culture, max_events: float) -> None:
        self.culture, self.max_events = culture, max_events
        model, schedule = culture.model, culture.schedule
        self.names = culture.moving
        self.later = after_switches(culture.engine, schedule, culture.seed) if schedule.last_switch else model
        self.ahead = ahead = outlook(self.later)
        relaxation = ahead.relaxation_time if not model.events else None
        self.span = max(7 * relaxation if relaxation else 8 * ahead.first_wait, schedule.cycle / 8)
        spacings = [knot_spacing(source) for source in model.noise if isinstance(source, LogNormalOU)]
        self.least_pace = 1 / min([*spacings, schedule.cycle or math.inf])  # the clock's own work

        known = [*ahead.stable_states, *ahead.traps]
        self.starts = np.array([*known, np.full(len(model.species), math.nan)])
        cost = 4 * self.span * len(self.starts) * max(ahead.pace, self.least_pace)
        affordable = _CHEAP_EVENTS / cost if relaxation and cost else 2 * _FEWEST_PAIRS
        self.pairs = int(np.clip(affordable, _FEWEST_PAIRS, _MOST_PAIRS))
        environments = np.tile(culture.new_environments(self.pairs).repeat(2), len(self.starts))
        self.cells = culture.start(environments, self.starts.repeat(2 * self.pairs, axis=0))
        self.least_work = cost * self.pairs
        self.suspect = _SUSPECT_COUNT

    def run(self) -> Settled:
        problem = f"one relaxation of the network, a time of about {self.span / 7:.3g}, is too much work"
        apart: Settled | None = None
        rises, level = np.zeros(len(self.names)), np.zeros(len(self.names))
        # The modes are located early, when cells have spread out but few have had time to leave.
        first = self._look(self.span / 4) if self.least_work < 4 * GRACE * self.max_events else []
        for _ in range(_MOST_DOUBLINGS if first else 0):
            if not (values := self._look(self.span)):
                break
            modes, is_covered = self._modes(first, values)
            if len(modes) == 1:
                problem = self._unsettled(np.concatenate([values[start] for start in modes], axis=1))
                problem = problem or self._unsettled(values[-1]) or self._apart(values[modes[0]], values[-1])
                if not problem:
                    starts = self.starts[:-1] if len(self.starts) > 1 else self.starts
                    if self.ahead.has_cycle:  # stragglers from a mode that empties would widen the sample
                        starts = starts[[_nearest(first[: len(starts)], np.concatenate(values, axis=1))]]
                    return self._with_brinks(Settled(starts, 1.5 * self.span, self._pace()))
            else:
                sources = [values[start] if start == len(values) - 1 else first[start] for start in modes]
                basins = Basins.around(sources)
                away = [(basins.of(values[start]) != mode).any(axis=-1) for mode, start in enumerate(modes)]
                problems = (
                    self._unsettled(values[start][:, ~gone.any(axis=1)])
                    for start, gone in zip(modes, away, strict=True)
                )
                if not (problem := next(filter(None, problems), "")) and (is_covered or not apart):
                    apart = apart or Settled(self.starts[modes], self.span, self._pace(), basins)
                if apart and len(apart.starts) == len(modes):
                    left = tuple(float(gone.mean()) for gone in away)
                    latest = tuple(values[start][..., -1].reshape(len(self.names), -1) for start in modes)
                    apart = apart._replace(left=left, watched=2 * self.span, latest=latest)
                    apart = self._with_brinks(apart, modes)
                if apart and not self._may_yet_mix(max(gone.sum() for gone in away)):
                    return apart
                self._thin()

            before, level = level, values[-1].mean(axis=(1, 2, 3))
            rises = np.where(level > 1.2 * before, rises + 1, 0)
            if rises.max() > _MOST_RISES and not self.ahead.stable_states and not self.later.division:
                problem = f"the mean of {self.names[rises.argmax()]} keeps growing"
                break
            self.span *= 2
        if apart:
            return apart
        raise ConvergenceError(
            f"the cells reach no steady state: {problem}. If something grows without bound, add a reaction "
            f"that holds it back; if the network is only slow, raise max_events from {self.max_events:g}"
        )

    def _with_brinks(self, found: Settled, modes: Sequence[int] = ()) -> Settled:
        """modes: the starts that stay apart, if any do."""
        by_start = np.arange(len(self.cells.states)).reshape(len(self.starts), -1)
        counts = self.cells.states[:, [self.culture.engine.columns[name] for name in self.later.species]]
        brinks = []
        for threshold in self.ahead.thresholds:
            sides = np.sign((counts - threshold.saddle) @ threshold.normal)[by_start].mean(axis=1)
            # Cells that began on the rare side may not all have left it, so the most one-sided start is used.
            starts = list(modes) or [int(abs(sides).argmax())]
            if not np.ptp(np.sign(sides[starts])):
                brinks += [Brink(threshold, self.cells[by_start[start]], sides[start]) for start in starts]
        return found._replace(brinks=tuple(brinks), clock=self.culture.schedule.last_switch + 2 * self.span)

    def _work(self, time: float) -> float:
        return max(self.culture.events, time * self.least_pace * len(self.cells.states))

    def _pace(self) -> float:
        return max(float(self.cells.fired.mean()) / (2 * self.span), self.least_pace, 1 / self.span)

    def _look(self, span: float) -> list[Floats]:
        """Run on to twice the span, in short steps; empty if the work passes its limit on the way."""
        seen = []
        for elapsed in span * (1 + np.arange(1, SAMPLES + 1) / SAMPLES):
            if self._work(elapsed) > GRACE * self.max_events:
                return []
            time = np.array([self.culture.schedule.last_switch + elapsed])
            seen.append(self.culture.advance(self.cells, time, self.names))
            if (largest := seen[-1].max()) > self.suspect:
                self.suspect = 10 * largest
                self._refuse_runaway(seen[-1][:, seen[-1].max(axis=0).argmax(), 0], float(time[0]))
        values = np.concatenate(seen, axis=-1).reshape(len(self.names), -1, self.pairs, 2, SAMPLES)
        return list(values.swapaxes(0, 1))

    def _refuse_runaway(self, counts: Floats, time: float) -> None:
        """Ask the rate equations about a cell that has soared, since following it gets dearer and dearer."""
        model = self.later
        state = {**model.parameters, **model.initial, **dict(zip(self.names, counts, strict=True))}
        ahead = None if model.noise else forecast(model, state | {TIME.name: time}, 1000 * time)
        if ahead and ahead.species and not self.ahead.stable_states:
            raise ConvergenceError(
                f"the cells reach no steady state: {ahead.species} grows without bound (it has reached "
                f"{state[ahead.species]:.3g}); add a reaction that holds it back"
            )

    def _thin(self) -> None:
        """Slow crossings are better awaited in fewer cells, for longer."""
        if self.culture.events > _CHEAP_EVENTS and self.pairs > _FEWEST_PAIRS:
            fewer = max(self.pairs // 2, _FEWEST_PAIRS)
            kept = np.arange(len(self.cells.states)) // 2 % self.pairs < fewer
            self.cells, self.pairs = self.cells[kept], fewer

    def _modes(self, first: list[Floats], values: list[Floats]) -> tuple[list[int], bool]:
        """One start for each different outcome, and whether the initial state leads only to the others'."""
        modes: list[int] = []
        for start, own in enumerate(values[:-1]):
            if all(self._apart(own, values[other]) for other in modes):
                modes.append(start)
        if not modes:
            return [len(values) - 1], True
        basins = Basins.around([first[start] for start in modes])
        reach = max(basins.distances(own).min(axis=0).max() for own in values[:-1])
        is_covered = bool((basins.distances(values[-1]).min(axis=0) <= reach).mean() > 0.9)
        return (modes if is_covered else [*modes, len(values) - 1]), is_covered

    def _apart(self, one: Floats, other: Floats) -> str:
        row, z = largest_z(one.mean(axis=(2, 3)), other.mean(axis=(2, 3)))
        means = f"{one[row].mean():.4g} and {other[row].mean():.4g}"
        if z > _MOST_Z:
            return f"cells started in different states keep {self.names[row]} near {means}"
        # A limit cycle may have the mean of a stable state inside it.
        centres = (one + other).mean(axis=(1, 2, 3), keepdims=True) / 2
        row, z = largest_z(*(abs(values - centres).mean(axis=(2, 3)) for values in (one, other)))
        problem = f"cells started in different states keep different spreads of {self.names[row]}"
        return problem if z > _MOST_Z else ""

    def _unsettled(self, values: Floats) -> str:
        if values.shape[1] < _FEWEST_PAIRS // 2:
            return "too few cells stay in one of the modes"
        twins = np.moveaxis(values, 2, 0)
        early, late = (half.mean(axis=(2, 3)) for half in np.split(values, 2, axis=-1))
        row, z = largest_z(early, late)
        if z > _MOST_Z:
            means = early[row].mean(), late[row].mean()
            trend = "growing" if means[1] > means[0] else "falling"
            return (
                f"the mean of {self.names[row]} keeps {trend} (lately from {means[0]:.4g} to {means[1]:.4g})"
            )
        problem = lasting_difference(self.names, twins, 2 / math.sqrt(values.shape[1]))
        if problem or (self.ahead.relaxation_time and not self.culture.model.events):
            return problem
        return untried_reaction(self.later, self.names, twins, self.span * np.linspace(1, 2, SAMPLES))

    def _may_yet_mix(self, crossed: int) -> bool:
        """Whether the work that is left would let every cell cross a few times, at a hopeful guess."""
        left = self.max_events - self._work(2 * self.span)
        longer = left / (2 * self.span * self._pace() * 2 * _FEWEST_PAIRS * len(self.starts))
        return longer > 1 and longer * (crossed + 1) / (2 * self.pairs) > _CROSSINGS_TO_MIX
