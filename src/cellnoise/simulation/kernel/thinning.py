"""The direct method when rates or triggers depend on the clock.

Each cell keeps a window of time over which interval arithmetic bounds every propensity from both
sides. The lower bounds fire as ordinary reactions. The gap between the bounds is one more pseudo-reaction:
when it comes up, the true laws are evaluated at that very time, and a reaction fires in proportion to its
excess over its lower bound. This is exact, and the formulas in time are evaluated only now and then.

The window halves whenever the gap comes up and doubles whenever it runs out first. So it closes in on a
pulse however narrow, and no pulse is stepped over.
"""

import math

from numba import uint64

from cellnoise.simulation.kernel.direct import Fragment, Fragments, Staging, may_move, prepare, redraw
from cellnoise.simulation.kernel.primitives import (
    Cell,
    as_bits,
    inlined,
    pasted,
    prefer_wide_vectors,
    select,
    shifted,
)
from cellnoise.simulation.kernel.rows import (
    CLOCK,
    FIRED,
    KNOT,
    PICK,
    RUNNING,
    STATUS,
    WAIT,
    WINDOW,
    WINDOW_END,
    WINDOW_START,
    WINDOW_STATE,
)
from cellnoise.simulation.kernel.windows import next_window, window_end

# What WINDOW_STATE can be. Above zero the gap has come up, and it says how far into the gap the draw fell.
STALE, OPEN, FAULTY, EXPIRED, UNBOUNDED = 0.0, -1.0, -2.0, -3.0, math.inf


@inlined
def is_stalled(cell: Cell) -> bool:
    return (cell[WINDOW_STATE] != OPEN) & (cell[WINDOW_STATE] != FAULTY)


@inlined
def judge(cell: Cell, excess: Fragment) -> tuple[bool, float, tuple[float, ...]]:
    """Weigh a stalled cell's draw against the true rates: whether it fires, the draw, and the sums."""
    sums, sound = excess(cell)
    state, due = cell[WINDOW_STATE], is_stalled(cell) & (cell[CLOCK] < cell[KNOT])
    fires = due & sound & (state > 0.0) & (state < sums[-1])
    cell[FIRED] += select(fires, 1.0, 0.0)
    cell[WINDOW_STATE] = select(due & (not sound), FAULTY, state)
    return fires, state, sums


@inlined
def reopen(cell: Cell, switch: Fragment, enclose: Fragment) -> None:
    """Give a stalled cell its next window. At a knot, the environment moves first."""
    state, due = cell[WINDOW_STATE], is_stalled(cell) & (cell[CLOCK] < cell[KNOT])
    width = next_window(cell[WINDOW], cell[WINDOW_END] - cell[WINDOW_START], state > 0.0, False)
    cell[WINDOW] = select(due & (state != STALE), width, cell[WINDOW])
    cell[WINDOW_START] = select(due, cell[CLOCK], cell[WINDOW_START])
    cell[WINDOW_END] = select(due, window_end(cell, switch(cell)), cell[WINDOW_END])
    cell[WINDOW_STATE] = select(due, OPEN, state)
    enclose(cell)


@inlined
def try_move(cell: Cell, rates: Fragment, unchanged: Fragment) -> tuple[bool, bool, float, tuple[float, ...]]:
    """Move the clock if it may: whether it did, whether a reaction fires, the draw, and the sums."""
    sums, gap, bounded = rates(cell)
    clock, end, state = cell[CLOCK], cell[WINDOW_END], cell[WINDOW_STATE]
    total = abs(sums[-1] + gap)
    # With no finite bound the window must shrink. If it can shrink no further, it is stepped over.
    shrinks = (state == FAULTY) | (as_bits(end) - as_bits(clock) > uint64(1))
    time = select(bounded & (state == OPEN), clock + cell[WAIT] / total, select(shrinks, clock, end))
    inside, draw = time < end, cell[PICK] * total
    time = select(inside, time, end)
    sure = inside & bounded & (draw < sums[-1])

    moves = may_move(cell, time, state != FAULTY, unchanged(cell)) & (state == OPEN)
    cell[STATUS] = select(is_stalled(cell), RUNNING, cell[STATUS])
    doubt = select(inside, select(bounded, draw - sums[-1], UNBOUNDED), EXPIRED)
    cell[WINDOW_STATE] = select(moves & (not sure), doubt, state)
    cell[CLOCK] = select(moves, time, clock)
    cell[WAIT] = select(moves, 0.0, cell[WAIT])
    cell[FIRED] += select(moves & sure, 1.0, 0.0)
    return moves, moves & sure, draw, sums


@pasted
def step_lanes(block: Cell, lanes: int, steps: int, model: Fragments, staging: Staging) -> int:
    """Give each lane `steps` tries. Stalled lanes are seen to once their waiting has cost as much as that."""
    prefer_wide_vectors()
    rates, excess, enclose, switch, unchanged, fire = model
    waited = 0
    for lane in range(lanes):
        waited += 2 * lanes * is_stalled(shifted(block, lane))
    for _ in range(steps):
        if waited >= 2 * lanes:
            waited = 0
            for lane in range(lanes):
                cell = shifted(block, lane)
                fires, draw, sums = judge(cell, excess)
                fire(cell, sums, select(fires, draw, math.inf))
            for lane in range(lanes):
                reopen(shifted(block, lane), switch, enclose)
        prepare(block, lanes, staging)
        for lane in range(lanes):
            cell = shifted(block, lane)
            _, fires, draw, sums = try_move(cell, rates, unchanged)
            fire(cell, sums, select(fires, draw, math.inf))
            waited += is_stalled(cell) & (cell[CLOCK] < cell[KNOT])
    return steps * lanes


@pasted
def step_alone(cell: Cell, _: int, steps: int, model: Fragments) -> int:
    """Move one cell until it needs service."""
    rates, excess, enclose, switch, unchanged, fire = model
    redraw(cell, cell[WAIT] == 0.0)
    for step in range(steps):
        if is_stalled(cell):
            fires, draw, sums = judge(cell, excess)
            if fires:
                fire(cell, sums, draw)
            reopen(cell, switch, enclose)
        moves, fires, draw, sums = try_move(cell, rates, unchanged)
        if not moves:
            return step + 1
        if fires:
            fire(cell, sums, draw)
        redraw(cell, True)
    return steps
