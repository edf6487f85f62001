"""The regulated genes, and the scripts that draw the paper's figures."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import cellnoise as cn

SCRIPTS = Path(__file__).parents[2] / "examples"


def test_autoregulation_balances_where_its_quadratic_says():
    # The promoter is on for 1/(7 + 6P/Kd) of the time, so P = 7000/(7 + P/15).
    runs = cn.simulate(cn.example("autoregulation"), 1e5, method="ode")
    assert runs["P"].item() == pytest.approx((-105 + (105**2 + 420_000) ** 0.5) / 2, rel=1e-4)


@pytest.mark.parametrize(("kind", "y"), [("coherent", 1500), ("incoherent", 500)])
def test_each_loop_and_its_control_follow_a_steady_input(kind, y):
    for wiring, inputs in {"loop": {"X": 300}, "open": {"X": 300, "X2": 300}}.items():
        model = cn.example(f"{kind}-{wiring}").without_noise().with_parameters(inputs)
        runs = cn.simulate(model, 1e5, method="ode")
        assert [runs["Y"].item(), runs["Z"].item()] == pytest.approx([y, 3000 * y / (1000 + y)], rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "sign"), [("coherent", 1), ("incoherent", -1)])
def test_the_coherent_loop_amplifies_and_the_incoherent_one_attenuates(kind, sign):
    loop, control = (cn.decompose_noise(cn.example(f"{kind}-{w}"), "Z", rng=1) for w in ("loop", "open"))
    assert sign * (loop.total - control.total) > 5 * (loop.stderr.total + control.stderr.total)


@pytest.mark.slow
@pytest.mark.parametrize("number", range(1, 6))
def test_a_script_draws_its_figure(tmp_path, number):
    command = [sys.executable, SCRIPTS / f"figure{number}.py"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"MPLBACKEND": "agg"}, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout
    assert "nan" not in done.stdout.lower()
    assert (tmp_path / f"figure{number}.png").read_bytes().startswith(b"\x89PNG")
