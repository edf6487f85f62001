import numpy as np
import pandas as pd
import pytest
from landscape.experiments import experiment, read
from scipy.signal import lfilter

import cellnoise as cn
from cellnoise.landscape.inference.verdicts import check_drift, check_noise_floor


def tracks_of(values, keep=1.0):
    cell, frame = np.indices(values.shape)
    table = pd.DataFrame({"cell": cell.ravel(), "frame": frame.ravel(), "gfp": values.ravel()})
    return cn.read_tracks(table.sample(frac=keep, random_state=0), value="gfp")


def kicks(cells=300, frames=100):
    return np.random.default_rng(1).normal(0, 0.02, (cells, frames))  # D is 2e-4 a frame


def failures(result):
    return {check.name for check in result.checks if not check.passed}


@pytest.mark.parametrize("power", [0.0, 0.5])
def test_an_experiment_gives_back_its_truth(power):
    truth = experiment(1, power, cells=2500)
    result = cn.estimate_diffusion(truth.tracks, rng=1)
    assert (result.coordinate.power, failures(result)) == (power, set())
    assert np.isclose(result.D, truth.microscope_D, rtol=0.05)
    assert np.isclose(cn.match_scale(result, truth.flow).gain, truth.gain, rtol=0.1)
    assert check_drift(result, truth.force, truth.gain).passed
    assert not check_drift(result, lambda y: 4 * truth.force(y), truth.gain).passed
    growth = cn.estimate_growth(result, truth.threshold / truth.gain)
    assert growth.low == pytest.approx(truth.rates[0], rel=0.1)
    assert growth.high == pytest.approx(truth.rates[1], rel=0.04)


def test_gaps_and_a_strong_pull_do_not_bias_d():
    pull = 0.05
    steps = kicks(2000, 200) * np.sqrt(-np.expm1(-2 * pull) / (2 * pull))
    y = lfilter([1], [1, -np.exp(-pull)], steps)[:, 100:]
    assert np.isclose(cn.estimate_diffusion(tracks_of(10**y, keep=0.7), "log", rng=1).D, 2e-4, rtol=0.04)


def test_values_below_zero_are_reported_and_do_not_bias_d():
    result = cn.estimate_diffusion(experiment(2, cells=2500, background=6).tracks, rng=1)
    assert "at or below 0" in repr(result)
    assert np.isclose(result.D, 0.02, rtol=0.05)


def test_departures_are_named():
    smoothed = 10 ** lfilter([1], [1, -0.7], kicks()).cumsum(axis=1)
    assert "uncorrelated steps" in failures(cn.estimate_diffusion(tracks_of(smoothed), rng=1))
    unmarked = read(experiment(3).table.drop(columns="divides"))
    assert "small steps" in failures(cn.estimate_diffusion(unmarked, rng=1))
    assert "constant D" in failures(cn.estimate_diffusion(experiment(3, 0.5).tracks, "log", rng=1))
    values = np.random.default_rng(1).normal(10, 10, 5000)
    assert not check_noise_floor(values, [10]).passed
    assert check_noise_floor(values + 100, [110]).passed


def test_no_figure_is_invented():
    with pytest.raises(cn.CellNoiseError, match="too few tracks"):
        cn.estimate_diffusion(tracks_of(10 ** kicks(3)))
    with pytest.raises(cn.CellNoiseError, match="too little"):
        cn.estimate_diffusion(tracks_of(10 ** kicks()), rng=1)
    with pytest.raises(cn.CellNoiseError, match="nothing about divisions"):
        cn.estimate_growth(tracks_of(10 ** kicks()))


@pytest.mark.parametrize("suffix", ["nc", "csv", "json"])
def test_results_are_saved_and_drawn(tmp_path, suffix):
    diffusion = cn.estimate_diffusion(experiment(4, cells=80).tracks, rng=1)
    for result in (diffusion, cn.estimate_growth(diffusion)):
        cn.save(result, tmp_path / f"a.{suffix}")
        loaded = cn.load_result(tmp_path / f"a.{suffix}")
        assert repr(loaded) == repr(result)
        assert loaded.plot().axes


def test_the_mother_machine_is_not_simple_diffusion(outside_data):
    tracks = cn.read_tracks(outside_data / "tracks" / "mothermachine_realtrace.csv")
    result = cn.estimate_diffusion(tracks, rng=1)
    assert repr(result).startswith("Not simple diffusion")
    assert result.resampled == "77 cells"
    assert "unrecorded" in repr(cn.estimate_growth(result))
