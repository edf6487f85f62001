import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cellnoise as cn
from cellnoise.measurements.channel import Channel
from cellnoise.variability.result import Figures

TRUTH = {"mean": 50, "intrinsic": 0.02**0.5, "extrinsic": 0.25, "total": 0.0825**0.5}


def cells(count, rng):
    """Poisson counts about a gamma-distributed level, seen with gains of 1 and 7."""
    first, second = rng.poisson(rng.gamma(16, 50 / 16, count), (2, count))
    return first.astype(float), 7.0 * second


@pytest.fixture
def pair():
    return cells(200, np.random.default_rng(1))


def test_elowitz_cells(outside_data):
    table = cn.read_table(outside_data / "reporters" / "elowitz_M22.csv")
    result = cn.decompose_reporters(table["CFP"], table["YFP"])
    assert (round(result.intrinsic, 4), round(result.extrinsic, 4)) == (0.0554, 0.0540)
    assert round(cn.decompose_reporters(table["CFP"], table["YFP"], normalize=False).intrinsic, 2) == 0.44


@pytest.mark.parametrize("normalize", [True, False])
def test_the_published_formulas(pair, normalize):
    c, y = (x / x.mean() for x in pair) if normalize else pair
    scale = c.mean() * y.mean()
    expected = [((c - y) ** 2).mean() / 2 / scale, (c * y).mean() / scale - 1]
    result = cn.decompose_reporters(*pair, normalize=normalize)
    assert result.squared == pytest.approx([pair[0].mean(), *expected, sum(expected)])


def test_gain_and_background_change_nothing(pair):
    plain = cn.decompose_reporters(*pair, rng=1)
    seen = cn.decompose_reporters(pair[0] + 30, 1e3 * pair[1] + 500, background=(30, 500), rng=1)
    for name in TRUTH:
        assert seen.intervals[name] == pytest.approx(plain.intervals[name])


def test_many_cells_give_the_truth():
    result = cn.decompose_reporters(*cells(400_000, np.random.default_rng(2)), rng=1)
    for name, truth in TRUTH.items():
        assert abs(getattr(result, name) - truth) < 5 * getattr(result.stderr, name) < 0.01 * truth


@pytest.mark.parametrize(
    ("count", "repeats"),
    [(250, 400), *(pytest.param(n, 2000, marks=pytest.mark.slow) for n in (30, 250, 5000))],
)
def test_intervals_cover_the_truth(count, repeats):
    rng = np.random.default_rng(3)
    results = [cn.decompose_reporters(*cells(count, rng), resamples=200, rng=rng) for _ in range(repeats)]
    fewest, most = stats.binom.interval(1 - 1e-6, repeats, 0.95)
    for name, truth in TRUTH.items():
        covered = sum(low <= truth <= high for low, high in (r.intervals[name] for r in results))
        assert fewest <= covered <= most


@pytest.mark.parametrize(
    ("count", "repeats"),
    [(250, 400), *(pytest.param(n, 2000, marks=pytest.mark.slow) for n in (1000, 10_000))],
)
def test_intervals_cover_the_truth_of_a_long_tail(count, repeats):
    rng, truth = np.random.default_rng(5), {"intrinsic": 0.18**0.5, "extrinsic": 1, "total": 1.18**0.5}
    covered = dict.fromkeys(truth, 0)
    for _ in range(repeats):
        pair = rng.lognormal(0, np.log(2) ** 0.5, count) * rng.lognormal(0, np.log(1.09) ** 0.5, (2, count))
        intervals = cn.decompose_reporters(*pair, resamples=200, rng=rng).intervals
        for name, value in truth.items():
            covered[name] += intervals[name][0] <= value <= intervals[name][1]
    assert min(covered.values()) >= stats.binom.ppf(1e-6, repeats, 0.95)


@pytest.mark.parametrize("count", [200, 50_001])
def test_a_normal_mean_gets_students_interval_even_if_sorted(count):
    values = np.sort(np.random.default_rng(1).normal(100, 2, (2, count)))
    found, error = cn.decompose_reporters(*values, resamples=10_000, rng=1), stats.sem(values[0])
    assert found.stderr.mean == pytest.approx(error, rel=0.04)
    expected = stats.t.interval(0.95, count - 1, values[0].mean(), error)
    assert found.intervals["mean"] == pytest.approx(expected, abs=0.22 * error)


def test_constant_channels_have_no_spread():
    found = cn.decompose_reporters(np.full(20, 3.0), np.full(20, 5.0))
    assert list(found.intervals.values()) == [(3, 3), (0, 0), (0, 0), (0, 0)]


def test_one_bright_cell_among_dark_ones():
    values = np.append(np.full(99, 1e-3), 1e4)
    found = cn.decompose_reporters(values, values, rng=1)
    assert found.extrinsic == pytest.approx(values.std() / values.mean())
    assert np.isfinite(list(found.intervals.values())).all()


def test_a_small_bright_population_is_not_taken_for_an_endless_tail():
    rng = np.random.default_rng(1)
    levels = np.append(rng.normal(150, 20, 4850), np.geomspace(150, 13_000, 150))
    result = cn.decompose_reporters(*rng.poisson(levels, (2, 5000)), resamples=400, rng=1)
    low, high = result.intervals["mean"]
    assert high - low == pytest.approx(2 * 1.96 * levels.std() / 5000**0.5, rel=0.3)


def test_bursty_counts_with_zeros_have_a_mean():
    counts = np.array([0] * 10 + [2] * 18 + [300, 500])
    result = cn.decompose_reporters(counts, counts, rng=1)
    assert result.total == pytest.approx(counts.std() / counts.mean())
    assert np.isfinite(list(result.intervals.values())).all()


def test_unbiased_variances_divide_by_one_cell_fewer(pair):
    c, y = (x[:10] / x[:10].mean() for x in pair)
    expected = [(c - y).var(ddof=1) / 2, np.cov(c, y)[0, 1]]
    result = cn.decompose_reporters(pair[0][:10], pair[1][:10], unbiased=True)
    assert result.squared[1:] == pytest.approx([*expected, sum(expected)])


def test_incomplete_cells_are_left_out_and_counted(pair):
    first, second = pair
    result = cn.decompose_reporters([np.nan, 1e6, *first], [1e6, None, *second])
    assert result.squared == pytest.approx(cn.decompose_reporters(*pair).squared)
    assert (result.details["cells"], result.details["incomplete"]) == (200, 2)


def test_identical_and_opposed_reporters(pair):
    first = pair[0]
    assert cn.decompose_reporters(first, 3 * first).intervals["intrinsic"] == pytest.approx((0, 0), abs=1e-6)
    opposed = cn.decompose_reporters(first, 2 * first.mean() - first)
    assert opposed.extrinsic == 0
    assert opposed.total == pytest.approx(first.std() / first.mean())


@pytest.mark.parametrize(
    ("first", "options", "message"),
    [
        (np.ones(19), {}, "19 values and channel 2 has 20"),
        (np.ones((20, 2)), {}, "one value for each cell"),
        (["high"] * 20, {}, "expected numbers"),
        ([1, np.inf] * 10, {}, "entry 2 is inf"),
        ([np.nan] * 20, {}, "at least 10 cells"),
        ([-1, 1.2] * 10, {}, "not clearly above 0"),
        ([0] * 18 + [1, 2], {}, "only 2 have any"),
        (np.ones(20), {"background": 2}, "not clearly above 0"),
        (np.ones(20), {"background": [0, 0, 0]}, "one for each channel"),
        (pd.Series(1.0, index=range(5, 25)), {}, "different indexes"),
    ],
)
def test_bad_input(first, options, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.decompose_reporters(first, pd.Series(np.ones(20)), **options)


@pytest.mark.parametrize("suffix", ["nc", "csv", "json"])
def test_intervals_are_saved(pair, tmp_path, suffix):
    result = cn.decompose_reporters(*pair)
    cn.save(result, tmp_path / f"noise.{suffix}")
    assert cn.load_result(tmp_path / f"noise.{suffix}") == result


def test_other_results_get_intervals_from_their_errors():
    result = cn.NoiseDecomposition("P", Figures(10, 0.04, 0.001, 0.041), Figures(1, 0.01, 0.01, 1e-8), "any")
    assert result.intervals["mean"] == pytest.approx((8.04, 11.96), abs=1e-4)
    assert result.intervals["extrinsic"] == pytest.approx((0, 0.0206**0.5), abs=1e-4)
    assert ["±" in line for line in repr(result).splitlines()[1:]] == [True, True, True, False]


def test_saturated_events_of_flow_channels_are_reported():
    values = np.random.default_rng(1).lognormal(0, 0.3, (2, 500)).clip(max=1.5)
    channels = [Channel(name, row, row == 1.5, row < 0) for name, row in zip("CY", values, strict=True)]
    found, expected = cn.decompose_reporters(*channels, resamples=200), (values == 1.5).sum(axis=1)
    assert found.details["saturated"] == expected.tolist()
    assert f"{expected[1]} events of Y are saturated" in str(found)
    assert "saturated" not in str(cn.decompose_reporters(*values, resamples=200))
