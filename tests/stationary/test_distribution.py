import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cellnoise as cn
from tests.stationary.known_tables import drawn, poisson, table, toggle


def stuck():
    rng = np.random.default_rng(1)
    counts = np.concatenate([rng.poisson(3, 4000), rng.poisson(80, 1000)])
    return cn.Distribution("X", counts, method="runs", basins=counts > 30, basin_weights_known=False)


def test_moments_are_poissons():
    dist = table(poisson(9))
    found = dist.mean(), dist.variance(), dist.skewness(), dist.kurtosis(), dist.mean("X*(X - 1)")
    assert found == pytest.approx((9, 9, 1 / 3, 1 / 9, 81), rel=1e-10)
    assert dist.quantile("X", 0.9) == stats.poisson.ppf(0.9, 9)
    assert dist.stderr() == 0
    assert dist.marginal().sel(X=100) == pytest.approx(stats.poisson.pmf(100, 9), rel=1e-10, abs=0)


def test_the_toggle_has_its_published_figures():
    dist = toggle()
    found = dist.mean("U"), dist.std("V"), dist.probability("U > V"), dist.on_fraction("U", versus="V").halved
    assert found == pytest.approx((6.431385, 4.108133, 0.682400, 0.686987), abs=1e-6)
    assert dist.covariance("U", "V") == pytest.approx(dist.mean("U*V") - dist.mean("U") * dist.mean("V"))
    assert dist.mean("ru/(Ku + V^beta)") == pytest.approx(dist.mean("du*U"))
    assert dist.marginal("V", "U").sum("V").values == pytest.approx(dist.marginal("U").values)


def test_conditioning_splits_a_poisson_sum_binomially():
    part = table(np.outer(poisson(3, 40), poisson(7, 40)), ["A", "B"]).given("A + B == 10")
    assert part.select("A").probabilities == pytest.approx(stats.binom.pmf(np.arange(11), 10, 0.3))


def test_a_parameter_that_varies_is_not_taken_for_a_constant():
    model = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 2, "d": 1}, rules={"loss": "d*X", "net": "k - d*X"})
    dist = table(poisson(2), model=model.with_noise(cn.LogNormalOU("k", cv=1, tau=1)))
    assert dist.mean("loss") == pytest.approx(2)
    for name in ("k", "net", "time"):
        with pytest.raises(cn.CellNoiseError, match="unknown"):
            dist.mean(name)


def test_standard_errors_allow_for_rows_from_one_cell():
    values = np.random.default_rng(1).normal(0, 2, 20_000)
    alone = cn.Distribution.from_counts(values, "X")
    repeated = cn.Distribution.from_counts(np.repeat(values, 5), "X", units=np.repeat(np.arange(20_000), 5))
    assert alone.stderr() == pytest.approx(stats.sem(values))
    assert repeated.stderr() == pytest.approx(stats.sem(values))
    assert repeated.stderr("X", "std") == pytest.approx(2 / np.sqrt(40_000), rel=0.08)


@pytest.mark.parametrize(
    "ask",
    [
        lambda d: d.mean(),
        lambda d: d.marginal(),
        lambda d: d.given("X > 3"),
        lambda d: d.sample(3),
        lambda d: d.mode_weights,
        lambda d: d.on_fraction(),
        lambda d: d.distance(d),
        lambda d: d.convolve(2).mean(),
        lambda d: d.select("X").mean(),
        lambda d: cn.Distribution.mix([d, d]),
    ],
)
def test_unknown_weights_are_never_guessed(ask):
    with pytest.raises(cn.CellNoiseError, match="with_weights"):
        ask(stuck())


def test_given_weights_add_no_error_of_their_own():
    low, high = stuck().modes
    for dist in (stuck().with_weights([1, 3]), cn.Distribution.mix([low, high], [1, 3])):
        assert dist.mean() == pytest.approx(0.25 * low.mean() + 0.75 * high.mean())
        assert dist.stderr() == pytest.approx(np.hypot(0.25 * low.stderr(), 0.75 * high.stderr()))
    assert cn.Distribution.mix([table(poisson(3)), high]).stderr() == pytest.approx(high.stderr() / 2)
    assert "unknown" in repr(stuck())


def test_samples_follow_the_table():
    sample = drawn(toggle(), 200_000)
    assert abs(sample.mean("U*V") - toggle().mean("U*V")) < 5 * sample.stderr("U*V")
    assert sample.distance(toggle(), "ks", "U") < 2.7 / np.sqrt(200_000)
    assert (toggle().sample(10, 1).to_numpy() == sample.states[:10]).all()


def test_distances_match_closed_forms():
    first, second = table(poisson(4)), table(poisson(6))
    assert first.distance(second, "kl") == pytest.approx(4 * np.log(4 / 6) + 2)
    assert first.distance(second, "hellinger") ** 2 == pytest.approx(1 - np.exp(-((2 - 6**0.5) ** 2) / 2))
    assert first.distance(second, "wasserstein") == pytest.approx(2)
    crossing = stats.poisson.cdf(4, 4) - stats.poisson.cdf(4, 6)
    assert (first.distance(second), first.distance(second, "ks")) == pytest.approx((crossing, crossing))
    assert table([1, 1]).distance(table([0, 1, 3]), "squared") == pytest.approx(0.25 + 0.0625 + 0.5625)


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".json"])
def test_saving_loses_nothing(tmp_path, suffix):
    odd = cn.Distribution.from_counts(
        pd.DataFrame({"=a/b": [0.5, 2, 3], "state": [1, 2, 2]}), units=list("aab")
    )
    for dist in (toggle(), stuck(), stuck().with_weights([1, 3]), odd):
        cn.save(dist, tmp_path / f"saved{suffix}")
        loaded = cn.load_result(tmp_path / f"saved{suffix}")
        assert repr(loaded) == repr(dist)
        assert (loaded.states == dist.states).all()
        assert (loaded.definitions, loaded.details) == (dist.definitions, dist.details)


def test_a_sweep_tabulates_the_summary():
    def analysis(model):
        return table(poisson(model.parameters["ru"]))

    found = cn.sweep(analysis, cn.example("toggle"), over={"ru": [4, 9]})
    assert found["std_X"].values == pytest.approx([2, 3])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: toggle().mean("u"), "did you mean 'U'"),
        (lambda: toggle().mean(), "name a species"),
        (lambda: toggle().mean("U/V"), "V = 0"),
        (lambda: toggle().probability("U"), "not a condition"),
        (lambda: toggle().given("U < 0"), "no state"),
        (lambda: toggle().with_weights([1]), "each of 2 modes"),
        (lambda: toggle().distance(toggle(), "ks"), "one species"),
        (lambda: toggle().marginal("U", bins=[0, 5]), "cover all"),
        (lambda: table([1, -1]), "at least 0"),
        (lambda: cn.Distribution.from_counts({"M": [1, np.nan]}), "entry 2"),
        (lambda: cn.Distribution.from_counts([], "M"), "at least one row"),
        (lambda: cn.Distribution.mix([toggle(), table([1])]), "select"),
    ],
)
def test_bad_input_is_named(ask, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        ask()
