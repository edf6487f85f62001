import math

import numpy as np
import pytest
from scipy.stats import gamma, poisson

import cellnoise as cn
from cellnoise.kinetics.ode import integrate
from cellnoise.runtime import progress


def close(expected, rel=1e-6):
    return pytest.approx(expected, rel=rel, abs=1e-9)


def test_birth_and_death_from_a_given_start():
    times, seen = np.linspace(0, 8, 30), []
    with progress.listening(lambda _, fraction: seen.append(fraction)):
        run = integrate(cn.Model(["-> X; 10", "X -> ; X"]), times, start={"X": 2.5})
    assert run["X"] == close(10 - 7.5 * np.exp(-times))
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_a_run_of_no_length_shows_what_fires_at_the_start():
    assert integrate(cn.Model("X -> ; X", events=cn.Event("time >= 0", {"X": 3})), 0)["X"].tolist() == [3]


def test_robertsons_stiff_problem():
    model = cn.Model(["A -> B; 0.04*A", "2 B -> B + C; 3e7*B^2", "B + C -> A + C; 1e4*B*C"], initial={"A": 1})
    run = integrate(model, [40, 1e11])
    assert run["A"] == pytest.approx([0.7158270687, 2.083340150e-8], rel=1e-6, abs=0)


@pytest.mark.parametrize("speed", [1e7, 1e12])
def test_an_event_does_not_upset_a_fast_balance(speed):
    lines = ["A + B -> C; k*A*B", "C -> A + B; 10*k*C", "-> P; v*C"]
    model = cn.Model(lines, {"k": speed, "v": 1}, {"A": 60, "B": 60}, events=cn.Event("time > 50", {"v": 2}))
    assert integrate(model, [1000])["P"] == close([40 * 1950])


def test_stiffness_is_noticed_when_the_run_starts_in_balance():
    lines = ["A + B -> C; 1e4*A*B", "C -> A + B; 1e5*C", "-> A; 0.01*v", "C -> ; 1e-4*C"]
    events = [cn.Event("time % 100 > 50", {"v": 1}), cn.Event("time % 100 < 50", {"v": 2})]
    run = integrate(cn.Model(lines, {"v": 1}, {"A": 20, "B": 20, "C": 40}, events=events), [1000])
    assert run["A"] - run["B"] == close([15])


def test_a_long_stiff_chain_spreads_as_a_poisson():
    lines = [f"X{i} -> X{i + 1}; X{i}" for i in range(400)] + ["A -> B; 1e8*A", "B -> A; 1e8*B"]
    run = integrate(cn.Model(lines, initial={"X0": 1000, "A": 2}), [20])
    assert [run[f"X{i}"][0] for i in range(10, 30)] == close(1000 * poisson.pmf(range(10, 30), 20))
    assert run["B"] == close([1])


@pytest.mark.parametrize(
    ("law", "total"),
    [
        ("10*(1 + sin(time/10))", 10_000 + 100 * (1 - math.cos(100))),
        ("5*(time > 3)", 4985),
        ("1e8*exp(-((time - 371.3)/1e-6)^2)", 100 * math.sqrt(math.pi)),
        ("1e11*exp(-((time - 371.3)/1e-9)^2)", 100 * math.sqrt(math.pi)),
        ("1 + time + 1e8*exp(-((time - 500)/1e-6)^2)", 501_000 + 100 * math.sqrt(math.pi)),
        ("piecewise(1e6, time >= 700 && time < 700.0001, 0)", 100),
        ("1e6*max(0, 1 - abs(time - 123)/1e-4)", 100),
        ("1e6*(1 + tanh((time - 40)/1e-6) - tanh((time - 40.0001)/1e-6) - 1)", 200),
        ("1e6/(1 + exp((300 - time)/1e-6))/(1 + exp((time - 300.0001)/1e-6))", 100),
        ("1e-4/(1e-8 + (time - 500)^2)", 2 * math.atan(5e6)),
        ("1000*(time % 50 < 0.001)", 20),
        ("1e4*exp(-((time % 125 - 60)/1e-4)^2)", 8 * math.sqrt(math.pi)),
        ("floor(time/100)", 4500),
        ("1 + time - min(time, 2000)", 1000),
        ("1/sqrt(time + 1e-12)", 2 * math.sqrt(1000) - 2e-6),
        ("1e6*exp(-((time - 300 - C/2)/1e-4)^2)", 200 * math.sqrt(math.pi)),
        ("1e4*(C > 600 && C < 600.01)", 100),
    ],
)
def test_any_formula_in_time_is_integrated_on_any_grid(law, total):
    model = cn.Model([f"-> X; {law}", "-> C; 1"])
    coarse, fine = (integrate(model, times)["X"][-1] for times in ([1000], np.linspace(0, 1000, 777)))
    assert coarse == fine == close(total)


def test_a_pulse_is_found_after_an_event_moves_it():
    model = cn.Model(
        ["-> X; 1e7*exp(-((time - when)/1e-6)^2)", "X -> ; 0.01*X"],
        {"when": -5},
        events=cn.Event("time >= 10", {"when": "time + 90"}),
    )
    run = integrate(model, [5, 200])
    assert run["X"] == close([0, 10 * math.sqrt(math.pi) / math.e])
    assert run["when"].tolist() == [-5, 100]


def test_what_has_almost_died_out_grows_back():
    model = cn.Model(["X -> ; X*(time < 40)", "X -> 2 X; X*(time >= 40)"], initial={"X": 7})
    assert integrate(model, [80])["X"] == close([7])


@pytest.mark.parametrize("trigger", ["time >= 2", "time == 2", "2*time >= 4"])
def test_an_output_at_an_event_shows_the_state_after_it(trigger):
    run = integrate(cn.Model("X -> ; X", events=cn.Event(trigger, {"X": 50})), [1, 2, 3])
    assert run["X"] == close([0, 50, 50 / math.e])


@pytest.mark.parametrize("when", [0, 0.3, 2])
def test_an_output_at_a_strict_trigger_shows_the_state_before_it(when):
    model = cn.Model("X -> ; X", events=cn.Event(f"time > {when}", {"X": 50}))
    assert integrate(model, [when, when + 1])["X"] == close([0, 50 / math.e])


def test_a_threshold_resets_again_and_again():
    model = cn.Model("X -> 2 X; X", {"n": 0}, {"X": 1}, events=cn.Event("X >= 2", {"X": 1, "n": "n + 1"}))
    times = np.linspace(0, 20, 9)
    run = integrate(model, times)
    assert run["X"] == close(np.exp(times % math.log(2)))
    assert run["n"].tolist() == (times // math.log(2)).tolist()


@pytest.mark.parametrize(
    ("trigger", "when"),
    [("C > 50 && C < 50.001", 50), ("C*(100 - C) > 2499.99", 49.9), ("time > 20 + C/2", 40), ("D <= 0", -1)],
)
def test_a_trigger_fires_when_it_should_however_briefly_it_holds(trigger, when):
    model = cn.Model(
        ["-> C; 1", "D -> ; 9*D"], {"at": -1}, {"D": 1}, events=cn.Event(trigger, {"at": "time"})
    )
    assert integrate(model, [1000])["at"] == close([when])


def test_division_halves_and_resets():
    division = cn.Division(period=0.1, partition="X", reset={"Y": "X"})
    run = integrate(cn.Model(["-> X; 80", "-> Y; 0"], division=division), [0.05, 0.1, 0.2, 0.3])
    assert run["X"] == close([4, 4, 6, 7])
    assert run["Y"] == close([0, 8, 12, 14])


def test_an_event_follows_a_division_of_the_same_moment():
    parts = {"events": cn.Event("time >= 2", {"X": 10}), "division": cn.Division(period=2, partition="X")}
    assert integrate(cn.Model("-> X; 0", **parts), [2])["X"].tolist() == [10]


@pytest.mark.parametrize("interpolation", ["step", "linear"])
def test_a_series_is_followed_through_every_knot(interpolation):
    rng = np.random.default_rng(1)
    knots, paths = np.sort(rng.uniform(0, 10, 500)), rng.lognormal(size=(2, 500))
    model = cn.Model("X -> ; k*X", {"k": 1}, {"X": 10**9}, noise=cn.Series("k", knots, paths, interpolation))
    run = integrate(model, knots[[0, -1]], path=1)
    area = paths[1, :-1] @ np.diff(knots) if interpolation == "step" else np.trapezoid(paths[1], knots)
    assert run["X"] == close(1e9 * np.exp(-paths[1, 0] * knots[0] - np.array([0, area])))
    assert run["k"] == close(paths[1, [0, -1]])


def test_a_series_can_trigger_an_event():
    ramp, event = cn.Series("k", [0, 10], [0, 5]), cn.Event("k >= 2", {"X": 0})
    assert integrate(cn.Model("-> X; k", {"k": 0}, noise=ramp, events=event), [12])["X"] == close([31])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["2 X -> 3 X; X^2"], "at time 1, X has grown past"),
        (["X -> 2 X; 100*X"], r"at time 0.46\d*, X has grown past"),
        (["-> X; exp(X)"], r"at time 0.3678\d*, .*X"),
        (["-> X; 1", "-> Y; sqrt(3 - X)"], r"at time 2, the rate of reaction 2 .* is nan when X = 3"),
        (["-> X; 1/time"], "at time 0, the rate of reaction 1 .* is inf"),
        (["-> X; -1"], "reaction 1 .* takes X below 0"),
        (["-> X; 10*(X < 5)", "X -> ; X"], "switches back and forth"),
    ],
)
def test_a_run_that_cannot_go_on_says_where(lines, message, monkeypatch):
    monkeypatch.setattr("cellnoise.kinetics.ode._REVIEW_STEPS", 2000)  # the same verdict, sooner
    with pytest.raises(cn.SimulationError, match=message):
        integrate(cn.Model(lines, initial={"X": 1}), [10])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise": cn.LogNormalOU("k", cv=1, tau=1)}, "LogNormalOU noise on k"),
        ({"noise": cn.Static("k", gamma(2))}, "Static noise on k"),
        ({"division": cn.Division(rate=1, partition="X")}, "division at a rate"),
        ({"events": cn.Event("X == 5", {"k": 0})}, "event 1: 'X == 5'"),
        ({"reactions": "X -> ; k"}, "when X runs out"),
    ],
)
def test_what_has_no_deterministic_meaning_is_refused(change, message):
    with pytest.raises(cn.ModelError, match=message):
        integrate(cn.Model("-> X; k", {"k": 1}).replace(**change), [1])
