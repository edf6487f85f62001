import math

import numpy as np
import pandas as pd
import pytest

import cellnoise as cn

MODEL = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1}, noise=cn.LogNormalOU("k", cv=1, tau=1))


def drawn(over):
    figure = cn.plot(cn.sweep(lambda model: model.parameters["k"] / model.parameters["d"], MODEL, over))
    figure.draw_without_rendering()
    return figure


def test_a_short_axis_gives_lines():
    figure = drawn({"d": [1, 2], "k": [100, 1, 10]})
    assert [line.get_ydata().tolist() for line in figure.axes[0].lines] == [[1, 10, 100], [0.5, 5, 50]]
    assert figure.axes[0].get_xscale() == "log"
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["1", "2"]


def test_two_long_axes_give_a_heat_map():
    k, d = np.arange(1, 11), np.arange(1, 9)
    np.testing.assert_allclose(drawn({"k": k, "d": d}).axes[0].collections[0].get_array(), k / d[:, None])


def test_a_table_is_scattered_against_each_column():
    figure = drawn(pd.DataFrame({"k": [1, 2, 3], "d": [1, 1, 2], "k.tau": [1, 5, math.inf]}))
    assert [axes.get_xlabel() for axes in figure.axes] == ["k", "d", "k.tau"]
    assert figure.axes[1].collections[0].get_offsets().tolist() == [[1, 1], [1, 2], [2, 1.5]]


def test_a_third_axis_gives_panels_and_a_fourth_is_refused():
    over = {"k": [1, 2, 3], "d": [1, 2, 3], "k.cv": [1, 2]}
    assert [axes.get_title() for axes in drawn(over).axes] == ["k.cv = 1", "k.cv = 2"]
    with pytest.raises(cn.CellNoiseError, match=r"\.sel"):
        drawn(over | {"k.tau": [1, 2]})


def test_sensitivity_is_drawn_in_rank_order():
    result = cn.sensitivity(cn.example("gene"), "P", parameters=["k1", "v0"], pairs=True)
    bars, _, shared, _ = result.plot().axes
    assert [label.get_text() for label in bars.get_yticklabels()] == ["v0", "k1"]
    assert [bar.get_width() for bar in bars.patches] == result["added"].values[::-1].tolist()
    assert shared.images[0].get_array()[0, 1] == result["shared"][0, 1]


def test_one_point_of_a_grid_is_drawn():
    assert drawn({"k": [6], "d": [2], "k.cv": [1]}).axes[0].lines[0].get_xydata().tolist() == [[6, 3]]
