"""Many noise sources, by adding up what small grids over a few of them show.

A grid has a level on each axis, and level 0 is a single node. Its surplus is what it shows that no
coarser grid does: the mixed difference of the result, one level back along each of its axes. The surpluses
sum to the exact result, and most are negligible, so only grids next to large ones are solved. Sources
mostly multiply, so the sums are of logarithms.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats

Levels = tuple[tuple[int, int], ...]  # each axis that is above level 0, with its level

_SIZES = (1, 3, 5, 7, 9, 12, 15, 19, 24, 30, 38, 48, 60)  # of an axis, at each level
_FIRST_LEVELS = 4  # every axis is tried this far by itself, since its effect may begin far out
_OFFSETS = np.array([0, 1e-9, 1])  # before the logarithm of the mean, and of η² intrinsic and extrinsic


def combined(
    solve: Callable[[list[int]], Floats | None], axes: int, is_enough: Callable[[Floats, Floats], bool]
) -> tuple[Floats, Floats] | None:
    """The mean and each η², and their errors; None if not even the first grids can be solved.

    solve: the mean and the two η² on a grid with so many nodes on each axis, or None if it cannot be had.
    is_enough: whether to stop at these figures and errors.
    """
    results: dict[Levels, Floats] = {}
    frontier: list[
        tuple[float, Levels, Floats]
    ] = []  # a heap of the grids whose neighbours are not yet solved
    refined: set[Levels] = set()
    total, doubt = np.zeros(3), np.zeros(3)

    def add(levels: Levels) -> bool:
        each = [dict(levels).get(axis, 0) for axis in range(axes)]
        found = solve([_SIZES[level] for level in each]) if max(each) < len(_SIZES) else None
        if found is None or not found[0] > 0:
            return False
        results[levels] = np.log(np.maximum(found, 0) + _OFFSETS)
        surplus = np.sum([sign * results[lower] for sign, lower in _corners(levels)], axis=0)
        total[:] += surplus
        doubt[:] += abs(surplus)
        heapq.heappush(frontier, (-float(abs(surplus).max()), levels, abs(surplus)))
        return True

    first = [(), *(((axis, level),) for axis in range(axes) for level in range(1, _FIRST_LEVELS + 1))]
    if not all(map(add, first)):
        return None
    while True:
        values, errors = np.exp(total) - _OFFSETS, np.exp(total) * np.maximum(doubt, 0)
        figures, errors = np.append(values, values[1:].sum()), np.append(errors, errors[1:].sum())
        if is_enough(figures, errors):
            return figures, errors
        progress.report("Solving the moments", None)
        _, levels, surplus = heapq.heappop(frontier)
        refined.add(levels)
        for axis in range(axes):
            finer = _moved(levels, {axis: 1})
            is_ready = finer not in results and all(_moved(finer, {at: -1}) in refined for at, _ in finer)
            if is_ready and not add(finer):
                return figures, errors
        doubt -= surplus


def _corners(levels: Levels) -> Iterator[tuple[int, Levels]]:
    """The grids in a mixed difference, with their signs."""
    for steps in product((0, -1), repeat=len(levels)):
        yield (
            (-1) ** -sum(steps),
            _moved(levels, {axis: step for (axis, _), step in zip(levels, steps, strict=True)}),
        )


def _moved(levels: Levels, steps: dict[int, int]) -> Levels:
    moved = dict(levels)
    moved |= {axis: moved.get(axis, 0) + step for axis, step in steps.items()}
    return tuple(sorted((axis, level) for axis, level in moved.items() if level))
