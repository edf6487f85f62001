"""Cells of the exact simulator, started in chosen states and carried forward together."""

import math
from collections.abc import Sequence

import numpy as np

from cellnoise.kinetics.schedule import schedule_of
from cellnoise.model import Model
from cellnoise.model.expressions import Name
from cellnoise.runtime import seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.simulation.engine import Cells, Engine
from cellnoise.simulation.environments import check_environments
from cellnoise.simulation.kernel import rows
from cellnoise.simulation.shares import values_at


class Culture:
    """A compiled model that hands out cells, each with random numbers of its own."""

    def __init__(self, model: Model, seed: int, threads: int) -> None:
        self.model, self.seed, self.threads = model, seed, threads
        self.schedule, self.engine = schedule_of(model), Engine(model)
        self.moving = [name for name in model.species if name not in model.boundary] or list(model.species)
        self.events = 0  # fired by all its cells so far
        self.overhead = 0  # other work, in the same unit
        self._cells = self._environments = self._restarts = 0

    @property
    def work(self) -> int:
        return self.events + self.overhead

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
        before = cells.fired.sum()
        values = values_at(self.engine, cells, times, [Name(name) for name in names], self.threads)
        self.events += int(cells.fired.sum() - before)
        return values

    def restart(self, cells: Cells, time: float, environments: Integers | None = None) -> None:
        self._restarts += 1
        cells.restart(time, self.seed, f"restart {self._restarts}", environments)


def largest_z(one: Floats, other: Floats) -> tuple[int, float]:
    """The row in which paired independent values, over (name, unit), differ most, and its standard errors."""
    gaps = one - other
    if gaps.shape[1] < 2:
        return 0, math.inf
    errors = gaps.std(axis=1, ddof=1) / math.sqrt(gaps.shape[1])
    scores = abs(gaps.mean(axis=1)) / np.maximum(errors, 1e-9)
    return int(scores.argmax()), float(scores.max())
