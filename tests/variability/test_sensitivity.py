import math

import numpy as np
import pytest

import cellnoise as cn
from cellnoise.variability.result import Figures
from cellnoise.variability.sensitivity_result import Probe, tabulate

GENE = cn.example("gene")
PRODUCT = cn.Model(["-> X; a*b", "X -> ; d*X"], {"a": 5, "b": 4, "d": 1})


def extrinsic(log_variance, tau):
    """η² of X when the logarithm of its birth rate has this variance and lifetime."""
    return sum(log_variance**n / math.factorial(n) * tau / (tau + n) for n in range(1, 40))


@pytest.fixture(scope="module")
def of_gene():
    return cn.sensitivity(GENE, "P", cv=1, tau=1000, pairs=True)


def test_the_printed_ranking_shows_ties():
    def trial(square, error):
        return cn.NoiseDecomposition("X", Figures(1, 1, square, 1 + square), Figures(0, 0, error, error), "")

    # The baseline's large error is common to all, and so ties none of them.
    squares = {"a": 0.5, "b": 0.30, "c": 0.28, "d": 0.26, "e": -0.001, "f": -0.02}
    trials = {Probe((name,)): trial(square, 0.01) for name, square in squares.items()}
    lines = repr(tabulate(trial(0, 0.1), trials, {"cv": 1, "tau": 1})).splitlines()
    assert [line.split()[0] for line in lines[2:8]] == ["1", "2-3", "2-4", "3-4", "5-6", "5-6"]
    assert "is a tie" in lines[-1]


def test_the_gene_matches_the_reference_values(of_gene):
    assert of_gene.ranking == ["v1", "v0", "d0", "d1", "k0", "k1"]
    assert "is a tie" not in repr(of_gene)
    expected = [0.3702, 0.3158, 0.4920, 0.4110, 0.4956, 0.3821]
    assert of_gene["extrinsic"].values == pytest.approx(expected, abs=1e-4)
    with_v0 = of_gene["shared"].sel(parameter="v0")
    assert with_v0.sel(partner="v1") == pytest.approx(1.4561**2 / (0.4920**2 + 0.4956**2), rel=1e-3)
    assert with_v0.sel(partner="d0") == pytest.approx(0, abs=1e-6)
    np.testing.assert_equal(of_gene["shared"].values, of_gene["shared"].values.T)


@pytest.mark.parametrize("own", [0, 0.5])
def test_the_trial_comes_on_top_of_the_models_own_source(own):
    model = PRODUCT.with_noise(cn.LogNormalOU("a", cv=own, tau=2)) if own else PRODUCT
    result = cn.sensitivity(model, "X", cv=0.4, tau=2, parameters=["a", "b"], pairs=True)
    base, trial = math.log1p(own**2), math.log1p(0.4**2)
    one, independent, shared = (extrinsic(base + n * trial, 2) - extrinsic(base, 2) for n in (1, 2, 4))
    assert result["baseline_extrinsic"] ** 2 == pytest.approx(extrinsic(base, 2), abs=1e-5)
    assert result["added"].values == pytest.approx([one, one], rel=1e-4)
    assert result["independent"][0, 1] == pytest.approx(independent / (2 * one), rel=1e-4)
    assert result["shared"][0, 1] == pytest.approx(shared / (2 * one), rel=1e-4)


def test_simulated_results_agree_within_their_errors():
    settings = {"cv": 0.4, "tau": 2, "parameters": ["a", "b"], "pairs": True}
    exact = cn.sensitivity(PRODUCT, "X", **settings)
    found = cn.sensitivity(PRODUCT, "X", **settings, method="simulation", rtol=0.003, rng=1)
    for name in ("added", "independent", "shared"):
        error = found[f"{name}_stderr"]
        assert (abs(found[name] - exact[name]) / error).max() < 5
        assert 0 < (error / exact[name]).max() < 0.01


def test_errors_match_the_scatter_of_noisy_inputs():
    rng, pair = np.random.default_rng(1), ("a", "b")
    truth = {Probe(("a",)): 3, Probe(("b",)): 4, Probe(pair, "independent"): 6, Probe(pair, "shared"): 12}

    def measured(value):
        squared = Figures(1, 1, rng.normal(value, 0.02), 1 + value)
        return cn.NoiseDecomposition("X", squared, Figures(0, 0, 0.02, 0), "simulation")

    results = [tabulate(measured(1), {p: measured(v) for p, v in truth.items()}, {}) for _ in range(1000)]
    for name in ("added", "independent", "shared"):
        scatter = np.std([result[name].values.flat[1] for result in results])
        assert results[0][f"{name}_stderr"].values.flat[1] == pytest.approx(scatter, rel=0.12)


def test_the_default_lifetime_is_that_of_the_species():
    assert cn.sensitivity(GENE, "P").table.attrs["tau"] == pytest.approx(2500)
    of_mrna = cn.sensitivity(GENE, "M", pairs=True)
    assert of_mrna.table.attrs["tau"] == pytest.approx(200)
    assert of_mrna["added"].sel(parameter=["v1", "d1"]).values.tolist() == [0, 0]
    assert np.isnan(of_mrna["shared"].sel(parameter="v1", partner="d1"))


def test_a_parameter_that_fails_loses_no_other():
    model = PRODUCT.replace(parameters={"a": "c + 1", "b": 4, "c": 4, "d": 1})
    result = cn.sensitivity(model, "X", tau=2, parameters=["c", "a", "b"], pairs=True)
    assert result.ranking[-1] == "c"
    assert "would not follow the noise" in result.failures["c"]
    assert len(result.failures) == 5
    assert result["shared"].sel(parameter="a", partner="b") > 2
    assert "Failed for c and a, shared" in repr(result)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parameters": ["vO"]}, "did you mean 'v0'"),
        ({"parameters": "v0", "pairs": True}, "pairs need from 2"),
        ({"cv": 0}, "cv must be above 0"),
        ({"tau": -1}, "tau must be above 0"),
        ({"method": "moment"}, "did you mean 'moments'"),
        ({"rtoll": 0.1}, "did you mean 'rtol'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.sensitivity(GENE, "P", **arguments)


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".json"])
def test_it_is_saved_and_opened_again(of_gene, tmp_path, suffix):
    cn.save(of_gene, tmp_path / f"result{suffix}")
    again = cn.load_result(tmp_path / f"result{suffix}")
    assert again.table.identical(of_gene.table)
    assert repr(again) == repr(of_gene)
