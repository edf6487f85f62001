"""Excursions too rare for a usual run are found, and then measured or refused."""

import numpy as np
import pytest

import cellnoise as cn
from cellnoise.kinetics.schedule import schedule_of
from cellnoise.variability.burn_in import find_burn_in
from cellnoise.variability.excursions import rate_and_share
from cellnoise.variability.pairs import Pairs
from cellnoise.variability.reporters import reporters_of

# One cell in 25,000 is on, and those hold 3.7% of the variance.
SWITCH = cn.Model(["-> X; 4 + v*X^4/(34^4 + X^4)", "X -> ; X"], {"v": 67.5})
COMPETENCE = cn.Model(
    [
        "-> K; basal + 7.5*K^2/(5000^2 + K^2)",
        "-> S; 0.0004 + 0.06/(1 + (K/833)^5)",
        *(f"{x} -> ; {x}*(0.0001 + 0.001/(1 + K/25000 + S/20))" for x in "KS"),
    ],
    {"basal": 0.015},
)


def excursions(model, species, seeds):
    pairs = [Pairs(reporters_of(model, species), seed, 1) for seed in seeds]
    found = find_burn_in(pairs[0], schedule_of(model), 1e7)
    return np.mean([rate_and_share(each, found, *found.thresholds) for each in pairs], axis=0)


def test_a_duration_that_would_miss_them_is_refused():
    with pytest.raises(cn.ConvergenceError, match=r"rare excursions .* duration of at least"):
        cn.decompose_noise(SWITCH, "X", duration=2e6, rng=1)


@pytest.mark.slow
@pytest.mark.parametrize("noise", [[], [cn.LogNormalOU("v", cv=0.05, tau=3)]])
def test_their_share_is_the_master_equations(noise):
    model = SWITCH.with_noise(noise)
    exact = cn.steady_state(model, "direct")
    _, share = excursions(model, "X", range(24))
    assert share == pytest.approx(1 - exact.given("X < 25").variance("X") / exact.variance("X"), rel=0.5)


@pytest.mark.slow
def test_their_rate_is_the_master_equations():
    wait = cn.switching_times(COMPETENCE, {"K": 150, "S": 413}, "K >= 550").time
    assert excursions(COMPETENCE, "K", range(16))[0] * wait == pytest.approx(1, rel=0.3)


@pytest.mark.slow
def test_runs_go_on_until_they_are_met():
    result = cn.decompose_noise(SWITCH, "X", rng=1)
    exact = cn.steady_state(SWITCH)
    assert 2 * result.details["duration"] > 3 * cn.switching_times(SWITCH).times[0]
    assert (
        abs(result.squared.total - exact.variance("X") / exact.mean("X") ** 2)
        < 5 * result.squared_stderr.total
    )


@pytest.mark.slow
@pytest.mark.parametrize("analysis", [cn.decompose_noise, cn.autocorrelation])
def test_those_too_dear_to_measure_are_refused(analysis):
    with pytest.raises(cn.ConvergenceError, match=r"rare excursions .* Raise rtol"):
        analysis(COMPETENCE, "K", rng=3)
