"""Finds, within a solver's step, where a formula that depends on the moving state changes sign."""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

import numpy as np

from cellnoise.kinetics.timeline import SHORTEST
from cellnoise.model import Model
from cellnoise.model.bounds import as_condition
from cellnoise.model.expressions import COMPARISONS, TIME, ZERO, Call, Expression, call, walk
from cellnoise.model.operators import Evaluator, evaluator
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import ModelError

Course = Callable[[Floats], Mapping[str, Any]]  # every name's values at some times

_COARSE, _FINE = np.linspace(0, 1, 17), np.linspace(0, 1, 1025)


def comparisons(formulas: Iterable[Expression], moving: Set[str]) -> list[Call]:
    """The comparisons, in any of the formulas, that involve a moving name."""
    return [node for node in _moving_calls(formulas, moving) if node.operator in COMPARISONS]


def moving_clocks(formulas: Iterable[Expression], moving: Set[str]) -> list[Call]:
    """Sums such as time − X, at whose zero a pulse may lie."""
    timed = (formula for formula in formulas if TIME.name in formula.names)
    return [node for node in _moving_calls(timed, moving) if node.operator == "+" and TIME.name in node.names]


def _moving_calls(formulas: Iterable[Expression], moving: Set[str]) -> list[Call]:
    nodes = dict.fromkeys(node for formula in formulas for node in walk(formula))
    return [node for node in nodes if isinstance(node, Call) and not moving.isdisjoint(node.names)]


class Crossings:
    """Watches comparisons for a change of truth, and other formulas for a change of sign.

    Each comparison is watched apart, so a step cannot pass through the window of `X > 50 && X < 51`.
    """

    def __init__(self, nodes: Iterable[Call]) -> None:
        tests = [node if node.operator in COMPARISONS else Call(">", (node, ZERO)) for node in nodes]
        self.names = frozenset(name for test in tests for name in test.names)
        self._truths = [evaluator(test) for test in tests]
        self._gaps = [evaluator(call("+", test.arguments[0], call("-", test.arguments[1]))) for test in tests]

    def first(self, course: Course, start: float, end: float) -> float | None:
        """The first moment after `start` at which something has changed, if there is one up to `end`."""
        if not self._truths:
            return None
        times = _between(start, end, _COARSE)
        values = course(times)
        if self._may_dip(values):
            times = _between(start, end, _FINE)
            values = course(times)
        truths = _table(self._truths, values)
        before, shortest = truths[:, :1], SHORTEST * end
        if (truths == before).all():
            return None
        while True:
            changed = (truths != before).any(axis=0)
            changed[0], changed[-1] = False, True
            start, end = times[changed.argmax() - 1], times[changed.argmax()]
            if end - start <= max(np.spacing(start), shortest):
                return float(end)
            times = _between(start, end, _FINE[::8])
            values = course(times)
            truths = _table(self._truths, values)

    def may_change(self, course: Course, starts: Floats, ends: Floats) -> Any:
        """For many steps at once, whether `first` could find anything. The course is over (time, step)."""
        values = course(_between(starts, ends, _COARSE[:, None]))
        truths = _table(self._truths, values)
        return (truths != truths[:, :1]).any(axis=(0, 1)) | self._may_dip(values)

    def _may_dip(self, values: Mapping[str, Any]) -> Any:
        """Whether a comparison may change and change back between two samples."""
        gaps = _table(self._gaps, values)
        return (np.abs(gaps[:, 1:-1]) < 2 * np.abs(np.diff(gaps, 2, axis=1))).any(axis=(0, 1))


def _table(formulas: list[Evaluator], values: Mapping[str, Any]) -> Floats:
    table = np.empty((len(formulas), *values[TIME.name].shape))
    for row, formula in zip(table, formulas, strict=True):
        row[:] = formula(values)
    return table


def _between(start: Any, end: Any, shares: Floats) -> Floats:
    times: Floats = np.minimum(start + (end - start) * shares, end)
    times[-1] = end
    return times


def refuse_exact_triggers(model: Model, moving: Set[str]) -> None:
    """Refuse a trigger that waits for one of the `moving` names to equal something."""
    for number, event in enumerate(model.events, 1):
        for test in comparisons([as_condition(model.expand(event.trigger))], moving):
            if test.operator in ("==", "!=") and not any(
                getattr(side, "operator", None) in ("floor", "ceil") for side in test.arguments
            ):
                raise ModelError(
                    f"event {event.name or number}: '{test}' tests an amount that changes smoothly in "
                    "this method for an exact value; write the trigger with >= or <="
                )
