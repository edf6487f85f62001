"""A growing population, in which both daughters are kept: the leading eigenvector.

At the right growth rate λ, cells that are also lost at the rate λ are in balance. A state's net loss is
λ less its division rate, which may be negative, so λ is found by a search with an elimination at each step.
"""

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.chain import TooLarge
from cellnoise.stationary.exact.elimination import Elimination
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.modes import Weights, exchange

_SMALLEST_GAP = 1e-8  # between the two leading eigenvalues, as a share of the first


def grown(graph: Graph, plan: Elimination, pins: Integers) -> tuple[Floats, Weights] | None:
    """The occupations from the plan's sources, and the pins' weights. None if cells get trapped."""
    from scipy.optimize import brentq

    division = graph.division_rates
    fastest = division.max()
    best: list[tuple[float, Floats, Floats]] = []

    def surplus(rate: float) -> float:
        times = plan.occupations(np.concatenate([graph.rates, rate - division]))
        if times is None or not np.isfinite(times).all():
            return float(fastest)  # some states multiply faster than this by themselves
        shapes = times / times.sum(axis=1, keepdims=True)
        matrix = exchange(graph, pins, shapes)
        matrix -= np.diag(matrix.sum(axis=1) - np.pad(shapes @ division, (0, len(pins) - len(shapes))))
        excess = float(np.linalg.eigvals(matrix).real.max() - rate)
        if not best or abs(excess) < best[0][0]:
            best[:] = [(abs(excess), times, matrix)]
        return excess

    if surplus(division.min()) > 0 > surplus(fastest):
        brentq(surplus, division.min(), fastest, xtol=1e-300, rtol=1e-14, disp=False)
    if not best or best[0][0] > 1e-7 * fastest:
        return None
    _, times, matrix = best[0]
    values, vectors = np.linalg.eig(matrix.T)
    order = np.argsort(-values.real)
    growth_rate, weights = float(values[order[0]].real), np.abs(vectors[:, order[0]])
    gap = growth_rate - values[order[1]].real if len(pins) > 1 else np.inf
    if gap <= _SMALLEST_GAP * growth_rate:
        raise TooLarge.because(
            "two modes grow equally fast and hardly exchange, so rounding sets their weights"
        )
    return times, Weights(weights / weights.sum(), 1 / gap, growth_rate=growth_rate)
