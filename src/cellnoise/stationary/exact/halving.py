"""The matrix of binomial partition, applied without being built.

A mother's molecules are some whole blocks and a remainder, which are shared out independently. So a small
matrix, and a row of chances for each number of blocks, stand for the whole.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cellnoise.runtime.checks import Floats

_BLOCK = 128
_FEW_LINES = 4  # which are quicker to convolve one by one


def halved(lines: Floats, *, backward: bool) -> Floats:
    """Lines of weights by the mother's count, as weights by the daughter's.

    `backward` is the transpose: from values by the daughter's count to their means for each mother.
    """
    length = lines.shape[1]
    if length <= _BLOCK:
        small = _pascal()[:length, :length]
        return lines @ (small.T if backward else small)
    found = np.zeros(lines.shape)
    for first, (least, chances) in zip(range(0, length, _BLOCK), _rows(-(-length // _BLOCK)), strict=True):
        count = min(_BLOCK, length - first)
        mothers, daughters = slice(first, first + count), slice(least, least + len(chances) + count - 1)
        given = lines[:, daughters if backward else mothers]
        if not len(used := np.flatnonzero(given.any(axis=1))):
            continue
        span, small = slice(used[0], used[-1] + 1), _pascal()[:count, :count]
        if backward:
            found[span, mothers] = given[span] @ _shifted(chances, count).T @ small.T
        elif len(parts := given[span] @ small) <= _FEW_LINES:
            found[span, daughters] += [np.convolve(part, chances) for part in parts]
        else:
            found[span, daughters] += parts @ _shifted(chances, count) if first else parts
    return found


def _shifted(chances: Floats, count: int) -> Floats:
    """Rows of the chances, each one place further to the right."""
    padded = np.concatenate([np.zeros(count - 1), chances, np.zeros(count - 1)])
    return sliding_window_view(padded, len(chances) + count - 1)[::-1].copy()


@cache
def _pascal() -> Floats:
    """The chance of keeping k of n molecules, at [n, k], up to one block."""
    chances = np.zeros((_BLOCK + 1, _BLOCK + 1))
    chances[0, 0] = 1
    for count in range(_BLOCK):
        chances[count + 1] = (chances[count] + np.roll(chances[count], 1)) / 2
    return chances


@lru_cache(maxsize=4)
def _rows(blocks: int) -> list[tuple[int, Floats]]:
    """For 0, 1, ... whole blocks, the least count whose chance does not underflow, and the chances."""
    rows: list[tuple[int, Floats]] = [(0, np.ones(1))]
    while len(rows) < blocks:
        least, chances = rows[-1][0], np.convolve(rows[-1][1], _pascal()[-1])
        kept = np.flatnonzero(chances > 1e-300)
        rows.append((least + int(kept[0]), chances[kept] / chances.sum()))
    return rows
