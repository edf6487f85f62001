"""The solution of a model's rate equations over time."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.kinetics.rates import RateEquations
from cellnoise.kinetics.trajectory import Trajectory
from cellnoise.model import Model, Series
from cellnoise.model.definitions import MAX_COUNT
from cellnoise.model.expressions import TIME
from cellnoise.runtime import checks, progress
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ModelError, SimulationError, listing, unknown

MAX_AMOUNT = 1e20
_STAGE = "Integrating"
_REVIEW_STEPS = 20_000
_LEAST_HEADWAY = 1e-5  # of the run, between reviews; any slower, and it would take more than a day


def integrate(
    model: Model,
    times: ArrayLike,
    *,
    start: Mapping[str, float] | None = None,
    path: int = 0,
    rtol: float = 1e-9,
    rng: np.random.Generator | int = 0,
) -> dict[str, Floats]:
    """The values at `times` of every species, and of each parameter that an event or a series changes.

    start: amounts at time 0, in place of the model's initial counts; they need not be whole.
    path: the row to use of each `Series` that has several.
    rng: breaks ties between events of equal priority.
    """
    times = checks.ordered_times("times", times)
    checks.number("the first time", times[0], at_least=0)
    if model.division and model.division.rate:
        raise ModelError(
            "division at a rate is random, so the rate equations cannot follow it; give the division a "
            "period, or simulate the model stochastically"
        )
    trajectory = Trajectory(
        RateEquations(model),
        {**model.parameters, **model.initial, **_amounts(model, start or {}), TIME.name: 0.0},
        rtol=checks.number("rtol", rtol, at_least=1e-13, at_most=1e-2),
        rng=np.random.default_rng(rng),
        series=_series(model, path),
    )
    names = [*model.species, *trajectory.parameters(0.0)]
    with np.errstate(all="ignore"):
        return dict(zip(names, _recorded(trajectory, times, names), strict=True))


def _recorded(trajectory: Trajectory, times: Floats, names: list[str]) -> Floats:
    end, species = float(times[-1]), trajectory.equations.species
    table = np.empty((len(names), len(times)))
    done, review, reviewed = 0, _REVIEW_STEPS, 0.0
    for step in trajectory.steps(end):
        due = slice(done, done := int(times.searchsorted(step.end)))
        if due.start < done:
            table[: len(species), due] = step.states(times[due])
            for row, value in enumerate(trajectory.parameters(times[due]).values(), len(species)):
                table[row, due] = value
        stalled = False
        if trajectory.work > review:
            stalled = step.end - reviewed < _LEAST_HEADWAY * end
            review, reviewed = trajectory.work + _REVIEW_STEPS, step.end
        if not trajectory.state.max() < (limit := MAX_COUNT if stalled else MAX_AMOUNT):
            raise SimulationError(
                f"at time {step.end:g}, {species[trajectory.state.argmax()]} has grown past {limit:g}; "
                "add a reaction that limits it, or end the run sooner"
            )
        if stalled:
            raise SimulationError(
                f"at time {step.end:g}, the steps have become too short for the run ever to end, while "
                f"{trajectory.fastest()} changes fastest; if a rate or an event switches back and forth "
                "at a threshold, use a smooth law such as a Hill function, or else end the run sooner"
            )
        progress.report(_STAGE, step.end / end)
    last = trajectory.values()
    table[:, done:] = [[last[name]] for name in names]
    return table


def _amounts(model: Model, start: Mapping[str, float]) -> dict[str, float]:
    for name in start:
        if name not in model.initial:
            raise ModelError(unknown("species", name, model.species))
    return {name: checks.number(f"the initial amount of {name}", v, at_least=0) for name, v in start.items()}


def _series(model: Model, path: int) -> list[tuple[Series, int]]:
    series = []
    for source in model.noise:
        if not isinstance(source, Series):
            raise ModelError(
                f"the {type(source).__name__} noise on {listing(source.parameters)} is random; give its path "
                "as a Series, or use model.without_noise()"
            )
        rows = len(source.paths)
        series.append((source, checks.whole_number("path", path, at_most=rows - 1) if rows > 1 else 0))
    return series
