"""What the rate equations say before any simulation: where cells might get stuck, and how slowly they relax."""

import math
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.fixed_points import find_fixed_points
from cellnoise.kinetics.rates import RateEquations
from cellnoise.model import Model, Series, Static
from cellnoise.model.expressions import TIME, Name, call
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats

_MOST_SPECIES = 200  # past this the search for fixed points costs more than it saves
_MOST_MOLECULES = 1e9


class Outlook(NamedTuple):
    stable_states: list[Floats]  # whole counts, with the initial state's conserved totals
    relaxation_time: float | None  # the slowest, where the rate equations tell the whole story
    pace: float  # reactions in unit time at the stable states, where that time is known; else 0
    first_wait: float  # the mean time to a cell's first reaction


def outlook(model: Model) -> Outlook:
    typical = model.without_noise().with_initial(model.initial).with_parameters(_typical_values(model))
    dilution = []
    if (division := model.division) and division.period:
        rate = call("/", math.log(2), model.expand(division.period))
        dilution = [(call("*", rate, Name(name)), {name: -1}) for name in division.partition]
    equations = RateEquations(typical, taper=True, extra=dilution)
    start = {**typical.parameters, **dict(zip(model.species, equations.initial, strict=True)), TIME.name: 0.0}
    total = sum(float(evaluate(propensity, start)) for propensity in typical.propensities)

    moving = len(model.species) - len(model.boundary)
    points = find_fixed_points(equations) if moving <= _MOST_SPECIES else []
    stable = [p for p in points if p.stable and max(p.state.values(), default=0) < _MOST_MOLECULES]
    decays = [-value.real for point in stable for value in point.eigenvalues]
    is_whole_story = not model.events and not any(TIME.name in law.names for law in model.laws)
    amounts = [np.array(list(point.state.values())) for point in stable]
    states = [state for target in amounts if (state := _nearest_counts(equations, target)) is not None]
    first_wait = 1 / total if 0 < total < math.inf else 1.0
    if not decays or not is_whole_story:
        return Outlook(states, None, 0.0, first_wait)
    return Outlook(states, 1 / min(decays), float(equations.rates(amounts).sum(axis=-1).mean()), first_wait)


def _typical_values(model: Model) -> dict[str, float]:
    values = {}
    for source in model.noise:
        if isinstance(source, Static):
            values[source.parameter] = float(source.quantile(np.array([0.5]))[0])
        elif isinstance(source, Series):
            values[source.parameter] = float(source.values.mean())
    return values


def _nearest_counts(equations: RateEquations, target: Floats) -> Floats | None:
    """Counts near `target` that differ from the initial state by whole reactions, run either way."""
    moves = equations.stoichiometry
    counts = equations.initial + moves @ np.linalg.lstsq(moves, target - equations.initial)[0].round()
    moves = np.concatenate([moves, -moves], axis=1).T

    def badness(states: Floats) -> Floats:
        return np.asarray(((states - target) ** 2 + 1e6 * np.minimum(states, 0) ** 2).sum(axis=-1))

    for _ in range(10 * len(moves)):
        best = counts + moves[badness(counts + moves).argmin()]
        if badness(best) >= badness(counts):
            break
        counts = best
    return counts if counts.min() >= 0 else None
