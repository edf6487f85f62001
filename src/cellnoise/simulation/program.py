"""A model lowered for the kernel: every quantity becomes a named row, and formulas read only rows.

Rows that the model does not name have a colon in theirs, which no user's name can contain.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cellnoise.model import Event, LogNormalOU, Model, Series
from cellnoise.model.bounds import as_condition, never_negative
from cellnoise.model.events import EARLY
from cellnoise.model.expressions import (
    ONE,
    TIME,
    ZERO,
    Call,
    Expression,
    Name,
    Number,
    call,
    rewrite,
    substitute,
)
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Integers
from cellnoise.simulation.kernel import events as kinds
from cellnoise.simulation.kernel.environment import CHANNEL_ROWS, SERIES_ROWS

WHOLE_POWERS = range(1, 17)
DIVIDING, NEXT_DIVISION = "division:happening", "division:next"

_varied: ContextVar[frozenset[str]] = ContextVar("varied parameters", default=frozenset())
varied_parameters = _varied.get


@contextmanager
def varying(parameters: frozenset[str]) -> Iterator[None]:
    """Programs made inside assume only the sign of these parameters, so one kernel serves all values."""
    token = _varied.set(_varied.get() | parameters)
    try:
        yield
    finally:
        _varied.reset(token)


class Assignment(NamedTuple):
    rows: str  # the prefix of its rows
    target: str
    value: Expression
    kind: int
    place: str  # for messages


class Trigger(NamedTuple):
    rows: str
    condition: Expression
    priority: Expression
    assignments: list[Assignment]
    event: Event


@dataclass
class Program:
    """What the kernel simulates. Division is lowered to an event, and its rate to one more reaction."""

    model: Model
    continuous: bool = False  # whether amounts can be fractions
    varied: frozenset[str] = field(default_factory=varied_parameters)
    rows: dict[str, None] = field(default_factory=dict)  # in order; those that come in groups are first
    grouped: int = 0  # how many rows come in groups
    meanings: dict[str, Expression] = field(default_factory=dict)  # of the parameters with noise
    constants: dict[str, Expression] = field(default_factory=dict)  # rows worked out once for each cell
    changing: set[str] = field(default_factory=set)
    nonnegative: set[str] = field(default_factory=set)
    propensities: list[Expression] = field(default_factory=list)
    changes: list[dict[str, int]] = field(default_factory=list)
    triggers: list[Trigger] = field(default_factory=list)

    def __post_init__(self) -> None:
        model = self.model
        self.changing = {*model.species, *model.assigned, TIME.name, DIVIDING, NEXT_DIVISION}
        self.nonnegative = {*model.species, TIME.name}
        self.nonnegative |= {name for name, value in model.parameters.items() if value >= 0}
        self.nonnegative -= model.assigned - set(model.species)
        self._add_noise()
        self.propensities, self.changes = list(map(self._hoisted, self._laws)), list(model.changes)
        for number, event in enumerate(model.events, 1):
            self._add_event(event, f"event {event.name or number}")
        self._add_division()
        self.grouped = len(self.rows)
        self.rows |= dict.fromkeys([*model.species, *sorted(model.assigned), *self._division_rows])
        self.rows |= dict.fromkeys(model.fluctuating)
        self.rows |= dict.fromkeys(self.constants)
        self.rows |= dict.fromkeys(name for name in model.parameters if name in self.varied)

    @property
    def timed(self) -> bool:
        """Whether anything depends on the clock between knots."""
        formulas = [*self.propensities, *(trigger.condition for trigger in self.triggers)]
        return any(TIME.name in formula.names for formula in formulas)

    @property
    def assignments(self) -> list[Assignment]:
        return [assignment for trigger in self.triggers for assignment in trigger.assignments]

    def lowered(self, formula: Expression) -> Expression:
        """A formula of the model, in terms of rows and of parameters that never change."""
        return substitute(self.model.expand(formula), self.meanings)

    def first_period(self, values: Mapping[str, Any], environments: Integers) -> Any:
        """When each cell first divides, given its rows at time 0."""
        assert self.model.division is not None
        assert self.model.division.period is not None
        series = [source for source in self.model.noise if isinstance(source, Series)]
        at_zero = {
            s.parameter: np.array([s.at(0.0, number % len(s.paths)) for number in environments])
            for s in series
        }
        meanings = {name: tree for name, tree in self.meanings.items() if name not in at_zero}
        return evaluate(
            substitute(self.model.expand(self.model.division.period), meanings), {**values, **at_zero}
        )

    @property
    def _laws(self) -> Sequence[Expression]:
        if not self.continuous:
            return self.model.propensities
        from cellnoise.kinetics.exhaustion import continuous_laws

        return continuous_laws(self.model, taper=True)

    @property
    def _division_rows(self) -> list[str]:
        division = self.model.division
        return [DIVIDING if division.rate else NEXT_DIVISION] if division else []

    def _add_group(self, prefix: str, parts: tuple[str, ...]) -> dict[str, Name]:
        rows = {part: Name(f"{prefix}:{part}") for part in parts}
        self.rows |= dict.fromkeys(row.name for row in rows.values())
        return rows

    def _add_noise(self) -> None:
        for source in self.model.noise:
            for name in source.parameters:
                if isinstance(source, LogNormalOU):
                    factor = self._add_group(name, CHANNEL_ROWS)["factor"]
                    self.meanings[name] = call("*", Name(name), factor)
                    self.changing.add(factor.name)  # even if tau is infinite, so that one kernel serves all
                    self.nonnegative.add(factor.name)
                elif isinstance(source, Series):
                    self._add_series(source)
                elif not source.never_negative:
                    self.nonnegative.discard(name)

    def _add_series(self, series: Series) -> None:
        rows = self._add_group(series.parameter, SERIES_ROWS)
        self.changing |= {row.name for row in rows.values()}
        if series.values.min() >= 0:
            self.nonnegative |= {rows["level"].name, rows["floor"].name}
        climb = call("*", rows["slope"], call("+", TIME, call("-", rows["since"])))
        ramp = call("max", call("+", rows["level"], climb), rows["floor"])  # rounding must not pass below 0
        self.meanings[series.parameter] = ramp if series.interpolation == "linear" else rows["level"]

    def _add_event(self, event: Event, place: str, special: dict[str, int] | None = None) -> None:
        rows = f"event:{len(self.triggers)}"
        self._add_group(rows, kinds.EVENT_ROWS)
        assignments, of_species = [], kinds.AMOUNT if self.continuous else kinds.COUNT
        for number, (target, value) in enumerate(event.set):
            self._add_group(f"{rows}:{number}", kinds.ASSIGNMENT_ROWS)
            kind = (special or {}).get(
                target, of_species if target in self.model.initial else kinds.PARAMETER
            )
            assignments.append(Assignment(f"{rows}:{number}", target, self._hoisted(value), kind, place))
        priority = self._hoisted(event.priority) if event.priority else Number(-math.inf)
        condition = as_condition(self._hoisted(event.trigger))
        self.triggers.append(Trigger(rows, condition, priority, assignments, event))

    def _add_division(self) -> None:
        division = self.model.division
        if not division:
            return
        assignments = {name: Name(name) for name in division.partition} | dict(division.reset)
        special = dict.fromkeys(
            division.partition, kinds.HALVED_AMOUNT if self.continuous else kinds.HALVED_COUNT
        )
        if division.rate:
            self.propensities.append(self._hoisted(division.rate))
            self.changes.append({DIVIDING: 1})
            trigger, assignments[DIVIDING] = call(">", Name(DIVIDING), 0), ZERO
        elif division.period:
            trigger = call(">=", TIME, call("*", EARLY, Name(NEXT_DIVISION)))
            daughter = {name: self.model.expand(value) for name, value in division.reset}
            period = substitute(self.model.expand(division.period), daughter)
            assignments[NEXT_DIVISION] = call("+", Name(NEXT_DIVISION), period)
            special[NEXT_DIVISION] = kinds.LATER_TIME
        self._add_event(Event(trigger, assignments, values_at_trigger=False), "division", special)

    def _hoisted(self, formula: Expression) -> Expression:
        """Lower a formula, and give each part that is constant in a cell a row: values are then data."""

        def replacement(node: Expression) -> Expression | None:
            if node in (ZERO, ONE):
                return node
            if node.names.isdisjoint(self.changing):
                return self._constant(node)
            if isinstance(node, Call) and node.operator == "^" and (whole := self._whole(node.arguments[1])):
                return call("^", rewrite(node.arguments[0], replacement), whole)
            return None

        return rewrite(self.lowered(formula), replacement)

    def _whole(self, exponent: Expression) -> int | None:
        """An exponent to write out as a product, which is three times quicker than a general power."""
        if not (exponent.names.isdisjoint(self.changing) and self._same_in_all(exponent)):
            return None
        value = float(evaluate(exponent, self.model.parameters))
        # For a parameter, only those at which the general power gives the very same bits.
        return int(value) if value in (range(1, 5) if exponent.names else WHOLE_POWERS) else None

    def _same_in_all(self, formula: Expression) -> bool:
        return formula.names.isdisjoint(self.model.fluctuating) and formula.names.isdisjoint(self.varied)

    def _constant(self, formula: Expression) -> Name:
        name = formula.name if isinstance(formula, Name) else f"constant:{formula}"
        if name not in self.constants:
            self.constants[name] = formula
            if never_negative(formula, self.nonnegative) or (
                self._same_in_all(formula) and evaluate(formula, self.model.parameters) >= 0
            ):
                self.nonnegative.add(name)
        return Name(name)
