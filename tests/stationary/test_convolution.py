import numpy as np
import pytest
from scipy import optimize, stats

import cellnoise as cn
from tests.stationary.known_tables import drawn, poisson, table, toggle

STEPS = cn.Distribution(["V", "U"], [[-2, 1], [0, 0], [3, -1]], [1, 2, 1], method="listed")
REQUESTS = [
    {"sigma": 2},
    {"sigma": {"V": 0.6}, "offset": {"U": -2, "V": 0.4}},
    {"sigma": {"U": "0.3*U", "V": 1}},
    {"sigma": "0.5 + 0.1*(U + V)", "offset": "0.1*V"},
    {"covariance": [[4, -3], [-3, 5]], "offset": 0.5},
    {"covariance": [[4, 4], [4, 4]]},
    {"shifts": stats.laplace(0, 1.5), "offset": 1},
    {"shifts": {"U": stats.poisson(2)}},
    {"shifts": STEPS},
]


@pytest.mark.parametrize(("shape", "scale", "sigma"), [(20, 1, 4.35), (10, 2, 6.15)])
def test_the_best_widths_for_a_varying_rate_are_the_known_ones(shape, scale, sigma):
    target, plain = table(stats.nbinom.pmf(np.arange(200), shape, 1 / (1 + scale))), table(poisson(20))

    def misfit(width):  # these figures cut the whole distribution at zero, and then renormalise it
        return plain.convolve(width, boundary="none").given("X >= 0").distance(target, "squared")

    best = optimize.minimize_scalar(misfit, bounds=(1, 10))
    assert best.x == pytest.approx(sigma, abs=0.005)


@pytest.mark.parametrize("boundary", ["renormalise", "clip"])
@pytest.mark.parametrize(
    ("request_", "covariance"),
    [
        ({"sigma": 2}, lambda u, v: 4 * np.eye(2)),
        ({"sigma": {"U": "1 + U/4", "V": 1}}, lambda u, v: np.diag([1 + u / 4, 1]) ** 2),
        ({"sigma": {"U": "1 + V/4", "V": 1}}, lambda u, v: np.diag([1 + v / 4, 1]) ** 2),
        ({"covariance": [[4, -2], [-2, 5]]}, lambda u, v: [[4, -2], [-2, 5]]),
    ],
)
def test_tables_match_the_sum_written_out(request_, covariance, boundary):
    dist = table(np.random.default_rng(1).random((5, 4)), ["U", "V"])
    ends, expected = np.indices((61, 61)).reshape(2, -1).T - 30, np.zeros((31, 31))
    for state, weight in zip(dist.states, dist.probabilities, strict=True):
        density = stats.multivariate_normal(state, covariance(*state)).pdf(ends)
        density *= (ends >= 0).all(axis=1) | (boundary == "clip")
        np.add.at(expected, tuple(ends.clip(0).T), weight * density / density.sum())
    assert dist.convolve(**request_, boundary=boundary).distance(table(expected, ["U", "V"])) < 1e-12


@pytest.mark.parametrize("boundary", ["renormalise", "none"])
@pytest.mark.parametrize("species", ["U", "UV"])
def test_wide_shifts_that_depend_on_the_whole_state_keep_the_tails_digits(species, boundary):
    rng = np.random.default_rng(2)
    states = np.unique(rng.integers(0, 150, (60, 2)), axis=0)
    dist = cn.Distribution(["U", "V"], states, 10 ** rng.uniform(-3, 0, len(states)), method="listed")
    ends = np.arange(0 if boundary == "renormalise" else -300, 450)
    expected = np.zeros((len(ends), len(ends)))
    for (u, v), weight in zip(dist.states, dist.probabilities, strict=True):
        sigma = 1 + (u + v) / 10
        across = stats.norm.pdf(ends, v, sigma) if "V" in species else 1.0 * (ends == v)
        density = np.outer(stats.norm.pdf(ends, u - 20, sigma), across)
        expected += weight * density / density.sum()
    moved = dist.convolve(dict.fromkeys(species, "1 + (U + V)/10"), offset={"U": -20}, boundary=boundary)
    found = np.zeros_like(expected)
    found[tuple((moved.states - ends[0]).T)] = moved.probabilities
    np.testing.assert_allclose(found, expected, rtol=1e-11, atol=1e-16 * expected.max())


@pytest.mark.parametrize("boundary", ["renormalise", "clip", "none"])
@pytest.mark.parametrize("request_", REQUESTS)
def test_samples_agree_with_tables(request_, boundary):
    exact = toggle().convolve(**request_, boundary=boundary)
    sample = drawn(toggle(), 40_000).convolve(**request_, boundary=boundary, rng=2)
    assert exact.probabilities.sum() == pytest.approx(1, abs=1e-12)
    assert boundary == "none" or min(exact.states.min(), sample.states.min()) == 0
    for formula in ("U", "V", "U*V", "V^2", "U == 0"):
        assert abs(sample.mean(formula) - exact.mean(formula)) < 5.5 * sample.stderr(formula)


def test_a_large_correlated_shift_adds_its_covariance():
    dist = table(np.outer(poisson(150, 300), poisson(100, 300)), ["U", "V"])
    wide = dist.convolve(covariance=[[50, 20], [20, 30]], offset={"U": 2.5}, boundary="none")
    found = wide.mean("U"), wide.variance("U"), wide.variance("V"), wide.covariance("U", "V")
    assert found == pytest.approx((152.5, 200, 130, 20), rel=1e-9)


def test_each_mode_takes_its_own_width():
    dist = table(poisson(100, 600) + 1e-6 * poisson(400, 600))
    wide = dist.convolve([3, 12])
    assert [mode.variance() for mode in wide.modes] == pytest.approx([109, 544])
    assert wide.mode_weights == pytest.approx(dist.mode_weights, rel=1e-9)


def test_real_values_get_real_shifts():
    dist = cn.Distribution.from_counts(np.full(100_000, 0.5), "X").convolve(0.4, rng=1)
    assert stats.kstest(dist.values(), stats.truncnorm(-1.25, np.inf, 0.5, 0.4).cdf).pvalue > 1e-6


def test_a_background_takes_its_share():
    dist = table(poisson(50))
    assert dist.convolve(2, background=table([1]), background_weight=0.1).mean() == pytest.approx(45)
    flat = dist.convolve(background_weight=0.1).marginal()
    assert flat[0] == pytest.approx(0.1 / (stats.poisson.ppf(1 - 1e-6, 50) + 1))
    sample = drawn(dist, 1000).convolve(2, background_weight=0.5, rng=1)
    assert sample.probability("X < 20") == pytest.approx(0.5 * 20 / (sample.states.max() + 1), abs=0.035)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "say how"),
        ({"sigma": -1}, "at least 0"),
        ({"sigma": 1e7}, "memory"),
        ({"sigma": [1, 2, 3]}, "each mode"),
        ({"sigma": {"u": 1}}, "did you mean 'U'"),
        ({"sigma": 1, "shifts": STEPS}, "only one"),
        ({"covariance": [[1, 2], [2, 1]]}, "beyond"),
        ({"shifts": stats.cauchy()}, "tails"),
        ({"shifts": stats.norm(0, -1)}, "valid"),
        ({"shifts": STEPS, "offset": -20}, "clip"),
        ({"background": STEPS}, "background_weight"),
    ],
)
def test_bad_requests_are_named(request_, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        toggle().convolve(**request_)
