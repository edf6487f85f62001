"""Many noise sources, by adding up what small grids over a few of them show.

A grid has a level on each axis, and level 0 is usually one node. Its surplus is what it shows that no
coarser grid does: the mixed difference of the result, one level back along each of its axes. The surpluses
sum to the exact result, and most are negligible, so only grids next to large ones are solved. Sources
mostly multiply, so the sums are of logarithms.
"""

import heapq
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from cellnoise.kinetics.noise_axes import Axis
from cellnoise.model import Model, Static
from cellnoise.model.expressions import Call, walk
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats

Levels = tuple[tuple[int, int], ...]  # each axis that is above level 0, with its level

_SIZES = (1, 3, 5, 7, 9, 12, 15, 19, 24, 30, 38, 48, 60)  # of an axis, at each level
_FIRST_LEVELS = 4  # every axis is tried this far by itself, since its effect may begin far out
_OFFSETS = np.array([0, 1e-9, 1])  # before the logarithm of the mean, and of η² intrinsic and extrinsic
_GENTLE = {"+", "*", "/"}
_GATE_LEVEL = 3


def first_levels(model: Model, axes: list[Axis]) -> list[int]:
    """Where in `_SIZES` each axis begins.

    A source may be a gate, as in a Hill function: shut at its median, where it hides what others do while
    it is open. No grid takes such a source at its median alone.
    """
    calls = [node for law in model.laws for node in walk(law) if isinstance(node, Call)]
    steep = {name for call in calls if call.operator not in _GENTLE for name in call.names}

    def is_gate(axis: Axis) -> bool:
        if isinstance(axis.source, Static):
            median, high = np.abs(axis.source.at_normal(np.array([0.0, 1.0])))
            if high > 5 * median:
                return True
        return any(s and name in steep for name, s in zip(axis.source.parameters, axis.shares, strict=True))

    return [_GATE_LEVEL * is_gate(axis) for axis in axes]


def combined(
    solve: Callable[[list[int]], Floats | None], least: list[int], is_enough: Callable[[Floats, Floats], bool]
) -> tuple[Floats, Floats] | None:
    """The mean and each η², and their errors; None if not even the first grids can be solved.

    solve: the mean and the two η² on a grid with so many nodes on each axis, or None if it cannot be had.
    least: as from `first_levels`.
    is_enough: whether to stop at these figures and errors.
    """
    results: dict[Levels, Floats] = {}
    frontier: list[tuple[float, Levels, Floats]] = []  # a heap of the grids that are not yet refined
    refined: set[Levels] = set()
    total, doubt, axes = np.zeros(3), np.zeros(3), len(least)

    def add(levels: Levels) -> bool:
        each = [least[axis] + dict(levels).get(axis, 0) for axis in range(axes)]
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
