"""Bad requests and runs that go wrong end in one message that names the cause."""

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1})
EVERY_LOOP = pytest.mark.parametrize(("method", "cells"), [("auto", 1), ("auto", 100), ("first-reaction", 1)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"times": [0, 2, 1]}, "times must increase, but entry 3 is 1 after 2"),
        ({"times": [-1, 2]}, "the clock starts at 0"),
        ({"times": [0, np.nan]}, "entry 2 is nan"),
        ({"times": []}, "at least one entry"),
        ({"times": "soon"}, "must be an array of numbers"),
        ({"cells": 0}, "cells must be at least 1"),
        ({"cells": 2.5}, "cells must be a whole number"),
        ({"cells": 10**13}, "GB of memory"),
        ({"species": "x"}, "unknown species 'x'; did you mean 'X'"),
        ({"method": "lane"}, "did you mean 'lanes'"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"rng": -1}, "the seed must be at least 0"),
        ({"initial": {"X": 1.5}}, "initial count of X must be a whole number"),
        ({"initial": {"X": [1, -2]}, "cells": 2}, "initial count of X must be at least 0"),
        ({"initial": {"X": [1, 2]}, "cells": 3}, "X needs one count, or 3"),
        ({"initial": {"Y": 1}}, "unknown species 'Y'"),
        ({"step": 0.1}, "takes no"),
        ({"model": "gene"}, "expected a Model"),
        ({"model": BIRTH_DEATH.with_noise(cn.Series("k", [0], [[1], [2]]))}, "has 2 paths"),
        ({"model": BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=1e-15))}, "check that tau"),
    ],
)
def test_a_bad_request(arguments, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.simulate(**{"model": BIRTH_DEATH, "times": [1]} | arguments)


def test_a_value_that_the_noise_source_would_override_is_refused():
    with pytest.raises(cn.ModelError, match="takes its values from its noise source"):
        BIRTH_DEATH.with_noise(cn.Static("k", stats.gamma(2))).with_parameters(k=3)


@EVERY_LOOP
@pytest.mark.parametrize(
    ("law", "value"), [("2.5 - X", "-0.5"), ("1/(3 - X)", "inf"), ("sqrt(2.5 - X)", "nan")]
)
def test_a_bad_propensity_names_the_reaction_and_the_state(method, cells, law, value):
    model = cn.Model(["-> Y; 1", f"-> X; {law}"])
    with pytest.raises(
        cn.SimulationError, match=rf"reaction 2 \(-> X; .*\): the rate is {value} at t = .* X = 3;"
    ):
        cn.simulate(model, [1000], cells, rng=1, method=method)


def test_a_negative_parameter_is_a_bad_propensity_too():
    with pytest.raises(cn.SimulationError, match=r"reaction 1 .* k = -1"):
        cn.simulate(BIRTH_DEATH.with_parameters(k=-1), [1], 9)
    with pytest.raises(cn.SimulationError, match=r"reaction 1 .* k = -"):
        cn.simulate(BIRTH_DEATH.with_noise(cn.Static("k", stats.norm(1, 1))), [1], 1000, rng=1)


@EVERY_LOOP
def test_a_ramp_is_a_fault_only_once_it_is_below_zero(method, cells):
    model = BIRTH_DEATH.with_noise(cn.Series("k", [0, 2], [10, -10]))
    assert cn.simulate(model, [0.999], cells, rng=1, method=method).attrs["events"] > 0
    with pytest.raises(cn.SimulationError, match="reaction 1"):
        cn.simulate(model, [2], cells, rng=1, method=method)


def test_a_total_of_negative_zero_is_no_fault():
    assert cn.simulate(cn.Model(["-> X; -X"]), [1], 9).attrs["events"] == 0


@pytest.mark.parametrize("cells", [1, 100])
@pytest.mark.parametrize("reaction", ["X -> 2 X; X", "2 X -> 3 X; X^2"])
def test_a_runaway_population_is_refused(reaction, cells):
    with pytest.raises(cn.SimulationError, match="X is running away"):
        cn.simulate(cn.Model([reaction], initial={"X": 5}), [100], cells, rng=1)


def test_a_run_that_could_never_finish_is_refused():
    with pytest.raises(cn.SimulationError, match="more than the limit of 1e"):
        cn.simulate(BIRTH_DEATH.with_parameters(k=1e21, d=1e20), [100], 9)


def test_growth_that_levels_off_is_no_runaway():
    logistic = cn.Model(["X -> 2 X; X*max(0, 1 - X/2e7)"], initial={"X": 5})
    assert cn.simulate(logistic, [100], rng=1)["X"].item() == 2e7
