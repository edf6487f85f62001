"""The chemical Langevin equation, for a cell in every lane.

A step is two half-steps, the second with each rate extrapolated to 2·a(middle) − a(start). This weak
trapezoidal rule is of second order in every moment. A step's length is settled before its noise is
looked at, and no step is taken back, so adapting the length adds no bias.

Steps take no notice of output times. An output inside a step is a shorter step from the same start, along
the Brownian bridge to the same end. It is put in the species' rows for the service pass, then withdrawn.

The functions passed in are the model's generated fragments; `langevin_fragments.py` says what each does.
"""

import math
from typing import Any

import numpy as np
from numba import uint64

from cellnoise.simulation.kernel.direct import Fragment, may_move
from cellnoise.simulation.kernel.primitives import (
    Cell,
    as_bits,
    as_float,
    inlined,
    pasted,
    prefer_wide_vectors,
    select,
    shifted,
)
from cellnoise.simulation.kernel.random import draw_pair, keep, normal
from cellnoise.simulation.kernel.rows import (
    CLOCK,
    FIRED,
    LANES,
    OUTPUT_DUE,
    OUTPUT_TIME,
    PICK,
    PROPOSED,
    REACTION_STREAM,
    STATUS,
    WAIT,
    WINDOW,
)
from cellnoise.simulation.kernel.vector_math import log_of_normal, sine
from cellnoise.simulation.kernel.windows import window_end

# The method's rows, from the first after the program's. In the header, PICK is the key to the step's
# bridge (0 once the step is taken), and WAIT the hazard that is left before the cell divides.
LONGEST, LENGTH, MOVING, SHOWING, CHANNELS = range(0, 5 * LANES, LANES)
# Each source of noise: normal numbers for the sum and the difference of the half-steps; its first rate.
TOTAL, TILT, RATE, CHANNEL = range(0, 4 * LANES, LANES)

_LEVELS = 8  # of halving in a bridge; the last stands for all finer ones


@inlined
def least(one: float, other: float) -> float:
    return select(other < one, other, one)


@inlined
def most(one: float, other: float) -> float:
    return select(other > one, other, one)


@inlined
def usable(rate: float, otherwise: float) -> float:
    """A rate for a half-step. One that is unsound is reported when the next step is planned."""
    return select(abs(rate) < math.inf, most(0.0, rate), otherwise)


@inlined
def jolt(channel: Cell, sign: float, variance: float, room: float) -> float:
    """A half-step's noise. It is cut off on both sides alike, so that its mean stays zero."""
    size = math.sqrt(0.5 * most(0.0, variance)) * (channel[TOTAL] + sign * channel[TILT])
    return most(-room, least(room, size))


@inlined
def _draw(block: Cell, lanes: int, own: int, channels: int) -> None:
    """Draw the next step's random numbers, in each lane that has used its last."""
    for index in range(channels):
        for lane in range(lanes):
            cell = shifted(block, lane)
            channel, spent = shifted(cell, own + CHANNELS + index * CHANNEL), cell[PICK] == 0.0
            first, second, state = draw_pair(cell, REACTION_STREAM)
            keep(cell, REACTION_STREAM, state, spent)
            radius, angle = math.sqrt(-2.0 * log_of_normal(first)), 2 * math.pi * second
            channel[TOTAL] = select(spent, radius * sine(angle, 0.0), channel[TOTAL])
            channel[TILT] = select(spent, radius * sine(angle, 0.5), channel[TILT])
    for lane in range(lanes):
        cell = shifted(block, lane)
        key, uniform, state = draw_pair(cell, REACTION_STREAM)
        spent = cell[PICK] == 0.0
        keep(cell, REACTION_STREAM, state, spent)
        cell[WAIT] = select(spent & (cell[WAIT] == 0.0), -log_of_normal(uniform), cell[WAIT])
        cell[PICK] = select(spent, key, cell[PICK])


@inlined
def _scrambled(bits: Any) -> float:
    """A number strictly between 0 and 1 that is fixed by the bits (SplitMix64's mixing)."""
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return as_float((bits >> uint64(12)) | uint64(0x3FF0000000000000)) - (1.0 - 2.0**-53)


@inlined
def _bridge(cell: Cell, own: int, channels: int, share: float, work: Cell) -> None:
    """Give each channel the noise of the first `share` of the step, by Lévy's sum of ever finer tents."""
    key = as_bits(cell[PICK]) * uint64(0xD1342543DE82EF95)
    for index in range(channels * _LEVELS):
        level = index & (_LEVELS - 1)
        pieces = as_float(uint64(1023 + level) << uint64(52))
        piece = np.floor(share * pieces)
        within = share * pieces - piece
        variance = select(level == _LEVELS - 1, within * (1.0 - within), least(within, 1.0 - within) ** 2)
        node = uint64(2 * ((index << _LEVELS) + int(piece)))
        first = _scrambled(key + node * uint64(0x9E3779B97F4A7C15))
        second = _scrambled(key + (node + uint64(1)) * uint64(0x9E3779B97F4A7C15))
        work[index] = math.sqrt(variance / (pieces * share)) * normal(first, second)
    for index in range(channels):
        channel = shifted(cell, own + CHANNELS + index * CHANNEL)
        total = math.sqrt(share) * channel[TOTAL]
        for level in range(_LEVELS):
            total += work[index * _LEVELS + level]
        channel[TOTAL] = total


@inlined
def _prepare_outputs(
    block: Cell, lanes: int, own: int, channels: int, saved: Any, spare: int, work: Cell
) -> bool:
    """Set up a step to the output time in each lane that waits for one. Says whether any needs it."""
    needed = False
    for lane in range(lanes):
        cell = shifted(block, lane)
        cell[own + LENGTH] = cell[own + MOVING] = 0.0
        if cell[STATUS] != OUTPUT_DUE:
            continue
        length = cell[OUTPUT_TIME] - cell[CLOCK]
        if length > 0.0:
            needed = True
            for row in range(len(saved)):
                cell[spare + row * LANES] = cell[saved[row]]
            _bridge(cell, own, channels, length / (cell[PROPOSED] - cell[CLOCK]), work)
            cell[own + LENGTH], cell[own + SHOWING] = length, 1.0
        cell[PROPOSED] = as_float(as_bits(abs(cell[OUTPUT_TIME])) + uint64(1))  # this output and no later one
    return needed


@inlined
def _withdraw_outputs(block: Cell, lanes: int, own: int, saved: Any, spare: int) -> None:
    for lane in range(lanes):
        cell = shifted(block, lane)
        if cell[own + SHOWING]:
            cell[own + SHOWING] = 0.0
            for row in range(len(saved)):
                cell[saved[row]] = cell[spare + row * LANES]


@pasted
def step_lanes(
    block: Cell, lanes: int, steps: int, layout: tuple[int, ...], saved: Any, model: tuple[Fragment, ...]
) -> int:
    """Give each of the first `lanes` lanes `steps` tries at a step, then show the outputs that are due.

    `layout` is where the method's rows start, how many channels there are, where the rows listed in
    `saved` are kept while an output is shown, and where the scratch room starts.
    """
    prefer_wide_vectors()
    own, channels, spare, scratch = layout
    pace, roughness, ceiling, switch, unchanged, half_step = model
    _withdraw_outputs(block, lanes, own, saved, spare)
    for step in range(steps + 1):
        if step < steps:
            _draw(block, lanes, own, channels)
            for lane in range(lanes):
                cell = shifted(block, lane)
                clock, window = cell[CLOCK], cell[WINDOW]
                frequency, sound = pace(cell, clock)
                next_float = as_float(as_bits(clock) + uint64(1))
                wanted = most(next_float, clock + least(cell[own + LONGEST], 1.0 / frequency))
                end = select(sound, least(window_end(cell, switch(cell)), wanted), clock)
                rough = select(ceiling(cell, clock, end) < math.inf, roughness(cell, clock, end), math.inf)
                smooth = (rough <= 1.0) | (end <= next_float)
                free = may_move(cell, select(smooth, end, clock), sound, unchanged(cell))
                longer = select(rough < 0.5, most(window, least(1e300, 2.0 * (end - clock))), window)
                cell[WINDOW] = select(free, select(smooth, longer, 0.5 * (end - clock)), window)
                cell[own + LENGTH] = select(free & smooth, end - clock, 0.0)
                cell[own + MOVING] = select(free & smooth, 1.0, 0.0)
        elif not _prepare_outputs(block, lanes, own, channels, saved, spare, shifted(block, scratch)):
            break
        for half in range(2):
            for lane in range(lanes):
                cell = shifted(block, lane)
                length = 0.5 * cell[own + LENGTH]
                half_step(cell, cell[CLOCK] + half * length, length, 1.0 - 2.0 * half)
        for lane in range(lanes):
            cell = shifted(block, lane)
            moved = cell[own + MOVING] != 0.0
            cell[CLOCK] = select(moved, cell[PROPOSED], cell[CLOCK])
            cell[PICK] = select(moved, 0.0, cell[PICK])
            cell[FIRED] += cell[own + MOVING]
    return steps * lanes
