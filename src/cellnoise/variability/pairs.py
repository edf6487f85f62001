"""Two reporters in each of many environments.

The reporters of a pair are two cells of the ordinary kernel with the same environment number, so they
meet the same noise, timed events and fixed-period divisions, and fire their own reactions. Reporters that
share more than that are one cell of a doubled network.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.seeds import uniforms
from cellnoise.runtime.threads import Tick
from cellnoise.simulation.engine import Cells, Engine
from cellnoise.simulation.kernel.rows import OUTPUT_DELAY
from cellnoise.simulation.shares import Result, share_out
from cellnoise.variability.reporters import Reporters


class Pairs:
    def __init__(self, reporters: Reporters, seed: int, threads: int) -> None:
        self.reporters, self.model, self.seed, self.threads = reporters, reporters.model, seed, threads
        self.cells_each = 2 if reporters.second is None else 1
        self.engine = Engine(reporters.model)

    def start(
        self,
        environments: Integers,
        starts: Floats | None = None,
        widening: Mapping[str, float] | None = None,
    ) -> Cells:
        """A pair in each environment. `starts` has counts over (pair, cell, species), or broadcasts."""
        each, counts = self.cells_each, {}
        if starts is not None:
            rows = np.broadcast_to(starts, (len(environments), each, len(self.model.species)))
            counts = {name: rows[..., column].ravel() for column, name in enumerate(self.model.species)}
        numbers = (each * environments[:, None] + np.arange(each)).ravel()
        return self.engine.start(
            self.seed, numbers, environments=numbers // each, counts=counts, widening=widening
        )

    def stagger(self, cells: Cells, environments: Integers, most: float) -> None:
        """Have each pair read late by a random time of its own."""
        delays = most * uniforms(self.seed, "delay", environments)
        cells.header(OUTPUT_DELAY)[:] = delays.repeat(self.cells_each)

    def report(self, cells: Cells, times: Floats, tick: Tick) -> Iterator[tuple[slice, Floats, Floats]]:
        """A stretch of `times`, and each reporter's value there over (environment, time)."""
        _, _, first, second = self.reporters
        if second is None:
            for stretch, (both,) in self.engine.advance(cells, times, [first], tick):
                yield stretch, both[::2], both[1::2]
        else:
            for stretch, (one, other) in self.engine.advance(cells, times, [first, second], tick):
                yield stretch, one, other

    def share_out(
        self, task: Callable[[slice, Tick], Result], environments: int, values: int
    ) -> list[Result]:
        """Run a task on each share of the environments, each of which records so many values."""
        return share_out(self.engine, task, environments, values, self.threads, self.cells_each)
