"""The time spent in each state between visits to the pins, for cells whose divisions are too many to list.

An elimination of the reactions alone follows cells from birth to division, and the partition gives the next
births. GMRES sums this over all generations. It works on each time relative to its own size, so that
tiny probabilities keep their digits, and a second solve bounds the error that is left.
"""

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact.elimination import Elimination, Factors
from cellnoise.stationary.exact.graph import Graph

ROUGH, FINE = 1e-5, 1e-14  # the relative change in any time that one more generation may make
_FAINTEST = 1e-290
_PLAIN_STEPS = 40
_STEPS = 80
_RESTARTS = 8


class Generations:
    """It stands in for an `Elimination` of the whole chain.

    guesses: the times last found from each source, which may be for fewer states.
    """

    def __init__(self, graph: Graph, pins: Integers, guesses: dict[int, Floats]) -> None:
        self._reactions = Elimination(graph, pins, ends_at_division=True)
        self._pins, self.sources, self.guesses = pins, self._reactions.sources, guesses
        self._factors: Factors | None = None
        self._graph, self.accuracy = graph, ROUGH

    def occupations(self, graph: Graph, growth_rate: float | None = None) -> Floats | None:
        """As for `Elimination`. None also if the sum does not settle."""
        self._graph, self._factors = graph, self._reactions.factors(graph, growth_rate)
        if self._factors is None:
            return None
        times = np.zeros((len(self.sources), graph.size))
        for at, source in enumerate(self.sources.tolist()):
            guess = self.guesses.get(source, np.zeros(0))
            times[at, : len(guess)] = guess
            times[at, self._pins] = self._pins == source
            with np.errstate(all="ignore"):
                times[at], settled = self._summed(times[at], at)
            if settled or not len(guess):
                self.guesses = self.guesses | {source: np.nan_to_num(times[at], posinf=0)}
            if not settled:
                return None
        return times

    def doubt(self) -> tuple[float, int]:
        """A bound on the relative error of the last times, and a state whose pinning would lower it.

        The error of a time is at most the residual times the mean age, in generations since the source, of
        the cells in that state.
        """
        worst = (0.0, 0)
        for at, source in enumerate(self.sources.tolist()):
            times = self.guesses.get(source, np.zeros(0))
            if self._factors is None or len(times) < self._graph.size:
                return np.inf, source
            with np.errstate(all="ignore"):
                scale = np.maximum(times, _FAINTEST)
                residual = np.abs((self._next(times, at) - times) / scale).max() + np.finfo(float).eps
                ages = self._solved(np.ones(len(scale)), scale, 0.1)
                least = (ages - self._next(ages * scale) / scale).min()  # near 1, if the ages are right
                error = residual * ages.max() / least if least > 0 and ages.min() > 0 else np.inf
                oldest = np.abs(ages) >= np.abs(ages).max() / 2
            worst = max(worst, (float(error), int((times * oldest).argmax())))
        return worst

    def _next(self, times: Floats, source: int | None = None) -> Floats:
        """The times of the daughters of cells with these times, and of cells straight from a source."""
        assert self._factors
        assert self._graph.partition
        progress.report("Solving the master equation", None)
        return self._factors.times(source, self._graph.partition.inflow(times))

    def _summed(self, times: Floats, source: int) -> tuple[Floats, bool]:
        for _ in range(_RESTARTS):
            following = self._next(times, source)
            for _ in range(_PLAIN_STEPS):  # these never subtract, and give each time its order of magnitude
                if (np.abs(following - times) <= np.minimum(times, following) + _FAINTEST).all():
                    break
                times, following = following, self._next(following, source)
            scale = np.maximum(following, _FAINTEST)
            residual = (following - times) / scale
            if not (largest := np.abs(residual).max()) > self.accuracy:
                return following, bool(np.isfinite(largest))
            aim = np.linalg.norm(residual) * max(self.accuracy / largest / 10, 1e-11)
            times = times + scale * self._solved(residual, scale, aim)
            if not times.sum() > 0:  # these cells multiply faster than they are lost
                return following, False
            times = np.abs(times)
        return times, False

    def _solved(self, first: Floats, scale: Floats, residual: float) -> Floats:
        """The sum of `first` and all its descendants, each in units of `scale`."""
        from scipy.sparse.linalg import LinearOperator, gmres

        def unexplained(vector: Floats) -> Floats:
            return vector - self._next(vector * scale) / scale

        operator = LinearOperator((len(first), len(first)), unexplained, dtype=np.float64)
        return np.asarray(gmres(operator, first, rtol=0, atol=residual, restart=_STEPS, maxiter=1)[0])
