"""Moving through a chain by many repeats of one jump at a time, without passing a rate of zero."""

from dataclasses import replace

import numpy as np

from cellnoise.runtime.checks import Integers
from cellnoise.stationary.exact.chain import Chain
from cellnoise.stationary.exact.states import StateSet

_BEAM = 8
_PATIENCE = 25  # turns of a search that may pass without coming closer
_LONGEST = 2**12
_TURNS = 400


def runs(lengths: Integers) -> tuple[Integers, Integers]:
    """For runs laid end to end: the run that each place belongs to, and its position in that run."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]


def rays(
    chain: Chain, origins: Integers, jumps: Integers, lengths: Integers, with_drift: bool = False
) -> tuple[Integers, Integers, Integers]:
    """The states that each origin reaches by its jump, with the ray and the count of steps for each.

    `with_drift` ends a ray where the mean motion turns against it.
    """
    owners, steps = runs(lengths)
    kinds = jumps[owners]
    moves = chain.jumps.take(kinds, axis=0)
    before = origins.take(owners, axis=0) + steps[:, None] * moves
    after = before + moves
    rates = chain.rates(before)
    blocked = ~(rates[np.arange(len(owners)), kinds] > 0)
    if with_drift:
        with np.errstate(invalid="ignore"):
            blocked |= ~(np.einsum("sj,sj->s", rates, (chain.jumps @ chain.jumps.T)[kinds]) > 0)
    if chain.goal:
        blocked |= chain.goal(after)
    blocks = blocked.cumsum()
    passable = np.flatnonzero(blocks == (blocks - blocked)[np.arange(len(owners)) - steps])
    return after.take(passable, axis=0), owners[passable], steps[passable] + 1


def reaches(chain: Chain, origin: Integers, target: Integers) -> bool:
    """Whether a short best-first search finds a path through counts. False is no proof that there is none."""
    seen = StateSet(len(origin), 2**62)
    seen.add(origin[None])
    waiting, best, idle = origin[None], np.inf, 0
    sizes = (chain.jumps**2).sum(axis=1)
    for _ in range(_TURNS):
        distances = ((waiting - target).astype(float) ** 2).sum(axis=1)
        if not len(waiting) or idle > _PATIENCE or not len(sizes) or distances.min() == 0:
            break
        best, idle = (distances.min(), 0) if distances.min() < best else (best, idle + 1)
        order = distances.argsort()
        beam, waiting = waiting[order[:_BEAM]], waiting[order[_BEAM:]]
        lengths = np.maximum((target - beam) @ chain.jumps.T // sizes, 1)
        strides = 1 + lengths[0] // _LONGEST  # along a very long ray, rates are checked at intervals
        lengths //= strides
        lengths[1:] = np.minimum(lengths[1:], 16)  # long rays are costly, and the leader's are enough
        members, jumps = np.indices(lengths.shape).reshape(2, -1)
        striding = replace(chain, jumps=chain.jumps * strides[:, None])
        states, owners, steps = rays(striding, beam[members], jumps, lengths.ravel())
        valid = states.min(axis=1) >= 0
        states, owners, steps = states[valid], owners[valid], steps[valid]
        states = states[(steps == 1) | (np.diff(owners, append=-1) != 0)]
        waiting = np.concatenate([waiting, states[seen.add(states)]])
    return bool(seen.find(target[None])[0] >= 0)
