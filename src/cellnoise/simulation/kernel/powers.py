"""Powers with a fractional exponent, as in fitted Hill functions, which cost more than the rest of a step.

Both ways round that cost give the very bits of `vector_math.power`.
"""

from numba import int64, uint64

from cellnoise.simulation.kernel.primitives import Cell, as_bits, as_float, inlined, shifted
from cellnoise.simulation.kernel.rows import LANES
from cellnoise.simulation.kernel.vector_math import ln, power, power_from_log

# The rows of one staged power.
BASE, EXPONENT, RESULT, STAGED_SIZE = range(0, 4 * LANES, LANES)

# The memo lies just before a block. An entry is a base, an exponent with its bits flipped (so that an
# empty entry matches nothing), the result, and padding.
_MEMO_BITS, _ENTRY_SIZE = 11, 4
MEMO_SIZE = _ENTRY_SIZE << _MEMO_BITS


@inlined
def raise_staged(block: Cell, lanes: int, first: int, count: int) -> None:
    """Work out each lane's staged powers, in loops short enough for their iterations to overlap."""
    for index in range(count):
        rows = shifted(block, first + index * STAGED_SIZE)
        for lane in range(lanes):
            cell = shifted(rows, lane)
            cell[RESULT] = ln(abs(cell[BASE]))
        for lane in range(lanes):
            cell = shifted(rows, lane)
            cell[RESULT] = power_from_log(cell[BASE], cell[EXPONENT], cell[RESULT])


@inlined
def remembered(cell: Cell, base: float, exponent: float) -> float:
    """A power for a cell that has the block to itself. Counts wander, so most were worked out before."""
    slot = ((as_bits(base) + as_bits(exponent)) * uint64(0x9E3779B97F4A7C15)) >> uint64(64 - _MEMO_BITS)
    entry = shifted(cell, int64(slot) * _ENTRY_SIZE - MEMO_SIZE)
    if (as_bits(entry[0]) != as_bits(base)) | (as_bits(entry[1]) != ~as_bits(exponent)):
        entry[0], entry[1], entry[2] = base, as_float(~as_bits(exponent)), power(base, exponent)
    return entry[2]
