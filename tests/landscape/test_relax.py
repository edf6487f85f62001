"""Relaxation after a sort, against reference values and closed forms."""

import math
from itertools import pairwise

import numpy as np
import pytest
from scipy import optimize, stats

import cellnoise as cn

GATES = list(pairwise([None, 10**1.45, 10**2.25, 10**2.75, None]))
DAYS = [0, 7, 14, 28, 56]
FOUR_DISHES = [
    [1, 0.976, 0.943, 0.851, 0.554],
    [0.297, 0.429, 0.414, 0.338, 0.240],
    [0, 0.094, 0.158, 0.199, 0.205],
    [0, 0.014, 0.056, 0.128, 0.186],
]


@pytest.fixture(scope="module")
def land():
    return cn.Landscape.from_mixture(
        (17, 4), (1.2, 2.5), (0.2, 0.58), 0.02, growth=(0.6237, 0.693), time_unit="day"
    )


def well(mean=2.0, **settings):
    """An Ornstein-Uhlenbeck process that relaxes at the rate 1."""
    return cn.Landscape.from_mixture(1, mean, 0.2, D=0.04, **settings)


def test_the_four_dishes(land):
    sort = land.relax(GATES, DAYS)
    assert sort.fraction == pytest.approx(np.array(FOUR_DISHES), abs=5e-4)
    assert sort.steady_fraction == pytest.approx(0.2027, abs=5e-5)
    assert sort.density @ np.diff(sort.edges) == pytest.approx(1)
    assert land.relax(GATES, [56, 1e9]).fraction == pytest.approx(
        np.array([[row[-1], 0.2027] for row in FOUR_DISHES]), abs=5e-4
    )


def test_the_ensemble_agrees_with_the_equation(land):
    cells = land.relax(GATES, DAYS, method="langevin", rng=1)
    assert cells.stderr.max() < 0.012
    assert (np.abs(cells.fraction - land.relax(GATES, DAYS).fraction) <= 5 * cells.stderr + 1e-12).all()


def test_an_induction_from_far_outside_the_new_well():
    times = np.array([0.1, 1, 1.5, 2, 5])
    sort = well(1).relax((None, None), times, into=well(3.5), threshold=1000)
    assert sort.fraction[0] == pytest.approx(stats.norm.cdf(3, 3.5 - 2.5 * np.exp(-times), 0.2), abs=3e-3)


def test_a_measured_start_and_the_loss_of_purity():
    sample = 10 ** stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000, 1.6, 0.05)

    def below(time):
        spread = np.sqrt(0.04 + (0.0025 - 0.04) * np.exp(-2 * time))
        return stats.norm.cdf(2, 2 - 0.4 * np.exp(-time), spread)

    sort = well().relax({"dim": sample}, [0.5, 1, 3], purity=0.9, intervals=False)
    assert "median" in repr(sort)
    assert sort.fraction[0] == pytest.approx(below(sort.times), abs=1e-3)
    assert sort.purity_time[0] == pytest.approx(optimize.brentq(lambda t: below(t) - 0.9, 0, 5), rel=5e-3)


@pytest.mark.parametrize("dim", [120, 400])
def test_a_measured_start_brings_its_sampling_error(dim):
    sample = np.repeat([50.0, 200.0], [dim, 400 - dim])
    sort = well().relax({"measured": sample, "gated": (None, 100)}, [0, 0.5], threshold=100)
    exact = stats.beta.ppf([0.025, 0.975], dim + 0.5, 400 - dim + 0.5)
    # From 200 resamples, an end has a standard error of 5% of the width, or 15% in a long tail.
    room = np.ptp(exact) * (0.7 if dim == 400 else 0.25)
    assert sort.fraction_limits[:, 0, 0] == pytest.approx(exact, abs=room)
    assert np.ptp(sort.fraction_limits[:, 1], axis=0) == pytest.approx(0)
    assert 0 < np.ptp(sort.fraction_limits[:, 0, 1]) < np.ptp(sort.fraction_limits[:, 0, 0])


def test_purity_that_is_never_had_or_never_lost(land):
    assert land.relax(GATES[1::2], 0, purity=0.75).purity_time.tolist() == [0, math.inf]


def test_growth_that_is_linear_shifts_a_gaussian():
    """The mean obeys m′ = −(m − 2) + 3σ², and the width stays."""
    times = np.array([0.3, 1, 4])
    sort = well().relax((None, None), times, into=well(growth=lambda x: 3 * np.log10(x)), threshold=100)
    assert sort.fraction[0] == pytest.approx(
        stats.norm.cdf(2, 2 + 0.12 * (1 - np.exp(-times)), 0.2), abs=2e-4
    )


def test_rare_switchers_take_over_when_they_should():
    land = cn.Landscape.from_mixture((1, 1), (1, 3), (0.1, 0.1), D=0.1, growth=(0, 0.1))
    half = math.log(0.1 / land.switching_rates().up) / 0.1
    sort = well(1).relax((None, 20), [half / 2, half, 2 * half], into=land, threshold=100)
    assert sort.fraction[0] == pytest.approx([1, 0.5, 0], abs=0.02)


def test_without_growth_D_only_sets_the_pace():
    table = well().sensitivity_to_D([1, 2], (None, 60), [1, 2])
    assert table["fraction"][1, 0, 0] == pytest.approx(float(table["fraction"][0, 0, 1]), abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 1e9}, "among the data"),
        ({"threshold": -1}, "among the data"),
        ({"starts": (1e8, None)}, "next to none"),
        ({"starts": (None, -5)}, "next to none"),
        ({"starts": (50, 20)}, "low end"),
        ({"starts": []}, "from 1 to"),
        ({"starts": np.full(50, 1e40)}, "same scale"),
        ({"times": [-1, 2]}, "from the sort"),
        ({"purity": 90}, "at most"),
        ({"times": 1e12, "method": "langevin"}, "fewer cells"),
        ({"into": well()}, "same unit"),
    ],
)
def test_bad_sorts_are_refused(land, settings, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        land.relax(**settings)
