import math

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 20, "d": 0.5}, time_unit="$h^$")
CASCADE = cn.Model(["-> A; 2", "A -> ; A/2", "A -> A + X; 5*A", "X -> ; X"])
THEORIES = ["moments", "langevin"]


def static(variance):
    """X has a mean and an intrinsic variance of 40, and this extrinsic variance."""
    return BIRTH_DEATH.with_noise(cn.Static("k", stats.gamma(1600 / variance, scale=variance / 80)))


def assert_agrees(result, exact):
    """Within six standard errors, since there are many lags."""
    for name in ("total", "intrinsic", "extrinsic", "mean", "lifetime", "integral_time", "plateau"):
        found, expected, error = getattr(result, name), getattr(exact, name), getattr(result.stderr, name)
        assert np.allclose(found, expected, rtol=1e-9, atol=6 * error + 1e-9), (name, found, expected, error)


@pytest.mark.parametrize("method", THEORIES)
@pytest.mark.parametrize("rate", [1e-9, 0.5, 1e7])
def test_birth_and_death_forget_exponentially(method, rate):
    result = cn.autocorrelation(BIRTH_DEATH.with_parameters(d=rate), "X", method=method)
    np.testing.assert_allclose(result.total, np.exp(-rate * result.lags), atol=1e-10)
    assert (result.lifetime, result.integral_time) == pytest.approx((1 / rate, 1 / rate))
    assert not result.extrinsic.any()
    assert result.plateau == 0
    assert 1e-4 < result.total[-1] < 0.01


@pytest.mark.parametrize("method", THEORIES)
def test_a_coloured_source_mixes_its_timescales_with_the_network(method):
    lags, tau, d = np.array([0, 0.3, 2, 11, 1e4]), 3, 0.5
    extrinsic, area = np.zeros(len(lags)), 80
    for n in range(1, 20):
        weight, r = 400 * math.log(2) ** n / math.factorial(n), n / tau
        extrinsic += weight * (d * np.exp(-r * lags) - r * np.exp(-d * lags)) / (d * (d**2 - r**2))
        area += weight / (r * d**2)
    variance = 40 + extrinsic[0]
    result = cn.autocorrelation(BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=tau)), "X", lags, method)
    np.testing.assert_allclose(result.extrinsic, extrinsic / variance, atol=1e-6)
    np.testing.assert_allclose(result.intrinsic, 40 * np.exp(-d * lags) / variance, atol=1e-6)
    assert result.integral_time == pytest.approx(area / variance, rel=1e-6)


@pytest.mark.parametrize("method", THEORIES)
@pytest.mark.parametrize(
    ("variance", "lifetime"), [(10, -2 * math.log((1 / math.e - 0.2) / 0.8)), (40, math.inf)]
)
def test_a_static_source_leaves_a_plateau(method, variance, lifetime):
    result = cn.autocorrelation(static(variance), "X", method=method)
    assert result.plateau == pytest.approx(variance / (40 + variance), rel=1e-4)
    assert (result.lifetime, result.integral_time) == pytest.approx((lifetime, math.inf), rel=1e-4)
    assert cn.autocorrelation(static(variance), "X", [1e18], method).total == pytest.approx([result.plateau])


@pytest.mark.parametrize("method", THEORIES)
def test_static_sources_that_cancel_leave_no_plateau(method):
    model = BIRTH_DEATH.with_noise(cn.LogNormalOU("k", "d", cv=0.01, tau=math.inf))
    result = cn.autocorrelation(model, "X", method=method)
    assert (result.plateau, result.integral_time) == pytest.approx((0, 2), rel=1e-3)


@pytest.mark.parametrize("method", THEORIES)
def test_a_shared_regulator_is_extrinsic(method):
    apart, shared = (cn.autocorrelation(CASCADE, "X", [0, 1, 4], method, shared=names) for names in ((), "A"))
    np.testing.assert_allclose(shared.total, apart.intrinsic)
    np.testing.assert_allclose(shared.intrinsic, 20 * np.exp(-shared.lags) / (20 + 100 / 1.5))


def test_the_lifetime_of_a_ringing_network_is_its_first_fall():
    ring = cn.Model(["-> X; 20 + 10*X", "X + Y -> 2 Y; X*Y/100", "Y -> ; 9*Y"], initial={"X": 900, "Y": 900})
    result = cn.autocorrelation(ring, "X", np.linspace(0, 2, 2001), "langevin")
    assert result.total.min() < -0.9
    assert result.lifetime == pytest.approx(result.lags[(result.total < 1 / math.e).argmax()], abs=1e-3)


@pytest.mark.parametrize(
    ("model", "shared"),
    [
        (BIRTH_DEATH.with_noise(cn.LogNormalOU("d", cv=0.4, tau=3)), ()),
        (static(10), ()),
        (static(160), ()),
        (CASCADE, "A"),
    ],
)
def test_simulation_meets_the_exact_curves(model, shared):
    lags = [0.013, 0.5, 1.7, 6, 50]
    result = cn.autocorrelation(model, "X", lags, "simulation", shared=shared, rtol=0.004, rng=1)
    assert result.stderr.total.max() <= 0.004
    assert_agrees(result, cn.autocorrelation(model, "X", lags, shared=shared))


def test_periodic_forcing_is_extrinsic_and_never_fades():
    model = cn.Model(["-> X; 20*(1 + sin(time))", "X -> ; X"])
    result = cn.autocorrelation(model, "X", rng=1)
    assert result.method == "simulation"
    assert math.isnan(result.integral_time)
    assert (abs(result.extrinsic - np.cos(result.lags) * 100 / 120) < 6 * result.stderr.extrinsic).all()
    assert "undetermined" in repr(result)


def test_a_seed_gives_one_result_on_any_threads():
    one, two = (
        cn.autocorrelation(static(10), "X", None, "simulation", rtol=0.1, rng=2, threads=n) for n in (1, 2)
    )
    assert one.to_dataset().identical(two.to_dataset())


@pytest.mark.slow
def test_standard_errors_match_the_spread_between_seeds():
    model = BIRTH_DEATH.with_noise(cn.LogNormalOU("d", cv=0.4, tau=3))
    exact = cn.autocorrelation(model, "X", [2])
    results = [cn.autocorrelation(model, "X", [2], "simulation", rtol=1, rng=seed) for seed in range(200)]
    for name in ("total", "extrinsic", "lifetime", "integral_time"):
        z = np.array([(getattr(r, name) - getattr(exact, name)) / getattr(r.stderr, name) for r in results])
        print(name, z.mean(), z.std())
        assert abs(z.mean()) < 0.4
        assert 0.75 < z.std() < 1.3


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".json"])
def test_a_result_is_saved_and_opened(tmp_path, suffix):
    result = cn.autocorrelation(static(40), "X")
    cn.save(result, tmp_path / f"memory{suffix}")
    assert cn.load_result(tmp_path / f"memory{suffix}").to_dict() == result.to_dict()


def test_the_dataset_has_the_unit_on_its_times():
    dataset = cn.autocorrelation(BIRTH_DEATH, "X").to_dataset()
    units = [
        dataset[name].attrs.get("units") for name in ("lag", "lifetime", "integral_time_stderr", "total")
    ]
    assert units == ["$h^$", "$h^$", "$h^$", None]


@pytest.mark.slow
def test_errors_are_honest_with_the_fewer_runs_of_a_dear_model():
    model = BIRTH_DEATH.with_parameters(k=6000, d=1)
    runs = [cn.autocorrelation(model, "X", [1], "simulation", rtol=0.05, rng=seed) for seed in range(40)]
    assert runs[0].details["environments"] == 128
    scores = [(run.total[0] - math.exp(-1)) / run.stderr.total[0] for run in runs]
    assert 0.25 < np.mean(np.square(scores)) < 2.5


def test_the_plot_shows_the_curves_and_the_lifetime():
    result = cn.autocorrelation(static(10), "X")
    figure = result.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    lines = {line.get_label().split()[0]: line for line in figure.axes[0].lines}
    for kind in ("total", "intrinsic", "extrinsic"):
        np.testing.assert_array_equal(lines[kind].get_ydata(), getattr(result, kind))
    assert lines["lifetime"].get_xdata() == [result.lifetime]


def test_a_sweep_tabulates_the_lifetimes():
    table = cn.sweep(cn.autocorrelation, BIRTH_DEATH, over={"d": [0.5, 4]}, species="X")
    np.testing.assert_allclose(table["lifetime"], [2, 0.25])


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (BIRTH_DEATH, {"lags": [-1, 1]}, "lags must be at least 0"),
        (BIRTH_DEATH, {"lags": [2, 1]}, "lags must increase"),
        (BIRTH_DEATH, {"lags": np.arange(6000)}, "the limit is 5,000"),
        (BIRTH_DEATH, {"lags": [1e300]}, "lags must be at most"),
        (BIRTH_DEATH, {"method": "ucna"}, "unknown method"),
        (BIRTH_DEATH, {"lags": [1e13], "method": "simulation"}, "past the limit"),
        (BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=1e100)), {}, "too far apart"),
        (BIRTH_DEATH.with_noise(cn.Series("k", [0, 1], [1, 2])), {}, "Series for k has no stationary state"),
        (cn.Model(["-> X; 9", "X -> ; X^2"]), {"method": "moments"}, "moments cannot be solved"),
    ],
)
def test_bad_input_is_named(model, settings, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.autocorrelation(model, "X", **settings)
