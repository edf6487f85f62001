"""A growing set of states, with look-up by value."""

import numpy as np

from cellnoise.runtime.checks import Integers
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.compiled import kernel

OUTSIDE = -1  # the row of a state that is not in the set
_MANY = 50_000  # keys, for which a compiled merge beats a search for each


class StateSet:
    """States keep their rows as more are added.

    A state's key is a random linear function of it, modulo 2⁶⁴, so a jump adds a constant to every key.
    Among a million states, the chance that two share a key is below 1e-7.
    """

    def __init__(self, dimensions: int, limit: int) -> None:
        self.limit = limit
        self.states = np.empty((0, dimensions), dtype=np.int64)
        self._weights = np.random.default_rng(0).integers(-(2**63), 2**63, dimensions) | 1
        self._keys = self._rows = np.empty(0, dtype=np.int64)  # in the order of the keys
        self._targets: Integers | None = None
        self._columns: Integers | None = None

    def __len__(self) -> int:
        return len(self.states)

    @property
    def columns(self) -> Integers:
        """The states with a row for each species, which is quicker to scan."""
        if self._columns is None:
            self._columns = np.ascontiguousarray(self.states.T)
        return self._columns

    def find(self, states: Integers) -> Integers:
        """Each state's row, or -1."""
        keys = states @ self._weights
        order = keys.argsort()  # a search in order is several times quicker
        rows = np.empty_like(keys)
        rows[order] = self._rows_of(keys[order])
        return rows

    def firsts(self, states: Integers) -> Integers:
        """The place at which each different state first appears in `states`."""
        return np.unique(states @ self._weights, return_index=True)[1]

    def ranks(self, states: Integers) -> Integers:
        """For each of `states`, the entry of `firsts` that stands for it."""
        return np.unique(states @ self._weights, return_inverse=True)[1]

    def targets(self, jumps: Integers) -> Integers:
        """The row to which each jump leads from each state, or -1, at [jump, state]."""
        if self._targets is None:
            self._targets = np.empty((len(jumps), len(self)), dtype=np.int64)
            done: dict[int, Integers] = {}
            for rows, shift in zip(self._targets, (jumps @ self._weights).tolist(), strict=True):
                if (back := done.get(-shift)) is None:
                    rows[self._rows] = self._rows_of(self._keys + shift)
                else:
                    inside = np.flatnonzero(back >= 0)
                    rows[:] = -1
                    rows[back[inside]] = inside
                done[shift] = rows
        return self._targets

    def add(self, states: Integers) -> Integers:
        """Add the states that are new, and return their places in `states`."""
        keys = states @ self._weights
        order = keys.argsort()
        keys = keys[order]
        new = self._rows_of(keys) < 0
        new[1:] &= keys[1:] != keys[:-1]
        keys, order = keys[new], order[new]
        self.require_room(len(keys))
        chosen = np.zeros(len(states), dtype=bool)
        chosen[order] = True
        if len(keys):
            places = self._keys.searchsorted(keys)
            self._rows = np.insert(self._rows, places, len(self) - 1 + chosen.cumsum()[order])
            self._keys = np.insert(self._keys, places, keys)
            self.states = np.concatenate([self.states, states.compress(chosen, axis=0)])
            self.states.flags.writeable = False
            self._targets = self._columns = None
        return np.flatnonzero(chosen)

    def require_room(self, more: float) -> None:
        if len(self) + more > self.limit:
            raise TooLarge.because(f"it needs more than the limit of {self.limit:,} states")

    def _rows_of(self, keys: Integers) -> Integers:
        if not len(self):
            return np.full(len(keys), -1)
        if len(keys) > _MANY:
            kernel("match")(keys, self._keys, self._rows, rows := np.empty_like(keys))
            return rows
        places = self._keys[:-1].searchsorted(keys)
        return np.where(self._keys[places] == keys, self._rows[places], -1)
