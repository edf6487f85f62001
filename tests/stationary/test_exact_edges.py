"""Closed classes, endless growth, refusals, and the elimination itself."""

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn
from cellnoise.runtime import progress
from cellnoise.stationary.exact import Chain, MasterEquation, TooLarge, Unsupported
from cellnoise.stationary.exact.elimination import Elimination
from cellnoise.stationary.exact.graph import Graph
from cellnoise.stationary.exact.states import StateSet

BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; X"], {"k": 5})


def solved(reactions, **initial):
    return MasterEquation(cn.Model(reactions, initial=initial)).solve()


def marginal(solution, name):
    return np.bincount(solution.states[:, solution.species.index(name)], solution.probabilities)


@pytest.mark.parametrize("start", [0, 1, 200])
def test_extinction_wins_however_long_it_takes(start):
    solution = solved(["X -> 2 X; 2*X", "X -> ; X + X^2/200"], X=start)
    assert (marginal(solution, "X")[0], solution.absorbed) == (1, 1)


def test_an_extinction_that_cannot_be_reached_is_ignored():
    found = marginal(solved(["X -> 2 X; 30*X", "2 X -> X; X*(X - 1)"], X=1), "X")
    assert found[1:] == pytest.approx(stats.poisson(30).pmf(np.arange(1, len(found))), abs=1e-11)


def test_absorbing_states_are_weighted_from_the_initial_state():
    solution = solved(["A -> B; 3*A", "A -> C; A"], A=40)
    assert marginal(solution, "B") == pytest.approx(stats.binom(40, 0.75).pmf(np.arange(41)), abs=1e-11)
    assert solution.absorbed == pytest.approx(1)
    assert solution.closed_classes > 30


def test_neutral_drift_fixes_in_proportion():
    solution = solved(["A + B -> 2 A; A*B", "A + B -> 2 B; A*B"], A=30, B=70)
    assert marginal(solution, "A")[[0, 100]] == pytest.approx([0.7, 0.3], abs=1e-11)


def test_each_fate_keeps_its_own_distribution():
    found = marginal(solved(["G -> A; G", "G -> B; 3*G", "-> X; 5*A + 60*B", "X -> ; X"], G=1), "X")
    x = np.arange(len(found))
    assert found == pytest.approx(0.25 * stats.poisson(5).pmf(x) + 0.75 * stats.poisson(60).pmf(x), abs=1e-10)


def test_an_initial_state_far_away_costs_nothing():
    solution = solved(["-> X; 5", "2 X -> X; X*(X - 1)"], X=10**9)
    assert len(solution.states) < 1000
    found = marginal(solution, "X")
    assert found[2] / found[1] == pytest.approx(5 / 2)


def test_parity_is_kept():
    found = marginal(solved(["-> 2 X; 10", "2 X -> ; (X - 1)/2"], X=7), "X")
    assert not found[::2].any()
    assert found[1::2] == pytest.approx(stats.poisson(10).pmf(np.arange(len(found) // 2)), abs=1e-11)


def test_a_model_in_which_nothing_happens():
    assert solved(["X -> X; 1"], X=3).states.tolist() == [[3]]


@pytest.mark.parametrize(
    "reactions",
    [["-> X; 1"], ["-> X; 2", "X -> ; 1"], ["X -> 2 X; 2*X", "X -> ; X"], ["-> X; 1", "X -> ; 1"]],
)
def test_endless_growth_is_named(reactions):
    with pytest.raises(cn.ModelError, match="no stationary distribution: X"):
        solved(reactions, X=1)


def test_prey_that_outlive_their_predators_grow_without_end():
    with pytest.raises(cn.ModelError, match="X grows without end once no Y is left"):
        solved(["X -> 2 X; 10*X", "X + Y -> 2 Y; 0.01*X*Y", "Y -> ; 10*Y"], X=1000, Y=1000)


def test_a_stable_state_that_cells_escape_for_ever_is_no_steady_state():
    with pytest.raises(cn.ModelError, match="X grows without end"):
        solved(["-> X; 5", "X -> ; X", "2 X -> 3 X; 0.005*X*(X - 1)"])


def test_growth_that_no_cell_can_reach_is_fine():
    found = marginal(solved(["-> X; (8 - X)^2", "X -> ; X"]), "X")
    assert found[8:] / found[7] == pytest.approx([1 / 8])
    dimers = marginal(solved(["-> D; 1e-7*(20000 - 2*D)*(19999 - 2*D)", "D -> ; D"]), "D")
    assert dimers[1] / dimers[0] == pytest.approx(39.998)


def test_a_wide_mode_is_refused_before_its_states_are_added():
    chain = cn.Model(["-> A; 12", "A -> B; A", "B -> C; 0.8*B", "C -> ; 1.2*C"])
    with pytest.raises(TooLarge, match="needs about"):
        MasterEquation(chain, max_wide_states=20_000).solve()


def test_a_limit_cycle_keeps_its_balance_of_fluxes():
    solution = solved(["-> X; 12", "2 X + Y -> 3 X; X*(X - 1)*Y/144", "X -> Y; 3*X", "X -> ; X"])
    x, y = solution.states.T
    assert [x, x * (x - 1) * y / 144] @ solution.probabilities == pytest.approx([12, 36], rel=1e-9)


def test_a_negative_rate_names_its_reaction():
    with pytest.raises(cn.ModelError, match=r"reaction 1 \(-> X; 7.5 - X\) is -0.5 at X=8"):
        solved(["-> X; 7.5 - X", "X -> ; X"])


def test_a_rate_that_is_negative_only_out_of_reach_is_fine():
    found = marginal(solved(["-> X; 8 - X", "X -> ; X"]), "X")
    assert found == pytest.approx(stats.binom(8, 0.5).pmf(np.arange(9)))


def test_what_is_out_of_reach_is_refused():
    with pytest.raises(TooLarge, match="needs about"):
        MasterEquation(cn.example("rb-e2f")).solve()
    with pytest.raises(TooLarge, match="needs about"):
        solved([line for at in range(30) for line in (f"-> X{at}; 0.4", f"X{at} -> ; X{at}")])
    with pytest.raises(TooLarge, match="limit of 100 states"):
        MasterEquation(cn.example("toggle"), max_states=100).solve()
    with pytest.raises(TooLarge, match="X=0"):
        solved(["X -> 2 X; 2*X", "X -> ; X + X^2/10000"], X=100)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=1)), "noise on k"),
        (BIRTH_DEATH.replace(events=cn.Event("X > 3", {"X": 0})), "events"),
        (BIRTH_DEATH.replace(reactions=["-> X; k*time"]), "time"),
        (BIRTH_DEATH.replace(division=cn.Division(period=1, partition="X")), "fixed period"),
        (BIRTH_DEATH.replace(division=cn.Division(1, reset={"k": 1})), "resets a parameter"),
    ],
)
def test_changing_conditions_are_refused(model, named):
    with pytest.raises(Unsupported, match=named):
        MasterEquation(model, sampling="lineage")


def test_division_needs_a_choice_of_sampling():
    with pytest.raises(cn.ModelError, match="lineage"):
        MasterEquation(cn.example("t7"))


def test_an_interrupted_solution_can_be_taken_up_again():
    def interrupt(stage, fraction):
        raise KeyboardInterrupt

    equation = MasterEquation(BIRTH_DEATH)
    with progress.listening(interrupt), pytest.raises(KeyboardInterrupt):
        equation.solve()
    assert marginal(equation.solve(), "X")[0] == pytest.approx(np.exp(-5))


@pytest.mark.parametrize("seed", range(6))
def test_the_elimination_agrees_with_a_dense_solve(seed):
    rng = np.random.default_rng(seed)
    dimensions = 1 + seed % 3
    jumps = np.vstack([np.eye(dimensions, dtype=int), rng.integers(-4, 5, (3, dimensions))])
    space = StateSet(dimensions, 10_000)
    space.add(rng.integers(0, round(500 ** (1 / dimensions)), (1200, dimensions)))
    graph = Graph(Chain(jumps, lambda states: rng.random((len(states), len(jumps))), space.states[:1]), space)
    rates = np.zeros((graph.size, graph.size + 1))
    np.add.at(rates, (graph.tails, graph.heads), graph.rates)
    generator = rates[:, :-1] - np.diag(graph.outflow)
    expected = np.linalg.solve(-generator[2:, 2:].T, generator[:2, 2:].T).T
    times = Elimination(graph, np.arange(2)).occupations(graph)
    assert times[:, 2:] == pytest.approx(expected, abs=1e-12)


def test_a_mode_whose_bulk_is_too_large_is_given_up_early():
    bursty = cn.Model(["-> M; 0.3", "M -> ; M", "M -> M + P; 20*M", "P -> ; P"])
    assert MasterEquation(bursty).solve().error < 1e-10
    with pytest.raises(TooLarge, match="needs about"):
        MasterEquation(bursty, max_wide_states=50).solve()
