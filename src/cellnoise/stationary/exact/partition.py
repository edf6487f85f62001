"""Where division sends cells, found one species at a time and without a list of the outcomes."""

import math
from functools import cached_property

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.chain import Chain, TooLarge
from cellnoise.stationary.exact.halving import halved
from cellnoise.stationary.exact.rays import runs
from cellnoise.stationary.exact.states import OUTSIDE, StateSet

MAX_OUTCOMES = 10_000_000  # that may be listed
MAX_PLACES = 30_000_000
MAX_COUNT = 100_000


class Partition:
    """Division at the given rate in each state of a set.

    Daughters are tallied in a box. Its first axis is for the counts that are not halved, and each halved
    species has a further one, from zero. A place is an index into the flattened box.

    rows: for each place, the state that a daughter there is in, or OUTSIDE. The goal leads to the start.
    outcomes: how many pairs of a mother and a daughter there are.
    """

    def __init__(self, chain: Chain, space: StateSet, rates: Floats) -> None:
        self._size, self._halved = len(space), list(chain.halved)
        self.mothers = np.flatnonzero(rates)
        self._rates, states = rates[self.mothers], space.states[self.mothers]
        states = chain.reset(states) if chain.reset else states
        self._counts = states[:, self._halved]
        self.outcomes = float((self._counts + 1.0).prod(axis=1).sum())
        states[:, self._halved] = 0
        self._bases = states[space.firsts(states)]
        self._shape = (len(self._bases), *(self._counts.max(axis=0, initial=0) + 1).tolist())
        if math.prod(self._shape) > MAX_PLACES or self._counts.max(initial=0) > MAX_COUNT:
            raise TooLarge.because("its cells divide with too many molecules")
        self.places = np.ravel_multi_index((space.ranks(states), *self._counts.T), self._shape)
        daughters = self.states_at(np.arange(math.prod(self._shape)))
        self.rows = space.find(daughters)
        self.arrived = np.zeros(len(self.rows), dtype=bool)
        if chain.goal and chain.start is not None:
            self.arrived = (self.rows == OUTSIDE) & chain.goal(daughters)
            self.rows[self.arrived] = space.find(chain.start[None])[0]

    def states_at(self, places: Integers) -> Integers:
        if not len(places):
            return self._bases[:0]
        bases, *counts = np.unravel_index(places, self._shape)
        states = self._bases.take(bases, axis=0)
        for column, values in zip(self._halved, counts, strict=True):
            states[:, column] = values
        return states

    def flux(self, weights: Floats) -> Floats:
        """The flux of daughters into each place, from cells with these weights in each state."""
        mothers = np.bincount(self.places, weights[self.mothers] * self._rates, len(self.rows))
        return self._halve(mothers, backward=False)

    def inflow(self, weights: Floats) -> Floats:
        """The same into each state."""
        return np.bincount(self.rows + 1, self.flux(weights), self._size + 1)[1:].astype(float, copy=False)

    def escapes(self, weights: Floats) -> tuple[Integers, Floats]:
        """The daughters outside the set, and the flux into each."""
        flux = self.flux(weights)
        places = np.flatnonzero((self.rows == OUTSIDE) & ~self.arrived & (flux > 0))
        return self.states_at(places), flux[places]

    def leaking(self) -> Floats:
        """For each state, the rate at which its daughters fall outside the set."""
        rates = np.zeros(self._size)
        rates[self.mothers] = self._rates * self._halve(self.rows == OUTSIDE, backward=True)[self.places]
        return rates

    @cached_property
    def edges(self) -> tuple[Integers, Integers, Floats]:
        """The tail, head and rate of every outcome."""
        from scipy.special import gammaln

        if self.outcomes > MAX_OUTCOMES:
            raise TooLarge.because("cells change too slowly from one generation to the next")
        which, places, logs = np.arange(len(self.mothers)), self.places, np.zeros(len(self.mothers))
        for axis, counts in enumerate(self._counts.T, 1):
            owners, lost = runs(counts[which] + 1)
            factorials = gammaln(np.arange(1, self._shape[axis] + 1))
            which, places = which[owners], places[owners] - lost * math.prod(self._shape[axis + 1 :])
            had = counts[which]
            logs = (
                logs[owners] + factorials[had] - factorials[lost] - factorials[had - lost] - had * np.log(2)
            )
        return self.mothers[which], self.rows[places], self._rates[which] * np.exp(logs)

    def paths(self) -> tuple[Integers, Integers]:
        """Links from each mother to just her daughters, through places numbered after the states."""
        nodes = self._size + np.arange(len(self.rows))
        box, inside = nodes.reshape(self._shape), self.rows != OUTSIDE
        tails, heads = [self.mothers, nodes[inside]], [nodes[self.places], self.rows[inside]]
        for axis in range(1, box.ndim):  # the loss of one molecule
            tails.append(np.delete(box, 0, axis).ravel())
            heads.append(np.delete(box, -1, axis).ravel())
        return np.concatenate(tails), np.concatenate(heads)

    def has_edges_of(self, other: "Partition") -> bool:
        pairs = (self.mothers, other.mothers), (self.places, other.places), (self.rows, other.rows)
        return self._shape == other._shape and all(np.array_equal(*pair) for pair in pairs)

    def _halve(self, values: np.ndarray, *, backward: bool) -> Floats:
        box = values.reshape(self._shape).astype(float, copy=False)
        for axis in range(1, box.ndim) if box.size else ():
            lines = box.swapaxes(axis, -1)
            box = (
                halved(lines.reshape(-1, lines.shape[-1]), backward=backward)
                .reshape(lines.shape)
                .swapaxes(axis, -1)
            )
        return box.ravel()
