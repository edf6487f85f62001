"""`response_times`: when a condition first holds in each of many cells."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.model import LogNormalOU, Model
from cellnoise.model.bounds import as_condition
from cellnoise.model.expressions import Expression
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import Formula
from cellnoise.runtime import checks, progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError, located
from cellnoise.runtime.memory import require_memory
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import Tick, run_tasks, thread_count
from cellnoise.simulation.engine import Cells
from cellnoise.simulation.environments import check_environments, knot_spacing
from cellnoise.simulation.kernel import rows
from cellnoise.simulation.passage import PassageEngine
from cellnoise.simulation.run import Population, check_model, drawn_counts, starting_counts
from cellnoise.variability.response_result import ResponseTimes

PATIENCE = 1e6  # without `until`: the reactions, changes of a noise source or units on a watched clock
MOST_PERIODS = 1000  # and the cell cycles of a fixed period
_EARLIEST = 2.0**-20
_STAGE = "Simulating"


def response_times(
    model: Model,
    condition: Formula,
    *,
    until: float | None = None,
    cells: int = 10_000,
    initial: Mapping[str, ArrayLike] | Population | None = None,
    rng: Seed = None,
    threads: int | None = None,
) -> ResponseTimes:
    """The first time that a condition such as "P >= 500" holds, in each of many cells.

    It is caught at the very reaction, event or moment that makes it true, however briefly it lasts.

    until: when to stop waiting. Cells that have not responded by then are censored. By default the run
        goes on until every cell has responded, or those left have fired a million reactions each
        or have reached a like limit on the clock; the result's `until` says where it stopped.
    initial: counts that replace the model's, each one number or one for every cell; or a Distribution to
        draw them from, whatever each cell's extrinsic noise.
    rng: a seed or a NumPy generator. Cell i depends on the seed and on i alone.
    """
    check_model(model)
    with located("condition"):
        test = _condition(model, condition)
    until = None if until is None else checks.positive("until", until)
    cells = checks.whole_number("cells", cells, at_least=1)
    seed, threads = resolve_seed(rng), thread_count(threads)
    check_environments(model, cells, until or 0.0)
    model, counts = starting_counts(model, drawn_counts(initial, seed, cells), cells, whole=True)

    run = _Run(PassageEngine(model, test), cells, counts, seed, threads)
    if until is None:
        with progress.part(_STAGE):
            until = _wait_for_all(run)
    else:
        run.advance(until)
    return ResponseTimes(
        str(condition), run.times, until, run.engine.method, seed, run.fired, model.time_unit
    )


def _condition(model: Model, given: Formula) -> Expression:
    test = model.formula(given)
    if as_condition(test) != test:
        raise ModelError(f"expected a comparison such as '{model.species[-1]} >= 500', got {str(given)!r}")
    for source in model.noise:
        if isinstance(source, LogNormalOU) and source.cv and source.tau < math.inf:
            for name in test.names.intersection(source.parameters):
                raise ModelError(
                    f"{name} fluctuates on every timescale, and its brief crossings would be missed; "
                    "compare with a number or a parameter that does not, or give its path as a Series"
                )
    return test


class _Run:
    """Every cell's response time so far, and the state of those that are still waiting."""

    def __init__(
        self, engine: PassageEngine, cells: int, counts: Mapping[str, Floats], seed: int, threads: int
    ) -> None:
        require_memory(24 * cells * len(engine.build.offsets), "ask for fewer cells")
        self.engine, self._threads = engine, threads
        self.times, self.fired = np.full(cells, math.inf), 0
        self.numbers: Integers = np.arange(cells)
        self.waiting = engine.start(seed, self.numbers, counts=counts)

    def advance(self, until: float) -> None:
        """Carry the waiting cells on, and let go of those that respond."""
        cells, before = self.waiting, self.waiting.fired.sum()

        def carry(share: range, tick: Tick) -> Floats:
            part = slice(share.start, share.stop)
            return self.engine.passage_times(Cells(cells.states[part], cells.weights[part]), until, tick)

        shares = self.engine.split(len(self.numbers), 1, self._threads)
        times = np.concatenate(run_tasks(_STAGE, [partial(carry, share) for share in shares], self._threads))
        self.times[self.numbers] = times
        self.fired += int(cells.fired.sum() - before)
        if (times < math.inf).any():
            left = times == math.inf
            self.numbers, self.waiting = self.numbers[left], Cells(cells.states[left], cells.weights[left])


def _wait_for_all(run: _Run) -> float:
    """Lengthen the run until no cell is waiting, or waiting is futile or too dear. Returns its length."""
    until, latest = _EARLIEST, _latest(run.engine)
    while True:
        until = min(until, latest)
        run.advance(until)
        if not len(run.numbers):
            return until
        fired, next_move = run.waiting.fired.mean(), run.waiting.header(rows.PROPOSED).min()
        if until == latest or fired >= PATIENCE or next_move == math.inf:
            return until
        until *= 16 if fired < 16 else 2


def _latest(engine: PassageEngine) -> float:
    """Following the clock is work too, even in a cell where no reaction fires."""
    model = engine.model
    limits = [PATIENCE * knot_spacing(source) for source in model.noise if isinstance(source, LogNormalOU)]
    if model.division and model.division.period:
        limits.append(MOST_PERIODS * float(evaluate(model.expand(model.division.period), model.parameters)))
    return min([*limits, PATIENCE if engine.program.timed else 1e300])
