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
from cellnoise.runtime.memory import aligned_zeros
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.compiled import kernel
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.kernels import PANEL

MAX_OPERATIONS = 3e11
MAX_BYTES = 2e9
_BETWEEN_REPORTS = 2e9  # operations; Ctrl-C is heard at each report


class Elimination:
    """A plan for one pattern of edges, which can be used again with other rates."""

    def __init__(self, graph: Graph, pins: Integers) -> None:
        self._states, self._columns = graph.states, graph.columns
        self.sources = pins[graph.outflow[pins] > 0]
        self._free = np.delete(np.arange(graph.size), pins)
        if graph.chain.division_rate:
            # Division links all states into one front. Few edges lead up, so from the top it stays sparse.
            tallest = graph.columns[np.ptp(graph.columns, axis=1).argmax()]
            self._free = self._free[np.argsort(-tallest[self._free], kind="stable")]
        self._tails, self._heads = graph.tails, graph.heads
        if graph.is_selective:  # each state gets one more edge, for its loss to the growing total
            self._tails = np.concatenate([graph.tails, np.arange(graph.size)])
            self._heads = np.concatenate([graph.heads, np.full(graph.size, -1)])
        if 8 * len(self.sources) * graph.size > MAX_BYTES:
            raise TooLarge.because(f"it has {len(self.sources):,} modes or closed classes")

    def occupations(self, rates: Floats) -> Floats | None:
        """For each source, the time in each state for unit time in the source. None if cells get trapped."""
        times = np.zeros((len(self.sources), len(self._states)))
        times[np.arange(len(times)), self.sources] = 1
        if len(self._free) and len(times) and not self._eliminate(rates, times):
            return None
        return times

    def _numbers(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each state's number as a tail and as a head: free states in `order`, the sources, then the sink."""
        as_head = np.full(len(self._states) + 1, len(order) + len(self.sources), dtype=np.int32)
        as_head[order] = np.arange(len(order))
        as_tail = as_head.copy()
        as_tail[self.sources] = len(order) + np.arange(len(self.sources))
        return as_tail, as_head

    def _eliminate(self, rates: Floats, times: Floats) -> bool:
        order, fronts, edges, members, slots, _ = self._plan
        lengths, rows, operations, stops = self._needs
        work, onward, pile, kept = map(aligned_zeros, lengths)
        senders = np.empty(rows, dtype=np.int32)
        span, stack = np.zeros(5, dtype=np.int64), np.empty(len(fronts), dtype=np.int64)
        for span[0], span[1] in pairwise([0, *stops, len(fronts)]):
            if span[0]:
                progress.report("Solving the master equation", operations[span[0] - 1] / operations[-1])
            if not kernel("eliminate")(
                fronts, span, edges, slots, rates, stack, work, onward, pile, kept, senders
            ):
                return False
        for source, row in enumerate(times):
            ordered = np.zeros(len(order) + len(times) + 1)
            ordered[len(order) + source] = 1
            kernel("substitute")(fronts, members, kept, senders, span[4], work, ordered)
            row[order] = ordered[: len(order)]
        return True

    @cached_property
    def _needs(self) -> tuple[tuple[int, ...], int, Floats, list[int]]:
        """The lengths of the work arrays, the rows kept, the operations up to each front, and the pauses."""
        _, fronts, _, _, _, pile_height = self._plan
        counts, borders = fronts[:, 1] - fronts[:, 0], fronts[:, 5]
        operations = np.cumsum(counts * (2.0 * borders * (borders + counts) + counts**2.0))
        panels = -(-counts // PANEL)
        widest = int((panels * PANEL + borders).max()) + PANEL
        rows = int(panels @ (borders + (panels + 1) * PANEL // 2))  # the most that can be kept
        lengths = widest**2, widest * PANEL, pile_height + PANEL, rows * PANEL
        if operations[-1] > MAX_OPERATIONS or 8 * sum(lengths) + 4 * rows > MAX_BYTES:
            raise self._too_dense()
        stops = np.flatnonzero(np.diff(operations // _BETWEEN_REPORTS)) + 1
        return lengths, rows, operations, stops.tolist()

    @cached_property
    def _plan(self) -> tuple[np.ndarray, Integers, np.ndarray, np.ndarray, np.ndarray, int]:
        order, fronts = self._dissection()
        nodes = len(order) + len(self.sources) + 1
        front_of = np.full(nodes, len(fronts), dtype=np.int32)
        front_of[: len(order)] = np.repeat(np.arange(len(fronts)), fronts[:, 1] - fronts[:, 0])
        edges, room = np.empty((len(self._tails), 3), dtype=np.int32), 16 * nodes
        while 8 * room < MAX_BYTES:
            kernel("distribute")(fronts, front_of, *self._numbers(order), self._tails, self._heads, edges)
            members, slots = np.empty((2, room), dtype=np.int32)
            scratch = np.full((3, nodes), -1, dtype=np.int32)
            if (pile_height := kernel("analyse")(fronts, scratch, edges, members, slots)) >= 0:
                return order, fronts, edges, members, slots, pile_height
            room *= 4
        raise self._too_dense()

    def _too_dense(self) -> TooLarge:
        return TooLarge.because(f"its {len(self._states):,} states are too densely linked to eliminate")

    def _dissection(self) -> tuple[np.ndarray, Integers]:
        size = len(self._states)
        columns: list[np.ndarray] = []
        for counts in self._columns:
            column = counts - counts.min()
            if (most := column.max()) > 4 * size:
                column = np.unique(column, return_inverse=True)[1]
            # One of a promoter's two states mirrors the other, and offers no new cut.
            mirrors = (other for other in columns if column[0] + other[0] == most)
            if most and not any((column + other == most).all() for other in mirrors):
                columns.append(column.astype(np.int32))
        places, free = np.array(sorted(columns, key=np.max, reverse=True)), np.zeros(size + 1, dtype=bool)
        free[self._free] = True
        lowest = places.copy()
        kernel("link")(places, free, self._tails, self._heads, lowest)
        order, fronts = self._free.astype(np.int32), np.empty((2 * size, 6), dtype=np.int64)
        tallies, stack = np.empty((places.max() + 1, 2), dtype=np.int64), np.empty((size, 2), dtype=np.int64)
        made = kernel("dissect")(places, lowest, order, np.empty_like(order), tallies, stack, fronts)
        return order, fronts[:made][::-1].copy()
