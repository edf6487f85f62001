import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import cellnoise as cn
from cellnoise.cli.models import ModelOptions
from cellnoise.examples import example_names, example_path

SHORT = "simulate gene --until 2000 --points 5"
NOISE = "noise gene --species P --fluctuate v0:cv=1,tau=1000 --method simulation --rtol 0.05 --seed 1"


def strict_json(result):
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_version(run):
    assert run("--version").stdout == f"cellnoise {cn.__version__}\n"


def test_examples_are_listed_printed_and_copied(run):
    assert tuple(line.split()[0] for line in run("examples").stdout.splitlines()) == example_names()
    assert tuple(strict_json(run("examples --json"))) == example_names()
    assert run("examples gene").stdout == example_path("gene").read_text(encoding="utf-8")
    run("examples gene --out mine.toml")
    assert Path("mine.toml").read_text("utf-8") == example_path("gene").read_text("utf-8")


def test_copying_an_example_spares_an_edited_copy(run):
    Path("mine.toml").write_text("edits")
    assert "the file exists" in run("examples gene --out mine.toml", 1).stderr
    assert Path("mine.toml").read_text() == "edits"


def test_simulate_gives_what_the_library_gives(run):
    options = "--cells 2e1 --seed 3 --species M,P --species v0 --fluctuate v0:cv=1,tau=1000"
    printed = run(f"{SHORT} {options} --set d1=0.001 --initial P=7 --json --out runs.csv")
    model = cn.example("gene").with_parameters(d1=0.001).with_initial(P=7)
    model = model.with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
    expected = cn.simulate(model, np.linspace(0, 2000, 5), cells=20, species=["M", "P", "v0"], rng=3)
    xr.testing.assert_identical(cn.load_result("runs.csv"), expected)
    xr.testing.assert_identical(xr.Dataset.from_dict(strict_json(printed)), expected)
    assert printed.stderr == ""


def test_the_summary_has_the_final_figures_and_a_seed_that_repeats_them(run):
    summary = run(f"{SHORT} --cells 20 --out runs.nc").stdout
    last = cn.load_result("runs.nc")["P"].values[:, -1]
    (row,) = (line.split()[1:] for line in summary.splitlines() if line.split()[0] == "P")
    expected = [last.mean(), last.std(ddof=1), last.min(), last.max()]
    assert list(map(float, row)) == pytest.approx(expected, rel=1e-4)
    seed = re.search(r"seed (\d+)", summary)[1]
    assert run(f"{SHORT} --cells 20 --seed {seed}").stdout == summary


@pytest.mark.parametrize(
    ("options", "times"), [("--times 1,2.5 --times 9", [1, 2.5, 9]), ("--until 9 --points 1", [9])]
)
def test_times(run, options, times):
    assert strict_json(run(f"simulate gene --cells 20 {options} --json"))["coords"]["time"]["data"] == times


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<?xml")])
def test_plotting_records_the_fluctuating_rates(run, suffix, start):
    printed = run(f"{SHORT} --cells 20 --species P --fluctuate v0:cv=1,tau=1000 --plot runs.{suffix} --json")
    assert list(strict_json(printed)["data_vars"]) == ["P", "v0"]
    assert Path(f"runs.{suffix}").read_bytes().startswith(start)


def test_naming_no_species_records_them_all(run):
    assert (
        tuple(strict_json(run(f"{SHORT} --cells 20 --species , --json"))["data_vars"])
        == cn.example("gene").species
    )


def test_noise_gives_what_the_library_gives(run):
    model = cn.example("gene").with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
    expected = cn.decompose_noise(model, "P", method="simulation", rtol=0.05, rng=1)
    assert strict_json(run(f"{NOISE} --json")) == expected.to_dict()
    summary = run(f"{NOISE} --out noise.csv --plot noise.png").stdout
    assert str(expected) in summary
    assert re.search(r"seed 1\b", summary)
    assert cn.load_result("noise.csv") == expected
    assert Path("noise.png").read_bytes().startswith(b"\x89PNG")


def test_noise_over_a_window_is_saved_whole(run):
    run(f"{NOISE} --window 1000,2000 --duration 1e6 --out noise.nc")
    model = cn.example("gene").with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
    expected = cn.decompose_noise(model, "P", method="simulation", window=(1000, 2000), duration=1e6, rng=1)
    assert cn.load_result("noise.nc") == expected


def test_fluctuate_replaces_only_the_sources_that_it_names(run):
    shared, other = cn.LogNormalOU("v0", "d0", cv=1, tau=10), cn.LogNormalOU("k0", cv=2, tau=20)
    cn.save(cn.example("gene").with_noise(shared, other), "noisy.toml")
    given = ["d0, v0: tau=inf, cv=0.5, correlation=-0.5", "v1:cv=3,tau=30"]
    assert ModelOptions("noisy.toml", fluctuate=given).build().noise == (
        other,
        cn.LogNormalOU("d0", "v0", cv=0.5, tau=math.inf, correlation=-0.5),
        cn.LogNormalOU("v1", cv=3, tau=30),
    )
    assert "one source on v0, d0" in run("simulate noisy.toml --until 1 --fluctuate v0:cv=1,tau=1", 1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate gen --until 1", "did you mean 'gene'?"),
        ("simulate '[bold]gone.toml' --until 1", "[bold]gone.toml: cannot read the file"),
        ("simulate gene", "--until 1000"),
        ("simulate gene --until -1", "--until must be above 0"),
        ("simulate gene --until nan", "--until must be finite"),
        ("simulate gene --until 1 --points 1e12", "--points must be at most"),
        ("simulate gene --until 1 --times 1", "not both"),
        ("simulate gene --times 1,3,2", "--times must increase, but entry 3 is 2 after 3"),
        ("simulate gene --times 1,5min", "--times: expected a number"),
        (f"{SHORT} --cells 2.5", "--cells must be a whole number"),
        (f"{SHORT} --cells 1e12", "memory"),
        (f"{SHORT} --species p", "did you mean 'P'?"),
        (f"{SHORT} --method lane", "did you mean 'lanes'?"),
        (f"{SHORT} --seed -1", "at least 0"),
        (f"{SHORT} --set V0=1", "--set: unknown parameter 'V0'; did you mean 'v0'?"),
        (f"{SHORT} --set v0", "--set: expected a name and its value"),
        (f"{SHORT} --set v0=0,5", "--set: expected a name and its value"),
        (f"{SHORT} --set v0=1 --set v0=2", "given twice"),
        (f"{SHORT} --initial P=1.5", "--initial: the initial count of P must be a whole number"),
        (f"{SHORT} --initial P=-1", "must be at least 0"),
        (f"{SHORT} --fluctuate v0", "as in v0:cv=1,tau=1000"),
        (f"{SHORT} --fluctuate v0:cv=1", "needs tau"),
        (f"{SHORT} --fluctuate v0:cv=1,tua=5", "did you mean 'tau'?"),
        (f"{SHORT} --fluctuate v0:cv=-1,tau=5", "--fluctuate, noise on v0: cv must be at least 0"),
        (f"{SHORT} --fluctuate v0:cv=1,tau=5 --fluctuate v0:cv=2,tau=5", "given twice"),
        ("noise gene", "name one species with --species; choose from"),
        ("noise gene --species M,P", "name one species"),
        ("noise gene --species P --rtol 0", "rtol must be"),
        ("examples togle", "did you mean 'toggle'?"),
        ("examples --out a.toml", "name the example"),
    ],
)
def test_bad_input_gets_one_message(run, line, message):
    result = run(line, 1)
    assert result.stdout == ""
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize("command", [SHORT, NOISE])
@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--out runs.xlsx", "end the name in .nc or .csv"),
        ("--plot runs", "end the name in .png"),
        ("--out missing/runs.nc", "there is no folder missing"),
        ("--plot folder.png", "this is a folder"),
    ],
)
def test_a_bad_destination_is_refused_before_the_work(run, monkeypatch, command, option, message):
    monkeypatch.setattr("cellnoise.formats.load", lambda *_, **__: pytest.fail("the work began"))
    Path("folder.png").mkdir()
    assert message in run(f"{command} {option}", 1).stderr


def test_the_summary_survives_a_failed_save(run, monkeypatch):
    def fill_the_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(xr.Dataset, "to_netcdf", fill_the_disk)
    result = run(f"{SHORT} --cells 20 --seed 5 --out runs.nc", 1)
    assert "seed 5" in result.stdout
    assert result.stderr == "Error: cannot write runs.nc: No space left on device\n"
    assert not list(Path().iterdir())
