import json
from pathlib import Path

import numpy as np
import pytest

import cellnoise as cn


@pytest.mark.parametrize(
    "line",
    [
        "simulate gene --until 2000 --cells 20",
        "simulate gene --until 2000 --cells 20 --summary",
        "sweep gene --species P --over d1=1e-4,2e-4",
        "switching toggle",
        "noise gene --species P",
        "sensitivity gene --species P --parameters v0",
        "response gene M>0 --cells 20",
    ],
)
def test_a_saved_result_prints_as_it_did_and_converts(run, line):
    printed = run(f"{line} --out first.nc").stdout
    assert run("show first.nc --out second.csv").stdout == printed
    assert json.loads(run("show second.csv --json").stdout) == json.loads(run("show first.nc --json").stdout)


def test_saved_reporters_keep_their_cautions(run):
    Path("cells.csv").write_text("CFP,YFP\n" + "".join(f"{n},{99 - n}\n" for n in range(10, 90, 2)) + "5,\n")
    printed = run("reporters cells.csv --resamples 200 --out noise.json").stdout
    assert "anticorrelated" in printed
    assert run("show noise.json").stdout == printed


def test_runs_that_were_cut_in_python_are_shown_and_drawn(run):
    cn.save(cn.simulate(cn.example("gene"), [0, 100], cells=20, rng=1).isel(time=-1), "last.nc")
    assert "Goff" in run("show last.nc --species P --plot last.svg").stdout
    assert "Goff" not in Path("last.svg").read_text()


def test_saved_fits_are_ranked(run):
    model = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1})
    counts = np.random.default_rng(1).poisson(6, 500)
    data = [cn.Condition(counts, label="a"), cn.Condition(counts, label="b")]
    for name, choice in {"two": {"separate": ["k"]}, "one": {"free": ["k"]}}.items():
        cn.save(cn.fit(model, data, species="X", starts=1, rng=1, **choice), f"{name}.json")
    ranked = json.loads(run("compare two.json one.json --json").stdout)
    assert list(ranked) == ["one.json", "two.json"]
    assert ranked["two.json"]["delta_aic"] == pytest.approx(2, abs=1e-3)  # a parameter that gains nothing
    assert "0.731" in run("compare two.json one.json").stdout  # 1 / (1 + 1/e)
    run("noise gene --species P --out noise.json")
    assert "noise.json is not a fit" in run("compare one.json noise.json", 1).stderr
