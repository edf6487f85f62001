import math
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cellnoise as cn
from cellnoise.runtime import progress

GENE = cn.example("gene")
NOISY = GENE.with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
BIRTH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1})
DRIVEN = BIRTH.with_noise(cn.LogNormalOU("k", cv=0.5, tau=2))


def noise(model, over, species="P", **arguments):
    return cn.sweep(cn.decompose_noise, model, over, species=species, **arguments)


def test_a_grid_matches_the_closed_form():
    table = noise(BIRTH, {"k": [5, 20], "k.cv": [0, 0.5, 1], "k.tau": [0.1, 3]}, "X")
    tau = table["k.tau"]
    # The rate's relative autocovariance is a sum of exponentials, each filtered by the decay.
    variance = np.log1p(table["k.cv"] ** 2)
    extrinsic = sum(variance**n / math.factorial(n) * tau / (tau + n) for n in range(1, 30))
    assert table["extrinsic"].dims == ("k", "k.cv", "k.tau")
    assert abs(table["extrinsic"] ** 2 - extrinsic).max() < 1e-5
    assert abs(table["intrinsic"] ** 2 - 1 / table["k"]).max() < 1e-6
    assert table["mean_stderr"].max() < 1e-3
    assert table.attrs["failed"] == 0


def test_the_source_can_move_between_parameters():
    table = noise(NOISY, {"noise.on": ["k1", "d1", "v0+v1"], "noise.tau": [1000]})
    assert table["mean"].values.ravel() == pytest.approx([1511.33, 1204.67, 1789.99], abs=0.01)
    assert table["extrinsic"].values.ravel() == pytest.approx([0.3158, 0.3821, 1.4561], abs=1e-4)


def test_a_swept_correlation_ends_in_cancellation():
    model = GENE.with_noise(cn.LogNormalOU("v0", "d0", cv=1, tau=1000, correlation=0))
    extrinsic = noise(model, {"d0.correlation": [0, 0.5, 1]})["extrinsic"].values
    assert extrinsic[0] > extrinsic[1] > 0.1
    assert extrinsic[2] < 1e-4


@pytest.mark.parametrize(
    "text",
    [
        "noise.on,noise.cv,noise.tau\nd0,1,10000\nk0,2,1000\n",
        "\ufeffnoise.on;noise.cv;noise.tau\r\nd0;1,0;10000\r\nk0;2,0;1000\r\n\r\n",
        "Noise.On,NOISE.CV,Noise.Tau\nd0,1,10000\nk0,2,1000\n",
    ],
)
def test_a_file_has_a_row_for_each_point(tmp_path, text):
    (path := tmp_path / "points.csv").write_bytes(text.encode())
    table = noise(GENE, path)
    assert table["extrinsic"].dims == ("point",)
    assert table["noise.on"].values.tolist() == ["d0", "k0"]
    assert table["extrinsic"].values == pytest.approx([0.8070, 0.5488], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("d1,d1\n1,2\n", "columns 1, 2 are all named 'd1'"),
        ("d1,D1\n1,2\n", "unknown name to sweep 'D1'"),
        ("d1;v1\n1;2\n2;1,500\n", "row 3 has '1,500', which may have decimals or thousands"),
        ("d1,v1\n1,2\n2,3\n3,x\n", "row 4 has 'x'"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, text, message):
    (path := tmp_path / "points.csv").write_text(text)
    with pytest.raises(cn.CellNoiseError, match=message):
        noise(GENE, path)


def test_a_heading_that_could_mean_two_names_must_be_exact():
    model = cn.Model("-> X; kon + Kon", {"kon": 1, "Kon": 10})
    table = cn.sweep(lambda model: dict(model.parameters), model, pd.DataFrame({"Kon": [20]}))
    assert table["kon"].values.tolist() == [1]
    with pytest.raises(cn.CellNoiseError, match="unknown name to sweep 'KON'"):
        cn.sweep(len, model, pd.DataFrame({"KON": [20]}))


def test_other_sources_stay_and_derived_parameters_follow():
    sources = [cn.LogNormalOU("v0", cv=1, tau=10), cn.LogNormalOU("d0", cv=2, tau=20)]
    model = GENE.replace(parameters={**GENE.parameters, "k1": "6*k0"}, noise=sources)

    def look(model):
        return {
            "k1": model.parameters["k1"],
            "taus": [source.tau for source in model.noise],
            "M": model.initial["M"],
        }

    point = cn.sweep(look, model, {"k0": [2], "v0.tau": [7], "M": [3]}).squeeze()
    assert (point["k1"], point["taus"].values.tolist(), point["M"], point["M.initial"]) == (12, [7, 20], 3, 3)


def test_a_failed_point_keeps_its_reason_and_loses_nothing():
    table = noise(DRIVEN, pd.DataFrame({"k": [4, np.nan, 4, 9], "k.tau": [1, 1, -1, 1]}), "X")
    assert table["mean"].values == pytest.approx([4, np.nan, np.nan, 9], nan_ok=True)
    assert "k must be finite" in table["failure"].values[1]
    assert "tau must be above 0" in table["failure"].values[2]
    assert table.attrs["failed"] == 2

    table = cn.sweep(lambda model: 1 / model.parameters["k"], BIRTH, {"k": [0, 4]})
    assert table["value"].values == pytest.approx([np.nan, 0.25], nan_ok=True)
    assert table["failure"].values[0].startswith("ZeroDivisionError")


@pytest.mark.parametrize(
    ("over", "arguments", "message"),
    [
        ({"dl": [1]}, {}, "did you mean 'd1'"),
        ({"v0.tua": [1]}, {}, "did you mean 'v0.tau'"),
        ({"noise.on": ["k0", "vO"]}, {}, "did you mean 'v0'"),
        ({"d1.cv": [1]}, {}, "sweep d1.tau as well"),
        ({"v0.cv": [1], "noise.cv": [2]}, {}, "the same thing"),
        ({"v0.correlation": [0, 1]}, {}, "no effect"),
        ({"d1": [1, "x"]}, {}, "expected numbers, got 'x'"),
        ({"d1": [1, 1]}, {}, "given twice"),
        ({"d1": []}, {}, "there are none"),
        ({"d1": [[1], [1, 2]]}, {}, "flat list"),
        ({}, {}, "nothing to sweep"),
        ([1, 2], {}, "must be a grid"),
        (dict.fromkeys(GENE.parameters, range(100)), {}, "limit"),
        ({"d1": [1, 2]}, {"species": "p"}, "^unknown species 'p'"),
        ({"d1": [1, 2]}, {"rtoll": 1}, "did you mean 'rtol'"),
        ({"rtol": [0.1]}, {"rtol": 1}, "both swept and given"),
        ({"v0.tau": [-1, -2]}, {}, "every point failed; the first, at v0.tau = -1"),
    ],
)
def test_a_mistake_common_to_all_points_is_one_error(over, arguments, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        noise(NOISY, over, **arguments)


def test_a_long_sweep_stops_early_on_a_common_mistake():
    calls = []

    def mistaken(model):
        calls.append(model)
        return model.parameters["kk"]

    with pytest.raises(KeyError):
        cn.sweep(mistaken, BIRTH, {"k": range(100_000)})
    assert len(calls) < 1000


def test_a_long_sweep_keeps_its_order():
    table = cn.sweep(lambda model: model.parameters["k"], BIRTH, {"k": range(3000)})
    assert table["value"].values.tolist() == list(range(3000))


def test_a_table_too_large_for_memory_is_refused_at_once():
    with pytest.raises(cn.CellNoiseError, match="GB of memory"):
        cn.sweep(lambda model: np.broadcast_to(0.0, 10**9), BIRTH, {"k": range(2000)})


def test_one_seed_gives_one_table_and_each_point_its_own_streams():
    same = pd.DataFrame({"k": [10] * 3})
    tables = [
        noise(DRIVEN, same, "X", method="simulation", duration=1e4, rng=1, threads=n) for n in (1, 2, 5)
    ]
    assert tables[0].identical(tables[1])
    assert tables[0].identical(tables[2])
    assert len(set(tables[0]["mean"].values)) == 3
    again = cn.decompose_noise(DRIVEN, "X", "simulation", duration=1e4, rng=tables[0]["seed"].values[2])
    assert (again.mean, again.stderr.total) == (tables[0]["mean"][2], tables[0]["total_stderr"][2])


def test_axes_that_differ_between_points_are_merged_or_numbered():
    def ragged(model):
        k = int(model.parameters["k"])
        return {
            "p": xr.DataArray([k, k], coords={"count": [k, k + 1]}),
            "c": xr.DataArray(np.ones(k), coords={"lag": np.arange(k) / k}),
        }

    table = cn.sweep(ragged, BIRTH, {"k": [1, 2]})
    assert table["count"].values.tolist() == [1, 2, 3]
    np.testing.assert_equal(table["p"].values, [[1, 1, np.nan], [np.nan, 2, 2]])
    assert table["c"].dims == table["lag"].dims == ("k", "lag_index")
    np.testing.assert_equal(table["lag"].values, [[0, np.nan], [0, 0.5]])


def test_response_times_over_an_argument():
    table = cn.sweep(cn.response_times, BIRTH, {"k": [2, 8], "condition": ["X >= 1"]}, cells=20_000, rng=1)
    assert (abs(table["mean"] - 1 / table["k"]) < 5 * table["mean_stderr"]).all()


@pytest.mark.parametrize("suffix", [".nc", ".csv"])
@pytest.mark.parametrize("kind", [dict, pd.DataFrame])
def test_a_table_is_saved_and_opened_again(tmp_path, suffix, kind):
    table = noise(NOISY, kind({"noise.on": ["k0", "v0+v1", "d0"], "noise.tau": [10, math.inf, -1]}))
    cn.save(table, tmp_path / f"table{suffix}")
    assert cn.load_result(tmp_path / f"table{suffix}").identical(table)


@pytest.mark.parametrize("threads", [1, 2])
def test_progress_is_shown_and_an_interrupt_stops_the_points(threads):
    fractions, before = [], threading.active_count()

    def endless(model):
        while True:
            progress.report("working", 0.5)

    def listener(stage, fraction):
        fractions.append(fraction)
        if fraction:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt), progress.listening(listener):
        cn.sweep(endless, BIRTH, {"k": range(10)}, threads=threads)
    assert 0 < fractions[-1] <= 0.1
    assert threading.active_count() == before


def test_switching_times_are_tabulated():
    births = cn.Model(["-> X; k"], {"k": 1})
    table = cn.sweep(cn.switching_times, births, {"k": [1, 4]}, target="X >= 8")
    assert table["time"].values == pytest.approx([8, 2])
