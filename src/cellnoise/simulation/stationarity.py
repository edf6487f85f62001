"""Signs that cells still remember where they began.

The checks look at twins: two cells in one environment, whose difference is free of the extrinsic noise,
however slow that is. Values come over (twin, name, pair, time), at `SAMPLES` even times in the second half
of a run. Each check says in words what it found, or says nothing.
"""

import dataclasses
import math

import numpy as np

from cellnoise.kinetics.schedule import Schedule
from cellnoise.model import Model
from cellnoise.model.expressions import TIME, Name, call, substitute
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.simulation.engine import Engine

SAMPLES = 16
_LAGS = (6, 8, 10)  # several, so that an oscillation cannot hide at a zero of its autocorrelation
_MOST_Z = 4.5
_FEWEST_FIRINGS = 30  # of a reaction, in all cells together, before its effect counts as seen
_UNMEASURED = np.array([2**40])  # the number of a cell far from those that are measured


def after_switches(engine: Engine, schedule: Schedule, seed: int) -> Model:
    """The model as one cell finds it once all that happens only once has happened."""
    model, after = engine.model, schedule.last_switch * (1 + 1e-6)
    names = [*model.species, *(name for name in model.parameters if name in model.assigned)]
    cell, formulas = engine.start(seed, _UNMEASURED), [Name(name) for name in names]
    [(_, values)] = engine.advance(cell, np.array([after]), formulas, lambda _: None)
    state = {name: float(value[0, 0]) for name, value in zip(names, values, strict=True)}
    clock = {TIME.name: call("+", TIME, after) if schedule.cycle else call("+", after, 0)}
    return model.replace(
        reactions=[
            dataclasses.replace(reaction, rate=substitute(law, clock))
            for reaction, law in zip(model.reactions, model.laws, strict=True)
        ],
        parameters={name: state.get(name, value) for name, value in model.parameters.items()},
        initial={name: state[name] for name in model.species},
        events=(),
    )


def difference_in_mean(names: list[str], values: Floats, groups: Integers) -> str:
    """Whether the twins of any group, which started apart, still differ on average."""
    for name, one, other in zip(names, *values, strict=True):
        if name == names[0] and (one == other).all():
            return f"{name} never varies between two reporters"
        for group in np.unique(groups):
            gaps = (one - other)[groups == group].mean(axis=1)
            if abs(gaps.mean()) > _MOST_Z * gaps.std(ddof=1) / math.sqrt(len(gaps)):
                means = " and ".join(f"{reporter[groups == group].mean():.4g}" for reporter in (one, other))
                return f"cells started in different states keep {name} near {means}"
    return ""


def lasting_difference(names: list[str], values: Floats, most_correlation: float) -> str:
    """Whether the difference between twins is still correlated over time."""
    for name, one, other in zip(names, *values, strict=True):
        difference = one - other
        power = (difference**2).mean(axis=1)
        for lag in _LAGS if power.any() else ():
            products = (difference[:, :-lag] * difference[:, lag:]).mean(axis=1)
            # Pooled, a few stuck pairs show; pair by pair, a few loud ones cannot drown the rest.
            pooled, each = products.sum() / power.sum(), (products[power > 0] / power[power > 0]).mean()
            if max(abs(pooled), abs(each)) > most_correlation:
                early, late = (one + other)[:, 0].mean() / 2, (one + other)[:, -1].mean() / 2
                if late > 1.2 * early > 0:
                    return f"the mean of {name} keeps growing (lately from {early:.4g} to {late:.4g})"
                return f"cells keep their own level of {name}, as in a switch stuck in one state"
    return ""


def untried_reaction(model: Model, names: list[str], values: Floats, times: Floats) -> str:
    """A species that has not moved may only be waiting for a rare reaction."""
    still = {name for name, one, other in zip(names, *values, strict=True) if (one == other).all()}
    state = {
        **model.parameters,
        **model.initial,
        **dict(zip(names, values[0], strict=True)),
        TIME.name: times,
    }
    for number, (propensity, change) in enumerate(zip(model.propensities, model.changes, strict=True), 1):
        if not still.isdisjoint(change):
            rate = float(np.mean(evaluate(propensity, state)))
            if 0 < rate * 2 * values.shape[2] * (times[-1] - times[0]) < _FEWEST_FIRINGS:
                return f"reaction {number} fires only about once in a time of {1 / rate:.3g}"
    return ""
