"""The coordinates along which a set of states is dissected."""

from itertools import combinations

import numpy as np

from cellnoise.runtime.checks import Integers

_NARROW = 8  # counts, below which a species is best cut along its own axis
_DIRECTIONS = np.array([(1, 0), (0, 1), *((1, sign * slope) for slope in (1, 2, 3) for sign in (1, -1))])


def coordinates(columns: Integers, jumps: Integers | None) -> np.ndarray:
    """A row for each coordinate, from zero and with the longest first. Without `jumps` they are species."""
    spans = np.ptp(columns, axis=1)
    axes: list[int] = []
    for at in np.argsort(-spans, kind="stable")[: np.count_nonzero(spans)]:
        # One of a promoter's two states mirrors the other, and offers no new cut.
        alike = (columns[other] for other in axes if spans[other] == spans[at])
        if not any(np.ptp(columns[at] + other) == 0 for other in alike):
            axes.append(at)
    lines = [columns[at] for at in axes]
    if jumps is not None and len(axes) > 1 and spans[axes[1]] >= _NARROW:
        lines[:2] = [p * lines[0] + q * lines[1] for p, q in _diagonals(jumps[:, axes[:2]])]
    places = np.empty((len(lines), columns.shape[1]), dtype=np.int32)
    for place, line in zip(places, lines, strict=True):
        least = line.min()
        place[:] = (
            np.unique(line, return_inverse=True)[1] if line.max() - least > 4 * len(line) else line - least
        )
    return places


def _diagonals(jumps: Integers) -> Integers:
    """Two directions whose cuts are one state thick, and enclose twice the states that the axes' do.

    On a grid with single steps these are the diagonals, which halve the work. Failing that, the axes.
    """
    thin = _DIRECTIONS[np.abs(jumps @ _DIRECTIONS.T).max(axis=0, initial=0) <= 1]
    pairs = (np.array([a, b]) for a, b in combinations(thin, 2) if abs(a[0] * b[1] - a[1] * b[0]) == 2)
    return next(pairs, _DIRECTIONS[:2])
