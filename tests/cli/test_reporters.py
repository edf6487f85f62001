import json
from pathlib import Path

import pytest

import cellnoise as cn

# Each channel has a CV of 1/2, and the two are uncorrelated.
ROWS = [(1, 10), (1, 30), (3, 10), (3, 30)] * 5


def write(header, row):
    Path("cells.csv").write_text("\n".join([header, *(row.format(*r, n=n) for n, r in enumerate(ROWS))]))


def test_labels_and_row_numbers_are_not_reporters(run):
    write(",CFP,YFP,Remarks", "{n},{},{},fine")
    found = json.loads(run("reporters cells.csv --json --seed 1 --out noise.nc --plot noise.png").stdout)
    assert (found["intrinsic"], found["extrinsic"]) == pytest.approx((0.5, 0), abs=1e-7)
    assert cn.load_result("noise.nc").to_dict() == found
    assert Path("noise.png").read_bytes().startswith(b"\x89PNG")


def test_columns_are_chosen_by_name(run):
    write("CFP;area;YFP", "{},0;1,5;{}")
    assert "the table has CFP, area, YFP" in run("reporters cells.csv", status=1).output
    assert "two reporters" in run("reporters cells.csv --columns CFP,cfp", status=1).output
    found = json.loads(run("reporters cells.csv --columns yfp,cfp --background 10,1 --json").stdout)
    assert (found["mean"], found["total"]) == pytest.approx((10, 1))


def test_cells_left_out_are_reported(run):
    write("CFP,YFP\n5,", "{},{}")
    assert "lack of a value: 1" in run("reporters cells.csv").stdout


def test_the_measurements_are_never_overwritten(run):
    write("CFP,YFP", "{},{}")
    assert "would replace" in run("reporters cells.csv --out cells.csv", status=1).output
    assert Path("cells.csv").read_text().startswith("CFP,YFP")
