"""The master equation against closed forms and published values."""

import numpy as np
import pytest
from scipy import stats

import cellnoise as cn
from cellnoise.stationary.exact import Chain, ChainSolver, MasterEquation, surveys

TOGGLE = cn.example("toggle")
NORFLOXACIN = {"Ku": 2.22, "Kv": 13.69, "ru": 1306.4, "rv": 35.06, "beta": 5.36, "gamma": 1, "du": 79.84}


def counts(solution, name):
    return solution.states[:, solution.species.index(name)]


def marginal(solution, name):
    return np.bincount(counts(solution, name), solution.probabilities)


def moments(solution, name):
    mean = solution.probabilities @ counts(solution, name)
    return mean, np.sqrt(solution.probabilities @ (counts(solution, name) - mean) ** 2)


def above_and_on(solution):
    lead = counts(solution, "U") - counts(solution, "V")
    return solution.probabilities[lead > 0].sum(), solution.probabilities @ (np.sign(lead) + 1) / 2


def assert_follows(solution, name, law):
    found = marginal(solution, name)
    assert np.abs(found - law.pmf(np.arange(len(found)))).sum() + law.sf(len(found) - 1) < 1e-10


@pytest.mark.parametrize("mean", [1e-6, 0.3, 10, 1e5])
def test_birth_and_death_is_poisson(mean):
    solution = MasterEquation(cn.Model(["-> X; k", "X -> ; X"], {"k": mean})).solve()
    found = marginal(solution, "X")
    assert np.abs(found - stats.poisson(mean).pmf(np.arange(len(found)))).max() < 1e-11
    assert moments(solution, "X") == pytest.approx((mean, mean**0.5), rel=1e-10)
    assert solution.error < 1e-11


def test_geometric_bursts_give_a_negative_binomial():
    bursts = [f"-> {size} X; 5*0.25*0.75^{size}" for size in range(1, 130)]
    assert_follows(MasterEquation(cn.Model([*bursts, "X -> ; X"])).solve(), "X", stats.nbinom(5, 0.25))


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({}, (6.431385, 5.068038, 2.631856, 4.108133, 0.682400, 0.686987)),
        ({"ru": 5, "rv": 5, "beta": 1}, (3.344582, 2.521474, 1.327092, 1.895797, 0.669775, 0.704621)),
    ],
)
def test_the_published_toggles(parameters, expected):
    solution = MasterEquation(TOGGLE).solve(parameters)
    found = (*moments(solution, "U"), *moments(solution, "V"), *above_and_on(solution))
    assert found == pytest.approx(expected, abs=5e-7)


@pytest.mark.parametrize("initial", [{}, {"V": 900}, {"U": 3000, "V": 4000}])
@pytest.mark.parametrize(("size", "weight"), [(100, 0.9007936269), (500, 0.9778638153), (1000, 0.9916384718)])
def test_the_weights_of_a_deep_switch(size, weight, initial):
    model = TOGGLE.with_parameters(ru=size, rv=0.9 * size).with_initial(initial)
    assert above_and_on(MasterEquation(model).solve())[0] == pytest.approx(weight, abs=6e-11)


@pytest.mark.slow
def test_a_symmetric_switch_ten_times_larger_is_split_evenly():
    solution = MasterEquation(TOGGLE).solve({"ru": 10_000, "rv": 10_000})
    assert above_and_on(solution)[0] == pytest.approx(0.5, abs=1e-10)


def test_a_bistable_species_has_the_weights_of_detailed_balance():
    made = "20 + 800*X^4/(400^4 + X^4)"
    found = marginal(MasterEquation(cn.Model([f"-> X; {made}", "X -> ; 0.9*X"])).solve(), "X")
    x = np.arange(2000.0)
    logs = np.append(0, np.cumsum(np.log((20 + 800 * x**4 / (400**4 + x**4)) / (0.9 * (x + 1)))))
    expected = np.exp(logs - logs.max()) / np.exp(logs - logs.max()).sum()
    assert found[:900] == pytest.approx(expected[:900], rel=1e-7, abs=0)


def test_a_mode_that_oscillates_is_found_without_a_stable_point():
    # A latch powers a ring of three repressors, which leave the latch as it would be alone.
    on = "A^8/(45^8 + A^8)"
    ring = [f"-> {made}; 10*(1 - {made})*{on}/(1 + (5*{by})^8)" for made, by in ("XZ", "YX", "ZY")]
    model = cn.Model([f"-> A; 2 + 160*{on}", *ring, *(f"{x} -> ; {x}" for x in "AXYZ")])
    assert sum(point.stable for point in cn.fixed_points(model)) == 1
    a = np.arange(400.0)
    expected = np.append(1, np.cumprod((2 + 160 * a**8 / (45**8 + a**8)) / (a + 1)))
    found = marginal(MasterEquation(model).solve(), "A")
    assert found[45:].sum() == pytest.approx(expected[45:].sum() / expected.sum(), rel=1e-9)


def test_the_exclusive_switch_is_not_sized_by_its_linear_noise():
    # Its one fixed point lies between the modes, where the linear-noise SD is 14 times the mean.
    reactions = []
    for own, other in ("AB", "BA"):
        reactions += [f"-> {own}; 0.2*(1 - R{other})", f"{own} -> ; 0.005*{own}"]
        reactions += [f"{own} + R -> R{own}; 0.1*{own}*R", f"R{own} -> {own} + R; 0.005*R{own}"]
    solution = MasterEquation(cn.Model(reactions, initial={"R": 1}), max_states=30_000).solve()
    assert marginal(solution, "A")[:80] == pytest.approx(marginal(solution, "B")[:80], abs=1e-11)
    assert moments(solution, "A")[0] == pytest.approx(40 * marginal(solution, "RB")[0], rel=1e-10)


def test_the_norfloxacin_series():
    equation = MasterEquation(TOGGLE.with_parameters(NORFLOXACIN, dv0=0.42))
    found = [100 * above_and_on(equation.solve({"A": dose}))[1] for dose in (0, 31.25, 125, 250)]
    assert found == pytest.approx([2.47, 46.98, 66.70, 70.84], abs=0.005)


@pytest.mark.parametrize(
    ("parameters", "expected", "valley", "on"),
    [
        ({}, (15.643151, 7.583222, 0.021888), 2, (0.937, 0.957)),
        ({"mu": 0.013}, (10.396396, 8.500355, 0.127882), 9, (0.496, 0.525)),
        ({"k0": 0.0008, "k1": 0.0065}, (7.144770, 5.796102, 0.127176), 7, (0.440, 0.490)),
    ],
)
def test_t7_along_a_lineage(parameters, expected, valley, on):
    solution = MasterEquation(cn.example("t7"), sampling="lineage").solve(parameters)
    found = marginal(solution, "n")
    assert (*moments(solution, "n"), found[0]) == pytest.approx(expected, abs=5e-7)
    assert (found[valley + 1 :].sum(), found[valley:].sum()) == pytest.approx(on, abs=5e-4)
    assert solution.growth_rate is None


def test_t7_in_a_population():
    solution = MasterEquation(cn.example("t7"), sampling="population").solve()
    assert moments(solution, "n")[0] == pytest.approx(1.48, abs=0.005)
    mean_rate = solution.probabilities @ (0.007 / (1 + counts(solution, "n")))
    assert solution.growth_rate == pytest.approx(mean_rate, rel=1e-10)


def test_a_population_is_the_leading_eigenvector():
    model = cn.Model(["-> X; 3", "X -> ; 0.2*X"], division=cn.Division("1/(1 + 0.3*X)", "X"))
    x = np.arange(90)
    rate = 1 / (1 + 0.3 * x)
    matrix = np.diag(np.full(89, 3.0), 1) + np.diag(0.2 * x[1:], -1) - np.diag(3 + 0.2 * x + rate)
    values, vectors = np.linalg.eig((matrix + 2 * rate[:, None] * stats.binom.pmf(x, x[:, None], 0.5)).T)
    leading = vectors[:, values.real.argmax()].real
    solution = MasterEquation(model, sampling="population").solve()
    assert marginal(solution, "X")[:30] == pytest.approx(leading[:30] / leading.sum(), abs=1e-11)
    assert solution.growth_rate == pytest.approx(values.real.max(), rel=1e-11)


@pytest.mark.parametrize(("sampling", "mean"), [("lineage", 20), ("population", 10)])
def test_division_alone_holds_a_stable_protein(sampling, mean):
    model = cn.Model(["-> X; 10"], division=cn.Division(1, "X"))
    solution = MasterEquation(model, sampling=sampling).solve()
    assert moments(solution, "X")[0] == pytest.approx(mean, rel=1e-9)


def test_a_very_slow_promoter_is_not_left_out():
    reactions = ["Off -> On; 1e-30*Off", "On -> Off; 3e-30*On", "On -> On + X; 900*On", "X -> ; X"]
    found = marginal(MasterEquation(cn.Model(reactions, initial={"Off": 1})).solve(), "X")
    assert found[0] == pytest.approx(0.75, abs=1e-10)
    assert found[800:1000] == pytest.approx(0.25 * stats.poisson(900).pmf(np.arange(800, 1000)), abs=1e-11)


def test_a_chain_of_three_species_is_solved_by_iteration():
    reactions = ["-> A; 12", "A -> B; A", "B -> C; 0.8*B", "C -> ; 1.2*C"]
    solution = MasterEquation(cn.Model(reactions)).solve()
    assert solution.solver == "krylov"
    assert solution.probabilities.min() >= 0
    for name, mean in zip("ABC", (12, 15, 10), strict=True):
        assert_follows(solution, name, stats.poisson(mean))


def test_nearby_parameters_reuse_the_states_and_far_ones_find_a_new_mode():
    equation = MasterEquation(TOGGLE.with_parameters(ru=100, rv=1))
    assert equation.solve().states is equation.solve({"ru": 99.5}).states
    assert above_and_on(equation.solve({"rv": 90}))[0] == pytest.approx(0.9007936269, abs=6e-11)
    assert_follows(equation.solve({"rv": 0}), "U", stats.poisson(100))


def test_a_chain_may_have_long_jumps_and_negative_coordinates():
    def rates(states):
        return np.column_stack([np.full(len(states), 7.0), states[:, 0] / 10 + 5])

    solution = ChainSolver().solve(Chain(np.array([[10], [-10]]), rates, np.array([[0]])))
    expected = stats.poisson(7).pmf(solution.states[:, 0] // 10 + 5)
    assert solution.probabilities == pytest.approx(expected, abs=1e-11)


def test_following_keeps_the_modes_until_a_survey_brings_others():
    one_mode = TOGGLE.with_parameters(ru=100, rv=1)
    equation, switch = MasterEquation(one_mode), one_mode.with_parameters(rv=90)
    equation.solve()
    assert_follows(equation.follow(one_mode.with_parameters(ru=130, rv=0)), "U", stats.poisson(130))
    solution = equation.follow(switch, *surveys([switch]))
    assert above_and_on(solution)[0] == pytest.approx(0.9007936269, abs=6e-11)


def test_expected_solves_and_kept_states_agree_with_fresh_ones():
    equation = MasterEquation(TOGGLE)
    settings = [{"ru": ru, "rv": rv} for ru, rv in [(20, 1), (20.1, 1), (12, 9), (2, 9), (1, 1), (25, 20)]]
    equation.expect(settings)
    for parameters in settings:
        found, fresh = equation.solve(parameters), MasterEquation(TOGGLE).solve(parameters)
        assert (
            np.abs(np.polynomial.polynomial.polysub(marginal(found, "U"), marginal(fresh, "U"))).sum() < 4e-11
        )


def test_a_small_set_is_kept_when_a_mode_moves_within_it():
    equation = MasterEquation(cn.Model(["-> X; k", "X -> ; X"], {"k": 30}))
    first, moved = equation.solve(), equation.solve({"k": 3})
    assert moved.states is first.states
    assert_follows(moved, "X", stats.poisson(3))


def test_a_fork_grows_without_disturbing_its_origin():
    equation = MasterEquation(cn.Model(["-> X; k", "X -> ; X"], {"k": 30}))
    first = equation.solve()
    assert_follows(equation.fork().solve({"k": 45}), "X", stats.poisson(45))
    assert equation.solve().states is first.states
    assert_follows(equation.solve(), "X", stats.poisson(30))


def test_states_are_not_reused_across_conserved_totals():
    equation = MasterEquation(cn.Model(["Off -> On; Off", "On -> Off; 3*On"], {"n": 2}, {"Off": "n"}))
    for copies in (2, 3, 1):
        assert_follows(equation.solve({"n": copies}), "On", stats.binom(copies, 0.25))
