"""Excursions that are too rare for a plain sample, but hold enough of a variance to matter.

A cell's life alternates between a long wait at rest and a stretch of fixed length that begins when it
crosses the threshold. Independent teams of cells sample both parts, and weight the second by the rate of
crossing, so the spread between teams includes the doubt about that rate. Where that picture fails, plain
runs must last until they meet enough excursions.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from cellnoise.model.expressions import Name
from cellnoise.runtime import progress, seeds
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.simulation.excursions import FEWEST_MET, RARE, Ascent, Readings, Survey
from cellnoise.stationary.sampled.cells import Culture
from cellnoise.stationary.sampled.runs import LEAST_SPREAD, Effort, Runs
from cellnoise.stationary.sampled.settling import GRACE, Settled

TEAMS = 32  # at a time
_FIRST_CELLS, _FOLLOWED = 32, 32  # in each team
_CHECKS = 32  # that a cell has stayed at rest, late in its burn-in
_MOST_CELLS = 2**17  # in plain runs


class Excursions(NamedTuple):
    ascent: Ascent
    survey: Survey
    species: str  # whose variance they add most to
    share: float  # of that variance

    def refusal(self, why: str) -> ConvergenceError:
        without = f". An rtol of {6 * self.share:.1g} leaves them out" * (self.share < 0.05)
        return ConvergenceError(
            f"rare excursions past a threshold hold about {self.share:.0%} of the variance of "
            f"{self.species}. A cell makes one in a time of about {1 / self.survey.rate:.1g}, "
            f"and {why}{without}"
        )

    def require(self, events: float, allowed: float, grace: float = 1) -> None:
        if events > grace * allowed:
            raise self.refusal(f"sampling them takes more work; raise max_events to {2 * events / grace:.1g}")


def from_rest(found: Settled) -> Settled:
    """Without the starts past a seldom crossed threshold, whose stragglers would outnumber the true few."""
    for (saddle, normal, _), _, side in () if found.basins else found.brinks:
        is_usual = (found.starts - saddle) @ normal * side > 0
        if abs(side) > 1 - 2 * RARE and is_usual.any():
            found = found._replace(starts=found.starts[is_usual])
    return found


def rare_excursions(
    culture: Culture, found: Settled, species: Sequence[str], rtol: float
) -> list[Excursions]:
    """Those that would move a figure by a fair part of `rtol`, from every mode."""
    kinds, formulas = [], [Name(name) for name in species]
    for number, (threshold, cells, _) in enumerate(found.brinks if rtol < 1 else ()):
        seed = seeds.resolve_seed(seeds.stream(culture.seed, "ascent", number))
        ascent = Ascent(
            culture.engine, threshold, formulas, cells, found.clock, found.burn_in, seed, culture.threads
        )
        with progress.part("Looking for rare excursions"):
            survey = ascent.survey()
        culture.events += ascent.events
        if survey:
            shares = survey.added / np.maximum(survey.added + survey.resting, LEAST_SPREAD**2)
            if shares.max() > rtol / 2:
                kinds.append(Excursions(ascent, survey, species[int(shares.argmax())], float(shares.max())))
    return kinds


def can_be_weighted(kinds: list[Excursions], found: Settled) -> bool:
    """Whether cells leave one state of rest in one way, and seldom again before they have recovered."""
    return len(kinds) == 1 and not found.basins and kinds[0].survey.rate * kinds[0].survey.length < RARE


def outlasting(kinds: list[Excursions], found: Settled) -> Settled:
    """With a burn-in after which plain runs hold excursions of every age."""
    lengths = [kind.survey.length for kind in kinds if kind.survey.do_end]
    return found._replace(burn_in=max([found.burn_in, *lengths]))


def cells_to_meet(kinds: list[Excursions], watched: float, events: float, effort: Effort) -> int:
    """How many plain runs will meet enough of each kind, if one is watched so long, for so much work."""
    if not kinds:
        return 0
    rarest = min(kinds, key=lambda kind: kind.survey.rate)
    cells = math.ceil(FEWEST_MET / (rarest.survey.rate * watched))
    if cells > _MOST_CELLS:
        raise rarest.refusal(
            "they cannot be sampled with a slow noise source, selection by growth, or several modes or "
            "thresholds; follow cells from a chosen start with simulate"
        )
    rarest.require(cells * events, effort.max_events, GRACE)
    return cells


class Teams:
    """Weighted samples of the cells at rest and of their excursions.

    by_clock: a further weight for a cell that is read at some time.
    """

    def __init__(
        self,
        culture: Culture,
        found: Settled,
        kind: Excursions,
        effort: Effort,
        by_clock: Callable[[Floats], Floats],
    ) -> None:
        self._culture, self._starts, self._by_clock = culture, found.starts, by_clock
        self._ascent, self._length = kind.ascent, kind.survey.length
        if not kind.survey.do_end:
            raise kind.refusal(
                f"many have not ended after {self._length:.2g}, so they may lead to a mode of unknown "
                "weight; follow cells from a chosen start with simulate"
            )
        each = kind.ascent.events / 2 + _FIRST_CELLS * found.burn_in * found.pace
        kind.require(TEAMS * each, effort.max_events, GRACE)

    def run(self, count: int, burn_in: float) -> Runs:
        return reduce(Runs.joined, (self._batch(burn_in) for _ in range(count // TEAMS)))

    def _batch(self, burn_in: float) -> Runs:
        culture, ascent, numbers = self._culture, self._ascent, np.arange(TEAMS * _FIRST_CELLS)
        cells = culture.start(
            culture.new_environments(len(numbers)), self._starts[numbers % len(self._starts)]
        )
        times = culture.schedule.last_switch + burn_in * np.linspace(0.75, 1, _CHECKS)
        is_resting = np.ones(len(numbers), bool)
        for time in times:
            culture.advance(cells, np.array([time]), [])
            is_resting &= ~ascent.has_crossed(cells)
        ascent.events = ascent.overhead = 0
        found = ascent.climb(cells[is_resting], numbers[is_resting] // _FIRST_CELLS, times[-1])
        after = [ascent.follow(found, _FOLLOWED, self._length)[0]] if len(found.teams) else []
        culture.events += ascent.events
        culture.overhead += ascent.overhead
        return self._by_team(Readings(*map(np.hstack, zip(*found.resting, *after, strict=True))))

    def _by_team(self, readings: Readings) -> Runs:
        order, sizes = np.argsort(readings.teams, kind="stable"), np.bincount(readings.teams, minlength=TEAMS)
        is_filled = np.arange(sizes.max()) < sizes[:, None]
        values, weights = np.zeros((len(readings.values), *is_filled.shape)), np.zeros(is_filled.shape)
        values[:, is_filled] = readings.values[:, order]
        weights[is_filled] = (readings.weights * self._by_clock(readings.clocks))[order]
        return Runs(values, weights, np.zeros(TEAMS, np.int64), in_time_order=False)
