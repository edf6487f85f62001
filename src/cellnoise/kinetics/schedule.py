"""What a model does by the clock, which decides the times that a time average must cover."""

from typing import NamedTuple

import numpy as np

from cellnoise.model import Model, Series
from cellnoise.model.bounds import switch_times
from cellnoise.model.expressions import COMPARISONS, TIME, ZERO, Call, Expression, Name, factors, rewrite
from cellnoise.model.operators import evaluate
from cellnoise.runtime.errors import ModelError

_PERIODS_TO_AVERAGE = 100  # when there is no one exact period, so that a part of one left over is negligible


class Schedule(NamedTuple):
    last_switch: float  # after which nothing happens only once
    cycle: float  # a time average must cover whole multiples of this; 0 if nothing repeats
    series_end: float | None


def schedule_of(model: Model) -> Schedule:
    """Refuses a dependence on time that neither stops nor repeats, since it has no stationary state."""
    varying = {*model.species, *model.assigned, *model.fluctuating}
    switches, periods, exact = [0.0], set(), True

    def value(formula: Expression, time: float = 0.0) -> float:
        return float(evaluate(formula, {**model.parameters, **model.initial, TIME.name: time}))

    def explained(node: Expression) -> Expression | None:
        nonlocal exact
        if not isinstance(node, Call) or TIME.name not in node.names:
            return node
        if node.operator in COMPARISONS and len(times := switch_times(node)) == 1 and TIME in node.arguments:
            if times[0].names.isdisjoint(varying):
                switches.append(value(times[0]))
                return ZERO
        elif node.operator in ("sin", "cos", "tan", "%") and _is_linear_in_time(phase := node.arguments[0]):
            turn = value(node.arguments[1]) if node.operator == "%" else 2 * np.pi
            if speed := value(phase, 1.0) - value(phase):
                periods.add(float(f"{abs(turn / speed):.10g}"))
            exact = exact and node.names.isdisjoint(varying)
            return ZERO
        return None

    parts = [formula for part in (*model.events, model.division) if part for formula in part.formulas]
    for formula in (*model.laws, *map(model.expand, parts)):
        if TIME.name in rewrite(formula, explained).names:
            raise ModelError(
                f"{formula} depends on time in a way that neither stops nor plainly repeats, so there may be "
                "no stationary state; say which times to average over with window=(start, end)"
            )
    if model.division and model.division.period:
        period = model.expand(model.division.period)
        periods.add(value(period))
        exact = exact and period.names.isdisjoint(varying)
    cycle = max(periods, default=0.0)
    if not exact or any(abs(cycle / period - round(cycle / period)) > 1e-6 for period in periods):
        cycle *= _PERIODS_TO_AVERAGE
    ends = [float(source.times[-1]) for source in model.noise if isinstance(source, Series)]
    return Schedule(max(switches), cycle, max(ends, default=None))


def _is_linear_in_time(formula: Expression) -> bool:
    if isinstance(formula, Name) or TIME.name not in formula.names:
        return True
    assert isinstance(formula, Call)
    if formula.operator == "*":
        timed = [factor for factor in factors(formula) if TIME.name in factor.names]
        return len(timed) == 1 and _is_linear_in_time(timed[0])
    if formula.operator == "/":
        return TIME.name not in formula.arguments[1].names and _is_linear_in_time(formula.arguments[0])
    return formula.operator in ("+", "-") and all(map(_is_linear_in_time, formula.arguments))
