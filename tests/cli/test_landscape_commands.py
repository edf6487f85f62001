import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fcs_files import fcs
from landscape.experiments import DOWN, UP, experiment

import cellnoise as cn

FILES = (
    "landscape --flow steady.fcs --channel GFP --tracks tracks.csv --divides divides --resamples 40 --seed 1"
)
GROWTH = "--growth 0.6238,0.6931/day --growth-threshold 70.66"


@pytest.fixture(scope="module")
def contents():
    made = experiment(1, events=30_000)
    steady = fcs({"GFP": made.flow, "FSC": np.ones(len(made.flow))}, P1R=10**7)
    return steady, made.table.to_csv(index=False), pd.Series(made.flow[made.flow < 28], name="GFP")


@pytest.fixture
def lab(run, contents):
    Path("steady.fcs").write_bytes(contents[0])
    Path("tracks.csv").write_text(contents[1])
    contents[2].to_csv("dim.csv", index=False)
    return run


def test_files_give_rates_and_a_prediction(lab):
    Path("sorted.csv").write_text("dish,day,fraction\ndim,7,0.976\ndim,28,0.851\ntop,14,0.056\n")
    sort = "--sort top=562: --start dim.csv --threshold 70.66 --times 7d,28d --measured sorted.csv"
    found = json.loads(
        lab(f"{FILES} --time-step 15min --time-unit h {GROWTH} {sort} --json --out a.json").stdout
    )
    assert found["rates"]["time_unit"] == "h"
    assert [24 * found["rates"][way] for way in ("up", "down")] == pytest.approx([UP, DOWN], rel=0.25)
    assert found["relaxation"]["times"] == [0, 168, 672]
    assert max(found["errors"].values()) < 0.03
    assert cn.load_result("a.json").errors == found["errors"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FILES} {GROWTH}", "time between frames"),
        (f"{FILES} --time-step 15min --growth 0.6,0.7", "with their unit"),
        (f"{FILES} --growth equal --threshold 1e9", "among the data"),
        (f"{FILES} --sort 30", "LOW:HIGH"),
        (f"{FILES} --out tracks.csv", "would replace"),
        ("landscape --flow steady.fcs --tracks tracks.csv", "--channel"),
        ("landscape --demo --flow steady.fcs", "--demo alone"),
    ],
)
def test_slips_are_refused(lab, line, message):
    assert message in lab(line, status=1).output


def test_the_demo_is_labelled(run):
    assert run("landscape --demo --seed 1 --resamples 40").stdout.startswith("SIMULATED DATA")


def test_mother_machine_tracks_are_flagged(run, outside_data):
    flow, tracks = outside_data / "fcs/flowio_3FITC.fcs", outside_data / "tracks/mothermachine_realtrace.csv"
    text = run(f"landscape --flow {flow} --channel FL1-H --tracks {tracks} --resamples 40 --seed 1").stdout
    assert text.startswith("Not simple diffusion")


def test_two_states(run):
    days = np.arange(1, 9)
    fractions = {"a": 0.75 + 0.25 * np.exp(-0.4 * days), "b": 0.75 - 0.75 * np.exp(-0.4 * days)}
    pd.DataFrame({"day": days} | fractions).melt("day", var_name="dish", value_name="fraction").to_csv(
        "s.csv", index=False
    )
    assert "--growth equal" in run("two-state s.csv", status=1).output
    found = json.loads(run("two-state s.csv --growth 1,1/week --json").stdout)
    assert [found["away"], found["back"]] == pytest.approx([0.1, 0.3], rel=1e-5)
