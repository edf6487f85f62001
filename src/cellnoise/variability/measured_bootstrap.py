"""Errors and 95% intervals for figures that are smooth functions of two reporters' moments.

The bootstrap is studentized: each resample is scaled by its own standard error. That is not enough for a
long tail, so the cells are resampled a second time with the brightest replaced by their fitted tail, and an
interval spans both answers. A short tail makes them nearly the same.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.executors import Executor, map_on
from cellnoise.variability.tails import FEWEST_IN_A_TAIL, REPLICAS, fitted_tail, largest, tail_places

Statistic = Callable[[Floats], Floats]  # from ⟨a⟩, ⟨b⟩, ⟨a²⟩, ⟨ab⟩ and ⟨b²⟩, on the first axis

_OUTLYING = 64  # cells drawn one by one beside the bright; the sums of the rest are as good as normal
_RESAMPLES_AT_ONCE = 1000
_TAILS = (0.975, 0.025)

# The powers of a and b in each average. The statistic takes the first five, and their errors need the rest.
_POWERS = [(degree - of_b, of_b) for degree in range(1, 5) for of_b in range(degree + 1)]
_PRODUCTS = np.array([[_POWERS.index((i + k, j + m)) for k, m in _POWERS[:5]] for i, j in _POWERS[:5]])


class Estimates(NamedTuple):
    """Values, their standard errors, and the ends of their 95% intervals."""

    value: Floats
    stderr: Floats
    low: Floats
    high: Floats


class _Population(NamedTuple):
    """What resamples are drawn from. Each table of cells has a row of powers for each."""

    sizes: Integers  # how many cells are bright, outlying and central
    tails: list[Floats]  # the bright cells, and then any fitted tail
    outlying: Floats
    central: Floats  # the averages of the central cells
    central_spread: Floats  # the root of the covariance of their first five powers

    def averages(self, tail: Floats) -> Floats:
        parts = [table.sum(axis=0) / max(len(table), 1) for table in (tail, self.outlying)]
        return np.asarray(self.sizes @ [*parts, self.central] / self.sizes.sum())


def bootstrap(
    pairs: Floats, statistic: Statistic, resamples: int, rng: np.random.Generator, executor: Executor = None
) -> Estimates:
    """`pairs` has a row for each reporter, divided by its mean. The statistic's a and b are those less 1."""
    population, cells = _population(pairs), pairs.shape[1]
    own = np.stack([population.averages(tail) for tail in population.tails], axis=-1)
    variances = own[_PRODUCTS.diagonal(), 0] - own[:5, 0] ** 2
    evaluate = partial(_with_errors, statistic, cells, 1e-4 * np.sqrt(np.maximum(variances, 0) / cells))
    truths, errors = evaluate(own)
    value, scale = truths[:, 0], errors[:, 0]

    batches = np.diff([*range(0, resamples, _RESAMPLES_AT_ONCE), resamples]).tolist()
    parts = list(zip(batches, rng.spawn(len(batches)), strict=True))
    found = map_on(executor, "Resampling", lambda part: evaluate(_resampled(population, *part)), parts)
    values, scales = np.concatenate(found, axis=-1)  # each over (figure, tail, resample)
    # A resample of tied values has no spread of its own.
    scales = np.where(scales > 1e-6 * scale[:, None, None], scales, scale[:, None, None])
    pivots = np.divide(values - truths[..., None], scales, out=np.zeros_like(values), where=scales > 0)
    above, below = np.quantile(pivots, _TAILS, axis=-1, method="weibull")
    low, high = value - scale * above.max(axis=-1), value - scale * below.min(axis=-1)
    return Estimates(value, values[:, 0].std(axis=-1, ddof=1), low, high)


def _population(pairs: Floats) -> _Population:
    levels = pairs.mean(axis=0)
    ranked = tail_places(levels)
    tails = [pairs[:, ranked[:-1]]]
    if len(ranked) > FEWEST_IN_A_TAIL:
        colours = np.tile(tails[0] / levels[ranked[:-1]], REPLICAS)
        tails.append(colours * fitted_tail(levels[ranked], len(levels)))

    others = np.delete(pairs, ranked[:-1], axis=1)
    far = largest(((others - 1) ** 2).sum(axis=0), min(_OUTLYING, others.shape[1]))
    a, b = np.delete(others, far, axis=1) - 1
    of_a, of_b = _rising_powers(a), _rising_powers(b)
    central = np.array([np.einsum("c,c", of_a[i], of_b[j]) for i, j in _POWERS]) / max(len(a), 1)
    variances, axes = np.linalg.eigh(central[_PRODUCTS] - np.outer(central[:5], central[:5]))
    return _Population(
        np.array([len(ranked) - 1, len(far), len(a)]),
        [_powers(tail) for tail in tails],
        _powers(others[:, far]),
        central,
        axes * np.sqrt(np.maximum(variances, 0)) @ axes.T,
    )


def _rising_powers(values: Floats) -> list[Floats]:
    square = values * values
    return [np.broadcast_to(1.0, values.shape), values, square, square * values, square * square]


def _powers(pairs: Floats) -> Floats:
    of_a, of_b = map(_rising_powers, pairs - 1)
    return np.stack([of_a[i] * of_b[j] for i, j in _POWERS], axis=-1)


def _resampled(population: _Population, resamples: int, rng: np.random.Generator) -> Floats:
    """The averages, over (power, tail, resample)."""
    from scipy.sparse import csr_array

    def summed(table: Floats, counts: Integers) -> Floats:
        ends = np.append(0, counts.cumsum())
        picks = rng.integers(len(table), size=ends[-1])
        return np.asarray(csr_array((np.ones(len(picks)), picks, ends), (resamples, len(table))) @ table)

    cells = population.sizes.sum()
    bright, outlying, central = rng.multinomial(cells, population.sizes / cells, resamples).T
    sums = summed(population.outlying, outlying) + np.outer(central, population.central)
    sums[:, :5] += np.sqrt(central)[:, None] * rng.standard_normal((resamples, 5)) @ population.central_spread
    return np.array([(sums + summed(tail, bright)).T / cells for tail in population.tails]).swapaxes(0, 1)


def _with_errors(statistic: Statistic, cells: int, steps: Floats, averages: Floats) -> Floats:
    """The figures, and their standard errors by the delta method."""
    first = averages[:5]
    figures, covariance = statistic(first), averages[_PRODUCTS] - first[:, None] * first
    moved = ((first.T + move).T for move in np.diag(steps))
    slopes = np.array(
        [(statistic(at) - figures) / (step or 1) for at, step in zip(moved, steps, strict=True)]
    )
    variance = np.einsum("if...,if...->f...", slopes, np.einsum("ij...,jf...->if...", covariance, slopes))
    return np.stack([figures, np.sqrt(np.maximum(variance, 0) / cells)])
