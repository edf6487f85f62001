"""The choice of states to start from: those of the last solve, a forecast, or the states about the seeds."""

import copy
import math
from contextlib import suppress

import numpy as np

from cellnoise.runtime import checks
from cellnoise.runtime.blas import one_blas_thread
from cellnoise.runtime.errors import ModelError
from cellnoise.stationary.exact import coarse
from cellnoise.stationary.exact.chain import Chain, Solution
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.refinement import Misled, Refinement

TOLERANCE = 1e-11
MAX_STATES = 2_000_000
FEW = 1000  # states, which cost less to keep when the modes move than a new set costs to grow


class ChainSolver:
    """Finds stationary distributions. It keeps its states and ordering for the next, similar chain.

    max_wide_states: a lower limit for one mode that is wide in three or more dimensions, and for
        division, where states are dear. It is for a caller who can sample instead, so it refuses on a rough
        projection.
    """

    def __init__(
        self, *, tolerance: float = TOLERANCE, max_states: int = MAX_STATES, max_wide_states: float = math.inf
    ) -> None:
        self.tolerance = checks.number("tolerance", tolerance, at_least=1e-100, at_most=0.1)
        self.max_states = checks.whole_number("max_states", max_states, at_least=1)
        self.max_wide_states = max_wide_states
        self._last: Refinement | None = None

    def fork(self) -> "ChainSolver":
        """A solver that starts from this one's states, and then goes its own way."""
        other = copy.copy(self)
        other._last = self._last and self._last.fork()
        return other

    def forget(self) -> None:
        """Drop the states, so that the next solve starts afresh."""
        self._last = None

    @one_blas_thread()
    def solve(self, chain: Chain) -> Solution:
        last, self._last = self._last, None  # an error or an interruption may leave its set half grown
        if last and self._carry_over(last, chain):
            with suppress(Misled):
                return self._finished(last)
        if forecast := coarse.forecast(chain, self.tolerance, self.max_states):
            with suppress(Misled, ModelError):  # the fault may lie in a state that no cell reaches
                return self._finished(Refinement(chain, self.max_states, forecast))
        return self._finished(Refinement(chain, self.max_states))

    def _finished(self, refinement: Refinement) -> Solution:
        solution = refinement.solve(self.tolerance, self.max_wide_states)
        self._last = refinement
        return solution

    def _carry_over(self, last: Refinement, chain: Chain) -> bool:
        """Put the chain on the earlier states, if it has the same edges and its modes lie among them."""
        moved = not _alike(last.pinned_for, chain)
        if moved and not self._can_repin(last, chain):
            return False
        try:
            graph = Graph(chain, last.space)
        except ModelError:  # perhaps in a state that can no longer be reached
            return False
        if not graph.has_edges_of(last.graph):
            return False
        if moved:
            last.pin_seeds(chain)
        last.graph = graph
        return True

    def _can_repin(self, last: Refinement, chain: Chain) -> bool:
        """Whether a small set holds the new seeds, and no state that they cannot reach."""
        old = last.graph.chain
        return bool(
            last.graph.size <= min(FEW, self.max_states / 10)
            and not (chain.goal or chain.population or old.population)
            and np.array_equal(old.jumps, chain.jumps)
            and last.space.find(chain.pinned).min() >= 0
            and last.graph.is_connected()
        )


def _alike(old: Chain, new: Chain) -> bool:
    if old.seeds.shape != new.seeds.shape or not np.array_equal(old.jumps, new.jumps):
        return False
    if not np.array_equal(np.asarray(old.start), np.asarray(new.start)) or old.population != new.population:
        return False
    return bool((np.abs(old.seeds - new.seeds) <= 2 + (0 if old.widths is None else 3 * old.widths)).all())
