"""Whether a model's cells can be stepped side by side, and the times at which all must then stop."""

import math
from collections.abc import Set
from typing import NamedTuple

import numpy as np

from cellnoise.kinetics.crossings import comparisons, refuse_exact_triggers
from cellnoise.kinetics.instant import may_tie
from cellnoise.kinetics.timeline import Timeline
from cellnoise.model import Model, Series
from cellnoise.model.bounds import as_condition
from cellnoise.model.events import EARLY
from cellnoise.model.expressions import COMPARISONS, TIME, Call, Expression, walk
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats

_MOST_DIVISIONS = 10**6
_JUMPS = {"floor", "ceil", "%", *COMPARISONS}
_ORDERINGS = {"<", "<=", ">", ">="}
_PLAIN = {"+", "-", "*", "piecewise", "&&", "||", "!"}  # which make no new pulse out of their arguments


class Plan(NamedTuple):
    model: Model
    times: Floats  # of the outputs
    divisions: Floats
    stops: Floats  # all of the above, and wherever a formula in time does something
    triggers: list[Expression]
    watched: list[Call]  # the triggers' comparisons that can change between stops


def plan_batch(model: Model, times: Floats) -> Plan | None:
    """None if a rate can jump between stops, or the clock's work differs from cell to cell."""
    constants = model.parameters.keys() - {*model.fluctuating, *model.assigned}
    moving = {name for change in model.changes for name in change}
    moving |= {s.parameter for s in model.noise if isinstance(s, Series) and s.interpolation == "linear"}
    refuse_exact_triggers(model, moving)
    triggers = [as_condition(model.expand(event.trigger)) for event in model.events]
    alarms = [test for test in comparisons(triggers, {TIME.name}) if _is_own_alarm(test, constants)]
    parts = [_clock_parts(law, constants, []) for law in model.laws]
    parts += [_clock_parts(trigger, constants, alarms) for trigger in triggers]
    divisions = _divisions(model, constants, times[-1])
    if divisions is None or None in parts or may_tie(model) or any(_jumps(law, moving) for law in model.laws):
        return None
    timeline = Timeline(part for own in parts for part in own or ())
    marks = timeline.surveyed(model.parameters, 0.0, times[-1] or 1.0)
    if marks.until < times[-1]:
        return None
    stops = np.unique(np.concatenate([times, divisions, marks.landmarks, marks.jumps]))
    watched = list(dict.fromkeys([*comparisons(triggers, moving), *alarms]))
    return Plan(model, times, divisions, stops[stops <= times[-1]], triggers, watched)


def _is_own_alarm(test: Call, constants: Set[str]) -> bool:
    """Whether it is like `time >= dose_time`, with a moment that is the cell's own."""
    others = [side for side in test.arguments if side != TIME]
    return (
        test.operator in _ORDERINGS
        and len(others) == 1
        and TIME.name not in others[0].names
        and not others[0].names <= constants
    )


def _clock_parts(formula: Expression, constants: Set[str], alarms: list[Call]) -> list[Expression] | None:
    """The parts in time that all cells share, or None if time comes in any other way."""
    if TIME.name not in formula.names or formula in alarms:
        return []
    if formula.names - {TIME.name} <= constants:
        return [formula]
    assert isinstance(formula, Call)
    is_share = formula.operator == "/" and TIME.name not in formula.arguments[1].names
    parts = [_clock_parts(argument, constants, alarms) for argument in formula.arguments]
    if None in parts or not (formula.operator in _PLAIN or is_share):
        return None
    return [part for own in parts for part in own or ()]


def _jumps(law: Expression, moving: Set[str]) -> bool:
    return any(
        isinstance(node, Call) and node.operator in _JUMPS and not moving.isdisjoint(node.names)
        for node in walk(law)
    )


def _divisions(model: Model, constants: Set[str], until: float) -> Floats | None:
    if not model.division:
        return np.empty(0)
    formula = model.division.period and model.expand(model.division.period)
    if not formula or not formula.names <= constants:
        return None
    period = float(evaluate(formula, model.parameters))
    if until > _MOST_DIVISIONS * period:
        return None
    return np.asarray(EARLY * np.cumsum(np.full(math.floor(until / period) + 1, period)))
