"""A growing set of states, with look-up by value."""

import copy

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.compiled import kernel

OUTSIDE = -1  # the row of a state that is not in the set


class StateSet:
    """States keep their rows as more are added.

    A state's key is a random linear function of it, modulo 2⁶⁴, so a jump adds a constant to every key.
    Among a million states, the chance that two share a key is below 1e-7. Rows are kept in a hash table.
    """

    def __init__(self, dimensions: int, limit: int) -> None:
        self.limit = limit
        self._weights = np.random.default_rng(0).integers(-(2**63), 2**63, dimensions) | 1
        self._parts = [np.empty((0, dimensions), dtype=np.int64)]  # joined when they are asked for
        self._size, self._keys, self._table = 0, np.empty(1, dtype=np.int64), np.full(2, OUTSIDE, np.int32)
        self._columns: Integers | None = None
        self._ends: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def __len__(self) -> int:
        return self._size

    def fork(self) -> "StateSet":
        other = copy.copy(self)
        other._keys, other._table = self._keys.copy(), self._table.copy()
        return other

    @property
    def states(self) -> Integers:
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        self._parts[0].flags.writeable = False
        return self._parts[0]

    @property
    def columns(self) -> Integers:
        """The states with a row for each species, which is quicker to scan."""
        if self._columns is None:
            self._columns = np.ascontiguousarray(self.states.T)
        return self._columns

    def find(self, states: Integers) -> Integers:
        """Each state's row, or OUTSIDE."""
        rows = states @ self._weights
        kernel("look_up")(self._table, self._keys, self._size, self._size, rows)
        return rows

    def firsts(self, states: Integers) -> Integers:
        """The place at which each different state first appears in `states`."""
        return np.unique(states @ self._weights, return_index=True)[1]

    def ranks(self, states: Integers) -> Integers:
        """For each of `states`, the entry of `firsts` that stands for it."""
        return np.unique(states @ self._weights, return_inverse=True)[1]

    def edges(self, jumps: Integers, table: Floats) -> tuple[np.ndarray, np.ndarray, np.ndarray, Floats]:
        """The tail, head, jump and rate for each positive rate in a table by jump and state."""
        if self._ends is not None:  # other parameters seldom change which rates are zero
            rates = table.take(self._ends[2] * np.int64(self._size) + self._ends[0])
            if rates.all() and np.count_nonzero(table) == len(rates):
                return *self._ends, rates
        ends, rates = np.empty((3, table.size), dtype=np.int32), np.empty(table.size)
        shifts, guesses = jumps @ self._weights, np.zeros(len(jumps), dtype=np.int64)
        count = kernel("connect")(self._table, self._keys, shifts, guesses, table, ends, rates)
        self._ends = ends[0, :count], ends[1, :count], ends[2, :count]
        return *self._ends, rates[:count]

    def add(self, states: Integers) -> Integers:
        """Add the states that are new, and return their places in `states`."""
        rows, before = states @ self._weights, self._size
        if before + len(rows) >= len(self._keys):
            known, room = self._keys[:before].copy(), 1 << (before + len(rows)).bit_length()
            self._keys, self._table = np.empty(room, dtype=np.int64), np.full(2 * room, OUTSIDE, np.int32)
            kernel("look_up")(self._table, self._keys, 0, room, known)
        self._size = kernel("look_up")(self._table, self._keys, before, len(self._keys), rows)
        new = np.flatnonzero(rows == OUTSIDE)
        if len(new):
            self._parts = [*(self._parts if before else ()), states.take(new, axis=0)]
            self._columns = self._ends = None
        self.require_room(0)
        return new

    def require_room(self, more: float) -> None:
        if len(self) + more > self.limit:
            raise TooLarge.because(f"it needs more than the limit of {self.limit:,} states")
