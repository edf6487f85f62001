import json

import pandas as pd
from landscape.experiments import experiment

import cellnoise as cn


def test_diffusion_is_estimated_from_a_file(run):
    experiment(1).table.to_csv("t.csv", index=False)
    options = "--value gfp --divides divides --time-step 15min --time-unit day --seed 1 --json"
    result = json.loads(run(f"diffusion t.csv {options}").stdout)
    assert (result["time_unit"], result["coordinate"]["name"]) == ("day", "log10")
    assert 0.0175 < result["D"] < 0.0225


def test_growth_gives_what_the_library_gives(run):
    tracks = cn.landscape_demo(events=1, cells=60, rng=1).tracks
    ids = {"cell": tracks.piece, "parent": tracks.parent[tracks.piece]}
    pd.DataFrame({**ids, "time": tracks.time, "GFP": tracks.value}).to_csv("cells.csv", index=False)
    expected = cn.estimate_growth(cn.read_tracks("cells.csv", time_unit="day"), 2000, resamples=100, rng=1)
    line = "growth cells.csv --time-unit day --growth-threshold 2000 --resamples 1e2 --seed 1"
    assert run(line).stdout == f"{expected}\n"
