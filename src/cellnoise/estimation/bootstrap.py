"""The studentized bootstrap, for statistics that are smooth functions of averages.

Each resample is scaled by its own standard error. For variances of skewed data, that keeps intervals much
closer to their level than plain percentiles do.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cellnoise.runtime.checks import Floats
from cellnoise.runtime.executors import Executor, map_on

Statistic = Callable[[Floats], Floats]

_MOST_GROUPS = 2000
_RESAMPLES_AT_ONCE = 250
_TAILS = (0.975, 0.025)


class Estimates(NamedTuple):
    """Values, their standard errors, and the ends of their 95% intervals."""

    value: Floats
    stderr: Floats
    low: Floats
    high: Floats


def bootstrap(
    features: Floats,
    statistic: Statistic,
    resamples: int,
    rng: np.random.Generator,
    executor: Executor = None,
) -> Estimates:
    """Resample the columns of `features`, which has a row for each quantity that is averaged.

    `statistic` takes a row of averages for each quantity, and returns a row for each estimate.
    """
    centre = features.mean(axis=1, keepdims=True)
    groups = _grouped(features - centre, rng)
    size, count = groups.shape
    products = (groups[:, None] * groups).reshape(-1, count)
    steps = 1e-3 * np.sqrt((groups**2).mean(axis=1) / count)

    def evaluate(weights: Floats) -> Floats:
        # Not matrix products: at this size their threads cost far more than they save on a busy machine.
        shift, second = (np.einsum("ig,rg->ir", rows, weights) for rows in (groups, products))
        covariance = second.reshape(size, size, -1) - shift[:, None] * shift
        slopes = _slopes(statistic, centre + shift, steps)
        variance = np.einsum("ier,ijr,jer->er", slopes, covariance, slopes) / count
        return np.stack([statistic(centre + shift), np.sqrt(np.maximum(variance, 0))])

    value, scale = evaluate(np.full((1, count), 1 / count))
    batches = np.diff([*range(0, resamples, _RESAMPLES_AT_ONCE), resamples])
    streams = list(zip(batches.tolist(), rng.spawn(len(batches)), strict=True))
    found = map_on(executor, "Resampling", lambda part: evaluate(_weights(part[0], count, part[1])), streams)
    values, scales = np.concatenate(found, axis=-1)
    # A resample of tied values has no spread of its own.
    scales = np.where(scales > 1e-6 * scale, scales, scale)
    pivots = np.divide(values - value, scales, out=np.zeros_like(values), where=scales > 0)
    low, high = value[:, 0] - scale[:, 0] * np.quantile(pivots, _TAILS, axis=1, method="weibull")
    return Estimates(value[:, 0], values.std(axis=1, ddof=1), low, high)


def _grouped(deviations: Floats, rng: np.random.Generator) -> Floats:
    """Sums over random groups are independent too, and cost the same to resample however large the data."""
    count = deviations.shape[1]
    if count <= _MOST_GROUPS:
        return deviations
    labels = rng.permutation(count) % _MOST_GROUPS
    return np.array([np.bincount(labels, row) * (_MOST_GROUPS / count) for row in deviations])


def _weights(resamples: int, count: int, rng: np.random.Generator) -> Floats:
    """The share that each group has in each resample."""
    picks = rng.integers(count, size=(resamples, count)) + count * np.arange(resamples)[:, None]
    tallies = np.bincount(picks.ravel(), minlength=picks.size)
    return np.asarray(tallies.reshape(picks.shape) / count)


def _slopes(statistic: Statistic, averages: Floats, steps: Floats) -> Floats:
    """Central differences, by quantity, estimate and resample."""
    return np.array(
        [
            (statistic(averages + move) - statistic(averages - move)) / (2 * step or 1)
            for move, step in zip(np.diag(steps)[:, :, None], steps, strict=True)
        ]
    )
