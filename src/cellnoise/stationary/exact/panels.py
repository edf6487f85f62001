"""The Numba loops that eliminate fronts, a panel of eight states at a time.

A front is a square table of rates: its own states, padded to whole panels, and then its border. For each
panel, `kept` gets the rates into it from each later state that has any, and then its dwell times.
`senders` gets those states' places in the front, and then their number.
"""

from typing import Any

import numpy as np

from cellnoise.stationary.exact.kernels import PANEL
from cellnoise.stationary.exact.vectors import add_product, load, spread, store, total

_TILE = 384  # columns; this much of a panel stays in the fastest cache


def eliminate(
    fronts: Any,
    span: Any,
    edges: Any,
    slots: Any,
    rates: Any,
    stack: Any,
    work: Any,
    onward: Any,
    pile: Any,
    kept: Any,
    senders: Any,
    keeps_onward: bool,
) -> bool:
    """Eliminate the fronts in span[0]:span[1]. Returns False at a pivot that is not positive.

    span[2:] are the heights of `stack`, `pile`, `senders` and `onward`. The last stays at zero unless
    `keeps_onward`, which `advance` needs.
    """
    depth, top, used, ahead = span[2], span[3], span[4], span[5]
    zero, one = spread(0.0), spread(1.0)
    index = np.uint64  # an unsigned index spares the test for a negative one
    for front in range(span[0], span[1]):
        count, border = fronts[front, 1] - fronts[front, 0], fronts[front, 5]
        own = (count + PANEL - 1) & -PANEL
        size, padded = own + border, (border + PANEL - 1) & -PANEL
        width = own + padded
        for at in range(0, size * width, PANEL):
            store(work, at, zero)
        for at in range(index(fronts[front - 1, 3] if front else 0), index(fronts[front, 3])):
            work[index(edges[at, 1] * width + edges[at, 2])] += rates[index(edges[at, 0])]
        for _ in range(fronts[front, 2]):
            depth -= 1
            begin, length = fronts[stack[depth], 4], fronts[stack[depth], 5]
            top -= length * length
            for i in range(length):
                row, source = slots[index(begin + i)] * width, top + i * length
                for j in range(length):
                    work[index(row + slots[index(begin + j)])] += pile[index(source + j)]

        for first in range(0, count, PANEL):
            rest, corner, earlier = first + PANEL, first * width + first, used
            for i in range(rest, size):
                inflows = load(work, i * width + first)
                store(kept, used * PANEL, inflows)
                senders[index(used)] = i
                used += total(inflows) != 0

            # Gauss-Jordan steps turn an identity matrix into the dwell times. `onward` holds the exits.
            dwell, states = used * PANEL, min(PANEL, count - first)
            for j in range(PANEL):
                sums = zero
                for k in range(rest, width, PANEL):
                    sums = add_product(sums, one, load(work, (first + j) * width + k))
                onward[index(ahead + j)] = total(sums)
                store(kept, dwell + j * PANEL, zero)
                kept[index(dwell + j * PANEL + j)] = j < states
            for j in range(states):
                row, exits = corner + j * width, onward[index(ahead + j)]
                pivot = exits
                for k in range(j + 1, states):
                    pivot += work[index(row + k)]
                if not pivot > 0:
                    return False
                scale = 1 / pivot
                moves = add_product(zero, spread(scale), load(work, row))
                times = add_product(zero, spread(scale), load(kept, dwell + j * PANEL))
                exits *= scale
                for i in range(PANEL):
                    other, target = corner + i * width, dwell + i * PANEL
                    inflow = work[index(other + j)]
                    if inflow:
                        store(work, other, add_product(load(work, other), spread(inflow), moves))
                        store(kept, target, add_product(load(kept, target), spread(inflow), times))
                        onward[index(ahead + i)] += inflow * exits
                store(work, row, moves)
                store(kept, dwell + j * PANEL, times)
                onward[index(ahead + j)] = exits

            for left in range(rest, width, _TILE):
                columns = min(_TILE, width - left)
                for k in range(0, columns, PANEL):  # the chance of leaving the panel for each later state
                    for i in range(PANEL):
                        sums = zero
                        for j in range(PANEL):
                            time = spread(kept[index(dwell + i * PANEL + j)])
                            sums = add_product(sums, time, load(work, (first + j) * width + left + k))
                        store(onward, ahead + (k + i) * PANEL, sums)
                for at in range(earlier, used):
                    row, rate = senders[index(at)] * width + left, at * PANEL
                    shares = (
                        kept[index(rate)],
                        kept[index(rate + 1)],
                        kept[index(rate + 2)],
                        kept[index(rate + 3)],
                        kept[index(rate + 4)],
                        kept[index(rate + 5)],
                        kept[index(rate + 6)],
                        kept[index(rate + 7)],
                    )
                    for k in range(0, columns, PANEL):
                        sums = load(work, row + k)
                        for j in range(PANEL):
                            sums = add_product(sums, spread(shares[j]), load(onward, ahead + (k + j) * PANEL))
                        store(work, row + k, sums)
                ahead += columns * PANEL * keeps_onward
            senders[used + PANEL - 1] = used - earlier
            used += PANEL

        for i in range(border):  # each row overwrites the padding of the one before
            for k in range(0, padded, PANEL):
                store(pile, top + i * border + k, load(work, (own + i) * width + own + k))
        top += border * border
        stack[depth] = front
        depth += 1
    span[2], span[3], span[4], span[5] = depth, top, used, ahead
    return True


def advance(fronts: Any, members: Any, onward: Any, work: Any, supply: Any) -> None:
    """Pass each state's supply of cells on to the later states at which those cells first arrive."""
    index, ahead = np.uint64, 0
    for front in range(len(fronts)):
        start, count, border = fronts[front, 0], fronts[front, 1] - fronts[front, 0], fronts[front, 5]
        own = (count + PANEL - 1) & -PANEL
        for at in range(0, own + border, PANEL):
            store(work, at, spread(0.0))
        for at in range(count):
            work[index(at)] = supply[index(start + at)]
        for first in range(0, count, PANEL):
            for k in range(first + PANEL, own + border, PANEL):
                sums = load(work, k)
                for j in range(PANEL):
                    sums = add_product(sums, spread(work[index(first + j)]), load(onward, ahead + j * PANEL))
                store(work, k, sums)
                ahead += PANEL * PANEL
        for at in range(count):
            supply[index(start + at)] = work[index(at)]
        for at in range(border):
            supply[index(members[index(fronts[front, 4] + at)])] += work[index(own + at)]


def substitute(fronts: Any, members: Any, kept: Any, senders: Any, work: Any, times: Any) -> None:
    """Replace each eliminated state's advanced supply by the time spent there, given that in the sources."""
    index, used = np.uint64, len(senders)
    for front in range(len(fronts) - 1, -1, -1):
        start, count, border = fronts[front, 0], fronts[front, 1] - fronts[front, 0], fronts[front, 5]
        own = (count + PANEL - 1) & -PANEL
        for at in range(own):
            work[index(at)] = times[index(start + at)] if at < count else 0.0
        for at in range(border):
            work[index(own + at)] = times[index(members[index(fronts[front, 4] + at)])]
        for first in range(own - PANEL, -1, -PANEL):
            dwell = used - PANEL
            used = dwell - senders[used - 1]
            inflows, spent = load(work, first), spread(0.0)
            for at in range(used, dwell):
                inflows = add_product(
                    inflows, spread(work[index(senders[index(at)])]), load(kept, at * PANEL)
                )
            store(work, first, inflows)
            for j in range(min(PANEL, count - first)):
                spent = add_product(spent, spread(work[index(first + j)]), load(kept, (dwell + j) * PANEL))
            store(work, first, spent)
        for at in range(count):
            times[index(start + at)] = work[index(at)]
