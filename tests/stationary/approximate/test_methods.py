import numpy as np
import pytest
from scipy import stats

import cellnoise as cn
from cellnoise.stationary.approximate import METHODS

scaled, hartree, linear_noise = (METHODS[name] for name in ("scaled", "hartree", "linear-noise"))
TOGGLE = cn.example("toggle")
DEEP = TOGGLE.with_parameters(ru=1000, rv=900)
BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; X"], {"k": 200})
TWO_STAGE = cn.Model(["-> M; 5", "M -> ; M", "M -> M + P; 10*M", "P -> ; 0.1*P"])
OPTIONS = {"scaled": {"scale": 2}, "gibbs": {}, "hartree": {}, "linear-noise": {}}


def test_a_scale_of_one_is_the_master_equation():
    table = scaled(TOGGLE, scale=1)
    assert (table.mean("U"), table.std("V")) == pytest.approx((6.431385, 4.108133), abs=1e-6)


def test_scaled_birth_and_death_is_a_stretched_poisson():
    table = scaled(BIRTH_DEATH, scale=10)
    assert table.probabilities == pytest.approx(stats.poisson(20).pmf(table.values("X") / 10), abs=1e-10)


def test_scaling_widens_a_switch_and_evens_its_weights():
    table = scaled(DEEP, scale=10)
    assert table.probability("U > V") == pytest.approx(0.625, abs=1e-3)
    assert table.modes[1].std("U") == pytest.approx(100, abs=1)


def test_each_species_keeps_its_own_timescale():
    table = scaled(TWO_STAGE, scale={"P": 10})
    assert (table.variance("M"), table.mean("P")) == pytest.approx((5, 500))
    assert table.variance("P") == pytest.approx(500 * (10 + 10 / 1.1))


@pytest.mark.parametrize("fine_below", [0, 7, 60])
def test_unequal_spacings_keep_the_means_of_a_linear_model(fine_below):
    chain = cn.Model(["-> A; 40", "A -> B; 2*A", "B -> ; 0.5*B"])
    table = scaled(chain, scale={"A": 3, "B": 8}, fine_below=fine_below)
    assert (table.mean("A"), table.mean("B")) == pytest.approx((20, 80))


def test_low_counts_can_be_left_unscaled():
    table = scaled(BIRTH_DEATH.with_parameters(k=3), scale=10, fine_below=30)
    assert table.marginal("X").values[:15] == pytest.approx(stats.poisson(3).pmf(range(15)), abs=1e-10)


def test_conserved_species_are_scaled_together_or_not_at_all():
    flip = cn.Model(["A -> B; A", "B -> A; 3*B"], initial={"A": 100})
    assert scaled(flip, scale=10).variance("B") == pytest.approx(100 * 3 / 16)
    assert scaled(flip, scale={"A": 5, "B": 5}).variance("B") == pytest.approx(500 * 3 / 16)
    for scale in ({"A": 5}, {"A": 3, "B": 3}):
        with pytest.raises(cn.CellNoiseError, match="total of A, B is conserved"):
            scaled(flip, scale=scale)


@pytest.mark.parametrize(
    ("scale", "message"),
    [(None, "needs a scale"), (0, "at least 1"), (2.5, "whole number"), ({"x": 2}, "did you mean 'X'")],
)
def test_bad_scales(scale, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        scaled(BIRTH_DEATH, scale=scale)


def test_hartree_keeps_linear_means_and_loses_transmitted_noise():
    table = hartree(TWO_STAGE)
    assert (table.mean("P"), table.variance("P")) == pytest.approx((500, 500), rel=1e-6)
    assert table.covariance("M", "P") == pytest.approx(0, abs=1e-8)


def test_hartree_is_exact_for_one_species():
    table = hartree(cn.Model(["-> 3 X; 2", "X -> ; X"]))
    assert (table.mean("X"), table.variance("X")) == pytest.approx((6, 12))


def test_hartree_solutions_are_self_consistent_poissons():
    counts = np.arange(80)
    for mode in hartree(TOGGLE).modes:
        u, v = mode.mean("U"), mode.mean("V")
        assert u == pytest.approx(stats.poisson(v).pmf(counts) @ (10 / (1 + counts**2)), rel=1e-6)
        assert v == pytest.approx(stats.poisson(u).pmf(counts) @ (9 / (1 + counts**2)), rel=1e-6)
        assert mode.variance("U") == pytest.approx(u, rel=1e-6)


def test_pooled_hartree_has_false_peaks():
    switch = TOGGLE.with_parameters(ru=50, rv=50)
    assert not hartree(switch).basin_weights_known
    assert hartree(switch, pooled=[1, 1]).probability("U > 10 && V > 10") == pytest.approx(0.25)


def test_hartree_draws_a_sample_when_the_table_is_too_large():
    wide = cn.Model([line for name in "ABCD" for line in (f"-> {name}; 100", f"{name} -> ; {name}")])
    sample = hartree(wide, rng=1, samples=40_000)
    assert sample.mean("C") == pytest.approx(100, abs=5 * 10 / 200)
    assert sample.std("D") == pytest.approx(10, abs=5 * 10 / 283)


def test_linear_noise_has_the_exact_moments_of_a_linear_model():
    cloud = linear_noise(TWO_STAGE, rng=1)
    assert (cloud.mean("P"), cloud.variance("P")) == pytest.approx((500, 500 * (1 + 10 / 1.1)))
    assert cloud.covariance("M", "P") == pytest.approx(50 / 1.1)
    assert cloud.probability("M < 5 - sqrt(5)") == pytest.approx(stats.norm.cdf(-1), abs=0.006)


def test_linear_noise_gives_each_mode_and_no_weights():
    cloud = linear_noise(cn.example("rb-e2f"), rng=1, samples=1000)
    assert not cloud.basin_weights_known
    assert (cloud.modes[1].std("E"), cloud.modes[1].std("CE")) == pytest.approx((97.57, 14.92), abs=0.005)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=1)), "noise on k"),
        (BIRTH_DEATH.replace(events=cn.Event("time >= 1", set={"k": 0})), "events"),
        (cn.example("t7"), "division"),
        (cn.Model(["-> X; 2 + sin(time)", "X -> ; X"]), "time in the rate of reaction 1"),
        (cn.Model(["-> X; 2"]), "fixed point"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(method, model, message):
    with pytest.raises(cn.ModelError, match=f"method '{method}'.*{message}"):
        METHODS[method](model, rng=1, **OPTIONS[method])


@pytest.mark.parametrize("method", ["scaled", "gibbs", "hartree"])
def test_a_negative_rate_is_named(method):
    with pytest.raises(cn.ModelError, match=r"reaction 1 .* is -.* at X=6"):
        METHODS[method](cn.Model(["-> X; 5.5 - X", "X -> ; X"]), rng=1, **OPTIONS[method])


def test_an_unknown_option_is_named():
    with pytest.raises(cn.CellNoiseError, match="unknown option 'scales'; did you mean 'scale'"):
        cn.steady_state(BIRTH_DEATH, method="scaled", scales=2)


def test_hartree_settles_for_an_oscillator_which_gibbs_refuses():
    ring = cn.Model(
        [line for a, b in ("AC", "BA", "CB") for line in (f"-> {a}; 30/(1 + ({b}/5)^3)", f"{a} -> ; {a}")]
    )
    table, counts = hartree(ring), np.arange(80)
    making = stats.poisson(table.mean("C")).pmf(counts) @ (30 / (1 + (counts / 5) ** 3))
    assert table.mean("A") == pytest.approx(making, rel=1e-6)
    with pytest.raises(cn.ModelError, match="as in an oscillator"):
        METHODS["gibbs"](ring, rng=1)


def test_a_lattice_that_is_too_large_is_refused():
    with pytest.raises(cn.CellNoiseError, match="give a larger scale"):
        scaled(cn.example("rb-e2f"), scale=2)
