import math

import pytest

import cellnoise as cn
from cellnoise.kinetics.forecast import forecast


def ahead(lines, until, present=None, **parts):
    model = cn.Model(lines, {"k": 1}, {"X": 10}, **parts)
    return forecast(model, {**model.parameters, **model.initial, "time": 0.0, **(present or {})}, until)


@pytest.mark.parametrize(
    ("lines", "parts", "when"),
    [
        ("X -> 2 X; X", {}, math.log(1e9)),
        ("2 X -> 3 X; X^2", {}, 0.1),
        ("X -> 2 X; X*(1 + sin(time))", {}, 20.1),
        ("X -> 2 X; (k - 1)*X", {"events": cn.Event("time >= 500", {"k": 2})}, 500 + math.log(1e9)),
        ("X -> 2 X; X", {"division": cn.Division(rate=0.5 / math.log(2), partition="X")}, 2 * math.log(1e9)),
    ],
)
def test_runaway_growth_is_recognised(lines, parts, when):
    result = ahead(lines, 1e6, **parts)
    assert (result.species, result.runaway) == ("X", True)
    assert result.time == pytest.approx(when, rel=0.03)


def test_it_starts_from_the_given_values():
    result = ahead(
        "X -> 2 X; k*X", 1e3, {"k": 2, "X": 1e4, "time": 100}, noise=cn.LogNormalOU("k", cv=1, tau=1)
    )
    assert result.time == pytest.approx(100 + math.log(1e6) / 2, abs=0.3)


def test_an_absurdly_fast_network_is_recognised():
    result = ahead(["X -> Y; 1e12*X", "Y -> X; 1e12*Y"], 100)
    assert (result.species, result.runaway) == (None, True)
    assert result.reactions == pytest.approx(1e13 * result.time)


@pytest.mark.parametrize(
    ("lines", "parts", "fired"),
    [
        (["X -> 2 X; X", "X -> ; X^2/1e8"], {}, 2e8 * (50 - math.log(1e7)) - 1e8),
        ("-> X; 1e15*exp(-((time - 30)/1e-8)^2)", {}, 1e7 * math.sqrt(math.pi)),
        ("X -> 2 X; X", {"division": cn.Division(period=math.log(2), partition="X")}, 721),
        ("X -> 2 X; X", {"division": cn.Division(rate=1 / math.log(2), partition="X")}, 500),
        ("X -> 2 X; k*X", {"events": cn.Event("X > 1e6", {"k": 0})}, 1e6),
        ("X -> ; 5", {}, 10),
    ],
)
def test_bounded_work_is_not_a_runaway(lines, parts, fired):
    result = ahead(lines, 50, **parts)
    assert (result.runaway, result.time) == (False, 50)
    assert result.reactions == pytest.approx(fired, rel=0.05)


def test_an_event_that_has_fired_does_not_fire_again():
    assert not ahead("X -> ; X", 9, {"time": 5}, events=cn.Event("time >= 1", {"X": 1e12})).runaway


@pytest.mark.parametrize("law", ["1 + sin(time)", "sqrt(5 - time)", "10*(X < 5)"])
def test_what_cannot_be_settled_quickly_is_inconclusive(law):
    assert ahead([f"-> X; {law}", "X -> ; X"], 1e6) is None
