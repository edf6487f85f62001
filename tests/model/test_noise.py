import math

import numpy as np
import pytest
from scipy import stats

from cellnoise import CellNoiseError, LogNormalOU, Series, Static


def test_sigma_gives_the_cv():
    factor = stats.lognorm(LogNormalOU("k", cv=2, tau=1).sigma)
    assert factor.std() / factor.mean() == pytest.approx(2)


@pytest.mark.parametrize("correlation", [-1 / 3, -0.1, 0, 0.6, 1])
def test_mixing_gives_the_correlation(correlation):
    mixing = LogNormalOU(*"abcd", cv=1, tau=1, correlation=correlation).mixing()
    assert mixing @ mixing.T == pytest.approx(np.where(np.eye(4), 1, correlation), abs=1e-12)


@pytest.mark.parametrize("distribution", [stats.uniform(1, 2), stats.Uniform(a=1, b=3)])
def test_static_takes_both_kinds_of_scipy_distribution(distribution):
    source = Static("k", distribution)
    assert source.quantile(np.array([0.25])) == pytest.approx([1.5])
    assert source == Static("k", stats.uniform(loc=1, scale=2)) != Static("k", stats.uniform(1, 3))


def test_a_series_between_at_and_beyond_its_times():
    times, values, asked = [1, 3, 3, 5], [2, 4, 10, 0], [0, 2, 3, 4, 9]
    assert [Series("k", times, values).at(time) for time in asked] == [2, 3, 10, 5, 0]
    assert [Series("k", times, values, "step").at(time) for time in asked] == [2, 2, 10, 10, 0]
    assert Series("k", [0, 2], [[0, 0], [0, 8]]).at(1, path=1) == 4


def test_a_series_keeps_its_own_values():
    values = np.ones(2)
    series = Series("k", [0, 1], values)
    values[0] = 5
    with pytest.raises(ValueError, match="read-only"):
        series.values[0] = 5
    assert series == Series("k", [0, 1], [1, 1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: LogNormalOU(cv=1, tau=1), "name the parameter"),
        (lambda: LogNormalOU("k", cv=-1, tau=1), "noise on k: cv must be at least 0"),
        (lambda: LogNormalOU("k", cv=1000, tau=1), "cv must be at most 100"),
        (lambda: LogNormalOU("k", cv=1, tau=0), "tau must be above 0"),
        (lambda: LogNormalOU("k", cv=1, tau=math.nan), "tau must be finite"),
        (lambda: LogNormalOU(*"abc", cv=1, tau=1, correlation=-0.6), "correlation must be at least -0.5"),
        (lambda: Static("k", 3), "expected a SciPy distribution"),
        (lambda: Static("k", stats.gamma), "with its parameters"),
        (lambda: Static("k", stats.gamma([1, 2])), "no single finite median"),
        (lambda: Series("k", [0, 2, 1], [1, 1, 1]), "entry 3 is 1 after 2"),
        (lambda: Series("k", [0, 1], [1]), r"shape \(2,\)"),
        (lambda: Series("k", [0, 1], [1, math.nan]), "entry 2 is nan"),
        (lambda: Series("k", [0, 1], ["a", "b"]), "array of numbers"),
        (lambda: Series("k", [0], [1], "steps"), "did you mean 'step'"),
    ],
)
def test_refused(make, message):
    with pytest.raises(CellNoiseError, match=message):
        make()


@pytest.mark.parametrize("distribution", [stats.zipf(1.0001), stats.betabinom(10**12, 2, 3)])
def test_a_discrete_distribution_too_wide_to_count_through_is_refused(distribution):
    with pytest.raises(CellNoiseError, match="must be at most 1,000,000"):
        Static("k", distribution)
