"""The loop that keeps a block's lanes busy: load cells, step them, record outputs, put them back.

It knows no model. The stepping is a separately compiled function that it calls by address, so this
loop is compiled once and serves every model and method.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cellnoise.simulation.kernel.environment import CHANNEL, SERIES, fluctuate, follow_series
from cellnoise.simulation.kernel.primitives import (
    Cell,
    call_entry,
    inlined,
    pointer_at,
    prefer_wide_vectors,
    select,
    shifted,
)
from cellnoise.simulation.kernel.rows import (
    CELL,
    CLOCK,
    GROUP,
    KNOT,
    OUTPUT_DELAY,
    OUTPUT_DUE,
    OUTPUT_INDEX,
    OUTPUT_TIME,
    PROPOSED,
    RUNNING,
    SERIES_KNOT,
    STATUS,
    TRIGGER_CHANGED,
    WINDOW_STATE,
)

# The addresses of a block, of a model's two entry points and of their tables; how many lanes to use;
# and how far the work has come, which lasts from one call to the next.
CONTROL = np.dtype(
    [
        (name, np.int64)
        for name in ("block", "advance", "respond", "tables", "width", "active", "loaded", "steps")
    ]
)
FINISHED, PAUSED = -1, -2

_MOST_STEPS = 64
_STEPS_ALONE = 4096


class Job(NamedTuple):
    control: Any  # one CONTROL record
    states: Any  # a row for each cell, updated when the cell is done
    offsets: Any  # where each column of `states` lies in a lane
    times: Any  # the output times, then infinity
    recorded: Any  # the offsets to record
    outputs: Any  # over (recorded, cell, time)
    channels: Any
    series: Any
    series_table: Any


# Its arrays have the types for which `serve` is compiled.
EMPTY_JOB = Job(
    control=np.empty(0, CONTROL),
    states=np.empty((0, 0)),
    offsets=np.empty(0, np.int64),
    times=np.empty(0),
    recorded=np.empty(0, np.int64),
    outputs=np.empty((0, 0, 0)),
    channels=np.empty(0, CHANNEL),
    series=np.empty(0, SERIES),
    series_table=np.empty(0),
)


def serve(job: Job, budget: int) -> int:
    """Work for about `budget` steps. Returns FINISHED, PAUSED, or the lane of a cell with a fault."""
    prefer_wide_vectors()
    control, states, offsets, times = job.control[0], job.states, job.offsets, job.times
    block = pointer_at(control.block)
    while budget > 0:
        while control.active < control.width and control.loaded < len(states):
            cell = shifted(block, control.active)
            for column in range(len(offsets)):
                cell[offsets[column]] = states[control.loaded, column]
            cell[CELL] = control.loaded
            cell[OUTPUT_INDEX] = 0.0
            cell[OUTPUT_TIME] = times[0] + cell[OUTPUT_DELAY]
            control.active += 1
            control.loaded += 1
        active = control.active
        if active == 0:
            return FINISHED

        served = 0
        if len(job.series):
            for lane in range(active):
                cell = shifted(block, lane)
                if cell[CLOCK] >= cell[SERIES_KNOT]:
                    follow_series(cell, job.series, job.series_table)
                    served += 1
        alone = control.width == 1
        lanes = select(alone, 1, (active + GROUP - 1) & -GROUP)
        served += fluctuate(block, lanes, job.channels)

        steps = select(alone, _STEPS_ALONE, control.steps)
        budget -= call_entry(control.advance, block, lanes, steps, control.tables)

        for lane in range(active - 1, -1, -1):
            cell = shifted(block, lane)
            if cell[STATUS] == RUNNING:
                continue
            served += 1
            if cell[STATUS] == OUTPUT_DUE:
                budget -= _record(cell, times, job.recorded, job.outputs)
                if cell[OUTPUT_TIME] == math.inf:
                    control.active -= 1
                    _put_back(cell, shifted(block, control.active), states, offsets)
            elif cell[CLOCK] < cell[KNOT]:  # at a knot, the environment moves first
                if cell[STATUS] == TRIGGER_CHANGED:
                    call_entry(control.respond, cell, 0, 0, control.tables)
                    cell[WINDOW_STATE] = 0.0
                if cell[STATUS] != RUNNING:
                    return lane

        # A pass costs about two steps, and a lane that needs one idles for half the interval.
        too_often = (served * steps < 4 * active) & (2 * served < active)
        control.steps += select(too_often, int(steps < _MOST_STEPS), -int(steps > 1))
    return PAUSED


@inlined
def _record(cell: Cell, times: Any, recorded: Any, outputs: Any) -> int:
    """Record the state at every output time before the lane's next move. Returns how many there were."""
    first = index = int(cell[OUTPUT_INDEX])
    while times[index] + cell[OUTPUT_DELAY] < cell[PROPOSED]:
        for row in range(len(recorded)):
            outputs[row, int(cell[CELL]), index] = cell[recorded[row]]
        index += 1
    cell[OUTPUT_INDEX] = index
    cell[OUTPUT_TIME] = times[index] + cell[OUTPUT_DELAY]
    return index - first


@inlined
def _put_back(cell: Cell, last: Cell, states: Any, offsets: Any) -> None:
    """Save a finished cell and move the last one into its lane, so the busy lanes stay side by side."""
    number = int(cell[CELL])
    for column in range(len(offsets)):
        states[number, column] = cell[offsets[column]]
        cell[offsets[column]] = last[offsets[column]]
    last[OUTPUT_TIME] = -math.inf  # an empty lane never moves
