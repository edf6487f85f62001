"""Extrinsic noise in the kernel and in its slow twin, against closed forms."""

import numpy as np
import pytest
from exact import assert_follows, assert_mean, assert_variance
from scipy import integrate, stats

import cellnoise as cn
from cellnoise.simulation.environments import knot_spacing
from cellnoise.simulation.first_reaction import waiting_time

BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1})
BIRTH = BIRTH_DEATH.with_parameters(d=0)
HILL = cn.Model(["-> X; 20*s^4/(1 + s^4)"], {"s": 0})
BOTH = pytest.mark.parametrize(("method", "cells"), [("auto", 100_000), ("first-reaction", 150)])


def covariance(lag, cv, tau, power=1):
    """Of the fluctuating factor raised to a power, relative to its squared mean."""
    return np.expm1(power**2 * np.log1p(cv**2) * np.exp(-np.abs(lag) / tau))


def filtered(autocovariance, rate, lags):
    """The variance that a fluctuating input passes on to a species that relaxes at `rate`."""
    return integrate.trapezoid(autocovariance * rate * np.exp(-rate * lags), lags)


@pytest.mark.parametrize("cv", [0.1, 1, 2, 5])
@pytest.mark.parametrize("power", [1, -1, 2])
def test_the_knots_bias_no_network_by_half_a_percent(cv, power):
    spacing = knot_spacing(cn.LogNormalOU("k", cv=cv, tau=1))
    lags = np.concatenate([[0], np.geomspace(1e-9, 40, 40_000)])
    knots = np.arange(0, 41, spacing)
    held = np.interp(lags, knots, covariance(knots, cv, 1, power))
    for rate in np.geomspace(1e-4, 1e6, 31):
        assert filtered(held, rate, lags) == pytest.approx(
            filtered(covariance(lags, cv, 1, power), rate, lags), 0.002
        )


def test_the_simulated_rate_has_that_autocovariance_between_knots():
    source = cn.LogNormalOU("k", cv=1, tau=32)
    lags = np.array([0, 0.25, 0.5, 1, 1.5]) * knot_spacing(source)
    logs = np.log(cn.simulate(BIRTH.with_noise(source), 7.3 + lags, 50_000, species="k", rng=1)["k"].values)
    knots = np.arange(3) * knot_spacing(source)
    assert_mean((logs - logs[:, :1]) ** 2, 2 * np.log(2) * np.interp(lags, knots, -np.expm1(-knots / 32)))


@pytest.mark.parametrize(("cv", "tau"), [(1, 1), (2, 0.5), (0.3, np.inf)])
def test_a_rate_is_log_normal_and_stationary_from_the_start(cv, tau):
    model = BIRTH.with_parameters(k=0.5).with_noise(cn.LogNormalOU("k", cv=cv, tau=tau))
    times = np.array([0, 0.01, 0.4, 1, 3])
    rates = cn.simulate(model, times, 100_000, species="k", rng=2)["k"].values
    variance = np.log1p(cv**2)
    z = (np.log(rates / 0.5) + variance / 2) / np.sqrt(variance)
    assert all(stats.kstest(column, "norm").pvalue > 1e-6 for column in z.T)
    assert_mean(rates, 0.5)
    assert_mean(z * z[:, :1], np.exp(-times / tau))


@pytest.mark.parametrize("correlation", [1, 0.6, 0, -0.5])
@pytest.mark.parametrize(("method", "cells"), [("auto", 50_000), ("first-reaction", 300)])
def test_parameters_of_one_source_have_its_correlation(correlation, method, cells):
    source = cn.LogNormalOU("a", "b", "c", cv=1, tau=1, correlation=correlation)
    model = cn.Model(["-> X; a*b*c"], dict.fromkeys("abc", 0.1), noise=source)
    step = {"step": 0.02} if method == "first-reaction" else {}
    runs = cn.simulate(model, [0, 0.7], cells, species=list("abc"), rng=3, method=method, **step)
    a, b, c = ((np.log(runs[name].values / 0.1) + np.log(2) / 2) / np.sqrt(np.log(2)) for name in "abc")
    for one, other in ((a, b), (a, c), (b, c)):
        assert_mean(one * other, correlation)
    assert_mean(c * c, 1)
    assert correlation < 1 or (runs["a"] == runs["c"]).all()


def test_separate_sources_are_independent():
    model = BIRTH_DEATH.with_noise(*(cn.LogNormalOU(name, cv=1, tau=1) for name in "kd"))
    runs = cn.simulate(model, [0, 2], 50_000, species=["k", "d"], rng=1)
    assert_mean(runs["k"] * runs["d"], 10)


@pytest.mark.parametrize("tau", [0.05, 1, 1e4])
def test_noise_faster_or_slower_than_the_network_gives_the_exact_variance(tau):
    runs = cn.simulate(BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=tau)), [8], 60_000, rng=4)
    lags = np.concatenate([[0], np.geomspace(1e-6, 40, 5000)])
    assert_mean(runs["X"], 10 * -np.expm1(-8))
    assert_variance(runs["X"], 10 + 100 * filtered(covariance(lags, 1, tau), 1, lags), slack=0.005)


@BOTH
def test_noise_inside_a_nonlinear_law(method, cells):
    model = HILL.with_parameters(s=0.6).with_noise(cn.LogNormalOU("s", cv=1, tau=4))
    level = stats.lognorm(np.sqrt(np.log(2)), scale=0.6 / np.sqrt(2))
    runs = cn.simulate(model, [1], cells, rng=5, method=method)
    assert_mean(runs["X"], level.expect(lambda s: 20 * s**4 / (1 + s**4)))


@BOTH
def test_a_gamma_rate_makes_a_negative_binomial(method, cells):
    model = BIRTH.with_noise(cn.Static("k", stats.gamma(3, scale=2)))
    runs = cn.simulate(model, [0, 1], cells, species=["X", "k"], rng=6, method=method)
    assert_follows(runs["X"][:, 1], stats.nbinom(3, 1 / 3))
    assert (runs["k"][:, 0] == runs["k"][:, 1]).all()


@BOTH
def test_a_ramp_inside_a_hill_function_gives_the_exact_integral(method, cells):
    runs = cn.simulate(HILL.with_noise(cn.Series("s", [0, 1], [0, 3])), [0.3, 1], cells, rng=7, method=method)
    for time in (0.3, 1):
        exact = integrate.quad(lambda t: 20 * (3 * t) ** 4 / (1 + (3 * t) ** 4), 0, time)[0]
        assert_follows(runs["X"].sel(time=time), stats.poisson(exact))


def test_a_ramp_through_a_narrow_peak_is_not_missed():
    model = cn.Model(["-> X; 1e5*exp(-((s - 1)/1e-4)^2)"], {"s": 0}, noise=cn.Series("s", [0, 3], [0, 3]))
    assert_follows(cn.simulate(model, [3], 20_000, rng=1)["X"], stats.poisson(10 * np.sqrt(np.pi)))


@BOTH
@pytest.mark.parametrize(
    ("interpolation", "rates", "births"),
    [("linear", [4, 2, 9, 1, 1], [2, 5.5, 6, 11, 13]), ("step", [4, 4, 9, 1, 1], [2, 6, 8, 17, 19])],
)
def test_a_series_with_a_jump_and_held_ends(method, cells, interpolation, rates, births):
    series = cn.Series("k", [1, 2, 2, 3], [4, 0, 9, 1], interpolation)
    runs = cn.simulate(
        BIRTH.with_noise(series), [0.5, 1.5, 2, 3, 5], cells, species=["X", "k"], rng=8, method=method
    )
    assert (runs["k"] == rates).all()
    assert_mean(runs["X"], births)


def test_each_cell_can_have_its_own_path():
    levels = np.tile([1.0, 20.0], 5000)
    series = cn.Series("k", [0, 1], np.column_stack([levels, 3 * levels]))
    births = cn.simulate(BIRTH.with_noise(series), [1], 10_000, rng=9)["X"].values
    assert_follows(births[::2], stats.poisson(2))
    assert_follows(births[1::2], stats.poisson(40))


def test_cells_replayed_in_one_frozen_environment_show_intrinsic_noise_alone():
    times = np.linspace(0, 3, 301)
    path = cn.simulate(BIRTH.with_noise(cn.LogNormalOU("k", cv=1, tau=1)), times, species="k", rng=1)["k"][0]
    replayed = cn.simulate(BIRTH.with_noise(cn.Series("k", path.time, path)), [3], 50_000, rng=2)
    assert_follows(replayed["X"], stats.poisson(integrate.trapezoid(path, times)))


@pytest.mark.parametrize(("interpolation", "births"), [("step", 5), ("linear", 10)])
def test_the_twin_with_a_given_step_makes_the_papers_approximation(interpolation, births):
    model = BIRTH.with_noise(cn.Series("k", [0, 1], [0, 20]))
    runs = cn.simulate(
        model, [1], 1000, rng=1, method="first-reaction", interpolation=interpolation, step=0.5
    )
    assert_mean(runs["X"], births)


@pytest.mark.parametrize(("a0", "a1"), [(2, 3), (2, 0), (0, 3), (2, -1), (2, 1e-18)])
def test_the_twins_waiting_time_solves_its_integral(a0, a1):
    wait = waiting_time(a0, a1, 0.7)
    assert a0 * wait + a1 * wait**2 / 2 == pytest.approx(0.7)


def test_a_falling_propensity_may_never_fire():
    assert waiting_time(2, -1, 2.1) == waiting_time(0, 0, 0.7) == np.inf
