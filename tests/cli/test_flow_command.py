import json
from pathlib import Path

import numpy as np
import pytest
from fcs_files import fcs

import cellnoise as cn


@pytest.fixture
def flow(run):
    rng = np.random.default_rng(1)
    bright = np.arange(1000) < 250
    columns = {"FSC": np.arange(1, 1001), "FL1": rng.normal(200 + 500 * bright, 30), "$x^{$": [5] * 1000}
    Path("a.fcs").write_bytes(fcs(columns, kind="I", bits=16, P2E="4,1", P2S="GFP\x1b[2J"))
    return lambda line, status=0: run(f"flow a.fcs {line}", status)


def test_channels_are_listed_and_drawn(flow):
    text = flow("--plot a.png").stdout
    assert "1,000 events" in text
    assert "500.5" in text
    assert "\x1b" not in text
    assert Path("a.png").stat().st_size > 1000


@pytest.mark.parametrize(
    ("gate", "events"),
    [("fsc=:500", 500), ("FSC,FL1=40%", 400), ("FSC,FL1=0:0,100.5:0,100.5:1e4,0:1e4", 100)],
)
def test_gates(flow, gate, events):
    assert json.loads(flow(f"--gate {gate} --json").stdout)["events"] == events


def test_on_fraction(flow):
    line = "--gate FSC=1:500 --channel fl1 --method valley --seed 1 --json --out on.csv --plot on.png"
    figures = json.loads(flow(line).stdout)
    assert (figures["fraction"], figures["counts"]["gated_out"]) == (0.5, 500)
    assert list(cn.load_result("on.csv").interval) == figures["interval"]
    assert "FL1/FSC" in flow("--channel FL1 --per FSC --threshold 1").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--gate FSC", "expected NAME=LOW:HIGH"),
        ("--channel FL2", "did you mean 'FL1'"),
        ("--out on.csv", "name its channel"),
        ("--compensate", "no spillover matrix"),
        ("--channel FL1 --threshold -1", "above 0"),
    ],
)
def test_mistakes(flow, line, message):
    assert message in flow(line, 1).stderr


def test_several_files_give_a_table(flow):
    Path("off.csv").write_text("FL1\n" + "\n".join(map(str, np.random.default_rng(1).lognormal(2, 0.3, 500))))
    assert "needs a threshold" in flow("off.csv --channel FL1 --method valley").stdout
    text = flow("off.csv --channel FL1 --threshold 50 --out on.csv --plot on.png").stdout
    table = cn.load_result("on.csv")
    assert table["fraction"].to_series().to_dict() == {"a.fcs": 0.25, "off.csv": 0}
    assert table["events"].values.tolist() == [1000, 500]
    assert "25.00% ON" in text
    assert "a.fcs" in flow("off.csv --channel FL2", 1).output


def test_a_saved_table_prints_and_draws_as_it_did(flow, run):
    Path("b.fcs").write_bytes(Path("a.fcs").read_bytes())
    text = flow("b.fcs --channel FL1 --gate FSC=1:500 --method valley --out on.csv --plot first.png").stdout
    assert run("show on.csv --plot second.png").stdout == text
    assert Path("first.png").read_bytes() == Path("second.png").read_bytes()
    assert len(Path("on.csv").read_text().splitlines()) == 3
    table = cn.load_result("on.csv")
    assert table["gated_out"].values.tolist() == [500, 500]
    assert cn.plot(table.sel(file="b.fcs")).axes[0].get_xlabel() == "b.fcs\n50.0% ON"
    cn.plot(table.assign_coords(file=["a", "caf\udce9"])).savefig("name.svg")  # a name that is not UTF-8
