"""Many cells' rate equations at once.

Starting a solver afresh at each of a cell's knots costs far more than the integration. Here all cells
take explicit Dormand-Prince steps side by side, each with its own length, so that no cell's course depends
on the others. A cell that is stiff or in trouble is given up, and left to `integrate`.
"""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import RK45

from cellnoise.kinetics.batch_plan import Plan
from cellnoise.kinetics.crossings import Crossings
from cellnoise.kinetics.instant import EventRunner
from cellnoise.kinetics.ode import MAX_AMOUNT
from cellnoise.kinetics.rates import RateEquations
from cellnoise.kinetics.trajectory import kept_above_zero
from cellnoise.model import Model, Series
from cellnoise.model.expressions import TIME
from cellnoise.model.operators import evaluate, evaluator
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers

_RTOL, _ATOL = 1e-9, 1e-27
_PATIENCE, _PATIENCE_PER_STOP = 1000, 100  # in steps that are stiff, rejected or cut short
_SOUND_STEP = 0.05  # what any other step counts for
_STIFF = 0.5  # a step this long, in the fastest time scale, is held back by stability and not by accuracy


def integrate_batch(
    plan: Plan, cells: Sequence[Model], starts: Sequence[Mapping[str, float]]
) -> list[dict[str, Floats] | None]:
    """What `integrate` gives for the plan's model in each cell's environment, or None if it is given up."""
    with np.errstate(all="ignore"):
        return _Batch(plan, cells, starts).run()


class _Steps(NamedTuple):
    """One step of some cells. Amounts are over (cell, species)."""

    cells: Integers
    start: Floats
    end: Floats
    before: Floats
    after: Floats
    moves: Floats  # over (cell, stage, species)

    def of(self, chosen: Any) -> "_Steps":
        return _Steps(*(field[chosen] for field in self))

    def amounts(self, times: Floats) -> Floats:
        """Over (cell, time, species), at times over (cell, time)."""
        share = ((times - self.start[:, None]) / (self.end - self.start)[:, None])[..., None]
        change: Any = 0.0
        for term in (self.moves[:, :, None] * RK45.P[:, ::-1, None]).sum(axis=1).swapaxes(0, 1):
            change = (change + term[:, None]) * share
        before = self.before[:, None]
        return kept_above_zero(np.where(share < 1, before + change, self.after[:, None]), before)


class _Batch:
    def __init__(self, plan: Plan, cells: Sequence[Model], starts: Sequence[Mapping[str, float]]) -> None:
        model, count = plan.model, len(cells)
        self.plan, self.model, self.equations = plan, model, RateEquations(cells[0])
        self.stops, self.levels, self.slopes = _schedule(plan, cells)
        self.own = {  # the parameters that differ between cells or are set, apart from those with paths
            name: np.array([cell.parameters[name] for cell in cells])
            for name, value in model.parameters.items()
            if name not in self.levels
            and (name in model.assigned or any(cell.parameters[name] != value for cell in cells))
        }
        self.state = np.array(
            [list({**cell.initial, **start}.values()) for cell, start in zip(cells, starts, strict=True)],
            float,
        )
        self.clock, self.length = np.zeros(count), np.full(count, plan.times[-1])
        self.passed, self.recorded = np.zeros(count, int), np.zeros(count, int)  # stops, and outputs
        self.effort = np.zeros(count)  # infinite for a cell in trouble
        names = [*model.species, *self.own, *self.levels]
        self.table = {name: np.empty((count, len(plan.times))) for name in names}

        self.events = EventRunner(model, np.random.default_rng(0))  # it has no ties to break
        self.held = np.tile(np.array(self.events.held, bool), (count, 1))
        self.triggers = [evaluator(trigger) for trigger in plan.triggers]
        self.crossings = Crossings(plan.watched)

    def run(self) -> list[dict[str, Floats] | None]:
        live, times = np.arange(len(self.clock)), self.plan.times
        self._arrive(live)
        while len(live := live[self._is_going(live)]):
            steps = self._kept_steps(live)
            self.clock[steps.cells] = steps.end
            self.state[steps.cells] = kept_above_zero(steps.after, steps.before)
            if self.plan.watched:
                self._stop_at_crossings(steps)
            self._arrive(steps.cells)
            progress.report("Integrating", float(self.clock.mean() / times[-1]))
        return [
            {name: values[cell] for name, values in self.table.items()} if done else None
            for cell, done in enumerate((self.recorded == len(times)) & (self.effort < math.inf))
        ]

    def _is_going(self, cells: Integers) -> Any:
        is_patient = self.effort[cells] <= _PATIENCE + _PATIENCE_PER_STOP * self.passed[cells]
        return is_patient & (self.recorded[cells] < len(self.plan.times))

    def _parameters(self, cells: Integers, times: Floats) -> dict[str, Floats]:
        """Those that vary, at times up to each cell's next stop. The cells are along the last axis."""
        at = cells, self.passed[cells]
        values = {name: own[cells] for name, own in self.own.items()}
        values |= {name: level[at] for name, level in self.levels.items()}
        for name, slope in self.slopes.items():
            values[name] = values[name] + slope[at] * (times - self.stops[at])
        return values

    def _values(self, cells: Integers, times: Floats, amounts: Floats) -> dict[str, Any]:
        species = dict(zip(self.model.species, amounts.T, strict=True))
        return {**self.model.parameters, **self._parameters(cells, times), **species, TIME.name: times}

    def _present(self, cells: Integers) -> dict[str, Any]:
        return self._values(cells, self.clock[cells], self.state[cells])

    def _kept_steps(self, cells: Integers) -> _Steps:
        """Try a step of each cell, and choose the length of its next."""
        start, before, stop = self.clock[cells], self.state[cells], self.stops[cells, self.passed[cells] + 1]
        shortest = np.nextafter(start, math.inf)
        end = np.clip(start + self.length[cells], shortest, stop)
        length, after = end - start, before
        moves: list[Floats] = []
        for weights, share in zip((*RK45.A, RK45.B), (*RK45.C, 1), strict=True):
            last, after = after, before + sum(w * move for w, move in zip(weights, moves, strict=False) if w)
            time = np.minimum(start + share * length, end)
            drift = self.equations.drift(np.maximum(after, 0), self._parameters(cells, time), time)
            moves.append(length[:, None] * drift)
        error = np.abs(sum(w * move for w, move in zip(RK45.E, moves, strict=True)))
        # What is present is followed far down, since it may grow back.
        allowed = _RTOL * np.maximum(before, np.abs(after)) + np.where(before > 0, _ATOL, _RTOL * 1e-4)
        excess = np.nan_to_num((error / allowed).max(axis=1), nan=math.inf)
        kept = (excess <= 1) | (stop == shortest)  # the step across a jump can be no shorter
        better = length * np.clip(0.9 * excess**-0.2, 0.1, 5)
        self.length[cells] = np.where(kept & (end == stop), np.maximum(better, self.length[cells]), better)

        # The last two stages are at the same time, so their difference shows the fastest time scale.
        is_stiff = np.abs(moves[-1] - moves[-2]).sum(axis=1) > _STIFF * np.abs(after - last).sum(axis=1)
        self.effort[cells] += np.where(kept & ~is_stiff, _SOUND_STEP, 1)
        self.effort[cells[kept & ~((after > -1e-6) & (after < MAX_AMOUNT)).all(axis=1)]] = math.inf
        return _Steps(cells, start, end, before, after, np.stack(moves, axis=1)).of(kept)

    def _course(self, steps: _Steps, times: Floats) -> dict[str, Any]:
        """Every name's values at times over (time, cell)."""
        return self._values(steps.cells, times, steps.amounts(times.T))

    def _stop_at_crossings(self, steps: _Steps) -> None:
        """Take a cell back to the first moment in its step at which a comparison changed."""
        for row in np.flatnonzero(self.crossings.may_change(partial(self._course, steps), *steps[1:3])):
            step = steps.of(slice(row, row + 1))
            moment = self.crossings.first(partial(self._own_course, step), step.start[0], step.end[0])
            if moment is not None:
                self.clock[step.cells] = moment
                self.state[step.cells] = step.amounts(np.array([[moment]]))[0]
                self.effort[step.cells] += 1

    def _own_course(self, step: _Steps, times: Floats) -> dict[str, Any]:
        return self._values(step.cells, times, step.amounts(times[None])[0])

    def _arrive(self, cells: Integers) -> None:
        """Do all that is due where the cells are, in the order that `Trajectory` keeps."""
        arrived = cells[self.clock[cells] == self.stops[cells, self.passed[cells] + 1]]
        self.passed[arrived] += 1
        self._fire(cells)
        if len(dividing := arrived[np.isin(self.clock[arrived], self.plan.divisions)]):
            self._divide(dividing)
            self._fire(dividing)
        if len(due := arrived[self.clock[arrived] == self.plan.times[self.recorded[arrived]]]):
            values = self._present(due)
            for name, table in self.table.items():
                table[due, self.recorded[due]] = values[name]
            self.recorded[due] += 1

    def _fire(self, cells: Integers) -> None:
        if not self.triggers:
            return
        values, truths = self._present(cells), self.held[cells]
        for column, trigger in zip(truths.T, self.triggers, strict=True):
            column[:] = trigger(values)
        for row in np.flatnonzero((truths & ~self.held[cells]).any(axis=1)):
            own = {name: float(v[row] if np.ndim(v) else v) for name, v in values.items()}
            self.events.held = self.held[cells[row]].tolist()
            self.events.settle(own)
            truths[row] = self.events.held
            self._set(cells[row], own)
        self.held[cells] = truths

    def _divide(self, cells: Integers) -> None:
        model, values = self.model, self._present(cells)
        assert model.division
        resets = {name: evaluate(model.expand(formula), values) for name, formula in model.division.reset}
        for name, value in resets.items():
            is_sound = np.isfinite(value) & ((value >= 0) | (name not in model.initial))
            self.effort[cells] += np.where(is_sound, 0, math.inf)
        self._set(cells, values | {name: values[name] / 2 for name in model.division.partition} | resets)

    def _set(self, cells: Any, values: Mapping[str, Any]) -> None:
        for column, name in enumerate(self.model.species):
            self.state[cells, column] = values[name]
        for name, own in self.own.items():
            own[cells] = values[name]


def _schedule(plan: Plan, cells: Sequence[Model]) -> tuple[Floats, dict[str, Floats], dict[str, Floats]]:
    """Over (cell, stop): the times to stop at after 0, and each path's value and slope from there on."""
    paths = [[source for source in cell.noise if isinstance(source, Series)] for cell in cells]
    each = [np.unique(np.concatenate([plan.stops, *(path.times for path in own)])) for own in paths]
    stops = np.full((len(cells), 1 + max(map(len, each))), plan.times[-1])
    stops[:, 0] = 0
    levels = {path.parameter: np.empty_like(stops) for path in paths[0]}
    slopes = {path.parameter: np.empty_like(stops) for path in paths[0] if path.interpolation == "linear"}
    for cell, (times, own) in enumerate(zip(each, paths, strict=True)):
        times = times[(times >= 0) & (times <= plan.times[-1])]
        stops[cell, 1 : 1 + len(times)] = times
        for path in own:
            ahead = path.times.searchsorted(stops[cell], side="right")
            last = np.maximum(ahead - 1, 0)
            levels[path.parameter][cell] = path.paths[0, last]
            if path.parameter in slopes:
                slope = np.concatenate([[0], np.diff(path.paths[0]) / np.diff(path.times), [0]])[ahead]
                slopes[path.parameter][cell] = slope
                levels[path.parameter][cell] += slope * (stops[cell] - path.times[last])
    return stops, levels, slopes
