"""Predicting what becomes of sorted cells."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cellnoise.landscape.description import debris_notes
from cellnoise.landscape.numerics.chain import Chain
from cellnoise.landscape.numerics.ensemble import langevin_dish
from cellnoise.landscape.numerics.purity import fraction_below, purity_times
from cellnoise.landscape.numerics.terrain import THINNING
from cellnoise.landscape.relaxation.experiment import Experiment
from cellnoise.landscape.relaxation.result import Relaxation
from cellnoise.landscape.replicates import limits, map_replicates
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.executors import Executor, map_on
from cellnoise.runtime.seeds import Seed, resolve_seed, stream

if TYPE_CHECKING:
    from cellnoise.landscape.landscape import Landscape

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
    executor: Executor,
) -> Relaxation:
    method, target = checks.choice("method", method, METHODS), experiment.target
    times = checks.ordered_times("the times", _usual_times(target) if times is None else times)
    if times[0] < 0 or len(times) > _MOST_TIMES:
        raise CellNoiseError(f"give at most {_MOST_TIMES:,} times, counted from the sort at 0")
    if purity is not None:
        purity = checks.number("the purity", purity, at_least=0.5, at_most=0.9999)
    edges, first, place, seed = experiment.edges, experiment.first, experiment.place, None
    chain = experiment.chain(target.estimate, edges)
    if method == "langevin":
        cells, seed = checks.whole_number("cells", cells, at_least=100, at_most=1e7), resolve_seed(rng)
        terrain = target.estimate.covering(*experiment.span).terrain
        starts = [(start, np.random.default_rng(stream(seed, "dish", at))) for at, start in enumerate(first)]
        follow = partial(langevin_dish, terrain, edges, times, place, cells)
        dishes = map_on(executor, "simulating", lambda start: follow(*start), starts)
        shares, stderr = (np.array(part) for part in zip(*dishes, strict=True))
    else:
        shares = np.stack(list(chain.evolve(first, times)), axis=1).clip(0)
        stderr = np.zeros(shares.shape[:2])

    def impure_at(chain: Chain, first: Floats) -> Floats:
        return purity_times(chain, first, place, purity) if purity else np.full(len(first), np.nan)

    def course(replicate: tuple[Chain, Floats]) -> tuple[Floats, Floats]:
        chain, first = replicate
        states = np.stack(list(chain.evolve(first, times)), axis=1)
        return fraction_below(chain, states, place), impure_at(chain, first)

    others = map_replicates(executor, course, list(experiment.replicates()) if intervals else [])
    steady = chain.steady()
    return Relaxation(
        dishes=tuple(experiment.starts),
        times=times,
        threshold=float(experiment.threshold),
        fraction=fraction_below(chain, shares, place),
        fraction_limits=limits([fraction for fraction, _ in others], stderr.shape),
        stderr=stderr,
        steady_fraction=float(fraction_below(chain, steady, place)),
        purity=purity,
        purity_time=impure_at(chain, first),
        purity_time_limits=limits([time for _, time in others], (len(first),)),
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
        notes=tuple(
            dict.fromkeys((*experiment.notes, *debris_notes(experiment.source), *debris_notes(target)))
        ),
    )


def _usual_times(land: Landscape) -> Floats:
    """Round times that span most of the slowest relaxation."""
    recipe = land.estimate
    rate = max(Chain(recipe.terrain, recipe.y[::THINNING]).spectrum(1)[0], 1e-100)
    rate = max(rate, np.ptp(np.interp(land.minima, recipe.y, recipe.growth)) / 3)
    decade = 10 ** np.floor(np.log10(2 / rate))
    return np.linspace(0, decade * min(end for end in (2, 4, 8, 16) if end * decade >= 2 / rate), 41)
