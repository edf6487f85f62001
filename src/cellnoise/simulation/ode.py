"""The rate equations, solved for each cell in its own environment."""

from collections import defaultdict
from typing import Any

import numpy as np

from cellnoise.kinetics.batch import division_count, integrate_batch, suits_batch
from cellnoise.kinetics.ode import integrate
from cellnoise.model import LogNormalOU, Model, Series
from cellnoise.model.expressions import TIME, Name
from cellnoise.model.operators import evaluate
from cellnoise.model.transforms import with_levels_apart
from cellnoise.runtime import progress, seeds
from cellnoise.simulation.environments import knot_spacing
from cellnoise.simulation.paths import in_one_environment
from cellnoise.simulation.request import Request

_FEWEST_IN_A_BATCH, _MOST_IN_A_BATCH, _BATCH_VALUES = 4, 1024, 2**22


def run_ode(request: Request) -> dict[str, Any]:
    model, times = with_levels_apart(request.model), request.times
    formulas = {name: model.expand(Name(name)) for name in request.results}
    groups, size = _alike(request), _batch_size(model, times)
    batched = suits_batch(model) and min(len(groups), size) >= _FEWEST_IN_A_BATCH
    for first in range(0, len(groups), size):
        share = groups[first : first + size]
        leaders = [int(cells[0]) for cells in share]
        models = [
            in_one_environment(model, request.seed, c, times[-1], knot_spacing, "step") for c in leaders
        ]
        starts = [{name: float(counts[c]) for name, counts in request.counts.items()} for c in leaders]
        with progress.part("Integrating", first / len(groups), (first + len(share)) / len(groups)):
            courses = integrate_batch(models, starts, times) if batched else [None] * len(share)
        for at, course in enumerate(courses):
            ties = np.random.default_rng(seeds.stream(request.seed, "ties", leaders[at]))
            with progress.part("Integrating", (first + at) / len(groups), (first + at + 1) / len(groups)):
                solved = course or integrate(models[at], times, start=starts[at], rng=ties)
            values = {**models[at].parameters, **solved, TIME.name: times}
            for name, formula in formulas.items():
                request.results[name][share[at]] = evaluate(formula, values)
    return {"method": "ode"}


def _alike(request: Request) -> list[Any]:
    """The cells, in groups that are sure to take the same course."""
    model = request.model
    may_tie = sum(event.priority is not None for event in model.events) > 1
    if may_tie or any(not isinstance(source, Series) or len(source.paths) > 1 for source in model.noise):
        return [[cell] for cell in range(request.cells)]
    if not request.counts:
        return [np.arange(request.cells)]
    groups = defaultdict(list)
    for cell, start in enumerate(zip(*request.counts.values(), strict=True)):
        groups[start].append(cell)
    return list(groups.values())


def _batch_size(model: Model, times: Any) -> int:
    knots = sum(times[-1] / knot_spacing(s) for s in model.noise if isinstance(s, LogNormalOU))
    knots += sum(len(source.times) for source in model.noise if isinstance(source, Series))
    knots += division_count(model, times[-1])
    values = (knots + len(times)) * (1 + len(model.fluctuating)) + len(times) * len(model.species)
    return int(np.clip(_BATCH_VALUES // (values + len(model.reactions)), 1, _MOST_IN_A_BATCH))
