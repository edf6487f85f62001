"""The window of time ahead of a cell, over which whatever depends on the clock is bounded."""

import math

from numba import uint64

from cellnoise.simulation.kernel.primitives import Cell, as_bits, as_float, inlined, select
from cellnoise.simulation.kernel.rows import CLOCK, KNOT, WINDOW


@inlined
def window_end(cell: Cell, switch: float) -> float:
    """Where the window closes: just short of a known switch, which is then crossed in the least steps."""
    end, before_switch = cell[CLOCK] + cell[WINDOW], switch * (1.0 - 2.0**-53)
    end = select(before_switch < end, before_switch, end)
    end = select(end > cell[CLOCK], end, as_float(as_bits(cell[CLOCK]) + uint64(1)))
    return select(end < cell[KNOT], end, cell[KNOT])


@inlined
def candidate_time(clock: float, end: float, bound: float, wait: float) -> float:
    """With no finite bound the lane stays where it is, unless the window can shrink no further."""
    time = select(bound > 0.0, clock + wait / bound, end)
    unbounded = select(as_bits(end) - as_bits(clock) > uint64(1), clock, end)
    return select(bound < math.inf, select(time < end, time, end), unbounded)


@inlined
def next_window(window: float, width: float, had_candidate: bool, fired: bool) -> float:
    longer = select((2.0 * width > window) & (width < 1e300), 2.0 * width, window)
    return select(had_candidate, select(fired, window, 0.5 * width), longer)
