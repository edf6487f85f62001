import json
from pathlib import Path

import pytest
from pages import read_page

import cellnoise as cn

NOISY = "sweep gene --species P --fluctuate v0:cv=1,tau=1000"


def test_a_grid_is_printed_saved_and_plotted(run):
    out = run(f"{NOISY} --over noise.on=v0,d1 --over noise.tau=1e2:1e4:3:log --out t.csv --plot t.png").stdout
    assert "0.8663" in out
    assert "0 failed" in out
    table = cn.load_result("t.csv")
    assert table["mean"].sel({"noise.on": "d1", "noise.tau": 1000}) == pytest.approx(1204.67, abs=0.01)
    assert Path("t.png").stat().st_size


def test_a_report_has_the_failures_and_the_seed_of_the_checkpoint(run):
    line = f"{NOISY} --over v0.cv=-1,0:1:2 --checkpoint parts"
    run(f"{line} --seed 7")
    run(f"{line} --report page.html")
    page = read_page(Path("page.html"))
    assert page.parts["command"].endswith("--seed 7")
    assert "mean is 1,000" in page.parts["answer"]
    assert "extrinsic lies between 0 and 0.492" in page.parts["answer"]
    assert "1 of 3 gave no result" in page.parts["checks"]


@pytest.mark.parametrize("summary", ["", "--with summary=true"])
def test_the_mean_of_runs_has_its_standard_error(run, summary):
    line = "sweep gene --analysis simulate --with times=0:5000:3 --cells 9 --species P --over P=0,5 --seed 1"
    run(f"{line} --out t.nc")
    last = cn.load_result("t.nc")["P"].sel(time=5000).values[0]
    assert f"{last.mean():.4g} ± {last.std(ddof=1) / 3:.2g}" in run(f"{line} {summary}").stdout


def test_the_cycles_of_a_sine(run):
    Path("m.toml").write_text(
        'reactions = ["X -> ; X"]\nparameters = { T = 1 }\nrules = { Y = "5 + 3*sin(2*pi*time/T)" }'
    )
    run("sweep m.toml --analysis cycles --species Y --until 90 --method ode --over T=2,7 --out t.nc")
    table = cn.load_result("t.nc")
    assert table["period"].values == pytest.approx([2, 7], rel=1e-3)
    assert table["amplitude"].values == pytest.approx(6, rel=1e-3)


def test_a_table_with_a_bad_row(run):
    Path("points.csv").write_text("d1,v0.cv\n0.0004,1\n0.0008,-1\n")
    out = run(f"{NOISY} --table points.csv").stdout
    assert "Failed at d1 = 0.0008, v0.cv = -1: noise on v0: cv must be at least 0" in out
    assert "1 failed" in out
    printed = json.loads(run(f"{NOISY} --table points.csv --json").stdout)
    assert printed["data_vars"]["mean"]["data"] == [pytest.approx(1000), "NaN"]


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("--analysis simulate --until 10 --cells 4 --species M,P --over P=0,5", "mean P at 10"),
        ("--analysis response --condition P>=1 --cells 50 --over v1=0.1,0.2", "median"),
        ("--analysis sensitivity --species P --with parameters=v0,d0 --over cv=0.1,0.2", "added by d0"),
        ("--analysis autocorrelation --species P --over d1=1e-4,1e-3", "lifetime"),
        ("--analysis steady --species M --over v0=0.07,0.14", "mean_M"),
        ("--analysis switching --with target=P>=1 --over v1=0.1,0.2", "time"),
    ],
)
def test_each_analysis(run, line, shown):
    assert shown in run(f"sweep gene {line} --plot t.png --out t.csv").stdout
    assert cn.load_result("t.csv").attrs["failed"] == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (NOISY, "say what to sweep"),
        (f"{NOISY} --over d1", "expected a name and its value, as in d1=1e-4,2e-4"),
        (f"{NOISY} --over d1=1:2", "START:END:COUNT"),
        (f"{NOISY} --over d1=0:2:3:log", "must be above 0"),
        (f"{NOISY} --over d1=1 --over d1=2", "given twice"),
        (f"{NOISY} --over d1=1 --with rng=2", "set by another option"),
        (f"{NOISY} --over d1=1 --analysis nois", "did you mean 'noise'"),
        (f"{NOISY} --table none.csv", "none.csv"),
        ("sweep gene --over d1=1", "needs --species"),
        ("sweep gene --over d1=1 --analysis simulate", "how long"),
        ("sensitivity gene", "name one species"),
    ],
)
def test_mistakes(run, line, message):
    assert message in run(line, status=1).stderr


def test_sensitivity(run):
    line = "sensitivity gene --species P --cv 1 --tau 1000 --parameters d0,v0,v1 --pairs"
    assert "4.348" in run(f"{line} --out s.nc --plot s.png").stdout
    assert (
        json.loads(run(f"{line} --json").stdout)["ranking"]
        == cn.load_result("s.nc").ranking
        == ["v1", "v0", "d0"]
    )


@pytest.mark.parametrize("more", ["--over v1=1,2", "--analysis simulate --until 1"])
def test_a_grid_that_cannot_be_drawn_is_refused_before_the_work(run, more):
    line = f"sweep absent.toml --species P --over d0=1,2 --over d1=1,2 --over v0=1,2 {more} --plot a.png"
    assert "--plot: the sweep varies over d0, d1, v0" in run(line, 1).stderr
