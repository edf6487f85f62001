import math

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

BIRTH_DEATH, TOGGLE = cn.example("birth-death"), cn.example("toggle")


def sampled(model, **options):
    return cn.steady_state(model, "simulation", rng=1, **options)


def assert_moments(dist, name, mean, std, within=0.02):
    assert abs(dist.mean(name) - mean) < 5 * dist.stderr(name) < 5 * within * std
    assert abs(dist.std(name) - std) < 5 * dist.stderr(name, "std") < 5 * within * std


def test_modes_that_exchange_give_one_distribution():
    dist = sampled(TOGGLE)
    assert_moments(dist, "U", 6.431385, 5.068038)
    assert abs(dist.probability("U > V") - 0.6824) < 5 * dist.stderr("U > V") < 0.02


def test_dear_modes_are_sampled_from_the_cells_that_settled(monkeypatch):
    monkeypatch.delattr("cellnoise.stationary.sampled.lineages._Lineages.fresh")
    dist = sampled(TOGGLE.with_parameters(ru=5000, rv=4500), max_events=2e7)
    # Each mode's main species is all but unrepressed, and so is Poisson.
    for mode, name, level in zip(dist.modes, "VU", [4500, 5000], strict=True):
        assert_moments(mode, name, level, math.sqrt(level), within=0.06)


def test_modes_that_do_not_exchange_have_unknown_weights():
    model = TOGGLE.with_parameters(ru=100, rv=90)
    dist, exact = sampled(model), cn.steady_state(model)
    with pytest.raises(cn.CellNoiseError, match="weights are unknown"):
        dist.mean("U")
    for mode, name, side in zip(dist.modes, "VU", ["U < V", "U > V"], strict=True):
        assert_moments(mode, name, exact.given(side).mean(name), exact.given(side).std(name))
    assert sampled(model, weights=[1, 3]).probability("U > V") == pytest.approx(0.75)


def test_a_slow_leak_is_not_taken_for_a_weight_and_does_not_widen_the_mode():
    model = TOGGLE.with_parameters(ru=100, rv=30)
    dist = sampled(model, max_events=3e7)
    assert not dist.basin_weights_known
    assert dist.details["left_mode"][0] > 0.05 > dist.details["left_mode"][1]
    assert dist.modes[0].probability("U > 30") < 1e-3


def test_extinction_that_is_too_rare_to_see_is_still_a_mode():
    dist = sampled(cn.Model(["X -> 2 X; 2*X", "X -> ; X + X*X/200"], initial={"X": 50}))
    assert [mode.mean() for mode in dist.modes] == pytest.approx([0, 198], abs=2)


@pytest.mark.parametrize(
    "source", [cn.Static("ks", stats.gamma(2, scale=10)), cn.LogNormalOU("kd", cv=0.5, tau=3)]
)
def test_extrinsic_noise_agrees_with_the_noise_decomposition(source):
    eta = cn.decompose_noise(BIRTH_DEATH.with_noise(source), "X", "moments")
    assert_moments(sampled(BIRTH_DEATH.with_noise(source)), "X", eta.mean, eta.mean * eta.total)


def test_the_steady_state_is_that_after_the_last_event():
    dist = cn.steady_state(BIRTH_DEATH.replace(events=[cn.Event("time >= 500", {"ks": 30})]), rng=1)
    assert_moments(dist, "X", 30, math.sqrt(30))


@pytest.mark.parametrize(
    ("sampling", "age", "square"), [(None, 1 / 2, 1 / 3), ("population", 0.442695, 0.277348)]
)
def test_a_population_with_a_fixed_period_is_younger_than_a_lineage(sampling, age, square):
    # A cell of age a holds a Poisson count of mean 100·(1 + a).
    model = cn.Model(["-> X; 100"], division=cn.Division(period=1, partition="X"))
    mean = 100 * (1 + age)
    dist = cn.steady_state(model, sampling=sampling, rng=1)
    assert_moments(dist, "X", mean, math.sqrt(mean + 1e4 * (square - age**2)), within=0.005)


@pytest.mark.parametrize(
    ("rate", "sampling"), [("0.5", "lineage"), ("0.5", "population"), ("2/(1 + X/3)", "population")]
)
def test_dividing_cells_agree_with_the_solver(rate, sampling):
    model = cn.Model(["-> X; 10", "X -> ; X/2"], division=cn.Division(rate, "X"))
    exact = cn.steady_state(model, "direct", sampling=sampling)
    assert_moments(sampled(model, sampling=sampling), "X", exact.mean(), exact.std())


@pytest.mark.parametrize("reactions", [["-> X; 1"], ["-> X; 1", "X -> 2 X; X"]])
def test_growth_without_bound_is_refused(reactions):
    with pytest.raises(cn.ConvergenceError, match=r"X (keeps growing|grows without bound)"):
        sampled(cn.Model(reactions))


def test_threads_change_nothing():
    one, two = (sampled(BIRTH_DEATH, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.states, two.states)


@pytest.mark.slow
def test_standard_errors_are_honest():
    runs = [cn.steady_state(TOGGLE, "simulation", rng=seed, max_events=2e7) for seed in range(100)]
    scores = [(dist.mean("U") - 6.431385) / dist.stderr("U") for dist in runs]
    assert 1e-6 < stats.chi2.cdf(np.square(scores).sum(), len(scores)) < 1 - 1e-6


@pytest.mark.slow
def test_a_sampled_t7_population_agrees_with_the_solver():
    exact = cn.steady_state(cn.example("t7"), sampling="population")
    dist = sampled(cn.example("t7"), sampling="population")
    assert_moments(dist, "n", exact.mean("n"), exact.std("n"))
    assert abs(dist.probability("n > 2") - exact.probability("n > 2")) < 5 * dist.stderr("n > 2") < 0.02


@pytest.mark.slow
def test_both_modes_of_rb_e2f_match_long_simulations():
    model = cn.example("rb-e2f")
    dist = cn.steady_state(model, rng=1)
    assert not dist.basin_weights_known
    starts = sorted((point for point in cn.fixed_points(model) if point.stable), key=lambda point: point["E"])
    for mode, start in zip(dist.modes, starts, strict=True):
        counts = {name: round(amount) for name, amount in start.state.items()}
        runs = cn.simulate(model, np.arange(400, 5400, 5), cells=128, initial=counts, rng=2)
        for name in model.species:
            assert mode.std(name) == pytest.approx(float(runs[name].std()), rel=0.05)
