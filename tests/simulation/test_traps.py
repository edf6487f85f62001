"""Models that popular simulators get silently wrong, each against its exact answer."""

import numpy as np
import pytest
from exact import assert_follows, assert_mean, assert_variance
from scipy import integrate, linalg, stats

import cellnoise as cn

EXACT = pytest.mark.parametrize(
    ("method", "cells"), [("lanes", 50_000), ("sparse", 20_000), ("first-reaction", 100)]
)

REVERSIBLE = """<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
<model substanceUnits="item">
  <listOfCompartments><compartment id="c" size="1" constant="true"/></listOfCompartments>
  <listOfSpecies>
    <species id="A" compartment="c" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"/>
    <species id="B" compartment="c" hasOnlySubstanceUnits="true" boundaryCondition="false" constant="false"
      initialAmount="0"/>
  </listOfSpecies>
  <listOfParameters><parameter id="total" value="40" constant="true"/></listOfParameters>
  <listOfInitialAssignments><initialAssignment symbol="A"><math xmlns="http://www.w3.org/1998/Math/MathML">
    <ci>total</ci>
  </math></initialAssignment></listOfInitialAssignments>
  <listOfReactions><reaction id="flip" reversible="true">
    <listOfReactants><speciesReference species="A" stoichiometry="1" constant="true"/></listOfReactants>
    <listOfProducts><speciesReference species="B" stoichiometry="1" constant="true"/></listOfProducts>
    <kineticLaw><math xmlns="http://www.w3.org/1998/Math/MathML">
      <apply><minus/><ci>A</ci><apply><times/><cn>3</cn><ci>B</ci></apply></apply>
    </math></kineticLaw>
  </reaction></listOfReactions>
</model></sbml>"""


@EXACT
@pytest.mark.parametrize(
    ("law", "times", "integral"),
    [
        ("10*(1 + sin(time))", [1, 5], lambda t: 10 * (t + 1 - np.cos(t))),
        ("10*(time >= 3)", [3.1, 4], lambda t: 10 * (t - 3)),
        ("1e6*exp(-((time - 370)/1e-6)^2)*8", [1000], lambda t: 8 * np.sqrt(np.pi)),
        ("piecewise(1e7, 370 < time < 370.000001, 0)", [1000], lambda t: 10),
        ("4*(time % 2 < 0.5)", [0.25, 5.3], lambda t: 1 if t < 1 else 6),
    ],
    ids=["sine", "step", "gaussian pulse", "square pulse", "square wave"],
)
def test_births_at_a_rate_in_time(method, cells, law, times, integral):
    runs = cn.simulate(cn.Model([f"-> X; {law}"]), times, cells, rng=1, method=method)
    for time in times:
        assert_follows(runs["X"].sel(time=time), stats.poisson(integral(time)))


def test_nothing_is_born_before_the_switch():
    assert not cn.simulate(cn.Model(["-> X; 10*(time >= 3)"]), [2.99, 3], 10_000)["X"].any()


@EXACT
def test_a_pulse_that_acts_on_molecules_already_there(method, cells):
    model = cn.Model(["X -> ; X*5e5*exp(-((time - 370)/1e-6)^2)"], initial={"X": 12})
    runs = cn.simulate(model, [1000], cells, rng=2, method=method)
    assert_follows(runs["X"], stats.binom(12, np.exp(-0.5 * np.sqrt(np.pi))))


@EXACT
def test_time_and_state_mixed_inside_one_function(method, cells):
    runs = cn.simulate(cn.Model(["X -> ; exp(-X*time)"], initial={"X": 1}), [3], cells, rng=3, method=method)
    assert_mean(runs["X"], np.exp(np.expm1(-3)))


def test_extrinsic_noise_in_a_rate_that_depends_on_time():
    model = cn.Model(["-> X; k*(1 + sin(time))"], {"k": 10}, noise=cn.LogNormalOU("k", cv=1, tau=2))
    runs, mean = cn.simulate(model, [4], 100_000, rng=4), 10 * (5 - np.cos(4))

    def covariance(s, t):
        return 100 * (1 + np.sin(s)) * (1 + np.sin(t)) * (2 ** np.exp((s - t) / 2) - 1)

    assert_mean(runs["X"], mean)
    assert_variance(runs["X"], mean + 2 * integrate.dblquad(covariance, 0, 4, 0, lambda t: t)[0], slack=0.005)


@EXACT
def test_one_reversible_sbml_reaction_has_binomial_variance(method, cells, tmp_path):
    (tmp_path / "flip.xml").write_text(REVERSIBLE)
    runs = cn.simulate(cn.load(tmp_path / "flip.xml"), [0, 1], cells, rng=5, method=method)
    assert_follows(runs["B"][:, 1], stats.binom(40, -np.expm1(-4) / 4))


def test_an_initial_assignment_is_applied_once_only(tmp_path):
    (tmp_path / "flip.xml").write_text(REVERSIBLE)
    model = cn.load(tmp_path / "flip.xml").replace(events=cn.Event("time >= 1", {"total": 7}))
    runs = cn.simulate(model.with_parameters(total=20), [0, 0.5, 5], 20_000, rng=6)
    assert (runs["A"][:, 0] == 20).all()
    assert (runs["A"] + runs["B"] == 20).all()
    assert_follows(runs["A"][:, 2], stats.binom(20, 0.75))


@EXACT
def test_consumption_at_a_constant_rate_stops_at_zero(method, cells):
    runs = cn.simulate(cn.Model(["X -> ; 2"], initial={"X": 5}), [2, 100], cells, rng=7, method=method)
    assert_mean(runs["X"][:, 0], sum((5 - lost) * stats.poisson.pmf(lost, 4) for lost in range(5)))
    assert runs["X"].min() == runs["X"][:, 1].max() == 0


@EXACT
def test_dimerisation_written_with_a_square_leaves_the_odd_molecule(method, cells):
    model = cn.Model(["2 X -> Y; 0.1*X^2"], initial={"X": 5})
    runs = cn.simulate(model, [1, 1000], cells, rng=8, method=method)
    chances = linalg.expm(np.array([[-2.5, 2.5, 0], [0, -0.9, 0.9], [0, 0, 0]]))[0]
    assert_mean(runs["X"][:, 0], chances @ [5, 3, 1])
    assert (runs["X"][:, 1] == 1).all()


@EXACT
def test_a_single_molecule_has_an_exponential_lifetime(method, cells):
    times = np.array([0.5, 2, 4])
    runs = cn.simulate(cn.Model(["X -> ; 0.5*X"], initial={"X": 1}), times, cells, rng=9, method=method)
    assert_mean(runs["X"], np.exp(-0.5 * times))


@EXACT
def test_a_rate_follows_a_species_that_is_not_a_reactant(method, cells):
    runs = cn.simulate(cn.Model(["-> E; 1", "-> X; 2*E"]), [3], cells, rng=10, method=method)
    assert_mean(runs["X"], 9)
    assert_variance(runs["X"], 9 + 4 * 27 / 3)


@EXACT
def test_a_burst_makes_several_molecules_at_once(method, cells):
    runs = cn.simulate(cn.Model(["-> 7 X; 1", "X -> ; X"]), [2], cells, rng=11, method=method)
    assert_mean(runs["X"], 7 * -np.expm1(-2))
    assert_variance(runs["X"], 7 * -np.expm1(-2) + 21 * -np.expm1(-4))


def test_a_cell_with_rates_in_time_depends_on_its_seed_and_number_alone():
    model = cn.Model(
        ["-> X; k*(1 + sin(3*time))", "X -> ; X*(1 + 50*exp(-((time - 4)/0.01)^2))", "-> Y; exp(-X*time/50)"],
        {"k": 10},
        noise=cn.LogNormalOU("k", cv=0.5, tau=5),
        events=[cn.Event("time > 2 && X > 12", {"X": 0}), cn.Event("cos(time) < 0", {"k": "2*k"})],
        division=cn.Division(period=1.25, partition=["X", "Y"]),
    )
    whole = cn.simulate(model, np.arange(33) / 4, 1000, rng=1, threads=1)
    for cells, threads in ((1, 1), (2, 1), (11, 1), (1000, 3)):
        assert cn.simulate(model, whole.time, cells, rng=1, threads=threads).equals(
            whole.isel(cell=slice(cells))
        )
    for times in ([8], np.arange(1025) / 128):
        shared = np.intersect1d(times, whole.time)
        assert cn.simulate(model, times, 1000, rng=1).sel(time=shared).equals(whole.sel(time=shared))
