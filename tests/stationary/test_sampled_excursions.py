"""A sampled steady state includes excursions that are too rare for plain runs."""

import math

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn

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


def scores(dist, exact):
    """The errors of the mean, the SD and the tail, each in its standard errors."""
    return np.array(
        [
            (dist.mean() - exact.mean()) / dist.stderr(),
            (dist.std() - exact.std()) / dist.stderr(of="std"),
            (dist.probability("X > 25") - exact.probability("X > 25")) / dist.stderr("X > 25"),
        ]
    )


def test_a_seldom_visited_state_has_its_weight():
    dist = cn.steady_state(SWITCH, "simulation", rtol=0.015, rng=1)
    assert abs(scores(dist, cn.steady_state(SWITCH))).max() < 5
    assert dist.stderr("X > 25") < 0.1 * dist.probability("X > 25")


@pytest.mark.slow
def test_the_errors_are_honest():
    exact = cn.steady_state(SWITCH)
    found = np.array([scores(cn.steady_state(SWITCH, "simulation", rng=seed), exact) for seed in range(20)])
    assert (abs(stats.chi2.cdf((found**2).sum(axis=0), len(found)) - 0.5) < 0.5 - 1e-6).all()
    assert abs(found.mean(axis=0)).max() < 5 / math.sqrt(len(found))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "sampling"),
    [
        (SWITCH.with_noise(cn.LogNormalOU("v", cv=0.05, tau=3)), None),
        (SWITCH.with_noise(cn.LogNormalOU("v", cv=0.01, tau=math.inf)), None),
        (SWITCH.replace(division=cn.Division("0.002", "X")), "population"),
        (SWITCH.replace(division=cn.Division("0.002/(1 + X/50)", "X")), "population"),
    ],
)
def test_noise_and_division_agree_with_the_solver(model, sampling):
    dist = cn.steady_state(model, "simulation", sampling=sampling, rng=1)
    assert abs(scores(dist, cn.steady_state(model, "direct", sampling=sampling))).max() < 5


@pytest.mark.slow
def test_the_pulses_of_an_excitable_circuit_are_in_its_sd():
    # The master equation gives the rate of reaching K = 550, and plain runs show what follows.
    wait = cn.switching_times(COMPETENCE, {"K": 150, "S": 413}, "K >= 550").time
    after = cn.simulate(COMPETENCE, np.arange(0, 4e5, 500), cells=512, initial={"K": 550, "S": 413}, rng=1)
    added = 500 * float(((after["K"] - 149) ** 2).mean("cell").sum()) / wait
    dist = cn.steady_state(COMPETENCE, "simulation", rng=1)
    assert dist.variance("K") - dist.given("K < 300").variance("K") == pytest.approx(added, rel=0.25)


@pytest.mark.slow
def test_those_that_can_be_neither_weighted_nor_awaited_are_refused():
    model = COMPETENCE.with_noise(cn.LogNormalOU("basal", cv=0.01, tau=math.inf))
    with pytest.raises(cn.ConvergenceError, match=r"rare excursions .* variance of K.* raise max_events"):
        cn.steady_state(model, "simulation", rng=1, max_events=1e8)
