"""Dividing cells, whose outcomes are summed over generations once they are too many to list."""

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn
from cellnoise.stationary.exact import MasterEquation, TooLarge, refinement
from cellnoise.stationary.exact.master import chain_of
from cellnoise.stationary.exact.partition import Partition
from cellnoise.stationary.exact.states import StateSet

GENE = ["-> M; 1", "M -> ; 0.3*M", "-> P; 0.25*M", "P -> ; 0.005*P"]
SWITCH = ["-> X; 12 + 420*X^6/(170^6 + X^6)", "X -> ; X"]


def by_both_ways(monkeypatch, work):
    found = []
    for few in (0, np.inf):
        monkeypatch.setattr(refinement, "_FEW_OUTCOMES", few)
        found.append(work())
    return found


def marginal(solution, name):
    return np.bincount(solution.states[:, solution.species.index(name)], solution.probabilities)


def test_the_partition_is_binomial_in_each_species():
    model = cn.Model(["-> A; 1", "-> B; 1", "-> G; 1"], division=cn.Division(1, ["A", "B"]))
    space = StateSet(3, 10)
    space.add(np.array([[700, 5, 2], [350, 2, 2]]))
    partition = Partition(chain_of(model), space, np.array([3.0, 0]))
    daughters, flux = partition.escapes(np.ones(2))
    chances = stats.binom.pmf(daughters[:, :2], [700, 5], 0.5).prod(axis=1)
    assert len(daughters) == 701 * 6 - 2
    assert (daughters[:, 2] == 2).all()
    assert flux == pytest.approx(3 * chances, rel=1e-11, abs=0)
    assert partition.leaking() == pytest.approx([3 * chances.sum(), 0], rel=1e-13)


@pytest.mark.parametrize(("sampling", "rate"), [("lineage", 0.03), ("population", 0.06)])
def test_a_dividing_gene_has_its_exact_moments(sampling, rate):
    # A factorial moment of order n is lost to division at the rate times 1 - 2⁻ⁿ.
    m = 1 / (0.3 + rate / 2)
    p = 0.25 * m / (0.005 + rate / 2)
    mm = 2 * m / (0.6 + 0.75 * rate)
    mp = (p + 0.25 * (mm + m)) / (0.305 + 0.75 * rate)
    pp = 0.5 * mp / (0.01 + 0.75 * rate)
    solution = MasterEquation(
        cn.Model(GENE, division=cn.Division(0.03, ["M", "P"])), sampling=sampling
    ).solve()
    message, protein = solution.states.T
    found = [message, protein, message * (message - 1), message * protein, protein * (protein - 1)]
    assert found @ solution.probabilities == pytest.approx([m, p, mm, mp, pp], rel=1e-10)
    assert solution.error < 1e-11


def test_a_fork_and_its_origin_each_solve_again_for_other_parameters():
    model = cn.Model(["-> X; k", "X -> ; X"], {"k": 600}, division=cn.Division(1, "X"))
    equation = MasterEquation(model, sampling="lineage")
    states = equation.solve().states
    for solver, k in [(equation.fork(), 590), (equation, 606), (equation.fork(), 3000), (equation, 600)]:
        solution = solver.solve({"k": k})
        assert solution.probabilities @ solution.states[:, 0] == pytest.approx(k / 1.5, rel=1e-11)
    assert solution.states is states


def test_cells_that_divide_in_proportion_to_a_stable_protein():
    # Molecules are made at 1000 for each cell and never lost, so λ·mean = 1000, and λ = mean/1000.
    model = cn.Model(["-> X; 1000"], division=cn.Division("X/1000", "X"))
    solution = MasterEquation(model, sampling="population").solve()
    assert solution.growth_rate == pytest.approx(1, rel=1e-11)
    assert solution.probabilities @ solution.states[:, 0] == pytest.approx(1000, rel=1e-11)


@pytest.mark.parametrize("sampling", ["lineage", "population"])
@pytest.mark.parametrize(
    "model",
    [
        cn.example("t7"),
        cn.example("toggle").replace(division=cn.Division("0.2/(1 + U/10)", ["U", "V"])),
        cn.Model(SWITCH, division=cn.Division("0.01 + X/50000", "X")),
        cn.Model(
            ["G -> A; G", "G -> B; 3*G", "-> X; 5*A + 20*B"], initial={"G": 1}, division=cn.Division(1, "X")
        ),
        cn.Model(["X -> 2 X; 2*X", "X -> ; X^2/10"], initial={"X": 5}, division=cn.Division(0.1, "X")),
    ],
    ids=["resets", "two modes", "deep switch", "two fates", "extinction"],
)
def test_generations_agree_with_the_elimination_of_every_outcome(monkeypatch, model, sampling):
    summed, listed = by_both_ways(monkeypatch, lambda: MasterEquation(model, sampling=sampling).solve())
    for name in model.species:
        gaps = np.polynomial.polynomial.polysub(marginal(summed, name), marginal(listed, name))
        assert np.abs(gaps).sum() < 2e-11
    assert (summed.growth_rate or 0) == pytest.approx(listed.growth_rate or 0, rel=1e-11)
    assert summed.closed_classes == listed.closed_classes


def test_a_very_long_switching_time_keeps_its_digits(monkeypatch):
    model = cn.Model(SWITCH, division=cn.Division(0.01, "X"))
    summed, listed = by_both_ways(monkeypatch, lambda: cn.switching_times(model).times)
    assert max(listed) > 1e30
    assert summed == pytest.approx(listed, rel=1e-10)


def test_a_target_that_only_division_reaches(monkeypatch):
    # From two molecules, a division keeps none with chance 1/4 and one with chance 1/2.
    model = cn.Model(["X -> X; 1"], initial={"X": 2}, division=cn.Division(1, "X"))
    times = by_both_ways(monkeypatch, lambda: cn.switching_times(model, target={"X": 0}).time)
    assert times == pytest.approx([8 / 3, 8 / 3], rel=1e-12)


@pytest.mark.parametrize("target", [0, 2])
def test_a_target_among_the_daughters_of_the_start(monkeypatch, target):
    model = cn.Model(["-> X; 3", "X -> ; 0.4*X"], initial={"X": 6}, division=cn.Division(0.3, "X"))
    x = np.arange(70)
    rates = (
        np.diag(np.full(69, 3.0), 1) + np.diag(0.4 * x[1:], -1) + 0.3 * stats.binom.pmf(x, x[:, None], 0.5)
    )
    generator = (rates - np.diag(rates.sum(axis=1)))[np.ix_(x != target, x != target)]
    expected = np.linalg.solve(-generator, np.ones(69))[5]
    times = by_both_ways(monkeypatch, lambda: cn.switching_times(model, target={"X": target}).time)
    assert times == pytest.approx([expected, expected], rel=1e-10)


@pytest.mark.parametrize("rate", [1e-4, 1e-9, 1e-30])
def test_a_promoter_that_outlasts_many_generations(monkeypatch, rate):
    monkeypatch.setattr(Partition, "edges", None)  # so that it cannot fall back on the list
    reactions = [f"Off -> On; {rate}*Off", f"On -> Off; {3 * rate}*On", "-> X; 50 + 400*On", "X -> ; X"]
    model = cn.Model(reactions, initial={"Off": 1}, division=cn.Division(0.3, "X"))
    monkeypatch.setattr(refinement, "_FEW_OUTCOMES", 0)
    solution = MasterEquation(model, sampling="lineage").solve()
    assert abs(marginal(solution, "On")[1] - 0.25) < solution.error + 1e-14 < 1e-8


def test_too_many_molecules_are_refused():
    with pytest.raises(TooLarge, match="too many molecules"):
        MasterEquation(cn.Model(["-> X; 1e6"], division=cn.Division(1, "X")), sampling="lineage").solve()


@pytest.mark.slow
@pytest.mark.parametrize("sampling", ["lineage", "population"])
def test_a_protein_that_slows_division_agrees_with_simulation(sampling):
    model = cn.Model(GENE, division=cn.Division("0.06/(1 + P/30)", ["M", "P"]))
    exact = cn.steady_state(model, sampling=sampling, method="direct")
    sampled = cn.steady_state(model, sampling=sampling, method="simulation", rtol=0.004, rng=1)
    assert sampled.mean("P") == pytest.approx(exact.mean("P"), rel=0.02)
    assert sampled.std("P") == pytest.approx(exact.std("P"), rel=0.02)
