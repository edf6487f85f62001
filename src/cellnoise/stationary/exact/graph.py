"""The transitions out of a set of states."""

from functools import cached_property
from typing import Any

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError
from cellnoise.stationary.exact.chain import Chain
from cellnoise.stationary.exact.partition import Partition
from cellnoise.stationary.exact.states import OUTSIDE, StateSet


def closed_classes(links: Any, exits: Integers | None = None) -> Integers:
    """A number for each state's class, or -1 if a link leaves the class or it holds one of the `exits`."""
    from scipy.sparse.csgraph import connected_components

    count, classes = connected_components(links, connection="strong")
    if count > 1:
        tails, heads = (classes[ends] for ends in links.nonzero())
        classes[np.isin(classes, tails[tails != heads])] = -1
    return np.asarray(classes if exits is None else np.where(np.isin(classes, classes[exits]), -1, classes))


class Graph:
    """Edges from `tails` to `heads` at positive `rates`, one for each jump from each state.

    kinds: each edge's jump.
    leaks: the edges that leave the set.
    arrivals: the edges into the chain's goal, which lead to its start instead.
    partition: division, which has no edges here. In a population it comes at twice the rate.
    """

    def __init__(self, chain: Chain, space: StateSet) -> None:
        self.chain, self.states, self.size = chain, space.states, len(space)
        self.columns = space.columns
        self.jump_rates = table = np.ascontiguousarray(chain.rates(self.columns.T).T, dtype=float)
        if not (table.min(initial=0) >= 0 and table.max(initial=0) < np.inf):
            for jump, rates in enumerate(table):
                self._check(rates, chain.labels[jump] if chain.labels else f"jump {jump + 1}")
        self.tails, self.heads, self.kinds, self.rates = space.edges(chain.jumps, table)
        self.leaks = np.flatnonzero(self.heads == OUTSIDE)
        self.division_rates = np.zeros(self.size)
        self.partition: Partition | None = None
        if chain.division_rate:
            self.division_rates = chain.division_rate(self.states)
            self._check(self.division_rates, "division")
            self.partition = Partition(chain, space, self.births)
        self.arrivals = self.leaks[:0]
        if chain.goal and chain.start is not None:
            arrived = chain.goal(self.beyond)
            self.arrivals = self.leaks[arrived]
            self.leaks, self.beyond = self.leaks[~arrived], self.beyond[~arrived]
            self.heads = self.heads.copy()  # the set keeps the original
            self.heads[self.arrivals] = space.find(chain.start[None])[0]

    @cached_property
    def beyond(self) -> Integers:
        """The state to which each leak leads. A goal amends it."""
        return np.asarray(self.states[self.tails[self.leaks]] + self.chain.jumps[self.kinds[self.leaks]])

    @property
    def births(self) -> Floats:
        """The rate at which each state has daughters that are followed."""
        return self.division_rates * (2 if self.chain.population else 1)

    @cached_property
    def outflow(self) -> Floats:
        """The total rate of each state's edges and births."""
        jumping: Floats = self.jump_rates.sum(axis=0)
        return jumping + self.births if self.partition else jumping

    @cached_property
    def leaking(self) -> Floats:
        """The total rate at which cells leave the set from each state."""
        jumping = np.bincount(self.tails[self.leaks], self.rates[self.leaks], self.size).astype(
            float, copy=False
        )
        return jumping + self.partition.leaking() if self.partition else jumping

    @cached_property
    def is_selective(self) -> bool:
        """Whether this is a population in which some cells divide sooner than others."""
        return bool(self.chain.population and np.ptp(self.division_rates) > 0)

    @cached_property
    def links(self) -> Any:
        """A sparse matrix of what leads where within the set. The partition's places follow the states."""
        from scipy.sparse import csr_array

        inside, nodes = self.heads != OUTSIDE, self.size
        tails, heads = self.tails[inside], self.heads[inside]
        if self.partition:
            more, nodes = self.partition.paths(), nodes + len(self.partition.rows)
            tails, heads = np.append(tails, more[0]), np.append(heads, more[1])
        return csr_array((np.ones(len(tails)), (tails, heads)), shape=(nodes, nodes))

    def listed(self) -> tuple[Integers, Integers, Floats]:
        """The tails, heads and rates, with a further edge for each outcome of a division."""
        if not self.partition:
            return self.tails, self.heads, self.rates
        tails, heads, rates = self.partition.edges
        return np.append(self.tails, tails), np.append(self.heads, heads), np.append(self.rates, rates)

    def arriving(self, weights: Floats) -> float:
        """The flux into the goal, from cells with these weights in each state."""
        flux = weights[self.tails[self.arrivals]] @ self.rates[self.arrivals]
        if self.partition and self.chain.goal:
            flux += self.partition.flux(weights) @ self.partition.arrived
        return float(flux)

    def has_edges_of(self, other: "Graph") -> bool:
        mine, theirs = self.partition, other.partition
        if (mine or theirs) and not (mine and theirs and mine.has_edges_of(theirs)):
            return False
        return np.array_equal(self.heads, other.heads) and np.array_equal(self.tails, other.tails)

    def is_connected(self) -> bool:
        """Whether every state leads to every other within the set."""
        from scipy.sparse.csgraph import connected_components

        return not np.ptp(connected_components(self.links, connection="strong")[1][: self.size])

    def traps(self, pins: Integers) -> Integers:
        """A state from each class that has no pin, and that no cell leaves."""
        classes = closed_classes(self.links, np.concatenate([self.tails[self.leaks], pins]))
        labels, firsts = np.unique(classes[: self.size], return_index=True)
        return firsts[labels >= 0]

    def never_reaches(self, origin: int, others: Integers) -> bool:
        """Whether no path leads to any of `others`, however many states were added."""
        from scipy.sparse.csgraph import breadth_first_order

        if not self.outflow[origin]:
            return True
        nodes = np.zeros(self.links.shape[0], dtype=bool)
        nodes[breadth_first_order(self.links, origin, return_predecessors=False)] = True
        reached, places = np.split(nodes, [self.size])
        if reached[others].any():
            return False
        beyond = self.beyond[reached[self.tails[self.leaks]]]
        if self.partition:
            escaped = np.flatnonzero(places & (self.partition.rows == OUTSIDE))
            beyond = np.concatenate([beyond, self.partition.states_at(escaped)])
        if not len(beyond):
            return True
        # An endless class is cut off by a sum of species that none of its moves can change.
        moves = np.concatenate([self.states[reached], beyond]) - self.states[origin]
        span = np.linalg.qr(moves.astype(float), mode="r")
        gaps = (self.states[others] - self.states[origin]).astype(float)
        left = gaps - gaps @ np.linalg.pinv(span, rcond=1e-10) @ span
        return bool((np.abs(left).max(axis=1) > 1e-4).all())

    def _check(self, rates: Floats, label: str) -> None:
        if not (rates.min() >= 0 and rates.max() < np.inf):
            at = np.argmin((rates >= 0) & (rates < np.inf))
            raise ModelError(
                f"the rate of {label} is {rates[at]:g} at {self.chain.described(self.states[at])}, which "
                "cells can reach; make it finite and not negative there, for instance with max(0, ...)"
            )
