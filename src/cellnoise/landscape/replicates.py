"""Working through a landscape's bootstrap replicates, and intervals from what they give."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.executors import Executor, map_on

Item = TypeVar("Item")
Result = TypeVar("Result")

_IN_A_PART = 20  # one takes a few milliseconds, about as long as sending it to a worker


def map_replicates(executor: Executor, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work(item)` for each item. Both go to the workers, so neither should hold a landscape's tracks."""
    parts = [items[first : first + _IN_A_PART] for first in range(0, len(items), _IN_A_PART)]
    return [result for part in map_on(executor, "intervals", partial(_each, work), parts) for result in part]


def _each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    progress.report("intervals", 0)
    return [work(item) for item in items]


def limits(replicates: list[Any], shape: tuple[int, ...]) -> Floats:
    """The ends of 95% intervals, along a new first axis. NaN unless 95% of replicates have a value."""
    if not replicates:
        return np.full((2, *shape), np.nan)
    ordered = np.sort(replicates, axis=0)  # NaN goes last
    known = (~np.isnan(ordered)).sum(axis=0)
    # Order statistics, not interpolation, since a time can be infinite.
    rank = np.maximum(np.floor(0.025 * (known + 1)).astype(int) - 1, 0)
    ends = np.take_along_axis(ordered, np.array([rank, known - 1 - rank]), axis=0)
    return np.where(known >= 0.95 * len(ordered), ends, np.nan)
