"""A growing population, in which both daughters are kept: the leading eigenvector.

At the right growth rate λ, cells that are also lost at the rate λ are in balance. A state's net loss is
λ less its division rate, which may be negative, so λ is found by a search with an elimination at each step.
"""

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.elimination import Elimination
from cellnoise.stationary.exact.generations import FINE, Generations
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.modes import Weights, exchange

_SMALLEST_GAP = 1e-8  # between the two leading eigenvalues, as a share of the first
_TRIALS = 200


def grown(
    graph: Graph, plan: Elimination | Generations, pins: Integers, guess: float | None
) -> tuple[Floats, Weights] | None:
    """The occupations from the plan's sources, and the pins' weights. None if cells get trapped.

    The search is by secants from a guess at λ, with bisection where they fail.
    """
    division = graph.division_rates
    low, high = division.min(), division.max()
    accuracy = 4 * (plan.accuracy if isinstance(plan, Generations) else FINE)
    rate = float(np.clip(division[pins].max() if guess is None else guess, low, high))
    tried: dict[float, float] = {}  # by how much the cells outgrow each rate
    best: tuple[float, Floats, Floats] | None = None
    for _ in range(_TRIALS):
        times, tried[rate] = plan.occupations(graph, rate), np.inf  # some states may outgrow it by themselves
        if times is not None and np.isfinite(times).all():
            shapes = times / times.sum(axis=1, keepdims=True)
            matrix = exchange(graph, pins, shapes)
            matrix -= np.diag(matrix.sum(axis=1) - np.pad(shapes @ division, (0, len(pins) - len(shapes))))
            tried[rate] = float(np.linalg.eigvals(matrix).real.max() - rate)
            if not best or abs(tried[rate]) < best[0]:
                best = abs(tried[rate]), times, matrix
        low, high = (rate, high) if tried[rate] > 0 else (low, rate)
        if min(abs(tried[rate]), high - low) <= accuracy * rate:
            break
        rate = _next_rate(tried, low, high)
    if not best or best[0] > max(1e-7, 100 * accuracy) * division.max():
        return None
    _, times, matrix = best
    values, vectors = np.linalg.eig(matrix.T)
    order = np.argsort(-values.real)
    growth_rate, weights = float(values[order[0]].real), np.abs(vectors[:, order[0]])
    gap = growth_rate - values[order[1]].real if len(pins) > 1 else np.inf
    if gap <= _SMALLEST_GAP * growth_rate:
        raise TooLarge.because(
            "two modes grow equally fast and hardly exchange, so rounding sets their weights"
        )
    return times, Weights(weights / weights.sum(), 1 / gap, growth_rate=growth_rate)


def _next_rate(tried: dict[float, float], low: float, high: float) -> float:
    """The secant through the two nearest misses, or else the middle of the bounds."""
    (rate, excess), *others = sorted(tried.items(), key=lambda trial: abs(trial[1]))[:2]
    slope = -1.0
    if others and np.isfinite(others[0][1]) and others[0][1] != excess:
        slope = (others[0][1] - excess) / (others[0][0] - rate)
    proposed = float(np.clip(rate - excess / slope, low, high))
    return proposed if np.isfinite(excess) and proposed not in tried else (low + high) / 2
