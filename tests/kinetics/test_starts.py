import math

import pytest

import cellnoise as cn
from cellnoise.kinetics import find_fixed_points
from cellnoise.kinetics.starts import diluted_equations


@pytest.mark.parametrize(
    ("division", "level"),
    [
        (cn.Division(2, "X"), 10),
        (cn.Division(period=2, partition="X"), 20 / math.log(2)),
        (cn.Division(2, reset={"X": 3}), 8),
    ],
)
def test_division_dilutes_to_the_mean_level(division, level):
    [point] = find_fixed_points(diluted_equations(cn.Model("-> X; 10", division=division)))
    assert point["X"] == pytest.approx(level)


def test_a_pool_that_division_resets_keeps_its_total():
    assert len(diluted_equations(cn.example("t7")).conservation.laws) == 1
