"""Gillespie's direct method, for a cell in every lane or for one cell alone.

A step proposes a move and then commits it. A lane that must first be served (an output time, an
event, a fault) commits nothing, so it proposes the very same move afterwards. That is why the output
grid, the number of lanes and the timing of service passes leave no trace in a trajectory.

The functions passed in are the model's generated fragments; `fragments.py` says what each does.
"""

import math
from collections.abc import Callable
from typing import Any

from cellnoise.simulation.kernel.powers import raise_staged
from cellnoise.simulation.kernel.primitives import (
    Cell,
    inlined,
    pasted,
    prefer_wide_vectors,
    select,
    shifted,
)
from cellnoise.simulation.kernel.random import draw_pair, keep
from cellnoise.simulation.kernel.rows import (
    BAD_PROPENSITY,
    CLOCK,
    FIRED,
    KNOT,
    OUTPUT_DUE,
    OUTPUT_TIME,
    PICK,
    PROPOSED,
    REACTION_STREAM,
    RUNNING,
    STATUS,
    TRIGGER_CHANGED,
    WAIT,
    WINDOW,
)
from cellnoise.simulation.kernel.vector_math import log_of_normal

Fragment = Callable[..., Any]
Fragments = tuple[Fragment, ...]
Staging = tuple[Fragment, int, int]  # `stage`, the offset of the powers that it lays out, and their number


@inlined
def propose(cell: Cell, rates: Fragment) -> tuple[float, bool, bool, float, tuple[float, ...]]:
    """The next move's time, whether the rates are sound, whether a reaction fires, the draw and the sums."""
    sums, sound = rates(cell)
    time = cell[CLOCK] + cell[WAIT] / abs(sums[-1])  # abs, since a total of −0.0 must also mean never
    fires = time < cell[KNOT]
    time = select(sound, select(fires, time, cell[KNOT]), cell[CLOCK])
    return time, sound, fires, cell[PICK] * sums[-1], sums


@inlined
def may_move(cell: Cell, time: float, sound: bool, triggers_unchanged: bool) -> bool:
    """Whether the move can be made now. If not, the lane's status tells the service pass why."""
    in_time = time <= cell[OUTPUT_TIME]
    status = select(in_time, select(sound, RUNNING, BAD_PROPENSITY), OUTPUT_DUE)
    cell[STATUS] = select(triggers_unchanged, status, TRIGGER_CHANGED)
    cell[PROPOSED] = time
    return in_time & sound & triggers_unchanged & (cell[CLOCK] < cell[KNOT])


@inlined
def commit(cell: Cell, moves: bool, time: float, fires: bool, window: float) -> None:
    cell[CLOCK] = select(moves, time, cell[CLOCK])
    cell[WINDOW] = select(moves, window, cell[WINDOW])
    cell[WAIT] = select(moves, 0.0, cell[WAIT])
    cell[FIRED] += select(moves & fires, 1.0, 0.0)


@inlined
def redraw(cell: Cell, spent: bool) -> None:
    """Draw the next move's random numbers, if the last ones are spent."""
    uniform, pick, state = draw_pair(cell, REACTION_STREAM)
    cell[WAIT] = select(spent, -log_of_normal(uniform), cell[WAIT])
    cell[PICK] = select(spent, pick, cell[PICK])
    keep(cell, REACTION_STREAM, state, spent)


@pasted
def prepare(block: Cell, lanes: int, staging: Staging) -> None:
    """A step's costly parts have loops of their own, since the processor then overlaps more iterations."""
    stage, first, count = staging
    for lane in range(lanes):
        cell = shifted(block, lane)
        redraw(cell, cell[WAIT] == 0.0)
        stage(cell)
    raise_staged(block, lanes, first, count)


@pasted
def step_lanes(block: Cell, lanes: int, steps: int, model: Fragments, staging: Staging) -> int:
    """Give each of the first `lanes` lanes `steps` tries at a move. Returns the tries made."""
    prefer_wide_vectors()
    rates, unchanged, fire = model
    for _ in range(steps):
        prepare(block, lanes, staging)
        for lane in range(lanes):
            cell = shifted(block, lane)
            time, sound, fires, draw, sums = propose(cell, rates)
            moves = may_move(cell, time, sound, unchanged(cell))
            fire(cell, sums, select(moves & fires, draw, math.inf))
            commit(cell, moves, time, fires, cell[WINDOW])
    return steps * lanes


@pasted
def step_alone(cell: Cell, _: int, steps: int, model: Fragments) -> int:
    """Move one cell until it needs service. Branches let the next step begin before the clock is known."""
    rates, unchanged, fire = model
    redraw(cell, cell[WAIT] == 0.0)
    for step in range(steps):
        time, sound, fires, draw, sums = propose(cell, rates)
        if not may_move(cell, time, sound, unchanged(cell)):
            return step + 1
        if fires:
            fire(cell, sums, draw)
        commit(cell, True, time, fires, cell[WINDOW])
        redraw(cell, True)
    return steps
