"""What a stepping method gives the engine."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellnoise.runtime.checks import Integers
from cellnoise.simulation.kernel.rows import HEADER_ROWS, LANES
from cellnoise.simulation.program import Program


class Build(NamedTuple):
    """A program made ready for one method.

    The module defines the entry point `advance`, and `respond` if the program has triggers.
    """

    source: str
    width: int  # how many lanes it steps
    offsets: Integers  # in a lane, of the header's rows, then the program's, then any that the method keeps
    scratch: int = 0  # room after those that starts as zeros and is not saved with a cell
    tables: NDArray[Any] | None = None  # whose address the entry points are given


def lane_offsets(program: Program, extra: int = 0) -> Integers:
    """One row after another."""
    return np.arange(HEADER_ROWS + len(program.rows) + extra) * LANES


def places_of(program: Program, offsets: Integers, extra: Sequence[str] = ()) -> dict[str, int]:
    """The offset of each of the program's rows, and of any `extra` ones that follow them."""
    return dict(zip([*program.rows, *extra], offsets[HEADER_ROWS:].tolist(), strict=False))
