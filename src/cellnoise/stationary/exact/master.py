"""A model's stationary master equation."""

import copy
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from cellnoise.model import Model
from cellnoise.model.expressions import TIME
from cellnoise.model.operators import evaluate, evaluator
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError, listing
from cellnoise.stationary.exact.chain import Chain, Solution, Unsupported
from cellnoise.stationary.exact.division import after_reset, values_in
from cellnoise.stationary.exact.seeds import Survey, refuse_runaway, seeded, surveys
from cellnoise.stationary.exact.solver import FEW, MAX_STATES, TOLERANCE, ChainSolver

_NEARBY = 0.05  # parameters must move by this share before fixed points are sought again
_NEARBY_IF_LINEAR = 0.5  # the same for first-order rates, which have one mode, on a small set of states
_AHEAD = 32  # expected solves whose fixed points are sought at once

_evaluator = lru_cache(maxsize=1024)(evaluator)


class MasterEquation:
    """The stationary distribution of a model without extrinsic noise, for one set of parameters or many.

    sampling: with division, "lineage" follows one daughter and "population" keeps both.
    tolerance: the probability that may be misplaced because states are left out.
    max_states, max_wide_states: as for `ChainSolver`.
    """

    def __init__(
        self,
        model: Model,
        *,
        sampling: str | None = None,
        tolerance: float = TOLERANCE,
        max_states: int = MAX_STATES,
        max_wide_states: float = math.inf,
    ) -> None:
        require_stationary(model)
        if sampling is not None:
            checks.choice("sampling", sampling, ("lineage", "population"))
        elif model.division:
            raise ModelError(
                "the model has division, so say which cells are counted: sampling='lineage' follows one "
                "daughter, and sampling='population' keeps both, as in a growing culture"
            )
        self.model, self.sampling = model, sampling
        self._solver = ChainSolver(
            tolerance=tolerance, max_states=max_states, max_wide_states=max_wide_states
        )
        self._searched: tuple[Model, Chain] | None = None
        self._is_linear, self._leeway = False, _NEARBY
        self._expected: list[Model] = []
        self._surveys: dict[Model, Survey] = {}

    def fork(self) -> "MasterEquation":
        """An equation that starts from this one's states, and then goes its own way."""
        other = copy.copy(self)
        other._solver, other._expected = self._solver.fork(), []
        return other

    def expect(self, settings: Iterable[Mapping[str, float]]) -> None:
        """Say which parameters `solve` will get, in order, so that their fixed points are sought together."""
        self._expected, last = [], self._searched[0] if self._searched else None
        for model in map(self.model.with_parameters, settings):
            if not last or not self._nearby(last, model):
                self._expected.append(last := model)

    def solve(self, parameters: Mapping[str, float] | None = None) -> Solution:
        """With some of the model's parameters replaced. Nearby values reuse the states and their order."""
        model = self.model.with_parameters(parameters) if parameters else self.model
        if self._searched and self._nearby(self._searched[0], model):
            return self.follow(model)
        if model not in self._surveys and model in self._expected:
            del self._expected[: self._expected.index(model)]
            self._surveys = dict(zip(ahead := self._expected[:_AHEAD], surveys(ahead), strict=True))
        return self.follow(model, self._surveys.get(model) or surveys([model])[0])

    def follow(self, model: Model, survey: Survey | None = None) -> Solution:
        """For a copy of the model with other values, whose modes are those of its `survey`.

        Without one the modes found last are kept, however far the parameters have moved. That is much
        quicker than `solve`, but the caller must check with a survey any result that matters.
        """
        chain = chain_of(model, population=self.sampling == "population")
        if self._searched and model.initial != self._searched[0].initial:  # conserved totals may differ
            self._solver.forget()
            self._searched = None
        if survey or not self._searched:
            survey = survey or surveys([model])[0]
            surveyed = seeded(chain, model, self._solver.max_states, survey)
            refuse_runaway(surveyed)
            self._searched, self._is_linear = (model, surveyed), survey.equations.first_order
        old = self._searched[1]
        solution = self._solver.solve(
            replace(chain, seeds=old.seeds, widths=old.widths, start=old.start, confined=old.confined)
        )
        self._leeway = _NEARBY_IF_LINEAR if self._is_linear and len(solution.states) <= FEW else _NEARBY
        return solution

    def _nearby(self, old: Model, new: Model) -> bool:
        pairs = zip(old.parameters.values(), new.parameters.values(), strict=True)
        return old.initial == new.initial and all(abs(a - b) <= self._leeway * abs(a) for a, b in pairs)


def require_stationary(model: Model) -> None:
    """Refuse a model whose rates depend on anything but its counts."""
    if not isinstance(model, Model):
        raise ModelError(f"expected a Model, got {type(model).__name__}; make one with example() or load()")
    division = model.division
    formulas = [*model.laws, *map(model.expand, division.formulas if division else ())]
    obstacles = {
        f"noise on {listing(model.fluctuating)}; use model.without_noise(), or simulate it": model.noise,
        "events; use model.replace(events=()), or simulate it": model.events,
        "a rate that depends on time; put a parameter in its place, or simulate it": any(
            TIME.name in formula.names for formula in formulas
        ),
        "division at a fixed period; give a division rate, or simulate it": division and division.period,
        "division that resets a parameter; make that a species, or simulate it": (
            model.assigned & model.parameters.keys()
        ),
    }
    for obstacle, present in obstacles.items():
        if present:
            raise Unsupported(f"the stationary master equation cannot describe a model with {obstacle}")


def chain_of(model: Model, *, population: bool = False) -> Chain:
    """The model as a chain, with its initial state as the only seed."""
    moving = [at for at, change in enumerate(model.changes) if change]
    laws = [_evaluator(model.propensities[at]) for at in moving]
    jumps = [[model.changes[at].get(name, 0) for name in model.species] for at in moving]

    def rates(states: Integers) -> Floats:
        values, table = values_in(model, states), np.empty((len(laws), len(states)))
        with np.errstate(all="ignore"):
            for row, law in zip(table, laws, strict=True):
                row[:] = law(values)
        return table.T

    initial = np.array(list(model.initial.values()), dtype=np.int64)
    chain = Chain(
        np.array(jumps, dtype=np.int64).reshape(len(moving), len(initial)),
        rates,
        initial[None],
        start=initial,
        species=model.species,
        labels=[f"reaction {at + 1} ({model.reactions[at].text or model.reactions[at]})" for at in moving],
    )
    if not (model.division and model.division.rate):
        return chain
    formula = model.expand(model.division.rate)
    return replace(
        chain,
        division_rate=lambda states: evaluate(formula, values_in(model, states)) + np.zeros(len(states)),
        reset=partial(after_reset, model),
        halved=[model.species.index(name) for name in model.division.partition],
        population=population,
    )
