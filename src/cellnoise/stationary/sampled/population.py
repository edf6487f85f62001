"""A growing population, sampled.

A lineage that has divided n times stands for 2ⁿ cells. Islands of lineages are carried forward in short
steps, and after each the island is redrawn with those weights, which keeps its size fixed. Islands are
independent, and so give the error. An island of fixed size favours slow dividers, so each is weighted by how
much it would lately have grown, and the answer is accepted only when smaller islands give the same.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np

from cellnoise.kinetics.schedule import schedule_of
from cellnoise.model import Model
from cellnoise.model.expressions import Name, call
from cellnoise.model.transforms import unused_name
from cellnoise.runtime import seeds
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError, ModelError
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.sampled.cells import Culture
from cellnoise.stationary.sampled.lineages import sample_lineages
from cellnoise.stationary.sampled.rare import cells_to_meet, from_rest, outlasting, rare_excursions
from cellnoise.stationary.sampled.runs import Effort, Runs, as_distribution, measure
from cellnoise.stationary.sampled.settling import Settled, settle

_ISLANDS = 32
_SIZES = (128, 512, 2048, 8192)
_LOOKS = 8  # at each island, over one burn-in
_DIVISIONS_IN_A_STEP = 0.5  # of the average cell
_MOST_BIAS = 3  # of the smaller islands, in units of rtol


def sample_population(
    model: Model, species: Sequence[str], effort: Effort, seed: int, threads: int, *, is_selective: bool
) -> Distribution:
    """is_selective: whether some cells divide sooner than others."""
    division = model.division
    assert division is not None
    if division.rate and not is_selective:
        # Each division adds a newborn and renews another, so a random cell has met divisions twice as often.
        doubled = dataclasses.replace(division, rate=call("*", 2, division.rate))
        return sample_lineages(model.replace(division=doubled), species, effort, seed, threads)
    if division.period and is_selective:
        raise ModelError(
            "a growing population cannot be sampled when the division period varies; give division a rate, "
            "or use sampling='lineage'"
        )
    if schedule_of(model.replace(division=None) if division.period else model).cycle:
        raise ModelError(
            "a growing population cannot be sampled under conditions that repeat in time, which may bring "
            "its divisions into step; use sampling='lineage'"
        )
    if division.period:
        return sample_lineages(model, species, effort, seed, threads, by_age=True)

    tally = unused_name(model, "divisions")
    counting = dataclasses.replace(division, reset=(*division.reset, (tally, call("+", Name(tally), 1))))
    culture = Culture(
        model.replace(division=counting, parameters={**model.parameters, tally: 0}), seed, threads
    )
    found = from_rest(settle(culture, effort.max_events))
    if found.basins:
        raise ModelError(
            "a growing population cannot be sampled when its modes do not exchange cells, since the one that "
            "grows fastest takes over in the end; use sampling='lineage' to see each mode"
        )
    return _by_islands(culture, found, species, tally, effort)


def _by_islands(
    culture: Culture, found: Settled, species: Sequence[str], tally: str, effort: Effort
) -> Distribution:
    earlier: Distribution | None = None
    kinds = rare_excursions(culture, found, species, effort.rtol)
    found = outlasting(kinds, found)
    cells = cells_to_meet(kinds, found.burn_in, 2 * found.burn_in * found.pace, effort)
    for size in _SIZES:
        if 2 * found.burn_in * found.pace * size * _ISLANDS > 5 * effort.max_events:
            break
        islands = _Islands(culture, found, [tally, *species], size)
        runs, burn_in = measure(islands.run, max(_ISLANDS, cells // size), found, culture, species, effort)
        details = {"burn_in": burn_in, "islands": len(runs.modes), "island_size": size}
        latest = as_distribution(runs, species, culture, details)
        if earlier and all(_agree(earlier, latest, name, effort.rtol) for name in species):
            return latest
        earlier, found = latest, found._replace(burn_in=burn_in)
    raise ConvergenceError(
        "a growing population cannot be sampled with this much work, or rare fast dividers rule it; raise "
        f"max_events from {effort.max_events:g}, or use sampling='lineage'"
    )


def _agree(small: Distribution, large: Distribution, name: str, rtol: float) -> bool:
    gaps = {"mean": small.mean(name) - large.mean(name), "std": small.std(name) - large.std(name)}
    allowed = _MOST_BIAS * rtol * large.std(name) + 1e-9
    return all(abs(gap) <= allowed + small.stderr(name, of) for of, gap in gaps.items())


@dataclasses.dataclass
class _Islands:
    culture: Culture
    found: Settled
    names: list[str]  # the count of divisions, then the species
    size: int

    def run(self, count: int, burn_in: float) -> Runs:
        culture, starts, total = self.culture, self.found.starts, count * self.size
        environments = culture.new_environments(total)
        cells = culture.start(environments, starts[np.arange(total) % len(starts)])
        rng = np.random.default_rng(seeds.stream(culture.seed, "islands", int(environments[0])))
        begin, seen = culture.schedule.last_switch, []
        time, step = begin, burn_in / 256
        growth: list[tuple[float, Floats]] = []  # the logarithm of each island's, in each step
        weights = []
        for look in begin + burn_in * (1 + np.arange(_LOOKS) / _LOOKS):
            while time < look:
                time, is_whole_step = min(time + step, look), time + step <= look
                values = culture.advance(cells, np.array([time]), self.names)[..., 0]
                divisions = values[0].reshape(count, self.size)
                shares = np.cumsum(2 ** (divisions - divisions.max(axis=1, keepdims=True)), axis=1)
                growth.append((time, np.log2(shares[:, -1] / self.size) + divisions.max(axis=1)))
                # Evenly spaced draws, which add less noise than independent ones.
                edges = np.floor(self.size * (shares / shares[:, -1:]) + rng.random((count, 1))).astype(int)
                chosen = np.arange(total).repeat(np.diff(edges, axis=1, prepend=0).ravel())
                cells.states[:] = cells.states[chosen]
                cells.states[:, culture.engine.columns[self.names[0]]] = 0
                culture.restart(cells, time)
                if is_whole_step:
                    step *= min(_DIVISIONS_IN_A_STEP / max(divisions.mean(), 1e-9), 2)
            seen.append(values[1:, chosen].reshape(-1, count, self.size))
            lately = np.sum([rise for end, rise in growth if end > time - burn_in / 2], axis=0)
            sizes = 2 ** (lately - lately.max())
            weights.append(sizes / sizes.mean())
        samples = np.concatenate(seen, axis=-1)
        return Runs(samples, np.column_stack(weights).repeat(self.size, axis=1), np.zeros(count, np.int64))
