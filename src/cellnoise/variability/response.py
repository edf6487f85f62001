"""`response_times`: when a condition first holds in each of many cells."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.kinetics.schedule import schedule_of
from cellnoise.model import LogNormalOU, Model, Series, check_model
from cellnoise.model.bounds import as_condition
from cellnoise.model.expressions import TIME, Expression, Name, call, substitute
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import Formula
from cellnoise.model.transforms import unused_name, upstream_of
from cellnoise.runtime import checks, progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError, ModelError, located
from cellnoise.runtime.memory import require_memory
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import Tick, thread_count
from cellnoise.simulation.environments import check_environments, knot_spacing
from cellnoise.simulation.initial import Population, drawn_counts, starting_counts
from cellnoise.simulation.kernel import rows
from cellnoise.simulation.passage import PassageEngine
from cellnoise.simulation.shares import share_out
from cellnoise.variability.burn_in import MAX_EVENTS, find_burn_in
from cellnoise.variability.pairs import Pairs
from cellnoise.variability.reporters import Reporters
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
    initial: Mapping[str, ArrayLike] | Population | Literal["steady"] | None = None,
    rng: Seed = None,
    threads: int | None = None,
) -> ResponseTimes:
    """The first time that a condition such as "P >= 500" holds, in each of many cells.

    It is caught at the very reaction, event or moment that makes it true, however briefly it lasts.

    until: when to stop waiting. Cells that have not responded by then are censored. By default the run
        goes on until every cell has responded, or those left have fired a million reactions each
        or have reached a like limit on the clock; the result's `until` says where it stopped.
    initial: counts that replace the model's, each one number or one for every cell; a Distribution to
        draw them from, whatever each cell's extrinsic noise; or "steady", for the model's steady state.
    rng: a seed or a NumPy generator. Cell i depends on the seed and on i alone.
    """
    check_model(model)
    with located("condition"):
        test = _condition(model, condition)
    until = None if until is None else checks.positive("until", until)
    cells = checks.whole_number("cells", cells, at_least=1)
    seed, threads = resolve_seed(rng), thread_count(threads)
    burn_in, follows_clock = 0.0, TIME.name in test.names
    if isinstance(initial, str):
        checks.choice("initial", initial, ["steady"])
        with located("initial='steady'"):
            burn_in = _burn_in(model, test, seed, threads)
        (model, test), initial = _delayed(model, test, burn_in), None
    check_environments(model, cells, burn_in + (until or 0.0))
    model, counts = starting_counts(model, drawn_counts(initial, seed, cells), cells, whole=True)

    run = _Run(PassageEngine(model, test), cells, counts, seed, threads, burn_in)
    if until is None:
        with progress.part(_STAGE):
            until = _wait_for_all(run, _latest(model, follows_clock if burn_in else run.engine.program.timed))
    else:
        run.advance(until)
    return ResponseTimes(
        str(condition), run.times, until, run.engine.method, seed, run.fired, model.time_unit
    )


def _condition(model: Model, given: Formula) -> Expression:
    test = model.formula(given)
    if as_condition(test) != test:
        raise ModelError(f"expected a comparison such as '{model.species[-1]} >= 500', got {str(given)!r}")
    moving = [s for s in model.noise if isinstance(s, LogNormalOU) and s.cv and s.tau < math.inf]
    if names := [name for source in moving for name in source.parameters if name in test.names]:
        raise ModelError(
            f"{names[0]} fluctuates on every timescale, and its brief crossings would be missed; "
            "compare with a number or a parameter that does not, or give its path as a Series"
        )
    return test


def _burn_in(model: Model, test: Expression, seed: int, threads: int) -> float:
    """A time after which all that bears on the condition has forgotten its start."""
    has_series = any(isinstance(source, Series) for source in model.noise)
    has_period = model.division and model.division.period
    if model.events or has_series or has_period or any(TIME.name in f.names for f in model.formulas):
        raise ModelError(
            "the model has events or follows the clock, so it is unclear which steady state is meant; "
            "give initial=steady_state(...) of the model as it is before the change"
        )
    model = upstream_of(model, [test])
    watched = [name for name in model.species if name in test.names and name not in model.boundary]
    if not watched:
        return 0.0
    pairs = Pairs(Reporters(watched[0], model, Name(watched[0])), seed, threads)
    try:
        return find_burn_in(pairs, schedule_of(model), MAX_EVENTS).length
    except ConvergenceError as error:
        raise ConvergenceError(
            "the runs do not settle in one steady state, as when a switch is stuck or a species grows for "
            "ever or dies out; give initial=steady_state(model), or the counts to start from"
        ) from error


def _delayed(model: Model, test: Expression, delay: float) -> tuple[Model, Expression]:
    """The condition, on a clock that starts late. As a parameter, the delay needs no kernel of its own."""
    start = Name(unused_name(model, "burn_in"))
    model = model.replace(parameters=model.arguments()["parameters"] | {start.name: delay})
    return model, call(
        "&&", call(">=", TIME, start), substitute(test, {TIME.name: call("+", TIME, call("-", start))})
    )


class _Run:
    """Every cell's response time so far, and the state of those that are still waiting."""

    def __init__(
        self,
        engine: PassageEngine,
        cells: int,
        counts: Mapping[str, Floats],
        seed: int,
        threads: int,
        burn_in: float,
    ) -> None:
        require_memory(24 * cells * len(engine.build.offsets), "ask for fewer cells")
        self.engine, self._threads, self._burn_in = engine, threads, burn_in
        self.times, self.fired = np.full(cells, math.inf), 0
        self.numbers: Integers = np.arange(cells)
        self.waiting = engine.start(seed, self.numbers, counts=counts)

    def advance(self, until: float) -> None:
        """Carry the waiting cells on, and let go of those that respond."""
        cells, before = self.waiting, self.waiting.fired.sum()

        def carry(share: slice, tick: Tick) -> Floats:
            return self.engine.passage_times(cells[share], self._burn_in + until, tick) - self._burn_in

        times = np.concatenate(share_out(self.engine, carry, len(self.numbers), 1, self._threads))
        self.times[self.numbers] = times
        self.fired += int(cells.fired.sum() - before)
        if (times < math.inf).any():
            left = times == math.inf
            self.numbers, self.waiting = self.numbers[left], cells[left]


def _wait_for_all(run: _Run, latest: float) -> float:
    """Lengthen the run until no cell is waiting, or waiting is futile or too dear. Returns its length."""
    until = _EARLIEST
    run.advance(0.0)
    before = run.fired / len(run.times)  # in any burn-in
    while len(run.numbers):
        until = min(until, latest)
        run.advance(until)
        if len(run.numbers):
            fired, next_move = run.waiting.fired.mean() - before, run.waiting.header(rows.PROPOSED).min()
            if until == latest or fired >= PATIENCE or next_move == math.inf:
                break
            until *= 16 if fired < 16 else 2
    return until


def _latest(model: Model, follows_clock: bool) -> float:
    """Following the clock is work too, even in a cell where no reaction fires."""
    limits = [PATIENCE * knot_spacing(source) for source in model.noise if isinstance(source, LogNormalOU)]
    if model.division and model.division.period:
        limits.append(MOST_PERIODS * float(evaluate(model.expand(model.division.period), model.parameters)))
    return min([*limits, PATIENCE if follows_clock else 1e300])
