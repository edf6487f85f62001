"""Many cells' rate equations at once, while their parameters change in steps.

Starting a solver afresh at each of a cell's knots costs far more than the integration. Here all cells
take explicit Dormand-Prince steps side by side, each with its own length. A cell that is stiff or in
trouble is given up, and left to `integrate`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cellnoise.kinetics.ode import MAX_AMOUNT
from cellnoise.kinetics.rates import RateEquations
from cellnoise.model import Model, Series
from cellnoise.model.events import EARLY
from cellnoise.model.expressions import TIME, Call, walk
from cellnoise.model.operators import evaluate
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats

_RTOL, _ATOL = 1e-9, 1e-27
_FIRST_STEPS, _STEPS_PER_STOP = 1000, 100
_JUMPS = {"piecewise", "floor", "ceil", "%", "<", "<=", ">", ">=", "==", "!="}


def suits_batch(model: Model) -> bool:
    """Whether a model's course is smooth, but for steps in its parameters and halving at a fixed period."""
    division = model.division
    period = division and division.period and model.expand(division.period)
    return not (
        model.events
        or (division and (division.reset or not period or period.names & set(model.fluctuating)))
        or any(isinstance(source, Series) and source.interpolation == "linear" for source in model.noise)
        or any(
            node == TIME or (isinstance(node, Call) and node.operator in _JUMPS)
            for law in model.laws
            for node in walk(law)
        )
    )


def integrate_batch(
    models: Sequence[Model], starts: Sequence[Mapping[str, float]], times: Floats
) -> list[dict[str, Floats] | None]:
    """What `integrate` gives for each of some models that differ only in values, or None if given up."""
    from scipy.integrate import RK45

    equations, count = RateEquations(models[0]), len(models)
    divisions = _divisions(models[0], times[-1])
    stops, levels = _schedule(models, times, divisions)
    halved = np.isin(equations.species, models[0].division.partition if models[0].division else ())
    dividing = np.isin(stops, divisions) & (np.diff(stops, prepend=0) > 0)
    state = np.array(
        [list(({**m.initial, **s}).values()) for m, s in zip(models, starts, strict=True)], float
    )
    table = np.empty((len(equations.species), count, len(times)))
    clock, step = np.zeros(count), np.full(count, times[-1])
    passed, recorded, failed = np.zeros(count, int), np.zeros(count, int), np.zeros(count, bool)
    live, tries = np.arange(count), 0
    while len(live):
        stop, start = stops[live, passed[live]], state[live]
        parameters = {name: level[live, passed[live]] for name, level in levels.items()}
        length = np.minimum(step[live], stop - clock[live])
        moves: list[Floats] = []
        with np.errstate(all="ignore"):
            for weights in (*RK45.A, RK45.B):
                end = start + sum(w * move for w, move in zip(weights, moves, strict=False))
                moves.append(length[:, None] * equations.drift(np.maximum(end, 0), parameters))
            error = np.abs(sum(w * move for w, move in zip(RK45.E, moves, strict=True)))
            # What is present is followed far down, since it may grow back.
            allowed = _RTOL * np.maximum(start, np.abs(end)) + np.where(start > 0, _ATOL, _RTOL * 1e-4)
            excess = np.nan_to_num((error / allowed).max(axis=1), nan=math.inf)
            better = length * np.clip(0.9 * excess**-0.2, 0.1, 5)
        kept = excess <= 1
        arrived = kept & (length == stop - clock[live])
        step[live] = np.where(arrived, np.maximum(better, step[live]), better)
        clock[live] = np.where(arrived, stop, clock[live] + kept * length)
        state[live[kept]] = np.maximum(end[kept], 0)
        state[np.ix_(live[arrived & dividing[live, passed[live]]], halved)] /= 2
        passed[live] += arrived
        due = live[arrived & (stop == times[recorded[live]])]
        table[:, due, recorded[due]] = state[due].T
        recorded[due] += 1
        tries += 1
        failed[live] = kept & ((end.min(axis=1) < -1e-6) | (end.max(axis=1) > MAX_AMOUNT))
        failed[live] |= tries > _FIRST_STEPS + _STEPS_PER_STOP * passed[live]
        live = live[~failed[live] & (recorded[live] < len(times))]
        progress.report("Integrating", float(clock.mean() / (times[-1] or 1)))
    return [
        None
        if failed[cell]
        else dict(zip(equations.species, table[:, cell], strict=True)) | _at(model, times)
        for cell, model in enumerate(models)
    ]


def division_count(model: Model, until: float) -> float:
    """How many fixed periods of division fit in a run."""
    period = model.division and model.division.period
    return until / float(evaluate(model.expand(period), model.parameters)) if period else 0.0


def _divisions(model: Model, until: float) -> Floats:
    count = division_count(model, until)
    return EARLY * until * np.arange(1, math.floor(count / EARLY) + 1) / count


def _schedule(models: Sequence[Model], times: Floats, divisions: Floats) -> tuple[Floats, dict[str, Floats]]:
    """By cell, the times to stop at, and the value of each parameter that varies on the way to each."""
    each = []
    for model in models:
        knots = np.unique(np.concatenate([divisions, *(path.times for path in _paths(model))]))
        knots = np.setdiff1d(knots[(knots > 0) & (knots < times[-1])], times)
        each.append(np.sort(np.concatenate([knots, times])))
    size = max(map(len, each))
    stops = np.array([np.pad(own, (0, size - len(own)), "edge") for own in each])
    values: list[dict[str, Any]] = [
        {**model.parameters, **_at(model, np.append(0, own[:-1]))}
        for model, own in zip(models, stops, strict=True)
    ]
    first = models[0]
    return stops, {
        name: np.array([np.broadcast_to(own[name], size) for own in values])
        for name, value in first.parameters.items()
        if name in first.fluctuating or any(own[name] != value for own in values)
    }


def _paths(model: Model) -> list[Series]:
    return [source for source in model.noise if isinstance(source, Series)]


def _at(model: Model, times: Floats) -> dict[str, Floats]:
    return {
        path.parameter: path.paths[0][np.maximum(path.times.searchsorted(times, side="right") - 1, 0)]
        for path in _paths(model)
    }
