"""The transitions out of a set of states."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError
from cellnoise.stationary.exact.chain import Chain
from cellnoise.stationary.exact.states import StateSet

OUTSIDE = -1


def closed_classes(links: Any, exits: Integers | None = None) -> Integers:
    """A number for each state's class, or -1 if a link leaves the class or it holds one of the `exits`."""
    from scipy.sparse.csgraph import connected_components

    count, classes = connected_components(links, connection="strong")
    if count > 1:
        tails, heads = (classes[ends] for ends in links.nonzero())
        classes[np.isin(classes, tails[tails != heads])] = -1
    return np.asarray(classes if exits is None else np.where(np.isin(classes, classes[exits]), -1, classes))


class Graph:
    """Edges from `tails` to `heads` at positive `rates`.

    leaks: the edges that leave the set.
    arrivals: the edges into the chain's goal, which lead to its start instead.
    """

    def __init__(self, chain: Chain, space: StateSet) -> None:
        self.chain, self.states, self.size = chain, space.states, len(space)
        self.columns = space.columns
        self.jump_rates = table = np.ascontiguousarray(chain.rates(self.columns.T).T)
        if not (table.min(initial=0) >= 0 and table.max(initial=0) < np.inf):
            for jump, rates in enumerate(table):
                self._check(rates, chain.labels[jump] if chain.labels else f"jump {jump + 1}")
        edges = np.flatnonzero(table > 0)
        self._ends = edges.searchsorted(self.size * np.arange(1, len(table) + 1))  # of each jump's edges
        self.heads, self.rates = space.targets(chain.jumps).take(edges), table.take(edges)
        for jump, (start, end) in enumerate(pairwise([0, *self._ends])):
            edges[start:end] -= jump * self.size
        self.tails = edges
        self.leaks = np.flatnonzero(self.heads == OUTSIDE)
        self.division_rates = np.zeros(self.size)
        if chain.division_rate:
            self.division_rates = chain.division_rate(self.states)
            self._check(self.division_rates, "division")
            self._add_division(space)
        self.arrivals = self.leaks[:0]
        if chain.goal and chain.start is not None:
            arrived = chain.goal(self.beyond)
            self.arrivals = self.leaks[arrived]
            self.leaks, self.beyond = self.leaks[~arrived], self.beyond[~arrived]
            self.heads[self.arrivals] = space.find(chain.start[None])[0]

    @cached_property
    def beyond(self) -> Integers:
        """The state to which each leak leads. Division and a goal amend it."""
        return np.asarray(self.states[self.tails[self.leaks]] + self.chain.jumps[self.kinds(self.leaks)])

    @cached_property
    def outflow(self) -> Floats:
        """The total rate of each state's edges."""
        return self._by_tail(slice(None)) if self.chain.division_rate else self.jump_rates.sum(axis=0)

    @cached_property
    def leaking(self) -> Floats:
        """The total rate of each state's leaks."""
        return self._by_tail(self.leaks)

    @cached_property
    def is_selective(self) -> bool:
        """Whether this is a population in which some cells divide sooner than others."""
        return bool(self.chain.population and np.ptp(self.division_rates) > 0)

    @cached_property
    def matrix(self) -> Any:
        """The edges within the set, as a sparse matrix."""
        from scipy.sparse import csr_array

        inside = self.heads != OUTSIDE
        places = self.tails[inside], self.heads[inside]
        return csr_array((self.rates[inside], places), shape=(self.size, self.size))

    def kinds(self, edges: Integers) -> Integers:
        """Each edge's jump. Division follows the last."""
        return self._ends.searchsorted(edges, side="right")

    def has_edges_of(self, other: "Graph") -> bool:
        return np.array_equal(self.heads, other.heads) and np.array_equal(self.tails, other.tails)

    def is_connected(self) -> bool:
        """Whether every state leads to every other within the set."""
        return not closed_classes(self.matrix).any()

    def traps(self, pins: Integers) -> Integers:
        """A state from each class that has no pin, and that no edge leaves."""
        classes = closed_classes(self.matrix, np.concatenate([self.tails[self.leaks], pins]))
        labels, firsts = np.unique(classes, return_index=True)
        return firsts[labels >= 0]

    def never_reaches(self, origin: int, others: Integers) -> bool:
        """Whether no path leads to any of `others`, however many states were added."""
        from scipy.sparse.csgraph import breadth_first_order

        if not self.outflow[origin]:
            return True
        reached = np.zeros(self.size, dtype=bool)
        reached[breadth_first_order(self.matrix, origin, return_predecessors=False)] = True
        if reached[others].any():
            return False
        leaking = reached[self.tails[self.leaks]]
        if not leaking.any():
            return True
        # An endless class is cut off by a sum of species that none of its moves can change.
        moves = np.concatenate([self.states[reached], self.beyond[leaking]]) - self.states[origin]
        span = np.linalg.qr(moves.astype(float), mode="r")
        gaps = (self.states[others] - self.states[origin]).astype(float)
        left = gaps - gaps @ np.linalg.pinv(span, rcond=1e-10) @ span
        return bool((np.abs(left).max(axis=1) > 1e-4).all())

    def _by_tail(self, edges: Integers | slice) -> Floats:
        return np.bincount(self.tails[edges], self.rates[edges], self.size).astype(np.float64, copy=False)

    def _add_division(self, space: StateSet) -> None:
        assert self.chain.daughters
        mothers = np.flatnonzero(self.division_rates)
        rows, daughters, chances = self.chain.daughters(self.states[mothers])
        rates = self.division_rates[mothers[rows]] * chances * (2 if self.chain.population else 1)
        rows, daughters, rates = rows[rates > 0], daughters[rates > 0], rates[rates > 0]
        heads = space.find(daughters)
        self.beyond = np.concatenate([self.beyond, daughters[heads == OUTSIDE]])
        self.leaks = np.concatenate([self.leaks, len(self.heads) + np.flatnonzero(heads == OUTSIDE)])
        self.tails = np.concatenate([self.tails, mothers[rows]])
        self.heads = np.concatenate([self.heads, heads])
        self.rates = np.concatenate([self.rates, rates])

    def _check(self, rates: Floats, label: str) -> None:
        if not (rates.min() >= 0 and rates.max() < np.inf):
            at = np.argmin((rates >= 0) & (rates < np.inf))
            raise ModelError(
                f"the rate of {label} is {rates[at]:g} at {self.chain.described(self.states[at])}, which "
                "cells can reach; make it finite and not negative there, for instance with max(0, ...)"
            )
