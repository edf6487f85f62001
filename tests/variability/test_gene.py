"""The gene of "Colored extrinsic fluctuations and stochastic gene expression", against exact values."""

import math

import numpy as np
import pytest
from scipy import stats
from variability.agreement import assert_agrees, exact
from variability.gene_moments import TABLE, exact_gene_noise

import cellnoise as cn
from cellnoise.variability import sampling

SOURCES = [(1, 1e3), (1, 1e4), (2, 1e3)]  # cv and tau
ENTRIES = {
    (names, *source): entry
    for names, row in TABLE.items()
    for source, entry in zip(SOURCES, row, strict=False)
}


def check_gene(names, cv, tau, rtol):
    model = cn.example("gene").with_noise(cn.LogNormalOU(*names.split(), cv=cv, tau=tau))
    result = cn.decompose_noise(model, "P", "simulation", rtol=rtol, rng=1)
    assert_agrees(result, exact_gene_noise(names.split(), cv, tau))
    assert max(result.squared_stderr[1:]) <= rtol * result.squared.total


def test_the_moment_equations_give_the_table():
    for (names, cv, tau), (mean, *noises) in ENTRIES.items():
        found = exact_gene_noise(names.split(), cv, tau)
        assert found[0] == pytest.approx(mean, abs=0.006)
        assert np.sqrt(np.abs(found[1:3])) == pytest.approx(noises, abs=6e-5)


@pytest.mark.parametrize(
    ("names", "cv", "tau"), [("v0", 1, 1e3), ("v0", 1, 1e6), ("v0", 1, 100), ("v0 d0", 1, 1e3)]
)
def test_some_sources(names, cv, tau):
    check_gene(names, cv, tau, rtol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("names", "cv", "tau"), [*ENTRIES, ("v0", 2, 1e6), ("d1", 1, 1e6), ("v0", 1, 10)])
def test_the_whole_table_and_extreme_time_scales(names, cv, tau):
    check_gene(names, cv, tau, rtol=0.05 if names == "v0 v1" else 0.02)  # whose tail is by far the heaviest


@pytest.mark.slow
def test_a_static_source():
    sigma = math.sqrt(math.log(2))
    rates = stats.lognorm(sigma, scale=0.07 * math.exp(-(sigma**2) / 2))
    model = cn.example("gene").with_noise(cn.Static("v0", rates))
    assert_agrees(cn.decompose_noise(model, "P", "simulation", rng=1), exact_gene_noise(["v0"], 1, 1e13))


@pytest.mark.slow
@pytest.mark.parametrize(("level", "tau"), [(10, 0.5), (10, 1e4), (0.5, 15)])
def test_intervals_cover_the_exact_value_with_the_few_runs_of_a_costly_model(monkeypatch, level, tau):
    monkeypatch.setattr(sampling, "_CHEAP_EVENTS", 0)
    model = (
        cn.example("birth-death").with_parameters(ks=level).with_noise(cn.LogNormalOU("ks", cv=1, tau=tau))
    )
    # The log-normal autocovariance is a sum of exponentials, each filtered by the decay.
    shared = sum(math.log(2) ** n / math.factorial(n) / (1 + n / tau) for n in range(1, 20))
    mean, *squares = exact(level, level, level**2 * shared)
    expected, held = np.array([mean, *np.sqrt(squares)]), np.zeros(4)
    for seed in range(200):
        result = cn.decompose_noise(model, "X", "simulation", rtol=0.05, rng=seed, threads=1)
        found = [result.mean, result.intrinsic, result.extrinsic, result.total]
        held += abs(found - expected) <= 1.96 * np.array(result.stderr)
    print("held:", held)
    assert (held >= stats.binom.ppf(1e-6, 200, 0.95)).all()
    assert held.sum() < 4 * 200 - 4  # errors that are far too wide would always hold it
