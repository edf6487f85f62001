"""Borders, bounds, sampling and readouts, on cells drawn with NumPy."""

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

GENE = cn.Model(["-> M; k", "M -> ; d*M"], {"k": 5, "d": 1})
COUNTS = np.random.default_rng(5).poisson(8, 5000)


@pytest.mark.parametrize("versus", [9, 9.5])
def test_on_cells_lie_above_a_count(versus):
    result = cn.fit(GENE, cn.Condition(on=stats.poisson.sf(9, 8)), free="k", versus=versus, starts=1)
    assert result.parameters["k"] == pytest.approx(8, rel=1e-3)


def test_ties_between_species_are_shared():
    pair = cn.Model(["-> U; a", "U -> ; U", "-> V; 2", "V -> ; V"], {"a": 1})
    result = cn.fit(pair, cn.Condition(on=0.5), species="U", free="a", versus="V", starts=1)
    assert result.parameters["a"] == pytest.approx(2, rel=1e-3)


def test_a_bound_holds():
    result = cn.fit(GENE, COUNTS, free="k", bounds={"k": (1, 6)}, rng=1)
    assert (result.parameters["k"], result.converged) == (pytest.approx(6), True)
    assert "at a bound" in repr(result)


def test_a_background_may_be_bounded_below_zero():
    light = 20 * COUNTS + np.random.default_rng(1).normal(-30, 25, len(COUNTS))
    readout, bounds = cn.Readout(20, background_sd=25), {"background": (-50, -10)}
    gene = GENE.with_parameters(k=8)
    result = cn.fit(gene, light, free="background", readout=readout, bounds=bounds, starts=1)
    assert result.parameters["background"] == pytest.approx(-30, abs=4.5)


@pytest.mark.parametrize(("sampling", "mean_age"), [("lineage", 1), ("population", 0.5)])
def test_dividing_cells(sampling, mean_age):
    rng, counts = np.random.default_rng(1), np.zeros(20_000, int)
    for _ in range(20):
        counts = rng.binomial(counts, 0.5) + rng.poisson(5 * rng.exponential(mean_age, len(counts)))
    model = cn.Model(["-> M; k"], {"k": 15}, division=cn.Division(rate="1", partition=["M"]))
    assert cn.fit(model, counts, free="k", sampling=sampling, rng=1).parameters["k"] == pytest.approx(5, 0.03)


def test_a_static_source():
    rng, model = np.random.default_rng(1), GENE.with_noise(cn.Static("k", stats.gamma(4, scale=2)))
    result = cn.fit(model, rng.poisson(2 * rng.gamma(4, 2, 10_000)), free="d", rng=1)
    assert result.parameters["d"] == pytest.approx(0.5, rel=0.03)


@pytest.mark.parametrize("sd", [3, 8])
@pytest.mark.parametrize(("k", "gain"), [(24, 20 / 3), (8 / 3, 60)])
def test_the_gain_is_found_among_the_teeth_of_single_molecules(sd, k, gain):
    light = 20 * COUNTS + np.random.default_rng(1).normal(30, sd, len(COUNTS))
    readout = cn.Readout(gain, background=30, background_sd=sd)
    result = cn.fit(GENE, light, free={"k": k, "gain": None}, readout=readout, starts=1)
    assert result.parameters == pytest.approx({"k": COUNTS.mean(), "gain": 20}, rel=0.03)


def test_the_background_is_moved_to_the_right_tooth():
    light = 20 * COUNTS + np.random.default_rng(1).normal(100, 5, len(COUNTS))
    readout = cn.Readout(20, background=40, background_sd=5)
    result = cn.fit(GENE, light, free={"k": 11, "background": None}, readout=readout, starts=1)
    assert result.parameters == pytest.approx({"k": COUNTS.mean(), "background": 100}, rel=0.02)


@pytest.mark.parametrize(
    ("sd", "start"), [(3, (8 / 3, 60, 300)), (8, (8 / 3, 20 / 3, 300)), (8, (24, 20 / 3, 0))]
)
def test_the_gain_and_the_background_are_found_together(sd, start):
    light = 20 * COUNTS + np.random.default_rng(1).normal(100, sd, len(COUNTS))
    free = dict(zip(("k", "gain", "background"), start, strict=True))
    result = cn.fit(GENE, light, free=free, readout=cn.Readout(background_sd=sd), starts=1)
    assert result.parameters == pytest.approx({"k": COUNTS.mean(), "gain": 20, "background": 100}, rel=0.03)


@pytest.mark.parametrize("sd", [3, 6])
@pytest.mark.parametrize("start", [(8 / 3, 60, 300, 18), (24, 20 / 3, 33, 18)])
def test_a_free_width_does_not_hide_the_teeth(sd, start):
    light = 20 * COUNTS[:500] + np.random.default_rng(2).normal(100, sd, 500)
    free = dict(zip(("k", "gain", "background", "background_sd"), start, strict=True))
    result = cn.fit(GENE, light, free=free, readout=cn.Readout(), starts=1)
    assert result.parameters["gain"] == pytest.approx(20, rel=0.05)
    assert result.parameters["background_sd"] == pytest.approx(sd, rel=0.2)


def test_each_samples_own_background_is_moved_to_its_tooth():
    noise = np.random.default_rng(1).normal(0, 4, len(COUNTS))
    data = [cn.Condition(20 * COUNTS + noise + level, label=str(level)) for level in (100, 130)]
    readout = cn.Readout(19, background=60, background_sd=4)
    result = cn.fit(GENE, data, free=["k", "gain"], separate="background", readout=readout, starts=1)
    assert list(result.parameters.values()) == pytest.approx([COUNTS.mean(), 20, 100, 130], rel=0.02)


@pytest.mark.slow
def test_a_few_hundred_cells_do_not_fix_the_gain_by_chance_ripples():
    """The teeth are too faint to see, so many gains fit, down to dim molecules that are dear to solve for."""
    reactions = ["Off -> On; kon*Off", "On -> Off; 3*On", "On -> On + M; k*On", "M -> ; M"]
    bursty, held = cn.Model(reactions, {"kon": 1, "k": 10}, {"Off": 1}), 0
    free, readout = (
        ["kon", "k", "gain", "background", "background_sd"],
        cn.Readout(200, background=200, background_sd=50, cv=0.03),
    )
    for seed in range(20):
        rng = np.random.default_rng(seed)
        counts = rng.poisson(20 * rng.beta(1.5, 3, 500))
        light = 100 * counts * rng.lognormal(0, 0.03, 500) + rng.normal(200, 40, 500)
        low, high = cn.fit(bursty, light, species="M", free=free, readout=readout, rng=seed).intervals["gain"]
        held += low < 100 < high
    assert held >= stats.binom.ppf(1e-6, 20, 0.95)


@pytest.mark.slow
@pytest.mark.parametrize("sd", [3, 6, 8])
def test_the_gains_interval_holds_with_the_whole_readout_free(sd):
    truth, held = {"k": 8, "gain": 20, "background": 100, "background_sd": sd}, 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        light = 20 * rng.poisson(8, 500) + rng.normal(100, sd, 500)
        free = {name: value * 3.0 ** rng.choice([-1, 1]) for name, value in truth.items()}
        result = cn.fit(GENE, light, free=free, readout=cn.Readout(), rng=seed)
        assert result.quality == "good"
        held += result.intervals["gain"][0] < 20 < result.intervals["gain"][1]
    assert held >= stats.binom.ppf(1e-6, 20, 0.95)


def test_a_sigma_for_each_mode():
    rng = np.random.default_rng(1)
    counts = rng.poisson(3, 200_000)
    light = 10 * (counts + rng.normal(0, np.where(counts > 2, 2, 0.6))) + 100
    readout = cn.Readout(10, background=100, sigma=(0, 0), border=125)
    result = cn.fit(GENE, light, free=["k", "sigma_off", "sigma_on"], readout=readout, rng=1)
    assert result.parameters == pytest.approx({"k": 3, "sigma_off": 0.6, "sigma_on": 2}, rel=0.03)


@pytest.mark.parametrize(("shift", "start"), [(300, 5), (0, 1e7)], ids=["few states", "far start"])
def test_a_stranded_search_says_so(shift, start):
    limit = {"max_states": 100} if shift else {"starts": 2}
    result = cn.fit(GENE, COUNTS + shift, free={"k": start}, rng=1, **limit)
    assert "stopped short" in repr(result)
    assert list(result.cautions) == ["search"]
    assert not shift or (result.starts < 8 and result.intervals["k"] == (0, np.inf))


def test_samples_that_are_not_parted_are_refused():
    with pytest.raises(cn.CellNoiseError, match="only one sample"):
        cn.fit(GENE, COUNTS, separate="k")
    with pytest.raises(cn.CellNoiseError, match="wrap each"):
        cn.fit(GENE, [COUNTS, COUNTS[:100]], free="k")
