"""The scaled master equation as a chain on a coarse lattice.

    0 = Σj [aj(x − S·νj)·P(x − S·νj) − aj(x)·P(x)] / S

A reaction jumps S times as far and 1/S times as often. That keeps the drift, and multiplies variances by
about S. Where the spacings differ, each species jumps at the rate that keeps its own drift, and whenever
a coarser one jumps the finer ones do too.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError, listing
from cellnoise.stationary.approximate.network import Network
from cellnoise.stationary.approximate.rates import propensities
from cellnoise.stationary.exact import MAX_STATES, Chain, ChainSolver, Solution, TooLarge

_MOST_SPACINGS = 8  # in one reaction, whose jumps double with each


@dataclass(frozen=True, eq=False)
class _NamedChain(Chain):
    """A chain whose messages give the species' counts, and not the lattice's numbering."""

    describe: Callable[[Integers], str] = str

    def described(self, state: Integers) -> str:
        return self.describe(state)


class Lattice:
    """Its points are numbered from 0 along each axis: by single steps up to `fine_below`, then by factors."""

    def __init__(self, network: Network, factors: Integers, fine_below: int = 0) -> None:
        self._network, axes = network, network.axes
        self._factors, self._units = factors[axes], np.diag(network.steps[:, axes]).astype(np.int64)
        conserved = network.laws[:, axes].any(axis=0)
        self._fine = np.where(conserved | (self._factors == 1), 0, -(-fine_below // self._units))
        start = network.equations.initial
        spacing = self._units * np.where(conserved, self._factors, 1)
        self._origin = start - (start[axes] - start[axes] % spacing) / self._units @ network.steps
        self._parts = [
            (reaction, moved)
            for reaction, jump in enumerate(network.jumps)
            for moved in self._movers(reaction, np.flatnonzero(jump))
        ]
        self._jumps = np.array([network.jumps[reaction] * moved for reaction, moved in self._parts])

    def counts(self, points: Integers) -> Floats:
        """Of all species."""
        return np.asarray(self._origin + self._steps_to(points) @ self._network.steps)

    def nearest(self, amounts: Floats) -> Integers:
        """The points closest to some amounts of all species."""
        steps = (amounts - self._origin)[..., self._network.axes] / self._units
        places = np.where(steps <= self._fine, steps, self._fine + (steps - self._fine) / self._factors)
        points = np.rint(places).clip(0).astype(np.int64)
        # Rounding up can overdraw a conserved total.
        overdrawn = (self.counts(points) < 0).any(axis=-1, keepdims=True)
        return np.where(overdrawn, places.clip(0).astype(np.int64), points)

    def solve(
        self,
        free: Sequence[int],
        seeds: Integers,
        *,
        start: Integers | None = None,
        laws: Callable[[Integers, Integers], Floats] | None = None,
    ) -> Solution:
        """The steady state of the `free` axes, with the others held as in the first seed.

        seeds: a point near each mode.
        laws: from some reactions and points to their rates, in place of the model's.
        """
        free, model = list(free), self._network.model
        columns = np.flatnonzero(self._jumps[:, free].any(axis=1))
        reactions = np.array([self._parts[column][0] for column in columns])

        def whole(places: Integers) -> Integers:
            points = np.tile(seeds[0], (len(places), 1))
            points[:, free] = places
            return points

        def rates(places: Integers) -> Floats:
            points = whole(places)
            counts = self.counts(points)
            own = laws(reactions, points) if laws else propensities(model, counts, reactions)
            with np.errstate(invalid="ignore"):
                return own * self._frequencies(columns, points, counts, free)

        def describe(place: Integers) -> str:
            counts = zip(model.species, self.counts(whole(place[None]))[0], strict=True)
            return listing(f"{name}={count:g}" for name, count in counts)

        pins = np.unique(seeds[:, free], axis=0)
        if (least := np.maximum(4 * np.sqrt(pins), 1).prod(axis=1).sum()) > MAX_STATES:  # ±2 Poisson SDs
            raise TooLarge(
                f"method {self._network.method!r} needs more than {least:.0e} states, and the limit is "
                f"{MAX_STATES:,}; give a larger scale, or use method 'auto'"
            )
        labels = [f"reaction {at + 1} ({model.reactions[at]})" for at in reactions]
        jumps, first = self._jumps[columns][:, free], None if start is None else start[free]
        found = ChainSolver().solve(
            _NamedChain(jumps, rates, pins, np.sqrt(pins), first, labels=labels, describe=describe)
        )
        if found.closed_classes > 1:
            raise ModelError(
                f"the master equation of method {self._network.method!r} has {found.closed_classes} sets of "
                "states that cells never leave, so it has no one steady state; use method 'auto'"
            )
        return found

    def _frequencies(self, columns: Integers, points: Integers, counts: Floats, free: list[int]) -> Floats:
        """By point and jump, how many jumps there are for each firing of the reaction."""
        table, counts = np.empty((len(columns), len(points))), counts.T.copy()
        points = points if self._fine.any() else points[:1]  # an even lattice is the same everywhere
        here, is_free = self._steps_to(points), np.isin(np.arange(points.shape[1]), free)
        for row, column in zip(table, columns, strict=True):
            reaction, moved = self._parts[column]
            jump = self._network.jumps[reaction]
            paces = jump / (self._steps_to(points + jump) - here)
            share = paces[:, moved].min(axis=1) - paces[:, (jump != 0) & ~moved].max(axis=1, initial=0)
            changes = (self._steps_to(points + self._jumps[column] * is_free) - here) @ self._network.steps
            row[:] = share.clip(0) * (counts >= -changes.T).all(axis=0)
        return table.T

    def _steps_to(self, points: Integers) -> Integers:
        if not self._fine.any():
            return points * self._factors
        return np.where(points <= self._fine, points, self._fine + (points - self._fine) * self._factors)

    def _movers(self, reaction: int, changed: Integers) -> list[np.ndarray]:
        """The sets of axes that a reaction can move together, as masks."""
        groups: dict[tuple[int, int], list[int]] = {}  # of axes whose spacings are always equal
        for axis in changed:
            groups.setdefault((self._factors[axis], axis if self._fine[axis] else -1), []).append(axis)
        if len(groups) > _MOST_SPACINGS:
            raise ModelError(
                f"reaction {reaction + 1} changes species with {len(groups)} different spacings, and the "
                f"limit is {_MOST_SPACINGS}; use fewer distinct factors, and no fine_below"
            )
        return [
            np.isin(np.arange(len(self._factors)), list(itertools.chain(*chosen)))
            for size in range(1, len(groups) + 1)
            for chosen in itertools.combinations(groups.values(), size)
        ]
