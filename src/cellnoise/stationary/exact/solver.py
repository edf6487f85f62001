"""Solve, estimate the error, add states, and repeat.

The error is the flux that leaks from the set, times the chain's slowest time. A deep switch therefore grows
until its leak is far below the flux between its modes, however little probability is left out.
"""

import copy
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cellnoise.runtime import checks, progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError
from cellnoise.stationary.exact import coarse, growth, krylov
from cellnoise.stationary.exact.chain import Chain, Solution, TooLarge
from cellnoise.stationary.exact.elimination import Elimination
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.modes import SMALLEST_RATE, Weights, exchange, weigh
from cellnoise.stationary.exact.population import grown
from cellnoise.stationary.exact.states import StateSet

TOLERANCE = 1e-11
MAX_STATES = 2_000_000

_MARGIN = 0.03  # growth aims this far below the tolerance, to save a round
_FORECAST_MARGIN = 0.9  # a forecast ignores what the leak drains from the edge, so it errs high already
_RETURN = 3  # relaxation times that a cell takes to come back from far out in a tail
_UNFOLLOWED = 1e-2  # the share of switches that may leak before they end
_BLIND_STEP = 1e10  # the fall in leak to aim for while there is no flux to compare it with
_RAREST_FLUX = 1e-100
_KRYLOV_ERROR = 1e-8
_NEW_PIN = 1e8  # a state this much likelier than its pin becomes a pin too, which prevents overflow
_ENDLESS = 200_000  # states, after which a chain that nothing confines is taken to grow for ever
_ROUNDS = 200
_FEW = 1000  # states, which cost less to keep when the modes move than a new set costs to grow


class _Misled(Exception):
    """A forecast set holds a closed class, and cells may have no way into it."""


class ChainSolver:
    """Finds stationary distributions. It keeps its states and ordering for the next, similar chain."""

    def __init__(self, *, tolerance: float = TOLERANCE, max_states: int = MAX_STATES) -> None:
        self.tolerance = checks.number("tolerance", tolerance, at_least=1e-100, at_most=0.1)
        self.max_states = checks.whole_number("max_states", max_states, at_least=1)
        self._graph: Graph | None = None

    def fork(self) -> "ChainSolver":
        """A solver that starts from this one's states, and then goes its own way."""
        other = copy.copy(self)
        if self._graph:
            other._space = copy.copy(self._space)  # its arrays are replaced, never changed
        return other

    def solve(self, chain: Chain) -> Solution:
        try:
            if graph := self._reused(chain):
                with suppress(_Misled):
                    return self._refined(graph)
            if forecast := self._forecast(chain):
                with suppress(_Misled, ModelError):  # the fault may lie in a state that no cell reaches
                    return self._refined(self._started(chain, forecast))
            return self._refined(self._started(chain))
        except BaseException:
            self._graph = None  # the set may be half grown
            raise

    def _reused(self, chain: Chain) -> Graph | None:
        """The graph on the earlier states, if the chain has the same edges and its modes lie among them."""
        if not self._graph:
            return None
        moved = not _alike(self._first, chain)
        if moved and not self._can_repin(self._graph, chain):
            return None
        try:
            graph = Graph(chain, self._space)
        except ModelError:  # perhaps in a state that can no longer be reached
            return None
        if not graph.has_edges_of(self._graph):
            return None
        if moved:
            self._pin_seeds(chain)
        return graph

    def _can_repin(self, graph: Graph, chain: Chain) -> bool:
        """Whether a small set holds the new seeds, and no state that they cannot reach."""
        if (
            graph.size > min(_FEW, self.max_states / 10)
            or chain.goal
            or chain.population
            or graph.chain.population
        ):
            return False
        if not np.array_equal(graph.chain.jumps, chain.jumps):
            return False
        return bool(self._space.find(_pinned(chain)).min() >= 0 and graph.is_connected())

    def _forecast(self, chain: Chain) -> tuple[Integers, Floats] | None:
        """The states that a coarser chain says are needed and their rough probabilities, if it can say."""
        if (strides := coarse.strides_for(chain)) is None:
            return None
        room = self.max_states // int(strides.prod())
        scout = ChainSolver(tolerance=self.tolerance, max_states=min(6 * room, self.max_states // 4) + 1)
        try:
            probabilities = scout._refined(scout._started(coarse.coarsened(chain, strides))).probabilities
        except (ModelError, TooLarge):
            return None
        assert scout._graph
        if scout._modes > 1 or coarse.blurred(scout._graph, probabilities, strides):
            return None
        leak = _FORECAST_MARGIN * self.tolerance / _RETURN / _slowest_time(scout._graph, probabilities)
        rows = coarse.likeliest(scout._graph, probabilities, leak)
        if len(rows) > 2 * room:
            raise TooLarge.needing(len(rows) * strides.prod(), self.max_states)
        return (
            coarse.refined(scout._graph.states[rows], probabilities[rows], strides)
            if len(rows) < room
            else None
        )

    def _started(self, chain: Chain, forecast: tuple[Integers, Floats] | None = None) -> Graph:
        self._space = StateSet(chain.jumps.shape[1], self.max_states)
        self._guess, self._iterate = np.ones(1), True
        self._foreseen = forecast is not None
        if forecast is None:
            growth.surround(chain, self._space)
        else:
            self._guess = forecast[1][self._space.add(forecast[0])]
        self._space.add(_pinned(chain))
        self._pin_seeds(chain)
        return Graph(chain, self._space)

    def _pin_seeds(self, chain: Chain) -> None:
        self._first, self._pins = chain, np.unique(self._space.find(_pinned(chain)))
        self._plan: Elimination | None = None
        self._modes = len(self._pins)

    def _refined(self, graph: Graph) -> Solution:
        chain, error, boldness, earlier_leak = graph.chain, 1.0, 1.0, np.inf
        for _ in range(_ROUNDS):
            progress.report(f"Solving the master equation on {graph.size:,} states", None)
            leaking = graph.by_tail(graph.leaks)
            shapes, found, imbalance = self._solved(
                graph, leaking, rough=error > 1e-3 and len(self._guess) < 2
            )
            live, leaks = len(shapes), shapes @ leaking
            weights, passing, waiting = (
                part[:live] for part in (found.weights, found.passing, found.waiting)
            )
            probabilities = weights @ shapes
            probabilities[self._pins[live:]] = found.weights[live:]
            relaxation = _slowest_time(graph, probabilities)
            slowest = max(found.slowest, relaxation)
            arrivals = float(probabilities[graph.tails[graph.arrivals]] @ graph.rates[graph.arrivals])
            if chain.goal and found.start_recurs and (leak := float(weights @ leaks)) + arrivals:
                slowest = max(slowest, 1 / (arrivals or leak * self.tolerance / _BLIND_STEP + 1e-300))
            harm = weights * max(slowest, _RETURN * relaxation) + passing
            error, unfollowed = float(harm @ leaks), waiting * leaks
            if error <= self.tolerance and unfollowed.max(initial=0) <= _UNFOLLOWED:
                if imbalance and imbalance * slowest > _KRYLOV_ERROR:
                    self._iterate = len(self._guess) < 2
                    self._guess = probabilities
                    continue
                self._graph, self._guess = graph, probabilities
                return Solution(
                    chain.names,
                    graph.states,
                    probabilities,
                    error + (imbalance or 0.0) * slowest,
                    "elimination" if imbalance is None else "krylov",
                    found.growth_rate,
                    found.closed_classes,
                    float(found.weights[live:].sum()),
                    _passage_time(graph, found, arrivals) if chain.goal else None,
                )
            if not chain.confined and error > 1e-3 and graph.size > min(_ENDLESS, self.max_states / 8):
                _refuse_endless(graph, (harm @ shapes) * leaking)
            if slowest > 1 / SMALLEST_RATE:
                break
            harm += waiting * self.tolerance / _UNFOLLOWED * np.where(unfollowed > 0.5, _BLIND_STEP, 1)
            # A leak that hardly falls means a drift outwards, which the slopes at the edge do not show.
            boldness, earlier_leak = 3 * boldness if leaks.sum() > earlier_leak / 5 else 1.0, leaks.sum()
            growth.extend(graph, self._space, harm @ shapes, _MARGIN * self.tolerance, boldness)
            graph, self._plan, self._guess = Graph(chain, self._space), None, probabilities
        if chain.goal:
            raise _too_far()
        raise TooLarge.because("some of its transitions are too rare for floating-point numbers")

    def _solved(self, graph: Graph, leaking: Floats, rough: bool) -> tuple[Floats, Weights, float | None]:
        """The distribution about each pin that can be left, the pins' weights, and any unbalanced flux."""
        chain = graph.chain
        uneven = chain.population and np.ptp(graph.division_rates) > 0
        even_rate = float(graph.division_rates[0]) if chain.population else None
        simple = self._iterate and self._modes == 1 and not uneven and not chain.goal
        if simple and krylov.suits(graph) and not self._pin_traps(graph):
            shape, imbalance = krylov.stationary(graph, self._pins[0], self._guess, 1e-8 if rough else 1e-14)
            if np.isfinite(imbalance):
                return shape[None], Weights(np.ones(1), growth_rate=even_rate), imbalance
        while True:
            if not self._plan:
                self._pins = self._pins[np.argsort(graph.outflow[self._pins] == 0, kind="stable")]
                self._plan = Elimination(graph, self._pins)
            if uneven:
                times, found = grown(graph, self._plan, self._pins) or (None, None)
            else:
                rates = np.pad(graph.rates, (0, graph.size)) if chain.population else graph.rates
                times, found = self._plan.occupations(rates), None
            if times is None and self._pin_traps(graph):
                continue
            if times is None or np.isnan(times).all(axis=1).any():
                raise TooLarge.because("its probabilities span too wide a range for floating-point numbers")
            if not (lopsided := ~(times.max(axis=1) < _NEW_PIN)).any():
                break
            peaks = np.nan_to_num(times[lopsided]).argmax(axis=1)
            self._pins, self._plan = np.union1d(self._pins, peaks), None
        shapes = times / times.sum(axis=1, keepdims=True)
        if not found:
            start = None
            if chain.start is not None:
                start = int(np.argmax((graph.states[self._pins] == chain.start).all(axis=1)))
            leaks = np.concatenate([shapes @ leaking, np.zeros(len(self._pins) - len(shapes))])
            found = weigh(graph, self._pins, exchange(graph, self._pins, shapes), leaks, start)
            found = replace(found, growth_rate=even_rate)
        return shapes, found, None

    def _pin_traps(self, graph: Graph) -> bool:
        """Pin a state in each closed class, and say whether any was new."""
        traps = graph.traps(self._pins)
        if len(traps) and self._foreseen:
            raise _Misled
        if len(traps):
            self._pins, self._plan = np.union1d(self._pins, traps), None
            self._modes += len(traps)
        return bool(len(traps))


def _pinned(chain: Chain) -> Integers:
    return chain.seeds if chain.start is None else np.vstack([chain.seeds, chain.start])


def _alike(old: Chain, new: Chain) -> bool:
    if old.seeds.shape != new.seeds.shape or not np.array_equal(old.jumps, new.jumps):
        return False
    if not np.array_equal(np.asarray(old.start), np.asarray(new.start)) or old.population != new.population:
        return False
    return bool((np.abs(old.seeds - new.seeds) <= 2 + (0 if old.widths is None else 3 * old.widths)).all())


def _slowest_time(graph: Graph, probabilities: Floats) -> float:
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


def _passage_time(graph: Graph, found: Weights, arrivals: float) -> float:
    if found.start_recurs and arrivals < SMALLEST_RATE and len(graph.arrivals):
        raise _too_far()
    return 1 / arrivals if found.start_recurs and arrivals else np.inf


def _too_far() -> TooLarge:
    return TooLarge(
        f"the target is out of reach, or takes over {1 / SMALLEST_RATE:.0e} time units; choose a nearer one"
    )


def _refuse_endless(graph: Graph, losses: Floats) -> None:
    """Raise if cells leave the set at counts far above any that they start with."""
    where: Integers = graph.states[losses.argmax()]
    if where.max() > 10 * graph.chain.seeds.sum(axis=1).max() + 100:
        raise ModelError(
            f"the model has no stationary distribution: {graph.chain.names[where.argmax()]} passes "
            f"{where.max():,} and no stable state holds it back; add a reaction or division that removes it"
        )
