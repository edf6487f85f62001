"""Predicting what becomes of sorted cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.numerics.ensemble import langevin_dish
from cellnoise.landscape.relaxation.experiment import Experiment
from cellnoise.landscape.relaxation.result import Relaxation
from cellnoise.landscape.storing import limits
from cellnoise.runtime import checks, progress
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import Seed, resolve_seed, stream

if TYPE_CHECKING:
    pass

METHODS = ("fokker-planck", "langevin")

_MOST_TIMES = 2000


def relax(
    experiment: Experiment,
    times: Any,
    method: str,
    purity: float | None,
    cells: int,
    rng: Seed,
    intervals: bool,
) -> Relaxation:
    method, target = checks.choice("method", method, METHODS), experiment.target
    times = checks.ordered_times("the times", target.usual_times() if times is None else times)
    if times[0] < 0 or len(times) > _MOST_TIMES:
        raise CellNoiseError(f"give at most {_MOST_TIMES:,} times, counted from the sort at 0")
    if purity is not None:
        purity = checks.number("the purity", purity, at_least=0.5, at_most=0.9999)
    edges, first, seed = experiment.edges, experiment.first, None
    chain = experiment.chain(target.estimate, edges)
    if method == "langevin":
        cells, seed = checks.whole_number("cells", cells, at_least=100, at_most=1e7), resolve_seed(rng)
        terrain, dishes = target.estimate.covering(*experiment.span).terrain, []
        for at, start in enumerate(first):
            generator = np.random.default_rng(stream(seed, "dish", at))
            with progress.part("simulating", at / len(first), (at + 1) / len(first)):
                dishes.append(langevin_dish(terrain, edges, start, times, experiment.place, cells, generator))
        shares, stderr = (np.array(part) for part in zip(*dishes, strict=True))
    else:
        shares = np.stack(list(chain.evolve(first, times)), axis=1).clip(0)
        stderr = np.zeros(shares.shape[:2])
    fractions, purity_times = [], []
    for other, start in experiment.replicates() if intervals else ():
        fractions.append(experiment.below(other.edges, np.stack(list(other.evolve(start, times)), axis=1)))
        if purity:
            purity_times.append(experiment.purity_times(other, start, purity))
    steady = chain.steady()
    return Relaxation(
        dishes=tuple(experiment.starts),
        times=times,
        threshold=experiment.threshold,
        fraction=experiment.below(edges, shares),
        fraction_limits=limits(fractions, stderr.shape),
        stderr=stderr,
        steady_fraction=float(experiment.below(edges, steady)),
        purity=purity,
        purity_time=experiment.purity_times(chain, first, purity) if purity else np.full(len(first), np.nan),
        purity_time_limits=limits(purity_times, (len(first),)),
        edges=edges,
        density=shares / chain.widths,
        steady_density=steady / chain.widths,
        power=target.coordinate.power,
        quantity=target.quantity,
        time_unit=target.time_unit,
        growth=target.growth_source,
        method=method,
        seed=seed,
        warnings=tuple(dict.fromkeys(experiment.source.warnings + target.warnings)),
        notes=tuple(experiment.notes),
    )
