"""Growing the set of states, by many layers in a round.

A state's credit is the logarithm of how far its estimated share of the error exceeds what can be ignored.
Each jump away from it has a cost, the fall in the logarithm of the probability. Rays run on until their
credit is spent, and further rays from the new states fill the corners between them.
"""

from dataclasses import dataclass

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.chain import Chain, Flags
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.partition import Partition
from cellnoise.stationary.exact.rays import rays
from cellnoise.stationary.exact.states import StateSet

_FIRST_REACH = 6.0  # standard deviations about a seed
_SHORTEST_LIMIT = 6  # steps that a ray may always take
_FIRST_STATES = 20_000
_DOWNHILL = 30  # times cheaper
_ROUGH_ERROR = 1e-3
_TINY = 1e-305


def surround(chain: Chain, space: StateSet) -> None:
    """Add the seeds, the states about them, and their daughters."""
    widths = np.zeros(chain.seeds.shape) if chain.widths is None else chain.widths
    for seed, width in zip(chain.seeds, widths, strict=True):
        with np.errstate(divide="ignore"):
            steps = ((_FIRST_REACH * width + 4) / np.abs(chain.jumps)).min(axis=1)
        space.add(seed[None])
        costs = 1 / np.maximum(steps, 1.5)
        _Grower(chain, space).fill(seed[None], np.ones(1), costs, _FIRST_STATES, downhill=False)
    if chain.division_rate:  # a set without the daughters favours cells that seldom divide
        dividing = (chain.division_rate(space.states) > 0).astype(float)
        space.add(Partition(chain, space, dividing).escapes(dividing)[0])


def extend(graph: Graph, space: StateSet, importance: Floats, allowed: float, boldness: float) -> None:
    """Add states until the leaks, each weighted by its tail's importance, should total `allowed`.

    Rays go `boldness` times as far as the slopes suggest.
    """
    chain, tails, kinds = graph.chain, graph.tails[graph.leaks], graph.kinds[graph.leaks]
    levels = np.log(np.maximum(importance, _TINY))
    credits = levels[tails] + np.log(graph.rates[graph.leaks])
    daughters, lost = graph.states[:0], np.zeros(0)
    if graph.partition:
        daughters, lost = graph.partition.escapes(np.maximum(importance, _TINY))
    credits = np.append(credits, np.log(lost))
    roughly_right = credits.max() < np.log(_ROUGH_ERROR / len(credits))
    credits -= _negligible(credits, allowed)
    most, (credits, inherited) = credits.max(), np.split(credits, [len(tails)])
    notable = levels + np.log(graph.outflow + _TINY) > np.log(allowed / 30)
    notable[tails[credits > 0]] = True
    grower = _Grower(chain, space, _ceilings(graph, notable) if roughly_right else np.inf)
    wanted = np.flatnonzero(credits > 0)
    # With bursts, hundreds of leaks reach one state from the same side. The strongest stands for them all.
    wanted = wanted[np.argsort(-credits[wanted])]
    wanted = wanted[space.firsts(3 * graph.beyond[wanted] + np.sign(chain.jumps[kinds[wanted]]))]
    slopes, depths = _slopes(graph, space, levels, tails[wanted], kinds[wanted])
    limits = np.maximum(2 * depths, _SHORTEST_LIMIT)
    slopes = np.maximum(slopes / boldness, credits[wanted] / limits)
    # A slope that was measured at faint leaks must not carry the strongest credit far across the set.
    safe_slopes = np.maximum(slopes, most / (3 * limits))
    costs = np.full(len(chain.jumps), most / _SHORTEST_LIMIT)
    for jump in np.unique(kinds[wanted]):
        costs[jump] = np.median(safe_slopes[kinds[wanted] == jump])
    tips, left = grower.shoot(graph.states[tails[wanted]], kinds[wanted], credits[wanted], slopes)
    new = np.flatnonzero(inherited > 0)
    new = new[space.add(daughters[new])]
    tips, left = np.concatenate([tips, daughters[new]]), np.concatenate([left, inherited[new]])
    grower.fill(tips, left, costs, 2 * graph.size + _FIRST_STATES, downhill=True)


def _negligible(levels: Floats, allowed: float) -> float:
    """The logarithm of the share that each leak may have, if the small ones stay as they are."""
    shares = np.sort(np.exp(np.minimum(levels - np.log(allowed), 1.0)))
    totals = shares.cumsum() + shares * np.arange(len(shares))[::-1]
    small = min(int(totals.searchsorted(1.0)), len(shares) - 1)
    return float(min(np.log(allowed / (len(shares) - small) / 2), levels.max() - 1))


def _slopes(
    graph: Graph, space: StateSet, levels: Floats, tails: Integers, kinds: Integers
) -> tuple[Floats, Integers]:
    """The fall for each step along the line behind each tail, and how far back the set goes.

    Right at the edge the leak steepens the fall, and near the line's peak it is flat. So it is measured
    between an eighth and a quarter of the way to the peak.
    """
    heights, depths = [levels[tails]], np.zeros_like(tails)
    going, distance = np.arange(len(tails)), 1
    while len(going):
        behind = space.find(graph.states[tails[going]] - distance * graph.chain.jumps[kinds[going]])
        going, behind = going[behind >= 0], behind[behind >= 0]
        depths[going] = distance
        heights.append(np.full(len(tails), np.log(_TINY)))
        heights[-1][going] = levels[behind]
        distance *= 2
    table, distances = np.array(heights), np.append(0, 2 ** np.arange(len(heights) - 1))
    peaks, each = (table >= table.max(axis=0) - 0.5).argmax(axis=0), np.arange(len(tails))
    far = np.maximum(peaks - 2, np.minimum(peaks, 2))
    near = np.maximum(far - 1, 0)
    return (table[far, each] - table[near, each]) / np.maximum(distances[far] - distances[near], 1), depths


def _ceilings(graph: Graph, notable: Flags) -> Floats:
    """A bound for each species whose tail is already long enough, where only notches remain to be filled."""
    ceilings = np.full(graph.states.shape[1], np.inf)
    for at, counts in enumerate(graph.columns):
        least, most = counts[notable].min(), counts[notable].max()
        if most + (most - least) / 10 < counts.max():
            ceilings[at] = most + (most - least) / 10 + np.abs(graph.chain.jumps[:, at]).max(initial=0)
    return ceilings


@dataclass(frozen=True)
class _Grower:
    chain: Chain
    space: StateSet
    ceilings: Floats | float = np.inf

    def shoot(
        self, origins: Integers, jumps: Integers, credits: Floats, costs: Floats, with_drift: bool = False
    ) -> tuple[Integers, Floats]:
        """Add the rays' states, and return the new ones with the credit that they have left."""
        moves = self.chain.jumps[jumps]
        room = np.where(moves > 0, (self.ceilings - origins) / np.maximum(moves, 1), np.inf).min(axis=1)
        lengths = np.minimum(np.ceil(credits / costs), np.maximum(room, 0))
        if with_drift:
            lengths = np.minimum(lengths, np.abs(origins * moves).max(axis=1))
        self.space.require_room(lengths.sum() / 8)  # rays overlap, and many are cut short
        states, owners, steps = rays(self.chain, origins, jumps, lengths.astype(np.int64), with_drift)
        new = self.space.add(states)
        owners = owners[new]
        return states.take(new, axis=0), credits[owners] - steps[new] * costs[owners]

    def fill(self, tips: Integers, credits: Floats, costs: Floats, most: int, *, downhill: bool) -> None:
        """Shoot rays from the tips and from all that they add, until about `most` states have been added.

        `downhill` makes losses that go with the drift cheap, since probability flows that way from the tails.
        """
        chain, space = self.chain, self.space
        moves = [(jump, True) for jump in np.argsort(-costs) if downhill and chain.jumps[jump].min() < 0]
        moves += [(jump, False) for jump in np.argsort(-costs)]
        done, enough = np.zeros(len(moves), dtype=np.int64), len(space) + most
        while len(space) < enough and (done < len(tips)).any():
            for at, (jump, with_drift) in enumerate(moves):
                fresh = done[at] + np.flatnonzero(credits[done[at] :] > 0)
                done[at] = len(tips)
                if len(fresh):
                    fresh = fresh[space.find(tips.take(fresh, axis=0) + chain.jumps[jump]) < 0]
                if len(fresh):
                    once = np.ones_like(fresh)
                    fresh = fresh[rays(chain, tips[fresh], jump * once, once, with_drift)[1]]
                if len(fresh) and len(space) < 4 * enough:
                    jumps = np.full(len(fresh), jump)
                    each = costs[jumps] / (_DOWNHILL if with_drift else 1)
                    new, left = self.shoot(tips[fresh], jumps, credits[fresh], each, with_drift)
                    tips, credits = np.concatenate([tips, new]), np.concatenate([credits, left])
