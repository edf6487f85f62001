"""The steady state of cells that each follow one daughter, from independent exact simulations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellnoise.kinetics.starts import rare_relaxation_time
from cellnoise.model import LogNormalOU, Model, Static
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Integers
from cellnoise.simulation.kernel.rows import OUTPUT_DELAY
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.sampled.cells import Culture
from cellnoise.stationary.sampled.runs import Effort, Runs, as_distribution, measure
from cellnoise.stationary.sampled.settling import settle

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
    found = found._replace(burn_in=max(found.burn_in, 2 * rare))
    names = [name for name in model.species if name not in model.boundary] or list(model.species)
    recorded = [*species, *(name for name in names if name not in species)] if found.basins else list(species)
    is_slow = any(
        isinstance(source, Static) or (isinstance(source, LogNormalOU) and source.tau > found.burn_in)
        for source in model.noise
    )

    # Where runs are dear, more looks cost next to nothing, and help whatever forgets quickly.
    looks = 2 * int(np.clip(found.burn_in * found.pace / _EVENTS_PER_LOOK, *_LOOKS_IN_A_BURN_IN) // 2)

    def run(count: int, burn_in: float) -> Runs:
        # A new cell is worth more than a longer run if the environment is slow, or if cells leak away.
        length = 1 if is_slow or any(found.left) else _LONG_RUN
        times = burn_in * (1 + np.arange(length * looks) / looks)
        starts = np.arange(count * (len(found.starts) if found.basins else 1)) % len(found.starts)
        cells = culture.start(culture.new_environments(len(starts)), found.starts[starts])
        times += culture.schedule.last_switch
        values = culture.advance(cells, times, recorded)
        weights = np.ones(values.shape[1:])
        if by_age:
            weights = 0.5 ** ((times + cells.header(OUTPUT_DELAY).T) / _period(model) % 1)
        if not found.basins:
            return Runs(values, weights, np.zeros_like(starts))
        is_home = found.basins.of(values[[recorded.index(name) for name in names]]) == starts[:, None]
        return Runs(values[: len(species)], weights * is_home, starts)

    fewest = _FEWEST_SHORT_RUNS if is_slow and not found.basins else _FEWEST_CELLS
    affordable = effort.max_events / (2 * found.burn_in * found.pace)
    runs, burn_in = measure(
        run, int(np.clip(affordable, _FEWEST_CELLS, fewest)), found, culture, species, effort
    )
    details: dict[str, Any] = {"burn_in": burn_in, "cells": len(runs.modes)}
    if found.basins:
        runs, order = _by_rising_mean(runs)
        details |= {"watched": found.watched, "left_mode": [found.left[mode] for mode in order]}
    return as_distribution(runs, species, culture, details)


def _period(model: Model) -> float:
    assert model.division is not None
    assert model.division.period is not None
    return float(evaluate(model.expand(model.division.period), model.parameters))


def _by_rising_mean(runs: Runs) -> tuple[Runs, Integers]:
    """With the modes numbered by the first species' mean, and the old number of each."""
    totals = np.bincount(runs.modes, (runs.values[0] * runs.weights).sum(axis=1))
    order = np.argsort(totals / np.bincount(runs.modes, runs.weights.sum(axis=1)))
    return runs._replace(modes=np.argsort(order)[runs.modes]), order
