import numpy as np
import pandas as pd
import pytest
from fcs_files import fcs
from matplotlib.path import Path

import cellnoise as cn


@pytest.fixture(scope="module")
def cloud():
    x, y = np.exp(np.random.default_rng(1).normal(5, [[0.3], [0.6]], (2, 50_000)))
    return cn.read_flow(pd.DataFrame({"x": x, "y": y}))


@pytest.fixture
def small(tmp_path):
    columns = {"A": [100, 1023, 50, 40], "B": [30, 300, 0, 1023]}
    (tmp_path / "a.fcs").write_bytes(fcs(columns, kind="I", bits=16, SPILLOVER="2,A,B,1,0.2,0.1,1"))
    return cn.read_flow(tmp_path / "a.fcs")


def test_gates_make_new_samples_that_remember(small):
    gated = small.gate_range("a", low=50).gate_range("B", high=30)
    assert (len(small), gated.values.tolist()) == (4, [[100, 30], [50, 0]])
    assert gated.channel("A").counts["gated_out"] == 2
    assert gated.channel("A").history[0] == "kept A from 50 to inf: 1 gated out"
    with pytest.raises(ValueError, match="read-only"):
        small.values[0, 0] = 1
    with pytest.raises(cn.CellNoiseError, match="no event has A from 2000"):
        small.gate_range("A", 2000)


@pytest.mark.parametrize("scale", [np.asarray, np.log])
def test_a_concave_polygon_agrees_with_matplotlib(cloud, scale):
    corners = [(100, 50), (250, 60), (150, 150), (240, 400), (90, 400)]
    inside = Path(scale(corners)).contains_points(scale(cloud.values))
    assert np.array_equal(
        cloud.gate_polygon("x", "y", corners, log=scale is np.log).values, cloud.values[inside]
    )


def test_the_densest_half_of_a_gaussian_is_its_ellipse(cloud):
    kept = cloud.gate_density("x", "y", 0.5)
    radii = (((np.log(kept.values) - 5) / [0.3, 0.6]) ** 2).sum(axis=1)
    assert len(kept) == 25_000
    assert np.mean(radii < 2 * np.log(2)) > 0.97


def test_a_density_gate_keeps_scatter_that_is_below_zero():
    table = pd.DataFrame(np.random.default_rng(1).normal(0, 50, (5000, 2)), columns=["x", "y"])
    assert (cn.read_flow(table).gate_density("x", "y").values < 0).mean() == pytest.approx(0.5, abs=0.1)


def test_compensation_undoes_spillover_and_keeps_marks(small):
    done = small.compensate()
    np.testing.assert_allclose(done.values @ [[1, 0.2], [0.1, 1]], small.values, atol=1e-9)
    assert done.gate_range("A", 60).channel("A").saturated.tolist() == [False, True]
    np.testing.assert_allclose(small.compensate(small.spillover.loc[["B", "A"]]).values, done.values)
    with pytest.raises(cn.CellNoiseError, match="already"):
        done.compensate()
    with pytest.raises(cn.CellNoiseError, match="not percentages"):
        small.compensate(100 * small.spillover)


def test_a_missing_reading_spoils_only_the_signals_that_need_it():
    sample = cn.read_flow(pd.DataFrame({"A": [10, np.nan, 10], "B": [7, 7, np.nan]}))
    done = sample.compensate(pd.DataFrame([[1, 0.5], [0, 1]], columns=["A", "B"]))
    np.testing.assert_array_equal(done.values, [[10, 2], [np.nan, np.nan], [10, np.nan]])


def test_a_ratio_keeps_censoring_and_counts_what_has_none(small):
    ratio = small.with_ratio("A", "B").channel("a/b")
    assert ratio.values.tolist() == [100 / 30, 1023 / 300]
    assert (ratio.upper, ratio.gated_out) == (1023 / 300, 2)


def test_arrays_become_channels(small):
    channel = cn.as_channel(pd.Series([1, np.nan, -1], name="GFP"))
    assert (channel.name, channel.missing, channel.counts["not_positive"]) == ("GFP", 1, 1)
    assert np.asarray(channel).tolist() == [1, -1]
    for bad in (small, [[1, 2]], ["a"], [np.inf]):
        with pytest.raises(cn.CellNoiseError):
            cn.as_channel(bad)
