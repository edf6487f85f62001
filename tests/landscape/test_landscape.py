"""A landscape's wells, rates and waiting times, against reference values and independent calculations."""

import math

import numpy as np
import pytest
from scipy import integrate, linalg, stats

import cellnoise as cn
from cellnoise.estimation.histograms import Histogram
from cellnoise.estimation.mixtures import fit_mixture
from cellnoise.landscape.numerics.passage import exact_rates
from cellnoise.landscape.numerics.terrain import without_growth
from cellnoise.landscape.numerics.wells import find_wells

PAPER = (17 / 21, 4 / 21), (1.2, 2.5), (0.2, 0.58)
GROWTH = (math.log(2) - 0.0693, math.log(2))


def paper(**settings):
    return cn.Landscape.from_mixture(*PAPER, D=0.02, **settings)


def test_the_papers_wells_and_rates():
    land = paper()
    exact, kramers = land.switching_rates(), land.switching_rates(method="kramers")
    assert [*land.minima, *land.barriers] == pytest.approx([1.20102, 2.5, 1.84919], abs=5e-6)
    assert [exact.up, exact.down] == pytest.approx([0.002640, 0.014289], abs=5e-7)
    assert [kramers.up, kramers.down] == pytest.approx([0.003888, 0.016714], abs=5e-7)
    assert "per time unit" in repr(exact)
    assert "per day" in repr(paper(time_unit="days").switching_rates())


def test_the_spectrum_agrees_with_a_fourier_method():
    """In its Schrödinger form the operator is −D ∂² + D (√P)″/√P."""
    y = np.linspace(-1, 7.5, 400, endpoint=False)
    z = (y[:, None] - PAPER[1]) / PAPER[2]
    parts = np.exp(-(z**2) / 2) * PAPER[0] / PAPER[2]
    slope, bend = (
        (parts * f).sum(axis=1) / parts.sum(axis=1) for f in (-z / PAPER[2], (z**2 - 1) / np.square(PAPER[2]))
    )
    kinetic = linalg.circulant(np.fft.ifft((2 * np.pi * np.fft.fftfreq(len(y), y[1] - y[0])) ** 2).real)
    expected = 0.02 * linalg.eigvalsh(kinetic + np.diag(bend / 2 - slope**2 / 4))[1:4]
    assert paper().spectrum() == pytest.approx(expected, rel=1e-6)
    assert paper().spectrum(2) == pytest.approx([0.017049, 0.102008], abs=1e-6)


def test_one_well_has_a_spectrum_and_passage_times_but_no_rate():
    land = cn.Landscape.from_mixture(1, 2, 0.3, D=0.05)
    rates = land.switching_rates()
    assert np.isnan([rates.up, rates.down, *land.waiting_times().cell]).all()
    assert "single well" in repr(rates)
    assert land.spectrum() == pytest.approx(np.arange(1, 4) * 0.05 / 0.09, rel=1e-6)
    assert land.force([1.7, 2.6]) == pytest.approx([0.05 / 0.3, -0.1 / 0.3])
    assert land.potential(2) == pytest.approx(-0.05 * stats.norm.logpdf(0, scale=0.3))
    exact = 0.09 / 0.05 * integrate.quad(lambda z: stats.norm.cdf(z) / stats.norm.pdf(z), 0, 1 / 0.3)[0]
    assert land.waiting_times(between=(100, 1000)).cell[0] == pytest.approx(exact, rel=1e-4)


def test_a_high_barrier_keeps_its_digits():
    land = cn.Landscape.from_mixture((1, 2), (1, 3), (0.1, 0.1), D=0.01)
    rates = land.switching_rates()
    assert rates.up < 1e-20
    assert rates.up / rates.down == pytest.approx(2, rel=1e-4)
    assert rates.spectrum[0] / (rates.up + rates.down) == pytest.approx(1, rel=1e-3)


def test_three_wells():
    parts = (1, 2, 1), (1, 2, 3), (0.15, 0.15, 0.15)
    land = cn.Landscape.from_mixture(*parts, D=0.01)
    rates, normals = land.switching_rates(), stats.norm(*parts[1:])
    whole = integrate.quad(lambda y: normals.cdf(y) @ parts[0] / (normals.pdf(y) @ parts[0]), 1, 3)[0] / 0.01
    assert land.minima == pytest.approx([1, 2, 3], abs=1e-6)
    assert [rates.up, rates.down] == pytest.approx([1 / whole] * 2, rel=1e-4)
    (first, second), (back, _) = rates.kramers[:, 1:]
    chain = np.linalg.solve([[first, -first], [-back, back + second]], [1, 1])[0]
    assert land.switching_rates("kramers").up == pytest.approx(1 / chain)


@pytest.fixture(scope="module")
def observed():
    """A mixture that follows the paper's growing steady state closely."""
    recipe, edges = paper(growth=GROWTH).estimate, np.linspace(0.3, 5, 257)
    data = Histogram(edges, 1e8 * np.diff(np.interp(edges, recipe.y, recipe.below), prepend=0, append=1))
    return lambda components: fit_mixture(data, components)[:3]


def test_growth_is_removed_exactly():
    recipe = paper(growth=GROWTH).estimate
    terrain = without_growth(recipe.y, np.log(recipe.steady), recipe.growth, 0.02)
    assert exact_rates(terrain, find_wells(terrain)).ravel() == pytest.approx([0.002640, 0.014289], abs=5e-7)


def test_ignoring_growth_reverses_the_rates(observed):
    ignored = cn.Landscape.from_mixture(*observed(5), D=0.02).switching_rates()
    assert [ignored.up, ignored.down] == pytest.approx([0.0141, 0.0039], abs=1e-4)


def test_reweighting_keeps_the_components_shapes(observed):
    _, means, sigmas = mixture = observed(2)
    land = cn.Landscape.from_mixture(*mixture, D=0.02, correction="reweight", ratio=17 / 4)
    assert land.density(2.0) == pytest.approx(stats.norm.pdf(2, means, sigmas) @ PAPER[0])
    assert land.spectrum(1)[0] < 0.8 * 0.017049


def test_a_clone_that_hardly_grows_waits_as_one_cell_does():
    waits = paper(growth=1e-9).waiting_times()
    assert waits.clone == pytest.approx([1 / 0.002640, 1 / 0.014289], rel=0.005)
    assert "give it as a number" in repr(paper(growth="equal").waiting_times())


def test_a_clones_waiting_time_agrees_with_branching_cells():
    land, clones, step = cn.Landscape.from_mixture(1, 0, 1, D=1, growth=1, coordinate="linear"), 12_000, 0.01
    rng, y, clone, waited = np.random.default_rng(1), np.zeros(clones), np.arange(clones), np.zeros(clones)
    while len(y):
        moved = y * math.exp(-step) + math.sqrt(1 - math.exp(-2 * step)) * rng.standard_normal(len(y))
        crossed = (1.5 - y) * (1.5 - moved) < step * rng.exponential(size=len(y))  # a Brownian bridge
        waited[np.bincount(clone, minlength=clones) > 0] += step
        going = np.bincount(clone, crossed, clones)[clone] == 0
        copies = going * (1 + (rng.random(len(y)) < math.expm1(step)))
        y, clone = moved.repeat(copies), clone.repeat(copies)
    expected = land.waiting_times(between=(0, 1.5)).clone[0]
    assert waited.mean() - step / 2 == pytest.approx(expected, abs=5 * stats.sem(waited))


def test_growth_may_be_written_for_one_number_at_a_time():
    land = paper(growth=lambda x: GROWTH[0] if x < 10**1.84919 else GROWTH[1])
    assert land.relax(times=0).steady_fraction == pytest.approx(0.2027, abs=5e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights": [1]}, "one weight, one mean"),
        ({"sigmas": [0.2, 0]}, "above 0"),
        ({"means": [16, 316], "sigmas": [5, 100]}, "log10"),
        ({"D": 0}, "D must be above 0"),
        ({"correction": "exact"}, "needs growth"),
        ({"correction": "reweight"}, "ratio"),
        ({"growth": "tracks"}, "no tracks"),
        ({"growth": lambda x: x * np.nan}, "finite"),
        ({"growth": (1, 2), "threshold": 1e9}, "among the data"),
        ({"growth": (1, 2), "means": [1.2, 1.3]}, "no valley"),
    ],
)
def test_bad_mixtures_are_refused(changes, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.Landscape.from_mixture(
            **dict(zip(("weights", "means", "sigmas"), PAPER, strict=True)) | {"D": 0.02} | changes
        )
