"""How far the solution on a set of states may be from the truth.

The error is the flux that leaks from the set, times the chain's slowest time. A deep switch therefore grows
until its leak is far below the flux between its modes, however little probability is left out.
"""

import numpy as np

from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.modes import Weights

RETURN = 3  # relaxation times that a cell takes to come back from far out in a tail

_UNFOLLOWED = 1e-2  # the share of switches that may leak before they end
_BLIND_STEP = 1e10  # the fall in leak to aim for while there is no flux to compare it with
_RAREST_FLUX = 1e-100


class Estimate:
    """The distribution on a graph's states, from its `shapes` about the pins that can be left.

    error: the probability that may be misplaced.
    tail_error: the same if cells crossed between modes at once, so that only the tails counted.
    arrivals: the flux into the chain's goal.
    """

    def __init__(
        self, graph: Graph, pins: Integers, shapes: Floats, found: Weights, tolerance: float
    ) -> None:
        live = len(shapes)
        weights, self._waiting = found.weights[:live], found.waiting[:live]
        self._shapes, self._tolerance = shapes, tolerance
        self.probabilities = weights @ shapes
        self.probabilities[pins[live:]] = found.weights[live:]
        self.absorbed = float(found.weights[live:].sum())
        self.arrivals = graph.arriving(self.probabilities)
        self.leaks = shapes @ graph.leaking
        leak, relaxation = float(weights @ self.leaks), relaxation_time(graph, self.probabilities)
        self.slowest = max(found.slowest, relaxation)
        if graph.chain.goal and found.start_recurs and leak + self.arrivals:
            self.slowest = max(self.slowest, 1 / (self.arrivals or leak * tolerance / _BLIND_STEP + 1e-300))
        self._harm = weights * max(self.slowest, RETURN * relaxation) + found.passing[:live]
        self._unfollowed = self._waiting * self.leaks
        self.error, self.tail_error = float(self._harm @ self.leaks), leak * RETURN * relaxation

    @property
    def suffices(self) -> bool:
        return bool(self.error <= self._tolerance and self._unfollowed.max(initial=0) <= _UNFOLLOWED)

    def importance(self) -> Floats:
        """For each state, the error that a leak from it causes at a rate of one."""
        blind = np.where(self._unfollowed > 0.5, _BLIND_STEP, 1)
        return np.asarray((self._harm + self._waiting * blind * self._tolerance / _UNFOLLOWED) @ self._shapes)


def relaxation_time(graph: Graph, probabilities: Floats) -> float:
    """The wait for the rarest jump, or the time for a species to diffuse or drift across its distribution."""
    fluxes = graph.jump_rates @ probabilities
    division = float(graph.division_rates @ probabilities)
    rarest = min((flux for flux in (*fluxes, division) if flux), default=np.inf)
    slowest = 1 / max(rarest, _RAREST_FLUX)
    jumps = graph.chain.jumps
    for counts, diffusion, steps in zip(graph.columns, fluxes @ jumps**2 / 2, jumps.T, strict=True):
        if diffusion > _RAREST_FLUX:
            variance = probabilities @ (counts - probabilities @ counts) ** 2
            if variance > slowest * diffusion:
                drift = np.abs(steps.astype(float) @ graph.jump_rates) @ probabilities
                slowest = max(slowest, variance / max(diffusion, np.sqrt(variance) * drift / 4))
    return float(slowest)
