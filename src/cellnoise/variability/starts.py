"""What the rate equations foretell: where cells might get stuck, and how slowly they relax."""

import math
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.fixed_points import FixedPoint, find_fixed_points
from cellnoise.kinetics.rates import RateEquations
from cellnoise.model import LogNormalOU, Model, Series, Static
from cellnoise.model.expressions import TIME, Name, call
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError

_MOST_SPECIES = 200  # past this the search for fixed points costs more than it saves
_MOST_MOLECULES = 1e9
_MOST_STARTS = 16  # so that each gets several pairs
_RARE, _RARER = 1e-6, 1e-12  # shares of cells, far out in a static source's tails


class Outlook(NamedTuple):
    stable_states: list[Floats]  # whole counts, with the initial state's conserved totals
    relaxation_time: float | None  # the slowest, where the rate equations tell the whole story
    pace: float  # reactions in unit time at the stable states, where that time is known; else 0
    first_wait: float  # the mean time to a cell's first reaction


def outlook(model: Model, species: str) -> Outlook:
    """Refuses a species whose variance, over a static source, does not exist."""
    typical = _typical_values(model)
    equations, stable = _stable_points(model, typical)
    start = {**model.parameters, **typical, **model.initial, TIME.name: 0.0}
    total = sum(float(evaluate(propensity, start)) for propensity in model.propensities)
    first_wait = 1 / total if 0 < total < math.inf else 1.0

    stable = [point for point in stable if max(point.state.values(), default=0) < _MOST_MOLECULES]
    targets = list(stable)
    for unusual in _unusual_values(model):  # the network may be a switch in only some environments
        if len(points := _stable_points(model, typical | unusual)[1]) > max(len(stable), 1):
            targets += points
    nearest = (_nearest_counts(equations, _amounts(point)) for point in targets[:_MOST_STARTS])
    states = [state for state in nearest if state is not None]

    decays = [-float(value.real) for point in stable for value in point.eigenvalues]
    if not decays or model.events or any(TIME.name in law.names for law in model.laws):
        return Outlook(states, None, 0.0, first_wait)
    for source in model.noise:
        if isinstance(source, Static) and source.never_negative:
            _refuse_endless_variance(model, species, source)
    pace = equations.rates([_amounts(point) for point in stable]).sum(axis=-1).mean()
    return Outlook(states, 1 / min(decays), float(pace), first_wait)


def _amounts(point: FixedPoint) -> Floats:
    return np.array(list(point.state.values()))


def _stable_points(model: Model, values: dict[str, float]) -> tuple[RateEquations, list[FixedPoint]]:
    """With some parameters held at `values`, and division taken as steady dilution."""
    held = model.without_noise().with_initial(model.initial).with_parameters({**model.parameters, **values})
    dilution = []
    if (division := model.division) and division.period:
        rate = call("/", math.log(2), model.expand(division.period))
        dilution = [(call("*", rate, Name(name)), {name: -1}) for name in division.partition]
    equations = RateEquations(held, taper=True, extra=dilution)
    points = find_fixed_points(equations) if len(model.species) - len(model.boundary) <= _MOST_SPECIES else []
    return equations, [point for point in points if point.stable]


def _refuse_endless_variance(model: Model, species: str, source: Static) -> None:
    """If a variance exists, the share p of cells furthest out adds p·level², which must shrink with p."""
    reporter, shares = model.expand(Name(species)), np.array([_RARE, _RARER])
    for tail in (shares, 1 - shares):
        parts = []
        for share, value in zip(shares, source.quantile(tail).tolist(), strict=True):
            values = {**model.parameters, **_typical_values(model), source.parameter: value, TIME.name: 0.0}
            points = _stable_points(model, {name: values[name] for name in model.fluctuating})[1]
            levels = [evaluate(reporter, {**values, **model.initial, **point.state}) for point in points]
            parts.append(share * max((float(level) ** 2 for level in levels), default=0.0))
        if parts[1] > parts[0] / 2 > 0:
            raise ConvergenceError(
                f"the variance of {species} does not exist, or lies in cells too rare to sample: it soars as "
                f"{source.parameter} nears {value:.3g}. There is no figure to give; use a distribution that "
                "keeps away from such values"
            )


def _unusual_values(model: Model) -> list[dict[str, float]]:
    """Each random source in turn, about two standard deviations to either side."""
    values: list[dict[str, float]] = []
    for source in model.noise:
        if isinstance(source, Static):
            values += [{source.parameter: v} for v in source.quantile(np.array([0.025, 0.975])).tolist()]
        elif isinstance(source, LogNormalOU):
            factors = [math.exp(source.sigma * (z - source.sigma / 2)) for z in (-2, 2)]
            values += [{name: f * model.parameters[name] for name in source.parameters} for f in factors]
    return values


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
