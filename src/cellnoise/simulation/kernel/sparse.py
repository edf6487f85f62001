"""The direct method for large networks, for one cell at a time.

The propensities are the leaves of a tree of sums, four children to a node. A reaction is found by walking
down it, and only the propensities that read a changed row are worked out again. Every node is summed afresh
from its children, so the tree is a function of the cell's saved rows alone, and nothing drifts.

A rate that depends on the clock is thinned: its leaf is an upper bound over the cell's window of time.

The network is a table of whole numbers, laid out by `simulation/sparse.py`. A span in it is the address of
a list's first entry, then the address just past its last.
"""

import math
from typing import Any, Protocol

from numba import uint64

from cellnoise.simulation.kernel.direct import (
    Fragment,
    commit,
    may_move,
    redraw,
)
from cellnoise.simulation.kernel.primitives import (
    Cell,
    as_bits,
    inlined,
    pasted,
    select,
    shifted,
)
from cellnoise.simulation.kernel.rows import (
    CELL,
    CLOCK,
    HEADER_ROWS,
    KNOT,
    LANES,
    PICK,
    STATUS,
    TRIGGER_CHANGED,
    WAIT,
    WINDOW,
    WINDOW_END,
    WINDOW_START,
)
from cellnoise.simulation.kernel.windows import candidate_time, next_window, window_end

# The method's own values, side by side after the header. Only the first is saved with a cell.
OWN = HEADER_ROWS * LANES
REJECTIONS, ALWAYS_ZERO, ALWAYS_ONE, _LOADED, _EVENTS_DUE = range(OWN, OWN + 5)

# The table starts with the tree's offset, its depth, and the rejections that halve a window. Then come the
# spans of all reactions, of those in time, and of the rows that the environment and the events can change.
TREE, LEVELS, PATIENCE, ALL, TIMED, ENVIRONMENT, TARGETS, LAWS = 0, 1, 2, 3, 5, 7, 9, 16

# A law for each reaction follows: its form, whether it is in time, the span of its changes, and its slots.
FORM, IN_TIME, CHANGES, SLOTS, LAW_SIZE = 0, 1, 2, 4, 8

# The slots of a product are its four factors. Those of mass action are the addresses that enclose its gates,
# factors and divisors, each a pair of rows. Any other form's first slot is the address of its list of rows.
PRODUCT, MASS_ACTION, FIRST_GENERATED = range(3)

# A changed row's entry: the row, the change (or the row's shadow), and the span of the reactions reading it.
_ROW, _CHANGE, _SHADOW, _READERS, _ENTRY_SIZE = 0, 1, 1, 2, 4


class Table(Protocol):
    def __getitem__(self, address: int) -> int: ...


@inlined
def propensity(cell: Cell, table: Table, law: Table, time: float, rate: Fragment) -> float:
    """A reaction's propensity, or NaN if that is negative. `rate` holds the generated forms."""
    a, b, c, d = law[SLOTS], law[SLOTS + 1], law[SLOTS + 2], law[SLOTS + 3]
    if law[FORM] == PRODUCT:
        value = (cell[a] * cell[b]) * (cell[c] * cell[d])
    elif law[FORM] == MASS_ACTION:
        value = 1.0
        for at in range(b, c, 2):
            value *= cell[table[at]] + cell[table[at + 1]]
        for at in range(c, d, 2):
            value /= cell[table[at]] + cell[table[at + 1]]
        for at in range(a, b, 2):
            value = select(cell[table[at]] >= cell[table[at + 1]], value, 0.0)
    else:
        value = rate(cell, law[FORM], shifted(table, a), time)
    checked: float = select(value >= 0.0, value, math.nan)
    return checked


@inlined
def upper_bound(cell: Cell, table: Table, law: Table, rate: Fragment, bound: Fragment) -> float:
    """The most that a propensity can be in the window.

    Infinity makes the window shrink, so it also serves to close in on the moment when a law turns unsound.
    """
    first = propensity(cell, table, law, cell[WINDOW_START], rate)
    if not law[IN_TIME] or _is_least_window(cell):
        return first
    slots = shifted(table, law[SLOTS])
    last, most = rate(cell, law[FORM], slots, cell[WINDOW_END]), bound(cell, law[FORM], slots)
    return most if (first >= 0.0) & (last >= 0.0) & (most >= 0.0) else math.inf


@inlined
def _is_least_window(cell: Cell) -> Any:
    return as_bits(cell[WINDOW_END]) - as_bits(cell[WINDOW_START]) <= uint64(1)


@inlined
def _law(table: Table, reaction: int) -> Any:
    return shifted(table, LAWS + LAW_SIZE * reaction)


@inlined
def _refresh(cell: Cell, table: Table, span: int, weigh: Fragment) -> None:
    """Work out the leaves of some reactions, and the sums above them."""
    tree, leaves = shifted(cell, table[TREE]), 1 << 2 * table[LEVELS]
    for at in range(table[span], table[span + 1]):
        node = leaves + table[at]
        tree[node] = total = weigh(cell, table, _law(table, table[at]))
        while node > 1:
            # Paired in this way, the sum has the same bits whichever child it starts from.
            total = (total + tree[node ^ 1]) + (tree[node ^ 2] + tree[node ^ 3])
            node >>= 2
            tree[node] = total


@inlined
def _pick(cell: Cell, table: Table, draw: float) -> tuple[int, float, float]:
    """The reaction in whose share a draw falls, how far into the share, and the share.

    Rounding can carry a draw past the last share, and nothing may fire then.
    """
    tree, node = shifted(cell, table[TREE]), 1
    for _ in range(table[LEVELS]):
        node <<= 2
        one = tree[node]
        two = one + tree[node + 1]
        three = two + tree[node + 2]
        node += int(draw >= one) + int(draw >= two) + int(draw >= three)
        draw -= select(draw >= two, select(draw >= three, three, two), select(draw >= one, one, 0.0))
    return node - (1 << 2 * table[LEVELS]), draw, tree[node]


@inlined
def _fire(cell: Cell, table: Table, reaction: int, weigh: Fragment) -> None:
    law = _law(table, reaction)
    first, end = law[CHANGES], law[CHANGES + 1]
    for at in range(first, end, _ENTRY_SIZE):
        cell[table[at + _ROW]] += table[at + _CHANGE]
    for at in range(first, end, _ENTRY_SIZE):
        _refresh(cell, table, at + _READERS, weigh)


@inlined
def _remember(cell: Cell, table: Table, span: int) -> None:
    for at in range(table[span], table[span + 1], _ENTRY_SIZE):
        cell[table[at + _SHADOW]] = cell[table[at + _ROW]]


@inlined
def _catch_up(cell: Cell, table: Table, weigh: Fragment) -> None:
    """Bring the tree up to date with whatever the service pass did."""
    if cell[_LOADED] != cell[CELL] + 1.0:
        cell[_LOADED], cell[ALWAYS_ONE] = cell[CELL] + 1.0, 1.0
        _refresh(cell, table, ALL, weigh)
    else:
        end = table[TARGETS + 1] if cell[_EVENTS_DUE] else table[ENVIRONMENT + 1]  # the two lists adjoin
        for at in range(table[ENVIRONMENT], end, _ENTRY_SIZE):
            if cell[table[at + _ROW]] != cell[table[at + _SHADOW]]:
                _refresh(cell, table, at + _READERS, weigh)
    _remember(cell, table, ENVIRONMENT)
    cell[_EVENTS_DUE] = 0.0


@inlined
def _hand_over(cell: Cell, table: Table) -> None:
    """Reactions change the targets of events too, so their shadows are taken just before events fire."""
    if cell[STATUS] == TRIGGER_CHANGED:
        cell[_EVENTS_DUE] = 1.0
        _remember(cell, table, TARGETS)


@pasted
def step(cell: Cell, table: Table, steps: int, weigh: Fragment, unchanged: Fragment) -> int:
    """Move a cell, whose rates are constant between knots, until it needs service. Returns the tries made."""
    _catch_up(cell, table, weigh)
    redraw(cell, cell[WAIT] == 0.0)
    for tries in range(steps):
        total = abs(cell[table[TREE] + 1])  # a total of −0.0 must also mean never
        time = cell[CLOCK] + cell[WAIT] / total
        inside, sound = time < cell[KNOT], total < math.inf
        time = select(sound, select(inside, time, cell[KNOT]), cell[CLOCK])
        if not may_move(cell, time, sound, unchanged(cell)):
            _hand_over(cell, table)
            return tries + 1
        reaction, draw, share = _pick(cell, table, cell[PICK] * total)
        fires = inside & (draw < share)
        commit(cell, True, time, fires, cell[WINDOW])
        redraw(cell, True)
        if fires:
            _fire(cell, table, reaction, weigh)
    return steps


@pasted
def step_thinned(cell: Cell, table: Table, steps: int, model: tuple[Fragment, ...]) -> int:
    """The same when rates or triggers depend on the clock.

    A new window costs a bound for every rate in time. So it lasts across reactions, doubles when it runs
    out, and halves once it has no finite bound or its rejections have cost as much as a new one would.
    """
    weigh, rate, ceiling, switch, unchanged = model
    _catch_up(cell, table, weigh)
    redraw(cell, cell[WAIT] == 0.0)
    for tries in range(steps):
        clock = cell[CLOCK]
        if cell[WINDOW_END] <= clock < cell[KNOT]:
            cell[WINDOW_START], cell[WINDOW_END], cell[REJECTIONS] = clock, window_end(cell, switch(cell)), 0
            _refresh(cell, table, TIMED, weigh)
        end, total = cell[WINDOW_END], cell[table[TREE] + 1]
        sound = (total < math.inf) | ((total == math.inf) & (not _is_least_window(cell)))
        bound = total + ceiling(cell, clock, end)  # which adds infinity if a trigger may change
        time = select(sound, candidate_time(clock, end, bound, cell[WAIT]), clock)
        candidate = (time < end) & (bound < math.inf)
        reaction, draw, share = _pick(cell, table, cell[PICK] * total)
        if candidate and draw < share and _law(table, reaction)[IN_TIME]:
            share = propensity(cell, table, _law(table, reaction), time, rate)
            sound = share < math.inf
        if not may_move(cell, time, sound, unchanged(cell)):
            _hand_over(cell, table)
            return tries + 1
        fires = candidate & (draw < share)
        cell[REJECTIONS] += candidate & (not fires)
        lasts = candidate & (cell[REJECTIONS] < table[PATIENCE])
        window = next_window(cell[WINDOW], end - cell[WINDOW_START], time < end, lasts)
        commit(cell, True, time, fires, window)
        redraw(cell, True)
        if fires:
            _fire(cell, table, reaction, weigh)
        elif not lasts:
            cell[WINDOW_END] = time
    return steps
