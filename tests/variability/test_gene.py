"""The gene of "Colored extrinsic fluctuations and stochastic gene expression", against exact values."""

import math

import numpy as np
import pytest
from scipy import stats
from variability.agreement import assert_agrees, exact
from variability.gene_moments import exact_gene_noise

import cellnoise as cn

SOURCES = [(1, 1e3), (1, 1e4), (2, 1e3)]  # cv and tau
TABLE = {  # the mean, ηint and ηext for each source
    "k0": [(912.95, 0.3229, 0.3702), (910.95, 0.3228, 0.6330), (798.14, 0.3360, 0.5488)],
    "k1": [(1511.33, 0.2971, 0.3158), (1533.05, 0.2962, 0.5373), (2170.43, 0.2559, 0.3652)],
    "v0": [(1000.00, 0.4031, 0.4920), (1000.00, 0.4057, 0.8663), (1000.00, 0.5844, 0.8819)],
    "d0": [(1644.90, 0.3569, 0.4110), (1919.19, 0.3754, 0.8070), (2669.05, 0.3607, 0.5444)],
    "v1": [(1000.00, 0.4264, 0.4956), (1000.00, 0.4465, 0.8671), (1000.00, 0.6315, 0.8896)],
    "d1": [(1204.67, 0.3052, 0.3821), (1605.61, 0.2645, 0.6454), (1494.71, 0.2852, 0.4993)],
    "v0 v1": [(1789.99, 0.8981, 1.4561)],
    "v0 d0": [(1000.00, 0.3548, 0)],
}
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
@pytest.mark.parametrize("tau", [0.5, 1e4])
def test_intervals_cover_the_exact_value(tau):
    model = cn.example("birth-death").with_noise(cn.LogNormalOU("ks", cv=1, tau=tau))
    # The log-normal autocovariance is a sum of exponentials, each filtered by the decay.
    shared = sum(math.log(2) ** n / math.factorial(n) / (1 + n / tau) for n in range(1, 20))
    mean, *squares = exact(10, 10, 100 * shared)
    expected, held = np.array([mean, *np.sqrt(squares)]), np.zeros(4)
    for seed in range(200):
        result = cn.decompose_noise(model, "X", "simulation", rtol=0.05, rng=seed, threads=1)
        found = [result.mean, result.intrinsic, result.extrinsic, result.total]
        held += abs(found - expected) <= 1.96 * np.array(result.stderr)
    print("held:", held)
    assert (held >= stats.binom.ppf(1e-6, 200, 0.95)).all()
    assert held.sum() < 4 * 200 - 4  # errors that are far too wide would always hold it
