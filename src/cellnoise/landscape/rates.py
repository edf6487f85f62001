"""Switching rates and waiting times, with intervals from a landscape's replicates."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cellnoise.landscape.description import debris_notes
from cellnoise.landscape.numerics.passage import clone_time, exact_rates, kramers_rates, passage_time
from cellnoise.landscape.numerics.terrain import Terrain
from cellnoise.landscape.numerics.wells import Wells
from cellnoise.landscape.replicates import limits, map_replicates
from cellnoise.landscape.storing import Stored, printable, with_limits
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.executors import Executor
from cellnoise.runtime.version import __version__
from cellnoise.runtime.wording import aligned

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

METHODS = ("exact", "kramers")
_WAYS = ("up", "down")
_VAGUE = 10  # the ratio of the ends of an interval


@dataclass(frozen=True, eq=False, repr=False)
class SwitchingRates(Stored):
    """Rates per `time_unit`. `up` and `down` lead from the dimmest well to the brightest and back.

    `exact` and `kramers` have the rows up and down. Their first column is that whole way, and the others
    are the barriers in turn. Each `_limits` has the two ends of 95% intervals along a first axis. With one
    well, or one that the data do not show, rates are NaN and `notes` says why.
    """

    DIMENSIONS: ClassVar = {"wells": ("well",), "spectrum": ("mode",)}
    DIMENSIONS |= dict.fromkeys(("exact", "kramers"), ("way", "step"))
    DIMENSIONS |= dict.fromkeys(("exact_limits", "kramers_limits"), ("end", "way", "step"))

    method: str
    wells: Floats  # as intensities
    exact: Floats
    kramers: Floats
    exact_limits: Floats
    kramers_limits: Floats
    spectrum: Floats
    time_unit: str
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    version: str = __version__

    @property
    def up(self) -> float:
        return float(getattr(self, self.method)[0, 0])

    @property
    def down(self) -> float:
        return float(getattr(self, self.method)[1, 0])

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% intervals of "up" and "down"."""
        ends = getattr(self, f"{self.method}_limits")[:, :, 0].T.tolist()
        return {way: (low, high) for way, (low, high) in zip(_WAYS, ends, strict=True)}

    def to_dict(self) -> dict[str, Any]:
        return {"up": self.up, "down": self.down, "intervals": self.intervals} | super().to_dict()

    def lines(self) -> list[str]:
        """The figures, without the warnings."""
        rows = [["", "", "exact (first passage)", "Kramers"]]
        pairs = [(0, -1), *((at, at + 1) for at in range(len(self.wells) - 1) if len(self.wells) > 2)]
        for step, pair in enumerate(pairs):
            for way, name in enumerate(_WAYS):
                route = "{:.4g} → {:.4g}".format(*self.wells[list(pair)][:: 1 - 2 * way])
                exact = with_limits(self.exact[way, step], self.exact_limits[:, way, step])
                kramers = with_limits(self.kramers[way, step], self.kramers_limits[:, way, step])
                rows += [[name, route, exact, kramers]] * (not np.isnan(self.exact[way, step]))
        lines = [f"Switching rates per {self.time_unit}", *aligned(rows)] * bool(
            np.isfinite(self.exact).any()
        )
        slowest = ", ".join(f"{rate:.3g}" for rate in self.spectrum)
        return [
            *lines,
            *self.notes,
            f"Slowest relaxation rates, without growth: {slowest} per {self.time_unit}",
        ]

    def __repr__(self) -> str:
        return printable([*self.warnings, *self.lines()])


@dataclass(frozen=True, eq=False, repr=False)
class WaitingTimes(Stored):
    """Mean times up and down, in `time_unit`: for one `cell`, and for the first cell of its growing `clone`.

    Each `_limits` has the two ends of 95% intervals along a first axis.
    """

    DIMENSIONS: ClassVar = dict.fromkeys(("cell", "clone"), ("way",))
    DIMENSIONS |= dict.fromkeys(("cell_limits", "clone_limits"), ("end", "way"))

    between: tuple[float, float]  # intensities
    cell: Floats
    clone: Floats
    cell_limits: Floats
    clone_limits: Floats
    time_unit: str
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    version: str = __version__

    def lines(self) -> list[str]:
        """The figures, without the warnings."""
        if np.isnan(self.cell).all():
            return list(self.notes)
        rows = [["", "", "one cell", "first in a growing clone"]]
        for way, name in enumerate(_WAYS):
            route = "{:.4g} → {:.4g}".format(*self.between[:: 1 - 2 * way])
            cell = with_limits(self.cell[way], self.cell_limits[:, way])
            rows.append([name, route, cell, with_limits(self.clone[way], self.clone_limits[:, way])])
        return [f"Mean waiting times ({self.time_unit})", *aligned(rows), *self.notes]

    def __repr__(self) -> str:
        return printable([*self.warnings, *self.lines()])


def switching_rates(land: Landscape, method: str) -> SwitchingRates:
    method = checks.choice("method", method, METHODS)
    seen = land.seen_wells
    known = np.append(seen[0] & seen[-1] & (len(seen) > 1), seen[:-1] & seen[1:])
    figures: dict[str, Any] = {}
    for name, rates in zip(METHODS, (_exact, _kramers), strict=True):
        best, ends = np.full((2, 1), np.nan), np.full((2, 2, 1), np.nan)
        if len(seen) > 1:
            best, ends = _with_replicates(land, rates)
        figures |= {name: np.where(known, best, np.nan), f"{name}_limits": np.where(known, ends, np.nan)}
    wells, notes = land.coordinate.inverse(land.minima), land.well_notes
    for way, (low, high) in zip(_WAYS, figures["exact_limits"][:, :, 0].T, strict=True):
        if high > _VAGUE * low:
            notes += (f"The data fix the rate {way} only loosely; growth and D matter most.",)
    facts: dict[str, Any] = {"time_unit": land.time_unit, "warnings": land.warnings, "notes": notes}
    return SwitchingRates(method, wells, **figures, spectrum=land.spectrum(), **facts)


def waiting_times(land: Landscape, between: Any, executor: Executor) -> WaitingTimes:
    notes: tuple[str, ...] = ()
    given = None
    if between is not None:
        given = sorted(land.place(end, "each end") for end in _two(between))
    grows = bool(land.estimate.growth.any())
    if given is None and not (len(land.minima) > 1 and land.seen_wells[[0, -1]].all()):
        best, ends, notes = np.full((2, 2), np.nan), np.full((2, 2, 2), np.nan), land.well_notes
    else:

        def times(terrain: Terrain, wells: Wells) -> Floats:
            low, high = given or wells.minima[[0, -1]]
            routes = (low, high), (high, low)
            cell = [passage_time(terrain, *route) for route in routes]
            return np.array([cell, [clone_time(terrain, *route) if grows else math.nan for route in routes]])

        best, ends = _with_replicates(land, times, executor)
        if not grows:
            notes = ("A clone's waiting time needs the growth rate itself; give it as a number.",)
        elif np.isnan(best[1]).any():
            notes = (
                "There is no time for a clone where cells die faster than they divide, or never switch.",
            )
        notes += debris_notes(land)
    low, high = land.coordinate.inverse(given or land.minima[[0, -1]]).tolist()
    return WaitingTimes(
        (low, high), best[0], best[1], ends[:, 0], ends[:, 1], land.time_unit, land.warnings, notes
    )


def _with_replicates(
    land: Landscape, measure: Callable[[Terrain, Wells], Floats], executor: Executor = None
) -> tuple[Floats, Floats]:
    """The estimate's figures, and their limits."""
    best = measure(land.estimate.terrain, land.wells)
    pairs = zip(land.replicates, land.replicate_wells, strict=True)
    cases = [(recipe.terrain, wells) for recipe, (wells, _) in pairs]
    return best, limits(map_replicates(executor, lambda case: measure(*case), cases), best.shape)


def _exact(terrain: Terrain, wells: Wells) -> Floats:
    steps = exact_rates(terrain, wells)
    with np.errstate(divide="ignore"):  # a path cannot skip a well, so the times add
        return np.column_stack([1 / (1 / steps).sum(axis=1), steps])


def _kramers(terrain: Terrain, wells: Wells) -> Floats:
    steps = kramers_rates(terrain, wells)
    whole = []
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for onward, back in (steps, steps[::-1, ::-1]):
            waits = [1 / onward[0]]
            for rate, setback in zip(onward[1:], back, strict=False):
                waits.append((1 + setback * waits[-1]) / rate)
            whole.append(1 / sum(waits))
    return np.column_stack([whole, steps])


def _two(between: Any) -> list[float]:
    ends = checks.numbers("between", between)
    if ends.shape != (2,) or ends[0] == ends[1]:
        raise CellNoiseError(f"between takes two different intensities, got {ends.tolist()}")
    return list(ends.tolist())
