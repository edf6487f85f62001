"""The Gibbs sampler's moves, compiled once for all models.

A move walks away from the current state in unit steps. Detailed balance gives each step's ratio,

    P(x + e) / P(x) = (forward(x) / backward(x + e)) ^ power

and the move ends at one of the states on its way, drawn in proportion to the product of these ratios.
"""

import math
from typing import NamedTuple

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.simulation.kernel import random
from cellnoise.simulation.kernel.primitives import call_entry, called, inlined, pointer_at

STRAIGHT, ROTATED, SPHERICAL = range(3)
BAD_RATE, RUNAWAY = 1, 2
MAX_STEPS = 2_000_000  # in one move

# The entries of a chain's tally. Weights are counted in units of exp(UNIT).
LOG_WEIGHT, PEAK, UNIT, TOTAL, THRESHOLD, STEPS, FAULT, TALLY_SIZE = range(8)
_NEGLIGIBLE = 16.0  # a fall in the log weight, 5.7 SDs from the peak of a Gaussian
_ONE_WAY = 1e30  # the ratio of a step that no reaction undoes


class Chain(NamedTuple):
    """What the moves read, followed by the room in which they work."""

    rates_at: int  # the address of the compiled propensities
    steps: Floats  # by direction and species
    shares: Floats  # by direction and reaction: how far the reaction goes forward, or backward if negative
    powers: Floats  # by direction
    axes: Integers  # for each direction, the species that counts its steps
    reach: Floats  # by species: below these counts, a walk goes on through a valley
    centres: Floats  # the square roots of the modes' counts
    mode: int  # the one that the chain is kept in, or -1
    stream: Floats
    cell: Floats  # counts, parameters, propensities
    cell_at: int
    home: Floats
    chosen: Floats
    tally: Floats
    frame: Floats  # square, by direction
    offsets: Floats  # by direction


@called
def _uniform(stream: Floats) -> float:
    value, _, state = random.draw_pair(stream, 0)
    random.keep(stream, 0, state, True)
    return value


@called
def _go_home(chain: Chain) -> None:
    for species in range(len(chain.home)):
        chain.cell[species] = chain.home[species]
    chain.tally[LOG_WEIGHT] = 0.0
    call_entry(chain.rates_at, pointer_at(chain.cell_at), 0, 0, 0)


@inlined
def _flow(chain: Chain, direction: int, sign: float) -> float:
    first, flow, sound = len(chain.cell) - chain.shares.shape[1], 0.0, True
    for reaction in range(chain.shares.shape[1]):
        rate = chain.cell[first + reaction]
        sound &= (rate >= 0.0) & (rate < math.inf)
        flow += max(sign * chain.shares[direction, reaction], 0.0) * rate
    if not sound:
        chain.tally[FAULT] = BAD_RATE
    return flow


@inlined
def _step(chain: Chain, direction: int, sign: float) -> bool:
    """Take one step, unless no reaction leads there or a count would be negative."""
    forward, tally = _flow(chain, direction, sign), chain.tally
    tally[STEPS] += 1
    if tally[STEPS] > MAX_STEPS:
        tally[FAULT] = RUNAWAY
    if forward == 0.0 or tally[FAULT]:
        return False
    possible = True
    for species in range(len(chain.home)):
        chain.cell[species] += sign * chain.steps[direction, species]
        possible &= chain.cell[species] >= 0.0
    if not possible:
        return False
    call_entry(chain.rates_at, pointer_at(chain.cell_at), 0, 0, 0)
    ratio = min(forward / _flow(chain, direction, -sign), _ONE_WAY)
    tally[LOG_WEIGHT] += chain.powers[direction] * math.log(ratio)
    return not tally[FAULT]


@inlined
def _offer(chain: Chain, log_size: float) -> None:
    """Let the present state compete with the one chosen so far.

    A choice made when the weights add up to T lasts until they reach T/u, with u uniform. That draws
    in proportion to weight, with no list of states and few random numbers.
    """
    tally = chain.tally
    log_weight = tally[LOG_WEIGHT] + log_size
    tally[PEAK] = max(tally[PEAK], tally[LOG_WEIGHT])
    if log_weight > tally[UNIT] + 100 or tally[TOTAL] == 0.0:
        shrink = math.exp(min(tally[UNIT] - log_weight, 0.0))
        tally[TOTAL] *= shrink
        tally[THRESHOLD] *= shrink
        tally[UNIT] = log_weight
    tally[TOTAL] += math.exp(log_weight - tally[UNIT])
    if tally[TOTAL] > tally[THRESHOLD]:
        tally[THRESHOLD] = tally[TOTAL] / _uniform(chain.stream)
        for species in range(len(chain.home)):
            chain.chosen[species] = chain.cell[species]


@inlined
def _spent(chain: Chain, fall: float) -> bool:
    """Whether the weight has fallen this far, with no mode left to reach."""
    if chain.tally[LOG_WEIGHT] > chain.tally[PEAK] - fall:
        return False
    beyond = False
    for species in range(len(chain.home)):
        beyond |= chain.cell[species] > chain.reach[species]
    return beyond


@called
def _begin(chain: Chain) -> None:
    for entry in range(FAULT):
        chain.tally[entry] = 0.0
    _go_home(chain)


@called
def _finish(chain: Chain) -> None:
    """Move to the chosen state, unless it belongs to another mode than the chain's own."""
    nearest, least = -1, math.inf
    for mode in range(len(chain.centres) if chain.mode >= 0 else 0):
        distance = 0.0
        for species in range(len(chain.home)):
            distance += (math.sqrt(chain.chosen[species]) - chain.centres[mode, species]) ** 2
        if distance < least:
            nearest, least = mode, distance
    if nearest == chain.mode:
        for species in range(len(chain.home)):
            chain.home[species] = chain.chosen[species]


@called
def _line(chain: Chain, row: int) -> None:
    """Along a row of the frame: one step on its steepest axis, then the rounded slope on the others.

    Rounding starts from a random phase. A line is then as likely to be drawn from any one of its states
    as from another, without which the move would be biased even under detailed balance.
    """
    slopes, size, steepest = chain.frame[row], len(chain.frame), 0
    for direction in range(size):
        if abs(slopes[direction]) > abs(slopes[steepest]):
            steepest = direction
        chain.offsets[direction] = _uniform(chain.stream)
    _begin(chain)
    _offer(chain, 0.0)
    for sign in (1.0, -1.0):
        along, going = 0.0, True
        while going:
            along += sign
            for turn in range(steepest, steepest + size):
                direction = turn - size if turn >= size else turn
                slope, phase = slopes[direction], chain.offsets[direction]
                if going and slope != 0.0:
                    way = math.floor(along * slope + phase) - math.floor((along - sign) * slope + phase)
                    going = way == 0 or _step(chain, direction, math.copysign(1.0, way))
            if going:
                _offer(chain, 0.0)
                going = not _spent(chain, _NEGLIGIBLE)
        if chain.tally[FAULT]:
            return
        _go_home(chain)
    _finish(chain)


@called
def _rotate(frame: Floats, stream: Floats) -> None:
    """Make the rows random perpendicular directions, each with 1 as its largest entry."""
    size = len(frame)
    for row in range(size):
        for column in range(size):
            frame[row, column] = random.normal(_uniform(stream), _uniform(stream))
        for earlier in range(row):
            overlap = length = 0.0
            for column in range(size):
                overlap += frame[row, column] * frame[earlier, column]
                length += frame[earlier, column] ** 2
            for column in range(size):
                frame[row, column] -= overlap / length * frame[earlier, column]
        largest = 0.0
        for column in range(size):
            largest = max(largest, abs(frame[row, column]))
        for column in range(size):
            frame[row, column] /= largest


@inlined
def _position(chain: Chain, axis: int) -> float:
    """The present state's number of steps from the origin."""
    species = chain.axes[axis]
    return float(chain.cell[species] // chain.steps[axis, species])


@called
def _scatter(chain: Chain) -> None:
    """Begin a move from a random point in the unit cube that the state stands for."""
    _begin(chain)
    for axis in range(len(chain.offsets)):
        chain.offsets[axis] = _position(chain, axis) + _uniform(chain.stream)


@inlined
def _arc_exit(first: float, second: float, radius: float, outward: bool) -> tuple[float, bool]:
    """The angle at which a circle leaves a unit square, and whether it does so by the first axis."""
    by_first = math.acos(min((first + (not outward)) / radius, 1.0))
    by_second = math.asin(min((second + outward) / radius, 1.0))
    if outward:
        return min(by_first, by_second), by_first <= by_second
    return max(by_first, by_second), by_first > by_second


@called
def _curve(chain: Chain, first: int, second: int) -> None:
    """Round the origin in the plane of two axes, or along the ray from the origin if they are the same.

    A state's weight is multiplied by its cube's share of the curve: the angle, or the rise in radius^d.
    """
    _scatter(chain)
    point, size, radial = chain.offsets, len(chain.offsets), first == second
    for sign in (1.0, -1.0):
        entered = 1.0 if radial else math.atan2(point[second], point[first])
        while True:
            if radial:
                left, axis, way = sign * math.inf, 0, sign
                for other in range(size):
                    crossing = (_position(chain, other) + (sign > 0)) / point[other]
                    if sign * crossing < sign * left:
                        left, axis = crossing, other
                share = abs(left**size - entered**size)
            else:
                radius = math.hypot(point[first], point[second])
                left, by_first = _arc_exit(
                    _position(chain, first), _position(chain, second), radius, sign > 0
                )
                axis, way = (first, -sign) if by_first else (second, sign)
                share = abs(left - entered)
            if share > 0.0:
                _offer(chain, math.log(share))
            entered = left
            growth = size * math.log(max(left, 1.0))  # what the shares can make up for
            if _spent(chain, _NEGLIGIBLE + growth) or not _step(chain, axis, way):
                break
        if chain.tally[FAULT]:
            return
        _go_home(chain)
    _finish(chain)


def sweep(chain: Chain, moves: int, samples: Floats) -> None:
    """Fill each row of `samples` with the state after one more cycle of moves, or stop at a fault."""
    size = len(chain.frame)
    for row in range(len(samples)):
        if moves == ROTATED:
            _rotate(chain.frame, chain.stream)
        for axis in range(size):
            if moves == SPHERICAL:
                _curve(chain, max(axis - 1, 0), axis)
            else:
                _line(chain, axis)
            if chain.tally[FAULT]:
                return
        for species in range(len(chain.home)):
            samples[row, species] = chain.home[species]
