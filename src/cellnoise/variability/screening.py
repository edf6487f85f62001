"""Choosing the environments that are worth simulating.

Under strong log-normal noise, rare excursions carry much of a variance, and a few hundred runs seldom meet
them. An environment costs little without its reactions, and has a random stream of its own. So many are run
bare, each is kept with a chance that rises with its excursions, and is then weighted by 1 over that chance.
"""

import math
from functools import cached_property

import numpy as np

from cellnoise.model import LogNormalOU, Model
from cellnoise.model.expressions import Name
from cellnoise.model.transforms import unused_name
from cellnoise.runtime import progress, seeds
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.threads import Tick
from cellnoise.simulation.engine import Engine
from cellnoise.simulation.environments import knot_spacing
from cellnoise.simulation.shares import share_out
from cellnoise.variability.pairs import Pairs

_LEAST_SPREAD = 0.1  # the variance of the score, below which runs are too alike to choose among
_EVENTS_PER_KNOT, _KNOTS_PER_START = 4, 20  # what they cost
_CHEAP_EVENTS = 2e7
_MOST_FOR_EACH = 64
_MOST_AT_ONCE = 2**18
_MOST_SAMPLES = 1024


class Screen:
    """Hands out environments for runs that are measured from `start` to `end`.

    sources: those that may be worth a look.
    events, runs: the work of one run and the least number of them, which set how many are looked at.
    """

    def __init__(
        self, pairs: Pairs, sources: list[LogNormalOU], start: float, end: float, events: float, runs: int
    ) -> None:
        self._pairs, self._seen = pairs, 0
        self._numbers, self._weights = np.empty(0, np.int64), np.empty(0)
        self._sources = [source for source in sources if is_worth_screening(source, end - start)]
        # Every source that moves draws from the same stream, so the bare model needs them all.
        self._moving = [s for s in pairs.model.noise if isinstance(s, LogNormalOU) and s.tau < math.inf]
        knots = _KNOTS_PER_START + sum(len(s.parameters) * end / knot_spacing(s) for s in self._moving)
        budget = max(events / 2, _CHEAP_EVENTS / runs)
        self._each = min(budget / (_EVENTS_PER_KNOT * knots), _MOST_FOR_EACH) if self._sources else 1.0
        step = min((source.tau for source in self._sources), default=math.inf) / 3
        self._times = np.linspace(start, end, min(2 + math.ceil((end - start) / step), _MOST_SAMPLES))

    @property
    def is_choosing(self) -> bool:
        return self._each >= 2

    def take(self, count: int) -> tuple[Integers, Floats]:
        """The numbers of the next environments, and their weights."""
        if not self.is_choosing:
            self._seen += count
            return np.arange(self._seen - count, self._seen), np.ones(count)
        while (missing := count - len(self._numbers)) > 0:
            self._look_at(min(math.ceil((missing + 8) * self._each), _MOST_AT_ONCE))
        numbers, self._numbers = np.split(self._numbers, [count])
        weights, self._weights = np.split(self._weights, [count])
        return numbers, weights

    @cached_property
    def _engine(self) -> Engine:
        parameters = {name: 1.0 for source in self._moving for name in source.parameters}
        return Engine(Model([f"-> {unused_name(self._pairs.model, 'X')}; 0"], parameters, noise=self._moving))

    def _look_at(self, count: int) -> None:
        numbers, threads = self._seen + np.arange(count), self._pairs.threads
        self._seen += count
        values = len(self._times) * len(self._engine.model.parameters)

        def run(share: slice, tick: Tick) -> Floats:
            return self._scores(numbers[share], tick)

        with progress.part("Choosing environments"):
            scores = np.concatenate(share_out(self._engine, run, count, values, threads))
        # Half of the chance is the same for all, so that no weight is large whatever the network heeds.
        chances = np.minimum((1 + scores) / (2 * self._each), 1)
        kept = seeds.uniforms(self._pairs.seed, "screening", numbers)[0] < chances
        self._numbers = np.append(self._numbers, numbers[kept])
        self._weights = np.append(self._weights, 1 / chances[kept])

    def _scores(self, numbers: Integers, tick: Tick) -> Floats:
        """The time average of cosh(2σz), scaled to a mean of 1. A variance goes with k² or with 1/k²."""
        squares = {name: 1 + source.cv**2 for source in self._sources for name in source.parameters}
        cells = self._engine.start(self._pairs.seed, numbers)
        scores = np.zeros((len(squares), len(numbers), len(self._times)))
        for stretch, factors in self._engine.advance(cells, self._times, list(map(Name, squares)), tick):
            for score, factor, square in zip(scores, factors, squares.values(), strict=True):
                score[:, stretch] = (factor**2 / square + 1 / (factor**2 * square**3)) / 2
        return np.asarray(scores.mean(axis=2).mean(axis=0))


def is_worth_screening(source: LogNormalOU, length: float) -> bool:
    """Whether runs of this length differ much in their scores."""
    swing = min(4 * source.sigma**2, 100)
    return (math.cosh(swing) - 1) * min(2 * source.tau / (max(swing, 2) * length), 1) > _LEAST_SPREAD
