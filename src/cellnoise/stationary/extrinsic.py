"""Extrinsic noise in the master equation.

A source that never changes is integrated out: P(x) = ∫ P(x; k) Q(k) dk. Each is written as a function of a
standard normal z, where the trapezoid rule converges exponentially, and halving its step reuses every node.

A coloured source becomes a species: z walks on a grid of step h, at rates that give it the Gaussian weights
exactly and the Ornstein-Uhlenbeck dynamics up to even powers of h. Solutions on finer and finer grids are
extrapolated to h = 0.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.kinetics.grid import Axis, axes_of, is_discrete, parameters_at, rule
from cellnoise.model import LogNormalOU, Model, Static
from cellnoise.model.transforms import unused_name
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, located
from cellnoise.stationary import rows
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.exact import MasterEquation, TooLarge, Unsupported

_WORK_OF_A_SOLVE = 1000  # beside its states, in states
_NEGLIGIBLE = 1e-6  # the share of cells that may be left out, and counted as error, if they cannot be solved
_GOOD_ENOUGH = 1e-3  # once the work is spent; sampling would do no better
_WALK_TOLERANCE = 1e-5
_WALK_REACH = 6.0  # standard deviations
_WALK_STEPS = (8, 12, 16, 24, 32, 48)  # to either side


class Limits(NamedTuple):
    tolerance: float
    max_states: int | None
    work: float  # states solved for, in all


class Table(NamedTuple):
    states: Integers
    probabilities: Floats
    error: float


def solve_exactly(model: Model, species: Sequence[str], sampling: str | None, limits: Limits) -> Distribution:
    """The master equation's solution, over all environments."""
    try:
        axes = axes_of(model)
    except Unsolvable as error:
        raise Unsupported(str(error)) from None
    if both := sorted(model.assigned.intersection(model.fluctuating)):
        raise Unsupported(f"{both[0]} both fluctuates and is set by an event or by division")
    solver = _Solver(model, species, sampling, limits)
    static, moving = ([axis for axis in axes if (axis.tau < math.inf) == moves] for moves in (False, True))
    table = (
        solver.extrapolated(static, moving)
        if moving
        else solver.averaged(solver.plain, static, limits.tolerance)
    )
    return Distribution(
        species, table.states, table.probabilities, method="direct", error=table.error, details=solver.details
    )


class _Solver:
    def __init__(self, model: Model, species: Sequence[str], sampling: str | None, limits: Limits) -> None:
        self.model, self.species, self.sampling, self.limits = model, species, sampling, limits
        # Starting values keep what their formulas gave, as in a simulated cell.
        self.plain = model.without_noise().with_initial(model.initial).with_parameters(model.parameters)
        self.details: dict[str, Any] = {}
        self.work, self.solves = 0.0, 0

    def extrapolated(self, static: list[Axis], moving: list[Axis]) -> Table:
        tolerance = max(self.limits.tolerance, _WALK_TOLERANCE)
        tables: list[Table] = []
        best, growth, cost = None, [], 0.0
        for steps in _WALK_STEPS:
            if tables and self.work + cost * 1.5 ** (2 * len(moving)) > self.limits.work:
                break
            before = self.work
            try:
                tables.append(self.averaged(with_walks(self.plain, moving, steps), static, tolerance / 100))
            except TooLarge:
                break
            cost = self.work - before
            growth.append(self.details.get("growth_rate"))
            if len(tables) > 1:
                squares = 1 / np.array(_WALK_STEPS[: len(tables)]) ** 2
                factors = _towards_zero(squares)
                best, without_first = (
                    _combined(tables, factors),
                    _combined(tables[1:], _towards_zero(squares[1:])),
                )
                best = best._replace(error=best.error + _distance(best, without_first))
                self.details["environment_states"] = (2 * steps + 1) ** len(moving)
                if best.error < tolerance:
                    break
        if best is None or best.error > _GOOD_ENOUGH:
            raise TooLarge("the model has too many states once its fluctuating environment is added to them")
        if growth[-1] is not None:
            self.details["growth_rate"] = float(factors @ growth)
        below_zero = -float(np.minimum(best.probabilities, 0).sum())
        return Table(best.states, np.maximum(best.probabilities, 0), best.error + below_zero)

    def averaged(self, model: Model, axes: list[Axis], tolerance: float) -> Table:
        options = {} if self.limits.max_states is None else {"max_states": self.limits.max_states}
        equation = MasterEquation(model, sampling=self.sampling, tolerance=tolerance, **options)
        if not axes:
            return self._solved(equation, None)
        from scipy.special import ndtri

        reach = -float(ndtri(tolerance / 20 / len(axes)))
        is_finite = all(isinstance(axis.source, Static) and is_discrete(axis.source) for axis in axes)
        known: dict[tuple[float, ...], Table | None] = {}
        best, begun = None, self.work
        for halvings in itertools.count():
            nodes, weights = _nodes(axes, 0.5**halvings, reach)
            fresh = [(z, weight) for z, weight in zip(nodes, weights, strict=True) if z not in known]
            for done, (z, weight) in enumerate(fresh):
                each = (self.work - begun) / len(known) if known else 0
                if self.work + each * (len(fresh) - done) > self.limits.work:
                    if best is None or best.error > _GOOD_ENOUGH:
                        raise TooLarge("the model has too many states to solve in every environment")
                    return best
                progress.report("Solving in each environment", done / len(fresh))
                known[z] = self._at(equation, axes, z, weight * 2 ** (halvings * len(axes)))
            solved = [
                (table, weight) for z, weight in zip(nodes, weights, strict=True) if (table := known[z])
            ]
            latest = _combined([table for table, _ in solved], np.array([weight for _, weight in solved]))
            left_out = abs(1 - float(latest.probabilities.sum())) if halvings or is_finite else 0.0
            change = 0.0 if is_finite else _distance(latest, best) if best else 1.0
            best = latest._replace(error=latest.error + left_out + change)
            self.details["environments"] = len(solved)
            if change <= max(tolerance, latest.error + left_out):
                break
        assert best is not None
        return best

    def _at(
        self, equation: MasterEquation, axes: list[Axis], z: tuple[float, ...], density: float
    ) -> Table | None:
        values = parameters_at(self.model, axes, [np.array([value]) for value in z])
        names = {name for axis in axes for name in axis.source.parameters}
        parameters = {name: float(np.ravel(values[name])[0]) for name in sorted(names)}
        try:
            with located(
                "where " + " and ".join(f"{name} = {value:.4g}" for name, value in parameters.items())
            ):
                return self._solved(equation, parameters)
        except CellNoiseError:
            if density > _NEGLIGIBLE:
                raise
            self.work += self.limits.work / 10
            return None

    def _solved(self, equation: MasterEquation, parameters: dict[str, float] | None) -> Table:
        solution = equation.solve(parameters)
        self.work += len(solution.states) + _WORK_OF_A_SOLVE
        self.details["solver"] = solution.solver
        if self.sampling == "population" and solution.growth_rate is not None:
            self.details["growth_rate"] = float(solution.growth_rate)
        columns = dict(zip(solution.species, solution.states.T, strict=True))
        count = len(solution.states)
        states = [columns[n] if n in columns else np.full(count, self.model.initial[n]) for n in self.species]
        if len(columns) == len(self.species):
            return Table(np.column_stack(states), solution.probabilities, solution.error)
        return Table(*rows.merged(np.column_stack(states), solution.probabilities), solution.error)


def with_walks(model: Model, axes: Sequence[Axis], steps: int) -> Model:
    """The model with a species for each axis, which counts from 0 to 2·steps across the Gaussian."""
    h, arguments = _WALK_REACH / steps, model.arguments()
    reactions, exponents = list(model.reactions), dict[str, str]()
    for number, (source, shares, tau) in enumerate(axes, 1):
        assert isinstance(source, LogNormalOU)
        walker = unused_name(model, f"environment{number}")
        z, pace = f"({h!r}*({walker} - {steps}))", math.exp(-(h**2) / 4) / (tau * h**2)
        arguments["initial"][walker] = steps
        arguments["reactions"] = reactions = [
            *reactions,
            f"-> {walker}; piecewise({pace!r}*exp({-h / 2!r}*{z}), {walker} < {2 * steps}, 0)",
            f"{walker} -> ; {pace!r}*exp({h / 2!r}*{z})",
        ]
        for name, share in zip(source.parameters, shares.tolist(), strict=True):
            exponents[name] = f"{exponents.get(name, -(source.sigma**2) / 2)} + {source.sigma * share!r}*{z}"
    for name, exponent in exponents.items():
        arguments["rules"][name] = f"{arguments['parameters'].pop(name)!r}*exp({exponent})"
    return Model(**arguments)


def _nodes(axes: list[Axis], step: float, reach: float) -> tuple[list[tuple[float, ...]], Floats]:
    """Nodes and weights, from the centre outwards along each axis, since each solve starts from the last."""
    rules = []
    for axis in axes:
        if isinstance(axis.source, Static) and is_discrete(axis.source):
            try:
                z, roots = rule(axis, 0)
            except Unsolvable as error:
                raise TooLarge(str(error)) from None
            rules.append((z, roots**2))
        else:
            outwards = step * np.arange(1, math.ceil(reach / step) + 1)
            z = np.concatenate([[0.0], -outwards, outwards])
            rules.append((z, step * np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)))
    if math.prod(len(z) for z, _ in rules) > 10**6:
        raise TooLarge("the model has too many sources of noise to solve in every environment")
    points = np.stack(np.meshgrid(*(z for z, _ in rules), indexing="ij"), axis=-1).reshape(-1, len(axes))
    weights = np.prod(np.meshgrid(*(w for _, w in rules), indexing="ij"), axis=0).ravel()
    kept = weights > weights.max() * math.exp(
        -((reach + 0.5) ** 2) / 2
    )  # a box's corners hold next to nothing
    return [tuple(point) for point in points[kept].tolist()], weights[kept]


def _towards_zero(points: Floats) -> Floats:
    """The weights that give the value at 0 of a polynomial through values at these points."""
    return np.array([math.prod(b / (b - a) for b in points if b != a) for a in points], dtype=float)


def _combined(tables: Sequence[Table], factors: Floats) -> Table:
    states = np.concatenate([table.states for table in tables])
    parts = [factor * table.probabilities for table, factor in zip(tables, factors, strict=True)]
    error = float(abs(factors) @ [table.error for table in tables])
    return Table(*rows.merged(states, np.concatenate(parts)), error)


def _distance(one: Table, other: Table) -> float:
    """In total variation."""
    return float(abs(_combined([one, other], np.array([1.0, -1.0])).probabilities).sum() / 2)
