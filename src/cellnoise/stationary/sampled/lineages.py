"""The steady state of cells that each follow one daughter, from independent exact simulations."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from cellnoise.kinetics.starts import rare_relaxation_time
from cellnoise.model import LogNormalOU, Model, Static
from cellnoise.model.operators import evaluate
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.simulation.engine import Cells
from cellnoise.simulation.kernel.rows import OUTPUT_DELAY
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.modes import rising_order
from cellnoise.stationary.sampled.cells import Culture
from cellnoise.stationary.sampled.rare import (
    TEAMS,
    Excursions,
    Teams,
    can_be_weighted,
    cells_to_meet,
    from_rest,
    outlasting,
    rare_excursions,
)
from cellnoise.stationary.sampled.runs import Effort, Runs, as_distribution, measure
from cellnoise.stationary.sampled.settling import Settled, settle

_FEWEST_CELLS, _FEWEST_SHORT_RUNS = 64, 1024  # of each mode, for an error that can itself be trusted
_LONG_RUN = 4  # in burn-ins
_LOOKS_IN_A_BURN_IN, _EVENTS_PER_LOOK = (16, 128), 5000


def sample_lineages(
    model: Model, species: Sequence[str], effort: Effort, seed: int, threads: int, *, by_age: bool = False
) -> Distribution:
    """by_age: weight each cell as a population does that doubles after every fixed period."""
    culture = Culture(model, seed, threads)
    rare = rare_relaxation_time(model, species)
    found = settle(culture, effort.max_events)
    if effort.rtol < 1:  # or else only the burn-in is wanted, and it must serve every start
        found = from_rest(found)
    found = found._replace(burn_in=max(found.burn_in, 2 * rare))
    lineages = _Lineages(culture, found, species, by_age)
    kinds = rare_excursions(culture, found, species, effort.rtol)
    if can_be_weighted(kinds, found) and not lineages.is_slow:
        teams = Teams(culture, found, kinds[0], effort, lineages.by_clock)
        runs, burn_in = measure(teams.run, TEAMS, found, culture, species, effort)
        return as_distribution(runs, species, culture, {"burn_in": burn_in, "teams": len(runs.modes)})
    runs, burn_in = lineages.plain(kinds, effort)
    details: dict[str, Any] = {"burn_in": burn_in, "cells": len(runs.modes)}
    if found.basins:
        labels = runs.modes.repeat(runs.weights.shape[1])
        order = rising_order(runs.values.reshape(len(species), -1), runs.weights.ravel(), labels)
        runs = runs._replace(modes=np.argsort(order)[runs.modes])
        details |= {"watched": found.watched, "left_mode": [found.left[mode] for mode in order]}
    return as_distribution(runs, species, culture, details)


class _Lineages:
    def __init__(self, culture: Culture, found: Settled, species: Sequence[str], by_age: bool) -> None:
        self.culture, self.found, self.species, self.by_age = culture, found, species, by_age
        self.is_slow = any(
            isinstance(source, Static) or (isinstance(source, LogNormalOU) and source.tau > found.burn_in)
            for source in culture.model.noise
        )
        # Where runs are dear, more looks cost next to nothing, and help whatever forgets quickly.
        self.looks = 2 * int(
            np.clip(found.burn_in * found.pace / _EVENTS_PER_LOOK, *_LOOKS_IN_A_BURN_IN) // 2
        )
        # A new cell is worth more than a longer run if the environment is slow, or if cells leak away.
        self.length = 1 if self.is_slow or any(found.left) else _LONG_RUN

    def by_clock(self, clocks: Floats) -> Floats:
        """The weights of cells that are read at these times."""
        return 0.5 ** (clocks / _period(self.culture.model) % 1) if self.by_age else np.ones(clocks.shape)

    def plain(self, kinds: list[Excursions], effort: Effort) -> tuple[Runs, float]:
        """Runs that are enough to meet these excursions, and their burn-in."""
        if not kinds and (runs := self.continued(effort)):
            return runs, self.found.burn_in
        found = outlasting(kinds, self.found)
        work = found.burn_in * found.pace
        fewest = _FEWEST_SHORT_RUNS if self.is_slow and not found.basins else _FEWEST_CELLS
        count = int(np.clip(effort.max_events / (2 * work), _FEWEST_CELLS, fewest))
        needed = cells_to_meet(kinds, self.length * found.burn_in, (1 + self.length) * work, effort)
        return measure(self.fresh, max(count, needed), found, self.culture, self.species, effort)

    def fresh(self, count: int, burn_in: float) -> Runs:
        """New cells after a burn-in: `count` of them, in each mode if the modes are apart."""
        culture, found = self.culture, self.found
        looks = np.arange(self.length * self.looks) / self.looks
        times = culture.schedule.last_switch + burn_in * (1 + looks)
        starts = np.arange(count * (len(found.starts) if found.basins else 1)) % len(found.starts)
        cells = culture.start(culture.new_environments(len(starts)), found.starts[starts])
        return self._watched(cells, times, starts if found.basins else np.zeros_like(starts))

    def continued(self, effort: Effort) -> Runs | None:
        """The cells that settled in each mode, run on, or None if `fresh` ones should be used.

        Where one round of fresh cells would use up the work allowed, this saves their burn-in. The mode with
        the largest error is run for as long as they would be, and the others until they are as precise.
        """
        culture, found, model = self.culture, self.found, self.culture.model
        round_ = (1 + _LONG_RUN) * found.burn_in * found.pace * _FEWEST_CELLS * len(found.latest)
        has_more_than_counts = model.noise or model.events or model.assigned or any(culture.schedule)
        if round_ < effort.max_events or any(found.left) or has_more_than_counts:
            return None
        cells = [self._restarted(counts[:, :_FEWEST_CELLS]) for counts in found.latest]

        def stretch(mode: int, done: int) -> Runs:
            times = found.burn_in * (done + np.arange(self.looks) / self.looks)
            with progress.part("Sampling"):
                return self._watched(cells[mode], times, np.full(_FEWEST_CELLS, mode))

        modes = [stretch(mode, 0) for mode in range(len(cells))]
        while True:
            errors = [runs.relative_error() for runs in modes]
            worst = int(np.argmax(errors))
            done = modes[worst].weights.shape[1] // self.looks
            if errors[worst] <= effort.rtol or done == _LONG_RUN:
                break
            modes[worst] = modes[worst].followed_by(stretch(worst, done))
        return reduce(Runs.joined, modes) if all(runs.drifting() is None for runs in modes) else None

    def _restarted(self, moving: Floats) -> Cells:
        model, count = self.culture.model, moving.shape[1]
        counts = {**model.initial, **dict(zip(self.culture.moving, moving, strict=True))}
        states = np.column_stack([np.broadcast_to(counts[name], count) for name in model.species])
        return self.culture.start(self.culture.new_environments(count), states)

    def _watched(self, cells: Cells, times: Floats, modes: Integers) -> Runs:
        culture, basins = self.culture, self.found.basins
        recorded = list(dict.fromkeys([*self.species, *(culture.moving if basins else ())]))
        values = culture.advance(cells, times, recorded)
        weights = self.by_clock(times + cells.header(OUTPUT_DELAY).T)
        if basins:
            weights *= basins.of(values[[recorded.index(name) for name in culture.moving]]) == modes[:, None]
        return Runs(values[: len(self.species)], weights, modes)


def _period(model: Model) -> float:
    assert model.division is not None
    assert model.division.period is not None
    return float(evaluate(model.expand(model.division.period), model.parameters))
