"""Knots: the moments at which a cell's fluctuating parameters take their next values."""

import math
from typing import Any

import numpy as np

from cellnoise.simulation.kernel.primitives import Cell, inlined, pasted, select, shifted
from cellnoise.simulation.kernel.random import draw_pair, keep, normal
from cellnoise.simulation.kernel.rows import CLOCK, ENVIRONMENT_STREAM, KNOT, LANES, SCRATCH, SERIES_KNOT
from cellnoise.simulation.kernel.vector_math import exp

# One log-normal factor. Its own unit process w gives z = own·w + carry, where the carry is what the
# source's earlier parameters passed on; `inherits` is 0 for a source's first parameter and 1 after.
CHANNEL = np.dtype(
    [("rows", np.int64)]
    + [(name, np.float64) for name in ("spacing", "decay", "kick", "sigma", "own", "passed", "inherits")]
)
CHANNEL_ROWS = ("due", "process", "factor")
_DUE, _PROCESS, _FACTOR = range(0, 3 * LANES, LANES)

# One series. Its `length` times, and its paths one after another, lie in a table shared by all series.
SERIES = np.dtype([(name, np.int64) for name in ("rows", "times", "values", "length", "linear")])
SERIES_ROWS = ("passed", "path", "level", "slope", "since", "floor")
_PASSED, _PATH, _LEVEL, _SLOPE, _SINCE, _FLOOR = range(0, 6 * LANES, LANES)


@pasted
def fluctuate(block: Cell, lanes: int, channels: Any) -> int:
    """Take the exact Ornstein-Uhlenbeck step in each lane that is at a knot. Returns the steps taken."""
    crossed = 0
    for index in range(len(channels)):
        channel = channels[index]
        rows = shifted(block, channel.rows)
        spacing, decay, kick, sigma = channel.spacing, channel.decay, channel.kick, channel.sigma
        own, passed, inherits = channel.own, channel.passed, channel.inherits
        for lane in range(lanes):
            cell, state = shifted(block, lane), shifted(rows, lane)
            due = cell[CLOCK] >= state[_DUE]
            uniform, other, stream = draw_pair(cell, ENVIRONMENT_STREAM)
            keep(cell, ENVIRONMENT_STREAM, stream, due)
            process = decay * state[_PROCESS] + kick * normal(uniform, other)
            carry = inherits * cell[SCRATCH]
            cell[SCRATCH] = carry + passed * process
            state[_FACTOR] = select(due, exp(sigma * (own * process + carry - 0.5 * sigma)), state[_FACTOR])
            state[_PROCESS] = select(due, process, state[_PROCESS])
            state[_DUE] = knot = state[_DUE] + select(due, spacing, 0.0)
            earlier = select(index == 0, cell[SERIES_KNOT], cell[KNOT])
            cell[KNOT] = select(knot < earlier, knot, earlier)
            crossed += due
    return crossed


@inlined
def follow_series(cell: Cell, series: Any, table: Any) -> None:
    """Put the stretch of each series that starts at the clock into its rows."""
    knot = math.inf
    for index in range(len(series)):
        one = series[index]
        rows = shifted(cell, one.rows)
        passed = int(rows[_PASSED])
        while passed < one.length and table[one.times + passed] <= cell[CLOCK]:
            passed += 1
        last = select(passed > 0, passed - 1, 0)
        at = one.values + int(rows[_PATH]) * one.length + last
        rows[_PASSED] = passed
        rows[_SINCE] = table[one.times + last]
        rows[_LEVEL] = rows[_FLOOR] = level = table[at]
        rows[_SLOPE] = 0.0
        if passed < one.length:
            until = table[one.times + passed]
            knot = select(until < knot, until, knot)
            if passed > 0 and one.linear:
                rows[_SLOPE] = (table[at + 1] - level) / (until - rows[_SINCE])
                rows[_FLOOR] = select(table[at + 1] < level, table[at + 1], level)
    cell[KNOT] = cell[SERIES_KNOT] = knot
