"""The loops that Numba compiles. They take their arrays ready-made, which keeps compiling short."""

from typing import Any

import numpy as np

PANEL = 32
_LEAF = 24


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
        best, axis, cut = 1e300, -1, 0
        for trial in range(len(places) if end - start > _LEAF else 0):
            place, low = places[trial], lowest[trial]
            least = most = place[order[start]]
            for at in range(start, end):
                value = place[order[at]]
                least = value if value < least else least
                most = value if value > most else most
            for value in range(least, most + 1):
                counts[value, 0] = counts[value, 1] = 0
            for at in range(start, end):
                state = order[at]
                counts[place[state], 0] += 1
                counts[low[state] if low[state] > least else least, 1] += 1
            below = touching = 0
            for value in range(least, most):
                below += counts[value, 0]
                touching += counts[value, 1]
                above = end - start - touching
                if touching - below + 0.1 < best * below * above:
                    best, axis, cut = (touching - below + 0.1) / (below * above), trial, value
        left = right = start
        if axis >= 0:
            upper = middle = 0
            for at in range(start, end):
                state = order[at]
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


def analyse(
    fronts: Any, owners: Any, tails: Any, heads: Any, scratch: Any, edges: Any, members: Any, slots: Any
) -> bool:
    """Find each front's border, and the place in it of each edge and of its children's borders.

    Fronts come children first; columns 3 to 5 get the end of the front's edges, and the start and length
    of its border in `members`. Returns False if `members` is too short.
    """
    local, marks, stack = scratch[0], scratch[1], scratch[2]
    for edge in range(len(tails)):  # column 3 arrives as the start of the front's edges
        if owners[edge] < len(fronts):
            edges[fronts[owners[edge], 3], 0] = edge
            fronts[owners[edge], 3] += 1
    used = depth = first = 0
    for front in range(len(fronts)):
        start, end, children, last = fronts[front, 0], fronts[front, 1], fronts[front, 2], fronts[front, 3]
        if used + len(local) > len(members):
            return False
        size = end - start
        for node in range(start, end):
            local[node], marks[node] = node - start, front
        depth -= children
        for child in range(depth, depth + children):
            begin = fronts[stack[child], 4]
            for at in range(begin, begin + fronts[stack[child], 5]):
                node = members[at]
                if marks[node] != front:
                    local[node], marks[node], members[used + size - end + start] = size, front, node
                    size += 1
                slots[at] = local[node]
        for at in range(first, last):
            tail, head = tails[edges[at, 0]], heads[edges[at, 0]]
            node = tail if tail > head else head
            if marks[node] != front:
                local[node], marks[node], members[used + size - end + start] = size, front, node
                size += 1
            edges[at, 1], edges[at, 2] = local[tail], local[head]
        fronts[front, 4], fronts[front, 5] = used, size - end + start
        used += size - end + start
        stack[depth] = front
        depth += 1
        first = last
    return True


def eliminate(
    fronts: Any, span: Any, edges: Any, slots: Any, rates: Any, stack: Any, work: Any, pile: Any, kept: Any
) -> bool:
    """Eliminate the fronts in span[0]:span[1], keeping each state's inflows over its pivot.

    span[2:] are the heights of `stack`, `pile` and `kept`. Returns False at a pivot that is not positive.
    """
    depth, top, used = span[2], span[3], span[4]
    one = np.uint64(1)  # unsigned indices spare the test for a negative one, so that loops vectorise
    for front in range(span[0], span[1]):
        count, border = fronts[front, 1] - fronts[front, 0], fronts[front, 5]
        size = count + border
        width = np.uint64(size)
        for at in range(width * width):
            work[at] = 0.0
        for at in range(fronts[front - 1, 3] if front else 0, fronts[front, 3]):
            work[edges[at, 1] * size + edges[at, 2]] += rates[edges[at, 0]]
        for _ in range(fronts[front, 2]):
            depth -= 1
            begin, length = np.uint64(fronts[stack[depth], 4]), np.uint64(fronts[stack[depth], 5])
            top -= fronts[stack[depth], 5] ** 2
            for i in range(length):
                row, source = np.uint64(slots[begin + i]) * width, np.uint64(top) + i * length
                for j in range(length):
                    work[row + np.uint64(slots[begin + j])] += pile[source + j]
        for first in range(0, count, PANEL):
            last = first + PANEL if first + PANEL < count else count
            wide, rest, corner = np.uint64(last - first), np.uint64(size - last), np.uint64(last)
            inflows, onward = np.empty((last - first, size - last)), np.empty((last - first, size - last))
            for i in range(rest):
                for j in range(wide):
                    inflows[j, i] = work[(corner + i) * width + np.uint64(first) + j]
            for j in range(wide):
                at = np.uint64(first) + j
                row, pivot = at * width, 0.0
                for k in range(at + one, width):
                    pivot += work[row + k]
                if not pivot > 0:
                    return False
                scale = 1 / pivot
                for k in range(at + one, width):
                    work[row + k] *= scale
                for k in range(rest):
                    onward[j, k] = work[row + corner + k]
                for i in range(j + one, wide):
                    other = (np.uint64(first) + i) * width
                    inflow, share = work[other + at], work[row + np.uint64(first) + i]
                    kept[used] = inflow * scale
                    used += 1
                    if inflow:
                        for k in range(at + one, width):
                            work[other + k] += inflow * work[row + k]
                    if share:
                        for k in range(rest):
                            inflows[i, k] += share * inflows[j, k]
                for k in range(rest):
                    kept[np.uint64(used) + k] = inflows[j, k] * scale
                used += size - last
            update = np.dot(inflows.T, onward)
            for i in range(rest):
                row = (corner + i) * width + corner
                for k in range(rest):
                    work[row + k] += update[i, k]
        for i in range(border):
            row, source = np.uint64((count + i) * size + count), np.uint64(top + i * border)
            for k in range(np.uint64(border)):
                pile[source + k] = work[row + k]
        top += border * border
        stack[depth] = front
        depth += 1
    span[2], span[3], span[4] = depth, top, used
    return True


def substitute(fronts: Any, members: Any, kept: Any, work: Any, times: Any) -> None:
    """Fill in the time spent in each eliminated state, given that in the sources."""
    used = len(kept)
    for front in range(len(fronts) - 1, -1, -1):
        start, count, border = fronts[front, 0], fronts[front, 1] - fronts[front, 0], fronts[front, 5]
        for at in range(border):
            work[count + at] = times[members[fronts[front, 4] + at]]
        for at in range(count - 1, -1, -1):
            later = count + border - at - 1
            used -= later
            total = 0.0
            for k in range(np.uint64(later)):
                total += kept[np.uint64(used) + k] * work[np.uint64(at + 1) + k]
            work[at] = times[start + at] = total


def sweep(starts: Any, columns: Any, values: Any, scales: Any, vector: Any, backward: bool) -> None:
    """Solve a triangular system in place: add each row's products to its entry, and scale it."""
    for step in range(len(vector)):
        row = len(vector) - 1 - step if backward else step
        total = vector[row]
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total += values[at] * vector[np.uint32(columns[at])]
        vector[row] = total * scales[row]
