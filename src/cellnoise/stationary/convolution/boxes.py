"""A table's rows as a dense grid, and back."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.memory import require_memory
from cellnoise.stationary import rows

Table = tuple[Integers, Floats]  # states and their probabilities

TOO_LARGE = "keep only the species that are measured with select(), or convolve a sample"


class Box:
    """A dense grid over some columns. Its first axis runs over the different values of all the others."""

    def __init__(self, states: Integers, columns: list[int], low: Any, high: Any) -> None:
        self.columns, self.others = columns, [c for c in range(states.shape[1]) if c not in columns]
        self.low = np.array(low, np.int64)
        self.fixed, self.layers = np.zeros((1, 0), np.int64), np.zeros(len(states), np.int64)
        if self.others:
            self.fixed, self.layers = rows.distinct(states[:, self.others])
        self.shape = (len(self.fixed), *(int(b) - int(a) + 1 for a, b in zip(low, high, strict=True)))
        require_memory(8 * (6 + 2 * states.shape[1]) * math.prod(self.shape), TOO_LARGE)

    def filled(self, states: Integers, weights: Floats) -> Floats:
        cells = np.ravel_multi_index((self.layers, *(states[:, self.columns] - self.low).T), self.shape)
        return rows.totals(cells, weights, math.prod(self.shape)).reshape(self.shape)

    def table(self, grid: Floats, low: Any) -> Table:
        layers, *places = found = np.nonzero(grid > 0)
        states = np.empty((len(layers), len(self.columns) + len(self.others)), np.int64)
        states[:, self.others] = self.fixed[layers]
        for column, place, start in zip(self.columns, places, low, strict=True):
            states[:, column] = place + start
        return states, grid[found]


def spans(starts: Iterable[int], sizes: Iterable[int]) -> tuple[slice, ...]:
    """The index of a block within a grid."""
    return tuple(slice(start, start + size) for start, size in zip(starts, sizes, strict=True))
