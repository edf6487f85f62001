"""Rounds of independent runs, added until their errors are small enough, and the sample that they make."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ConvergenceError
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.sampled.cells import Culture, largest_z
from cellnoise.stationary.sampled.settling import Settled

_MOST_VALUES = 2e7
_CHEAP_EVENTS, _CHEAP_SAMPLES = 1e8, 2e5  # worth having at any rtol, since a histogram wants more than a mean
LEAST_SPREAD = 0.25  # molecules; a species that is all but absent does not set the effort
_MOST_DRIFT = 5.5  # in standard errors


class Effort(NamedTuple):
    rtol: float
    max_events: float


class Runs(NamedTuple):
    """Values over (name, unit, sample). Units are independent of each other."""

    values: Floats
    weights: Floats  # over (unit, sample); 0 for a cell outside its own mode
    modes: Integers  # of each unit
    in_time_order: bool = True

    def joined(self, other: "Runs") -> "Runs":
        """With the other's units too. The shorter runs are filled out with samples of no weight."""
        length = max(self.weights.shape[1], other.weights.shape[1])

        def filled(table: Floats) -> Floats:
            missing = length - table.shape[-1]
            return np.pad(table, [(0, 0)] * (table.ndim - 1) + [(0, missing)]) if missing else table

        values = np.hstack([filled(self.values), filled(other.values)])
        weights = np.vstack([filled(self.weights), filled(other.weights)])
        return Runs(values, weights, np.append(self.modes, other.modes), self.in_time_order)

    def followed_by(self, later: "Runs") -> "Runs":
        """With later samples of the same units."""
        return Runs(
            np.dstack([self.values, later.values]), np.hstack([self.weights, later.weights]), self.modes
        )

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
                    worst = max(worst, error / max(spread, LEAST_SPREAD))
        return worst

    def drifting(self) -> int | None:
        """The row of a name whose mean differs between the two halves of the runs."""
        for mode in np.unique(self.modes) if self.in_time_order else ():
            own = (self.modes == mode) & (self.weights > 0).all(axis=1)
            halves = zip(
                np.split(self.values[:, own], 2, -1), np.split(self.weights[own], 2, -1), strict=True
            )
            row, z = largest_z(*((values * w).sum(axis=-1) / w.sum(axis=-1) for values, w in halves))
            if own.sum() >= 16 and z > _MOST_DRIFT:
                return row
        return None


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
        before, count = culture.work, fewest
        with progress.part("Sampling"):
            runs = run(count, burn_in)
        while (drifting := runs.drifting()) is None:
            spent, size = (
                max(culture.work - before, runs.weights.size),
                runs.weights.size,
            )
            cheap = min(_CHEAP_EVENTS / spent, _CHEAP_SAMPLES / size)
            wanted = max(1.1 * (runs.relative_error() / effort.rtol) ** 2, cheap)
            growth = min(wanted, effort.max_events / spent, _MOST_VALUES / runs.values.size)
            if growth < 1.1:
                return runs, float(burn_in)
            more = fewest * math.ceil(count * (min(growth, 16) - 1) / fewest)  # a first guess is rough
            with progress.part("Sampling", 1 / growth, min((count + more) / (count * growth), 1)):
                runs, count = runs.joined(run(more, burn_in)), count + more
        if culture.work - before > 2 * effort.max_events:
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
