import numpy as np
import pytest
from scipy import optimize, stats

from cellnoise import CellNoiseError
from cellnoise.estimation.histograms import histogram
from cellnoise.estimation.mixtures import Mixture, fit_mixture, refit


def draw(weights, means, sigmas, size, seed=1):
    rng = np.random.default_rng(seed)
    which = rng.choice(len(weights), size, p=weights)
    return rng.normal(np.take(means, which), np.take(sigmas, which))


@pytest.mark.parametrize(
    "truth",
    [
        ([1.0], [2.0], [0.3]),
        ([0.7, 0.3], [1.0, 2.0], [0.2, 0.35]),
        ([0.99, 0.01], [1.0, 3.0], [0.3, 0.1]),
        ([0.3, 0.2, 0.5], [0.0, 1.0, 2.5], [0.2, 0.25, 0.4]),
    ],
)
def test_components_are_counted_and_recovered(truth):
    fit = fit_mixture(histogram(draw(*truth, 400_000)))
    assert fit.weights == pytest.approx(truth[0], abs=0.006)
    assert fit.means == pytest.approx(truth[1], abs=0.01)
    assert fit.sigmas == pytest.approx(truth[2], abs=0.01)


@pytest.mark.parametrize("limits", [(0.9, 2.25), ()])
def test_censoring_and_coarse_levels_leave_no_bias(limits):
    values = (np.round(draw([0.6, 0.4], [1, 2], [0.2, 0.25], 10**6) * 40) / 40).clip(0.9, 2.25)
    fit = fit_mixture(histogram(values, *limits))
    assert np.array(fit[:3]) == pytest.approx(np.array([[0.6, 0.4], [1, 2], [0.2, 0.25]]), abs=0.004)


def test_a_refit_reaches_the_maximum_that_scipy_finds():
    data = histogram(draw([0.5, 0.5], [0, 1], [0.3, 0.5], 5000))
    again = data.resampled(np.random.default_rng(2))

    def cost(x):
        below = x[0] * stats.norm.cdf(data.edges, x[1], x[3]) + (1 - x[0]) * stats.norm.cdf(
            data.edges, x[2], x[4]
        )
        return -again.counts @ np.log(np.diff(below, prepend=0, append=1))

    best = optimize.minimize(cost, [0.5, 0, 1, 0.3, 0.5], method="Nelder-Mead")
    assert refit(again, fit_mixture(data, 2)).log_likelihood == pytest.approx(-best.fun, abs=0.01)


def test_no_component_collapses_on_ties():
    data = histogram(np.append(draw([1], [0], [1], 300), [0.5] * 30))
    assert fit_mixture(data, 3).sigmas.min() > 0.99 * np.diff(data.edges).mean()


def test_density_and_distribution():
    mixture, x = Mixture(*np.array([[0.25, 0.75], [0, 1], [1, 2]])), np.linspace(-3, 3, 7)
    assert mixture.pdf(x) == pytest.approx(0.25 * stats.norm.pdf(x) + 0.75 * stats.norm.pdf(x, 1, 2))
    assert mixture.cdf(x) == pytest.approx(0.25 * stats.norm.cdf(x) + 0.75 * stats.norm.cdf(x, 1, 2))


def test_too_little_data_is_refused():
    with pytest.raises(CellNoiseError, match="only 1 different"):
        histogram(np.ones(100))
    with pytest.raises(CellNoiseError, match="too few for a mixture of 3"):
        fit_mixture(histogram(np.arange(20.0)), 3)
