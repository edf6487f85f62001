"""The dishes of a sort, and the grid on which they are followed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.numerics.chain import Chain, edges_through
from cellnoise.landscape.numerics.recipe import Recipe
from cellnoise.landscape.numerics.terrain import THINNING
from cellnoise.landscape.relaxation.starts import as_starts
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import stream

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

_FARTHEST = 3  # widths of the landscape that a start may lie beyond it
_EXTRAPOLATED = 0.05
_RESAMPLES = 200  # of measured starts, in a landscape that has no replicates


class Experiment:
    """Dishes sorted from the `source` population, which then live in the `target` landscape."""

    def __init__(self, source: Landscape, starts: Any, threshold: float | None, target: Landscape) -> None:
        if (source.coordinate, source.time_unit) != (target.coordinate, target.time_unit):
            raise CellNoiseError(
                "the two landscapes must have the same coordinate and the same unit of time; give both "
                "the same coordinate= and time_unit="
            )
        self.source, self.target, self.starts = source, target, as_starts(source, starts)
        self.notes: list[str] = []
        self.threshold = self._usual_threshold() if threshold is None else threshold
        self.place = _place_in_either(self.threshold, target, source)
        self._has_samples = any(start.cells for start in self.starts.values())
        self.span = self._span()
        self._bins = round(len(target.estimate.y) / THINNING * np.ptp(self.span) / np.ptp(target.estimate.y))
        self.edges = self._edges(self._bins)
        self.first = np.array([start.shares(source.estimate, self.edges) for start in self.starts.values()])
        unknown = (self.edges[1:] < target.known[0]) | (self.edges[:-1] > target.known[1])
        for name, share in zip(self.starts, self.first @ unknown, strict=True):
            if share > _EXTRAPOLATED and target.sample:
                self.notes.append(
                    f"{share:.0%} of {name!r} starts beyond the data, where the landscape is a guess."
                )

    def chain(self, target: Recipe, edges: Floats) -> Chain:
        return Chain(target.covering(*self.span).terrain, edges)

    def replicates(self) -> Iterator[tuple[Chain, Floats]]:
        """Each replicate's chain and starting shares. Half the bins are enough for an interval."""
        edges, evidence = self._edges(self._bins // 2), self.source.evidence or self.target.evidence
        rng = np.random.default_rng(stream(evidence.seed if evidence else 0, "starting samples"))
        count = max(len(self.source.replicates), len(self.target.replicates))
        for at in range(count or _RESAMPLES * self._has_samples):
            source, target = (
                land.replicates[at % len(land.replicates)] if land.replicates else land.estimate
                for land in (self.source, self.target)
            )
            shares = [start.resampled(source, edges, rng) for start in self.starts.values()]
            yield self.chain(target, edges), np.array(shares)

    def _usual_threshold(self) -> float:
        if barrier := self.target.threshold or self.source.threshold:
            return barrier
        self.notes.append("With no barrier, the threshold is the median of the steady population.")
        steady = self.target.estimate
        return float(self.target.coordinate.inverse(np.interp(0.5, steady.below, steady.y)))

    def _span(self) -> tuple[float, float]:
        """The target's grid, widened to hold the threshold and every start."""
        y = self.target.estimate.y
        if self.source is self.target and not self._has_samples:
            return y[0], y[-1]
        ends = [start.reach(self.source.estimate) for start in self.starts.values()]
        reach = np.hstack([self.place, *ends])
        span = min(y[0], reach.min() - 0.02 * np.ptp(y)), max(y[-1], reach.max() + 0.02 * np.ptp(y))
        if np.ptp(span) > (1 + _FARTHEST) * np.ptp(y):
            raise CellNoiseError(
                "the start lies far outside the landscape; check that both have the same scale"
            )
        return span

    def _edges(self, bins: int) -> Floats:
        marks = [mark for start in self.starts.values() for mark in start.marks]
        return edges_through(*self.span, bins, [self.place, *marks])


def _place_in_either(threshold: float, target: Landscape, source: Landscape) -> float:
    try:
        return source.place(threshold, "the threshold")
    except CellNoiseError:
        return target.place(threshold, "the threshold")
