"""Random numbers from xoshiro256+, whose state is four rows of a lane."""

import math

from numba import uint64

from cellnoise.simulation.kernel.primitives import Cell, as_bits, as_float, count_ones, inlined, select
from cellnoise.simulation.kernel.rows import LANES
from cellnoise.simulation.kernel.vector_math import log_of_normal, sine

State = tuple[float, float, float, float]  # raw bits, kept in floats like everything else in a block


@inlined
def draw_pair(cell: Cell, stream: int) -> tuple[float, float, State]:
    """Two numbers strictly between 0 and 1, and the state after them. The stream moves only on `keep`."""
    a, b = as_bits(cell[stream]), as_bits(cell[stream + LANES])
    c, d = as_bits(cell[stream + 2 * LANES]), as_bits(cell[stream + 3 * LANES])
    first = second = 0.0
    for _ in range(2):
        first = second
        second = as_float(((a + d) >> uint64(12)) | uint64(0x3FF0000000000000)) - (1.0 - 2.0**-53)
        c ^= a
        d ^= b
        a, b, c, d = a ^ d, b ^ c, c ^ (b << uint64(17)), (d << uint64(45)) | (d >> uint64(19))
    return first, second, (as_float(a), as_float(b), as_float(c), as_float(d))


@inlined
def keep(cell: Cell, stream: int, state: State, used: bool) -> None:
    """Move the stream on to `state` if its numbers were used."""
    cell[stream] = select(used, state[0], cell[stream])
    cell[stream + LANES] = select(used, state[1], cell[stream + LANES])
    cell[stream + 2 * LANES] = select(used, state[2], cell[stream + 2 * LANES])
    cell[stream + 3 * LANES] = select(used, state[3], cell[stream + 3 * LANES])


@inlined
def normal(first: float, second: float) -> float:
    """A standard normal number from two uniform ones (Box-Muller)."""
    return math.sqrt(-2.0 * log_of_normal(first)) * sine(2 * math.pi * second, 0.0)


@inlined
def heads(cell: Cell, stream: int, coins: float) -> float:
    """A binomial number with p = ½, by counting random bits."""
    count, left = 0, int(coins)
    while left > 0:
        uniform, _, state = draw_pair(cell, stream)
        keep(cell, stream, state, True)
        tossed = select(left < 48, left, 48)
        count += count_ones(uint64(uniform * (1 << tossed)))
        left -= tossed
    return float(count)
