import csv
import json
import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cellnoise as cn
from cellnoise.formats import result_csv, result_json, result_netcdf, results
from cellnoise.runtime.progress import listening
from cellnoise.variability.result import Figures, NoiseDecomposition

GRID = ("cell", "time")


@pytest.fixture
def runs():
    rng = np.random.default_rng(1)
    counts, rates = rng.poisson(30, (70, 9)), rng.lognormal(0, 20, (70, 9))
    counts[0, 0], rates[1, :3] = 2**53 + 1, (math.nan, math.inf, -math.inf)
    return xr.Dataset(
        {"P": (GRID, counts, {"kind": "species"}), "NA": (GRID, rates, {"kind": "rule"})},
        coords={"cell": np.arange(70), "time": ("time", np.linspace(0, 0.7, 9), {"units": "seconds"})},
        attrs={"seed": 2**63 - 1, "events": 10**10, "method": "lanes", "model": '=λ, "a"\nb'},
    )


def decomposition(reporters):
    details = {"seed": 2**63 - 1, "duration": 1e8, "burn_in": math.inf, "exact": False, "note": None}
    squared, errors = Figures(1000.1, 0.16, -1e-4, 0.1599), Figures(3.0, 1e-3, 2e-3, 1 / 3e3)
    return NoiseDecomposition("P", squared, errors, "simulation", details, reporters, "0.0.9")


def assert_same(opened, original):
    xr.testing.assert_identical(opened, original)
    assert dict(opened.dtypes) == dict(original.dtypes)


@pytest.mark.parametrize(("suffix", "piece"), [(".nc", 10**6), (".nc", 60), (".CSV", 10**6), (".csv", 1)])
@pytest.mark.parametrize(
    "change",
    [
        lambda runs: runs,
        lambda runs: runs.isel(time=-1),
        lambda runs: runs.isel(cell=[0]),
        lambda runs: runs.isel(cell=[5, 2], time=[3]),
        lambda runs: runs.isel(cell=4, time=4),
        lambda runs: runs.transpose().drop_vars("cell"),
        lambda runs: runs.assign(on=runs["P"] > 30, last=runs["P"][:, -1].drop_vars("time")),
    ],
)
def test_runs_open_again_whole(runs, change, suffix, piece, tmp_path, monkeypatch):
    monkeypatch.setattr(result_netcdf, "_BYTES_IN_A_PIECE", piece)
    monkeypatch.setattr(result_csv, "_FIELDS_IN_A_PIECE", piece)
    cn.save(change(runs), tmp_path / f"runs{suffix}")
    opened = cn.load_result(tmp_path / f"runs{suffix}")
    assert_same(opened, change(runs))
    assert type(opened.attrs["seed"]) is int
    assert "cellnoise_format" not in runs.attrs


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".json"])
@pytest.mark.parametrize("reporters", [None, np.random.default_rng(2).gamma(3, size=(50, 2))])
def test_a_decomposition_opens_again_whole(reporters, suffix, tmp_path):
    cn.save(decomposition(reporters), tmp_path / f"noise{suffix}")
    opened = cn.load_result(tmp_path / f"noise{suffix}")
    assert opened == decomposition(reporters)
    np.testing.assert_array_equal(opened.reporters, reporters)


def test_other_tools_read_the_files(runs, tmp_path, monkeypatch):
    monkeypatch.setattr(result_csv, "_FIELDS_IN_A_PIECE", 1)
    cn.save(runs, tmp_path / "runs.csv")
    table = pd.read_csv(tmp_path / "runs.csv")
    assert list(table) == ["cell", "time", "P", "NA", "cellnoise metadata"]
    pd.testing.assert_frame_equal(table.iloc[:, :4], runs.to_dataframe().reset_index())

    cn.save(decomposition(None), tmp_path / "noise.csv")
    assert pd.read_csv(tmp_path / "noise.csv", index_col=0)["value"]["intrinsic"] == 0.4
    cn.save(decomposition(None), tmp_path / "noise.json")
    assert json.loads((tmp_path / "noise.json").read_text(), parse_constant=pytest.fail)["intrinsic"] == 0.4


def test_text_in_csv_cannot_become_a_formula(tmp_path):
    words = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "'quoted", 'a,"b"\n=c', "NA", "", "η"]
    dataset = xr.Dataset({"=name": ("-dim", words)}, {"-dim": words}, {"model": "=1+1"})
    cn.save(dataset, tmp_path / "text.csv")
    with (tmp_path / "text.csv").open(newline="", encoding="utf-8") as file:
        fields = [field for row in csv.reader(file) for field in row]
    assert len(fields) == 3 * (len(words) + 1)
    assert not [field for field in fields if field.lstrip().startswith(("=", "+", "-", "@"))]
    assert_same(cn.load_result(tmp_path / "text.csv"), dataset)


def test_a_large_network_fits_in_a_spreadsheets_cells(runs, tmp_path):
    many = xr.Dataset({f"X{n}": runs["P"][:1, :1] for n in range(1000)}, attrs=runs.attrs)
    cn.save(many, tmp_path / "runs.csv")
    assert len(pd.read_csv(tmp_path / "runs.csv").iloc[0, -1]) <= 32_767


def test_a_csv_saved_again_on_windows_opens(runs, tmp_path):
    path = tmp_path / "runs.csv"
    cn.save(runs, path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert_same(cn.load_result(path), runs)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: lines[:-5], "630 were saved and 625 are left"),
        (lambda lines: lines + lines[-1:], "rows have been added"),
        (lambda lines: lines[:2] + lines[:1:-1], "reordered"),
        (lambda lines: [line.replace(",30,", ",30.5,") for line in lines], "changed since"),
        (lambda lines: ["a,b\n", "1,2\n"], "not a result"),
    ],
)
def test_an_edited_csv_is_not_misread(runs, edit, message, tmp_path):
    path = tmp_path / "runs.csv"
    cn.save(runs, path)
    path.write_text("".join(edit(path.read_text().splitlines(keepends=True))))
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.load_result(path)


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".json"])
def test_newer_missing_and_foreign_files_are_refused(suffix, tmp_path, monkeypatch):
    path = tmp_path / f"noise{suffix}"
    with pytest.raises(cn.CellNoiseError, match="cannot read"):
        cn.load_result(path)
    for content in (b"", b"[1]", b"\xff\x00\xfe"):
        path.write_bytes(content)
        with pytest.raises(cn.CellNoiseError, match="not a result"):
            cn.load_result(path)
    with monkeypatch.context() as later:
        later.setattr(results, "FORMAT_VERSION", 2)
        cn.save(decomposition(None), path)
    with pytest.raises(cn.CellNoiseError, match=r"has format 2.*upgrade"):
        cn.load_result(path)


def test_only_result_classes_are_built_from_a_file(runs, tmp_path):
    cn.save(runs.assign_attrs(cellnoise_result="Model"), tmp_path / "runs.nc")
    with pytest.raises(cn.CellNoiseError, match="unknown kind of result 'Model'"):
        cn.load_result(tmp_path / "runs.nc")


def test_a_failed_save_leaves_the_earlier_file(runs, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    for name in ("runs.csv", "runs.nc", "runs.json"):
        (tmp_path / name).write_text("earlier")
    with listening(interrupt), pytest.raises(KeyboardInterrupt):
        cn.save(runs, tmp_path / "runs.csv")
    with pytest.raises(cn.CellNoiseError, match="cannot write"):
        cn.save(runs.assign_attrs(odd=object()), tmp_path / "runs.nc")
    with pytest.raises(cn.CellNoiseError, match=r"\.nc or \.csv"):
        cn.save(runs, tmp_path / "runs.json")
    with pytest.raises(cn.CellNoiseError, match="with a list"):
        cn.save(runs["P"], tmp_path / "runs.nc")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 3


@pytest.mark.parametrize("piece", [4, 20, 1000])
def test_json_is_strict_however_it_is_cut(piece, monkeypatch):
    monkeypatch.setattr(result_json, "_VALUES_IN_A_PIECE", piece)
    array = np.arange(63.0).reshape(7, 9)
    expected = array.tolist()
    array[3, 3], expected[3][3] = -math.inf, "-Infinity"
    text = "".join(result_json.json_pieces({"a": array, "b": {"c": (np.int64(3), math.nan)}}))
    assert json.loads(text, parse_constant=pytest.fail) == {"a": expected, "b": {"c": [3, "NaN"]}}
