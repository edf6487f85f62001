"""Spreading a table's probability over the states that shifts lead to.

Sums of products keep the digits of far tails and rare modes. Only a large correlated or listed kernel goes
through a Fourier transform, which loses what is below about 1e-15 of the highest probability.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.stationary import rows
from cellnoise.stationary.convolution.boxes import Box, Table, spans
from cellnoise.stationary.convolution.gaussians import correlated_kernel, independent
from cellnoise.stationary.convolution.shifts import Drawn, Gaussian, too_far_below_zero
from cellnoise.stationary.distribution import Distribution

_TAIL = 1e-13
_MOST_DIRECT_WORK, _MOST_SHIFTS = 2e8, 1e7


def shifted_table(table: Table, shift: Gaussian | Drawn, boundary: str) -> Table:
    """States may still be negative, unless the boundary is to be renormalised and the shift is random."""
    states, weights = table
    truncate = boundary == "renormalise"
    if isinstance(shift, Gaussian) and shift.slopes is None:
        return independent(table, shift, truncate)
    if isinstance(shift, Gaussian):
        assert shift.slopes is not None
        columns = np.flatnonzero((shift.sigmas[0] > 0) | shift.slopes.any(axis=1)).tolist()
        whole = np.rint(shift.means)
        rest = (shift.means - whole)[0] * (len(whole) == 1)
        kernel = correlated_kernel(
            rest[columns], shift.sigmas[0, columns], shift.slopes[np.ix_(columns, columns)]
        )
        return _by_kernel((states + whole.astype(np.int64), weights), columns, kernel, truncate)
    table = states + np.rint(shift.means).astype(np.int64), weights
    for columns, source in shift.sources:
        table = _by_kernel(table, columns, _listed(source), truncate)
    return table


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
    source = Box(states, columns, counts.min(axis=0), counts.max(axis=0))
    target = Box(states, columns, source.low + least, counts.max(axis=0) + most)
    dense = Box(shifts, list(range(len(columns))), least, most).filled(shifts, chances)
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
            spread[spans([0, *starts], grid.shape)] += chance * grid
    else:
        from scipy.signal import fftconvolve

        spread = fftconvolve(grid, dense, axes=range(1, grid.ndim))
        spread[spread < 2e-15 * spread.max()] = 0
    cut = np.maximum(-target.low, 0) * truncate
    return target.table(spread[(slice(None), *(slice(at, None) for at in cut))], target.low + cut)
