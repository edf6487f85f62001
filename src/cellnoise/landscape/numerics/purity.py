"""The share of a dish below a threshold, and the time until it is no longer pure."""

import math

import numpy as np

from cellnoise.landscape.numerics.chain import Chain
from cellnoise.runtime.checks import Floats

_SETTLED = 1e-6  # from the steady fraction


def fraction_below(chain: Chain, shares: Floats, place: float) -> Floats:
    return np.asarray(shares[..., : np.searchsorted(chain.centres, place)].sum(axis=-1).clip(0, 1))


def purity_times(chain: Chain, shares: Floats, place: float, purity: float) -> Floats:
    """When each dish first has less than `purity` of its cells on the side of `place` where most began."""
    sides = np.where(fraction_below(chain, shares, place) >= 0.5, 1, -1)

    def margin(state: Floats) -> Floats:
        return np.asarray(0.5 + sides * (fraction_below(chain, state, place) - 0.5) - purity)

    # From the time of a hop between bins, each a third longer than the last, until all is decided.
    times = np.append(0, (4 / 3) ** np.arange(400) / np.median(chain.up))
    margins, end = [margin(shares)], margin(chain.steady())
    lost = margins[0] < 0
    for state in chain.evolve(shares, times[1:]):
        margins.append(margin(state))
        lost |= margins[-1] < 0
        if len(margins) > 3 and (lost | (np.abs(np.array(margins[-3:]) - end) < _SETTLED).all(axis=0)).all():
            break
    return np.array([_first_crossing(times, dish) for dish in np.transpose(margins)])


def _first_crossing(times: Floats, margins: Floats) -> float:
    """By a cubic through the first margin below zero and the three before it."""
    if (at := int((margins < 0).argmax())) == 0:
        return 0.0 if margins[0] < 0 else math.inf
    near, between = slice(max(at - 3, 0), at + 1), np.linspace(times[at - 1] / times[at], 1, 20)
    cubic = np.linalg.solve(np.vander(times[near] / times[at]), margins[near])
    return float(times[at] * np.interp(0, np.maximum.accumulate(-np.polyval(cubic, between)), between))
