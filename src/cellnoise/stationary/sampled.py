"""The steady state as a sample of exactly simulated cells, with errors from independent cells."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cellnoise.kinetics.starts import rare_relaxation_time
from cellnoise.model import LogNormalOU, Model, Static
from cellnoise.model.operators import evaluate
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.simulation.kernel.rows import OUTPUT_DELAY
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.sampled_cells import Culture, largest_z
from cellnoise.stationary.sampled_modes import Settled, settle

_FEWEST_CELLS, _FEWEST_SHORT_RUNS = 64, 1024  # of each mode, for an error that can itself be trusted
_LONG_RUN = 4  # in burn-ins
_LOOKS_IN_A_BURN_IN, _EVENTS_PER_LOOK = (16, 128), 5000
_MOST_VALUES = 2e7
_CHEAP_EVENTS, _CHEAP_SAMPLES = 1e8, 2e5  # worth having at any rtol, since a histogram wants more than a mean
_LEAST_SPREAD = 0.25  # molecules; a species that is all but absent does not set the effort
_MOST_DRIFT = 5.5  # in standard errors


class Effort(NamedTuple):
    rtol: float
    max_events: float


class Runs(NamedTuple):
    """Values over (name, unit, sample). Units are independent of each other."""

    values: Floats
    weights: Floats  # over (unit, sample); 0 for a cell outside its own mode
    modes: Integers  # of each unit

    def joined(self, other: "Runs") -> "Runs":
        return Runs(*(np.concatenate(pair, axis) for *pair, axis in zip(self, other, (1, 0, 0), strict=True)))

    def relative_error(self) -> float:
        """The largest standard error of a mean or an SD within a mode, as a share of that SD."""
        worst = 0.0
        for mode in np.unique(self.modes):
            weights = self.weights[self.modes == mode] / self.weights[self.modes == mode].sum()
            for values in self.values[:, self.modes == mode]:
                gaps = values - (weights * values).sum()
                spread = math.sqrt((weights * gaps**2).sum())
                for pulls in (gaps, (gaps**2 - spread**2) / (2 * spread)) if spread > 1e-9 else ():
                    error = math.sqrt(((weights * pulls).sum(axis=1) ** 2).sum())
                    worst = max(worst, error / max(spread, _LEAST_SPREAD))
        return worst

    def drifting(self) -> int | None:
        """The row of a name whose mean differs between the two halves of the runs."""
        for mode in np.unique(self.modes):
            own = (self.modes == mode) & (self.weights > 0).all(axis=1)
            halves = zip(
                np.split(self.values[:, own], 2, -1), np.split(self.weights[own], 2, -1), strict=True
            )
            row, z = largest_z(*((values * w).sum(axis=-1) / w.sum(axis=-1) for values, w in halves))
            if own.sum() >= 16 and z > _MOST_DRIFT:
                return row
        return None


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


def measure(
    run: Callable[[int, float], Runs],
    fewest: int,
    found: Settled,
    culture: Culture,
    species: Sequence[str],
    effort: Effort,
) -> tuple[Runs, float]:
    """Rounds of `run(count, burn_in)` until the error or the work reaches its limit, and the burn-in used."""
    for burn_in in found.burn_in * np.array([1, 4, 16]):
        before, count = culture.events, fewest
        with progress.part("Sampling"):
            runs = run(count, burn_in)
        while (drifting := runs.drifting()) is None:
            spent, size = max(culture.events - before, runs.weights.size), runs.weights.size
            cheap = min(_CHEAP_EVENTS / spent, _CHEAP_SAMPLES / size)
            wanted = max(1.1 * (runs.relative_error() / effort.rtol) ** 2, cheap)
            growth = min(wanted, effort.max_events / spent, _MOST_VALUES / runs.values.size)
            if growth < 1.1:
                return runs, float(burn_in)
            more = fewest * math.ceil(count * (min(growth, 16) - 1) / fewest)  # a first guess is rough
            with progress.part("Sampling", 1 / growth, min((count + more) / (count * growth), 1)):
                runs, count = runs.joined(run(more, burn_in)), count + more
        if culture.events - before > 2 * effort.max_events:
            break
    assert drifting is not None
    raise ConvergenceError(
        f"the cells reach no steady state: {species[drifting]} still drifts after a burn-in of "
        f"{burn_in:.3g}. Its mean may not exist, as when a decay rate can come close to 0; look at "
        "trajectories with simulate"
    )


def as_distribution(
    runs: Runs, species: Sequence[str], culture: Culture, details: dict[str, Any]
) -> Distribution:
    kept = runs.weights > 0
    units, is_apart = np.nonzero(kept)[0], bool(runs.modes.any())
    weights = runs.weights[kept]
    return Distribution(
        species,
        runs.values[:, kept].T,
        weights if np.ptp(weights) else None,
        method="simulation",
        details={"seed": culture.seed, **details, "events": culture.events, "rtol": runs.relative_error()},
        units=units,
        basins=runs.modes[units] if is_apart else None,
        basin_weights_known=not is_apart,
    ).replace(is_sample=True)


def _period(model: Model) -> float:
    assert model.division is not None
    assert model.division.period is not None
    return float(evaluate(model.expand(model.division.period), model.parameters))


def _by_rising_mean(runs: Runs) -> tuple[Runs, Integers]:
    """With the modes numbered by the first species' mean, and the old number of each."""
    totals = np.bincount(runs.modes, (runs.values[0] * runs.weights).sum(axis=1))
    order = np.argsort(totals / np.bincount(runs.modes, runs.weights.sum(axis=1)))
    return runs._replace(modes=np.argsort(order)[runs.modes]), order
