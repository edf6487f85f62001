"""Cells of the exact simulator, started in chosen states and carried forward together."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from cellnoise.kinetics.schedule import schedule_of
from cellnoise.model import Model
from cellnoise.model.expressions import Name
from cellnoise.runtime import seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.threads import Tick, run_tasks
from cellnoise.simulation.engine import Cells, Engine
from cellnoise.simulation.environments import check_environments
from cellnoise.simulation.kernel import rows


class Culture:
    """A compiled model that hands out cells, each with random numbers of its own."""

    def __init__(self, model: Model, seed: int, threads: int) -> None:
        self.model, self.seed, self.threads = model, seed, threads
        self.schedule, self.engine = schedule_of(model), Engine(model)
        self.moving = [name for name in model.species if name not in model.boundary] or list(model.species)
        self.events = 0  # fired by all its cells so far
        self._cells = self._environments = self._restarts = 0

    def new_environments(self, count: int) -> Integers:
        self._environments += count
        return np.arange(self._environments - count, self._environments)

    def start(self, environments: Integers, counts: Floats) -> Cells:
        """A cell in each environment, with `counts` over (cell, species) once the last switch is past.

        A cell whose counts are NaN keeps what the initial state has led to.
        """
        numbers = self._cells + np.arange(len(environments))
        self._cells += len(numbers)
        cells = self.engine.start(self.seed, numbers, environments=environments)
        placed = ~np.isnan(counts[:, 0])
        if placed.any() and (begin := self.schedule.last_switch * (1 + 1e-6)):
            self.advance(cells, np.array([begin]), [])
            self.restart(cells, begin, environments)
        columns = np.array([self.engine.columns[name] for name in self.model.species])
        cells.states[np.ix_(placed, columns)] = counts[placed]
        # Each cell is looked at a random part of a cycle late, so every phase gets its due.
        phases = seeds.uniforms(self.seed, "delay", environments)
        cells.header(rows.OUTPUT_DELAY)[:] = self.schedule.cycle * phases
        return cells

    def advance(self, cells: Cells, times: Floats, names: Sequence[str]) -> Floats:
        """The values over (name, cell, time)."""
        check_environments(self.model, None, times[-1])
        formulas, before = [Name(name) for name in names], cells.fired.sum()
        values = np.empty((len(names), len(cells.states), len(times)))

        def run(share: slice, tick: Tick) -> None:
            own = Cells(cells.states[share], cells.weights[share])
            for stretch, outputs in self.engine.advance(own, times, formulas, tick):
                for row, output in enumerate(outputs):
                    values[row, share, stretch] = output

        shares = self.engine.split(len(cells.states), len(names) * len(times), self.threads)
        run_tasks("Simulating", [partial(run, slice(s.start, s.stop)) for s in shares], self.threads)
        self.events += int(cells.fired.sum() - before)
        return values

    def restart(self, cells: Cells, time: float, environments: Integers | None = None) -> None:
        """Give cells that have reached `time` a fresh future, as they need after a copy or a change.

        A cell's clock rests at its last reaction, and its next draw is known to lead past `time`.
        """
        self._restarts += 1
        numbers, purpose = np.arange(len(cells.states)), f"restart {self._restarts}"
        cells.header(rows.CLOCK)[:] = time
        cells.header(rows.WAIT)[:] = cells.header(rows.WINDOW_STATE)[:] = 0.0
        streams = {rows.REACTION_STREAM: numbers}
        streams[rows.ENVIRONMENT_STREAM] = numbers if environments is None else environments
        for row, keys in streams.items():
            cells.header(row, 4)[:] = seeds.random_words(self.seed, f"{purpose} {row}", keys, 4).view(float)


def largest_z(one: Floats, other: Floats) -> tuple[int, float]:
    """The row in which paired independent values, over (name, unit), differ most, and its standard errors."""
    gaps = one - other
    if gaps.shape[1] < 2:
        return 0, math.inf
    errors = gaps.std(axis=1, ddof=1) / math.sqrt(gaps.shape[1])
    scores = abs(gaps.mean(axis=1)) / np.maximum(errors, 1e-9)
    return int(scores.argmax()), float(scores.max())
