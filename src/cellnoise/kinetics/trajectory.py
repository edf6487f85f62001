"""One cell's deterministic course: smooth stretches, joined by jumps, events and divisions."""

import math
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cellnoise.kinetics.crossings import Crossings, comparisons, moving_clocks, refuse_exact_triggers
from cellnoise.kinetics.instant import EventRunner
from cellnoise.kinetics.rates import RateEquations
from cellnoise.kinetics.stepping import Stretch
from cellnoise.kinetics.timeline import Timeline, after
from cellnoise.model import Series
from cellnoise.model.bounds import as_condition
from cellnoise.model.events import EARLY
from cellnoise.model.expressions import TIME
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import SimulationError, listing

_TINY = 1e-300
_START_COST = 10  # the work of starting a solver, in steps


def kept_above_zero(amounts: Floats, before: Floats) -> Floats:
    """Decay never quite reaches zero, so a solver's error must not set off a trigger such as X <= 0."""
    return np.asarray(np.maximum(amounts, _TINY * (before > 0)))


class Step(NamedTuple):
    """The course from `start` to `end`, before whatever happens at `end`. Use it before the next step."""

    start: float
    end: float
    states: Callable[[Floats], Floats]  # by species and time


class Trajectory:
    """Follows the rate equations from `values`, which has every species, parameter and "time".

    `series` pairs each parameter's path with the row to use. `work` counts solver steps, kept or not.
    """

    def __init__(
        self,
        equations: RateEquations,
        values: Mapping[str, float],
        *,
        rtol: float,
        rng: np.random.Generator,
        series: Sequence[tuple[Series, int]] = (),
    ) -> None:
        model = equations.model
        self.equations, self.events, self.work = equations, EventRunner(model, rng), 0
        self.time = values[TIME.name]
        self.state = np.array([values[name] for name in model.species], dtype=np.float64)
        changeable = {*model.assigned, *(path.parameter for path, _ in series)}
        self._parameters = {
            n: values[n] for n, v in model.parameters.items() if n in changeable or values[n] != v
        }
        self._rtol, self._series = rtol, series
        self._knots = np.unique(np.concatenate([[], *(path.times for path, _ in series)]))
        self._ramps: dict[str, tuple[float, float]] = {}  # each since when, and how steep
        self._follow_series()
        self._watch()
        self._period = model.division and model.division.period and model.expand(model.division.period)
        self._division_due = math.inf
        if self._period:
            period = float(evaluate(self._period, values))
            self._schedule(period * math.floor(self.time / EARLY / period) if period > 0 else 0.0, period)

    def values(self) -> dict[str, float]:
        """The present value of every name."""
        amounts = dict(zip(self.equations.species, self.state.tolist(), strict=True))
        return {
            **self.equations.model.parameters,
            **self.parameters(self.time),
            **amounts,
            TIME.name: self.time,
        }

    def parameters(self, time: Any) -> dict[str, Any]:
        """The parameters that can differ from the model's, at times within the present step."""
        ramps = {n: self._parameters[n] + slope * (time - since) for n, (since, slope) in self._ramps.items()}
        return self._parameters | ramps

    def rates(self) -> Floats:
        """The present rates."""
        return self.equations.rates(self.state, self.parameters(self.time), self.time)

    def steps(self, end: float) -> Iterator[Step]:
        """Advance to `end`. A step that is taken back shows as one of no length."""
        self._settle()
        limit = math.inf
        while self.time < end:
            stop = self._timeline.next_stop(self.values(), end)
            stop = min(stop, after(self._knots, self.time), EARLY * self._division_due, limit)
            retry = yield from self._stretch(stop)
            limit = retry or (limit if self.time < limit else math.inf)
            self._settle()

    def _watch(self) -> None:
        model = self.equations.model
        reacting = {name for change in self.equations.changes for name in change}
        moving = reacting | {path.parameter for path, _ in self._series if path.interpolation == "linear"}
        triggers = [as_condition(model.expand(event.trigger)) for event in model.events]
        refuse_exact_triggers(model, moving)
        formulas = [*model.laws, *triggers, *self.equations.laws[len(model.laws) :]]
        self._timeline = Timeline(formulas)
        self._switches = Crossings(comparisons(formulas, moving))
        self._clocks = Crossings(moving_clocks(model.laws, moving))
        self._clocks_checked = self.time
        flows = zip(self.equations.laws, self.equations.changes, strict=True)
        timed = [(law, net) for law, net in flows if TIME.name in law.names]
        pulsed = {name for law, net in timed for name in net if name not in law.names}
        self._pulsed = np.array([name in pulsed for name in model.species])
        watched = self._switches.names | self._clocks.names
        self._watched = {name: at for at, name in enumerate(model.species) if name in watched}

    def _stretch(self, stop: float) -> Generator[Step, None, float | None]:
        """Run one solver towards `stop`. Returns an earlier stop if a step has to be taken again."""
        self.work += _START_COST
        # What is present is followed far down, since it may grow back; but the tail of a pulse is rounding.
        atol = np.where((self.state > 0) & ~self._pulsed, self._rtol**3, self._rtol * 1e-4)
        began = self.time
        stretch = Stretch(self.equations, self.parameters, self.state, began, stop, (self._rtol, atol))
        while not stretch.spent:
            self.work += 1
            if not stretch.step():
                retry = self._after_failure(stretch, progressed=self.time > began)
                yield self._pause()
                return retry
            states = partial(self._amounts, stretch, self.time, self.state)
            course = partial(self._course, states)
            retry = self._timeline.leapt(self.time, stretch.time)
            if retry is None and self.time >= self._clocks_checked:
                retry = self._clocks.first(course, self.time, stretch.time)
                self._clocks_checked = retry or self.time
            if retry is not None:
                yield self._pause()
                return retry
            self._check_signs(stretch)
            switch = self._switches.first(course, self.time, stretch.time)
            step = Step(self.time, float(stretch.time if switch is None else switch), states)
            reached = (
                stretch.state if step.end == stretch.time else stretch.states(np.array([step.end]))[:, 0]
            )
            self.time, self.state = step.end, kept_above_zero(reached, self.state)
            yield step
            if switch is not None:
                break
        return None

    def _pause(self) -> Step:
        return Step(self.time, self.time, lambda times: np.repeat(self.state[:, None], len(times), axis=1))

    @staticmethod
    def _amounts(stretch: Stretch, start: float, before: Floats, times: Floats) -> Floats:
        amounts = kept_above_zero(stretch.states(times), before[:, None])
        return np.where((times <= start) & (times < stretch.time), before[:, None], amounts)

    def _course(self, states: Callable[[Floats], Floats], times: Floats) -> dict[str, Any]:
        amounts = states(times)
        watched = {name: amounts[at] for name, at in self._watched.items()}
        return {**self.equations.model.parameters, **self.parameters(times), **watched, TIME.name: times}

    def _settle(self) -> None:
        """Do all that is due at this instant."""
        before = self.values()
        self._follow_series()
        values = self.values()
        self.events.settle(values)
        if self.time >= EARLY * self._division_due:
            self._divide(values)
            self.events.settle(values)
        self.state = np.array([values[name] for name in self.equations.species], dtype=np.float64)
        self._parameters = {name: values[name] for name in self._parameters}
        if any(values[name] != before[name] for name in self._timeline.names):
            self._timeline.forget()

    def _follow_series(self) -> None:
        for path, row in self._series:
            name, ahead = path.parameter, int(path.times.searchsorted(self.time, side="right"))
            self._parameters[name] = path.at(self.time, row)
            self._ramps.pop(name, None)
            if path.interpolation == "linear" and 0 < ahead < len(path.times):
                rise = path.paths[row, ahead] - path.paths[row, ahead - 1]
                self._ramps[name] = self.time, rise / (path.times[ahead] - path.times[ahead - 1])

    def _divide(self, values: dict[str, float]) -> None:
        model = self.equations.model
        assert model.division
        assert self._period
        resets = {name: float(evaluate(model.expand(f), values)) for name, f in model.division.reset}
        for name, value in resets.items():
            if not math.isfinite(value) or (value < 0 and name in model.initial):
                raise self._error(f"division would set {name} to {value:g}; check the formula")
        values.update({name: values[name] / 2 for name in model.division.partition} | resets)
        self._schedule(self._division_due, float(evaluate(self._period, values)))

    def _schedule(self, birth: float, period: float) -> None:
        self._division_due = birth + period
        if not self._division_due > birth:
            raise self._error(f"the period of division has become {period:g}; keep it above 0")

    def _after_failure(self, stretch: Stretch, *, progressed: bool) -> float | None:
        """Where to aim next. A rate that is not finite may belong to a trial step that merely overshot."""
        if stretch.undefined is None:
            if progressed:
                return None
            raise self._error(f"the solver cannot follow {self.fastest()}; check the rates that change it")
        time, state = stretch.undefined
        if time - self.time > 1e-12 * time:
            return (self.time + time) / 2
        rates = self.equations.rates(state, self.parameters(time), time)
        raise self._reaction_error(int(np.argmax(np.nan_to_num(np.abs(rates), nan=np.inf))), rates, state)

    def _check_signs(self, stretch: Stretch) -> None:
        species = int(stretch.state.argmin())
        if stretch.state[species] < -1e-6:
            equations, state = self.equations, np.maximum(stretch.state, 0)
            rates = equations.rates(state, self.parameters(stretch.time), stretch.time)
            draining = (equations.term_species == species) & (equations.terms(rates) < 0)
            if draining.any():
                reaction = int(equations.term_reactions[draining.argmax()])
                raise self._reaction_error(
                    reaction, rates, state, f", which takes {equations.species[species]} below 0"
                )

    def fastest(self) -> str:
        """The species that is changing fastest for its size."""
        drift = self.equations.by_species(self.equations.terms(self.rates()))
        return self.equations.species[int(np.argmax(np.abs(drift) / (self.state + 1)))]

    def _reaction_error(
        self, reaction: int, rates: Floats, state: Floats, effect: str = ""
    ) -> SimulationError:
        model, names = self.equations.model, self.equations.laws[reaction].names
        place = (
            f"reaction {reaction + 1} ({model.reactions[reaction]})"
            if reaction < len(model.laws)
            else "division"
        )
        amounts = listing(f"{n} = {x:g}" for n, x in zip(model.species, state, strict=True) if n in names)
        when = f" when {amounts}" if amounts else ""
        return self._error(f"the rate of {place} is {rates[reaction]:g}{when}{effect}; check its formula")

    def _error(self, problem: str) -> SimulationError:
        return SimulationError(f"at time {self.time:g}, {problem}")
