"""The upper tail that a sample is too small to show, foretold from its largest values.

With a long tail, a usual sample lacks the rare values that hold much of the variance. Its estimate and its
standard error are then both too small, so an honest error has to look past the largest value seen.
"""

import math

import numpy as np

from cellnoise.runtime.checks import Floats, Integers

FEWEST_IN_A_TAIL = 3
REPLICAS = 64  # fitted values that stand for each one seen

_MOST_IN_A_TAIL = 200
_CAUTION = 1.645  # standard errors added to the tail's width, since a sample that lacks a tail hides that too
_CLEARLY = 3.0  # standard errors by which the top of a tail must be narrower, to stand for it


def largest(values: Floats, count: int) -> Integers:
    """Their places, from the largest down."""
    places = np.argpartition(-values, count - 1)[:count]
    return places[np.argsort(-values[places])]


def tail_places(values: Floats) -> Integers:
    """The places of the tail's values from the largest down, and last that of the value where it begins."""
    most = min(2 * math.isqrt(len(values)), len(values) // 3, _MOST_IN_A_TAIL)
    # Below half of the mean, a logarithm mostly shows how near a value is to 0.
    places = largest(values, min(most + 1, int(np.count_nonzero(values > values.mean() / 2))))
    # The way up to a small bright population is steep, but says nothing of what lies beyond it.
    while (fewer := (len(places) - 1) // 4) > FEWEST_IN_A_TAIL:
        whole, top = (_width(values[places[:end]], len(values)) for end in (None, fewer + 1))
        if top >= whole * math.exp(-_CLEARLY / math.sqrt(fewer)):
            break
        places = places[: fewer + 1]
    return places


def fitted_tail(ranked: Floats, size: int) -> Floats:
    """Even quantiles of a log-normal tail, given the values at `tail_places` and the size of the sample."""
    from scipy.special import ndtri

    count = len(ranked) - 1
    width = _width(ranked, size) * (1 + _CAUTION / math.sqrt(count))
    beyond = -ndtri((np.arange(count * REPLICAS) + 0.5) / (size * REPLICAS)) - _scores(count + 1, size)[-1]
    return np.asarray(ranked[-1] * np.exp(width * beyond))


def skewness_with_tail(values: Floats) -> float:
    """The skewness of a sample whose largest values give way to their fitted tail; at least 0."""
    heights = values - np.quantile(values, 0.02)
    places = tail_places(np.maximum(heights, 0))
    if len(places) <= FEWEST_IN_A_TAIL:
        return 0.0
    rest, tail = np.delete(heights, places[:-1]), fitted_tail(heights[places], len(values))
    both, weights = np.append(rest, tail), np.repeat([REPLICAS, 1], [len(rest), len(tail)])
    both -= np.average(both, weights=weights)
    second, third = (np.average(power, weights=weights) for power in (both * both, both * both * both))
    return max(float(third / second**1.5), 0.0) if second else 0.0


def _width(ranked: Floats, size: int) -> float:
    """Each step between ranks is exponential, with the SD of the logarithm as its mean.

    The longest steps are censored, since they may be gaps between populations.
    """
    steps = np.sort(np.diff(np.log(ranked)) / np.diff(_scores(len(ranked), size)))
    kept = len(steps) - max(len(steps) // 10, 1)
    return float(np.minimum(steps, steps[kept - 1]).sum() / kept)


def _scores(count: int, size: int) -> Floats:
    """The normal scores of a sample's largest values."""
    from scipy.special import ndtri

    return np.asarray(-ndtri((np.arange(count) + 0.625) / (size + 0.25)))
