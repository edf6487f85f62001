"""The time spent in each state between visits to the pins, by subtraction-free elimination.

The method is that of Grassmann, Taksar and Heyman: each pivot is the sum of the rates that leave a state,
never a difference, so even the smallest probability has a small relative error. States are eliminated in
dense fronts, in nested-dissection order. Each pin is split into a source and a share of one sink.
"""

from functools import cached_property
from itertools import pairwise

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.compiled import kernel
from cellnoise.stationary.exact.dense import dwell_times
from cellnoise.stationary.exact.graph import Graph

MAX_OPERATIONS = 3e11
MAX_BYTES = 2e9
_BETWEEN_REPORTS = 2e9  # operations; Ctrl-C is heard at each report


class _DenseAllowance:
    """Small problems are solved in NumPy until that has cost about as much as loading the kernels."""

    left = 1e10

    @classmethod
    def covers(cls, size: int) -> bool:
        cls.left -= size**3 + 1e6 * size + 1e7
        return cls.left > 0


class Elimination:
    """A plan for one pattern of edges, which can be used again with other rates."""

    def __init__(self, graph: Graph, pins: Integers) -> None:
        self._states, self._pins = graph.states, pins
        self.sources = pins[graph.outflow[pins] > 0]
        self._free = np.delete(np.arange(graph.size), pins)
        self._tails, self._heads = graph.tails, graph.heads
        if graph.chain.population:  # each state gets one more edge, for its loss to the growing total
            self._tails = np.concatenate([graph.tails, np.arange(graph.size)])
            self._heads = np.concatenate([graph.heads, np.full(graph.size, -1)])
        if 8 * len(self.sources) * graph.size > MAX_BYTES:
            raise TooLarge.because(f"it has {len(self.sources):,} modes or closed classes")

    def occupations(self, rates: Floats) -> Floats | None:
        """For each source, the time in each state for unit time in the source. None if cells get trapped."""
        times = np.zeros((len(self.sources), len(self._states)))
        times[np.arange(len(times)), self.sources] = 1
        if len(self._free) and len(times):
            solve = self._dense if _DenseAllowance.covers(len(self._free)) else self._sparse
            if not solve(rates, times):
                return None
        return times

    def _numbered(self, order: Integers) -> tuple[Integers, Integers]:
        """The edges' ends, with the free states in `order`, then the sources, then the sink."""
        numbers = np.full(len(self._states) + 1, len(order) + len(self.sources))
        numbers[order] = np.arange(len(order))
        heads = numbers[self._heads]
        numbers[self.sources] = len(order) + np.arange(len(self.sources))
        return numbers[self._tails], heads

    def _dense(self, rates: Floats, times: Floats) -> bool:
        free, size = len(self._free), len(self._free) + len(times) + 1
        tails, heads = self._numbered(self._free)
        table = np.bincount(tails * size + heads, rates, size * size).reshape(size, size).astype(float)
        with np.errstate(all="ignore"):
            times[:, self._free] = table[free:-1, :free] @ dwell_times(table[:free, :free], table[:free, -1])
        return not np.isnan(times).any()

    def _sparse(self, rates: Floats, times: Floats) -> bool:
        order, fronts, edges, members, slots = self._plan
        counts, borders = fronts[:, 1] - fronts[:, 0], fronts[:, 5]
        operations = np.cumsum(counts * (2.0 * borders * (borders + counts) + counts**2.0))
        lengths = (
            int((counts + borders).max()) ** 2,
            self._pile_height,
            int(counts @ borders + counts @ (counts - 1) // 2),
        )
        if operations[-1] > MAX_OPERATIONS or 8 * (lengths[0] + sum(lengths)) > MAX_BYTES:
            raise TooLarge.because(f"its {len(self._states):,} states are too densely linked to eliminate")
        work, pile, kept = map(np.empty, lengths)
        span, stack = np.zeros(5, dtype=np.int64), np.empty(len(fronts), dtype=np.int64)
        stops = np.flatnonzero(np.diff(operations // _BETWEEN_REPORTS)) + 1
        for span[0], span[1] in pairwise([0, *stops, len(fronts)]):
            if span[0]:
                progress.report("Solving the master equation", operations[span[0] - 1] / operations[-1])
            if not kernel("eliminate")(fronts, span, edges, slots, rates, stack, work, pile, kept):
                return False
        for source, row in enumerate(times):
            ordered = np.zeros(len(order) + len(times) + 1)
            ordered[len(order) + source] = 1
            kernel("substitute")(fronts, members, kept, work, ordered)
            row[order] = ordered[: len(order)]
        return True

    @cached_property
    def _pile_height(self) -> int:
        """The most room that the borders waiting for their parents ever take."""
        fronts = self._plan[1]
        heights, highest = [0], 0
        for children, border in zip(fronts[:, 2].tolist(), fronts[:, 5].tolist(), strict=True):
            del heights[len(heights) - children :]
            heights.append(heights[-1] + border * border)
            highest = max(highest, heights[-1])
        return highest

    @cached_property
    def _plan(self) -> tuple[Integers, Integers, np.ndarray, np.ndarray, np.ndarray]:
        order, fronts = self._dissection()
        tails, heads = self._numbered(order)
        nodes = len(order) + len(self.sources) + 1
        front_of = np.full(nodes, len(fronts))
        front_of[: len(order)] = np.repeat(np.arange(len(fronts)), fronts[:, 1] - fronts[:, 0])
        owners = front_of[np.minimum(tails, heads)]
        counts = np.bincount(owners, minlength=len(fronts))[: len(fronts)]
        edges, room = np.empty((counts.sum(), 3), dtype=np.int32), 16 * nodes
        while 8 * room < MAX_BYTES:
            fronts[:, 3] = counts.cumsum() - counts
            members, slots = np.empty((2, room), dtype=np.int32)
            scratch = np.full((3, nodes), -1)
            if kernel("analyse")(fronts, owners, tails, heads, scratch, edges, members, slots):
                return order, fronts, edges, members, slots
            room *= 4
        raise TooLarge.because(f"its {len(self._states):,} states are too densely linked to eliminate")

    def _dissection(self) -> tuple[Integers, Integers]:
        size = len(self._states)
        columns = np.ascontiguousarray(self._states.T)
        columns = columns - columns.min(axis=1, keepdims=True)
        if columns.max() > 4 * size:
            columns = np.array([np.unique(column, return_inverse=True)[1] for column in columns])
        free = np.zeros(size + 1, dtype=bool)
        free[self._free] = True
        inside = free[self._tails] & free[self._heads]
        tails, heads = self._tails[inside], self._heads[inside]
        mirrored = [
            any((column + other == column.max()).all() for other in columns[:at])
            for at, column in enumerate(columns)
        ]  # as the two states of a promoter are
        places = columns[columns.any(axis=1) & ~np.array(mirrored)]
        lowest = places.copy()
        for place, low in zip(places, lowest, strict=True):
            np.minimum.at(low, tails, place[heads])
            np.minimum.at(low, heads, place[tails])
        order, fronts = self._free.copy(), np.empty((2 * size, 6), dtype=np.int64)
        counts, stack = np.empty((places.max() + 1, 2), dtype=np.int64), np.empty((size, 2), dtype=np.int64)
        made = kernel("dissect")(places, lowest, order, np.empty_like(order), counts, stack, fronts)
        return order, fronts[:made][::-1].copy()
