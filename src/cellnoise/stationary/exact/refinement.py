"""One set of states: solve on it, estimate the error, add states, and repeat."""

import copy
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.stationary.exact import growth, krylov
from cellnoise.stationary.exact.chain import Chain, Solution, TooLarge, endless
from cellnoise.stationary.exact.elimination import Elimination
from cellnoise.stationary.exact.estimate import Estimate
from cellnoise.stationary.exact.generations import FINE, ROUGH, Generations
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.modes import SMALLEST_RATE, Weights, weigh
from cellnoise.stationary.exact.partition import MAX_OUTCOMES
from cellnoise.stationary.exact.population import grown
from cellnoise.stationary.exact.states import StateSet

_MARGIN = 0.03  # growth aims this far below the tolerance, to save a round
_SLACK = 1.5  # by which the states still to come may be overrated
_CREEP = 1.25  # times the states of the round before
_KRYLOV_ERROR = 1e-8
_SHARE_OF_LEAK = 0.01  # that iteration may leave unbalanced, since the leak's own error is then the greater
_NEW_PIN = 1e8  # a state this much likelier than its pin becomes a pin too, which prevents overflow
_ENDLESS = 200_000  # states, after which a chain that nothing confines is taken to grow for ever
_ROUNDS = 200
_FEW_OUTCOMES = 100_000  # of division, which are quicker to list than to iterate over
_OUTCOMES_FOR_KRYLOV = 50  # for each state
_SPARE_PINS = 4  # that may be added to make the generations settle, before division is listed after all


class Forecast(NamedTuple):
    """The states that are likely to be needed, and their rough probabilities."""

    states: Integers
    probabilities: Floats


class Misled(Exception):
    """A forecast set holds a closed class, and cells may have no way into it."""


class Refinement:
    """A growing set of states, which starts from a forecast or else from the states about the seeds.

    Pins are the states that are never eliminated: one in each mode and in each closed class, at the least.
    """

    def __init__(self, chain: Chain, max_states: int, forecast: Forecast | None = None) -> None:
        self.space = StateSet(chain.jumps.shape[1], max_states)
        self._guess: Floats | None = None
        self._is_forecast, self._may_iterate = forecast is not None, True
        self._times: dict[int, Floats] = {}
        self._growth_rate: float | None = None
        self._accuracy, self._spare_pins = ROUGH, _SPARE_PINS
        if forecast:
            self._guess = forecast.probabilities[self.space.add(forecast.states)]
        else:
            growth.surround(chain, self.space)
        self.space.add(chain.pinned)
        self.pin_seeds(chain)
        self.graph = Graph(chain, self.space)

    def fork(self) -> "Refinement":
        other = copy.copy(self)
        other.space = self.space.fork()
        other._plan = copy.copy(self._plan) if isinstance(self._plan, Generations) else self._plan
        return other

    def pin_seeds(self, chain: Chain) -> None:
        """Pin this chain's seeds, and nothing else."""
        self.pinned_for, self._pins = chain, np.unique(self.space.find(chain.pinned))
        self.modes = len(self._pins)
        self._plan: Elimination | Generations | None = None

    def solve(self, tolerance: float, max_wide_states: float = math.inf) -> Solution:
        """Solve the chain of `graph`, which grows until the error is below the tolerance."""
        chain, boldness, earlier_leak, earlier_size = self.graph.chain, 1.0, np.inf, 0
        is_last = self._guess is not None  # whether this set is expected to be the final one
        for _ in range(_ROUNDS):
            graph = self.graph
            progress.report(f"Solving the master equation on {graph.size:,} states", None)
            iterated = self._iterated(0.0 if is_last else _SHARE_OF_LEAK)
            shapes, found, imbalance = iterated or (*self._eliminated(), 0.0)
            estimate = Estimate(graph, self._pins, shapes, found, tolerance)
            self._guess, unbalanced = estimate.probabilities, imbalance and imbalance * estimate.slowest
            if estimate.suffices and not iterated and isinstance(self._plan, Generations):
                if (doubt := self._doubt(self._plan)) is None:
                    continue
                unbalanced = doubt
            if not estimate.suffices:
                self._require_hope(estimate, tolerance, max_wide_states)
                # A leak that hardly falls means a drift outwards, and a set that hardly grows means a narrow
                # way out. The slopes at the edge show neither.
                leak, is_last = estimate.leaks.sum(), False
                creeps = graph.size < min(_CREEP * earlier_size, self.space.limit / 4)
                boldness = 3 * boldness if creeps or leak > earlier_leak / 5 else max(boldness / 2, 1)
                earlier_leak, earlier_size = leak, graph.size
                growth.extend(graph, self.space, estimate.importance(), _MARGIN * tolerance, boldness)
                self._require_end_in_sight(estimate, max_wide_states)
                self.graph, self._plan = Graph(chain, self.space), None
            elif unbalanced > _KRYLOV_ERROR:
                self._may_iterate, is_last = not is_last, True  # once more with care, or else by elimination
            else:
                return Solution(
                    chain.names,
                    graph.states,
                    estimate.probabilities,
                    estimate.error + unbalanced,
                    "krylov" if iterated else "elimination",
                    found.growth_rate,
                    found.closed_classes,
                    estimate.absorbed,
                    _passage_time(graph, found, estimate) if chain.goal else None,
                )
        raise _too_rare(chain)

    def _require_hope(self, estimate: Estimate, tolerance: float, max_wide_states: float) -> None:
        """Raise if more states will not help, or if too many are needed."""
        graph, chain = self.graph, self.graph.chain
        if not chain.confined and estimate.error > 1e-3 and graph.size > min(_ENDLESS, self.space.limit / 8):
            where = graph.states[(estimate.importance() * graph.leaking).argmax()]
            if where.max() > 10 * chain.seeds.sum(axis=1).max() + 100:
                raise endless(chain.names[where.argmax()], f"passes {where.max():,}")
        if estimate.slowest > 1 / SMALLEST_RATE:
            raise _too_rare(chain)
        # Each further digit of accuracy takes about as many states again.
        needed = graph.size * math.log(tolerance) / math.log(min(max(estimate.tail_error, tolerance), 0.1))
        is_wide = needed > _SLACK * max_wide_states and self.modes == 1 and krylov.suits(graph)
        if is_wide or (graph.partition and graph.size > max_wide_states and estimate.tail_error > 1e-3):
            raise TooLarge.needing(needed, int(max_wide_states))

    def _require_end_in_sight(self, estimate: Estimate, max_wide_states: float) -> None:
        """Spare a dear solve when even the bulk of one mode takes that many states. It is easily sampled."""
        if self.modes == 1 and estimate.tail_error > 0.01 and len(self.space) > 2 * max_wide_states:
            raise TooLarge.needing(len(self.space), int(max_wide_states))

    def _iterated(self, share_of_leak: float) -> tuple[Floats, Weights, float] | None:
        """What `_eliminated` gives, and the unbalanced flux. None where iteration is unsafe or slower."""
        graph = self.graph
        is_simple = self.modes == 1 and not graph.is_selective and not graph.chain.goal
        outcomes = graph.partition.outcomes if graph.partition else 0
        is_simple &= outcomes <= min(_OUTCOMES_FOR_KRYLOV * graph.size, MAX_OUTCOMES)
        if not (self._may_iterate and is_simple and krylov.suits(graph)) or self._pin_traps():
            return None
        guess = np.ones(1) if self._guess is None else self._guess
        shape, imbalance = krylov.stationary(graph, self._pins[0], guess, share_of_leak)
        found = Weights(np.ones(1), growth_rate=_even_growth(graph))
        return (shape[None], found, imbalance) if np.isfinite(imbalance) else None

    def _eliminated(self) -> tuple[Floats, Weights]:
        """The distribution about each pin that can be left, and the pins' weights."""
        graph = self.graph
        while True:
            times, found = self._occupations()
            if times is None and self._pin_traps():
                continue
            if times is None and isinstance(self._plan, Generations):
                self._help_to_settle(self._plan.doubt()[1])
                continue
            if times is None or np.isnan(times).all(axis=1).any():
                raise TooLarge.because("its probabilities span too wide a range for floating-point numbers")
            if not (lopsided := ~(times.max(axis=1) < _NEW_PIN)).any():
                break
            self._pin(np.nan_to_num(times[lopsided]).argmax(axis=1))
        shapes = times / times.sum(axis=1, keepdims=True)
        if not found:
            found = replace(weigh(graph, self._pins, shapes), growth_rate=_even_growth(graph))
        return shapes, found

    def _occupations(self) -> tuple[Floats | None, Weights | None]:
        """The times about each pin, unless cells get trapped. Under selection the weights come with them."""
        graph = self.graph
        if not self._plan:
            absorbing_last = np.argsort(graph.outflow[self._pins] == 0, kind="stable")
            self._pins = self._pins[absorbing_last]
            if graph.partition and graph.partition.outcomes > _FEW_OUTCOMES and self._spare_pins >= 0:
                self._plan = Generations(graph, self._pins, self._times)
            else:
                self._plan = Elimination(graph, self._pins)
        plan = self._plan
        if isinstance(plan, Generations):
            plan.accuracy = self._accuracy
        if graph.is_selective:
            times, found = grown(graph, plan, self._pins, self._growth_rate) or (None, None)
            self._growth_rate = found.growth_rate if found else None
        else:
            times, found = plan.occupations(graph), None
        if isinstance(plan, Generations) and times is not None:
            self._times = plan.guesses
        return times, found

    def _doubt(self, plan: Generations) -> float | None:
        """The error that the sum over generations leaves, or None if it must be done again with more care."""
        if self._accuracy > FINE:
            self._accuracy = FINE
            return None
        error, oldest = plan.doubt()
        if error <= _KRYLOV_ERROR:
            return error
        if not self._pin_traps():
            self._help_to_settle(oldest)
        return None

    def _help_to_settle(self, oldest: int) -> None:
        """Pin a state that cells take many generations to leave, such as one of a very slow promoter."""
        self._spare_pins = -1 if oldest in self._pins else self._spare_pins - 1
        self._times = {}
        self._pin(np.array([oldest]))

    def _pin_traps(self) -> bool:
        """Pin a state in each closed class, and say whether any was new."""
        if not len(traps := self.graph.traps(self._pins)):
            return False
        if self._is_forecast:
            raise Misled
        self._pin(traps)
        self.modes += len(traps)
        return True

    def _pin(self, rows: Integers) -> None:
        self._pins, self._plan = np.union1d(self._pins, rows), None


def _even_growth(graph: Graph) -> float | None:
    """The growth rate of a population whose cells all divide at one rate."""
    return float(graph.division_rates[0]) if graph.chain.population else None


def _passage_time(graph: Graph, found: Weights, estimate: Estimate) -> float:
    arrivals, chances = estimate.arrivals, estimate.probabilities
    if found.start_recurs and arrivals < SMALLEST_RATE:
        has_underflowed = graph.leaking.any() and chances[chances > 0].min() < SMALLEST_RATE
        if has_underflowed or graph.arriving(np.ones(graph.size)):
            raise _too_rare(graph.chain)
    return 1 / arrivals if found.start_recurs and arrivals else np.inf


def _too_rare(chain: Chain) -> TooLarge:
    if not chain.goal:
        return TooLarge.because("some of its transitions are too rare for floating-point numbers")
    return TooLarge(
        f"the target is out of reach, or takes over {1 / SMALLEST_RATE:.0e} time units; choose a nearer one"
    )
