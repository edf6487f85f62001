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


def test_fixed_points_are_listed_with_their_stability(run):
    cn.save(cn.Model(["-> X; 6*X^2 + 6", "X -> ; X^3 + 11*X"]), "cubic.toml")  # -(X - 1)(X - 2)(X - 3)
    lines = run("fixed-points cubic.toml --plot points.svg").stdout.splitlines()
    assert [line.split() for line in lines[1:]] == [["stable", "unstable", "stable"], ["X", "1", "2", "3"]]
    points = json.loads(run("fixed-points cubic.toml --json").stdout)["points"]
    assert [point["eigenvalues"]["real"][0] for point in points] == pytest.approx([-2, 1, -2])


def test_the_figure_can_be_a_landscape(run):
    run("steady birth-death --landscape --plot wells.svg")
    assert "ln P" in Path("wells.svg").read_text("utf-8")
    assert "--plot" in run("steady birth-death --landscape", 1).stderr


def test_cells_can_start_in_the_steady_state(run):
    expected = cn.simulate(cn.example("birth-death"), [0], cells=20, initial="steady", rng=1)
    run("simulate birth-death --times 0 --cells 20 --from-steady --seed 1 --out runs.nc")
    assert cn.load_result("runs.nc").identical(expected)
