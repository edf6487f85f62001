"""Interval bounds hold, and close in, for any formula of time."""

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st

from cellnoise.model.bounds import bounds, never_negative, switch_times
from cellnoise.model.expressions import TIME, Name, Number, call, walk
from cellnoise.model.operators import OPERATORS, evaluate
from cellnoise.model.parser import parse

START, END = Name("start"), Name("end")
LEAVES = st.sampled_from(
    [TIME, TIME, parse("time - 2"), Name("x"), Name("y"), *map(Number, [0.5, 2.0, 3.0, -1.0])]
)


def calls(trees):
    return st.sampled_from(list(OPERATORS)).flatmap(
        lambda name: st.tuples(*[trees] * OPERATORS[name].fewest).map(
            lambda arguments: call(name, *arguments)
        )
    )


@settings(max_examples=600)
@given(calls(st.recursive(LEAVES, calls, max_leaves=4)), st.floats(0, 6), st.sampled_from([1e-3, 0.3, 2, 7]))
def test_bounds_hold_wherever_the_formula_is_defined(formula, start, width):
    values = {"x": 1.5, "y": -2.0, "start": start, "end": start + width}
    inside = values | {"time": np.linspace(start, start + width, 201)}
    assume(all(np.isfinite(evaluate(node, inside)).all() for node in walk(formula)))
    low, high = (evaluate(bound, values) for bound in bounds(formula, START, END, {"x", "time"}))
    exact = np.asarray(evaluate(formula, inside))
    rounding = 1e-12 * (1 + np.abs(exact))
    assert not (exact + rounding < low).any()
    assert not (exact - rounding > high).any()
    assert not (never_negative(formula, {"x", "time"}) and (exact < 0).any())


@pytest.mark.parametrize(
    "text",
    ["10*(1 + sin(time))", "exp(-((time - 1)/0.3)^2)", "time^x/(2 + time^x)", "time % 0.7", "(time - 3)^y"],
)
def test_bounds_close_in_on_the_value(text):
    values = {"x": 1.5, "y": -2.0, "start": 1.2, "end": 1.2 + 1e-9, "time": 1.2}
    for bound in bounds(parse(text), START, END):
        assert evaluate(bound, values) == pytest.approx(evaluate(parse(text), values), rel=1e-7)


def test_switch_times_are_what_the_clock_is_compared_with():
    assert set(map(str, switch_times(parse("(time >= 3)*(2*x > time) + (sin(time) > 0)")))) == {"3", "2*x"}
