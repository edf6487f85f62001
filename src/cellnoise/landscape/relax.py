"""Predicting what becomes of sorted cells."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.chain import Chain, edges_through
from cellnoise.landscape.ensemble import langevin_dish
from cellnoise.landscape.recipe import Recipe
from cellnoise.landscape.relaxation import Relaxation
from cellnoise.landscape.starts import as_starts
from cellnoise.landscape.storing import limits
from cellnoise.landscape.terrain import THINNING
from cellnoise.runtime import checks, progress
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import Seed, resolve_seed, stream

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

METHODS = ("fokker-planck", "langevin")

_MOST_TIMES = 2000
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


def relax(
    experiment: Experiment,
    times: Any,
    method: str,
    purity: float | None,
    cells: int,
    rng: Seed,
    intervals: bool,
) -> Relaxation:
    method, target = checks.choice("method", method, METHODS), experiment.target
    times = checks.ordered_times("the times", target.usual_times() if times is None else times)
    if times[0] < 0 or len(times) > _MOST_TIMES:
        raise CellNoiseError(f"give at most {_MOST_TIMES:,} times, counted from the sort at 0")
    if purity is not None:
        purity = checks.number("the purity", purity, at_least=0.5, at_most=0.9999)
    edges, first, seed = experiment.edges, experiment.first, None
    chain = experiment.chain(target.estimate, edges)
    if method == "langevin":
        cells, seed = checks.whole_number("cells", cells, at_least=100, at_most=1e7), resolve_seed(rng)
        terrain, dishes = target.estimate.covering(*experiment.span).terrain, []
        for at, start in enumerate(first):
            generator = np.random.default_rng(stream(seed, "dish", at))
            with progress.part("simulating", at / len(first), (at + 1) / len(first)):
                dishes.append(langevin_dish(terrain, edges, start, times, experiment.place, cells, generator))
        shares, stderr = (np.array(part) for part in zip(*dishes, strict=True))
    else:
        shares = np.stack(list(chain.evolve(first, times)), axis=1).clip(0)
        stderr = np.zeros(shares.shape[:2])
    fractions, purity_times = [], []
    for other, start in experiment.replicates() if intervals else ():
        fractions.append(experiment.below(other.edges, np.stack(list(other.evolve(start, times)), axis=1)))
        if purity:
            purity_times.append(experiment.purity_times(other, start, purity))
    steady = chain.steady()
    return Relaxation(
        dishes=tuple(experiment.starts),
        times=times,
        threshold=experiment.threshold,
        fraction=experiment.below(edges, shares),
        fraction_limits=limits(fractions, stderr.shape),
        stderr=stderr,
        steady_fraction=float(experiment.below(edges, steady)),
        purity=purity,
        purity_time=experiment.purity_times(chain, first, purity) if purity else np.full(len(first), np.nan),
        purity_time_limits=limits(purity_times, (len(first),)),
        edges=edges,
        density=shares / chain.widths,
        steady_density=steady / chain.widths,
        power=target.coordinate.power,
        quantity=target.quantity,
        time_unit=target.time_unit,
        growth=target.growth_source,
        method=method,
        seed=seed,
        warnings=tuple(dict.fromkeys(experiment.source.warnings + target.warnings)),
        notes=tuple(experiment.notes),
    )


def _place_in_either(threshold: float, target: Landscape, source: Landscape) -> float:
    try:
        return source.place(threshold, "the threshold")
    except CellNoiseError:
        return target.place(threshold, "the threshold")
