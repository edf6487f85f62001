"""What `simulate` hands to a method."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from cellnoise.model import Model
from cellnoise.runtime.checks import Floats


class Request(NamedTuple):
    """A checked request. A method fills in `results` and returns the attributes that describe its run."""

    model: Model
    times: Floats
    cells: int
    counts: dict[str, Floats]  # the initial counts that differ between cells or are not whole
    seed: int
    threads: int
    results: dict[str, NDArray[Any]]  # by name, over (cell, time)
    first: int = 0  # the first cell's number, if these are a part of a larger ensemble
