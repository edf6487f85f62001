"""The loops that Numba compiles. They take their arrays ready-made, which keeps compiling short."""

from typing import Any

import numpy as np

PANEL = 8
_LEAF = 32
_SCATTER = 0x2545F4914F6CDD1D


def look_up(table: Any, keys: Any, size: int, room: int, wanted: Any) -> int:
    """Replace each wanted key by its row, or by -1. While there is room, those not found are then added.

    Returns the new size. The table's length is a power of two, and a full slot passes a key to the next.
    """
    mask = np.uint64(len(table) - 1)
    for place in range(len(wanted)):
        key = wanted[place]
        slot = np.uint64((key ^ (key >> 32)) * _SCATTER >> 32) & mask
        while table[slot] >= 0 and keys[np.uint32(table[slot])] != key:
            slot = (slot + np.uint64(1)) & mask
        wanted[place] = table[slot]
        if table[slot] < 0 and size < room:
            table[slot], keys[size] = size, key
            size += 1
    return size


def connect(table: Any, keys: Any, shifts: Any, guesses: Any, rates: Any, ends: Any, kept: Any) -> int:
    """List the tail, head and jump of each positive rate in `ends`, and return their number.

    States mostly come in runs, so the row after a jump's last head is tried before the hash table.
    """
    mask, size, count = np.uint64(len(table) - 1), rates.shape[1], np.uint64(0)
    for tail in range(size):
        for jump in range(len(shifts)):
            if rates[jump, tail] > 0:
                key, head = keys[tail] + shifts[jump], guesses[jump]
                if head >= size or keys[np.uint64(head)] != key:
                    slot = np.uint64((key ^ (key >> 32)) * _SCATTER >> 32) & mask
                    while table[slot] >= 0 and keys[np.uint32(table[slot])] != key:
                        slot = (slot + np.uint64(1)) & mask
                    head = table[slot]
                guesses[jump] = head + 1
                ends[0, count], ends[1, count], ends[2, count] = tail, head, jump
                kept[count] = rates[jump, tail]
                count += np.uint64(1)
    return int(count)


def link(places: Any, free: Any, tails: Any, heads: Any, lowest: Any) -> None:
    """Lower each free state's entries in `lowest` to the least coordinate among its free neighbours."""
    for edge in range(len(tails)):
        tail, head = np.uint32(tails[edge]), np.uint32(heads[edge])
        if heads[edge] >= 0 and free[tail] and free[head]:
            for axis in range(len(places)):
                here, there = places[axis, tail], places[axis, head]
                if here < there:
                    lowest[axis, head] = min(lowest[axis, head], here)
                elif here > there:
                    lowest[axis, tail] = min(lowest[axis, tail], there)


def dissect(
    places: Any, lowest: Any, spans: Any, order: Any, spare: Any, counts: Any, stack: Any, fronts: Any
) -> int:
    """Order states by nested dissection along coordinate planes, and return the number of fronts.

    `lowest` is the least coordinate among a state's neighbours, so a separator is as thick as the jumps
    across it. Each row of `fronts` is a start, an end and a number of children, with parents first.
    `counts` must start as zeros.
    """
    stack[0, 0], stack[0, 1] = 0, len(order)
    depth, made = 1, 0
    while depth:
        depth -= 1
        start, end = stack[depth, 0], stack[depth, 1]
        best, axis, cut, thinnest = 1e300, -1, 0, end - start
        for trial in range(len(places) if end - start > _LEAF else 0):
            if 2 * thinnest * spans[trial] < end - start:
                continue  # planes across this axis hold far more states than the cut already found
            place, low = places[trial], lowest[trial]
            least = most = place[order[start]]
            for at in range(np.uint64(start), np.uint64(end)):
                state = np.uint32(order[at])
                here, there = place[state], low[state]
                counts[0, np.uint32(here)] += 1
                counts[1, np.uint32(there)] += 1
                least, most = min(least, there), max(most, here)
            below = touching = 0
            for value in range(least, most + 1):
                below += counts[0, value]
                touching += counts[1, value]
                counts[0, value] = counts[1, value] = 0
                above = end - start - touching
                if touching - below + 0.1 < best * below * above:
                    best, axis, cut = (touching - below + 0.1) / (below * above), trial, value
                    thinnest = touching - below
        left = right = start
        if axis >= 0:
            place, low, upper, middle = places[axis], lowest[axis], 0, len(spare) - 1
            for at in range(np.uint64(start), np.uint64(end)):  # written to all three, to spare a branch
                state = np.uint32(order[at])
                order[np.uint64(left)] = spare[np.uint64(upper)] = spare[np.uint64(middle)] = state
                is_below, is_above = place[state] <= cut, low[state] > cut
                left += is_below
                upper += is_above
                middle -= 1 - is_below - is_above
            right = left + upper
            for at in range(np.uint64(upper)):
                order[np.uint64(left) + at] = spare[at]
            for at in range(end - right):
                order[right + at] = spare[len(spare) - 1 - at]
            stack[depth, 0], stack[depth, 1] = start, left
            stack[depth + 1, 0], stack[depth + 1, 1] = left, right
            depth += 2
        fronts[made, 0], fronts[made, 1], fronts[made, 2] = right, end, 2 if axis >= 0 else 0
        made += 1
    return made


def distribute(
    ends: Any, front_of: Any, as_tail: Any, as_head: Any, tails: Any, heads: Any, edges: Any
) -> None:
    """Sort the edges by the front that first meets them, each with its row and its ends' numbers.

    `ends` starts as zeros, and gets the end of each front's edges. Pins count as one more front.
    """
    index, none = np.uint32, np.uint32(len(as_head) - 1)  # a head of -1 has the last entry
    for edge in range(len(tails)):
        ends[index(min(front_of[index(tails[edge])], front_of[min(index(heads[edge]), none)]))] += 1
    start = 0
    for front in range(len(ends)):
        ends[front], start = start, start + ends[front]
    for edge in range(len(tails)):
        tail, head = index(tails[edge]), min(index(heads[edge]), none)
        owner = index(min(front_of[tail], front_of[head]))
        at = index(ends[owner])
        edges[at, 0], edges[at, 1], edges[at, 2] = edge, as_tail[tail], as_head[head]
        ends[owner] = at + 1


def analyse(fronts: Any, scratch: Any, edges: Any, members: Any, slots: Any) -> int:
    """Find each front's border, and the place in it of each edge and of its children's borders.

    Fronts come children first; columns 4 and 5 get the start and length of the border in `members`.
    Returns the most room that borders take as they wait for their parents, or -1 if `members` is too short.
    """
    local, marks, stack = scratch[0], scratch[1], scratch[2]
    node: Any
    height = highest = 0
    used = depth = first = 0
    for front in range(len(fronts)):
        start, end, children, last = fronts[front, 0], fronts[front, 1], fronts[front, 2], fronts[front, 3]
        if used + len(local) > len(members):
            return -1
        size = own = (end - start + PANEL - 1) & -PANEL
        for node in range(start, end):
            local[node], marks[node] = node - start, front
        depth -= children
        for child in range(depth, depth + children):
            begin = fronts[stack[child], 4]
            height -= fronts[stack[child], 5] ** 2
            for at in range(begin, begin + fronts[stack[child], 5]):
                node = np.uint32(members[at])
                if marks[node] != front:
                    local[node], marks[node], members[used + size - own] = size, front, node
                    size += 1
                slots[at] = local[node]
        for at in range(first, last):
            tail, head = np.uint32(edges[at, 1]), np.uint32(edges[at, 2])
            node = tail if tail > head else head
            if marks[node] != front:
                local[node], marks[node], members[used + size - own] = size, front, node
                size += 1
            edges[at, 1], edges[at, 2] = local[tail], local[head]
        fronts[front, 4], fronts[front, 5] = used, size - own
        used += size - own
        stack[depth] = front
        depth += 1
        first = last
        height += (size - own) ** 2
        highest = max(highest, height)
    return highest


def sweep(starts: Any, columns: Any, values: Any, scales: Any, vector: Any, backward: bool) -> None:
    """Solve a triangular system in place: add each row's products to its entry, and scale it."""
    for step in range(len(vector)):
        row = len(vector) - 1 - step if backward else step
        total = vector[row]
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total += values[at] * vector[np.uint32(columns[at])]
        vector[row] = total * scales[row]
