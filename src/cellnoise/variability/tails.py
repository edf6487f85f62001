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


def largest(values: Floats, count: int) -> Integers:
    """Their places, from the largest down."""
    places = np.argpartition(-values, count - 1)[:count]
    return places[np.argsort(-values[places])]


def tail_places(values: Floats) -> Integers:
    """The places of the tail's values from the largest down, and last that of the value where it begins."""
    most = min(2 * math.isqrt(len(values)), len(values) // 3, _MOST_IN_A_TAIL)
    # Below half of the mean, a logarithm mostly shows how near a value is to 0.
    return largest(values, min(most + 1, int(np.count_nonzero(values > values.mean() / 2))))


def fitted_tail(ranked: Floats, size: int) -> Floats:
    """Even quantiles of a log-normal tail, given the values at `tail_places` and the size of the sample."""
    from scipy.special import ndtri

    count = len(ranked) - 1
    scores = -ndtri((np.arange(count + 1) + 0.625) / (size + 0.25))
    # Each step between ranks is exponential, with the width as its mean. The longest are censored, since
    # they may be gaps between populations.
    steps = np.sort(np.diff(np.log(ranked)) / np.diff(scores))
    kept = count - max(count // 10, 1)
    width = np.minimum(steps, steps[kept - 1]).sum() / kept * (1 + _CAUTION / math.sqrt(count))
    beyond = -ndtri((np.arange(count * REPLICAS) + 0.5) / (size * REPLICAS)) - scores[-1]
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
