import io
import pickle

import numpy as np
import pandas as pd
import pytest

import cellnoise as cn


@pytest.fixture(scope="module")
def tracks():
    table = {
        "cell": ["01", "01", "=1", "=1", "1"],
        "parent": [None, None, "01", "01", "01"],
        "frame": [0, 1, 2, 3, 2],
        "area": [3, 4, 2, np.nan, 2],
        r"$\gfp$": [1, 2, 3, 4, np.pi],
    }
    return cn.read_tracks(pd.DataFrame(table), time_step="30 min")


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.to_dataframe(), other.to_dataframe())
    assert repr(one) == repr(other)


@pytest.mark.parametrize("suffix", ["nc", "csv", "json"])
def test_saved_tracks_come_back(tracks, tmp_path, suffix):
    cn.save(tracks, tmp_path / f"tracks.{suffix}")
    assert_same(cn.load_result(tmp_path / f"tracks.{suffix}"), tracks)


def test_tracks_pickle_and_cannot_be_changed(tracks):
    assert_same(pickle.loads(pickle.dumps(tracks)), tracks)
    with pytest.raises(ValueError, match="read-only"):
        tracks.value[0] = 0
    with pytest.raises(AttributeError):
        tracks.time_unit = "day"


def test_a_change_of_unit(tracks):
    hours = tracks.in_unit("hours")
    assert (hours.time_unit, hours.time_step, hours.end.max()) == ("h", 0.5, 1.5)


def test_the_dataframe_reads_back(tracks):
    again = cn.read_tracks(tracks.to_dataframe(), cell="cell")
    pd.testing.assert_frame_equal(again.to_dataframe(), tracks.to_dataframe())


def test_the_plot_names_its_axes_literally(tracks):
    figure = tracks.plot()
    figure.savefig(io.BytesIO(), format="svg")
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("time (min)", r"$\gfp$")
