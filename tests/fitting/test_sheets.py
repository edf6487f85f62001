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
        ({"A (µg/ml)": DOSES, "A (%)": 5}, ["A=1", "A=4"]),
        ({"label": DOSES}, ["1", "4"]),
        ({"label": None, "A": DOSES}, ["A=1", "A=4"]),
        ({"A": DOSES, "field": np.arange(200) // 25}, ["A=1", "A=4"]),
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


def test_bursts_do_not_hide_a_misnamed_column_of_doses(tmp_path):
    doses = np.repeat([0, 10, 100], 400)
    counts = np.random.default_rng(1).geometric(1 / np.repeat([13, 22, 40], 400))
    pd.DataFrame({"dox": doses, "M": counts}).to_csv(tmp_path / "cells.csv", index=False)
    with pytest.raises(cn.CellNoiseError, match="'dox', which sets nothing"):
        cn.read_conditions(tmp_path / "cells.csv", ["A"], "M")


def test_strains_are_not_pooled_within_a_dose(tmp_path):
    with pytest.raises(cn.CellNoiseError, match="'strain', which sets nothing"):
        read(tmp_path, A=np.arange(200) // 50 % 2, strain=np.repeat(["ko", "wt"], 100))


def test_a_sheet_of_exports_whose_headings_have_units_and_stains(tmp_path):
    pd.DataFrame({"FSC-A": 5e4, "Comp-FITC-A :: GFP": COUNTS}).to_csv(tmp_path / "a.csv", index=False)
    (sheet := tmp_path / "sheet.csv").write_text("File;K [µM]\na.csv;0,5\n", "utf-8")
    for prepare in (None, lambda flow: flow.gate_range("FSC-A", 1)):
        for name in ("GFP", "fitc-a", "Comp-FITC-A", "Comp-FITC-A :: GFP"):
            (found,) = cn.read_conditions(sheet, ["k", "K"], name, prepare=prepare)
            assert found.settings == {"K": 0.5}
            assert np.array_equal(found.values, COUNTS)


def test_an_export_of_channel_values_is_refused(tmp_path):
    pd.DataFrame({"FITC-A": 30 * COUNTS, "Time": 0.5}).to_csv(file := tmp_path / "a.csv", index=False)
    for reader in (cn.read_flow, lambda file: cn.read_conditions(file, [], "FITC-A")):
        with pytest.raises(cn.CellNoiseError, match="export scale values"):
            reader(file)


def test_a_constant_setting_does_not_hide_a_misnamed_one(tmp_path):
    (sheet := tmp_path / "on.csv").write_text("A,dose,on\n1,0,0.1\n1,5,0.6\n")
    with pytest.raises(cn.CellNoiseError, match="'dose' sets nothing"):
        cn.read_conditions(sheet, ["A"])


def test_a_sheet_of_percentages(tmp_path):
    (sheet := tmp_path / "on.csv").write_text("A;on;cells\n1;0,8%;500\n2;48 %;\n")
    found = [(c.on, c.cells) for c in cn.read_conditions(sheet, ["A"])]
    assert found == [(pytest.approx(0.008), 500), (pytest.approx(0.48), None)]


def test_a_lone_column_is_not_taken_for_another_channel(tmp_path):
    np.savetxt(red := tmp_path / "red.csv", COUNTS, "%d", header="RFP", comments="")
    np.savetxt(bare := tmp_path / "bare.csv", COUNTS, "%d")
    (sheet := tmp_path / "sheet.csv").write_text("file,A\nred.csv,1\n")
    for file in (red, sheet):
        with pytest.raises(cn.CellNoiseError, match="only column is 'RFP', not 'GFP'"):
            cn.read_conditions(file, ["A"], "GFP")
    for file, channel in ((red, None), (red, "rfp"), (sheet, None), (bare, "GFP")):
        assert np.array_equal(cn.read_conditions(file, ["A"], channel)[0].values, COUNTS)


@pytest.mark.parametrize("above", ["Dose,Result", "Plate 1,January\nDose,Result"])
def test_headings_above_the_names_are_passed_over(tmp_path, above):
    (sheet := tmp_path / "on.csv").write_text(f"{above}\nA,on\n1,0.1\n4,0.5\n")
    assert [(c.settings["A"], c.on) for c in cn.read_conditions(sheet, ["A"], "M")] == [(1, 0.1), (4, 0.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,on\nng/ml,share\n1,0.1\n4,0.5\n", "row 2 looks like a second row of headings"),
        ("file,label\nname,strain\na.csv,x\n", "row 2 looks like a second row of headings"),
        ("File name,A\na.csv,1\nb.csv,4\n", "needs a column 'file' or 'on'"),
        ("A,on\n1,\n4,0.5\n", "row 2 has no value"),
    ],
)
def test_a_sheets_faults_are_named(tmp_path, text, message):
    (sheet := tmp_path / "sheet.csv").write_text(text)
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.read_conditions(sheet, ["A"], "M")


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


@pytest.mark.parametrize("heading", ["dose", "Dose (µM)"])
def test_any_column_can_name_the_conditions(tmp_path, heading):
    pd.DataFrame({"M": COUNTS, heading: DOSES}).to_csv(tmp_path / "cells.csv", index=False)
    assert [c.label for c in cn.read_conditions(tmp_path / "cells.csv", [], "M", label="dose")] == ["1", "4"]
    with pytest.raises(cn.CellNoiseError, match="unknown column 'strain'"):
        cn.read_conditions(tmp_path / "cells.csv", [], "M", label="strain")


def test_a_chosen_label_counts_in_any_order(tmp_path):
    order, file = np.random.default_rng(1).permutation(200), tmp_path / "cells.csv"
    table = pd.DataFrame({"M": COUNTS, "label": DOSES, "A": DOSES / 2}).iloc[order]
    table.to_csv(file, index=False)
    low, high = cn.read_conditions(file, [], "M", label="label")
    assert [low.values.values.sum(), high.values.values.sum()] == [COUNTS[:100].sum(), COUNTS[100:].sum()]
    assert [one.settings for one in cn.read_conditions(file, ["A"], "M", label="A")] == [{"A": 0.5}, {"A": 2}]
    with pytest.raises(cn.CellNoiseError, match="differ with column 'label'"):
        cn.read_conditions(file, [], "M")


def test_a_cell_without_a_label_is_named(tmp_path):
    with pytest.raises(cn.CellNoiseError, match="row 3 has nothing in column 'label'"):
        read(tmp_path, label=["wt", None] + ["wt"] * 198)
