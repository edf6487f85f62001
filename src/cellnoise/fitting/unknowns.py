"""The numbers that a fit varies, and the values that they give each condition."""

import math
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from cellnoise.model.expressions import Expression
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import Formula, as_expression
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError, listing, located, unknown

MAX_UNKNOWNS = 200
_RANGE = math.log(1e6)  # to either side of the start


class Unknown(NamedTuple):
    """A coordinate of the search: the logarithm of value/start, or with a `unit`, (value − start)/unit."""

    label: str
    name: str
    condition: str | None  # None if all share it
    start: float
    unit: float | None
    bounds: tuple[float, float]

    def value(self, coordinate: float) -> float:
        found = self.start + self.unit * coordinate if self.unit else self.start * math.exp(coordinate)
        return min(max(found, self.bounds[0]), self.bounds[1])

    def coordinate(self, value: float) -> float:
        if self.unit:
            return (value - self.start) / self.unit
        return math.log(value / self.start) if value > 0 else -math.inf


class Unknowns:
    """known: the value of each name before the fit. settings: what each condition changes.

    free: each fitted name's start. units: for those that may be negative, the size of a large step.
    """

    def __init__(
        self,
        known: Mapping[str, float],
        settings: Mapping[str, Mapping[str, float]],
        free: Mapping[str, float],
        separate: Collection[str],
        tied: Mapping[str, Formula],
        bounds: Mapping[str, Any],
        units: Mapping[str, float],
    ) -> None:
        self._known, self._settings = {**known, **free}, settings
        self.ties = {name: self._tie(name, formula, known, tied) for name, formula in tied.items()}
        used = {*known, *(name for formula in self.ties.values() for name in formula.names)}
        for name in free:
            if name not in used:
                raise CellNoiseError(unknown("parameter", name, used))
        self._check_roles(free, used)
        for name in bounds:
            checks.choice("free parameter", name, free)
        self.each: list[Unknown] = []
        for name, start in free.items():
            if start <= 0 and name not in units:
                raise CellNoiseError(
                    f"{name} starts at {start:g}, but is fitted on the log scale; start it above 0"
                )
            with located(f"the bounds of {name}"):
                limits = _bounds(bounds.get(name, (None, None)), is_positive=name not in units)
            owners: list[str | None] = [c for c in settings if name not in settings[c]]
            for owner in owners if name in separate else [None]:
                label = name if owner is None else f"{name}[{owner}]"
                self.each.append(Unknown(label, name, owner, start, units.get(name), limits))
        if len(self.each) > MAX_UNKNOWNS:
            raise CellNoiseError(f"{len(self.each)} free values pass the limit of {MAX_UNKNOWNS}; share some")
        ends = np.array([[one.coordinate(end) for end in one.bounds] for one in self.each]).reshape(-1, 2)
        self.start = np.zeros(len(ends)).clip(*ends.T)
        self.low, self.high = ends.T.clip(self.start - _RANGE, self.start + _RANGE)

    def values(self, point: Floats, condition: str) -> dict[str, float]:
        """Every name's value in one condition."""
        values = dict(self._known)
        for one, coordinate in zip(self.each, point.tolist(), strict=True):
            if one.condition in (None, condition):
                values[one.name] = one.value(coordinate)
        values |= self._settings.get(condition, {})
        with np.errstate(all="ignore"):
            tied = self.ties.items() if condition in self._settings else ()
            return values | {n: checks.number(f"{n} = {f}", float(evaluate(f, values))) for n, f in tied}

    def _tie(self, name: str, text: Formula, known: Collection[str], tied: Collection[str]) -> Expression:
        checks.choice("parameter", name, known)
        with located(f"the formula for {name}"):
            formula = as_expression(text)
            if others := sorted(formula.names.intersection(tied) - {name}):
                raise CellNoiseError(f"it uses {others[0]}, which is tied too; write that formula out here")
            for label, settings in self._settings.items():
                if absent := sorted(formula.names.difference(self._known, settings)):
                    raise CellNoiseError(
                        f"{absent[0]!r} has no value in {label}; set it in each condition, or make it free "
                        "and give it a start"
                    )
        return formula

    def _check_roles(self, free: Collection[str], used: Collection[str]) -> None:
        for label, settings in self._settings.items():
            with located(label):
                for name in settings:
                    checks.choice("parameter", name, used)
        for name in free:
            if all(name in settings for settings in self._settings.values()):
                raise CellNoiseError(f"{name} is free, but every condition sets it; do one or the other")
        given = {*free, *(name for settings in self._settings.values() for name in settings)}
        if lost := [name for name, tie in self.ties.items() if name in given and name not in tie.names]:
            raise CellNoiseError(f"{listing(lost)} is tied, so it cannot be free or set as well")


def _bounds(given: Any, *, is_positive: bool) -> tuple[float, float]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise CellNoiseError("expected the lowest and the highest value, as in (1, 4) or (None, 4)")
    low, high = (
        side * math.inf if end in (None, side * math.inf) else checks.number("each", end)
        for side, end in zip((-1, 1), given, strict=True)
    )
    if high <= low or (is_positive and high <= 0):
        above = "0 and above the lowest" if is_positive else "the lowest"
        raise CellNoiseError(f"the highest value must be above {above}, got {low:g}, {high:g}")
    return low, high
