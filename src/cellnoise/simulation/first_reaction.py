"""The first-reaction method of "Colored extrinsic fluctuations and stochastic gene expression".

Time is cut into intervals, inside which each propensity is taken as a step, a₀, or a line, a₀ + a₁t.
Every reaction draws a waiting time τ from ∫₀^τ a dt = L, with L exponential (the paper's eq. 1), and the
first to come fires. If none comes before the interval ends, the clock moves there and all draw again.

This is the slow twin of the kernel. It is plain Python, and shares none of the kernel's code.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cellnoise.kinetics.instant import EventRunner
from cellnoise.model import LogNormalOU, Model, Series
from cellnoise.model.bounds import as_condition, bounds
from cellnoise.model.definitions import as_count
from cellnoise.model.events import EARLY
from cellnoise.model.expressions import TIME, Expression, Name, call, substitute
from cellnoise.model.operators import Evaluator, evaluate, evaluator
from cellnoise.model.transforms import with_levels_apart
from cellnoise.runtime import checks, progress, seeds
from cellnoise.runtime.errors import located
from cellnoise.simulation.faults import bad_propensity, refuse_runaway
from cellnoise.simulation.paths import in_one_environment
from cellnoise.simulation.request import Request

# Unless the user gives a step, an interval is halved until no propensity can change by more than this
# share of itself, or by enough to matter to a ten-thousandth of a reaction.
_ALLOWED_CHANGE = {"step": 0.005, "linear": 0.1}
_NEGLIGIBLE = 1e-4
_KNOTS_PER_TAU = 200
_END = Name("interval:end")

Values = dict[str, float]


def waiting_time(a0: float, a1: float, hazard: float) -> float:
    """The paper's eq. 2, in a form that also holds when a₀ or a₁ is zero."""
    discriminant = a0 * a0 + 2 * a1 * hazard
    return 2 * hazard / (a0 + math.sqrt(discriminant)) if discriminant > 0 else math.inf


def run_first_reaction(request: Request, interpolation: str, step: float | None) -> dict[str, Any]:
    interpolation = checks.choice("interpolation", interpolation, _ALLOWED_CHANGE)
    step = None if step is None else checks.positive("step", step)

    def spacing(source: LogNormalOU) -> float:
        return step or source.tau / (_KNOTS_PER_TAU * max(1.0, source.sigma**2))

    model, times, fired = with_levels_apart(request.model), request.times, 0
    outputs = {name: evaluator(model.expand(Name(name))) for name in request.results}
    for number in range(request.cells):
        overall = request.first + number
        own = in_one_environment(model, request.seed, overall, times[-1], spacing, "linear")
        own = own.with_initial({name: counts[number] for name, counts in request.counts.items()})
        rng = np.random.default_rng(seeds.stream(request.seed, "first reaction", overall))
        cell, index = _Cell(own, rng, interpolation, step), 0
        with np.errstate(all="ignore"):
            for next_change in cell.run(times[-1]):
                while index < len(times) and times[index] < next_change:
                    values = cell.values_at(times[index])
                    for name, output in outputs.items():
                        request.results[name][number, index] = output(values)
                    index += 1
                progress.report("Simulating", (number + index / len(times)) / request.cells)
        fired += cell.fired
    return {"events": fired, "method": "first-reaction"}


class _Cell:
    def __init__(
        self, model: Model, rng: np.random.Generator, interpolation: str, step: float | None
    ) -> None:
        self.model, self.rng, self.interpolation, self.step = model, rng, interpolation, step
        self.series = [source for source in model.noise if isinstance(source, Series)]
        self.values: Values = {
            **model.parameters,
            **{n: float(c) for n, c in model.initial.items()},
            "time": 0.0,
        }
        self.events = EventRunner(model, rng, whole=True)
        self.fired, self.width = 0, 1.0
        division = model.division
        laws = [*model.propensities, *([model.expand(division.rate)] if division and division.rate else [])]
        self.propensities = [evaluator(law) for law in laws]
        self.rate_ranges = [] if step else self._ranges(laws)
        self.trigger_ranges = self._ranges([as_condition(model.expand(e.trigger)) for e in model.events])
        self.timed = bool(self.series) or any(TIME.name in law.names for law in laws)

    def run(self, until: float) -> Iterator[float]:
        """Yield the time of each change just before making it, up to the first after `until`."""
        values = self.values = self.values_at(0.0)
        division_due, begin, end = self._period(), 0.0, 0.0
        while True:
            self.events.settle(values)
            now = values["time"]
            if now >= EARLY * division_due:
                self._divide()
                division_due += self._period()
                continue
            if now >= end or not self.step:
                begin = now
            end = self._interval_end(now, EARLY * division_due)
            hazards = self.rng.standard_exponential(len(self.propensities)).tolist()
            lines = self._lines(begin, end, until)
            waits = [
                waiting_time(a0 + a1 * (now - begin), a1, hazard)
                for (a0, a1), hazard in zip(lines, hazards, strict=True)
            ]
            time = min(now + min(waits), end)
            yield time
            if time > until:
                return
            values = self.values = self.values_at(time)
            if time < end:
                self._fire(waits.index(min(waits)), until)

    def values_at(self, time: float) -> Values:
        return self.values | {"time": time} | {series.parameter: series.at(time) for series in self.series}

    def _lines(self, begin: float, end: float, until: float) -> list[tuple[float, float]]:
        """Each propensity's a₀ and a₁ over an interval, in the present state."""
        starts = self._rates(self.values_at(begin))
        if not self.timed or self.interpolation == "step" or end == math.inf:
            return [(a0, 0.0) for a0 in starts]
        ends = self._rates(self.values_at(max(math.nextafter(end, 0), begin)), check=end <= until)
        return [(a0, (last - a0) / (end - begin)) for a0, last in zip(starts, ends, strict=True)]

    def _rates(self, values: Values, *, check: bool = True) -> list[float]:
        rates = [float(propensity(values)) for propensity in self.propensities]
        for index, rate in enumerate(rates):
            if check and not 0 <= rate < math.inf:
                raise bad_propensity(self.model, index, rate, values)
        return rates

    def _fire(self, reaction: int, until: float) -> None:
        if reaction == len(self.model.reactions):
            self._divide()
        else:
            for species, change in self.model.changes[reaction].items():
                self.values[species] += change
        self.fired += 1
        if self.fired >= 2**16 and self.fired.bit_count() == 1:
            refuse_runaway(self.model, self.values, until)

    def _divide(self) -> None:
        assert self.model.division is not None
        daughter = {
            name: float(evaluate(self.model.expand(f), self.values)) for name, f in self.model.division.reset
        }
        with located("division"):
            daughter |= {
                n: float(as_count(f"the count of {n}", daughter[n]))
                for n in daughter
                if n in self.model.initial
            }
        for species in self.model.division.partition:
            daughter[species] = float(self.rng.binomial(int(self.values[species]), 0.5))
        self.values.update(daughter)

    def _period(self) -> float:
        period = self.model.division and self.model.division.period
        if not period:
            return math.inf
        return checks.positive("the period of division", evaluate(self.model.expand(period), self.values))

    def _ranges(self, formulas: list[Expression]) -> list[tuple[Evaluator, ...]]:
        """The least and greatest values from now to the interval's end, of the formulas that change."""
        signs = {*self.model.species, TIME.name}
        elapsed = call("+", TIME, call("-", Name("interval:start")))
        ramps = {
            s.parameter: call("+", Name(s.parameter), call("*", Name(f"{s.parameter}:slope"), elapsed))
            for s in self.series
            if s.interpolation == "linear"
        }
        changing = [
            formula for formula in (substitute(f, ramps) for f in formulas) if TIME.name in formula.names
        ]
        return [tuple(map(evaluator, bounds(formula, TIME, _END, signs))) for formula in changing]

    def _interval_end(self, now: float, end: float) -> float:
        values = self.values | {"interval:start": now}
        for series in self.series:
            after = int(series.times.searchsorted(now, side="right"))
            knot = float(series.times[after]) if after < len(series.times) else math.inf
            rise = series.paths[0, after] - values[series.parameter] if knot < math.inf else 0.0
            end, values[f"{series.parameter}:slope"] = min(end, knot), rise / (knot - now)
        if self.step and self.timed:
            end = min(end, (math.floor(now / self.step + 1e-9) + 1) * self.step)
        if not self.rate_ranges and not self.trigger_ranges:
            return end
        self.width = min(2 * self.width, end - now, 1e300)
        soonest = math.nextafter(now, math.inf)
        while True:
            values[_END.name] = close = max(min(now + self.width, end), soonest)
            if close == soonest or self._is_gentle(values):
                return close
            self.width /= 2

    def _is_gentle(self, values: Values) -> bool:
        allowed = _ALLOWED_CHANGE[self.interpolation]
        spans = ((low(values), high(values)) for low, high in self.rate_ranges)
        return all(low(values) == high(values) for low, high in self.trigger_ranges) and all(
            most - least <= max(allowed * abs(least), _NEGLIGIBLE / self.width) for least, most in spans
        )
