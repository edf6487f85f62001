"""A compiled model, and the two things done with it: start cells, and carry them forward."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellnoise.model import Model
from cellnoise.model.expressions import TIME, Expression
from cellnoise.model.operators import evaluate
from cellnoise.model.transforms import with_levels_apart
from cellnoise.runtime import seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import SimulationError
from cellnoise.runtime.memory import aligned_zeros
from cellnoise.runtime.threads import Tick
from cellnoise.simulation import cache
from cellnoise.simulation.build import Build, places_of
from cellnoise.simulation.environments import channel_table, draw_environments, series_tables
from cellnoise.simulation.faults import RunawayWatch, explain_fault
from cellnoise.simulation.kernel import rows, service
from cellnoise.simulation.kernel.powers import MEMO_SIZE
from cellnoise.simulation.kernel.rows import HEADER_ROWS, LANES
from cellnoise.simulation.methods import builder, exact_method
from cellnoise.simulation.program import NEXT_DIVISION, Program

BUFFER_VALUES = 2**20  # the most that one task holds at once, of states and of outputs each
_SLICE_SECONDS = 0.03  # between looks at progress, Ctrl-C and runaway growth
_MOST_CELLS_IN_A_TASK = 8192


@dataclass
class Cells:
    """Some cells' whole state, random streams included, so that a run can be taken up again."""

    states: Floats  # a row for each cell
    weights: Floats

    def __getitem__(self, chosen: Any) -> "Cells":
        """Some of the cells: the same ones for a slice, and otherwise copies."""
        return Cells(self.states[chosen], self.weights[chosen])

    def header(self, offset: int, count: int = 1) -> Floats:
        """A view of some of the kernel's own rows, with a column for each cell."""
        return self.states.T[offset // LANES : offset // LANES + count]

    @property
    def fired(self) -> Floats:
        return self.states[:, rows.FIRED // LANES]

    def restart(self, time: float, seed: int, purpose: str, environments: Integers | None = None) -> None:
        """Give cells that were last read at `time` a fresh future, as they need after a copy or a change.

        A cell's clock rests at its last reaction, and its next draw is known to lead past that reading.
        """
        numbers = np.arange(len(self.states))
        self.header(rows.CLOCK)[:] = time + self.header(rows.OUTPUT_DELAY)
        self.header(rows.WAIT)[:] = self.header(rows.WINDOW_STATE)[:] = 0.0
        streams = {rows.REACTION_STREAM: numbers}
        streams[rows.ENVIRONMENT_STREAM] = numbers if environments is None else environments
        for row, keys in streams.items():
            self.header(row, 4)[:] = seeds.random_words(seed, f"{purpose} {row}", keys, 4).view(float)


class Engine:
    """Runs a model by one of the compiled methods."""

    def __init__(self, model: Model, method: str = "auto", *, alone: bool = False) -> None:
        self.method = exact_method(model) if method == "auto" else method
        self.model = model = with_levels_apart(model)
        self.program, self.build = program, build = self._prepared(model, alone=alone)
        self.width, self._offsets = build.width, build.offsets
        self.columns = {name: column for column, name in enumerate(program.rows, HEADER_ROWS)}
        self.places = places_of(program, build.offsets)
        self._noise_tables = (channel_table(model, self.places), *series_tables(model, self.places))
        self._kernel = cache.compiled_module(build.source)
        self._serve = cache.compiled_service()

    def split(self, cells: int, values_per_cell: int, threads: int, together: int = 1) -> list[range]:
        """Cells shared out as tasks that fit in memory and keep each thread's lanes full."""
        roomy = max(BUFFER_VALUES // max(values_per_cell, 1), 8 * self.width)
        largest = max(min(roomy, BUFFER_VALUES // len(self._offsets), _MOST_CELLS_IN_A_TASK), together)
        # Several tasks to a thread even out their speeds, as long as each can refill its lanes many times.
        rounds = max(math.ceil(cells / largest / threads), min(cells // (threads * 16 * self.width), 8), 1)
        unit = math.lcm(together, min(self.width, rows.GROUP))
        size = unit * math.ceil(cells / (rounds * threads * unit))
        return [range(first, min(first + size, cells)) for first in range(0, cells, size)]

    def start(
        self,
        seed: int | Integers,
        numbers: Integers,
        *,
        environments: Integers | None = None,
        counts: Mapping[str, Any] | None = None,
        widening: Mapping[str, float] | None = None,
    ) -> Cells:
        """The numbered cells at time 0. Cells given the same environment number share all extrinsic noise."""
        model, program = self.model, self.program
        environments = numbers if environments is None else environments
        drawn, weights = draw_environments(model, seed, environments, widening)
        values = {**model.parameters, **model.initial, **(counts or {}), **drawn}
        values |= {name: evaluate(formula, values) for name, formula in program.constants.items()}
        values |= {f"{trigger.rows}:held": not trigger.event.at_start for trigger in program.triggers}
        if model.division and model.division.period:
            values[NEXT_DIVISION] = program.first_period(values, environments)

        cells = Cells(np.zeros((len(numbers), len(self._offsets))), weights)
        for name, column in self.columns.items():
            if name in values:
                cells.states[:, column] = values[name]
        cells.header(rows.WINDOW)[:] = 1.0
        cells.header(rows.KNOT, 2)[:] = 0.0 if len(self._noise_tables[1]) else math.inf
        cells.header(rows.REACTION_STREAM, 4)[:] = seeds.random_words(seed, "reactions", numbers, 4).view(
            float
        )
        if len(self._noise_tables[0]):
            words = seeds.random_words(seed, "environment", environments, 4)
            cells.header(rows.ENVIRONMENT_STREAM, 4)[:] = words.view(float)
        return cells

    def advance(
        self, cells: Cells, times: Floats, formulas: Sequence[Expression], tick: Tick
    ) -> Iterator[tuple[slice, list[Floats]]]:
        """Run cells through `times`, yielding a stretch of them and each formula's values by (cell, time)."""
        lowered = [self.program.lowered(formula) for formula in formulas]
        recorded = sorted({name for formula in lowered for name in formula.names if name in self.columns})
        stretch = max(BUFFER_VALUES // (len(cells.states) * max(len(recorded), 1)), 1)
        watch = self._watch(times[-1])
        for first in range(0, len(times), stretch):
            part = times[first : first + stretch]
            job = self._job(cells.states, part, recorded)
            for fraction in self._work(job, watch):
                tick((first + fraction * len(part)) / len(times))
            values = {**self.model.parameters, **dict(zip(recorded, job.outputs, strict=True))}
            if any(TIME.name in formula.names for formula in lowered):
                values[TIME.name] = part + cells.header(rows.OUTPUT_DELAY).T
            shape = job.outputs.shape[1:]
            yield (
                slice(first, first + stretch),
                [np.broadcast_to(evaluate(f, values), shape) for f in lowered],
            )

    def _prepared(self, model: Model, *, alone: bool) -> tuple[Program, Build]:
        program = Program(model)
        return program, builder(self.method, alone=alone)(program)

    def _watch(self, until: float) -> RunawayWatch:
        return RunawayWatch(self, until)

    def _fault(self, lane: Floats) -> SimulationError:
        return explain_fault(self, lane)

    def _job(self, states: Floats, times: Floats, recorded: list[str]) -> service.Job:
        control = np.zeros(1, service.CONTROL)
        control["advance"] = self._kernel.advance.address
        control["respond"] = self._kernel.respond.address if self.program.triggers else 0
        control["tables"] = 0 if self.build.tables is None else self.build.tables.ctypes.data
        control["width"], control["steps"] = self.width, 8
        offsets = np.array([self.places[name] for name in recorded], np.int64)
        outputs = np.empty((len(recorded), len(states), len(times)))
        return service.Job(
            control, states, self._offsets, np.append(times, math.inf), offsets, outputs, *self._noise_tables
        )

    def _work(self, job: service.Job, watch: RunawayWatch) -> Iterator[float]:
        """Do a job in short slices, yielding the fraction done after each."""
        block = aligned_zeros(MEMO_SIZE + self._offsets.max() + LANES + self.build.scratch)[MEMO_SIZE:]
        block[self._offsets[:, None] + np.arange(self.width)] = job.states[0, :, None]
        block[rows.OUTPUT_TIME : rows.OUTPUT_TIME + LANES] = -math.inf
        job.control["block"] = block.ctypes.data
        begin, end = job.states[0, rows.CLOCK // LANES], job.times[-2]
        budget = 2**17
        while True:
            started = time.perf_counter()
            outcome = self._serve(job, budget)
            if outcome == service.FINISHED:
                yield 1.0
                return
            if outcome != service.PAUSED:
                raise self._fault(block[outcome:])
            budget = max(int(budget * min(_SLICE_SECONDS / (time.perf_counter() - started), 8)), 1024)
            active, loaded = int(job.control["active"][0]), int(job.control["loaded"][0])
            watch.look(block, active)
            left = np.clip((end - block[rows.CLOCK : rows.CLOCK + active]) / (end - begin or 1), 0, 1).sum()
            yield (loaded - left) / len(job.states)
