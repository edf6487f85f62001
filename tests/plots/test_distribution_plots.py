import io

import numpy as np
import pytest

import cellnoise as cn
from tests.stationary.known_tables import poisson, table, toggle


def test_two_species_get_a_joint_panel_with_the_first_across():
    joint = cn.plot(toggle()).axes[0]
    assert (joint.get_xlabel(), joint.get_ylabel()) == ("U", "V")
    assert joint.collections[0].get_array()[0, 9] == pytest.approx(toggle().probability("U == 9 && V == 0"))


def test_a_landscape_shows_a_rare_mode():
    dist = table(poisson(5, 200) + 1e-8 * poisson(100, 200))
    counts, depths = dist.plot(landscape=True).axes[0].lines[0].get_data()
    assert depths[counts == 100] == pytest.approx(-np.log(1e-8 * poisson(100)[100]))


def test_modes_of_unknown_weight_are_drawn_apart_and_names_stay_text():
    dist = cn.Distribution(r"$\x$", [1, 2, 50], method="runs", basins=[0, 0, 1], basin_weights_known=False)
    figure = dist.plot()
    figure.savefig(io.BytesIO())
    steps = [patch.get_data() for patch in figure.axes[0].patches]
    assert [step.values @ np.diff(step.edges) for step in steps] == pytest.approx([1, 1])
