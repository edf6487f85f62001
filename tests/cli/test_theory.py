import json
from pathlib import Path

import pytest

import cellnoise as cn

GENE = "gene --species P --fluctuate d1:cv=1,tau=1000"
MODEL = cn.example("gene").with_noise(cn.LogNormalOU("d1", cv=1, tau=1000))


@pytest.mark.parametrize("method", ["auto", "moments", "langevin", "ucna"])
def test_noise_by_theory_with_shared_species(run, method):
    printed = json.loads(run(f"noise {GENE} --method {method} --shared Gon,Goff --shared M --json").stdout)
    assert printed == cn.decompose_noise(MODEL, "P", method, shared=["Gon", "Goff", "M"]).to_dict()


def test_an_exact_summary_has_no_errors(run):
    printed = run(f"noise {GENE} --plot noise.png").stdout
    assert "by moments" in printed
    assert "1204.7" in printed
    assert "±" not in printed
    assert Path("noise.png").read_bytes().startswith(b"\x89PNG")


def test_autocorrelation_gives_what_the_library_gives(run):
    expected = cn.autocorrelation(MODEL, "P", [0, 1000], shared=["Gon", "Goff"])
    line = f"autocorrelation {GENE} --lags 0,1000 --shared Gon,Goff"
    assert json.loads(run(f"{line} --json --out memory.csv --plot memory.svg").stdout) == expected.to_dict()
    assert cn.load_result("memory.csv").to_dict() == expected.to_dict()
    printed = run(line).stdout
    assert f"{expected.lifetime:.5g} s" in printed
    assert f"{expected.total[1]:.4f}" in printed


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("autocorrelation gene", "name one species"),
        (f"autocorrelation {GENE} --lags 1,soon", "--lags: expected a number"),
        (f"noise {GENE} --shared m", "did you mean 'M'?"),
    ],
)
def test_bad_input_gets_one_message(run, line, message):
    assert message in run(line, 1).stderr
