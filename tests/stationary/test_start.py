import numpy as np
import pytest
from scipy import integrate

import cellnoise as cn
from tests.stationary.known_tables import toggle

TOGGLE = cn.example("toggle")


@pytest.mark.parametrize("initial", [toggle, lambda: "steady"])
def test_cells_drawn_from_the_steady_state_stay_in_it(initial):
    runs = cn.simulate(TOGGLE, [0, 1], 40_000, initial=initial(), rng=1)
    for time in (0, 1):
        found = cn.Distribution.from_counts(runs.sel(time=time))
        for formula in ("U", "V^2", "U*V"):
            assert abs(found.mean(formula) - toggle().mean(formula)) < 5.3 * found.stderr(formula)
    few = cn.simulate(TOGGLE, [0, 1], 50, initial=initial(), rng=1, threads=1)
    assert np.array_equal(few["U"], runs["U"][:50])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (TOGGLE.with_noise(cn.Series("ru", [0, 1], [1, 2])), "depends on time"),
        (TOGGLE.replace(events=cn.Event("time >= 5", set={"A": 250})), "events"),
        (TOGGLE.replace(division=cn.Division(period=1, partition=["U"])), "age"),
    ],
)
def test_a_steady_start_that_would_be_inconsistent_is_refused(model, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.simulate(model, [0, 1], initial="steady")


def test_cells_with_extrinsic_noise_start_in_step_with_their_own_environment():
    model = cn.Model(["-> X; k", "X -> ; X"], {"k": 10}, noise=cn.LogNormalOU("k", cv=0.5, tau=3))
    runs = cn.simulate(model, [0, 1], 100_000, species=["X", "k"], initial="steady", rng=1)
    assert runs["time"].values.tolist() == [0, 1]
    covariance = integrate.quad(lambda lag: 100 * (1.25 ** np.exp(-lag / 3) - 1) * np.exp(-lag), 0, 50)[0]
    start = cn.Distribution.from_counts(runs.sel(time=0))
    for formula, exact in {"X": 10, "X*k": 100 + covariance, "X^2": 110 + covariance}.items():
        assert abs(start.mean(formula) - exact) < 5.2 * start.stderr(formula)
    with pytest.raises(cn.CellNoiseError, match="own value of k"):
        cn.simulate(model, [0, 1], initial="steady", method="ode")
