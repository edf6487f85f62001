"""Gaussian shifts of a table's states, as sums of products, which keep the digits of far tails.

A wide Gaussian is the sum of two narrower ones, and the first need only be followed onto a coarse lattice:

    N(x − c; σ²) = h·Σk N(k·h − c; σ² − s²)·N(x − k·h; s²)

The relative error is 2·exp(−2π²·s²·(1 − s²/σ²)/h²), here below 1e-13. All states share the second step, so a
state with a width of its own costs the same however wide that is.
"""

import math
from typing import NamedTuple

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.memory import require_memory
from cellnoise.stationary import rows
from cellnoise.stationary.convolution.boxes import TOO_LARGE, Box, Table, spans
from cellnoise.stationary.convolution.shifts import Gaussian

_REACH = 8.5  # in SDs; beyond it lies 2e-17
_LEAST_WIDE = 4.0  # the SD from which two steps pay
_SPACINGS_IN_AN_SD = 2.5
_STRIP, _TILE = 64, 24  # the side of a group of neighbours, in one dimension and in more
_MOST_IN_A_PIECE = 500_000
_TERMS_OF_TWO_STEPS = 100  # about, for a state


def independent(table: Table, shift: Gaussian, truncate: bool) -> Table:
    """Each species gets a shift of its own. With `truncate`, those that end below zero are renormalised."""
    states, weights = table
    columns = np.flatnonzero(shift.sigmas.any(axis=0) | shift.means.any(axis=0)).tolist()
    if not columns:
        return table
    counts = states[:, columns]
    means, sigmas = (np.broadcast_to(part[:, columns], counts.shape) for part in shift[:2])
    centres = counts + means
    windows = [_window(c, s, truncate) for c, s in zip(centres.T, sigmas.T, strict=True)]
    target = Box(states, columns, *zip(*windows, strict=True))
    bands = [_by_own_count(*column) for column in zip(counts.T, centres.T, sigmas.T, strict=True)]
    if None in bands:
        return target.table(_state_by_state(target, centres, sigmas, weights, truncate), target.low)
    source = Box(states, columns, counts.min(axis=0), counts.max(axis=0))
    grid = source.filled(states, weights)
    for axis, (band, window) in enumerate(zip(bands, windows, strict=True), 1):
        assert band is not None
        grid = _along(grid.take(band[0] - source.low[axis - 1], axis), axis, *band[1:], window, truncate)
    return target.table(grid, target.low)


def correlated_kernel(means: Floats, sigmas: Floats, slopes: Floats) -> Table:
    """The shifts of a correlated Gaussian, and their probabilities."""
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


def _window(centres: Floats, sigmas: Floats, truncate: bool) -> tuple[int, int]:
    """The least and the greatest count that shifts can reach."""
    low, high = np.floor(centres - _REACH * sigmas).min(), np.ceil(centres + _REACH * sigmas).max()
    if truncate:
        return int(max(low, 0)), int(max(high, np.ceil(_REACH * sigmas.max())))
    return int(low), int(high)


def _bells(centres: Floats, sigmas: Floats, truncate: bool) -> tuple[int, Floats]:
    """A row of probabilities for each centre, and the count at which the rows begin."""
    low, high = _window(centres, sigmas, truncate)
    require_memory(32 * len(centres) * (high - low), TOO_LARGE)
    centres = np.where(sigmas > 1e-6, centres, np.floor(centres + 0.5))
    bells = np.arange(low, high + 1.0) - centres[:, None]
    bells *= bells
    bells -= ((np.rint(centres).clip(low, high) - centres) ** 2)[:, None]  # so that the highest is 1
    bells *= -0.5 / np.maximum(sigmas, 1e-6)[:, None] ** 2
    is_near = bells > -0.5 * _REACH**2
    np.exp(np.maximum(bells, -(_REACH**2), out=bells), out=bells)
    bells *= is_near
    bells /= bells.sum(axis=1, keepdims=True)
    return low, bells


def _by_own_count(
    counts: Integers, centres: Floats, sigmas: Floats
) -> tuple[Integers, Floats, Floats] | None:
    """Each count with its centre and width. None if those depend on more, or if two steps are quicker."""
    levels, places = rows.distinct(counts[:, None])
    example = np.empty(len(levels), np.int64)
    example[places] = np.arange(len(counts))
    own = centres[example], sigmas[example]
    if (own[0][places] != centres).any() or (own[1][places] != sigmas).any():
        return None
    terms = 2 * _REACH * own[1].sum()
    return None if terms > 1e7 + _TERMS_OF_TWO_STEPS * len(counts) else (levels[:, 0], *own)


def _along(
    grid: Floats, axis: int, centres: Floats, sigmas: Floats, window: tuple[int, int], truncate: bool
) -> Floats:
    """Spread each slice across an axis by its own Gaussian, onto the counts in the window."""
    slices, (first, last) = np.moveaxis(grid, axis, 0), window
    flat = slices.reshape(len(slices), -1)
    spread = np.zeros((last - first + 1, flat.shape[1]))
    for piece in _groups(centres[:, None] // max(2 * _STRIP, _REACH * sigmas.min())):
        low, bells = _bells(centres[piece], sigmas[piece], truncate)
        bells = bells[:, max(first - low, 0) : max(last + 1 - low, 0)]
        spread[max(low - first, 0) :][: bells.shape[1]] += bells.T @ flat[piece]
    return np.moveaxis(spread.reshape(-1, *slices.shape[1:]), 0, axis)


class _Lattice(NamedTuple):
    """One species' first step ends at multiples of `spacing`, and its second has an SD of `rest`."""

    spacing: float
    rest: float
    window: tuple[int, int]  # of the multiples

    @property
    def points(self) -> Floats:
        return self.spacing * np.arange(self.window[0], self.window[1] + 1.0)

    def chances_above_zero(self) -> Floats:
        """For each point, that the second step ends at zero or above."""
        points = self.points
        chances, near = (points > 0).astype(np.float64), np.abs(points) < _REACH * self.rest
        if near.any():
            low, bells = _bells(points[near], np.full(near.sum(), self.rest), False)
            chances[near] = bells[:, max(-low, 0) :].sum(axis=1)
        return chances


def _state_by_state(target: Box, centres: Floats, sigmas: Floats, weights: Floats, truncate: bool) -> Floats:
    """States whose widths are within a factor of two share their lattices. Octave 0 takes one step."""
    is_wide = (sigmas >= _LEAST_WIDE) & ((centres >= 0) | (not truncate))
    octaves = np.where(is_wide, np.frexp(sigmas / _LEAST_WIDE)[1], 0)
    grid, done = np.zeros(target.shape), 0
    for group in _groups(octaves):
        layers, places = np.unique(target.layers[group], return_inverse=True)
        with progress.part("Convolving", done / len(weights), (done := done + len(group)) / len(weights)):
            low, part = _in_two_steps(
                places, centres[group], sigmas[group], weights[group], octaves[group[0]] > 0, truncate
            )
        grid[spans([0, *(low - target.low)], [len(grid), *part.shape[1:]])][layers] += part
    return grid


def _in_two_steps(
    layers: Integers, centres: Floats, sigmas: Floats, weights: Floats, is_wide: Integers, truncate: bool
) -> tuple[Integers, Floats]:
    """A grid over (layer, count of each species), and the counts at which it begins."""
    windows = [_window(c, s, truncate) for c, s in zip(centres.T, sigmas.T, strict=True)]
    spacings = np.where(is_wide, sigmas.min(axis=0) / _SPACINGS_IN_AN_SD, 1)
    rests = np.where(is_wide, sigmas.min(axis=0) / math.sqrt(2), 0)
    centres, sigmas = centres / spacings, np.sqrt(sigmas**2 - rests**2) / spacings
    lattices = [
        _Lattice(spacing, rest, _window(c, s, truncate and not rest))
        for spacing, rest, c, s in zip(spacings, rests, centres.T, sigmas.T, strict=True)
    ]
    grid = _first_step(lattices, layers, centres, sigmas, weights, truncate)
    for axis, (lattice, window) in enumerate(zip(lattices, windows, strict=True), 1):
        if lattice.rest:
            grid = _along(
                grid, axis, lattice.points, np.full(grid.shape[axis], lattice.rest), window, truncate
            )
    return np.array(windows)[:, 0], grid


def _first_step(
    lattices: list[_Lattice],
    layers: Integers,
    centres: Floats,
    sigmas: Floats,
    weights: Floats,
    truncate: bool,
) -> Floats:
    """Neighbouring states reach the same small window, and their sum over it is a matrix product."""
    first, last = np.array([lattice.window for lattice in lattices]).T
    grid, done = np.zeros((layers.max() + 1, *(last - first + 1))), 0
    chances = [own.chances_above_zero() if truncate and own.rest else None for own in lattices]
    side = _STRIP if len(lattices) == 1 else _TILE
    for tile in _groups(np.column_stack([layers, centres // side])):
        sides = side + 2 * _REACH * sigmas[tile].max(axis=0)
        size = max(np.prod(sides[:-1]), sides[-1])
        for piece in np.array_split(tile, min(math.ceil(len(tile) * size / _MOST_IN_A_PIECE), len(tile))):
            lows, factors = [], []
            for c, s, start, kept in zip(centres[piece].T, sigmas[piece].T, first, chances, strict=True):
                low, bells = _bells(c, s, truncate and kept is None)
                if kept is not None and kept[low - start] < 1:
                    bells *= kept[low - start :][: bells.shape[1]]
                    bells /= bells.sum(axis=1, keepdims=True)
                lows.append(low - start)
                factors.append(bells)
            leading = weights[piece, None]
            for bells in factors[:-1]:
                leading = (leading[:, :, None] * bells[:, None, :]).reshape(len(piece), -1)
            window = grid[(layers[piece[0]], *spans(lows, [bells.shape[1] for bells in factors]))]
            window += (leading.T @ factors[-1]).reshape(window.shape)
        progress.report("Convolving", (done := done + len(tile)) / len(weights))
    return grid


def _groups(keys: rows.States) -> list[Integers]:
    """The numbers of the rows that have each different key."""
    labels = rows.distinct(keys.astype(np.int64))[1]
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
