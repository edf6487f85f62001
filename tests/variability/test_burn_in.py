"""Runs that are not stationary, or do not mix, give no figure; slow and oscillating ones do."""

import numpy as np
import pytest
from scipy import stats
from variability.agreement import assert_agrees, exact

import cellnoise as cn

BIRTH_DEATH = cn.example("birth-death")
DEEP_TOGGLE = cn.example("toggle").with_parameters(ru=1000, rv=900)
FEEDBACK = cn.Model(["-> X; 2 + v*X^4/(100^4 + X^4)", "X -> ; X"], {"v": 400})
PROMOTER = cn.Model(
    ["Off -> On; k*Off", "On -> Off; 3*k*On", "-> X; 1 + 20*On", "X -> ; X"], {"k": 1e-9}, {"Off": 1}
)
FORCED_PROMOTER = PROMOTER.replace(reactions=[*PROMOTER.reactions, "-> X; 1 + sin(time)"])
INDUCED = FEEDBACK.with_parameters(v=0).replace(events=cn.Event("time >= 100", {"v": 400}))

HOPELESS = {
    "toggle from the middle": (DEEP_TOGGLE, "U", "do not mix"),
    "toggle from one side": (DEEP_TOGGLE.with_initial(U=1000), "U", "do not mix"),
    "feedback stuck low": (FEEDBACK, "X", "do not mix"),
    "a switch only after an event": (INDUCED, "X", "do not mix"),
    "a switch in only some cells": (
        FEEDBACK.with_noise(cn.Static("v", stats.lognorm(1, scale=100))),
        "X",
        "do not mix",
    ),
    "frozen promoter": (PROMOTER, "X", "one relaxation"),
    "frozen promoter under forcing": (FORCED_PROMOTER, "X", "reaction 1 fires only"),
    "linear growth": (BIRTH_DEATH.with_parameters(kd=0), "X", "keeps growing"),
    "exponential growth": (cn.Model(["X -> 2 X; 2*X", "X -> ; X"], initial={"X": 10}), "X", "stationary"),
    "extinction": (BIRTH_DEATH.with_parameters(ks=0).with_initial(X=100), "X", "not defined"),
    "no variance": (BIRTH_DEATH.with_noise(cn.Static("kd", stats.gamma(2))), "X", "does not exist"),
    "no mean": (BIRTH_DEATH.with_noise(cn.Static("kd", stats.expon())), "X", "not exist"),
}


@pytest.mark.parametrize("max_events", [2e5, pytest.param(None, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", HOPELESS)
def test_no_figure_is_given(case, max_events):
    model, species, message = HOPELESS[case]
    with pytest.raises(cn.ConvergenceError, match=message):
        cn.decompose_noise(model, species, "simulation", rtol=0.1, max_events=max_events, rng=1)


def test_a_slow_promoter_is_waited_for():
    result = cn.decompose_noise(PROMOTER.with_parameters(k=0.01), "X", "simulation", rtol=0.02, rng=1)
    assert_agrees(result, exact(6, 6 + 400 * 3 / 16 / 1.04))


def test_a_damped_oscillator():
    # One molecule goes round a ring, and spends an equal time in each state.
    model = cn.Model([f"S{i} -> S{(i + 1) % 12}; S{i}" for i in range(12)], initial={"S0": 1})
    assert_agrees(cn.decompose_noise(model, "S0", "simulation", rng=1), exact(1 / 12, 11 / 144))


@pytest.mark.slow
@pytest.mark.parametrize(("number", "species", "settled"), [(12, "PX", 3000), (35, "R", 1000)])
def test_oscillators_agree_with_a_late_snapshot(outside_data, number, species, settled):
    model = cn.load(outside_data / f"sbml/biomodels/BIOMD{number:010}.xml")
    result = cn.decompose_noise(model, species, "simulation", rtol=0.03, rng=1)
    times = np.linspace(settled, 2 * settled, 400)
    counts = cn.simulate(model, times, cells=64, rng=2)[species].values
    assert result.mean == pytest.approx(counts.mean(), rel=0.05)
    assert result.total == pytest.approx(counts.std() / counts.mean(), rel=0.05)
