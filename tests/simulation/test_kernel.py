"""The kernel's arithmetic against NumPy and SciPy, and that its loops really are vector code."""

import re

import numba
import numpy as np
import pytest
from exact import assert_follows
from scipy import stats

import cellnoise as cn
from cellnoise.runtime import seeds
from cellnoise.simulation.engine import Engine
from cellnoise.simulation.kernel import random, vector_math
from cellnoise.simulation.kernel.primitives import ENTRY_SIGNATURE, OPTIONS, pointer_at
from cellnoise.simulation.kernel.rows import LANES

RNG = np.random.default_rng(1)
EDGES = [0.0, -0.0, 1.0, -1.0, np.inf, -np.inf, np.nan, 5e-324, 1e-310, 1.7e308]


@numba.njit(error_model="numpy")
def elementary(x, y):
    out = np.empty((6, len(x)))
    for i in range(len(x)):
        out[0, i], out[1, i] = vector_math.ln(x[i]), vector_math.exp(x[i])
        out[2, i], out[3, i] = vector_math.sine(x[i], 0.0), vector_math.sine(x[i], 0.5)
        out[4, i], out[5, i] = vector_math.tanh(x[i]), vector_math.power(x[i], y[i])
    return out


def ours(function, x, y=1.0):
    x, y = (np.array(values, float) for values in np.broadcast_arrays(x, y))
    return elementary(x, y)[["log", "exp", "sin", "cos", "tanh", "power"].index(function)]


@pytest.fixture(autouse=True)
def _outside_domains_quietly():
    with np.errstate(all="ignore"):
        yield


def test_logarithm():
    x = np.concatenate([10 ** RNG.uniform(-320, 308, 10**5), 1 + RNG.normal(0, 1e-3, 10**4), EDGES])
    np.testing.assert_allclose(ours("log", x), np.log(x), rtol=1e-15)


def test_exponential():
    x = np.concatenate([RNG.uniform(-760, 715, 10**5), RNG.normal(0, 1, 10**4), EDGES])
    np.testing.assert_allclose(ours("exp", x), np.exp(x), rtol=1e-15, atol=1e-307)


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_sine_and_cosine(name):
    x = np.concatenate([RNG.uniform(-10, 10, 10**5), RNG.uniform(0, 1e12, 10**4), np.pi / 2 * np.arange(99)])
    np.testing.assert_allclose(ours(name, x), getattr(np, name)(x), atol=1e-15)
    assert np.abs(ours(name, x)).max() == 1


def test_tanh():
    x = np.concatenate([RNG.normal(0, 5, 10**4), 10 ** RNG.uniform(-9, 4, 10**4), EDGES])
    np.testing.assert_allclose(ours("tanh", x), np.tanh(x), rtol=1e-12)


def test_power():
    base, exponent = 10 ** RNG.uniform(-6, 9, 10**5), RNG.uniform(-8, 8, 10**5)
    np.testing.assert_allclose(ours("power", base, exponent), base**exponent, rtol=1e-13)
    base, exponent = np.meshgrid([0, 1, -1, -2.5, 7, np.nan], [0, 1, 2, 3, 4, 5, 6, -1, -2, 0.5, -0.5])
    base, exponent = base.ravel(), exponent.ravel()
    np.testing.assert_allclose(ours("power", base, exponent), base**exponent, rtol=1e-14)


@numba.njit
def draws(address, count, coins):
    cell, out = pointer_at(address), np.empty((4, count))
    for i in range(count):
        first, second, state = random.draw_pair(cell, 0)
        random.keep(cell, 0, state, True)
        out[0, i], out[1, i], out[2, i] = first, second, random.normal(first, second)
        out[3, i] = random.heads(cell, 0, coins)
    return out


def from_state(words, count, coins=0.0):
    lane = np.zeros(4 * LANES, np.uint64)
    lane[::LANES] = words
    return draws(lane.ctypes.data, count, coins)


def test_the_generator_is_xoshiro256_plus():
    state, mask, expected = [int(word) for word in RNG.integers(2**63, size=4)], 2**64 - 1, []
    found = from_state(state, 50)[:2].T.ravel()
    for _ in range(100):
        expected.append(((((state[0] + state[3]) & mask) >> 12) + 0.5) / 2**52)
        spill = state[1] << 17 & mask
        for target, source in ((2, 0), (3, 1), (1, 2), (0, 3)):
            state[target] ^= state[source]
        state[2] ^= spill
        state[3] = (state[3] << 45 | state[3] >> 19) & mask
    assert found.tolist() == expected


@pytest.mark.parametrize("coins", [1, 7, 48, 49, 1000])
def test_random_numbers_have_their_distributions(coins):
    words = seeds.random_words(coins, "test", np.array([0]), 4)[:, 0]
    first, second, normal, heads = from_state(words, 200_000, float(coins))
    for sample, name in ((first, "uniform"), (second, "uniform"), (normal, "norm")):
        assert stats.kstest(sample, name).pvalue > 1e-6
    assert stats.pearsonr(first, second).pvalue > 1e-6
    assert_follows(heads, stats.binom(coins, 0.5))


def test_neighbouring_cells_and_seeds_start_unrelated():
    one, other = (seeds.normals(seed, "test", np.arange(200_000))[0] for seed in (0, 1))
    assert stats.kstest(one, "norm").pvalue > 1e-6
    assert stats.pearsonr(one, other).pvalue > 1e-6
    assert stats.pearsonr(one[1:], one[:-1]).pvalue > 1e-6


@pytest.mark.parametrize(
    "law",
    ["k", "k/(1 + (X/5)^n)", "k*exp(-X/n)", "k*(1 + sin(time))*tanh(X + 1)", "k*(time > 3)*sqrt(X + n)"],
)
def test_the_lane_loop_is_vectorised(law):
    model = cn.Model(
        [f"-> X; {law}", "2 X -> ; X^2"], {"k": 10, "n": 2.5}, events=cn.Event("X > 9", {"X": 0})
    )
    source = Engine(model).build.source
    namespace = {}
    exec(source.replace("@entry\n", ""), namespace)  # afresh, since code from the cache cannot be inspected
    code = numba.cfunc(ENTRY_SIGNATURE, **OPTIONS)(namespace["advance"]).inspect_llvm()
    assert re.search(r"xor <\d+ x i64>", code), "the random numbers are scalar"
    assert re.search(r"fcmp \w+ <\d+ x double>.*(0x7FF0000000000000|inf)", code), "the step is scalar"
