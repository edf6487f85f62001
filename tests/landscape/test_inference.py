"""Landscapes from simulated measurements, whose truth is known."""

import pickle
import re
from concurrent.futures import Future
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from landscape.experiments import BARRIER, DOWN, UP, experiment, read
from scipy.stats import binom

import cellnoise as cn
from cellnoise.landscape.demo import tracks_in


@pytest.fixture(scope="module")
def made():
    return experiment(1)


@pytest.fixture(scope="module")
def diffusion(made):
    return cn.estimate_diffusion(made.tracks, resamples=100, rng=1)


@pytest.fixture(scope="module")
def land(made, diffusion):
    return measured(made.flow, diffusion, made.growth)


def measured(*data, **settings):
    return cn.Landscape.from_data(*data, **{"resamples": 40, "rng": 1} | settings)


def rates(land):
    found = land.switching_rates()
    return [found.up, found.down]


def test_an_experiment_of_the_papers_size(land):
    found = land.switching_rates()
    assert not land.warnings
    assert found.up == pytest.approx(UP, rel=0.2)
    assert found.down == pytest.approx(DOWN, rel=0.2)
    assert found.intervals["up"][0] < found.up < found.intervals["up"][1]
    assert "per day" in repr(found)


def test_the_square_root_coordinate_with_another_gain():
    made = experiment(1, 0.5)
    land = measured(made.flow, made.tracks, made.growth)
    assert land.coordinate.power == 0.5
    assert rates(land) == pytest.approx([UP, DOWN], rel=0.2)


def test_censored_events_are_reported_and_do_not_bias_the_rates(made, diffusion, land):
    values = np.where(made.flow < 9, -1.0, made.flow.clip(max=2000))
    channel = cn.Channel("GFP", values, values >= 2000, np.zeros(len(values), bool), gated_out=7)
    censored = measured(channel, diffusion, made.growth)
    assert rates(censored) == pytest.approx(rates(land), rel=0.05)
    assert f"{(values >= 2000).sum():,} saturated" in repr(censored)
    assert f"{(values < 0).sum():,} not positive; 7 more gated out" in repr(censored)
    start = censored.relax({"sample": channel, "all": (None, None)}, [0, 10], intervals=False)
    assert start.fraction[0] == pytest.approx(start.fraction[1], abs=0.003)
    with pytest.raises(cn.CellNoiseError, match="among the data"):
        censored.relax(threshold=3000)


def test_a_peak_below_the_range_gives_no_rate(made, diffusion):
    values = made.flow.clip(min=25)
    land = measured(cn.Channel("GFP", values, values < 0, values <= 25), diffusion, made.growth)
    assert np.isnan(rates(land)).all()
    assert "noise floor" in "".join(land.warnings)


@pytest.mark.parametrize("clipped", [False, True])
@pytest.mark.parametrize("bright", [0, 5000])
def test_noise_around_zero_makes_no_well_of_its_own(diffusion, clipped, bright):
    rng = np.random.default_rng(1)
    values = np.append(rng.normal(20, 50, 5000), rng.lognormal(8.5, 0.5, bright))
    values = values.clip(0) if clipped else values
    land = measured(values, diffusion, "equal")
    assert len(land.minima) == (2 if bright else 1)
    assert np.isnan(rates(land)).all()
    assert "noise floor" in "".join(land.well_notes)
    if bright:
        assert 150 < land.threshold < 1500
        sort = land.relax({"sample": values, "all": (None, None)}, [0, 1000], intervals=False)
        assert sort.fraction == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    ("file", "name", "wells"),
    [
        ("RFP_Well_A3", "Y2-A", 2),
        ("fortessa", "FITC-A", 1),
        ("cytek_xp5", "FL1", None),
        ("macsquant31_dupnames", "FL7-A", 1),
        ("macsquant31_dupnames", "FL7-H", 1),
    ],
)
def test_a_real_instruments_floor_gives_no_rate(outside_data, diffusion, file, name, wells):
    land = measured(cn.read_flow(outside_data / f"fcs/{file}.fcs").channel(name), diffusion, "equal")
    assert np.isnan(land.switching_rates().exact).all()
    assert wells in (None, len(land.minima))


@pytest.mark.parametrize(("level", "events"), [(0.05, 1000), (1e6, 100)])
def test_debris_is_no_state_and_leaves_the_rates_alone(made, diffusion, level, events):
    debris = level * np.random.default_rng(1).lognormal(0, 0.4, events)
    land = measured(np.append(made.flow, debris), diffusion, made.rates)
    assert len(land.minima) == 2
    assert rates(land) == pytest.approx([UP, DOWN], rel=0.2)
    assert land.spectrum(1)[0] == pytest.approx(0.01705, rel=0.1)
    for result in (land.switching_rates(), land.waiting_times(), land.relax((None, 30), [1])):
        assert f"{events:,} events apart from the others" in repr(result)
    assert f"took {events:,} {'below' if level < 1 else 'above'}" in repr(land)


def test_a_rare_state_counts_if_tracked_cells_are_in_it():
    truth = cn.Landscape.from_mixture((1, 999), (1, 2.2), (0.15, 0.2), 0.02, growth=0.7, time_unit="day")
    rng = np.random.default_rng(1)
    events, cells = (
        np.interp((np.arange(n) + 0.5) / n, truth.estimate.below, truth.estimate.y) for n in (300_000, 500)
    )
    land = measured(10**events, tracks_in(truth, np.append(cells, [0.9, 1, 1.1]), 60, rng), "equal")
    assert rates(land) == pytest.approx(rates(truth), rel=0.2)


def test_a_barrier_without_events_is_not_trusted(diffusion):
    apart = 10 ** np.random.default_rng(1).normal(np.repeat([1, 3], 5000), 0.15)
    assert "too few to show its depth" in "".join(measured(apart, diffusion, "equal").warnings)


def test_workers_give_the_same_intervals_and_are_sent_no_tracks(land, made):
    class Distant:
        def submit(self, work, parcel):
            sizes.append(len(pickle.dumps(parcel)))
            (future := Future()).set_result(work(parcel))
            return future

    sizes, starts = [], {"sample": made.flow[:500], "dim": (None, 30)}
    for ask in (
        land.waiting_times,
        partial(land.relax, starts, [1], purity=0.9, method="langevin", cells=100, rng=1),
    ):
        sent = len(sizes)
        assert repr(ask(executor=Distant())) == repr(ask())
        assert len(sizes) >= sent + 2
    assert max(sizes) < len(pickle.dumps(made.tracks)) / 2


def test_growth_in_another_unit_is_caught(made, diffusion):
    for rate in (0.69 / 24, 0.69 * 7):
        assert "check its unit" in "".join(measured(made.flow, diffusion, rate).warnings)
    frames = cn.read_tracks(made.table.drop(columns="divides"), value="gfp")
    with pytest.raises(cn.CellNoiseError, match="per frame would double the cells"):
        measured(made.flow, cn.estimate_diffusion(frames, "log", resamples=100, rng=1), made.rates)


def test_a_gate_on_the_reporter_is_named(made, diffusion):
    for kept in (made.flow > 14, made.flow < 600):
        assert "gate on the reporter" in "".join(measured(made.flow[kept], diffusion, "equal").warnings)


def test_a_threshold_is_not_ignored(made, diffusion):
    with pytest.raises(cn.CellNoiseError, match="give two rates"):
        measured(made.flow, diffusion, "equal", threshold=70)


def test_measured_shares_of_bright_cells_are_not_taken_for_dim_ones():
    land = cn.Landscape.from_mixture((17, 4), (1.2, 2.5), (0.2, 0.58), 0.02, time_unit="day")
    table = pd.DataFrame({"day": [0, 7, 14], "dish": "dim", "% positive": [0, 2, 4]})
    with pytest.raises(cn.CellNoiseError, match="give the share below"):
        cn.analyse_landscape(land, {"dim": (None, 30)}, measured=table)


def test_a_contradiction_leads_every_result(made, diffusion):
    land = measured(made.flow, diffusion, (0.9, 0.6))
    for result in (land, land.switching_rates(), land.relax(times=[1], intervals=False)):
        assert repr(result).startswith("The data contradict the model")
    assert "growth" in land.warnings[1] + land.warnings[-1]


def test_growth_is_never_assumed_away(made):
    undivided = read(made.table.drop(columns="divides"))
    with pytest.raises(cn.CellNoiseError, match="growth='equal'"):
        measured(made.flow, undivided)
    with pytest.raises(cn.CellNoiseError, match="reverse the rates"):
        measured(made.flow, made.tracks, None)


def test_estimated_growth_widens_the_intervals(made, diffusion, land):
    def width(land):
        return np.ptp(np.log(land.waiting_times(between=(16, 316)).cell_limits[:, 0]))

    assert width(measured(made.flow, diffusion, threshold=10**BARRIER)) > 3 * width(land)


def test_growth_that_changes_far_from_the_valley_is_found_there():
    land = cn.Landscape.from_mixture((1, 1), (1.2, 2.5), (0.25, 0.4), 0.2, growth=(1.0, 0.6), threshold=500)
    rng = np.random.default_rng(1)
    places = np.interp(rng.random(21_000), land.estimate.below, land.estimate.y)
    found = measured(10 ** places[1000:], tracks_in(land, places[:1000], 200, rng))
    assert found.evidence.growth.threshold * found.evidence.gain == pytest.approx(500, rel=0.6)
    assert found.evidence.growth.difference < -0.2


def test_one_population_gives_no_rate(diffusion):
    land = measured(np.random.default_rng(1).lognormal(5, 1, 5000), diffusion, "equal")
    assert np.isnan(rates(land)).all()
    assert "single well" in repr(cn.analyse_landscape(land, times=[0, 1]))


def test_too_few_tracks_or_events(made):
    with pytest.raises(cn.CellNoiseError, match=r"tracks|cells"):
        measured(made.flow, read(made.table.query("cell < 3")), "equal")
    with pytest.raises(cn.CellNoiseError, match="at least 200"):
        measured(made.flow[:50], made.tracks, "equal")


@pytest.mark.parametrize("suffix", ["nc", "csv", "json"])
def test_results_come_back_as_saved(suffix, tmp_path):
    land = cn.Landscape.from_mixture(
        (17, 4), (1.2, 2.5), (0.2, 0.58), 0.02, growth=(0.6, 0.7), time_unit="day"
    )
    table = pd.DataFrame({"day": [1, 2, 4], "dish": "=dim", "fraction": [0.99, 0.98, 0.97]})
    whole = cn.analyse_landscape(land, {"=dim": (None, 30)}, [0, 4], measured=table)
    fit = cn.fit_two_state(table, growth="equal", starts={"=dim": 1})
    for result in (whole, whole.rates, whole.waiting, whole.relaxation, fit):
        cn.save(result, tmp_path / f"result.{suffix}")
        again = cn.load_result(tmp_path / f"result.{suffix}")
        assert repr(again) == repr(result)
        assert suffix != "nc" or again.plot().axes


def test_a_saved_landscape_keeps_its_intervals(land, tmp_path):
    cn.save(land, tmp_path / "land.nc")
    again = cn.load_result(tmp_path / "land.nc")
    assert repr(again) == repr(land)
    assert again.switching_rates().intervals == land.switching_rates().intervals


def test_a_bistable_network_closes_the_loop():
    model = cn.Model(reactions=["-> X; 10 + 60*X^4/(36^4 + X^4)", "X -> ; X"])
    runs = cn.simulate(model, 0.02 * np.arange(100), cells=3000, initial="steady", rng=1)
    snapshot = cn.simulate(model, [1.0], cells=200_000, initial="steady", rng=2)["X"].values.ravel()
    tracks = cn.read_tracks(runs["X"].to_dataframe(), cell="cell", time="time", value="X")
    land = measured(snapshot, tracks, "equal", gain=1)
    assert rates(land) == pytest.approx(1 / np.array(cn.switching_times(model).times), rel=0.15)
    assert not land.warnings


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path, monkeypatch):
    page, names = (Path(__file__).parents[2] / "docs/tutorial-landscape.md").read_text("utf-8"), {}
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    assert names["sort"].purity_time == pytest.approx([21, 21], abs=2)


@pytest.mark.slow
@pytest.mark.parametrize("power", [0, 0.5])
@pytest.mark.parametrize("given", [True, False])
def test_errors_and_coverage(power, given):
    """An experiment that shows a single well has no interval, and must say so.

    Errors over the intervals' half-widths tell a narrow interval far sooner than a count of misses does.
    """
    truth, count, first = np.array([UP, DOWN]), 160 if given else 60, 2000 if power else 1000
    errors, covered, scaled, silent = [], [], [], 0
    for seed in range(first, first + count):
        made = experiment(seed, power)
        land = measured(made.flow, made.tracks, made.growth if given else "tracks", resamples=79, rng=seed)
        found = land.switching_rates()
        if np.isnan(found.up):
            silent += "single well" in repr(found)
            continue
        low, high = found.exact_limits[:, :, 0]
        errors.append(np.abs(found.exact[:, 0] / truth - 1))
        covered.append((low < truth) & (truth < high))
        scaled.append(1.96 * np.log(low * high / truth**2) / np.log(high / low))
    typical, coverage = np.median(errors, axis=0), np.mean(covered, axis=0)
    spread = np.sqrt(np.mean(np.square(scaled), axis=0))
    print(f"median errors {typical}, coverage {coverage}, spread {spread}, {silent} with one well")
    assert len(covered) + silent == count
    assert silent <= (0 if given else count / 4)
    assert np.sum(covered, axis=0).min() >= binom.ppf(1e-6, len(covered), 0.95)
    if given:
        assert typical.max() < 0.2
        assert spread.max() < 1.3  # 1 for a true 95%, with a standard error of 0.06
