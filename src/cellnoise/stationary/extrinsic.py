"""The master equation solved over all environments, on finer and finer grids until the answer settles."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.kinetics.noise_axes import Axis, axes_of, is_discrete, parameters_at
from cellnoise.kinetics.starts import rare_relaxation_time
from cellnoise.model import Model, Static
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, ConvergenceError, ModelError, listing, located
from cellnoise.stationary import rows
from cellnoise.stationary.distribution import Distribution
from cellnoise.stationary.exact import MAX_STATES, MasterEquation, TooLarge, Unsupported
from cellnoise.stationary.extrinsic_grids import Node, quadrature, towards_zero, with_walks

_WORK_OF_A_SOLVE, _WORK_OF_A_WIDE_STATE, _WORK_OF_DIVISION = 1000, 7, 5
_MOST_IN_THE_TAIL = 0.05  # of a variance, in the rarest environments that were solved
_NEGLIGIBLE = 1e-6  # the share of cells that may be left out, and counted as error, if they cannot be solved
_GOOD_ENOUGH = 1e-3  # once the work is spent; sampling would do no better
_PLUNGE = 100  # a change that falls by the square of this overstates the error by at least this
_WALK_TOLERANCE = 1e-5
_WALK_STEPS = (8, 12, 16, 24, 32, 48)  # to either side
_NODES_OF_A_SOURCE = 45  # the fewest that a static source takes
_TOO_MANY = "the model has too many states to solve in every environment"


class Limits(NamedTuple):
    tolerance: float
    max_states: int | None
    work: float  # over all environments, in the unit of `_work`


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
    if axes:
        solver.check_affordable(len(static), len(moving))
    if any(isinstance(axis.source, Static) for axis in static):
        rare_relaxation_time(model, species)  # refuses at once most variances that do not exist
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
        self.work = self.states = self.width = 0.0  # the work so far, and the size of the latest solve

    def check_affordable(self, static: int, moving: int) -> None:
        """Foretell the least work from one solve in the median environment, held to a few states."""
        solves, grid = _NODES_OF_A_SOURCE**static * (3 if moving else 1), (2 * _WALK_STEPS[1] + 1) ** moving
        most = int(self.limits.work / solves / grid)
        axes = axes_of(self.model)
        try:
            if most > _WORK_OF_A_SOLVE / grid:
                (typical,) = self._parameters(axes, [(0.0,) * len(axes)])
                self._solved(self._equation(self.plain, 1e-8, max(most, 1000)), typical)
        except Unsupported:
            raise
        except ModelError:
            return  # which may not hold where the environment moves, and is otherwise met again
        if most * grid <= _WORK_OF_A_SOLVE or solves * self._work(grid) > self.limits.work:
            raise TooLarge(_TOO_MANY)

    def extrapolated(self, static: list[Axis], moving: list[Axis]) -> Table:
        """From finer and finer walks of the moving sources, to a step of zero."""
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
                factors = towards_zero(squares)
                best = _combined(tables, factors)
                without_first = _combined(tables[1:], towards_zero(squares[1:]))
                best = best._replace(error=best.error + _distance(best, without_first))
                self.details["environment_states"] = (2 * steps + 1) ** len(moving)
                if best.error < tolerance:
                    break
        if best is None or best.error > _GOOD_ENOUGH:
            raise TooLarge("the model has too many states once its fluctuating environment is added to them")
        if growth[-1] is not None:
            self.details["growth_rate"] = float(factors @ np.array(growth))
        below_zero = -float(np.minimum(best.probabilities, 0).sum())
        # The error is so far a difference between two extrapolations, and the other is not exact either.
        return Table(best.states, np.maximum(best.probabilities, 0), 2 * best.error + below_zero)

    def averaged(self, model: Model, axes: list[Axis], tolerance: float) -> Table:
        """Over the static sources, on a grid whose step is halved until the answer settles."""
        equation = self._equation(model, tolerance, self.limits.work / 5 if self.model.noise else MAX_STATES)
        if not axes:
            return self._solved(equation, None)
        from scipy.special import ndtri

        reach = -float(ndtri(tolerance / 20 / len(axes)))
        is_finite = all(isinstance(axis.source, Static) and is_discrete(axis.source) for axis in axes)
        known: dict[Node, Table | None] = {}  # None where a rare environment could not be solved
        best, begun, change = None, self.work, 1.0
        for halvings in itertools.count():
            nodes, weights = quadrature(axes, 0.5**halvings, reach)
            fresh = [(z, weight) for z, weight in zip(nodes, weights, strict=True) if z not in known]
            settings = self._parameters(axes, [z for z, _ in fresh])
            equation.expect(settings)
            for done, (z, weight) in enumerate(fresh):
                each = (self.work - begun) / len(known) if known else 0
                if self.work + each * (len(fresh) - done) > self.limits.work:
                    if best is None or best.error > _GOOD_ENOUGH:
                        raise TooLarge(_TOO_MANY)
                    return self._with_its_variance(best, known)
                progress.report("Solving in each environment", done / len(fresh))
                known[z] = self._unless_rare(equation, settings[done], weight * 2 ** (halvings * len(axes)))
            solved = [
                (table, weight) for z, weight in zip(nodes, weights, strict=True) if (table := known[z])
            ]
            latest = _combined([table for table, _ in solved], np.array([weight for _, weight in solved]))
            left_out = abs(1 - float(latest.probabilities.sum())) if halvings or is_finite else 0.0
            earlier, change = change, 0.0 if is_finite else _distance(latest, best) if best else 1.0
            best = latest._replace(error=latest.error + left_out + change)
            self.details["environments"] = len(solved)
            # A change is the error of the grid before. Where it has plunged, this grid's is far smaller.
            slack = _PLUNGE if halvings > 1 and change < earlier / _PLUNGE**2 else 1
            if change <= max(slack * tolerance, latest.error + left_out):
                break
        assert best is not None
        return best if is_finite else self._with_its_variance(best, known)

    def _with_its_variance(self, whole: Table, known: dict[Node, Table | None]) -> Table:
        """Rare environments hold little probability, but may hold most of a variance, or make it infinite."""
        depths = {z: sum(value**2 for value in z) / 2 for z in known}
        edge = min([max(depths.values()), *(depths[z] for z, table in known.items() if not table)])
        mean = whole.probabilities @ whole.states / whole.probabilities.sum()
        solved = {z: table for z, table in known.items() if table}
        parts = np.array(
            [math.exp(-depths[z]) * t.probabilities @ (t.states - mean) ** 2 for z, t in solved.items()]
        )
        is_rare = np.array([depths[z] > edge - 4 for z in solved])
        for name, rare, total in zip(
            self.species, parts[is_rare].sum(axis=0), parts.sum(axis=0), strict=True
        ):
            if rare > _MOST_IN_THE_TAIL * total > 1e-6:
                raise ConvergenceError(
                    f"the variance of {name} does not exist, or lies in cells too rare to follow: it soars "
                    f"at extreme values of {listing(self.model.fluctuating)}; use a distribution that keeps "
                    "away from such values"
                )
        return whole

    def _equation(self, model: Model, tolerance: float, most: float) -> MasterEquation:
        given = self.limits.max_states
        return MasterEquation(
            model,
            sampling=self.sampling,
            tolerance=tolerance,
            max_states=given or min(int(most), MAX_STATES),
            max_wide_states=max(given or 0, self.limits.work / _WORK_OF_A_WIDE_STATE),
        )

    def _work(self, grid: float = 1) -> float:
        """Of the latest solve, with `grid` states in place of each. In one dimension a state costs 1."""
        each = (1 + math.sqrt(self.width * grid)) * (_WORK_OF_DIVISION if self.model.division else 1) / 2
        return _WORK_OF_A_SOLVE + self.states * grid * each

    def _parameters(self, axes: list[Axis], nodes: list[Node]) -> list[dict[str, float]]:
        """The values at each node of the parameters that vary."""
        values = parameters_at(self.model, axes, list(np.reshape(nodes, (-1, len(axes))).T))
        names = [name for axis in axes for name in axis.source.parameters]
        return [{name: float(values[name][at]) for name in names} for at in range(len(nodes))]

    def _unless_rare(
        self, equation: MasterEquation, parameters: dict[str, float], density: float
    ) -> Table | None:
        """The solution in one environment, or None if that fails and the environment is negligible."""
        try:
            with located(
                "where " + " and ".join(f"{name} = {value:.4g}" for name, value in parameters.items())
            ):
                return self._solved(equation, parameters)
        except CellNoiseError:
            if density > _NEGLIGIBLE:
                raise
            self.work += self.limits.work / 50
            return None

    def _solved(self, equation: MasterEquation, parameters: dict[str, float] | None) -> Table:
        solution = equation.solve(parameters)
        self.states = len(solution.states)
        self.width = self.states / (1 + np.ptp(solution.states, axis=0).max())
        self.work += self._work()
        if solution.closed_classes > 1:
            raise ModelError(
                f"the model has {solution.closed_classes} closed classes, or sets of states that cells "
                "enter and never leave, so it has no single steady state; add reactions that lead back, or "
                "use simulate to see which one an initial state ends in"
            )
        self.details["solver"] = solution.solver
        if self.sampling == "population" and solution.growth_rate is not None:
            self.details["growth_rate"] = float(solution.growth_rate)
        columns = dict(zip(solution.species, solution.states.T, strict=True))
        count = len(solution.states)
        if solution.absorbed > 0.5 and not self.model.noise:
            end = listing(
                f"{name} = {columns[name][solution.probabilities.argmax()]}" for name in self.species
            )
            self.details["note"] = (
                f"Every cell ends in the absorbing state {end}, where no reaction can fire."
            )
        states = [columns[n] if n in columns else np.full(count, self.model.initial[n]) for n in self.species]
        if len(columns) == len(self.species):
            return Table(np.column_stack(states), solution.probabilities, solution.error)
        return Table(*rows.merged(np.column_stack(states), solution.probabilities), solution.error)


def _combined(tables: Sequence[Table], factors: Floats) -> Table:
    states = np.concatenate([table.states for table in tables])
    parts = [factor * table.probabilities for table, factor in zip(tables, factors, strict=True)]
    error = float(abs(factors) @ [table.error for table in tables])
    return Table(*rows.merged(states, np.concatenate(parts)), error)


def _distance(one: Table, other: Table) -> float:
    """In total variation."""
    return float(abs(_combined([one, other], np.array([1.0, -1.0])).probabilities).sum() / 2)
