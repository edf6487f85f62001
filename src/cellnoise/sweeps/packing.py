"""Small ensembles of many points, run side by side on the lanes of one kernel.

Each cell keeps the random streams that it has when its point is simulated alone, so the results are the same.
"""

import math
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from cellnoise.model import Model
from cellnoise.model.expressions import Name
from cellnoise.model.transforms import with_levels_apart
from cellnoise.runtime import checks, progress
from cellnoise.runtime.attempts import attempt, attempt_each
from cellnoise.simulation.engine import Engine
from cellnoise.simulation.environments import check_environments
from cellnoise.simulation.program import varying
from cellnoise.stationary.start import simulate
from cellnoise.sweeps.job import Job
from cellnoise.sweeps.records import Entry, Outcome, Record, record_of

_CELLS_IN_A_PACK = (512, 8192)  # the fewest that refill the lanes many times, and the most
_PACKS_TO_A_THREAD = 8
_FEWEST_ON_LANES = 3  # `simulate` would compile its scalar loop for fewer


def can_pack(job: Job) -> bool:
    """Whether the points are exact simulations, each too small to keep the lanes full by itself."""
    cells = job.arguments.get("cells", 1)
    return (
        job.analysis is simulate
        and not job.variants.arguments
        and job.arguments.keys() <= {"times", "cells", "species", "method"}
        and job.arguments.get("method", "auto") in ("auto", "lanes", "sparse")
        and isinstance(cells, Real)
        and 1 <= float(cells) < _CELLS_IN_A_PACK[0]
    )


def points_in_a_pack(job: Job) -> float:
    """The fewest points that keep the lanes full."""
    return _CELLS_IN_A_PACK[0] / float(job.arguments.get("cells", 1)) if can_pack(job) else 1


def simulate_packed(stage: str, job: Job, numbers: Sequence[int], threads: int) -> list[Outcome]:
    """The outcome at each point. A pack with a fault is run again point by point, to see whose it is."""
    cells = checks.whole_number("cells", job.arguments.get("cells", 1))
    models: dict[int, Model] = {}
    outcomes: dict[int, Outcome] = {}
    alike: dict[object, list[int]] = {}  # the points of a pack share the noise tables and the kernel's guards
    for number in numbers:
        progress.report(stage, None)
        model = attempt(partial(job.variants.model_at, job.points.at(number)))
        if isinstance(model, Exception):
            outcomes[number] = model
        else:
            models[number] = model
            signs = tuple(model.parameters[name] >= 0 for name in job.varied)
            alike.setdefault((model.noise, signs), []).append(number)

    if len(alike) == len(models):  # as when every point has its own tau
        return attempt_each(stage, job.record, numbers, threads)

    fewest, most = _CELLS_IN_A_PACK
    share = len(models) * cells / threads
    size = math.ceil(min(max(share / _PACKS_TO_A_THREAD, fewest), most, share) / cells)
    packs = [group[at : at + size] for group in alike.values() for at in range(0, len(group), size)]

    def run(pack: list[int], _: int) -> Sequence[Outcome]:
        with varying(job.varied):
            together = attempt(partial(_together, job, {number: models[number] for number in pack}, cells))
        if isinstance(together, list):
            return together
        return [attempt(partial(job.record, number, 1)) for number in pack]

    for pack, found in zip(packs, attempt_each(stage, run, packs, threads), strict=True):
        assert not isinstance(found, Exception)
        outcomes |= zip(pack, found, strict=True)
    return [outcomes[number] for number in numbers]


def _together(job: Job, models: dict[int, Model], cells: int) -> list[Record] | None:
    first = next(iter(models.values()))
    if with_levels_apart(first) is not first:  # the kernel would know the parameters by other names
        return None
    times = checks.ordered_times("times", job.arguments["times"])
    checks.number("the first time", times[0], at_least=0)
    check_environments(first, cells, times[-1])
    # A run of no length checks the arguments, and shows the names and types of a result.
    empty: dict[str, Any] = job.arguments | {"times": [0], "cells": max(cells, _FEWEST_ON_LANES)}
    layout = record_of(simulate(first, **empty, rng=0, threads=1))
    job.require_room(cells * len(times) * len(layout.variables))

    engine = Engine(first, job.arguments.get("method", "auto"))
    points = [{**model.parameters, **model.initial} for model in models.values()]
    values = {name: np.repeat([point[name] for point in points], cells) for name in points[0]}
    seeds = np.repeat([job.seeds[number] for number in models], cells)
    pack = engine.start(seeds, np.tile(np.arange(cells), len(models)), counts=values)
    results = {
        name: np.empty((len(models), cells, len(times)), entry.values.dtype)
        for name, entry in layout.variables.items()
    }
    tick = partial(progress.report, "Simulating")
    for stretch, outputs in engine.advance(pack, times, [Name(name) for name in results], tick):
        for result, output in zip(results.values(), outputs, strict=True):
            result[..., stretch] = output.reshape(len(models), cells, -1)

    coords = {
        "cell": Entry(("cell",), np.arange(cells)),
        "time": layout.coords["time"]._replace(values=times),
    }
    events = pack.fired.reshape(len(models), cells).sum(axis=1)
    return [
        Record(
            {
                name: Entry(entry.dims, results[name][place], entry.attrs)
                for name, entry in layout.variables.items()
            },
            coords,
            {**layout.attrs, "events": int(events[place]), "seed": job.seeds[number]},
        )
        for place, number in enumerate(models)
    ]
