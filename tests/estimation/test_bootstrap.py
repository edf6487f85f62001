import numpy as np
import pytest
from scipy import stats

from cellnoise.estimation.bootstrap import bootstrap


@pytest.mark.parametrize("size", [200, 50_001])
def test_a_normal_mean_gets_students_interval_even_if_sorted(size):
    rng = np.random.default_rng(1)
    values = np.sort(rng.normal(5, 2, size))
    found = bootstrap(values[None], lambda averages: averages, 10_000, rng)
    error = stats.sem(values)
    assert found.value[0] == pytest.approx(values.mean())
    assert found.stderr[0] == pytest.approx(error, rel=0.09)  # 5 SD of 2,000 groups and the resamples
    expected = stats.t.interval(0.95, size - 1, values.mean(), error)
    assert [found.low[0], found.high[0]] == pytest.approx(expected, abs=0.22 * error)


def test_constant_data_have_no_spread():
    found = bootstrap(np.full((1, 20), 3.0), np.square, 200, np.random.default_rng(1))
    assert np.ravel(found).tolist() == [9, 0, 9, 9]
