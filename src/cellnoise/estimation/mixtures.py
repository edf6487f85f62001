"""Gaussian mixtures in one dimension, by maximum likelihood on a histogram with open ends.

The likelihood is multinomial in the bins' exact probabilities, so censored values count for what they are
and the cost does not depend on the number of values. It is climbed by Fisher scoring with damping.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from cellnoise.estimation.histograms import Histogram
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

MOST_COMPONENTS = 8

_FEWEST_VALUES = 10  # for each component
_MOST_STEPS = 200
_SETTLED = 1e-3  # a gain in log likelihood, against the 0.5 of one standard error
_ROOT_TWO_PI = math.sqrt(2 * math.pi)


class Mixture(NamedTuple):
    """Gaussian components. A fit has them in order of their means; a refit keeps its start's order."""

    weights: Floats
    means: Floats
    sigmas: Floats
    log_likelihood: float = math.nan

    def densities(self, x: ArrayLike) -> Floats:
        """Each component's weighted density, along a new last axis."""
        z = (np.asarray(x)[..., None] - self.means) / self.sigmas
        return np.asarray(self.weights / (self.sigmas * _ROOT_TWO_PI) * np.exp(-z * z / 2))

    def pdf(self, x: ArrayLike) -> Floats:
        return np.asarray(self.densities(x).sum(axis=-1))

    def cdf(self, x: ArrayLike) -> Floats:
        return np.asarray(ndtr((np.asarray(x)[..., None] - self.means) / self.sigmas) @ self.weights)


def fit_mixture(data: Histogram, components: int | None = None, *, most: int = 5) -> Mixture:
    """The best mixture of a given number of components, or of up to `most`, chosen by BIC.

    No component is narrower than a bin, so none can collapse onto a few values.
    """
    largest = most if components is None else components
    largest = checks.whole_number("components", largest, at_least=1, at_most=MOST_COMPONENTS)
    # Each component has three parameters, and needs as many occupied bins.
    supported = min(int(data.total) // _FEWEST_VALUES, int(np.count_nonzero(data.counts)) // 3)
    if supported < (largest if components else 1):
        raise CellNoiseError(
            f"{data.total:,.0f} values in {np.count_nonzero(data.counts)} bins are too few for a mixture of "
            f"{components or 1}; each component needs {_FEWEST_VALUES} values and 3 bins"
        )
    fits = [refit(data, _by_quantiles(data, np.array([])))]
    penalty = 1.5 * math.log(data.total)

    def score(fit: Mixture) -> float:
        return fit.log_likelihood - penalty * len(fit.weights)

    while len(fits) < min(largest, supported):
        trials = [refit(data, start, steps=15) for start in _starts(data, fits[-1])]
        leaders = sorted(trials, key=score)[-2:]
        fits.append(max((refit(data, trial) for trial in leaders), key=score))
        if components is None and score(fits[-1]) < score(fits[-2]):
            break
    best = fits[-1] if components else max(fits, key=score)
    order = np.argsort(best.means)
    return Mixture(best.weights[order], best.means[order], best.sigmas[order], best.log_likelihood)


def refit(data: Histogram, start: Mixture, *, steps: int = _MOST_STEPS) -> Mixture:
    """The maximum nearest to `start`. For a bootstrap: `refit(data.resampled(rng), fit)`."""
    size, total = len(start.weights), data.total
    low, high = np.repeat(_limits(data), size, axis=1)
    point = np.concatenate([np.log(start.weights), start.means, np.log(start.sigmas)]).clip(low, high)
    value, chances, slopes = _evaluate(data, point)
    damping = 1e-4
    for _ in range(steps):
        scores = slopes / chances
        gradient = scores @ data.counts
        # A bin far fuller than expected would otherwise draw a huge step.
        expected = np.maximum(total * chances, data.counts / 10)
        free = ~((point <= low) & (gradient < 0) | (point >= high) & (gradient > 0))
        scores, gradient = scores * free[:, None], gradient * free
        information = (scores * expected) @ scores.T
        scale = np.diag(information.diagonal() + 1e-6 * information.diagonal().max() + 1e-9)
        while damping < 1e8:
            moved = (point + np.linalg.solve(information + damping * scale, gradient)).clip(low, high)
            trial = _evaluate(data, moved)
            if trial[0] >= value:
                break
            damping *= 10
        else:
            break
        gain, point, (value, chances, slopes) = trial[0] - value, moved, trial
        if gain < _SETTLED:
            break
        damping = max(damping / 5, 1e-9)
    return _mixture(point)._replace(log_likelihood=value)


def _limits(data: Histogram) -> Floats:
    """The lowest and highest log weight, mean and log sigma."""
    first, last = data.edges[[0, -1]]
    span = last - first
    narrowest = span / (len(data.edges) - 1)
    return np.array([[-30, first - span, math.log(narrowest)], [30, last + span, math.log(2 * span)]])


def _mixture(point: Floats) -> Mixture:
    log_weights, means, log_sigmas = point.reshape(3, -1)
    weights = np.exp(log_weights)
    return Mixture(weights / weights.sum(), means, np.exp(log_sigmas))


def _evaluate(data: Histogram, point: Floats) -> tuple[float, Floats, Floats]:
    """The log likelihood, each bin's probability, and its derivative by each parameter."""
    weights, means, sigmas = (row[:, None] for row in _mixture(point)[:3])
    z = np.empty((len(weights), len(data.edges) + 2))
    z[:, 0], z[:, 1:-1], z[:, -1] = -40, (data.edges - means) / sigmas, 40
    # Differences of the smaller tail keep their digits on both sides of the mean.
    right = z > 0
    tails = np.where(right, -1, 1) * ndtr(-np.abs(z))
    shares = weights * (tails[:, 1:] - tails[:, :-1] + (right[:, 1:] ^ right[:, :-1]))
    chances = shares.sum(axis=0) + 1e-100
    heights = weights / _ROOT_TWO_PI * np.exp(-z * z / 2)
    at_edges = np.concatenate([heights / sigmas, heights * z])
    slopes = np.concatenate([shares - weights * chances, at_edges[:, :-1] - at_edges[:, 1:]])
    return float(data.counts @ np.log(chances)), chances, slopes


def _places(data: Histogram) -> Floats:
    """A value to stand for each bin in a start."""
    reach = (data.edges[-1] - data.edges[0]) / 20
    return np.concatenate([[data.edges[0] - reach], data.centres, [data.edges[-1] + reach]])


def _by_quantiles(data: Histogram, cuts: Floats) -> Mixture:
    """A component for each slice of the data between the given quantiles."""
    reached = np.concatenate([[0], data.counts.cumsum() / data.total])
    ends = np.concatenate([[0], cuts, [1]])
    weights, places = np.diff(ends), _places(data)
    shares = np.diff(reached.clip(ends[:-1, None], ends[1:, None])) / weights[:, None]
    means = shares @ places
    spread = (shares * (places - means[:, None]) ** 2).sum(axis=1)
    return Mixture(weights, means, np.sqrt(spread + (np.ptp(places) / 50) ** 2))


def _starts(data: Histogram, smaller: Mixture) -> Iterator[Mixture]:
    """Starts with one more component: equal slices, each one split, and one where most is unexplained."""
    weights, means, sigmas, _ = smaller
    size = len(weights)
    yield _by_quantiles(data, np.arange(1, size + 1) / (size + 1))
    parts = np.array([weights, means, sigmas])
    for at, (weight, mean, sigma) in enumerate(parts.T):
        halves = [[weight / 2] * 2, [mean - 0.6 * sigma, mean + 0.6 * sigma], [0.8 * sigma] * 2]
        yield Mixture(*np.hstack([np.delete(parts, at, axis=1), halves]))
    expected = data.total * np.diff(smaller.cdf(data.edges), prepend=0, append=1).clip(0)
    places = _places(data)
    for width in np.ptp(places) / np.array([50, 15]):
        near = np.abs(places[:, None] - places) < 1.5 * width
        excess = near @ (data.counts - expected)
        at = int(np.argmax(excess / np.sqrt(near @ expected + 1)))
        yield Mixture(*np.hstack([parts, [[max(excess[at], 1) / data.total], [places[at]], [width]]]))
