"""A forecast of the states that a long, thin distribution needs, from a chain on a coarser lattice.

Abundant species move in strides. The forecast only chooses the first set of states: the error is still
measured on the true chain, and the set grows if it must.
"""

from dataclasses import replace

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError
from cellnoise.stationary.exact.chain import Chain, TooLarge
from cellnoise.stationary.exact.estimate import RETURN, relaxation_time
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.refinement import Forecast, Refinement
from cellnoise.stationary.exact.states import OUTSIDE

_STRIDES_IN_WIDTH = 10
_LEAST_SAVING = 6  # true states for each coarse one
_MOST_BLUR = 1.2  # times the expected standard deviation
_FEWEST_STATES = 10_000  # within six standard deviations; smaller sets are as quickly grown
_MARGIN = 0.9  # a forecast ignores what the leak drains from the edge, so it errs high already


def forecast(chain: Chain, tolerance: float, max_states: int) -> Forecast | None:
    """None if the coarser chain would not pay, or cannot be trusted."""
    if (strides := _strides_for(chain)) is None:
        return None
    room = max_states // int(strides.prod())
    try:
        scout = Refinement(_coarsened(chain, strides), min(6 * room, max_states // 4) + 1)
        probabilities = scout.solve(tolerance).probabilities
    except (ModelError, TooLarge):
        return None
    graph = scout.graph
    if scout.modes > 1 or _blurred(graph, probabilities, strides):
        return None
    leak = _MARGIN * tolerance / RETURN / relaxation_time(graph, probabilities)
    rows = _likeliest(graph, probabilities, leak)
    if len(rows) > 2 * room:
        raise TooLarge.needing(len(rows) * strides.prod(), max_states)
    return _refined(graph.states[rows], probabilities[rows], strides) if len(rows) < room else None


def _strides_for(chain: Chain) -> Integers | None:
    """Each species' stride, or None if a forecast would not pay or the chain is not one plain mode."""
    plain = chain.confined and chain.start is None and not chain.division_rate and not chain.goal
    if not plain or chain.widths is None or len(chain.seeds) > 1:
        return None
    widths, jumps = chain.widths[0], chain.jumps
    # A species must be able to take single steps alone, or most of a stride might be out of reach.
    stepping = (jumps[np.abs(jumps).sum(axis=1) == 1] != 0).any(axis=0)
    strides: Integers = np.where(stepping, np.maximum(widths // _STRIDES_IN_WIDTH, 1), 1).astype(np.int64)
    strides[np.abs(jumps).max(axis=0, initial=0) > strides] = 1
    if strides.prod(dtype=float) < _LEAST_SAVING or ((jumps[:, strides > 1] != 0).sum(axis=1) > 1).any():
        return None
    spans = 12 * widths[widths > 1]
    return strides if len(spans) > 1 and spans.prod() > _FEWEST_STATES else None


def _coarsened(chain: Chain, strides: Integers) -> Chain:
    """The chain in units of strides, with the same drift.

    A jump of part of a stride becomes a whole one with that chance. That alone would multiply a species'
    own noise by its stride, so its births and deaths are netted, as in the Scharfetter-Gummel scheme.
    """
    assert chain.widths is not None
    long = strides > 1
    whole, staying = np.where(long, np.sign(chain.jumps), chain.jumps), np.where(long, 0, chain.jumps)
    chances = np.abs(chain.jumps[:, long] / strides[long]).sum(axis=1)
    jumps, places = np.unique(np.vstack([whole, staying]), axis=0, return_inverse=True)
    shares = np.zeros((len(jumps), len(whole)))
    np.add.at(shares, (places.ravel(), np.tile(np.arange(len(whole)), 2)), np.append(chances, 1 - chances))
    shares, jumps = shares[jumps.any(axis=1)], jumps[jumps.any(axis=1)]
    rows = {tuple(jump): at for at, jump in enumerate(jumps)}
    opposed = [
        (rows[tuple(step)], rows[tuple(-step)], strides @ step / np.abs(chain.jumps @ step).max())
        for step in np.eye(len(strides), dtype=np.int64)[long]
        if tuple(step) in rows and tuple(-step) in rows
    ]

    def rates(states: Integers) -> Floats:
        with np.errstate(all="ignore"):
            table = shares @ chain.rates(states * strides).T
            for up, down, steps in opposed:
                net, bias = table[up] - table[down], steps * np.log(table[up] / table[down])
                even = ~(np.abs(bias) > 1e-9)
                table[up] = np.where(even, table[up] / steps, -net / np.expm1(-bias))
                table[down] = np.where(even, table[down] / steps, net / np.expm1(bias))
        return table.T

    seeds = np.rint(chain.seeds / strides).astype(np.int64)
    return replace(chain, jumps=jumps, rates=rates, seeds=seeds, widths=chain.widths / strides, labels=())


def _blurred(graph: Graph, probabilities: Floats, strides: Integers) -> bool:
    """Whether strides widened a species, as they do if it is quickly bound and released."""
    assert graph.chain.widths is not None
    counts = graph.columns[strides > 1]
    variances = (counts - (counts @ probabilities)[:, None]) ** 2 @ probabilities
    return bool((np.sqrt(variances) > _MOST_BLUR * graph.chain.widths[0, strides > 1]).any())


def _likeliest(graph: Graph, probabilities: Floats, leak: float) -> Integers:
    """The rows of the fewest likely states from which at most this flux leaves."""
    order = np.argsort(-probabilities)
    ranks = np.full(graph.size + 1, graph.size)
    ranks[order] = np.arange(graph.size)
    tails, heads = ranks[graph.tails], ranks[graph.heads]
    outward = (tails < heads) & (graph.heads != OUTSIDE)
    flows = (probabilities[graph.tails] * graph.rates)[outward]
    changes = np.bincount(heads[outward], flows, graph.size) - np.bincount(tails[outward], flows, graph.size)
    leaving = changes[::-1].cumsum()  # from the faint end, so that rounding does not swamp it
    return order[: graph.size + 1 - int(np.argmax(leaving > leak))]


def _refined(states: Integers, probabilities: Floats, strides: Integers) -> Forecast:
    """The true states that coarse ones stand for, neighbours close in memory, and their probabilities."""
    order = np.lexsort(states.T[np.argsort(np.ptp(states, axis=0) * strides)])
    offsets = np.indices(tuple(strides)).reshape(len(strides), -1).T
    fine = np.repeat(states[order] * strides, len(offsets), axis=0)
    fine.reshape(len(states), -1)[:] += offsets.ravel()
    return Forecast(fine, np.repeat(probabilities[order] / len(offsets), len(offsets)))
