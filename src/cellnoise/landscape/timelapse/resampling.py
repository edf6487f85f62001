"""Resampling of tracks, by lineage where there are enough of them.

Tracks and a seed fix the resamples, so replicates of D, the gain and growth belong together row by row.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.seeds import stream

_FEWEST_LINEAGES = 20
_MOST_GROUPS = 500  # sums over random groups are independent too, and cheaper to resample


@dataclass(frozen=True)
class Resampling:
    """`group` is each piece's. `weights` has a row of ones for the data, then one for each resample."""

    unit: str
    count: int
    effective: float
    group: Integers
    weights: Floats

    def totals(self, piece: Integers, values: Floats, column: Integers | int = 0, columns: int = 1) -> Floats:
        """Sums of values that belong to pieces, by resample and column."""
        groups = self.weights.shape[1]
        sums = np.bincount(self.group[piece] * columns + column, values, groups * columns)
        return np.asarray(self.weights @ sums.reshape(groups, columns))

    def widened(self, values: Floats) -> Floats:
        """The resamples' rows, spread out as Student's t requires of a small sample."""
        count = max(self.effective, 3)
        factor = stdtrit(count - 1, 0.975) / ndtri(0.975) * np.sqrt(count / (count - 1))
        return np.asarray(values[0] + factor * (values[1:] - values[0]))

    def stderr(self, values: Floats) -> Floats:
        return np.asarray(self.widened(values).std(axis=0, ddof=1))


def resampling(tracks: Tracks, seed: int, resamples: int) -> Resampling:
    resamples = checks.whole_number("resamples", resamples, at_least=100, at_most=10_000)
    rng = np.random.default_rng(stream(seed, "tracks"))
    unit, label = "lineages", tracks.lineage
    if _effective(label, tracks) < _FEWEST_LINEAGES:
        unit, label = "cells", np.arange(tracks.pieces)
    count = int(label.max()) + 1
    groups = min(count, _MOST_GROUPS)
    group = (rng.permutation(count) % groups)[label]
    drawn = rng.multinomial(groups, np.full(groups, 1 / groups), resamples)
    return Resampling(unit, count, _effective(group, tracks), group, np.vstack([np.ones(groups), drawn]))


def interval(replicates: Floats) -> tuple[float, float]:
    """The central 95%."""
    low, high = np.quantile(replicates, [0.025, 0.975], method="weibull")
    return float(low), float(high)


def _effective(label: Integers, tracks: Tracks) -> float:
    """The number of equal units that would be as informative."""
    sizes = np.bincount(label, tracks.lengths)
    return float(sizes.sum() ** 2 / (sizes**2).sum())
