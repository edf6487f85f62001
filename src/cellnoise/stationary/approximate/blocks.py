"""Gibbs moves of two species at a time, drawn from their own master equation with the others held still.

No detailed balance is assumed within a pair, so a model of two species is sampled exactly.
"""

import itertools
from functools import cache

import numpy as np

from cellnoise.runtime import progress, seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.stationary.approximate.lattice import Lattice
from cellnoise.stationary.approximate.network import Network

_MOST_STATES = 10**7  # in all the tables of one run


def run_blocks(
    network: Network, factors: Integers, starts: Floats, homes: Integers, cycles: int, seed: int
) -> Floats:
    """States by chain, cycle and species. A cycle pairs the species at random."""
    lattice, model, size = Lattice(network, factors), network.model, len(network.axes)
    mentions = np.array([[name in law.names for name in model.species] for law in model.propensities])
    reads = mentions @ (network.steps != 0).T | (network.jumps != 0)  # by reaction and axis
    centres, spent = lattice.nearest(network.centres), 0

    @cache
    def table(pair: tuple[int, ...], held: tuple[int, ...]) -> tuple[Integers, Floats]:
        nonlocal spent
        near = np.tile(held, (len(centres), 1))
        near[:, pair] = centres[:, pair]
        found = lattice.solve(pair, near)
        points, weights = found.states, found.probabilities
        if (spent := spent + len(points)) > _MOST_STATES:
            raise CellNoiseError(
                f"moves='blocks' has solved master equations of {_MOST_STATES:,} states in all, which is its "
                "limit; give a scale, ask for fewer samples, or use other moves"
            )
        return points, np.cumsum(weights)

    # A table is reused whenever the species that its rates depend on are as they were.
    matters = {
        pair: reads[network.jumps[:, pair].any(axis=1)].any(axis=0) & ~np.isin(np.arange(size), pair)
        for pair in itertools.combinations(range(size), min(size, 2))
    }
    random = np.random.default_rng(seeds.stream(seed, "gibbs blocks"))
    now, path = lattice.nearest(starts), np.empty((len(starts), cycles, size), np.int64)
    for cycle in range(cycles):
        progress.report("Sampling", cycle / cycles)
        order = random.permutation(size).tolist()
        for first in range(0, size, 2):
            pair = tuple(sorted({order[first], order[(first + 1) % size]}))
            proposed = now.copy()
            for chain, held in enumerate(np.where(matters[pair], now, centres[0]).tolist()):
                points, cumulative = table(pair, tuple(held))
                proposed[chain, pair] = points[np.searchsorted(cumulative[:-1], random.random())]
            if homes[0] >= 0:
                strayed = network.nearest_mode(lattice.counts(proposed)) != homes
                proposed[strayed] = now[strayed]
            now = proposed
        path[:, cycle] = now
    return lattice.counts(path)
