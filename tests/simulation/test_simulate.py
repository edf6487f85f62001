"""Trajectories against closed forms, and what a seed promises."""

import numpy as np
import pytest
from exact import assert_follows, assert_mean, assert_variance
from scipy import linalg, stats

import cellnoise as cn

BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1})
COMPOUND = cn.Model(
    ["-> X; k*K^n/(K^n + X^n) + exp(-X/K)*c", "X -> ; d*X/(1 + ln(1 + X)*c)", "2 X -> Y; c*X^2", "Y -> ; Y"],
    {"k": 30, "K": 7.3, "n": 2.7, "c": 0.11, "d": 1},
    noise=[
        cn.LogNormalOU("K", "d", cv=0.5, tau=2, correlation=0.3),
        cn.Static("c", stats.gamma(9, scale=0.01)),
    ],
).with_noise(cn.Series("k", [0, 3, 3, 8], [5, 40, 10, 30]))


@pytest.mark.parametrize(("method", "cells"), [("auto", 100_000), ("first-reaction", 2000)])
def test_birth_and_death_is_poisson_at_every_time(method, cells):
    runs = cn.simulate(BIRTH_DEATH, [0, 0.3, 2], cells, rng=1, method=method)
    assert not runs["X"].sel(time=0).any()
    for time in (0.3, 2):
        assert_follows(runs["X"].sel(time=time), stats.poisson(10 * -np.expm1(-time)))


def test_the_gene_has_its_exact_means():
    times = [100, 1000, 10_000]
    runs = cn.simulate(cn.example("gene"), times, 20_000, rng=2)
    drift = np.array([[-0.005, 0.03, 0, 0], [0.005, -0.03, 0, 0], [0, 0.07, -0.005, 0], [0, 0, 0.2, -0.0004]])
    exact = np.array([linalg.expm(drift * time)[:, 0] for time in times])
    for name, means in zip(("Goff", "Gon", "M", "P"), exact.T, strict=True):
        assert_mean(runs[name], means)
    assert ((runs["Goff"] + runs["Gon"]) == 1).all()


def test_the_result_is_labelled_and_says_how_it_was_made():
    runs = cn.simulate(BIRTH_DEATH.with_parameters(d=0).replace(rules={"twice": "2*X"}), [1, 2], 5)
    assert runs["X"].dims == ("cell", "time")
    assert runs["X"].dtype == np.int64
    assert (runs["twice"] == 2 * runs["X"]).all()
    assert runs.attrs["events"] == runs["X"].sel(time=2).sum()
    assert runs.attrs["version"] == cn.__version__
    again = cn.simulate(BIRTH_DEATH.with_parameters(d=0), [1, 2], 5, rng=runs.attrs["seed"], species="X")
    assert list(again) == ["X"]
    assert again["X"].equals(runs["X"])


def test_initial_counts_can_differ_between_cells():
    runs = cn.simulate(BIRTH_DEATH, [0, 1], 20_000, initial={"X": np.arange(20_000) % 2 * 50}, rng=1)
    assert runs["X"][:4, 0].values.tolist() == [0, 50, 0, 50]
    assert_mean(runs["X"][1::2, 1], 10 + 40 / np.e)


@pytest.mark.parametrize("model", [BIRTH_DEATH, COMPOUND], ids=["plain", "compound"])
def test_a_cell_depends_on_the_seed_and_its_number_alone(model):
    def run(times, cells, threads):
        return cn.simulate(model, times, cells, species=["X", "k", "d"], rng=7, threads=threads)

    whole = run(np.arange(41) / 4, 3000, 1)
    for cells, threads in ((3000, 2), (3000, 7), (1, 1), (2, 1), (5, 1), (77, 3)):
        assert run(whole.time, cells, threads).equals(whole.isel(cell=slice(cells)))
    for times in ([10], [0.25, 3], np.arange(1281) / 128):
        shared = np.intersect1d(times, whole.time)
        assert run(times, 3000, 2).sel(time=shared).equals(whole.sel(time=shared))
    assert not cn.simulate(model, [10], 3000, rng=8)["X"].equals(whole["X"].sel(time=[10]))


def test_a_grid_too_long_for_one_buffer_changes_nothing():
    fine = cn.simulate(BIRTH_DEATH, np.arange(2_500_001) / 1024, rng=3)
    coarse = cn.simulate(BIRTH_DEATH, fine.time[::50_000], rng=3)
    assert fine.sel(time=coarse.time).equals(coarse)
    assert fine.attrs["events"] == coarse.attrs["events"]


def test_a_whole_exponent_gives_the_same_cells_whether_or_not_it_is_fixed():
    model = cn.Model(["-> X; 50/(1 + (X/7)^n)", "X -> ; X"], {"n": 3})
    general = model.with_noise(cn.Series("n", [0], [3], "step"))
    assert cn.simulate(model, [20], 500, rng=1).equals(cn.simulate(general, [20], 500, rng=1))


def test_a_cell_with_nothing_left_to_do_finishes():
    runs = cn.simulate(BIRTH_DEATH.with_parameters(k=0), [0, 1e300], 9, initial={"X": 5})
    assert runs["X"].values.tolist() == [[5, 0]] * 9


def test_large_counts_stay_exact():
    runs = cn.simulate(BIRTH_DEATH.with_parameters(d=0), [5], 5000, initial={"X": 10**14}, rng=1)
    assert_variance(runs["X"] - 10**14, 50)


def test_a_fractional_power_is_the_same_staged_on_the_lanes_and_remembered_for_one_cell():
    """X stays as it starts, so Y is Poisson with a known mean. Thousands of bases overflow the memo."""
    model = cn.Model(["-> Y; k/(1 + (X/K)^n)", "X -> ; d*X"], {"k": 40, "K": 3000, "n": 2.5, "d": 0})
    start = np.arange(10_000)
    mean = 40 / (1 + (start / 3000) ** 2.5)
    for method in ("lanes", "sparse"):
        made = cn.simulate(model, [1], len(start), initial={"X": start}, rng=1, method=method)["Y"][:, 0]
        assert abs(made.sum() - mean.sum()) < 5 * np.sqrt(mean.sum())
        assert stats.chi2(len(start)).sf(((made - mean) ** 2 / mean).sum()) > 1e-6
    decaying = model.with_parameters(d=0.01).with_initial(X=10_000)
    alone, many = (cn.simulate(decaying, range(400), cells, rng=1, threads=1) for cells in (2, 16))
    assert alone.equals(many.isel(cell=[0, 1]))


@pytest.mark.parametrize(("method", "cells"), [("first-reaction", 20), ("ode", 1100)])
def test_the_methods_outside_the_kernel_give_the_same_cells_in_parts(method, cells, tmp_path):
    model = cn.Model(["-> X; k"], {"k": 9}, noise=cn.LogNormalOU("k", cv=1, tau=5))
    whole, parts = (
        cn.simulate(model, [0.5], cells, rng=1, method=method, checkpoint=folder)
        for folder in (None, tmp_path)
    )
    assert len(list(tmp_path.iterdir())) == 3
    assert whole.identical(parts)
