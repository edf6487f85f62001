"""Spreading a table's probability over the states that shifts lead to.

Sums of products keep the digits of far tails and rare modes. Only a large correlated or listed kernel goes
through a Fourier transform, which loses what is below about 1e-15 of the highest probability.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cellnoise.runtime import checks, progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.memory import require_memory
from cellnoise.stationary import rows
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.shifts import Drawn, Gaussian, too_far_below_zero

Table = tuple[Integers, Floats]

_REACH = 8.5  # in SDs; beyond it lies 2e-17
_TAIL = 1e-13
_TILE = 64
_MOST_DIRECT_WORK, _MOST_IN_A_PIECE, _MOST_SHIFTS = 2e8, 2_000_000, 1e7
_TOO_LARGE = "keep only the species that are measured with select(), or convolve a sample"


def shifted_table(table: Table, shift: Gaussian | Drawn, boundary: str) -> Table:
    """States may still be negative, unless the boundary is to be renormalised and the shift is random."""
    states, weights = table
    truncate = boundary == "renormalise"
    if isinstance(shift, Gaussian) and shift.slopes is None:
        return _independent(table, shift, truncate)
    if isinstance(shift, Gaussian):
        assert shift.slopes is not None
        columns = np.flatnonzero((shift.sigmas[0] > 0) | shift.slopes.any(axis=1)).tolist()
        whole = np.rint(shift.means)
        rest = (shift.means - whole)[0] * (len(whole) == 1)
        kernel = _correlated(rest[columns], shift.sigmas[0, columns], shift.slopes[np.ix_(columns, columns)])
        return _by_kernel((states + whole.astype(np.int64), weights), columns, kernel, truncate)
    table = states + np.rint(shift.means).astype(np.int64), weights
    for columns, source in shift.sources:
        table = _by_kernel(table, columns, _listed(source), truncate)
    return table


class _Box:
    """A dense grid over some columns. Its first axis runs over the different values of all the others."""

    def __init__(self, states: Integers, columns: list[int], low: Any, high: Any) -> None:
        self.columns, self.others = columns, [c for c in range(states.shape[1]) if c not in columns]
        self.low = np.array(low, np.int64)
        self.fixed, self.layers = np.zeros((1, 0), np.int64), np.zeros(len(states), np.int64)
        if self.others:
            self.fixed, self.layers = rows.distinct(states[:, self.others])
        self.shape = (len(self.fixed), *(int(b) - int(a) + 1 for a, b in zip(low, high, strict=True)))
        require_memory(8 * (6 + 2 * states.shape[1]) * math.prod(self.shape), _TOO_LARGE)

    def filled(self, states: Integers, weights: Floats) -> Floats:
        cells = np.ravel_multi_index((self.layers, *(states[:, self.columns] - self.low).T), self.shape)
        return rows.totals(cells, weights, math.prod(self.shape)).reshape(self.shape)

    def table(self, grid: Floats, low: Any) -> Table:
        layers, *places = found = np.nonzero(grid > 0)
        states = np.empty((len(layers), len(self.columns) + len(self.others)), np.int64)
        states[:, self.others] = self.fixed[layers]
        for column, place, start in zip(self.columns, places, low, strict=True):
            states[:, column] = place + start
        return states, grid[found]


def _window(centres: Floats, sigmas: Floats, truncate: bool) -> tuple[int, int]:
    """The least and the greatest count that shifts can reach."""
    low, high = np.floor(centres - _REACH * sigmas).min(), np.ceil(centres + _REACH * sigmas).max()
    if truncate:
        return int(max(low, 0)), int(max(high, np.ceil(_REACH * sigmas.max())))
    return int(low), int(high)


def _bells(centres: Floats, sigmas: Floats, truncate: bool) -> tuple[int, Floats]:
    """A row of probabilities for each centre, and the count at which the rows begin."""
    low, high = _window(centres, sigmas, truncate)
    require_memory(32 * len(centres) * (high - low), _TOO_LARGE)
    centres = np.where(sigmas > 1e-6, centres, np.floor(centres + 0.5))
    squares = (np.arange(low, high + 1.0) - centres[:, None]) ** 2
    squares -= squares.min(axis=1, keepdims=True)
    squares *= -0.5 / np.maximum(sigmas, 1e-6)[:, None] ** 2
    bells = np.exp(squares, where=squares > -0.5 * _REACH**2, out=np.zeros_like(squares))
    return low, bells / bells.sum(axis=1, keepdims=True)


def _independent(table: Table, shift: Gaussian, truncate: bool) -> Table:
    states, weights = table
    columns = np.flatnonzero(shift.sigmas.any(axis=0) | shift.means.any(axis=0)).tolist()
    if not columns:
        return table
    counts = states[:, columns]
    means, sigmas = (np.broadcast_to(part[:, columns], counts.shape) for part in shift[:2])
    windows = [_window(c + m, s, truncate) for c, m, s in zip(counts.T, means.T, sigmas.T, strict=True)]
    target = _Box(states, columns, *zip(*windows, strict=True))
    by_count = [_by_own_count(*column) for column in zip(counts.T, means.T, sigmas.T, strict=True)]
    if None in by_count:
        return target.table(_row_by_row(target, counts + means, sigmas, weights, truncate), target.low)

    # Each species' shift depends on its own count at most, so it is one banded matrix along its axis.
    source = _Box(states, columns, counts.min(axis=0), counts.max(axis=0))
    grid = source.filled(states, weights)
    for axis, bands in enumerate(by_count, 1):
        assert bands is not None
        levels, centres, widths = bands
        along = np.moveaxis(grid, axis, 0)
        flat = along[levels - source.low[axis - 1]].reshape(len(levels), -1)
        spread = np.zeros((target.shape[axis], flat.shape[1]))
        for piece in np.array_split(np.arange(len(levels)), math.ceil((np.ptp(levels) + 1) / (2 * _TILE))):
            if len(piece):
                low, bells = _bells(centres[piece], widths[piece], truncate)
                spread[low - target.low[axis - 1] :][: bells.shape[1]] += bells.T @ flat[piece]
        grid = np.moveaxis(spread.reshape(-1, *along.shape[1:]), 0, axis)
    return target.table(grid, target.low)


def _by_own_count(counts: Integers, means: Floats, sigmas: Floats) -> tuple[Integers, Floats, Floats] | None:
    """Each count with its centre and width, or None if those depend on more than the count."""
    levels, places = rows.distinct(counts[:, None])
    example = np.empty(len(levels), np.int64)
    example[places] = np.arange(len(counts))
    if (means[example][places] != means).any() or (sigmas[example][places] != sigmas).any():
        return None
    return levels[:, 0], levels[:, 0] + means[example], sigmas[example]


def _row_by_row(box: _Box, centres: Floats, sigmas: Floats, weights: Floats, truncate: bool) -> Floats:
    """Neighbouring states reach the same small window, and their sum over it is a matrix product."""
    grid = np.zeros(box.shape)
    tiles = rows.distinct(np.column_stack([box.layers, (centres // _TILE).astype(np.int64)]))[1]
    order, done = np.argsort(tiles, kind="stable"), 0
    for tile in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1):
        size = np.prod(_TILE + 2 * _REACH * sigmas[tile].max(axis=0)[:-1])
        for piece in np.array_split(tile, min(math.ceil(len(tile) * size / _MOST_IN_A_PIECE), len(tile))):
            axes = [_bells(c, s, truncate) for c, s in zip(centres[piece].T, sigmas[piece].T, strict=True)]
            leading = weights[piece, None]
            for _, bells in axes[:-1]:
                leading = (leading[:, :, None] * bells[:, None, :]).reshape(len(piece), -1)
            spans = [
                slice(low - at, low - at + b.shape[1]) for (low, b), at in zip(axes, box.low, strict=True)
            ]
            window = grid[box.layers[piece[0]]][tuple(spans)]
            window += (leading.T @ axes[-1][1]).reshape(window.shape)
        done += len(tile)
        progress.report("Convolving", done / len(order))
    return grid


def _correlated(means: Floats, sigmas: Floats, slopes: Floats) -> Table:
    shifts, weights = np.zeros((1, 0), np.int64), np.ones(1)
    for i, sigma in enumerate(sigmas):
        centres = means[i] + (shifts - means[:i]) @ slopes[i, :i]
        nearest = np.rint(centres).astype(np.int64)
        low, bells = _bells(centres - nearest, np.full(len(centres), sigma), False)
        joint = weights[:, None] * bells
        earlier, places = np.nonzero(joint > 1e-17 * joint.max())
        shifts = np.column_stack([shifts[earlier], nearest[earlier] + low + places])
        weights = joint[earlier, places]
    return shifts, weights


def _listed(source: Any) -> Table:
    """Shifts rounded to whole counts, and their probabilities."""
    if isinstance(source, Distribution):
        return rows.merged(np.rint(source.states).astype(np.int64), source.probabilities)
    low, high = source.ppf(_TAIL), source.isf(_TAIL)
    if not high - low <= _MOST_SHIFTS:
        raise CellNoiseError(
            f"the shifts' tails span more than {_MOST_SHIFTS:,.0f} counts; cut them off, or convolve a sample"
        )
    shifts = np.arange(math.floor(low), math.ceil(high) + 1)
    edges = np.append(shifts - 0.5, shifts[-1] + 0.5)
    weights = np.where(shifts < source.ppf(0.5), np.diff(source.cdf(edges)), -np.diff(source.sf(edges)))
    weights = checks.numbers("the shifts' probabilities", weights)
    return shifts[weights > 0, None], weights[weights > 0] / weights[weights > 0].sum()


def _by_kernel(table: Table, columns: list[int], kernel: Table, truncate: bool) -> Table:
    (states, weights), (shifts, chances) = table, kernel
    counts, least, most = states[:, columns], shifts.min(axis=0), shifts.max(axis=0)
    source = _Box(states, columns, counts.min(axis=0), counts.max(axis=0))
    target = _Box(states, columns, source.low + least, counts.max(axis=0) + most)
    dense = _Box(shifts, list(range(len(columns))), least, most).filled(shifts, chances)
    if truncate:
        staying = np.pad(dense[0], (0, 1))  # then: the chance of a shift at least this large in each species
        for axis in range(staying.ndim):
            staying = np.flip(np.cumsum(np.flip(staying, axis), axis), axis)
        kept = staying[tuple(np.clip(-counts - least, 0, most - least + 1).T)]
        if weights[kept < 1e-6].sum() > 1e-12 * weights.sum():
            raise too_far_below_zero()
        weights = np.where(kept < 1e-6, 0, weights) / np.maximum(kept, 1e-6)
    grid = source.filled(states, weights)
    if len(shifts) * max(grid.size, 2000) <= _MOST_DIRECT_WORK:
        spread = np.zeros(target.shape)
        for starts, chance in zip((shifts - least).tolist(), chances, strict=True):
            spans = (slice(at, at + size) for at, size in zip([0, *starts], grid.shape, strict=True))
            spread[tuple(spans)] += chance * grid
    else:
        from scipy.signal import fftconvolve

        spread = fftconvolve(grid, dense, axes=range(1, grid.ndim))
        spread[spread < 2e-15 * spread.max()] = 0
    cut = np.maximum(-target.low, 0) * truncate
    return target.table(spread[(slice(None), *(slice(at, None) for at in cut))], target.low + cut)
