"""The Langevin method against closed forms. A linear network's moments are those of the exact process."""

import re

import numba
import numpy as np
import pytest
from exact import assert_mean, assert_same_mean, assert_variance
from scipy import special

import cellnoise as cn
from cellnoise.runtime.errors import CellNoiseError, ModelError, SimulationError
from cellnoise.simulation.kernel.primitives import ENTRY_SIGNATURE, OPTIONS
from cellnoise.simulation.langevin import LangevinEngine

BIAS = 0.007  # of a variance, at the default step
TIMES = np.array([0.03, 0.3, 1, 2.5, 6])


def birth_death(birth="k", k=1000, d=1, start=1000, **more):
    return cn.Model([f"-> X; {birth}", "X -> ; d*X"], {"k": k, "d": d}, {"X": start}, **more)


def run(model, times, cells=50_000, **options):
    return cn.simulate(model, times, cells, **{"method": "langevin", "rng": 1} | options)


@pytest.mark.parametrize("start", [200, 1000, 20_000])
def test_birth_and_death_at_times_inside_steps(start):
    x, left = run(birth_death(start=start), TIMES, 100_000)["X"].values, np.exp(-TIMES)
    assert x.dtype == float
    assert_mean(x, 1000 + (start - 1000) * left, 0.002)
    assert_variance(x, (1000 + start * left) * (1 - left), BIAS)


def test_increments_far_shorter_than_a_step_are_brownian():
    lags = np.array([0.004, 0.02, 0.1, 0.5])
    x = run(birth_death(), [6, *(6 + lags)])["X"].values
    assert_variance(x[:, 1:] - x[:, :1], 2000 * (1 - np.exp(-lags)), BIAS)


def test_additive_noise_adds_its_square_over_twice_the_decay_rate():
    x = run(birth_death(k=2000, d=2), [5], additive={"X": 60})["X"].values
    assert_mean(x, 1000)
    assert_variance(x, 1000 + 60**2 / 4, BIAS)


def test_cells_depend_on_nothing_but_the_seed():
    model = birth_death().with_noise(cn.LogNormalOU("k", cv=0.5, tau=3))
    few = run(model, [1, 4], 3, threads=1)["X"].values
    many = run(model, np.arange(1025) / 128, 300, threads=2)["X"].sel(time=[1, 4]).values
    np.testing.assert_array_equal(few, many[:3])


def test_step_limits_the_step():
    assert run(birth_death(), [1], 1, step=0.001).attrs["steps"] in (999, 1000)


def test_lognormal_noise_agrees_with_the_exact_method():
    model = birth_death(k=300, start=300).with_noise(cn.LogNormalOU("k", cv=0.2, tau=3))
    ours, exact = (run(model, [1, 4], 20_000, method=method)["X"].values for method in ("langevin", "auto"))
    assert_same_mean(ours, exact)
    assert_same_mean((ours - 300) ** 2, (exact - 300) ** 2)


def test_static_noise_and_a_ramp():
    from scipy import stats

    model = birth_death(k=0, d=0).with_noise(
        cn.Series("k", [0, 2], [0, 1000], "linear"), cn.Static("d", stats.uniform(0, 1e-9))
    )
    x = run(model, [1, 2, 3], 20_000)["X"].values
    assert_mean(x, [1250, 2000, 3000])
    assert_variance(x, [250, 1000, 2000], BIAS)


def test_a_narrow_pulse_and_a_switch_are_not_stepped_over():
    model = birth_death("k*exp(-((time - 3)/1e-8)^2)/1e-8 + k*(time > 5)", d=0)
    times = np.array([2, 3, 3 + 1e-8, 5, 7])
    born = 500 * np.sqrt(np.pi) * special.erfc((3 - times) / 1e-8) + 1000 * np.maximum(times - 5, 0)
    x = run(model, times, 10_000)["X"].values
    assert_mean(x, 1000 + born, 1e-4)
    assert_variance(x, born, BIAS)


def test_at_zero_means_and_conserved_totals_are_kept():
    model = cn.Model(["A -> B; a*A", "B -> A; b*B"], {"a": 1, "b": 3}, {"A": 3})
    runs = run(model, TIMES, 20_000)
    assert min(runs["A"].min(), runs["B"].min()) >= 0
    np.testing.assert_allclose(runs["A"] + runs["B"], 3, rtol=1e-12)
    assert_mean(runs["B"].values, 0.75 * (1 - np.exp(-4 * TIMES)), 0.005)
    large = run(model.with_parameters(b=1), [4], initial={"A": 4000})["B"].values
    assert_variance(large, 1000, BIAS)


def test_consumption_at_a_constant_rate_stops_and_saturation_is_no_fault():
    model = cn.Model(["X -> Y; 100", "-> Z; 50 - Z", "Z -> ; Z/100"], initial={"X": 500})
    runs = run(model, [2, 30], 500)
    assert_mean(runs["X"].values[:, 0], 300)
    assert 0 <= runs["X"].min() <= runs["X"][:, 1].max() < 1e-3
    np.testing.assert_allclose(runs["X"] + runs["Y"], 500)
    with pytest.raises(SimulationError, match=r"reaction 2 .* rate is -450 at t = 0 with Z = 500"):
        run(model, [1], 1, initial={"Z": 500})


def test_a_threshold_is_met_at_the_first_passage_time():
    event = cn.Event("X >= 1400", {"hit": "time", "over": "X - 1400", "k": 0})
    model = cn.Model("-> X; k", {"k": 100, "hit": 0, "over": 0}, {"X": 1000}, events=event)
    runs = run(model, [20], 20_000, species=["hit", "over"])
    assert_mean(runs["hit"].values, 4, 0.001)  # an inverse Gaussian
    assert_variance(runs["hit"].values, 0.04, BIAS)
    assert runs["over"].mean() < 0.2


def test_events_set_fractions_and_an_extinct_cell_costs_few_steps():
    events = [cn.Event("X <= 0", {"gone": 1}), cn.Event("time >= 50", {"X": "dose"})]
    model = cn.Model("X -> ; X", {"gone": 0, "dose": 2.5}, {"X": 20}, events=events)
    runs = run(model, [49, 50], 100, species=["X", "gone"])
    assert (runs["X"] == [0, 2.5]).all()
    assert (runs["gone"] == 1).all()
    assert runs.attrs["steps"] < 100 * 20_000
    with pytest.raises(SimulationError, match="sets X to -1 at t = 50; an amount must"):
        run(model.with_parameters(dose=-1), [51], 1)


def test_division_at_a_period_and_at_a_rate():
    periodic = birth_death(k=0, d=0, division=cn.Division(period=1, partition="X"))
    x = run(periodic, [0.999, 1, 2])["X"].values
    assert_mean(x, [1000, 500, 250])
    assert_variance(x, [0, 250, 187.5])
    random = birth_death(k=0, d=0, division=cn.Division(rate="time", partition="X"))
    assert_mean(run(random, TIMES[:4], 20_000)["X"].values, 1000 * np.exp(-(TIMES[:4] ** 2) / 4), 0.001)


def test_an_oscillator_in_large_numbers_follows_the_rate_equations():
    model = cn.Model(["-> X; X", "X -> Y; X*Y/1e12", "Y -> ; Y"], initial={"X": 3e12, "Y": 1e12})
    times = np.linspace(0, 15, 31)
    np.testing.assert_allclose(run(model, times, 1)["X"], run(model, times, 1, method="ode")["X"], rtol=0.01)


@pytest.mark.slow
def test_the_stiff_switch_has_the_linear_noise_spread_when_on():
    on = {"M": 714.3, "CD": 166.5, "E": 1035.8, "CE": 203.8, "R": 19.45, "RP": 2442.5, "RE": 1076.2}
    spread = {"E": 97.57, "CE": 14.92, "R": 4.759, "RP": 113.5, "RE": 101.3}
    runs = run(cn.example("rb-e2f"), [60], 3000, initial=on)
    for name, sd in spread.items():  # the slack is for the linear-noise approximation itself
        assert_mean(runs[name].values, on[name], 0.02)
        assert_variance(runs[name].values, sd**2, 0.03)


def test_the_loops_are_vectorised():
    namespace = {}
    exec(
        LangevinEngine(birth_death("k/(1 + (X/900)^2.5)"), {}).build.source.replace("@entry\n", ""), namespace
    )
    code = numba.cfunc(ENTRY_SIGNATURE, **OPTIONS)(namespace["advance"]).inspect_llvm()
    assert re.search(r"shl <\d+ x i64> .*17", code), "the random numbers are scalar"
    assert re.search(r"fcmp \w+ <\d+ x double>.*1\.0+e\+20", code), "the choice of step is scalar"
    assert re.search(r"fneg <\d+ x double>[^:]*sqrt\.v|sqrt\.v[^:]*fneg <\d+ x double>", code)


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (birth_death(), {"additive": {"Y": 1}}, ModelError, "additive: .*'Y'"),
        (birth_death(), {"additive": {"X": -1}}, CellNoiseError, "strength for X must be at least 0"),
        (birth_death(), {"additive": 3}, CellNoiseError, "must map species"),
        (birth_death(), {"additive": {"X": 1}, "method": "auto"}, CellNoiseError, "use method 'langevin'"),
        (birth_death(), {"step": 0}, CellNoiseError, "step"),
        (birth_death(), {"step": 1e-12}, CellNoiseError, "limit of 1e\\+10 steps"),
        (birth_death(k=1e14, d=1e11), {}, SimulationError, "fastest is reaction 2"),
        (birth_death("k*X"), {}, SimulationError, "X has grown past 1e\\+20"),
        (birth_death(events=cn.Event("X == 5", {"X": 0})), {}, ModelError, "with >= or <="),
        (cn.Model([f"-> X{i}; 1" for i in range(101)]), {}, ModelError, "limit of method 'langevin' is 100"),
    ],
)
def test_refusals(model, options, error, message):
    with pytest.raises(error, match=message):
        run(model, [1], 1, **options)
