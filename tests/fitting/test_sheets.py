import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import cellnoise as cn
from cellnoise.cli.app import app

DOSES = np.repeat([1, 4], 100)
COUNTS = np.random.default_rng(1).poisson(3 * DOSES)


def read(folder, **columns):
    pd.DataFrame({"M": COUNTS, **columns}).to_csv(folder / "cells.csv", index=False)
    return cn.read_conditions(folder / "cells.csv", ["A"], "M")


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        ({"A": DOSES}, ["A=1", "A=4"]),
        ({"label": np.repeat(["ko", "wt"], 100)}, ["ko", "wt"]),
        ({"label": np.repeat(["ko", "wt"], 100), "A": DOSES}, ["ko A=1", "wt A=4"]),
        ({"label": ["e\u0301"] + ["\u00e9"] * 199}, ["\u00e9"]),
        ({"label": np.arange(200) % 10, "other_gene": COUNTS // 5}, ["cells"]),
    ],
)
def test_a_long_table_is_split(tmp_path, columns, labels):
    conditions = read(tmp_path, **columns)
    assert [condition.label for condition in conditions] == labels
    assert np.array_equal(np.concatenate([condition.values for condition in conditions]), COUNTS)


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"dose": DOSES}, "'dose', which sets nothing"), ({"a": np.arange(200)}, "from cell to cell")],
)
def test_misnamed_columns_are_refused(tmp_path, columns, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        read(tmp_path, **columns)


def test_a_constant_setting_does_not_hide_a_misnamed_one(tmp_path):
    (sheet := tmp_path / "on.csv").write_text("A,dose,on\n1,0,0.1\n1,5,0.6\n")
    with pytest.raises(cn.CellNoiseError, match="'dose' sets nothing"):
        cn.read_conditions(sheet, ["A"])


def test_a_sheet_of_percentages(tmp_path):
    (sheet := tmp_path / "on.csv").write_text("A;on;cells\n1;0,8%;500\n2;48 %;\n")
    found = [(c.on, c.cells) for c in cn.read_conditions(sheet, ["A"])]
    assert found == [(pytest.approx(0.008), 500), (pytest.approx(0.48), None)]


def test_a_sheet_sets_the_readout_that_free_names_imply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(1)
    for gain in (10, 20):
        np.savetxt(
            f"{gain}.csv", gain * (rng.poisson(8, 5000) + rng.normal(0, 1, 5000)), header="M", comments=""
        )
    (tmp_path / "sheet.csv").write_text("file,d,gain\n10.csv,1,10\n20.csv,1,20\n")
    cn.save(cn.Model(["-> M; k", "M -> ; d*M"], {"k": 5, "d": 1}), "gene.toml")
    ran = CliRunner().invoke(app, "fit gene.toml sheet.csv --free k,sigma --seed 1 --json")
    assert json.loads(ran.stdout)["parameters"]["k"] == pytest.approx(8, rel=0.02)
