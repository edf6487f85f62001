import io
import math
from types import SimpleNamespace

import matplotlib as mpl
import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import cellnoise as cn
from cellnoise.fitting.result import FittedSample
from cellnoise.plots.fits import plot_fit
from cellnoise.plots.runs import bin_edges
from cellnoise.stationary.switching import Switch
from cellnoise.variability.result import Figures, NoiseDecomposition

NOT_MATHS = r"$\notacommand{$"


def runs_of(rates=(), **arrays):
    cells, times = next(iter(arrays.values())).shape
    return xr.Dataset(
        {
            name: (("cell", "time"), values, {"kind": "parameter" if name in rates else "species"})
            for name, values in arrays.items()
        },
        coords={"cell": np.arange(cells), "time": ("time", np.arange(times) + 1.0, {"units": NOT_MATHS})},
        attrs={"model": NOT_MATHS},
    )


def drawn(result, **options):
    figure = cn.plot(result, **options)
    figure.savefig(io.BytesIO(), format="png", dpi=40)
    return figure


@pytest.fixture
def runs():
    counts = np.arange(1, 101)[:, None] * np.arange(1, 4)
    return runs_of(rates=["v0"], v0=counts / 7, P=counts)


def test_runs_show_cells_mean_band_and_histogram(runs):
    cn.plot(runs)
    settings = dict(mpl.rcParams.copy())
    protein, histogram, rate, _ = drawn(runs).axes
    assert dict(mpl.rcParams.copy()) == settings
    assert (protein.get_ylabel(), rate.get_ylabel()) == ("P", "v0")
    *cells, mean = (list(line.get_ydata()) for line in protein.lines)
    assert cells == [[1, 2, 3], [2, 4, 6], [3, 6, 9]]
    assert mean == [50.5, 101, 151.5]
    assert set(protein.collections[0].get_paths()[0].vertices[:, 1]) == {5, 10, 15, 95, 190, 285}
    fractions, edges, _ = histogram.patches[0].get_data()
    assert fractions.sum() == pytest.approx(1)
    assert edges[0] == 2.5
    assert edges[-2] < 300 < edges[-1]


@pytest.mark.parametrize("largest", [0, 1, 49, 50, 137, 10_001])
def test_bins_hold_equally_many_whole_counts(largest):
    counts = np.arange(largest + 1).repeat(700 // (largest + 1) + 1)
    heights, edges = np.histogram(counts, bin_edges(counts))
    assert (edges % 1 == 0.5).all()
    assert len(set(np.diff(edges))) == 1
    assert heights.sum() == counts.size
    assert heights[-1] > 0
    assert len(heights) <= 50


@pytest.mark.parametrize("picked", [{"cell": 0}, {"time": -1}, {"cell": [0], "time": [0]}])
def test_one_cell_or_one_time_gets_one_axes_for_each_variable(runs, picked):
    assert len(drawn(runs.isel(picked)).axes) == 2


def test_a_large_network_shows_a_few_species_and_every_rate():
    arrays = {f"X{n}": np.ones((1, 2), int) for n in range(300)} | {"k": np.ones((1, 2))}
    runs = runs_of(rates=["k"], **arrays)
    figure = cn.plot(runs)
    assert [axes.get_ylabel() for axes in figure.axes] == [*list(arrays)[:11], "k"]
    assert "12 of 301" in figure.get_suptitle()
    assert [axes.get_ylabel() for axes in cn.plot(runs, species="X250").axes] == ["X250"]


def test_a_long_trajectory_keeps_its_spikes():
    path = np.zeros((1, 100_000), int)
    path[0, 54_321] = 9
    (line,) = cn.plot(runs_of(P=path)).axes[0].lines
    assert len(line.get_ydata()) < 5000
    assert max(line.get_ydata()) == 9


def test_constant_and_undefined_values_are_drawn():
    ratio = np.ones((30, 3))
    ratio[:3] = [[math.nan], [math.inf], [-math.inf]]
    figure = drawn(runs_of(ratio=ratio, undefined=ratio * math.nan))
    assert figure.axes[1].patches[0].get_data().values.tolist() == [0.9]


@pytest.mark.parametrize("reporters", [None, np.array([[1.0, 2.0], [5.0, 3.0]])])
def test_a_decomposition_shows_its_pairs_and_figures(reporters):
    squared, errors = Figures(10, 0.09, 0.16, 0.25), Figures(1, 0.006, 0.008, 0.01)
    figure = drawn(NoiseDecomposition(NOT_MATHS, squared, errors, "simulation", reporters=reporters))
    pairs, bars = figure.axes
    assert [bar.get_height() for bar in bars.patches] == pytest.approx([0.3, 0.4, 0.5])
    ends = np.array(bars.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(ends, [[0.29, 0.31], [0.39, 0.41], [0.49, 0.51]])
    if reporters is None:  # the SDs along and across the diagonal are √(25 + 16) and √(25 − 16)
        sizes = [(ellipse.width, ellipse.height) for ellipse in pairs.patches]
        np.testing.assert_allclose(sizes, np.outer([2, 4], np.sqrt([41, 9])))
    else:
        assert pairs.collections[0].get_offsets().tolist() == reporters.tolist()


def test_a_figure_shows_in_a_notebook_or_draws_into_ones_own(runs):
    assert cn.plot(runs["P"])._repr_png_().startswith(b"\x89PNG")
    own = Figure()
    assert cn.plot(runs, figure=own) is own


def test_what_cannot_be_plotted_is_named(runs):
    with pytest.raises(cn.CellNoiseError, match="did you mean 'v0'"):
        cn.plot(runs, species="vo")
    with pytest.raises(cn.CellNoiseError, match="over cell and time"):
        cn.plot(runs.rename(cell="well"))
    with pytest.raises(cn.CellNoiseError, match="got list"):
        cn.plot([1, 2])
    with pytest.raises(cn.CellNoiseError, match="take species, got NoiseDecomposition"):
        cn.plot(cn.decompose_noise(cn.example("gene"), "P"), species="P")


def test_runs_too_large_to_hold_are_cut_and_say_so(runs, monkeypatch):
    monkeypatch.setattr("cellnoise.plots.runs._MOST_VALUES", 30)
    figure = cn.plot(runs.assign_attrs(model="m"))
    assert figure.get_suptitle() == "100 cells of m; the first 10 are drawn"
    assert figure.axes[0].lines[-1].get_ydata().tolist() == [5.5, 11, 16.5]


def test_a_summary_shows_the_mean_and_spread_of_its_cells():
    gene, options = cn.example("gene"), {"cells": 20, "species": "P", "rng": 1}
    cells = cn.simulate(gene, [500, 9000], **options)["P"].values
    summary = cn.simulate(gene, [500, 9000], summary=True, **options)
    (axes,) = drawn(summary).axes
    mean, sd = cells.mean(0), cells.std(0, ddof=1)
    np.testing.assert_allclose([line.get_ydata() for line in axes.lines], [mean, cells.min(0), cells.max(0)])
    ends = [*np.maximum(mean - sd, cells.min(0)), *np.minimum(mean + sd, cells.max(0))]
    np.testing.assert_allclose(np.unique(axes.collections[0].get_paths()[0].vertices[:, 1]), np.unique(ends))
    assert cn.plot(summary.isel(time=-1)).axes[0].lines[-1].get_xdata() == pytest.approx(mean[-1])
    for part in ("sd", ["max", "min"]):
        with pytest.raises(cn.CellNoiseError, match="drawn whole"):
            cn.plot(summary.sel(statistic=part))


def test_long_names_stay_inside_their_panels_and_apart():
    names = [f"phosphorylated_nuclear_transcription_factor_complex_{n}" for n in range(2)]
    figure = drawn(runs_of(**dict.fromkeys(names, np.ones((1, 2)))).assign_attrs(model="word " * 30))
    labels = [axes.yaxis.label for axes in figure.axes]
    assert [label.get_text()[-2:] for label in labels] == ["_0", "_1"]
    upper, lower = (label.get_window_extent() for label in labels)
    assert not upper.overlaps(lower)
    assert figure.get_tightbbox().width <= figure.get_figwidth()


def test_fixed_points_are_drawn_at_their_amounts():
    cubic = cn.Model(["-> X; 6*X^2 + 6", "X -> ; X^3 + 11*X"])  # -(X - 1)(X - 2)(X - 3)
    lines = drawn(cn.fixed_points(cubic)).axes[0].lines
    assert [line.get_xdata()[0] for line in lines] == pytest.approx([1, 2, 3])
    assert [line.get_label() for line in lines] == ["stable", "unstable", "stable"]
    assert drawn([]).get_suptitle() == "No fixed point was found"


def test_switching_times_are_points_or_words():
    switches = (Switch({"X": 0}, NOT_MATHS, time, 0) for time in (1e9, math.inf, 0))
    (axes,) = drawn(cn.SwitchingTimes(tuple(switches), NOT_MATHS)).axes
    assert [line.get_xydata().tolist() for line in axes.lines] == [[[1e9, 0]]]
    assert [text.get_text() for text in axes.texts] == [
        "1e+09",
        "some cells never arrive",
        "cells start there",
    ]


def test_a_fits_note_on_cells_out_of_range_is_clear_of_the_data():
    sample = FittedSample(
        "fluorescence", np.array([1.0, 10, 100]), *np.array([[0, 4, 3, 3], [0, 4, 4, 2]]), {}, {}
    )
    fit = SimpleNamespace(samples={"a": sample}, species="X", quality="good")
    (axes,) = plot_fit(fit, None).axes
    assert axes.get_title() == "a: 10.0% misplaced\n30% above the range (model 20%)"
    assert not axes.texts


def test_constants_give_up_their_panels_when_there_is_no_room_for_all():
    constants = {f"k{number}": np.full((2, 3), 0.1) for number in range(12)}
    figure = cn.plot(runs_of(**constants, P=np.arange(6).reshape(2, 3)))
    assert [axes.get_ylabel() for axes in figure.axes if axes.get_ylabel()] == ["P"]
