"""The small chain among the pins: the weight of each, and what its leak could do to the answer.

A leaked cell is put back at the pin that it left. In truth it may have been bound for any other, which
misplaces probability for as long as that pin takes to reach the likeliest one.
"""

from dataclasses import dataclass, field

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.dense import balance, dwell_times
from cellnoise.stationary.exact.graph import Graph, closed_classes

SMALLEST_RATE = 1e-280
_MOST_PINS = 4000


@dataclass(frozen=True)
class Weights:
    """The arrays have an entry for each pin.

    slowest: the longest mean time to reach the likeliest pin.
    passing: the time spent near the pin on the way from the start to a closed class.
    waiting: the most time that is spent near it on the way from any pin. Times its leak, this is the
        chance that a switch is not followed to its end.
    """

    weights: Floats
    slowest: float = 0.0
    passing: Floats = field(default_factory=lambda: np.zeros(1))
    waiting: Floats = field(default_factory=lambda: np.zeros(1))
    closed_classes: int = 1
    start_recurs: bool = True
    growth_rate: float | None = None


def exchange(graph: Graph, pins: Integers, shapes: Floats) -> Floats:
    """The rates between pins, from the distribution about each of the first pins. The rest are absorbing."""
    if len(pins) > _MOST_PINS:
        raise TooLarge.because(f"cells can end in more than {_MOST_PINS:,} separate states")
    if len(pins) == 1:
        return np.zeros((1, 1))
    numbers = np.full(graph.size + 1, -1)
    numbers[pins] = np.arange(len(pins))
    edges = np.flatnonzero(numbers[graph.heads] >= 0)
    rates = np.zeros((len(pins), len(pins)))
    for row, shape in zip(rates, shapes, strict=False):
        flows = shape[graph.tails[edges]] * graph.rates[edges]
        row[:] = np.bincount(numbers[graph.heads[edges]], flows, len(pins))
        if graph.partition:
            row += graph.partition.inflow(shape)[pins]
    np.fill_diagonal(rates, 0)
    return rates


def weigh(graph: Graph, pins: Integers, shapes: Floats) -> Weights:
    """Weights for one lineage, from the same arguments as `exchange`."""
    if len(pins) == 1:
        return Weights(np.ones(1))
    rates = exchange(graph, pins, shapes)
    rates[~(rates > SMALLEST_RATE)] = 0
    leaks = np.pad(shapes @ graph.leaking, (0, len(pins) - len(shapes)))
    initial = graph.chain.start
    start = None if initial is None else int(np.argmax((graph.states[pins] == initial).all(axis=1)))
    classes = _final_classes(graph, pins, rates, leaks)
    ends = [(members, balance(rates[np.ix_(members, members)])) for members in classes]
    tops = [members[within.argmax()] for members, within in ends]
    rest = np.delete(np.arange(len(pins)), tops)
    arriving = rates[np.ix_(rest, tops)]
    times = dwell_times(rates[np.ix_(rest, rest)], arriving.sum(axis=1) + leaks[rest])

    origin = start or 0
    home = [origin in members for members, _ in ends]
    weights, passing, waiting = np.zeros((3, len(pins)))
    shares = np.array(home, dtype=float)
    if not any(home):
        spent = times[rest.searchsorted(origin)]
        shares = spent @ arriving if len(tops) > 1 else np.ones(1)
        passing[rest] = spent * (start is not None)
    elif start is not None and len(rest) and graph.never_reaches(pins[start], pins[rest]):
        times = np.zeros_like(times)  # the other pins were guesses, and no cell gets there
    if not (times < 1 / SMALLEST_RATE).all():
        lasting = graph.chain.described(graph.states[pins[rest[np.argmax(times.diagonal())]]])
        raise TooLarge.because(
            f"cells near {lasting} take over {1 / SMALLEST_RATE:.0e} time units to reach "
            f"{graph.chain.described(graph.states[pins[tops[0]]])}, so the weights of the two cannot be found"
        )
    shares = shares / shares.sum() if shares.any() else np.full(len(tops), 1 / len(tops))
    for share, (members, within) in zip(shares, ends, strict=True):
        weights[members] = share * within
    waiting[rest] = times.diagonal()
    slowest = float(times.sum(axis=1).max(initial=0))
    return Weights(weights, slowest, passing, waiting, int(np.count_nonzero(shares)), any(home))


def _final_classes(graph: Graph, pins: Integers, rates: Floats, leaks: Floats) -> list[Integers]:
    """The classes of pins that no rate leaves, and that no rate would leave in a larger set of states."""
    if np.count_nonzero(rates) == len(rates) * (len(rates) - 1):
        return [np.arange(len(rates))]
    labels = closed_classes(rates > 0)
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    classes.sort(key=lambda members: leaks[members].sum())
    for at in reversed(range(len(classes))):
        if len(classes) > 1 and graph.outflow[own := pins[classes[at][0]]]:
            others = pins[[members[0] for members in classes[:at] + classes[at + 1 :]]]
            if not graph.never_reaches(own, others):
                del classes[at]
    return classes
