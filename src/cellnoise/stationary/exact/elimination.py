"""The time spent in each state between visits to the pins, by subtraction-free elimination.

The method is that of Grassmann, Taksar and Heyman: each pivot is the sum of the rates that leave a state,
never a difference, so even the smallest probability has a small relative error. States are eliminated in
dense fronts, in nested-dissection order. Each pin is split into a source and a share of one sink.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.memory import aligned_zeros
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.compiled import kernel
from cellnoise.stationary.exact.cuts import coordinates
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.kernels import PANEL
from cellnoise.stationary.exact.states import OUTSIDE

MAX_OPERATIONS = 3e11
MAX_BYTES = 2e9
_BETWEEN_REPORTS = 2e9  # operations; Ctrl-C is heard at each report


@dataclass(frozen=True, eq=False)
class Factors:
    """What an elimination leaves, in the forms that `panels` describes."""

    size: int
    order: np.ndarray
    sources: Integers
    fronts: Integers
    members: np.ndarray
    onward: Floats
    kept: Floats
    senders: np.ndarray
    work: Floats

    def times(self, source: int | None, supply: Floats | None = None) -> Floats:
        """The time in each state, for unit time in a source and a supply of cells to the free states."""
        free = len(self.order)
        ordered, times = np.zeros(free + len(self.sources) + 1), np.zeros(self.size)
        if supply is not None:
            ordered[:free] = supply.take(self.order)
            kernel("advance")(self.fronts, self.members, self.onward, self.work, ordered)
        if source is not None:
            ordered[free + source] = times[self.sources[source]] = 1
        kernel("substitute")(self.fronts, self.members, self.kept, self.senders, self.work, ordered)
        times[self.order] = ordered[:free]
        return times


class Elimination:
    """A plan for one pattern of edges, which can be used again with other rates.

    ends_at_division: a cell that divides is lost, and the factors accept a supply of newborn cells.
        Otherwise each outcome of a division is an edge.
    """

    def __init__(self, graph: Graph, pins: Integers, *, ends_at_division: bool = False) -> None:
        self._states, self._columns, self._ends_at_division = graph.states, graph.columns, ends_at_division
        self.sources = pins[graph.outflow[pins] > 0]
        self._free = np.delete(np.arange(graph.size), pins)
        self._jumps: Integers | None = graph.chain.jumps
        if graph.partition and not ends_at_division:
            self._jumps = None
            # Division links all states into one front. Few edges lead up, so from the top it stays sparse.
            tallest = graph.columns[np.ptp(graph.columns, axis=1).argmax()]
            self._free = self._free[np.argsort(-tallest[self._free], kind="stable")]
        ends: Sequence[np.ndarray] = (graph.tails, graph.heads) if ends_at_division else graph.listed()
        self._tails, self._heads = ends[:2]
        if graph.partition:  # each state gets one more edge, for its losses
            self._tails = np.concatenate([self._tails, np.arange(graph.size)], dtype=np.int32)
            self._heads = np.concatenate([self._heads, np.full(graph.size, OUTSIDE)], dtype=np.int32)
        if 8 * len(self.sources) * graph.size > MAX_BYTES:
            raise TooLarge.because(f"it has {len(self.sources):,} modes or closed classes")

    def occupations(self, graph: Graph, growth_rate: float | None = None) -> Floats | None:
        """For each source, the time in each state for unit time in the source. None if cells get trapped.

        growth_rate: of a selective population, whose every state loses its share at this rate.
        """
        if not len(self._free) or not len(self.sources):
            return np.asarray(np.arange(graph.size) == self.sources[:, None], dtype=float)
        factors = self.factors(graph, growth_rate)
        return np.array([factors.times(source) for source in range(len(self.sources))]) if factors else None

    def factors(self, graph: Graph, growth_rate: float | None) -> Factors | None:
        """None if cells get trapped."""
        rates = graph.rates
        if graph.partition:
            losses = np.zeros(graph.size) if growth_rate is None else growth_rate - graph.division_rates
            parts = (rates, losses + graph.births) if self._ends_at_division else (graph.listed()[2], losses)
            rates = np.concatenate(parts)
        order, fronts, edges, members, slots, _ = self._plan
        lengths, rows, operations, stops = self._needs
        work, onward, pile, kept = map(aligned_zeros, lengths)
        senders = np.empty(rows, dtype=np.int32)
        span, stack = np.zeros(6, dtype=np.int64), np.empty(len(fronts), dtype=np.int64)
        for span[0], span[1] in pairwise([0, *stops, len(fronts)]):
            if span[0]:
                progress.report("Solving the master equation", operations[span[0] - 1] / operations[-1])
            if not kernel("eliminate")(
                fronts,
                span,
                edges,
                slots,
                rates,
                stack,
                work,
                onward,
                pile,
                kept,
                senders,
                self._ends_at_division,
            ):
                return None
        return Factors(
            graph.size, order, self.sources, fronts, members, onward, kept, senders[: span[4]], work
        )

    def _numbers(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each state's number as a tail and as a head: free states in `order`, the sources, then the sink."""
        as_head = np.full(len(self._states) + 1, len(order) + len(self.sources), dtype=np.int32)
        as_head[order] = np.arange(len(order), dtype=np.int32)
        as_tail = as_head.copy()
        as_tail[self.sources] = len(order) + np.arange(len(self.sources))
        return as_tail, as_head

    @cached_property
    def _needs(self) -> tuple[tuple[int, ...], int, Floats, list[int]]:
        """The lengths of the work arrays, the rows kept, the operations up to each front, and the pauses."""
        _, fronts, _, _, _, pile_height = self._plan
        counts, borders = fronts[:, 1] - fronts[:, 0], fronts[:, 5]
        operations = np.cumsum(counts * (2.0 * borders * (borders + counts) + counts**2.0))
        panels = -(-counts // PANEL)
        widest = int((panels * PANEL + borders).max()) + PANEL
        rows = int(panels @ (borders + (panels + 1) * PANEL // 2))  # the most that can be kept
        onward = widest + (rows + PANEL * int(panels.sum())) * self._ends_at_division
        lengths = widest**2, onward * PANEL, pile_height + PANEL, rows * PANEL
        if operations[-1] > MAX_OPERATIONS or 8 * sum(lengths) + 4 * rows > MAX_BYTES:
            raise self._too_dense()
        stops = np.flatnonzero(np.diff(operations // _BETWEEN_REPORTS)) + 1
        return lengths, rows, operations, stops.tolist()

    @cached_property
    def _plan(self) -> tuple[np.ndarray, Integers, np.ndarray, np.ndarray, np.ndarray, int]:
        order, fronts = self._dissection()
        nodes = len(order) + len(self.sources) + 1
        front_of = np.full(len(self._states) + 1, len(fronts), dtype=np.int32)
        front_of[order] = np.repeat(np.arange(len(fronts), dtype=np.int32), fronts[:, 1] - fronts[:, 0])
        edges, room = np.empty((len(self._tails), 3), dtype=np.int32), 16 * nodes
        while 8 * room < MAX_BYTES:
            ends = np.zeros(len(fronts) + 1, dtype=np.int32)
            kernel("distribute")(ends, front_of, *self._numbers(order), self._tails, self._heads, edges)
            fronts[:, 3] = ends[:-1]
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
        places, free = coordinates(self._columns, self._jumps), np.zeros(size, dtype=bool)
        free[self._free] = True
        lowest = places.copy()
        kernel("link")(places, free, self._tails, self._heads, lowest)
        order, fronts = self._free.astype(np.int32), np.empty((2 * size, 6), dtype=np.int64)
        spans, spare = places.max(axis=1) + 1, np.empty(size + 1, dtype=np.int32)
        tallies, stack = (
            np.zeros((2, spans.max(initial=0)), dtype=np.int32),
            np.empty((size, 2), dtype=np.int64),
        )
        made = kernel("dissect")(places, lowest, spans, order, spare, tallies, stack, fronts)
        return order, fronts[:made][::-1].copy()
