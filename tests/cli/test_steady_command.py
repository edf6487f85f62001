import json
from pathlib import Path

import pytest

import cellnoise as cn


def test_summary_and_files(run):
    text = run("steady toggle --probability 'U > V' --out toggle.nc --plot toggle.png").stdout
    assert all(part in text for part in ("6.431", "5.068", "2 modes", "error", "P(U > V) = 0.6824"))
    assert cn.load_result("toggle.nc").mean("V") == pytest.approx(2.631856, abs=1e-6)
    assert Path("toggle.png").read_bytes().startswith(b"\x89PNG")


def test_json_with_changed_parameters(run):
    result = json.loads(run("steady birth-death --set ks=1 --probability X==0 --json").stdout)
    assert result["probabilities"]["X==0"]["probability"] == pytest.approx(0.36787944)


def test_noise_by_fluctuation_and_by_convolution(run):
    assert "6.325" not in run("steady birth-death --set ks=31").stdout
    assert "6.325" in run("steady birth-death --set ks=31 --convolve X=3").stdout
    assert "5.916" in run("steady birth-death --fluctuate ks:cv=0.5,tau=inf").stdout


def test_unknown_weights_are_asked_for(run):
    line = "steady toggle --set ru=100,rv=90 --method simulation --seed 1 --probability 'U > V'"
    assert "--weights" in (text := run(line).stdout)
    assert "P(U > V) = 0, 1 in each mode" in text
    assert "P(U > V) = 0.75" in run(f"{line} --weights 1,3").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("t7", "lineage"),
        ("rb-e2f --probability 'EE > 1'", "--probability"),
        ("toggle --convolve 1,2", "--convolve"),
        ("toggle --scale 2", "takes no scale"),
    ],
)
def test_bad_input(run, line, message):
    assert message in run(f"steady {line}", status=1).stderr
