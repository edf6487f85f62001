"""Firing the events that are due in one cell at one moment, in the order that SBML prescribes."""

import math
from collections.abc import Callable
from typing import Any

from cellnoise.model.events import MAX_CASCADE
from cellnoise.simulation.kernel.primitives import Cell, inlined, select, shifted
from cellnoise.simulation.kernel.random import draw_pair, heads, keep, normal
from cellnoise.simulation.kernel.rows import (
    BAD_ASSIGNMENT,
    CLOCK,
    ENDLESS_EVENTS,
    LANES,
    OUTPUT_DELAY,
    OUTPUT_TIME,
    PROPOSED,
    REACTION_STREAM,
    RUNNING,
    SCRATCH,
    STATUS,
)

# The generated `inspect` fills in "holds", "priority" and "value".
EVENT_ROWS = ("held", "holds", "pending", "priority")
_HELD, _HOLDS, _PENDING, _PRIORITY = range(0, 4 * LANES, LANES)
ASSIGNMENT_ROWS = ("value", "kept")
_VALUE, _KEPT = 0, LANES

# What an assignment sets. FINAL is a parameter whose setting ends the cell's run.
PARAMETER, COUNT, HALVED_COUNT, LATER_TIME, AMOUNT, HALVED_AMOUNT, FINAL = range(7)


@inlined
def _normal_half(cell: Cell, amount: float) -> float:
    """A daughter's share of a continuous amount, with the binomial mean and variance."""
    first, second, state = draw_pair(cell, REACTION_STREAM)
    keep(cell, REACTION_STREAM, state, True)
    excess = math.sqrt(amount) * normal(first, second)
    return 0.5 * (amount + select(abs(excess) < amount, excess, math.copysign(amount, excess)))


@inlined
def fire_events(
    cell: Cell, inspect: Callable[[Cell], None], copies: Any, events: Any, assignments: Any
) -> int:
    """Fire events until none is pending.

    `copies` has (to, from) for the values that are just another row.
    A row of `events` is (rows, first assignment, end of assignments, persistent, values at trigger), and
    one of `assignments` is (rows, target, kind). After a bad assignment, SCRATCH has its number and
    PROPOSED its value.
    """
    for _ in range(MAX_CASCADE + len(events)):
        inspect(cell)
        for copy in range(len(copies)):
            cell[copies[copy, 0]] = cell[copies[copy, 1]]
        chosen, highest, ties = -1, -math.inf, 0
        for event in range(len(events)):
            rows = shifted(cell, events[event, 0])
            if rows[_HOLDS] > rows[_HELD]:
                rows[_PENDING] = 1.0
                for assignment in range(events[event, 1], events[event, 2]):
                    values = shifted(cell, assignments[assignment, 0])
                    values[_KEPT] = values[_VALUE]
            elif rows[_HOLDS] == 0.0 and not events[event, 3]:
                rows[_PENDING] = 0.0
            rows[_HELD] = rows[_HOLDS]
            if rows[_PENDING] == 0.0:
                continue
            if chosen < 0 or rows[_PRIORITY] > highest:
                chosen, highest, ties = event, rows[_PRIORITY], 1
            elif rows[_PRIORITY] == highest and highest > -math.inf:
                ties += 1
                uniform, _, state = draw_pair(cell, REACTION_STREAM)
                keep(cell, REACTION_STREAM, state, True)
                chosen = event if uniform * ties < 1.0 else chosen
        if chosen < 0:
            cell[STATUS] = RUNNING
            return 0

        cell[events[chosen, 0] + _PENDING] = 0.0
        for assignment in range(events[chosen, 1], events[chosen, 2]):
            value = cell[assignments[assignment, 0] + (_KEPT if events[chosen, 4] else _VALUE)]
            kind, sound = assignments[assignment, 2], abs(value) < math.inf
            if kind == HALVED_COUNT:
                value = heads(cell, REACTION_STREAM, value)
            elif kind == HALVED_AMOUNT:
                value = _normal_half(cell, value)
            elif kind == AMOUNT:
                sound = -1e-9 <= value < math.inf
                value = 0.0 if sound and value < 0.0 else value
            elif kind == FINAL:
                cell[OUTPUT_TIME] = cell[OUTPUT_DELAY] = -1e308  # so every output is overdue
            elif kind == LATER_TIME:
                sound = value > cell[CLOCK]
            elif kind == COUNT:
                whole = (value + 2.0**52) - 2.0**52
                sound = -1e-9 <= value <= 1e15 and abs(value - whole) <= 1e-9 + 1e-14 * whole
                value = whole if sound else value
            if not sound:
                cell[STATUS], cell[SCRATCH], cell[PROPOSED] = BAD_ASSIGNMENT, assignment, value
                return 0
            cell[assignments[assignment, 1]] = value
    cell[STATUS] = ENDLESS_EVENTS
    return 0
