import numpy as np
import pytest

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
        (TOGGLE.with_noise(cn.LogNormalOU("ru", cv=1, tau=5)), "own value of ru"),
        (TOGGLE.replace(events=cn.Event("time >= 5", set={"A": 250})), "events"),
        (TOGGLE.replace(division=cn.Division(period=1, partition=["U"])), "age"),
    ],
)
def test_a_steady_start_that_would_be_inconsistent_is_refused(model, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.simulate(model, [0, 1], initial="steady")
