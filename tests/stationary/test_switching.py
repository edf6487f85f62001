"""Mean first-passage times against closed forms."""

import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

import cellnoise as cn
from cellnoise.cli.app import app

TOGGLE = cn.example("toggle")


def climbing_time(up, down, start, end):
    """For one species: each step up takes (1 + down × the time of the step below) / up."""
    steps = [0.0]
    for count in range(end):
        steps.append((1 + down(count) * steps[-1]) / up(count))
    return sum(steps[start + 1 :])


def test_the_toggle_between_its_modes():
    on, off = {"U": 10, "V": 0}, {"U": 0, "V": 9}
    assert cn.switching_times(TOGGLE, on, off).time == pytest.approx(125.906, abs=5e-4)
    assert cn.switching_times(TOGGLE, off, on).time == pytest.approx(57.024, abs=5e-4)
    assert cn.switching_times(TOGGLE).times == pytest.approx((57.024, 125.906), abs=5e-4)


@pytest.mark.parametrize("level", [3, 12, 60, 200])
def test_very_long_times_keep_their_digits(level):
    model = cn.Model(["-> X; 10", "X -> ; X"])
    expected = climbing_time(lambda x: 10, lambda x: x, 0, level)
    assert cn.switching_times(model, target=f"X >= {level}").time == pytest.approx(expected, rel=1e-10)


def test_a_condition_starts_from_its_stable_state():
    model = cn.Model(["-> X; 20 + 800*X^4/(400^4 + X^4)", "X -> ; X"])
    (switch,) = cn.switching_times(model, "X < 100", "X >= 700").switches
    assert switch.start == {"X": 20}
    expected = climbing_time(lambda x: 20 + 800 * x**4 / (400**4 + x**4), lambda x: x, 20, 700)
    assert switch.time == pytest.approx(expected, rel=1e-10)


def test_a_condition_without_a_stable_state_starts_from_its_likeliest():
    result = cn.switching_times(cn.Model(["-> X; 10", "X -> ; X"]), "X > 15", "X < 5")
    assert result.switches[0].start == {"X": 16}


def test_the_times_of_a_deep_switch_are_in_the_ratio_of_its_weights():
    up, down = cn.switching_times(TOGGLE.with_parameters(ru=1000, rv=900)).times
    assert down / (up + down) == pytest.approx(0.9916384718, abs=1e-6)


def test_decay_and_endless_growth():
    decay = cn.Model(["X -> ; X"], initial={"X": 50})
    assert cn.switching_times(decay, target={"X": 0}).time == pytest.approx((1 / np.arange(1, 51)).sum())
    assert cn.switching_times(cn.Model(["-> X; 2"]), target="X >= 500").time == pytest.approx(250)
    assert cn.switching_times(decay, target="X > 3").time == 0


def test_a_target_that_some_cells_miss_takes_for_ever():
    fates = cn.Model(["G -> A; G", "G -> B; G"], initial={"G": 1})
    assert cn.switching_times(fates, target={"A": 1}).time == math.inf
    assert cn.switching_times(cn.Model(["-> X; 8 - X", "X -> ; X"]), target="X > 8").time == math.inf


@pytest.mark.parametrize(
    ("start", "target", "message"),
    [
        ({"W": 1}, "U > V", "start: unknown species 'W'"),
        ({"U": 1}, None, "give a target"),
        (None, "time > 3", "target: .* must depend on species"),
        (None, 5, "target: expected counts"),
        (5, "U > V", "start: "),
        (None, "U < 0", "out of reach"),
    ],
)
def test_bad_places_are_explained(start, target, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.switching_times(TOGGLE, start, target)


@pytest.mark.parametrize("suffix", [".nc", ".csv", ".json"])
def test_saved_times_open_as_they_were(suffix, tmp_path):
    never = cn.switching_times(cn.Model(["X -> ; X"], initial={"X": 2}, time_unit="h"), target="X > 3")
    assert never.time == math.inf
    for result in (cn.switching_times(TOGGLE), never):
        cn.save(result, tmp_path / f"times{suffix}")
        assert cn.load_result(tmp_path / f"times{suffix}") == result


def test_the_command():
    assert "125.906" in CliRunner().invoke(app, ["switching", "toggle"]).stdout
    printed = CliRunner().invoke(
        app, ["switching", "toggle", "--from", "U=10", "--to", "U==0 and V==9", "--json"]
    )
    assert json.loads(printed.stdout)["switches"][0]["time"] == pytest.approx(125.906, abs=5e-4)
