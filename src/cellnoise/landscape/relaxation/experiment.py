"""The dishes of a sort, and the grid on which they are followed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.numerics.chain import Chain, edges_through
from cellnoise.landscape.numerics.recipe import Recipe
from cellnoise.landscape.numerics.terrain import THINNING
from cellnoise.landscape.relaxation.starts import as_starts
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

_FARTHEST = 3  # widths of the landscape that a start may lie beyond it
_EXTRAPOLATED = 0.05


class Experiment:
    """Dishes sorted from the `source` population, which then live in the `target` landscape."""

    def __init__(self, source: Landscape, starts: Any, threshold: float | None, target: Landscape) -> None:
        if (source.coordinate, source.time_unit) != (target.coordinate, target.time_unit):
            raise CellNoiseError(
                "the two landscapes must have the same coordinate and the same unit of time; give both "
                "the same coordinate= and time_unit="
            )
        self.source, self.target, self.starts = source, target, as_starts(source, starts)
        self.notes = []
        if threshold is None:
            owner = target if target.threshold or not source.threshold else source
            threshold = owner.threshold
            if threshold is None:
                threshold = float(
                    owner.coordinate.inverse(np.interp(0.5, owner.estimate.below, owner.estimate.y))
                )
                self.notes.append("With no barrier, the threshold is the median of the steady population.")
            self.place = owner.place(threshold, "the threshold")
        else:
            self.place = _place_in_either(threshold, target, source)
        self.threshold = float(threshold)
        y = target.estimate.y
        reach = np.concatenate(
            [[self.place], *(start.reach(source.estimate) for start in self.starts.values())]
        )
        self.span = min(y[0], reach.min() - 0.02 * np.ptp(y)), max(y[-1], reach.max() + 0.02 * np.ptp(y))
        if source is target and all(not len(start.places) for start in self.starts.values()):
            self.span = y[0], y[-1]
        if np.ptp(self.span) > (1 + _FARTHEST) * np.ptp(y):
            raise CellNoiseError(
                "the start lies far outside the landscape; check that both have the same scale"
            )
        self.bins = round(len(y) / THINNING * np.ptp(self.span) / np.ptp(y))
        self.edges = self.edges_for(self.bins)
        self.first = self.shares(source.estimate, self.edges)
        unknown = (self.edges[1:] < target.known[0]) | (self.edges[:-1] > target.known[1])
        for name, share in zip(self.starts, self.first @ unknown, strict=True):
            if share > _EXTRAPOLATED and target.sample:
                self.notes.append(
                    f"{share:.0%} of {name!r} starts beyond the data, where the landscape is a guess."
                )

    def edges_for(self, bins: int) -> Floats:
        marks = [mark for start in self.starts.values() for mark in start.marks]
        return edges_through(*self.span, bins, [self.place, *marks])

    def shares(self, source: Recipe, edges: Floats) -> Floats:
        return np.array([start.shares(source, edges) for start in self.starts.values()])

    def chain(self, target: Recipe, edges: Floats) -> Chain:
        return Chain(target.covering(*self.span).terrain, edges)

    def replicates(self) -> Iterator[tuple[Chain, Floats]]:
        """Each replicate's chain and starting shares. Half the bins are enough for an interval."""
        edges, count = (
            self.edges_for(self.bins // 2),
            max(len(self.source.replicates), len(self.target.replicates)),
        )
        for at in range(count):
            source, target = (
                land.replicates[at % len(land.replicates)] if land.replicates else land.estimate
                for land in (self.source, self.target)
            )
            yield self.chain(target, edges), self.shares(source, edges)
            progress.report("intervals", at / count)

    def below(self, edges: Floats, shares: Floats) -> Floats:
        return np.asarray(shares[..., (edges[1:] + edges[:-1]) / 2 < self.place].sum(axis=-1).clip(0, 1))

    def purity_times(self, chain: Chain, shares: Floats, purity: float) -> Floats:
        """When each dish first has less than `purity` of its cells on the side where most began."""
        from scipy.interpolate import CubicSpline

        fractions = [self.below(chain.edges, shares)]
        sides, end = np.where(fractions[0] >= 0.5, 1, -1), self.below(chain.edges, chain.steady())
        # From the time of a hop between bins, each a third longer than the last, until all is decided.
        times = np.append(0, (4 / 3) ** np.arange(400) / np.median(chain.up))
        lost = 0.5 + sides * (fractions[0] - 0.5) < purity
        for state in chain.evolve(shares, times[1:]):
            fractions.append(self.below(chain.edges, state))
            lost |= 0.5 + sides * (fractions[-1] - 0.5) < purity
            if (
                len(fractions) > 3
                and (lost | (np.abs(np.array(fractions[-3:]) - end) < 1e-6).all(axis=0)).all()
            ):
                break
        found = []
        for margin in (0.5 + sides * (np.array(fractions) - 0.5) - purity).T:
            if (at := int((margin < 0).argmax())) == 0:
                found.append(0.0 if margin[0] < 0 else math.inf)
                continue
            near, between = slice(max(at - 3, 0), at + 1), np.linspace(times[at - 1], times[at], 20)
            curve = CubicSpline(times[near], margin[near])(between)
            found.append(float(np.interp(0, np.maximum.accumulate(-curve), between)))
        return np.array(found)


def _place_in_either(threshold: float, target: Landscape, source: Landscape) -> float:
    try:
        return source.place(threshold, "the threshold")
    except CellNoiseError:
        return target.place(threshold, "the threshold")
