"""Events and division, in every exact method."""

import numpy as np
import pytest
from exact import assert_follows, assert_mean, assert_variance
from scipy import stats

import cellnoise as cn

METHODS = pytest.mark.parametrize("method", ["lanes", "sparse", "first-reaction"])
SAMPLED = pytest.mark.parametrize(
    ("method", "cells"), [("lanes", 50_000), ("sparse", 20_000), ("first-reaction", 150)]
)
BIRTH = cn.Model(["-> X; k"], {"k": 4, "a": 0, "b": 0})
STILL = BIRTH.with_parameters(k=0)


def values(model, times, method, names="ab"):
    runs = cn.simulate(model, times, 9, species=list(names), rng=1, method=method)
    assert all((runs[name] == runs[name][0]).all() for name in names)
    return [runs[name][0].values.tolist() for name in names]


@METHODS
def test_an_output_at_an_events_time_shows_the_state_after_it(method):
    model = STILL.replace(events=[cn.Event("time >= 2", {"a": "time"}), cn.Event("time == 3", {"b": 1})])
    assert values(model, [np.nextafter(2, 0), 2, 3], method) == [[0, 2, 2], [0, 0, 1]]


def test_a_schedule_of_doses_and_a_trigger_on_a_count_work_together():
    """Each dose reschedules itself. Births in all are Poisson, however often X is swept into b."""
    dose = cn.Event("time >= a", {"a": "a + 1", "k": "k + 2"})
    sweep = cn.Event("X >= 3 && time > 1.5", {"b": "b + X", "X": 0})
    runs = cn.simulate(BIRTH.replace(events=[dose, sweep]), [1.5, 4], 50_000, species=["X", "b"], rng=1)
    assert_follows(runs["X"][:, 0], stats.poisson(6 + 8 / 2))
    assert_follows((runs["X"] + runs["b"])[:, 1], stats.poisson(6 + 8 + 10 + 12))
    assert runs["X"][:, 1].max() == 2


@METHODS
def test_a_trigger_fires_each_time_it_turns_true(method):
    model = STILL.replace(events=cn.Event("sin(time) > 0.5", {"a": "a + 1", "b": "time"}))
    counts, last = values(model, [20], method)
    assert counts == [4]
    assert last == pytest.approx([6 * np.pi + np.pi / 6], abs=1e-12)


@METHODS
@pytest.mark.parametrize(("at_start", "fired"), [(True, 1), (False, 0)])
def test_a_trigger_that_holds_at_the_start(method, at_start, fired):
    model = STILL.replace(events=cn.Event("X < 5", {"a": "a + 1"}, at_start=at_start))
    assert values(model, [0, 1], method, "a") == [[fired, fired]]


@METHODS
@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, 1), ({"values_at_trigger": False}, 6), ({"persistent": False}, 0), ({"priority": 3}, 1)],
)
def test_events_of_one_moment_follow_their_options(method, options, expected):
    second = cn.Event("a == 0", {"b": "a + 1"}, **{"priority": 1} | options)
    model = STILL.replace(events=[second, cn.Event("a == 0", {"a": 5}, priority=2)])
    assert values(model, [0], method) == [[5], [expected]]


@SAMPLED
def test_equal_priorities_are_drawn_at_random(method, cells):
    model = STILL.replace(events=[cn.Event("X == 0", {"a": value}, priority=1) for value in (2, 3, 4)])
    assert_follows(
        cn.simulate(model, [0], cells, species="a", rng=1, method=method)["a"].astype(int),
        stats.randint(2, 5),
    )


@SAMPLED
def test_a_state_trigger_fires_at_the_very_reaction(method, cells):
    model = BIRTH.replace(events=cn.Event("X >= 3", {"a": "time", "k": 0}))
    runs = cn.simulate(model, [100], cells, species=["X", "a"], rng=2, method=method)
    assert (runs["X"] == 3).all()
    assert stats.kstest(runs["a"][:, 0], stats.gamma(3, scale=0.25).cdf).pvalue > 1e-6


@SAMPLED
def test_an_event_sets_the_level_of_a_fluctuating_parameter(method, cells):
    model = BIRTH.replace(
        events=cn.Event("time >= 1", {"k": "3*k"}), noise=cn.LogNormalOU("k", cv=0.5, tau=20)
    )
    runs = cn.simulate(model, [2], cells, species=["X", "k"], rng=3, method=method)
    assert_mean(runs["X"], 16)
    assert_mean(runs["k"], 12)
    assert_variance(runs["k"], 36)


@METHODS
@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([cn.Event("X == 0", {"X": "X - 2"})], "set.* X to -2"),
        ([cn.Event("X == 0", {"X": "X + 0.5"})], "set.* X to 0.5"),
        ([cn.Event("X == 0", {"X": 1}), cn.Event("X == 1", {"X": 0})], "each other off"),
    ],
)
def test_an_event_that_goes_wrong(method, events, message):
    with pytest.raises(cn.SimulationError, match=message):
        cn.simulate(STILL.replace(events=events), [1], 9, method=method)


@SAMPLED
def test_division_at_a_fixed_period_thins_binomially(method, cells):
    model = BIRTH.with_parameters(k=20).replace(division=cn.Division(period=0.1, partition="X"))
    runs = cn.simulate(model, [0.25, 0.3], cells, rng=4, method=method)
    assert_follows(runs["X"][:, 0], stats.poisson(2.5))
    assert_follows(runs["X"][:, 1], stats.poisson(1.75))


@SAMPLED
def test_division_at_a_rate_with_a_reset_from_the_mother(method, cells):
    division = cn.Division(rate=0.7, partition="X", reset={"a": "a + 1", "b": "X"})
    runs = cn.simulate(
        STILL.replace(division=division),
        [2],
        cells,
        initial={"X": 200},
        species=["X", "a", "b"],
        rng=5,
        method=method,
    )
    assert_follows(runs["a"].astype(int), stats.poisson(1.4))
    assert_mean(runs["X"], 200 * np.exp(-0.7))
    assert (runs["b"].values[runs["a"] == 1] == 200).all()


@pytest.mark.parametrize("method", ["lanes", "first-reaction", "ode"])
def test_a_daughter_lives_for_the_period_that_its_division_set(method):
    model = STILL.replace(
        parameters={"k": 0, "a": 1, "b": 0}, division=cn.Division(period="a", reset={"a": "2*a", "b": "time"})
    )
    assert values(model, [2, 4, 8], method, "b") == [pytest.approx([1, 3, 7])]


def test_each_cell_can_have_its_own_period():
    division = cn.Division(period="b", reset={"a": "a + 1"})
    model = STILL.with_parameters(b=1).replace(division=division, noise=cn.Static("b", stats.uniform(1, 2)))
    runs = cn.simulate(model, [10], 100, species=["a", "b"], rng=6)
    assert (runs["a"] == 10 // runs["b"]).all()


@pytest.mark.parametrize(
    ("changes", "mean", "sd", "empty"),
    [
        ({}, 15.643151, 7.583222, 0.021888),
        ({"mu": 0.013}, 10.396396, 8.500355, 0.127882),
        ({"k0": 0.0008, "k1": 0.0065}, 7.144770, 5.796102, 0.127176),
    ],
)
def test_the_t7_circuit_matches_its_master_equation(changes, mean, sd, empty):
    counts = cn.simulate(cn.example("t7").with_parameters(changes), [10_000], 20_000, rng=7)["n"]
    assert_mean(counts, mean)
    assert_variance(counts, sd**2)
    assert_mean(counts == 0, empty)
