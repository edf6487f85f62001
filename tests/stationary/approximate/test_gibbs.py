import numpy as np
import pytest
from scipy import stats

import cellnoise as cn
from cellnoise.stationary.approximate import METHODS, detailed_balance_error

gibbs = METHODS["gibbs"]
TOGGLE = cn.example("toggle")
THREE = cn.Model(
    ["-> A; a", "A -> ; A", "-> B; b", "B -> ; B", "-> C; c", "C -> ; C"], {"a": 3, "b": 30, "c": 0.5}
)
TWO_STAGE = cn.Model(["-> M; 5", "M -> ; M", "M -> M + P; 10*M", "P -> ; 0.1*P"])
PROMOTER = cn.Model(["X -> Y; 2*X", "Y -> X; Y", "Y -> Z; 3*Y", "Z -> Y; 2*Z"], initial={"X": 12})


def assert_follows(sample, name, law, thinning=1):
    """By the Dvoretzky-Kiefer-Wolfowitz bound, which a true sample breaks once in a million times."""
    values = np.sort(sample.values(name)[::thinning])
    counts = np.arange(values[-1] + 1)
    gap = np.abs(np.searchsorted(values, counts, side="right") / len(values) - law.cdf(counts)).max()
    assert gap < np.sqrt(np.log(2e6) / (2 * len(values)))


@pytest.mark.parametrize(
    ("moves", "thinning"),
    [("plain", 1), ("reactions", 1), ("rotated", 9), ("hyperspherical", 9), ("blocks", 1)],
)
def test_moves_are_exact_under_detailed_balance(moves, thinning):
    sample = gibbs(THREE.with_parameters(b=8), rng=1, moves=moves, samples=20_000 * thinning)
    for name, mean in zip("ABC", (3, 8, 0.5), strict=True):
        assert_follows(sample, name, stats.poisson(mean), thinning)


def test_rotated_moves_are_unbiased_beside_an_absent_species():
    sample = gibbs(THREE.with_parameters(a=7, b=0.01, c=0.01), rng=1, moves="rotated", samples=400_000)
    assert sample.std("A") == pytest.approx(np.sqrt(7), abs=0.08)


def test_rotated_moves_have_the_papers_bias_on_the_toggle():
    sample = gibbs(TOGGLE, rng=1, samples=100_000)
    assert sample.details["moves"] == "rotated"
    # The paper has 4.01 and 3.02 against the true 6.43 and 2.63, and 0.0095 to 0.011, from 10,000 samples.
    assert sample.mean("U") == pytest.approx(4.01, abs=0.6)
    assert sample.mean("V") == pytest.approx(3.02, abs=0.6)
    assert sample.distance(cn.steady_state(TOGGLE), "squared") == pytest.approx(0.0103, abs=0.0015)


def test_blocks_sample_two_species_exactly():
    sample = gibbs(TOGGLE, rng=1, moves="blocks", samples=40_000)
    assert sample.mean("U") == pytest.approx(6.431385, abs=5 * 5.07 / 200)
    assert sample.probability("U > V") == pytest.approx(0.6824, abs=5 * 0.47 / 200)


def test_detailed_balance_error():
    errors = detailed_balance_error(TOGGLE, cn.steady_state(TOGGLE))
    assert errors == pytest.approx({"U": 0.2479, "V": 0.5753}, abs=1e-4)
    small = THREE.with_parameters(b=2)
    assert max(detailed_balance_error(small, cn.steady_state(small)).values()) < 1e-6
    with pytest.raises(cn.CellNoiseError, match="needs a table"):
        detailed_balance_error(TOGGLE, gibbs(TOGGLE, rng=1, samples=100))


def test_default_moves_get_a_spread_that_single_species_miss():
    sample = gibbs(TWO_STAGE, rng=1, samples=40_000)
    assert sample.details["moves"] == "reactions"
    assert sample.std("P") == pytest.approx(np.sqrt(500 * (1 + 10 / 1.1)), rel=0.03)
    assert gibbs(TWO_STAGE, rng=1, moves="plain", samples=2000).std("P") > 2 * sample.std("P")


@pytest.mark.parametrize("last", ["B -> ; B", "B -> ; 2*B"])
def test_default_moves_get_the_poisson_counts_of_a_chain_of_conversions(last):
    sample = gibbs(cn.Model(["-> A; 50", "A -> B; A", last]), rng=1)
    assert sample.std("A") == pytest.approx(np.sqrt(50), rel=0.04)


def test_default_moves_do_not_lose_a_deep_switch():
    sample = gibbs(TOGGLE.with_parameters(ru=1000, rv=900), rng=1, samples=2000)
    with pytest.raises(cn.CellNoiseError, match="weights are unknown"):
        sample.mean("U")
    off, on = sample.modes
    assert (off.mean("V"), on.mean("U")) == pytest.approx((900, 1000), rel=0.01)
    assert sample.with_weights([1, 3]).probability("U > V") == pytest.approx(0.75)


def test_chains_that_do_not_exchange_leave_the_weights_unknown():
    deep = TOGGLE.with_parameters(ru=1000, rv=900)
    assert not gibbs(deep, rng=1, samples=400, moves="plain").basin_weights_known


@pytest.mark.parametrize("moves", ["rotated", "hyperspherical", "blocks"])
def test_one_mode_at_a_time(moves):
    off, on = gibbs(TOGGLE, rng=1, samples=1001, by_mode=True, moves=moves).modes
    assert len(off.states) == len(on.states) == 1001
    assert off.probability("V >= U") > 0.99
    assert on.probability("U >= V") > 0.99


def test_conserved_totals_are_kept():
    sample = gibbs(PROMOTER, rng=1, samples=200_000)
    assert (sample.values("X + Y + Z") == 12).all()
    for name, share in zip("XYZ", (1 / 6, 2 / 6, 3 / 6), strict=True):
        assert_follows(sample, name, stats.binom(12, share), thinning=9)
    with pytest.raises(cn.ModelError, match="X, Y, Z share a conserved total"):
        gibbs(PROMOTER, rng=1, moves="plain")


def test_molecules_made_in_pairs_keep_their_parity():
    pairs = cn.Model(["-> 2 X; 4", "2 X -> ; (X - 1)/2"], initial={"X": 1})
    assert_follows(gibbs(pairs, rng=1, samples=40_000), "(X - 1)/2", stats.poisson(4))


@pytest.mark.parametrize("moves", ["plain", "blocks"])
def test_scaling_samples_the_scaled_equation(moves):
    sample = gibbs(THREE, rng=1, moves=moves, scale={"B": 10}, samples=40_000)
    assert_follows(sample, "B/10", stats.poisson(3))
    assert_follows(sample, "A", stats.poisson(3))


def test_the_seed_alone_decides_the_sample():
    first, again, other = (
        gibbs(THREE, rng=seed, samples=500, threads=threads).states
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"moves": "rotate"}, "did you mean 'rotated'"),
        ({"samples": 3}, "samples must be at least 100"),
        ({"samples": 1e12}, "samples must be at most"),
        ({"burn_in": -1}, "burn_in must be at least 0"),
        ({"by_mode": "no"}, "True or False"),
        ({"moves": "reactions", "scale": 2}, "takes no scale"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        gibbs(THREE, rng=1, **options)


@pytest.mark.slow
def test_rb_e2f_modes_against_simulation():
    model = cn.example("rb-e2f")
    points = [point for point in cn.fixed_points(model) if point.stable]
    off, on = gibbs(model, rng=1, samples=20_000).modes
    for mode, point, tolerance in [(off, points[0], 0.2), (on, points[1], 0.05)]:
        start = {name: round(amount) for name, amount in point.state.items()}
        runs = cn.simulate(model, np.arange(100, 2100, 20), 128, initial=start, rng=1)
        for name in ("E", "CD", "CE"):
            assert mode.mean(name) == pytest.approx(runs[name].mean().item(), rel=tolerance)
            assert mode.std(name) == pytest.approx(runs[name].std().item(), rel=tolerance)
