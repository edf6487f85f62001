"""What the rate equations foretell: where cells might get stuck, and how slowly they relax."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.conservation import conservation
from cellnoise.kinetics.dilution import MEAN_LOSS, dilution
from cellnoise.kinetics.fixed_points import FixedPoint, find_fixed_points
from cellnoise.kinetics.orbits import states_on_cycles
from cellnoise.kinetics.rates import RateEquations
from cellnoise.model import LogNormalOU, Model, Series, Static
from cellnoise.model.expressions import TIME, Name
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ConvergenceError

_MOST_SPECIES = 200  # past this the search for fixed points costs more than it saves
_MOST_MOLECULES = 1e9
_MOST_STARTS = 16  # so that each gets several pairs
_MOST_THRESHOLDS = 4
_TAILS = np.array([1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-12])  # shares of cells, to one side
_NEGLIGIBLE = 0.01  # of the largest part that any tail adds to the variance


class Threshold(NamedTuple):
    """The plane through a saddle that parts the cells which fall back from those which go on."""

    saddle: Floats
    normal: Floats
    growth: float  # the rate at which a distance from it grows


class Outlook(NamedTuple):
    stable_states: list[Floats]  # whole counts in each mode, with the initial state's conserved totals
    relaxation_time: float | None  # the slowest, where the rate equations tell the whole story
    pace: float  # reactions in unit time at the stable states, where that time is known; else 0
    first_wait: float  # the mean time to a cell's first reaction
    rare_relaxation_time: float = 0.0  # the slowest in rare, lasting environments that add to the variance
    traps: tuple[Floats, ...] = ()  # unstable states that cells can enter but never leave, such as extinction
    thresholds: tuple[Threshold, ...] = ()  # where the relaxation time is known
    has_cycle: bool = False  # among the stable states


def outlook(model: Model, species: str | None = None) -> Outlook:
    """Given a species, it refuses one whose variance does not exist. Given none, it looks for traps."""
    typical = _typical_values(model)
    equations, found = _points(model, typical)
    stable = [point for point in found if point.stable]
    start = {**model.parameters, **typical, **model.initial, TIME.name: 0.0}
    total = sum(float(evaluate(propensity, start)) for propensity in model.propensities)
    first_wait = 1 / total if 0 < total < math.inf else 1.0

    stable = [point for point in stable if max(point.state.values(), default=0) < _MOST_MOLECULES]
    cycles = states_on_cycles(equations, found)
    targets = [point.amounts for point in stable] + cycles
    for unusual in _unusual_values(model):  # the network may be a switch in only some environments
        if len(points := _stable_points(model, typical | unusual)) > max(len(stable), 1):
            targets += [point.amounts for point in points]
    nearest = (nearest_counts(equations, target) for target in targets[:_MOST_STARTS])
    states = [state for state in nearest if state is not None]
    traps = () if species else tuple(_traps(model, equations, found, start))

    decays = [-float(value.real) for point in stable for value in point.eigenvalues]
    if not decays or model.events or any(TIME.name in law.names for law in model.laws):
        return Outlook(states, None, 0.0, first_wait, traps=traps, has_cycle=bool(cycles))
    relaxation_time, rare = 1 / min(decays), 0.0
    for source in model.noise:
        if species is None:
            break
        if isinstance(source, Static) and source.never_negative:
            rare = max(rare, _relaxation_in_tails(model, species, source))
        elif isinstance(source, LogNormalOU) and source.tau > 10 * relaxation_time:
            rare = max(rare, min(_relaxation_in_tails(model, species, source), source.tau / 3))
    pace = equations.rates([point.amounts for point in stable]).sum(axis=-1).mean()
    thresholds = tuple(islice(_thresholds(equations, found), _MOST_THRESHOLDS))
    return Outlook(states, relaxation_time, float(pace), first_wait, rare, traps, thresholds, bool(cycles))


def rare_relaxation_time(model: Model, species: Sequence[str]) -> float:
    """Refuses as `outlook` does. The first and the last species stand for all, since each look is dear."""
    names = sorted({species[0], species[-1]}) if model.noise else []
    return max((outlook(model, name).rare_relaxation_time for name in names), default=0.0)


def _thresholds(equations: RateEquations, points: list[FixedPoint]) -> Iterator[Threshold]:
    for point in points:
        if np.count_nonzero(np.real(point.eigenvalues) > 0) == 1:
            jacobian = np.nan_to_num(equations.jacobian(point.amounts), posinf=0, neginf=0)
            growths, normals = np.linalg.eig(jacobian.T)
            leading = growths.real.argmax()
            yield Threshold(point.amounts, normals[:, leading].real, float(growths[leading].real))


def _traps(
    model: Model, equations: RateEquations, points: list[FixedPoint], values: dict[str, float]
) -> Iterator[Floats]:
    """The fixed points that are not stable, but lack a species whose last molecule a reaction can remove."""
    for point in [point for point in points if not point.stable][:_MOST_STARTS]:
        counts = nearest_counts(equations, point.amounts)
        if counts is None:
            continue
        state = dict(zip(model.species, counts.tolist(), strict=True))
        gone = {name for name in state if state[name] == 0 and point[name] < 1e-9}
        for propensity, change in zip(model.propensities, model.changes, strict=True):
            before = state | {name: state[name] - by for name, by in change.items()}
            if (
                gone & change.keys()
                and min(before.values()) >= 0
                and evaluate(propensity, values | before) > 0
            ):
                yield counts
                break


def _stable_points(model: Model, values: dict[str, float]) -> list[FixedPoint]:
    return [point for point in _points(model, values)[1] if point.stable]


def _points(model: Model, values: dict[str, float]) -> tuple[RateEquations, list[FixedPoint]]:
    """With some parameters held at `values`."""
    held = model.without_noise().with_initial(model.initial).with_parameters({**model.parameters, **values})
    equations = diluted_equations(held)
    points = find_fixed_points(equations) if len(model.species) - len(model.boundary) <= _MOST_SPECIES else []
    return equations, points


def diluted_equations(model: Model) -> RateEquations:
    """The rate equations, with division taken as steady dilution.

    A reset within a conserved pool is left out, so that states near a fixed point keep the pool's total.
    """
    flows = dilution(model, MEAN_LOSS)
    if model.division and model.division.reset:
        pooled = np.array(model.species)[conservation(model.species, model.changes).laws.any(axis=0)]
        kept = set(pooled.tolist()).difference(model.division.partition)
        flows = [(law, change) for law, change in flows if kept.isdisjoint(change)]
    return RateEquations(model, taper=True, extra=flows)


def _relaxation_in_tails(model: Model, species: str, source: Static | LogNormalOU) -> float:
    """The share p of cells furthest out adds about p·(level − median)² to the variance.

    That must shrink with p, or there is no variance; and wherever it counts, the cells need time to settle.
    """
    reporter, typical = model.expand(Name(species)), _typical_values(model)

    def level_and_time(probability: float) -> tuple[float, float]:
        values = typical | _values_at(model, source, probability)
        points = _stable_points(model, values)
        known = {**model.parameters, **model.initial, **values, TIME.name: 0.0}
        levels = [float(evaluate(reporter, {**known, **point.state})) for point in points]
        times = [-1 / float(value.real) for point in points for value in point.eigenvalues]
        return max(levels, default=math.nan), max(times, default=0.0)

    found = np.array([[level_and_time(p) for p in side] for side in (_TAILS, 1 - _TAILS)])
    median = level_and_time(0.5)[0]
    parts = np.nan_to_num(_TAILS * (found[..., 0] - median) ** 2)
    rounding = (1e-6 * np.nan_to_num(median)) ** 2
    counts = parts > max(_NEGLIGIBLE * parts.max(), rounding)
    if (counts[:, -1] & (parts[:, -1] > parts[:, -4] / 2)).any():
        raise ConvergenceError(
            f"the variance of {species} does not exist, or lies in cells too rare to sample: it soars at "
            f"extreme values of {source.parameters[0]}. There is no figure to give; use a distribution that "
            "keeps away from such values"
        )
    return float(found[..., 1][counts].max(initial=0.0))


def _values_at(model: Model, source: Static | LogNormalOU, probability: float) -> dict[str, float]:
    """The source's parameters at one quantile."""
    if isinstance(source, Static):
        return {source.parameter: float(source.quantile(np.array([probability]))[0])}
    factor = math.exp(source.sigma * (NormalDist().inv_cdf(probability) - source.sigma / 2))
    return {name: factor * model.parameters[name] for name in source.parameters}


def _unusual_values(model: Model) -> list[dict[str, float]]:
    """Each random source in turn, about two standard deviations to either side."""
    random = [source for source in model.noise if not isinstance(source, Series)]
    return [_values_at(model, source, probability) for source in random for probability in (0.025, 0.975)]


def _typical_values(model: Model) -> dict[str, float]:
    values = {}
    for source in model.noise:
        if isinstance(source, Static):
            values[source.parameter] = float(source.quantile(np.array([0.5]))[0])
        elif isinstance(source, Series):
            values[source.parameter] = float(source.values.mean())
    return values


def nearest_counts(equations: RateEquations, target: Floats) -> Floats | None:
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
