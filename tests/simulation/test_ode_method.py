"""`simulate(method="ode")` against closed forms."""

import numpy as np
import pytest
from exact import assert_mean, assert_variance
from scipy import stats

import cellnoise as cn
from cellnoise.runtime.errors import CellNoiseError, ModelError, SimulationError
from cellnoise.simulation import ode
from cellnoise.simulation.request import Request

TIMES = np.array([0, 0.5, 2, 6])
MODEL = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1}, rules={"flux": "d*X + time"})


def run(model, cells=1, times=TIMES, **options):
    return cn.simulate(model, times, cells, method="ode", rng=1, **options)


def relaxed(start, level=10, d=1):
    return level + (np.reshape(start, (-1, 1)) - level) * np.exp(-d * TIMES)


@pytest.mark.parametrize("start", [0.25, [0.5, 30, 0.5], [0, 1.5, 2.5, 3.5, 4.5]])
def test_fractional_starts_rules_and_parameters(start):
    runs = run(MODEL, np.size(start), initial={"X": start}, species=["X", "flux", "k"])
    np.testing.assert_allclose(runs["X"], relaxed(start), rtol=1e-7)
    np.testing.assert_allclose(runs["flux"], relaxed(start) + TIMES, rtol=1e-7)
    assert (runs["k"] == 10).all()


def test_identical_cells_are_solved_once(monkeypatch):
    calls, integrate = [], ode.integrate
    monkeypatch.setattr(ode, "integrate", lambda *a, **k: calls.append(1) or integrate(*a, **k))
    np.testing.assert_allclose(run(MODEL, 1000)["X"], relaxed(np.zeros(1000)), rtol=1e-7)
    assert len(calls) == 1


def test_each_cell_has_its_own_static_value_and_series():
    levels = np.arange(1.0, 7.0)[:, None]
    model = MODEL.with_noise(
        cn.Static("d", stats.uniform(1, 2)), cn.Series("k", [0, 9], levels * [1, 1], "step")
    )
    runs = run(model, 6, species=["X", "d"])
    d = runs["d"].values
    assert len(np.unique(d)) == 6
    np.testing.assert_allclose(runs["X"], relaxed(0, levels / d, d), rtol=1e-7)


def test_lognormal_noise_gives_the_filtered_variance():
    model = MODEL.with_noise(cn.LogNormalOU("k", cv=0.3, tau=2))
    x = run(model, 6000, [8], initial={"X": 10})["X"].values
    orders = np.arange(1, 12)
    terms = np.cumprod(np.log(1.09) / orders) / (1 + orders / 2)
    assert_mean(x, 10)
    assert_variance(x, 100 * terms.sum())


@pytest.mark.parametrize("d", [1, 1e6])
def test_a_cell_is_the_same_alone_and_among_others_however_stiff(d):
    model = MODEL.with_parameters(d=d).with_noise(cn.LogNormalOU("k", cv=1, tau=50))
    alone, among = (run(model, cells, species=["X", "k"]).isel(cell=0) for cells in (1, 5))
    np.testing.assert_allclose(among["X"], alone["X"], rtol=1e-6, atol=1e-20)
    np.testing.assert_array_equal(among["k"], alone["k"])


@pytest.mark.parametrize("cells", [1, 5])
def test_an_output_at_a_division_shows_the_daughter(cells):
    model = MODEL.replace(division=cn.Division(period=0.1, partition="X")).with_parameters(k=0, d=0)
    start = 8.0 + np.arange(cells)
    x = run(model, cells, [0, 0.1, 0.25, 0.3], initial={"X": start})["X"]
    np.testing.assert_allclose(x, start[:, None] / [1, 2, 4, 8])


def test_an_event_sets_the_level_of_a_fluctuating_parameter():
    noise = cn.LogNormalOU("k", cv=1, tau=np.inf)
    runs = run(MODEL.replace(events=cn.Event("time >= 1", {"k": 30}), noise=noise), 3, species="k")
    np.testing.assert_allclose(runs["k"][:, -1], 3 * runs["k"][:, 0])
    assert len(np.unique(runs["k"][:, 0])) == 3


@pytest.mark.parametrize("cells", [1, 5])
def test_events_at_outputs_and_divisions_fall_as_in_the_exact_methods(cells):
    events = [cn.Event("time >= 2", {"X": 1000}), cn.Event("time > 2", {"X": 0})]
    model = cn.Model("-> X; 0", events=events, division=cn.Division(period=2, partition="X"))
    runs = run(model, cells, [2, 3], initial={"X": np.arange(cells)})
    assert runs["X"].values.tolist() == [[1000, 0]] * cells


@pytest.mark.parametrize(
    "change",
    [
        {"events": [cn.Event("time % 2 >= 1", {"k": 0}), cn.Event("time % 2 < 1", {"k": 20})]},
        {"events": cn.Event("X > 4", {"X": "X/2", "n": "n + 1"})},
        {"events": cn.Event("X > 4 && X < 4.0001", {"n": "time"})},
        {"events": [cn.Event("time > n", {"X": 0, "n": "n + d"}), cn.Event("X <= 0 && n > 2", {"k": 5})]},
        {"reactions": ["-> X; k*(time > 2) + d*1e4*exp(-((time - 1)/1e-3)^2)", "X -> ; d*X*(2 + sin(time))"]},
        {"division": cn.Division(period=0.7, partition="X", reset={"n": "n + X"})},
        {"noise": cn.Series("d", [1, 2, 2, 5], [1, 3, 0, 1]), "events": cn.Event("d > 2", {"X": 0})},
    ],
)
def test_cells_stepped_side_by_side_agree_with_a_cell_alone(change, monkeypatch):
    noise = cn.LogNormalOU("d", cv=0.5, tau=20)
    model = MODEL.replace(**{"parameters": {"k": 10, "d": 1, "n": 0}, "noise": noise, **change})
    alone = run(model, species=["X", "n", "d"])
    monkeypatch.delattr(ode, "integrate")
    among = run(model, 4, species=["X", "n", "d"], initial={"X": [0, 1, 2, 3]})
    for name in alone:
        np.testing.assert_allclose(among[name][0], alone[name][0], rtol=1e-6)


def test_a_part_of_an_ensemble_has_the_same_cells():
    model = MODEL.replace(noise=cn.LogNormalOU("k", cv=1, tau=5), events=cn.Event("X > 6", {"X": 3}))
    whole, part = np.empty((6, len(TIMES))), np.empty((1, len(TIMES)))
    ode.run_ode(Request(model, TIMES, 6, {}, 1, 1, {"X": whole}))
    ode.run_ode(Request(model, TIMES, 1, {}, 1, 1, {"X": part}, 5))
    np.testing.assert_array_equal(part, whole[5:])


def test_refusals():
    with pytest.raises(CellNoiseError, match="initial count of X"):
        run(MODEL, initial={"X": -0.25})
    with pytest.raises(ModelError, match="k is worked out from X"):
        run(MODEL.replace(parameters={"k": "2*X", "d": 1}), initial={"X": 0.5})
    with pytest.raises(SimulationError, match="X has grown past"):
        run(MODEL.with_parameters(d=-20), 5, initial={"X": np.arange(5)})


def test_the_output_at_time_zero_is_the_initial_state_itself():
    assert cn.simulate(cn.Model("-> X; 1 + time"), [0, 1], method="ode")["X"].values[0, 0] == 0


def test_rates_that_overflow_the_solver_give_a_message():
    with pytest.raises(cn.SimulationError):
        cn.simulate(cn.example("gene").with_parameters(v0=1e308, d0=2), [1], method="ode")
