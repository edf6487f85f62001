"""The rate equations, solved for each cell in its own environment."""

from collections import defaultdict
from typing import Any

import numpy as np

from cellnoise.kinetics.batch import integrate_batch
from cellnoise.kinetics.batch_plan import Plan, plan_batch
from cellnoise.kinetics.instant import may_tie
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
    groups, plan = _alike(request), _plan(model, request)
    size = _batch_size(plan) if plan else 1
    for first in range(0, len(groups), size):
        share = groups[first : first + size]
        numbers = [request.first + int(cells[0]) for cells in share]
        models = [
            in_one_environment(model, request.seed, n, times[-1], knot_spacing, "step") for n in numbers
        ]
        starts = [{name: float(own[cells[0]]) for name, own in request.counts.items()} for cells in share]
        with progress.part("Integrating", first / len(groups), (first + len(share)) / len(groups)):
            courses = integrate_batch(plan, models, starts) if plan else [None]
        for at, course in enumerate(courses):
            ties = np.random.default_rng(seeds.stream(request.seed, "ties", numbers[at]))
            with progress.part("Integrating", (first + at) / len(groups), (first + at + 1) / len(groups)):
                solved = course or integrate(models[at], times, start=starts[at], rng=ties)
            values = {**models[at].parameters, **solved, TIME.name: times}
            for name, formula in formulas.items():
                request.results[name][share[at]] = evaluate(formula, values)
    return {"method": "ode"}


def _plan(model: Model, request: Request) -> Plan | None:
    """None to solve cells one at a time. All parts of an ensemble decide alike, so they round alike."""
    if request.first + request.cells < _FEWEST_IN_A_BATCH or not (request.counts or _has_own_noise(model)):
        return None
    plan = plan_batch(model, request.times)
    return plan if plan and _batch_size(plan) >= _FEWEST_IN_A_BATCH else None


def _has_own_noise(model: Model) -> bool:
    return any(not isinstance(source, Series) or len(source.paths) > 1 for source in model.noise)


def _alike(request: Request) -> list[Any]:
    """The cells, in groups that are sure to take the same course."""
    if may_tie(request.model) or _has_own_noise(request.model):
        return [[cell] for cell in range(request.cells)]
    if not request.counts:
        return [np.arange(request.cells)]
    groups = defaultdict(list)
    for cell, start in enumerate(zip(*request.counts.values(), strict=True)):
        groups[start].append(cell)
    return list(groups.values())


def _batch_size(plan: Plan) -> int:
    model, times = plan.model, plan.times
    knots = sum(times[-1] / knot_spacing(s) for s in model.noise if isinstance(s, LogNormalOU))
    knots += sum(len(source.times) for source in model.noise if isinstance(source, Series))
    values = (knots + len(plan.stops)) * (1 + len(model.fluctuating)) + len(times) * len(model.species)
    return int(np.clip(_BATCH_VALUES // (values + len(model.reactions)), 1, _MOST_IN_A_BATCH))
