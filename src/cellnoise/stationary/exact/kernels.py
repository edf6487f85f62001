"""The loops that Numba compiles. They take their arrays ready-made, which keeps compiling short."""

from typing import Any

import numpy as np

PANEL = 8
_LEAF = 24


def match(keys: Any, known: Any, rows: Any, found: Any) -> None:
    """Look keys up among sorted `known` ones, or give -1. It is quick if they too are nearly all in order."""
    at = 0
    for place in range(len(keys)):
        if place and keys[place] < keys[place - 1]:
            at = 0
        while at < len(known) - 1 and known[at] < keys[place]:
            at += 1
        found[place] = rows[at] if known[at] == keys[place] else -1


def link(places: Any, free: Any, tails: Any, heads: Any, lowest: Any) -> None:
    """Lower each free state's entries in `lowest` to the least coordinate among its free neighbours."""
    for edge in range(len(tails)):
        tail, head = tails[edge], heads[edge]
        if free[tail] and free[head]:
            for axis in range(len(places)):
                here, there = places[axis, np.uint64(tail)], places[axis, np.uint64(head)]
                if here != there:
                    upper = np.uint64(tail if here > there else head)
                    lowest[axis, upper] = min(lowest[axis, upper], here, there)


def dissect(places: Any, lowest: Any, order: Any, spare: Any, counts: Any, stack: Any, fronts: Any) -> int:
    """Order states by nested dissection along coordinate planes, and return the number of fronts.

    `lowest` is the least coordinate among a state's neighbours, so a separator is as thick as the jumps
    across it. Each row of `fronts` is a start, an end and a number of children, with parents first.
    """
    stack[0, 0], stack[0, 1] = 0, len(order)
    depth, made = 1, 0
    while depth:
        depth -= 1
        start, end = stack[depth, 0], stack[depth, 1]
        best, axis, cut, thinnest = 1e300, -1, 0, end - start
        for trial in range(len(places) if end - start > _LEAF else 0):
            place, low = places[trial], lowest[trial]
            least = most = place[order[start]]
            for at in range(np.uint64(start), np.uint64(end)):
                value = place[np.uint64(order[at])]
                least = value if value < least else least
                most = value if value > most else most
            if 2 * thinnest * (most - least + 1) < end - start:
                continue  # planes across this axis hold far more states than the cut already found
            for value in range(least, most + 1):
                counts[value, 0] = counts[value, 1] = 0
            for at in range(np.uint64(start), np.uint64(end)):
                state = np.uint32(order[at])
                counts[np.uint64(place[state]), 0] += 1
                counts[np.uint64(max(low[state], least)), 1] += 1
            below = touching = 0
            for value in range(least, most):
                below += counts[value, 0]
                touching += counts[value, 1]
                above = end - start - touching
                if touching - below + 0.1 < best * below * above:
                    best, axis, cut = (touching - below + 0.1) / (below * above), trial, value
                    thinnest = touching - below
        left = right = start
        if axis >= 0:
            upper = middle = 0
            for at in range(np.uint64(start), np.uint64(end)):
                state = np.uint32(order[at])
                if places[axis, state] <= cut:
                    order[left] = state
                    left += 1
                elif lowest[axis, state] > cut:
                    spare[upper] = state
                    upper += 1
                else:
                    middle += 1
                    spare[len(spare) - middle] = state
            right = left + upper
            for at in range(upper):
                order[left + at] = spare[at]
            for at in range(middle):
                order[right + at] = spare[len(spare) - 1 - at]
            stack[depth, 0], stack[depth, 1] = start, left
            stack[depth + 1, 0], stack[depth + 1, 1] = left, right
            depth += 2
        fronts[made, 0], fronts[made, 1], fronts[made, 2] = right, end, 2 if axis >= 0 else 0
        made += 1
    return made


def distribute(
    fronts: Any, front_of: Any, as_tail: Any, as_head: Any, tails: Any, heads: Any, edges: Any
) -> None:
    """Sort the edges by the front that first meets them, each with its row and its ends' numbers.

    Column 3 of `fronts` gets the end of the front's edges.
    """
    for front in range(len(fronts)):
        fronts[front, 3] = 0
    for edge in range(len(tails)):
        owner = front_of[np.uint64(min(as_tail[tails[edge]], as_head[heads[edge]]))]
        if owner < len(fronts):
            fronts[owner, 3] += 1
    start = 0
    for front in range(len(fronts)):
        fronts[front, 3], start = start, start + fronts[front, 3]
    for edge in range(len(tails)):
        tail, head = as_tail[tails[edge]], as_head[heads[edge]]
        owner = front_of[np.uint64(min(tail, head))]
        if owner < len(fronts):
            at = np.uint64(fronts[owner, 3])
            edges[at, 0], edges[at, 1], edges[at, 2] = edge, tail, head
            fronts[owner, 3] += 1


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


def convolve(parts: Any, chances: Any, spans: Any, block: int, sums: Any, backward: bool) -> None:
    """Add to each line of `sums` every block of that line of `parts`, convolved with the block's chances.

    `backward` is the transpose, which fills `parts` from `sums`.
    """
    for line in range(len(parts)):
        for at in range(parts.shape[1]):
            start, end, least = spans[at // block, 0], spans[at // block, 1], spans[at // block, 2]
            row, window, part = chances[start:end], sums[line, least + at % block :], parts[line, at]
            if backward:
                for k in range(len(row)):
                    part += row[k] * window[k]
                parts[line, at] = part
            elif part:
                for k in range(len(row)):
                    window[k] += part * row[k]
