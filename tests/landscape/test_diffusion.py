import numpy as np
import pandas as pd
import pytest
from landscape.experiments import experiment, read
from scipy.signal import lfilter
from scipy.stats import binom

import cellnoise as cn
from cellnoise.landscape.inference.verdicts import check_drift, check_noise_floor


def tracks_of(values, keep=1.0, **sizes):
    cell, frame = np.indices(values.shape)
    table = pd.DataFrame({"cell": cell.ravel(), "frame": frame.ravel(), "gfp": values.ravel()})
    table = table.assign(**{name: size.ravel() for name, size in sizes.items()})
    return cn.read_tracks(table.sample(frac=keep, random_state=0), value="gfp", size=next(iter(sizes), None))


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


@pytest.mark.parametrize(
    ("given", "power"), [("log", 0), ("sqrt", 0.5), ("linear", 1), (0.25, 0.25), (1.5, 1.5)]
)
def test_each_coordinate_is_taken_as_given_and_found_by_itself(given, power):
    y = np.linspace(1.5, 6, 600)[:, None] + kicks(600).cumsum(axis=1)
    tracks = tracks_of(y ** (1 / power) if power else 10**y)
    result = cn.estimate_diffusion(tracks, given, resamples=100, rng=1)
    assert (result.coordinate.power, result.chosen, failures(result)) == (power, False, set())
    assert np.isclose(result.D, 2e-4, rtol=0.06)
    found = cn.estimate_diffusion(tracks, resamples=100, rng=1).coordinate.power
    assert found == pytest.approx(power, abs=0.15 * (power > 0))


def test_sizes_divide_a_total_but_not_a_concentration():
    rng, concentration = np.random.default_rng(2), 10 ** (2 + kicks().cumsum(axis=1))
    size = 2 ** (np.arange(100) / 20 + rng.normal(0, 0.1, concentration.shape).cumsum(axis=1))
    total = tracks_of(concentration * size, area=size)
    exact = cn.estimate_diffusion(tracks_of(concentration), "log", resamples=100, rng=1).D
    assert exact == pytest.approx(2e-4, rel=0.08)
    for tracks, settings, method in (
        (total, {}, "size"),
        (total, {"cell_cycle": "size"}, "size"),
        (tracks_of(concentration * size), {"size": total.size}, "size"),
        (tracks_of(concentration, area=size), {}, "none"),
    ):
        result = cn.estimate_diffusion(tracks, "log", resamples=100, rng=1, **settings)
        assert (result.cell_cycle.method, result.D) == (method, pytest.approx(exact, rel=1e-3))
    assert 2 * exact < cn.estimate_diffusion(total, "log", cell_cycle="none", resamples=100, rng=1).D


def test_whole_cycles_need_no_marks():
    table = experiment(5, whole_cycles=True).table
    marked = cn.estimate_diffusion(read(table), cell_cycle="phase", resamples=100, rng=1)
    unmarked = read(table.drop(columns=["divides", "born"]))
    declared = cn.estimate_diffusion(unmarked, cell_cycle="whole", resamples=100, rng=1)
    assert pytest.approx([0.02, 0.02], rel=0.1) == [declared.D, marked.D]
    assert declared.cell_cycle.curve[-1] / declared.cell_cycle.curve[0] == pytest.approx(2, rel=0.09)


def test_the_seed_moves_the_interval_and_not_d():
    tracks = tracks_of(10 ** kicks(50).cumsum(axis=1))
    one, same, other = (cn.estimate_diffusion(tracks, "log", resamples=150, rng=seed) for seed in (1, 1, 2))
    assert (len(one.replicates), one.interval) == (150, same.interval)
    assert (other.D, other.interval != one.interval) == (pytest.approx(one.D), True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"coordinate": "logicle"}, "did you mean 'log'"),
        ({"coordinate": 3}, "at most 2"),
        ({"cell_cycle": "phase"}, "at least 10 divisions"),
        ({"cell_cycle": "size"}, "no sizes"),
        ({"cell_cycle": "none", "size": np.ones(2000)}, "leave one of the two out"),
        ({"size": [1, 2]}, "each of 2,000 points"),
        ({"size": np.zeros(2000)}, "no size is above 0"),
        ({"resamples": 10}, "at least 100"),
    ],
)
def test_bad_options_are_refused(settings, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.estimate_diffusion(tracks_of(10 ** kicks(20).cumsum(axis=1)), **settings)


@pytest.mark.slow
@pytest.mark.parametrize("power", [0, 0.5])
def test_errors_and_coverage(power):
    """A run that chooses another coordinate has a D in other units, and is counted apart."""
    errors, covered, runs = {}, {}, 150
    for seed in range(runs):
        made = experiment(seed, power)
        diffusion = cn.estimate_diffusion(made.tracks, rng=seed)
        scale = cn.match_scale(diffusion, made.flow)
        growth = cn.estimate_growth(diffusion, made.threshold / made.gain)
        truths = {"low": made.rates[0], "high": made.rates[1], "difference": np.ptp(made.rates)}
        found = {name: (getattr(growth, name), growth.intervals[name], truths[name]) for name in truths}
        found["gain"] = scale.gain, scale.interval, made.gain
        if diffusion.coordinate.power == power:
            scaled = diffusion.coordinate.scale_diffusion
            ends = np.quantile(scaled(diffusion.replicates, scale.replicates), [0.025, 0.975])
            found["D"] = scaled(diffusion.D, scale.gain), ends, made.D
        for name, (value, (low, high), truth) in found.items():
            errors.setdefault(name, []).append(abs(value / truth - 1))
            covered.setdefault(name, []).append(low < truth < high)
    for name, hits in covered.items():
        print(f"{name}: median error {np.median(errors[name]):.1%}, {sum(hits)} of {len(hits)} covered")
        assert sum(hits) >= binom.ppf(1e-6, len(hits), 0.95)
    assert len(errors["D"]) >= 0.9 * runs
    assert np.median(errors["D"]) < 0.05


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
