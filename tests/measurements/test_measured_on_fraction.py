import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

METHODS = ["mixture", "valley"]
GRID = np.linspace(1, 2, 10_001)


def cells(size, on=0.3, sigmas=(0.2, 0.25), seed=1):
    rng = np.random.default_rng(seed)
    state = (rng.random(size) < on).astype(int)
    return 10 ** rng.normal(1 + state, np.take(sigmas, state))


def truth(method, on=0.3, sigmas=(0.2, 0.25)):
    """The weight; or the mass above the density's flattest point between the two means."""
    if method == "mixture":
        return on
    parts, weights = stats.norm([1, 2], sigmas), [1 - on, on]
    slopes = np.abs(np.gradient(parts.pdf(GRID[:, None]) @ weights))
    inner = (slopes[1:-1] < slopes[:-2]) & (slopes[1:-1] < slopes[2:]) & (abs(GRID[1:-1] - 1.6) < 0.35)
    return parts.sf(GRID[1:-1][inner][0]) @ weights


@pytest.mark.parametrize("method", METHODS)
def test_saturation_leaves_no_bias(method):
    result = cn.on_fraction(cells(400_000).clip(7, 120), method, resamples=100, rng=1)
    assert result.fraction == pytest.approx(truth(method), abs=0.005)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("off", [0, 30])
def test_cells_at_or_around_zero_are_off(method, off):
    rng = np.random.default_rng(1)
    values = np.append(rng.normal(0, off, 6000), 10 ** rng.normal(3.5, 0.2, 4000))
    result = cn.on_fraction(values, method, resamples=100, rng=1)
    assert result.fraction == pytest.approx(0.4, abs=0.002)
    assert result.counts["not_positive"] == (values <= 0).sum()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.lognormal(4, 0.7, n),
        lambda rng, n: rng.gamma(2, 50, n),
        lambda rng, n: rng.normal(0, 30, n),
        lambda rng, n: rng.normal(0, 30, n).round().clip(0),
        lambda rng, n: rng.poisson(8, n),
        lambda rng, n: rng.lognormal(0, 1, n).clip(1),
        lambda rng, n: rng.lognormal(9, 0.7, n).clip(0, 1e4),
    ],
    ids=["log-normal", "gamma", "noise", "clipped noise", "counts", "floored", "saturated"],
)
def test_one_population_has_no_fraction(method, draw):
    result = cn.on_fraction(draw(np.random.default_rng(1), 20_000), method)
    assert np.isnan(result.fraction)
    assert "one population" in repr(result)


def test_merged_peaks():
    shape = {"on": 0.25, "sigmas": (0.33, 0.36)}
    values = cells(10**6, **shape)
    assert cn.on_fraction(values).unimodal
    assert cn.on_fraction(values, components=2, resamples=100).fraction == pytest.approx(0.25, abs=0.006)
    shoulder = cn.on_fraction(values, "valley", resamples=100)
    assert shoulder.rule == "shoulder"
    assert shoulder.fraction == pytest.approx(truth("valley", **shape), abs=0.02)


def test_a_given_threshold_has_wilsons_interval():
    result = cn.on_fraction(np.arange(1, 101), threshold=50)
    assert (result.fraction, *result.interval) == pytest.approx((0.5, 0.40383, 0.59617), abs=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_separate_peaks_have_the_binomial_interval(method):
    result = cn.on_fraction(cells(10_000, sigmas=(0.08, 0.08)), method, resamples=1000, rng=1)
    assert np.ptp(result.interval) == pytest.approx(2 * 1.96 * np.sqrt(0.21 / 10_000), rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_intervals_cover_the_truth(method):
    trials, exact = 600, truth(method)
    ends = np.array(
        [cn.on_fraction(cells(2000, seed=n), method, resamples=100, rng=n).interval for n in range(trials)]
    )
    covered = ((ends[:, 0] <= exact) & (exact <= ends[:, 1])).sum()
    assert stats.binomtest(int(covered), trials, 0.95).pvalue > 1e-6


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".json"])
def test_saving(tmp_path, suffix):
    for result in (cn.on_fraction(cells(500), resamples=100), cn.on_fraction(cells(500, on=0), "valley")):
        cn.save(result, tmp_path / f"on{suffix}")
        again = cn.load_result(tmp_path / f"on{suffix}")
        np.testing.assert_equal(again.to_dict(), result.to_dict())
        np.testing.assert_equal(again.histogram, result.histogram)


@pytest.mark.parametrize(
    ("file", "name", "gap"), [("flowio_3FITC.fcs", "FL1-H", 90), ("RFP_Well_A3.fcs", "Y2-A", 280)]
)
def test_public_samples_agree_with_a_count(outside_data, file, name, gap):
    channel = cn.read_flow(outside_data / "fcs" / file).channel(name)
    for method in METHODS:
        result = cn.on_fraction(channel, method, resamples=100)
        assert result.fraction == pytest.approx((channel.values > gap).mean(), abs=0.005)
