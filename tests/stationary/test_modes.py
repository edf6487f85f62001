import numpy as np
import pytest
from scipy import signal, stats

import cellnoise as cn
from tests.stationary.known_tables import drawn, poisson, t7, table, toggle


def test_a_rare_mode_is_found_in_a_table():
    dist = table(np.outer(poisson(60), poisson(1)) + 1e-6 * np.outer(poisson(1), poisson(60)), ["U", "V"])
    assert dist.mode_weights[0] == pytest.approx(1e-6, rel=1e-5)
    assert [mode.mean("U") for mode in dist.modes] == pytest.approx([1, 60])


def test_modes_that_no_marginal_shows_are_found():
    grid = np.moveaxis(np.indices((100, 100)), 0, -1)
    ridges = [stats.multivariate_normal(m, [[100, 97], [97, 100]]).pdf(grid) for m in ([46, 54], [54, 46])]
    dist = table(0.3 * ridges[0] + 0.7 * ridges[1], ["U", "V"])
    assert len(dist.select("U").modes) == 1
    for found in (dist, drawn(dist, 100_000)):
        assert found.mode_weights == pytest.approx([0.3, 0.7], abs=0.008)


@pytest.mark.parametrize(("pace", "modes"), [(1, 1), (0.01, 2)])
def test_a_promoter_makes_modes_only_if_its_products_show_them(pace, modes):
    promoter = ["Off -> On; 1.5*k*Off*(0.2 + P^2/(400 + P^2))", "On -> Off; k*On", "On -> On + M; 6*On"]
    products = ["M -> ; 2*M", "M -> M + P; 3*M", "P -> ; 0.2*P"]
    dist = cn.steady_state(cn.Model(promoter + products, {"k": pace}, initial={"Off": 1}))
    assert len(dist.modes) == len(dist.select("P").modes) == modes


def test_a_table_has_as_many_modes_as_one_species_shows():
    u, v = np.indices((200, 200))
    along, width = np.exp(-u / 100) * (1 + np.exp(-(((u - 100) / 20) ** 2))), 3 * np.exp(u / 200)
    width *= 1 + np.exp(-(((u - 100) / 20) ** 2))  # so that the ridge itself only falls
    dist = table((along * stats.norm.pdf(v, 100, width)).T, ["V", "U"])
    assert len(dist.modes) == len(dist.select("U").modes) == 2


@pytest.mark.parametrize("slope", [0.13, 0.37, 0.9])
def test_a_thin_slanting_ridge_is_one_mode(slope):
    u, v = np.indices((400, 400))
    ridge = stats.norm.pdf(u, 200, 40) * stats.norm.pdf(v - 200, slope * (u - 200), 0.8)
    assert len(table(ridge, ["U", "V"]).modes) == 1


def test_a_ring_of_three_repressors_has_three_modes():
    pairs = ("AC", "BA", "CB")
    ring = cn.Model([line for a, b in pairs for line in (f"-> {a}; 30/(1 + ({b}/5)^3)", f"{a} -> ; {a}")])
    dist = cn.steady_state(ring, tolerance=1e-6)
    tied = dist.probability("A == B && B == C")  # which must go to one of them
    assert dist.mode_weights == pytest.approx([1 / 3] * 3, abs=tied)


@pytest.mark.parametrize("period", [2, 3, 5])
@pytest.mark.parametrize("between", [0, 0.3])
def test_combs_are_not_modes(period, between):
    teeth = np.where(np.arange(250) % period, between, 1)
    for shape, count in ((poisson(60, 250), 1), (poisson(40, 250) + poisson(150, 250), 2)):
        dist = table(shape * teeth)
        assert len(dist.modes) == len(drawn(dist, 50_000).modes) == count


def test_conserved_totals_and_uneven_lattices_make_no_modes():
    bound = np.arange(41)
    states = np.column_stack([80 - 2 * bound, bound, np.full(41, 7)])
    assert len(cn.Distribution(list("ABC"), states, stats.binom.pmf(bound, 40, 0.4), method="x").modes) == 1
    levels = np.concatenate([np.arange(20), np.arange(20, 200, 10)])
    weights = np.exp(-levels / 30) * np.gradient(levels)
    assert len(cn.Distribution("X", levels, weights, method="x").modes) == 1


@pytest.mark.parametrize("n", [30, 1000, 50_000])
def test_sampling_noise_is_not_a_mode(n):
    rng = np.random.default_rng(n)
    for values in (rng.poisson(500, (n, 4)), rng.lognormal(0, 1, (n, 2)), rng.random((n, 1))):
        assert len(cn.Distribution.from_counts(values, list("ABCD")[: values.shape[1]]).modes) == 1


def test_slow_chains_make_no_modes():
    paths = signal.lfilter([1], [1, -0.998], np.random.default_rng(1).normal(size=(32, 8000)))[:, 4000:]
    assert len(cn.Distribution.from_counts(paths.ravel(), "X", units=np.repeat(range(32), 4000)).modes) == 1


def test_a_sample_has_the_modes_of_its_table():
    sample = drawn(toggle(), 100_000)
    assert toggle().mode_weights[1] == pytest.approx(toggle().probability("U >= V"))
    assert sample.mode_weights == pytest.approx(toggle().mode_weights, abs=0.015)


@pytest.mark.parametrize(
    ("changes", "border", "above", "including"),
    [
        ({}, 2, 0.937, 0.957),
        ({"mu": 0.013}, 9, 0.496, 0.525),
        ({"k0": 0.0008, "k1": 0.0065}, 7, 0.440, 0.490),
    ],
)
def test_t7_has_its_known_valleys(changes, border, above, including):
    found = t7(**changes).on_fraction("n")
    assert (found.border, found.above, found.including) == pytest.approx((border, above, including), abs=5e-4)


@pytest.mark.parametrize("side", [1, -1])
def test_a_shoulder_is_cut_where_it_is_flattest(side):
    counts = np.arange(201)
    shape = stats.norm.pdf(counts, 100, 10) + 0.3 * stats.norm.pdf(counts, 100 + side * 28, 10)
    flank = np.arange(112, 132) if side > 0 else np.arange(68, 88)
    found = table(shape).on_fraction()
    assert (found.rule, found.border) == ("shoulder", flank[abs(np.diff(shape))[flank].argmin()])
    assert drawn(table(shape), 400_000).on_fraction().border == pytest.approx(found.border, abs=5)


@pytest.mark.parametrize("mean", [0.3, 1.5, 3, 40])
def test_one_plain_peak_has_no_border(mean):
    for dist in (table(poisson(mean)), drawn(table(poisson(mean)), 20_000)):
        with pytest.raises(cn.CellNoiseError, match="no shoulder"):
            dist.on_fraction()
    assert table(poisson(mean)).on_fraction(versus=2).above == pytest.approx(stats.poisson.sf(2, mean))


@pytest.mark.parametrize("tilt", [-0.1, 0.1])
def test_a_species_that_the_modes_share_does_not_decide_their_order(tilt):
    rng, is_on = np.random.default_rng(1), np.arange(100_000) % 4 == 0
    counts = {"M": rng.poisson(20 + tilt * is_on), "E": rng.poisson(5 + 100 * is_on)}
    assert cn.Distribution.from_counts(counts).mode_weights == pytest.approx([0.75, 0.25])
