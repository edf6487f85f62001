import json
from pathlib import Path

import cellnoise as cn


def test_the_command_gives_the_librarys_result(run):
    line = 'response birth-death "X >= 12" --cells 500 --seed 1 --initial X=3 --until 2'
    expected = cn.response_times(
        cn.example("birth-death"), "X >= 12", until=2, cells=500, initial={"X": 3}, rng=1
    )
    assert str(expected) in run(f"{line} --out times.csv --plot times.png").stdout
    assert cn.load_result("times.csv").times.tolist() == expected.times.tolist()
    assert Path("times.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(run(f"{line} --json").stdout)["censored"] == expected.censored


def test_a_condition_cut_short_by_the_shell_is_refused(run):
    assert "expected a comparison such as 'P >= 500'" in run("response gene P", status=1).stderr
