"""The modes of a distribution, from the peaks of its histogram in the species that best show them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary import rows
from cellnoise.stationary.peaks import Hills, Histogram, find_hills

if TYPE_CHECKING:
    from cellnoise.stationary.distribution import Distribution

_MOST_CELLS = 8_000_000
_SAMPLE_BINS = {1: (512, 256, 128, 64, 32, 16, 8), 2: (128, 64, 32, 16, 8), 3: (32, 16, 8)}
_LEAST_WEIGHT, _MOST_FLOOR = 1e-12, 1e-3
_APART = 0.5  # in SDs
_GAP = 4  # times the spacing on either side


class Axis(NamedTuple):
    cells: Integers  # of each row
    centres: Floats
    widths: Floats  # in any unit


class View(NamedTuple):
    axes: list[Axis]
    hills: Hills


def find_modes(dist: Distribution) -> Integers:
    """Each row's mode, numbered in `rising_order`."""
    columns = _telling_columns(dist)
    if not columns:
        return np.zeros(len(dist.states), np.int64)
    found = list(views(dist, columns))
    if len(columns) > 1 and not dist.is_sample:  # a broad hill can be a peak only once it is summed across
        found += views(dist, columns[:1])
    # Of the views that show the most modes, the finest places the borders best.
    axes, hills = max(found, key=lambda view: len(view.hills.peaks))
    labels = hills.labels[tuple(axis.cells for axis in axes)]
    if (stray := labels < 0).any():
        from scipy.spatial import KDTree

        points = np.column_stack([axis.cells[stray] for axis in axes])
        labels[stray] = KDTree(hills.peaks).query(points)[1]
    weights = rows.totals(labels, dist.probabilities)
    labels[weights[labels] == 0] = weights.argmax()
    labels = rows.distinct(labels[:, None])[1]
    return np.argsort(rising_order(dist.states.T, dist.probabilities, labels))[labels]


def rising_order(columns: rows.States, weights: Floats, labels: Integers) -> Integers:
    """The modes by their means in the first column that tells them apart.

    Means that are close count as equal. Sampling error in a species that the modes share would otherwise
    decide the order, and with it the mode that a given weight goes to.
    """
    held, means, ranks = rows.totals(labels, weights), [], []
    for column in columns:
        means.append(mean := rows.totals(labels, weights * column) / held)
        spreads = np.sqrt(rows.totals(labels, weights * (column - mean[labels]) ** 2) / held)
        order = np.argsort(mean)
        is_apart = np.diff(mean[order]) > _APART * (spreads[order][1:] + spreads[order][:-1]) / 2 + 1e-6
        ranks.append(np.append(0, np.cumsum(is_apart))[np.argsort(order)])
    return np.lexsort([*ranks, *np.round(means, 6)][::-1])


def views(dist: Distribution, columns: Sequence[Floats], bins: Any = None) -> Iterator[View]:
    """A table's own lattice, or a sample in bins of several widths, the finest first."""

    def view(axes: list[Axis]) -> View:
        return View(axes, find_hills(_histogram(dist, axes, tuple(len(axis.centres) for axis in axes))))

    if bins is not None:
        yield view([_binned(column, rows.bin_edges(column, bins)) for column in columns])
    elif not dist.is_sample:
        yield view(_within_limit([_lattice(column) for column in columns]))
    else:
        periods, last = [1] * len(columns), None
        for count in _SAMPLE_BINS[len(columns)]:
            axes = [_evenly(column, count, period) for column, period in zip(columns, periods, strict=True)]
            if (shape := [len(axis.centres) for axis in axes]) != last:
                last = shape
                yield (found := view(axes))
                # Wider bins must hold whole periods of a comb, or they would beat against it.
                for place, teeth in enumerate(np.broadcast_to(found.hills.period, len(axes))):
                    if teeth > 1:
                        periods[place] = max(round(teeth * np.diff(axes[place].centres[:2])[0]), 1)


def _telling_columns(dist: Distribution) -> list[Floats]:
    """Up to three species that are not tied to each other, those with several peaks of their own first."""
    columns = [column for column in map(dist.values, dist.species) if np.ptp(column)]
    # Each state of a promoter has a bump of its own; if it does part the cells, its products show that.
    columns = [column for column in columns if not _is_on_or_off(column)] or columns
    peaks = [1] * len(columns)
    if len(columns) > 1:
        peaks = [max(len(view.hills.peaks) for view in views(dist, [column])) for column in columns]
    most = 3 if not dist.is_sample or sum(count > 1 for count in peaks) > 2 else 2
    chosen: list[Floats] = []
    basis: list[Floats] = []
    for place in sorted(range(len(columns)), key=lambda i: (-peaks[i], -np.ptp(columns[i]))):
        rest = (columns[place] - columns[place].mean()) / columns[place].std()
        for direction in basis:
            rest -= direction * (rest * direction).mean()
        if rest.std() > 1e-6:
            chosen.append(columns[place])
            basis.append(rest / rest.std())
        if len(chosen) == most:
            break
    return chosen


def _is_on_or_off(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _binned(values: Floats, edges: Floats) -> Axis:
    widths = np.diff(edges)
    return Axis(rows.bin_of(values, edges), edges[:-1] + widths / 2, widths / widths.min())


def _evenly(values: Floats, count: int, period: int = 1) -> Axis:
    """About `count` bins, each holding equally many of the values that counts can take."""
    if not rows.is_whole(values):
        return _binned(values, rows.bin_edges(values, count))
    above = (values - values.min()).astype(np.int64)
    step = int(np.gcd.reduce(above)) or 1
    step = step if above.max() > 2 * step else 1  # two or three values make no lattice
    unit = math.lcm(step, period)
    width = unit * math.ceil((above.max() + step) / unit / count)
    cells = above // width
    return Axis(
        cells,
        values.min() + np.arange(cells.max() + 1) * width + (width - step) / 2,
        np.ones(cells.max() + 1),
    )


def _lattice(values: Floats) -> Axis:
    """A cell for each value that occurs, and an empty one for each gap."""
    whole = rows.is_whole(values)
    found, places = rows.distinct(values.astype(np.int64 if whole else np.float64)[:, None])
    levels = found[:, 0].astype(np.float64)
    spacings = np.diff(levels)
    if not whole and len(spacings) and spacings.max() > 1.001 * spacings.min():
        return _evenly(values, 60)
    around = np.pad(spacings, 1)
    is_gap = spacings > (_GAP * np.maximum(around[:-2], around[2:]) if len(spacings) > 1 else 1)
    sides = np.pad(np.where(is_gap, 0, spacings), 1)
    widths = (sides[:-1] + sides[1:]) / np.maximum(1.0 * (sides[:-1] > 0) + (sides[1:] > 0), 1)
    widths[widths == 0] = widths[widths > 0].min() if widths.any() else 1
    gaps = np.flatnonzero(is_gap) + 1
    return Axis(
        places + np.concatenate([[0], np.cumsum(is_gap)])[places],
        np.insert(levels, gaps, (levels[gaps - 1] + levels[gaps]) / 2),
        np.insert(widths / widths.min(), gaps, 1),
    )


def _within_limit(axes: list[Axis]) -> list[Axis]:
    while math.prod(len(axis.centres) for axis in axes) > _MOST_CELLS:
        longest = int(np.argmax([len(axis.centres) for axis in axes]))
        cells, centres, widths = axes[longest]
        axes[longest] = Axis(cells // 2, centres[::2], rows.totals(np.arange(len(widths)) // 2, widths))
    return axes


def _histogram(dist: Distribution, axes: list[Axis], shape: tuple[int, ...]) -> Histogram:
    cells, weights = np.ravel_multi_index([axis.cells for axis in axes], shape), dist.probabilities
    sizes = math.prod(np.ix_(*(axis.widths for axis in axes)), start=np.ones(()))

    def grid(places: Integers, amounts: Floats, power: int = 1) -> Floats:
        return np.asarray(rows.totals(places, amounts, math.prod(shape)).reshape(shape) / sizes**power)

    heights = grid(cells, weights)
    floor = max(_LEAST_WEIGHT, min(dist.error or 0, _MOST_FLOOR)) / float(sizes.max())
    if not dist.is_sample:
        return Histogram(heights, floor=floor)
    drawn = weights if dist._strata is None else np.where(dist._strata == rows.EXACT, 0, weights)
    if dist.units is None:
        return Histogram(heights, grid(cells, drawn**2, 2), floor=floor)

    # Rows in which a unit stays in one cell count as a single visit.
    order = np.argsort(dist.units, kind="stable")
    units, cells, drawn = dist.units[order], cells[order], drawn[order]
    starts = np.flatnonzero((np.diff(cells, prepend=-1) != 0) | (np.diff(units, prepend=-1) != 0))
    variances = grid(cells[starts], np.add.reduceat(drawn, starts) ** 2, 2)
    pairs, held = rows.merged(np.column_stack([units, cells]), drawn)
    shares, mean = rows.totals(units, drawn), grid(cells, drawn)
    between = (
        grid(pairs[:, 1], held**2, 2)
        - 2 * mean * grid(pairs[:, 1], held * shares[pairs[:, 0]])
        + mean**2 * (shares**2).sum()
    )
    return Histogram(heights, variances, np.maximum(between, 0), floor)
