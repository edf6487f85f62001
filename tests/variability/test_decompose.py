import json
import math

import numpy as np
import pytest
from scipy import stats
from variability.agreement import assert_agrees, exact

import cellnoise as cn

BIRTH_DEATH = cn.example("birth-death")  # made at ks = 10, lost at kd = 1


def noise(model, species="X", **options):
    return cn.decompose_noise(model, species, "simulation", **{"rng": 1} | options)


@pytest.mark.parametrize(("mean", "start", "rtol"), [(10, 0, 0.005), (0.01, 0, 0.01), (2000, 0, 0.03)])
def test_poisson_noise_is_all_intrinsic(mean, start, rtol):
    result = noise(BIRTH_DEATH.with_parameters(ks=mean).with_initial(X=start), rtol=rtol)
    assert_agrees(result, exact(mean, mean))
    assert max(result.squared_stderr[1:]) <= rtol * result.squared.total
    assert result.extrinsic == result.stderr.extrinsic == 0


def test_a_start_a_million_times_too_high_is_forgotten():
    assert_agrees(noise(BIRTH_DEATH.with_parameters(ks=1).with_initial(X=10**6)), exact(1, 1))


def test_a_static_birth_rate():
    result = noise(BIRTH_DEATH.with_noise(cn.Static("ks", stats.gamma(4, scale=2.5))))
    assert_agrees(result, exact(10, 10, 25))
    # The sample of pairs is a fair one, although extreme environments were drawn more often.
    assert result.reporters.var() == pytest.approx(35, rel=0.25)


@pytest.mark.parametrize(("shape", "rtol"), [(10, 0.01), (3, 0.03)])
def test_a_static_decay_rate(shape, rtol):
    # With shape 3 the variance barely exists, and much of it lies in rare cells that are slow to fill.
    lifetime = stats.invgamma(shape)
    result = noise(BIRTH_DEATH.with_noise(cn.Static("kd", stats.gamma(shape))), rtol=rtol)
    assert_agrees(result, exact(10 * lifetime.mean(), 10 * lifetime.mean(), 100 * lifetime.var()))


def test_rare_excursions_are_sought_out_and_weighted_back():
    model = BIRTH_DEATH.with_noise(cn.LogNormalOU("ks", cv=1.5, tau=5))
    result = noise(model, rtol=0.03)
    assert_agrees(result, cn.decompose_noise(model, "X", "moments").squared)
    # Taken as they come, the runs would need about 5e5 for this error.
    assert result.details["duration"] < 2e5


def test_a_rule_as_the_reporter_beside_a_counter_that_grows_for_ever():
    model = cn.Model(["-> X; 10", "X -> Lost; X"], rules={"signal": "2*X + 5"})
    assert_agrees(noise(model, "signal"), exact(25, 40))


def test_a_switch_that_mixes():
    result = noise(cn.example("toggle"), "U")
    assert_agrees(result, exact(6.431385, 5.068038**2))


def test_a_duration_is_the_time_measured():
    short, long = (noise(BIRTH_DEATH, duration=duration) for duration in (1e4, 16e4))
    assert (short.details["duration"], long.details["duration"]) == pytest.approx((1e4, 16e4))
    assert short.stderr.mean / long.stderr.mean == pytest.approx(4, rel=0.45)
    assert_agrees(long, exact(10, 10))


def test_a_window_averages_over_a_transient():
    # The mean is 10t, so its change over the window is extrinsic.
    assert_agrees(noise(BIRTH_DEATH.with_parameters(kd=0), window=(1, 3)), exact(20, 20, 400 / 12))


def test_a_series_with_several_paths():
    series = cn.Series("ks", [0, 100], [[5, 5], [10, 10], [15, 15]])
    assert_agrees(noise(BIRTH_DEATH.with_noise(series)), exact(10, 10, 50 / 3))


def test_a_series_too_short_to_forget_the_start():
    with pytest.raises(cn.ConvergenceError, match="lengthen the series"):
        noise(BIRTH_DEATH.with_noise(cn.Series("ks", [0, 2], [5, 15])))


def test_periodic_forcing_is_extrinsic():
    # The decay passes a share 1/√2 of the amplitude.
    assert_agrees(noise(cn.Model(["-> X; 10*(1 + sin(time))", "X -> ; X"])), exact(10, 10, 25))


def test_reporters_share_division_at_a_fixed_period():
    # At age a, X is Poisson with mean 10(1 + a).
    model = cn.Model(["-> X; 10"], division=cn.Division(partition="X", period=1))
    assert_agrees(noise(model), exact(15, 15, 100 / 12))


def test_reporters_share_timed_events():
    model = BIRTH_DEATH.replace(events=cn.Event("time >= 500", {"ks": 30}))
    assert_agrees(noise(model), exact(30, 30))
    # After the event the mean is 30 − 20·exp(−t).
    lag, squared_lag = 20 * -math.expm1(-2) / 2, 400 * -math.expm1(-4) / 4
    assert_agrees(noise(model, window=(500, 502)), exact(30 - lag, 30 - lag, squared_lag - lag**2))


def test_threads_do_not_change_the_result():
    model = BIRTH_DEATH.with_noise(cn.Static("ks", stats.gamma(4, scale=2.5)))
    one, three = (noise(model, rtol=0.03, threads=threads) for threads in (1, 3))
    assert one == three
    assert np.array_equal(one.reporters, three.reporters)
    assert one != noise(model, rtol=0.03, rng=2)


def test_the_result_is_plain_data():
    result = noise(BIRTH_DEATH, rtol=0.1)
    values = [*result.details.values(), *result.squared, *result.squared_stderr]
    assert {type(value) for value in values} == {int, float}
    assert json.loads(json.dumps(result.to_dict()))["details"]["seed"] == 1
    assert cn.NoiseDecomposition.from_dataset(result.to_dataset()) == result


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"events": cn.Event("X > 15", {"X": 0})}, r"own state \(X\)"),
        ({"division": cn.Division("0.01*X", "X")}, r"own state \(X\)"),
        ({"reactions": ["-> X; ks*time", "X -> ; kd*X"]}, "window="),
    ],
)
def test_what_reporters_cannot_share_or_average_is_refused(change, message):
    with pytest.raises(cn.ModelError, match=message):
        noise(BIRTH_DEATH.replace(**change))


@pytest.mark.parametrize(
    "bad",
    [
        {"species": "Y"},
        {"species": ["X"]},
        {"method": "guess"},
        {"rtol": 0},
        {"rtol": 2},
        {"rtol": 1e-9},
        {"duration": -1},
        {"duration": math.inf},
        {"duration": 1e30},
        {"window": (3, 1)},
        {"window": (1, 1)},
        {"window": (-1, 1)},
        {"window": 5},
        {"max_events": 0},
        {"threads": 0},
    ],
    ids=str,
)
def test_bad_arguments_are_named(bad):
    with pytest.raises(cn.CellNoiseError, match=next(iter(bad))):
        cn.decompose_noise(BIRTH_DEATH, **{"species": "X", "method": "simulation", "rng": 1} | bad)
