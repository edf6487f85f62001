"""Weighted rows of states: checking, merging and binning them, and the sampling error of their averages."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.memory import require_memory

States = NDArray[Any]  # counts or real numbers, a row to a state
EXACT = -1  # the stratum of rows that come from a table, in a mixture with samples

_ROUNDING = 1e-12
_DEFAULT_BINS = 60


def checked_states(species: Sequence[str], given: Any) -> States:
    """A read-only copy, as integers if every entry is whole."""
    if isinstance(given, np.ndarray) and given.dtype.kind in "iu":
        states: States = given.astype(np.int64)
    else:
        states = checks.numbers("the states", given)
        states = states.astype(np.int64) if is_whole(states) else states
    if states.ndim == 1 and len(species) == 1:
        states = states[:, None]
    if states.ndim != 2 or states.shape[1] != len(species) or not states.size:
        raise CellNoiseError(
            f"the states need at least one row, and a column for each of {len(species)} species; "
            f"got shape {states.shape}"
        )
    states.flags.writeable = False
    return states


def is_whole(values: States) -> bool:
    return values.dtype.kind == "i" or bool(((values == np.rint(values)) & (abs(values) <= 2**53)).all())


def shares(what: str, given: Any, count: int, each: str) -> Floats:
    """`count` weights, scaled to add up to 1."""
    weights = checks.numbers(what, given)
    if weights.shape != (count,):
        raise CellNoiseError(
            f"{what} need one number for each of {count:,} {each}, got shape {weights.shape}"
        )
    if weights.max() <= 0 or weights.min() < -_ROUNDING * weights.max():
        raise CellNoiseError(f"{what} must be at least 0 and not all 0; the least is {weights.min():g}")
    weights = np.maximum(weights, 0) / (weights.max() if weights.max() > 1 else 1)
    weights /= weights.sum()
    weights.flags.writeable = False
    return np.asarray(weights)


def numbered(what: str, labels: Any, count: int) -> Integers | None:
    """Labels of any kind as 0, 1, 2 ..., in their sorted order."""
    if labels is None:
        return None
    if np.shape(labels) != (count,):
        raise CellNoiseError(f"{what} need a label for each of {count:,} rows, got shape {np.shape(labels)}")
    return distinct(np.asarray(labels)[:, None])[1]


def distinct(states: States) -> tuple[States, Integers]:
    """The different rows in order, and the place among them of each given row."""
    if states.dtype.kind == "i":
        low = np.array([column.min() for column in states.T])
        shape = [int(column.max()) - int(least) + 1 for column, least in zip(states.T, low, strict=True)]
        if (size := math.prod(shape)) < 2**62 and len(shape) <= 32:
            keys = np.ravel_multi_index(tuple((states - low).T), shape)
            if size <= 8 * len(states):  # counting is quicker than sorting
                taken = np.bincount(keys, minlength=size) > 0
                found, places = np.flatnonzero(taken), (np.cumsum(taken) - 1)[keys]
            else:
                found, places = np.unique(keys, return_inverse=True)
            return np.column_stack(np.unravel_index(found, shape)) + low, places
    found, places = np.unique(states, axis=0 if states.shape[1] > 1 else None, return_inverse=True)
    return found.reshape(len(found), -1), places.ravel()


def merged(states: States, weights: Floats) -> tuple[States, Floats]:
    """Each different state once, with its total weight."""
    found, places = distinct(states)
    return found, totals(places, weights)


def totals(labels: Integers, weights: Floats, count: int = 0) -> Floats:
    """The weight under each label."""
    return np.asarray(np.bincount(labels, weights, count), dtype=np.float64)


def bin_edges(values: States, bins: Any = None) -> Floats:
    """Edges as given, or of that many even bins. Counts get one bin each from 0, or whole-count bins."""
    if np.ndim(bins):
        edges = checks.ordered_times("the bins' edges", bins)
        if values.min() < edges[0] or values.max() > edges[-1] or len(edges) < 2:
            raise CellNoiseError(
                f"the bins must cover all values, from {values.min():g} to {values.max():g}; "
                "widen them, or leave values out with given()"
            )
        return edges
    count = _DEFAULT_BINS if bins is None else checks.whole_number("bins", bins, at_least=1, at_most=1e7)
    if not is_whole(values):
        return np.histogram_bin_edges(values, count)
    low, high = int(values.min()), int(values.max())
    low, width = (min(low, 0), 1) if bins is None else (low, math.ceil((high - low + 1) / count))
    require_memory(32 * (high - low) / width, "give a number of bins")
    return np.asarray(np.arange(low, high + width + 1, width) - 0.5, dtype=np.float64)


def histogram(columns: Sequence[States], edges: Sequence[Floats], weights: Floats) -> Floats:
    """The weight in each bin. Unlike NumPy's, it takes no differences, so a far tail keeps its digits."""
    shape = [len(axis) - 1 for axis in edges]
    require_memory(8 * math.prod(shape), "name fewer species, or give a number of bins")
    places = [bin_of(column, axis) for column, axis in zip(columns, edges, strict=True)]
    return totals(np.ravel_multi_index(places, shape), weights, math.prod(shape)).reshape(shape)


def bin_of(values: States, edges: Floats) -> Integers:
    if (np.diff(edges) == 1).all():
        return np.asarray(np.minimum(values - edges[0], len(edges) - 2), dtype=np.int64)
    return np.minimum(np.searchsorted(edges, values, side="right") - 1, len(edges) - 2)


def standard_error(values: Floats, weights: Floats, units: Integers | None, strata: Integers | None) -> float:
    """The error of a weighted mean, from the spread between independent units.

    A stratum's total weight was set, not sampled, so only the spread within it counts.
    """
    if units is None and strata is None and len(values) > 1:
        deviations = weights * (values - weights @ values / weights.sum())
        return math.sqrt(deviations @ deviations * len(values) / (len(values) - 1))
    units = np.arange(len(values)) if units is None else units
    strata = np.zeros(len(values), np.int64) if strata is None else strata
    pulls = np.zeros(units.max() + 1)
    for stratum in np.unique(strata[(strata != EXACT) & (weights > 0)]):
        rows = strata == stratum
        own, weight = values[rows], weights[rows]
        count = np.count_nonzero(np.bincount(units[rows]))
        if count < 2:
            return math.nan
        deviations = weight * (own - np.average(own, weights=weight))
        pulls += totals(units[rows], deviations, len(pulls)) * math.sqrt(count / (count - 1))
    return math.sqrt((pulls**2).sum())
