"""One condition's steady state, solved again and again as its parameters move."""

import itertools
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from cellnoise.kinetics.first_order import Unsolvable
from cellnoise.kinetics.noise_axes import Axis, averaging_rule, axes_of, parameters_at
from cellnoise.model import LogNormalOU, Model, Static
from cellnoise.model.expressions import Expression, Name
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError, ModelError, listing
from cellnoise.stationary.exact import MasterEquation, Solution, Survey, TooLarge, surveys
from cellnoise.stationary.exact.division import values_in
from cellnoise.stationary.exact.master import chain_of

_TOLERANCE = 1e-8
_ROAM = 4.0  # the factor by which parameters may move before the states are chosen afresh
_GROWTH, _SMALL = 20, 5000  # a trial may need this many times the states of the last, or this many
_FIRST_STEP, _REACH = 0.75, 4.5  # of the grid of environments, in standard deviations
_MOST_ENVIRONMENTS = 700
_REMEMBERED = 4
_PROBES = 400
_LENDABLE = 1000  # states; in a larger set, those that the borrower does not need would slow it

Node = tuple[float, ...]


def noise_parameters(model: Model) -> dict[str, float]:
    """The CV of each log-normal source, under the name of its first parameter, as in "v0.cv"."""
    for source in model.noise:
        if not (isinstance(source, Static) or (isinstance(source, LogNormalOU) and source.tau == math.inf)):
            raise ModelError(
                f"a fit cannot describe noise on {listing(source.parameters)} that changes in time; give it "
                "tau=inf, so that each cell keeps one value, or put the noise in a readout"
            )
    return {f"{s.parameters[0]}.cv": s.cv for s in model.noise if isinstance(s, LogNormalOU)}


def with_values(model: Model, values: Mapping[str, float]) -> Model:
    """The model with those of `values` that are its own and differ."""
    model = model.with_parameters({n: values[n] for n, old in model.parameters.items() if values[n] != old})
    sources = [
        LogNormalOU(*s.parameters, cv=values[f"{s.parameters[0]}.cv"], tau=s.tau, correlation=s.correlation)
        if isinstance(s, LogNormalOU)
        else s
        for s in model.noise
    ]
    return model.without_noise().with_noise(sources) if sources else model


class _Environment:
    """The equation for cells with one value of each varying parameter.

    It seeks fixed points only when given a survey or moved far, since that costs as much as many solves.
    """

    def __init__(self, sampling: str | None, max_states: int) -> None:
        self._sampling, self._max_states = sampling, max_states
        self._equation: MasterEquation | None = None
        self._origin: Model | None = None
        self.size = 0

    def solve(
        self, model: Model, survey: Survey | None, lenders: list[MasterEquation], *, climbing: bool
    ) -> Solution:
        """A first solve starts from the states of the equation in `lenders`, and takes its place there."""
        equation, is_first = self._equation, not self.size
        if is_first and survey and lenders:
            equation = lenders[0].fork()
        elif not (equation and self._origin) or _is_far(self._origin, model, by_rates=climbing):
            limit = min(self._max_states, _SMALL + _GROWTH * (self.size or self._max_states))
            equation = MasterEquation(model, sampling=self._sampling, tolerance=_TOLERANCE, max_states=limit)
        try:
            solution = equation.follow(model, survey)
        except TooLarge as error:
            self._equation = None if equation is self._equation else self._equation
            error.problem = error.problem.replace(
                "simulate the model instead", "start from smaller counts, or raise max_states"
            )
            raise
        if equation is not self._equation or (survey and climbing):
            self._equation, self._origin = equation, model
        self.size = len(solution.states)
        if is_first:
            lenders[:] = [equation.fork()] if self.size <= min(_LENDABLE, self._max_states / 10) else []
        return solution


class Marginal:
    """The distribution of one whole-numbered formula, across a model's states and static environments."""

    def __init__(self, model: Model, formula: Expression, sampling: str | None, max_states: int) -> None:
        self._model, self._formula, self._settings = model, formula, (sampling, max_states)
        self._names = [*model.parameters, *noise_parameters(model)]
        self._step, self.searches_always, self.solves = _FIRST_STEP, False, 0
        self.forget()

    @property
    def care(self) -> tuple[float, bool]:
        """The settings that `confirm` may tighten."""
        return self._step, self.searches_always

    def forget(self, *, climbing: bool = False) -> None:
        """Drop the states, before a jump. A climb may search for modes less often, until `confirm`."""
        self._environments: dict[Node, _Environment] = {}
        self._known: dict[tuple[float, ...], Floats] = {}
        self._surveys: dict[Model, Survey] = {}
        self._lenders: list[MasterEquation] = []
        self._climbing = climbing and not self.searches_always

    def __call__(self, values: Mapping[str, float]) -> Floats:
        """The probability of 0, 1, 2 and so on."""
        key = tuple(values[name] for name in self._names)
        found = self._known.pop(key, None)
        self._known[key] = found = self._solved(values, self.searches_always) if found is None else found
        if len(self._known) > _REMEMBERED + len(key):
            del self._known[next(iter(self._known))]
        return found

    def confirm(self, values: Mapping[str, float], tolerance: float) -> bool:
        """Whether a search for modes and a finer grid change nothing. What does change it is kept up."""
        before, searched = self(values), self._solved(values, True)
        self._climbing = False
        if _distance(before, searched) > tolerance:
            self.searches_always = True
        elif not self._model.noise:
            return True
        else:
            self._step /= 2
            if _distance(searched, self._solved(values, False)) <= tolerance:
                self._step *= 2
                return True
        self._known.clear()
        return False

    @staticmethod
    def survey_together(trials: Iterable[tuple["Marginal", Mapping[str, float]]]) -> None:
        """Seek in one search the fixed points for each marginal's next solve. They must share a model."""
        lenders: list[MasterEquation] = []
        with suppress(CellNoiseError):  # the solve meets it again, and can name the sample
            cells = [
                (marginal, cell)
                for marginal, values in trials
                for _, _, cell in marginal._cells(with_values(marginal._model, values))
            ]
            for (marginal, cell), survey in zip(cells, surveys([cell for _, cell in cells]), strict=True):
                marginal._surveys[cell], marginal._lenders = survey, lenders

    def _solved(self, values: Mapping[str, float], search: bool) -> Floats:
        cells = self._cells(with_values(self._model, values))
        ready, self._surveys = self._surveys, {}
        missing = [
            cell
            for node, _, cell in cells
            if (search or node not in self._environments) and cell not in ready
        ]
        ready |= zip(missing, surveys(missing), strict=True) if missing else ()
        total: Any = np.zeros(1)
        for node, weight, cell in cells:
            environment = self._environments.setdefault(node, _Environment(*self._settings))
            size = environment.size
            solution = environment.solve(
                cell, ready.get(cell) if ready else None, self._lenders, climbing=self._climbing
            )
            self.solves += 1
            if environment.size != size:  # differences between two sets of states are no derivatives
                self._known.clear()
            part = weight * np.bincount(self._counts(cell, solution), solution.probabilities, len(total))
            part[: len(total)] += total
            total = part
        return np.asarray(total)

    def _counts(self, model: Model, solution: Solution) -> Any:
        if isinstance(self._formula, Name) and self._formula.name in solution.species:
            return solution.states[:, solution.species.index(self._formula.name)]
        values = evaluate(self._formula, values_in(model, solution.states)) + np.zeros(len(solution.states))
        if not (0 <= values.min() <= values.max() < 1e7 and np.array_equal(values, np.rint(values))):
            raise CellNoiseError(f"{self._formula} is not always a count; name a species, or a sum of them")
        return values.astype(np.int64)

    def _cells(self, model: Model) -> list[tuple[Node, float, Model]]:
        """Each environment's place, its weight, and the model of its cells."""
        if not model.noise:
            return [((), 1.0, model)]
        axes, plain = axes_of(model), model.without_noise().with_initial(model.initial)
        rules = [self._rule(axis) for axis in axes]
        if math.prod(map(len, rules)) > _MOST_ENVIRONMENTS:
            raise ModelError(
                f"the noise on {listing(model.fluctuating)} needs more than {_MOST_ENVIRONMENTS} solves for "
                "each trial; vary fewer parameters, or put the noise in a readout"
            )
        cells = []
        for picks in itertools.product(*rules):
            node = tuple(z for z, _ in picks)
            values = parameters_at(model, axes, [np.array([z]) for z in node])
            cell = plain.with_parameters({name: float(np.ravel(v)[0]) for name, v in values.items()})
            cells.append((node, math.prod(weight for _, weight in picks), cell))
        return cells

    def _rule(self, axis: Axis) -> list[tuple[float, float]]:
        even_nodes = np.linspace(-_REACH, _REACH, round(2 * _REACH / self._step) + 1)
        try:
            nodes, weights = averaging_rule(axis, even_nodes)
        except Unsolvable as error:
            raise ModelError(f"{error}; give it a continuous one") from None
        return list(zip(nodes.tolist(), weights.tolist(), strict=True))


def _is_far(old: Model, new: Model, *, by_rates: bool) -> bool:
    """Whether a parameter has moved far. With `by_rates`, some rate must have too, at some scale."""
    pairs = zip(map(abs, old.parameters.values()), map(abs, new.parameters.values()), strict=True)
    if not any(a > _ROAM * b or b > _ROAM * a for a, b in pairs):
        return False
    if not by_rates or old.division:
        return True
    before, after = (np.abs(chain_of(model).rates(_probes(len(old.species)))) for model in (old, new))
    return bool(((before > _ROAM * after) | (after > _ROAM * before)).any())


@cache
def _probes(species: int) -> Integers:
    """States at all scales, at which to compare two models' rates."""
    rng = np.random.default_rng(0)
    powers = rng.uniform(0, 7, (_PROBES, 1)) * rng.random((_PROBES, species))
    return np.asarray(10**powers - 0.5).astype(np.int64)


def _distance(one: Floats, other: Floats) -> float:
    """In total variation."""
    return float(np.abs(np.polynomial.polynomial.polysub(one, other)).sum() / 2)
