"""Response times against closed forms, linear solves and the cells' own trajectories."""

import json
import math

import numpy as np
import pytest
from scipy import linalg, stats

import cellnoise as cn
from cellnoise.simulation.environments import knot_spacing
from cellnoise.variability import response

ALPHA, Z = 1e-6, 4.9
CELLS = 50_000
BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1})
BIRTH = BIRTH_DEATH.with_parameters(d=0)


def sample(times, until=math.inf):
    times = np.asarray(times, float)
    return cn.ResponseTimes("X > 1", np.where(times <= until, times, math.inf), until, "lanes", 1, 0)


def below(threshold):
    """The birth-death generator on the counts below a threshold, which absorbs."""
    counts = np.arange(threshold)
    return np.diag(-10.0 - counts) + np.diag(np.full(threshold - 1, 10.0), 1) + np.diag(counts[1:], -1)


def test_a_run_of_births_takes_an_erlang_time():
    result, exact = cn.response_times(BIRTH, "X >= 5", cells=CELLS, rng=1), stats.gamma(5, scale=0.1)
    assert stats.kstest(result.times, exact.cdf).pvalue > ALPHA
    assert abs(result.mean - 0.5) < Z * result.mean_stderr
    assert result.mean_stderr == pytest.approx(exact.std() / math.sqrt(CELLS), rel=0.03)
    assert result.mode == pytest.approx(0.4, abs=0.06)
    assert (result.censored, result.events) == (0, 5 * CELLS)  # each cell stopped at once


@pytest.mark.parametrize("start", [0, 15])
def test_brief_excursions_are_caught(start):
    result = cn.response_times(BIRTH_DEATH, "X >= 18", cells=CELLS, initial={"X": start}, rng=2)
    assert abs(result.mean - linalg.solve(below(18), -np.ones(18))[start]) < Z * result.mean_stderr


def test_cells_can_start_from_the_steady_state_before_an_induction():
    before = cn.steady_state(BIRTH_DEATH.with_parameters(k=3))
    result = cn.response_times(BIRTH_DEATH, "X >= 8", cells=CELLS, initial=before, rng=1)
    exact = stats.poisson.pmf(np.arange(8), 3) @ np.linalg.solve(below(8), -np.ones(8))
    assert abs(result.mean - exact) < Z * result.mean_stderr


def test_cells_that_do_not_get_there_are_censored():
    result = cn.response_times(BIRTH_DEATH, "X >= 18", until=8, cells=CELLS, rng=3)
    waiting = {time: linalg.expm(time * below(18))[0] for time in (3, 8)}
    for time, row in waiting.items():
        assert stats.binomtest(round(result.survival(time) * CELLS), CELLS, row.sum()).pvalue > ALPHA
    assert result.censored == result.survival(8) > 0.5
    assert np.isnan([result.mean, result.mean_stderr, result.median, result.mode, result.survival(9)]).all()
    assert result.survival(result.quantile(0.1)) == pytest.approx(0.9)
    restricted = linalg.solve(below(18).T, waiting[8] - np.eye(18)[0]).sum()
    assert abs(result.mean_at_least - restricted) < Z * 4 / math.sqrt(CELLS)
    assert "at least" in str(result)


def test_threads_cells_and_the_length_of_the_run_leave_no_trace():
    whole = cn.response_times(BIRTH_DEATH, "X >= 18", cells=3000, rng=4, threads=2)
    part = cn.response_times(BIRTH_DEATH, "X >= 18", until=8, cells=100, rng=4, threads=1)
    np.testing.assert_array_equal(part.times, np.where(whole.times <= 8, whole.times, math.inf)[:100])


def test_a_condition_that_holds_at_the_start():
    result = cn.response_times(BIRTH_DEATH, "X >= 18", cells=3, initial={"X": [18, 0, 30]}, rng=1)
    assert (result.times == 0).tolist() == [True, False, True]


def test_noise_events_and_division_are_those_of_the_trajectories():
    model = BIRTH_DEATH.replace(
        noise=cn.LogNormalOU("k", cv=0.5, tau=2),
        events=cn.Event("time >= 1", {"k": "2*k"}),
        division=cn.Division(rate=0.5, partition="X"),
        rules={"doubled": "2*X"},
    )
    result = cn.response_times(model, "doubled >= 40", until=5, cells=200, rng=5)
    responded = np.flatnonzero(result.times < math.inf)
    assert 50 < len(responded) < 200
    grid = np.unique([*result.times[responded], *(result.times[responded] - 1e-9), *np.linspace(0, 5, 500)])
    reached = cn.simulate(model, grid, 200, rng=5)["X"].values >= 20
    np.testing.assert_array_equal(result.times, np.where(reached.any(1), grid[reached.argmax(1)], math.inf))


def test_a_condition_on_the_clock_is_met_between_reactions():
    result = cn.response_times(BIRTH, "X >= 1 && time >= 0.1", cells=CELLS, rng=6)
    assert result.times.min() == result.mode == 0.1
    assert stats.binomtest(int((result.times == 0.1).sum()), CELLS, 1 - math.exp(-1)).pvalue > ALPHA
    assert stats.kstest(result.times[result.times > 0.1], stats.expon(0.1, 0.1).cdf).pvalue > ALPHA


def test_a_mean_that_does_not_exist_is_not_given():
    result = cn.response_times(BIRTH.with_noise(cn.Static("k", stats.expon())), "X >= 1", cells=CELLS, rng=7)
    assert stats.kstest(result.times, stats.lomax(1).cdf).pvalue > ALPHA
    assert result.censored == 0
    assert np.isnan([result.mean, result.mean_stderr]).all()
    assert "too heavy" in str(result)


def test_the_default_wait_ends_when_the_rest_cannot_respond(monkeypatch):
    branching = cn.Model(["X -> 2 X; 2*X", "X -> ; X"], initial={"X": 1})
    result = cn.response_times(branching, "X >= 20", cells=CELLS, rng=8)
    extinction = 1 - 0.5 / (1 - 0.5**20)
    assert stats.binomtest(round(result.censored * CELLS), CELLS, extinction).pvalue > ALPHA
    assert result.until < 1000

    monkeypatch.setattr(response, "PATIENCE", 1000)
    hopeless = cn.response_times(BIRTH_DEATH, "X >= 500", cells=100, rng=8)
    assert hopeless.censored == 1
    assert 1000 <= hopeless.events / 100 < 2500


@pytest.mark.parametrize(
    ("feature", "until"),
    [
        ({"division": cn.Division(period=2, partition="X")}, 2000),
        ({"noise": cn.LogNormalOU("k", cv=1, tau=1)}, None),
    ],
)
def test_the_default_wait_ends_when_only_the_clock_runs(feature, until):
    idle = BIRTH_DEATH.with_parameters(k=0).replace(**feature)
    result = cn.response_times(idle, "X >= 5", cells=2, rng=1)
    assert (result.censored, result.events) == (1, 0)
    assert result.until == (until or response.PATIENCE * knot_spacing(idle.noise[0]))


def test_growth_that_the_condition_ends_is_no_runaway():
    branching = cn.Model(["X -> 2 X; 2*X", "X -> ; X"], initial={"X": 10_000})
    result = cn.response_times(branching, "X >= 3e6", until=1000, cells=1, rng=9)
    assert result.mean == pytest.approx(math.log(300), abs=Z * math.sqrt(3 / 10_000))


def test_a_large_network_runs_on_the_sparse_method():
    steps = [f"S{i} -> S{i + 1}; S{i}" for i in range(150)]
    result = cn.response_times(cn.Model(steps, initial={"S0": 1}), "S100 > 0", cells=5000, rng=10)
    assert (result.method, result.events) == ("sparse", 100 * 5000)
    assert stats.kstest(result.times, stats.gamma(100).cdf).pvalue > ALPHA


@pytest.mark.parametrize(
    ("name", "threshold", "quiet", "noisy"), [("gene", 500, 2320, 5360), ("autoregulation", 150, 1180, 2100)]
)
def test_fluctuations_slow_the_mean_response_and_hasten_the_typical_one(name, threshold, quiet, noisy):
    """The expected means are from an independent simulation, and good to about 2%."""
    model = cn.example(name)
    models = [model, model.with_noise(cn.LogNormalOU("v0", cv=1, tau=1e4))]
    results = [cn.response_times(m, f"P >= {threshold}", cells=CELLS, rng=11) for m in models]
    for result, mean in zip(results, (quiet, noisy), strict=True):
        assert abs(result.mean - mean) < Z * result.mean_stderr + 0.02 * mean
    if name == "gene":  # with feedback the mode falls by 5%, which this sample cannot resolve
        assert [result.mode for result in results] == pytest.approx([1400, 1000], rel=0.2)
        assert results[1].mode < results[0].mode


def test_from_the_steady_state():
    result = cn.response_times(BIRTH_DEATH, "X >= 15", initial="steady", cells=CELLS, rng=1)
    start, generator = stats.poisson(10).pmf(np.arange(15)), below(15)
    for time in (0, 0.5, 3):
        waiting = (start @ linalg.expm(generator * time)).sum()
        assert stats.binomtest(int((result.times > time).sum()), CELLS, waiting).pvalue > ALPHA
    assert abs(result.mean + start @ np.linalg.solve(generator, np.ones(15))) < Z * result.mean_stderr


def test_from_the_steady_state_each_cell_matches_its_own_environment():
    model = BIRTH_DEATH.with_noise(cn.Static("k", stats.gamma(2, scale=5)))
    result = cn.response_times(
        model, "X > k + 3 && time >= 2", initial="steady", until=2.5, cells=CELLS, rng=1
    )
    rates = stats.gamma(2, scale=5).ppf((np.arange(10_000) + 0.5) / 10_000)
    at_once = np.isclose(result.times, 2)
    assert result.times.min() == pytest.approx(2)
    assert (
        stats.binomtest(int(at_once.sum()), CELLS, stats.poisson(rates).sf(rates + 3).mean()).pvalue > ALPHA
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [(BIRTH, "do not settle"), (BIRTH_DEATH.replace(events=cn.Event("time >= 1", {"k": 0})), "has events")],
)
def test_a_model_without_one_steady_state_cannot_start_in_it(monkeypatch, model, message):
    monkeypatch.setattr(response, "MAX_EVENTS", 1e4)
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.response_times(model, "X >= 15", initial="steady")


@pytest.mark.parametrize(
    ("distribution", "mode"),
    [(stats.expon(), 0), (stats.norm(1e6), 1e6), (stats.lognorm(0.7), math.exp(-0.49))],
)
def test_summaries_of_known_shapes(distribution, mode):
    result = sample(distribution.ppf((np.arange(10_000) + 0.5) / 10_000))
    assert result.mode == pytest.approx(mode, abs=0.03)
    assert result.mean == result.mean_at_least == pytest.approx(distribution.mean(), abs=0.001)
    assert result.quantile([0.1, 0.5]) == pytest.approx(distribution.ppf([0.1, 0.5]), abs=0.001)


def test_a_density_that_is_still_rising_has_no_mode():
    assert math.isnan(sample(np.sqrt(np.linspace(0, 1, 10_000)), until=0.9).mode)


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".json"])
def test_saving_keeps_everything(tmp_path, suffix):
    result = cn.response_times(BIRTH_DEATH, "X >= 18", until=8, cells=100, rng=1)
    cn.save(result, tmp_path / f"times{suffix}")
    loaded = cn.load_result(tmp_path / f"times{suffix}")
    np.testing.assert_array_equal(loaded.times, result.times)
    assert json.dumps(loaded.to_dict()) == json.dumps(result.to_dict())


@pytest.mark.parametrize("times", [[0.0], [9.0, 9.0], np.linspace(0, 10, 50), np.linspace(0, 1, 50)])
def test_every_sample_can_be_shown(tmp_path, times):
    result = sample(times, until=8)
    result.plot().savefig(tmp_path / "times.png", dpi=30)
    assert result.plot().axes[1].get_ylabel() == "fraction still waiting"
    assert ("none" in str(result)) == (max(times) <= 8)


@pytest.mark.parametrize(
    ("condition", "options", "message"),
    [
        ("Y >= 5", {}, "condition.*unknown name 'Y'"),
        ("X", {}, "expected a comparison"),
        (500, {}, "expected a comparison"),
        ("X >= k", {}, "k fluctuates on every timescale"),
        ("X >= 5", {"until": 0}, "until must be above 0"),
        ("X >= 5", {"cells": 0}, "cells must be at least 1"),
        ("X >= 5", {"cells": 1e13}, "fewer cells"),
        ("X >= 5", {"initial": "stedy"}, "did you mean 'steady'"),
        ("X >= 5", {"initial": {"X": -1}}, "initial"),
    ],
)
def test_bad_requests_are_named(condition, options, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.response_times(BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=1)), condition, **options)
