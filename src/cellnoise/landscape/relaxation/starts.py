"""What a dish begins with: cells sorted through a gate, or a measured sample."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cellnoise.landscape.inference.sample import censored_places, noise_around_zero
from cellnoise.landscape.numerics.recipe import Recipe
from cellnoise.measurements.channel import as_channel
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, located

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

_MOST_DISHES = 100
_FEWEST_CELLS = 10
_RAREST = 1e-9  # share of a given mixture
_STRAYS = 1e-3


class Start(NamedTuple):
    """`gated` has (share, low, high) for cells drawn from the steady state; `places` are measured cells."""

    gated: tuple[tuple[float, float, float], ...]
    places: Floats
    cells: int = 0  # in a measured sample

    @property
    def marks(self) -> list[float]:
        return [end for _, *ends in self.gated for end in ends if math.isfinite(end)]

    def reach(self, source: Recipe) -> Floats:
        """Places that a grid has to cover."""
        if len(self.places):
            return self.places[[int(_STRAYS * len(self.places)), -1 - int(_STRAYS * len(self.places))]]
        return np.clip(self.gated[0][1:], source.y[0], source.y[-1])

    def shares(self, source: Recipe, edges: Floats) -> Floats:
        """The share of its cells in each bin. The end bins take whatever lies beyond them."""
        inner = edges[1:-1]
        below = np.searchsorted(self.places, inner) / max(len(self.places), 1)
        below = below * (1 - sum(share for share, *_ in self.gated))
        for share, low, high in self.gated:
            first, last = np.interp([low, high], source.y, source.below)
            if last > first:
                steady = np.interp(inner, source.y, source.below)
                below += share * ((steady - first) / (last - first)).clip(0, 1)
            else:  # censored beyond all of the steady state
                below += share * (inner > (low if math.isfinite(low) else high))
        return np.diff(below, prepend=0, append=1)

    def resampled(self, source: Recipe, edges: Floats, rng: np.random.Generator) -> Floats:
        """Shares that the dish behind a measured sample may have, by the Bayesian bootstrap.

        One more cell is spread as the steady state is, since a sample that is pure may have missed a few.
        """
        shares = self.shares(source, edges)
        if not self.cells:
            return shares
        steady = np.diff(np.interp(edges, source.y, source.below))
        weights = rng.gamma((self.cells * shares + steady).clip(0))
        return np.asarray(weights / weights.sum())


def as_starts(land: Landscape, given: Any) -> dict[str, Start]:
    """By name. With None, they are the four quarters of the steady population."""
    if given is None:
        given = _quarters(land)
    if isinstance(given, Mapping):
        named = [(str(name), start) for name, start in given.items()]
    elif isinstance(given, list | tuple) and not _is_gate(given) and all(map(_is_gate, given)):
        named = [("", gate) for gate in given]
    else:
        named = [("", given)]
    if not 0 < len(named) <= _MOST_DISHES:
        raise CellNoiseError(f"give from 1 to {_MOST_DISHES} gates or samples, got {len(named)}")
    starts = {}
    for name, start in named:
        name = name or (gate_name(*start) if _is_gate(start) else "sample")
        with located(f"dish {name!r}"):
            if name in starts:
                raise CellNoiseError("it is given twice; keep one, or name the dishes")
            if not isinstance(start, Start):
                start = _gate(land, *start) if _is_gate(start) else _sample(land, start)
            starts[name] = start
    return starts


def _quarters(land: Landscape) -> list[tuple[float | None, float | None]]:
    cuts = np.interp([0.25, 0.5, 0.75], land.estimate.below, land.estimate.y)
    cuts = cuts[(cuts > land.known[0]) & (cuts < land.known[1])]
    ends = [None, *land.coordinate.inverse(cuts).tolist(), None]
    return list(pairwise(ends))


def _is_gate(start: Any) -> bool:
    return isinstance(start, list | tuple) and len(start) == 2 and all(np.ndim(end) == 0 for end in start)


def _ends(low: Any, high: Any) -> tuple[float, float]:
    return (
        -math.inf if low in (None, -math.inf) else checks.number("a gate's low end", low),
        math.inf if high in (None, math.inf) else checks.number("a gate's high end", high),
    )


def gate_name(low: Any, high: Any) -> str:
    low, high = _ends(low, high)
    if math.isinf(low):
        return "unsorted" if math.isinf(high) else f"below {high:.4g}"
    return f"above {low:.4g}" if math.isinf(high) else f"{low:.4g} to {high:.4g}"


def _gate(land: Landscape, low: Any, high: Any) -> Start:
    low, high = _ends(low, high)
    if low >= high:
        raise CellNoiseError(f"a gate's low end must be below its high end, got {low:g} and {high:g}")
    ends = np.nan_to_num(land.coordinate.forward([low, high]), nan=-np.inf, posinf=np.inf, neginf=-np.inf)
    ends[0] = -math.inf if (low <= 0 and land.coordinate.power != 1) or math.isinf(low) else ends[0]
    held = np.ptp(np.interp(ends, land.estimate.y, land.estimate.below))
    least = _FEWEST_CELLS / land.sample.histogram.total if land.sample else _RAREST
    if held < least or ends[1] <= land.known[0] or ends[0] >= land.known[1]:
        raise CellNoiseError(
            "the gate holds next to none of the measured cells, which lie from {:.4g} to {:.4g}; gates take "
            "intensities on the linear scale".format(*land.coordinate.inverse(land.known))
        )
    return Start(((1.0, ends[0], ends[1]),), np.empty(0))


def _sample(land: Landscape, values: Any) -> Start:
    """Cells beyond the instrument's range are spread there as the steady state is."""
    channel = as_channel(values, "the starting sample")
    if len(channel) < _FEWEST_CELLS:
        raise CellNoiseError(
            f"a sample needs at least {_FEWEST_CELLS} cells, got {len(channel)}; a gate is (low, high)"
        )
    places, lower, upper = censored_places(channel, land.coordinate)
    under, over = places <= lower, places >= upper
    if lower == -math.inf:
        lower = min(places[~under].min(initial=math.inf), land.known[0])
    if noise := noise_around_zero(channel, land.coordinate):
        lower = max(lower, float(land.coordinate.forward(noise)))
    tails = (under.mean(), -math.inf, lower), (over.mean(), upper, math.inf)
    if (under | over).all():
        raise CellNoiseError("none of its cells is within the instrument's range")
    return Start(tuple(tail for tail in tails if tail[0]), np.sort(places[~(under | over)]), len(places))
