import math

import pytest
from hypothesis import given, settings, strategies as st
from scipy import stats

import cellnoise as cn

BIRTH_DEATH, T7 = cn.example("birth-death"), cn.example("t7")

# Every network is this one with some rates at 0, so that all of them share one compiled simulator.
OPTIONAL = [
    "-> 3 A; {}",
    "A -> B; {}*A",
    "B -> B + C; {}*B",
    "A + B -> C; {}*A*B/4",
    "C -> A + B; {}*C/4",
    "2 A -> B; {}*A*(A - 1)/4",
    "-> A; 4*{}/(1 + B*B)",
    "-> B; 4*{}/(1 + A*A)",
    "-> C; 2*{}*C*C/(4 + C*C)",
    "B -> ; {}*C",
]
NETWORK = cn.Model(
    [line for name in "ABC" for line in (f"-> {name}; 0.5", f"{name} -> ; {name}")]
    + [line.format(f"k{number}") for number, line in enumerate(OPTIONAL)],
    {f"k{number}": 1 for number in range(len(OPTIONAL))},
)


@settings(max_examples=12)
@given(
    st.dictionaries(st.sampled_from(list(NETWORK.parameters)), st.floats(0.1, 1.5), min_size=2, max_size=6)
)
def test_solver_and_simulator_agree_on_random_networks(rates):
    model = NETWORK.with_parameters(dict.fromkeys(NETWORK.parameters, 0) | rates)
    solved, runs = cn.steady_state(model, "direct", tolerance=1e-8), cn.simulate(model, [40], 20_000, rng=1)
    cells = cn.Distribution.from_counts({name: runs[name].values[:, 0] for name in "ABC"})
    for formula in ("A", "B", "C", "A*B", "B*C", "A*A", "C == 0", "A > B"):
        assert abs(cells.mean(formula) - solved.mean(formula)) < 5.7 * solved.std(formula) / math.sqrt(20_000)


def test_small_models_are_solved_and_large_ones_sampled():
    solved, sampled = cn.steady_state(BIRTH_DEATH), cn.steady_state(BIRTH_DEATH, max_states=10, rng=1)
    assert (solved.method, sampled.method) == ("direct", "simulation")
    assert solved.probability("X <= ks") == pytest.approx(stats.poisson.cdf(10, 10), abs=1e-10)
    assert abs(sampled.mean() - 10) < 5 * sampled.stderr() < 0.2


@pytest.mark.parametrize(
    ("sampling", "mean", "rel"), [("lineage", 15.643151, 1e-6), ("population", 1.48, 4e-3)]
)
def test_t7_under_each_sampling(sampling, mean, rel):
    assert cn.steady_state(T7, sampling=sampling, species="n").mean() == pytest.approx(mean, rel=rel)


def test_19_percent_of_a_t7_population_is_above_the_valley_of_a_lineage():
    valley = cn.steady_state(T7, sampling="lineage").on_fraction("n").border
    on = cn.steady_state(T7, sampling="population").on_fraction("n", versus=valley)
    assert (valley, on.above) == pytest.approx((2, 0.19), abs=0.005)


def test_a_species_that_only_selection_changes_is_not_cut_off_from_division():
    division = cn.Division("1 + G", "X")
    model = cn.Model(["F -> G; F", "G -> F; G", "-> X; 1"], initial={"F": 1}, division=division)
    # The leading eigenvector of [[0, 1], [1, 1]].
    assert cn.steady_state(model, sampling="population", species="G").mean() == pytest.approx(
        0.618034, abs=1e-6
    )


def test_an_absorbing_state_is_named():
    dist = cn.steady_state(cn.Model(["X -> ; X"], initial={"X": 5}))
    assert dist.probability("X == 0") == 1
    assert "absorbing state X = 0" in dist.details["note"]
    assert str(dist).endswith(dist.details["note"])


def test_approximations_are_called_by_name_with_their_options():
    dist = cn.steady_state(BIRTH_DEATH.with_parameters(ks=1000), "scaled", scale=10)
    assert (dist.method, dist.variance()) == ("scaled", pytest.approx(10_000, rel=0.01))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("toggle", {}, "expected a Model"),
        (T7, {}, "division depends on n.*lineage.*population"),
        (T7, {"sampling": "colony"}, "unknown sampling"),
        (T7.with_noise(cn.LogNormalOU("k1", cv=1, tau=math.inf)), {"sampling": "population"}, "takes over"),
        (BIRTH_DEATH, {"species": "x"}, "did you mean 'X'"),
        (BIRTH_DEATH, {"species": []}, "at least one species"),
        (BIRTH_DEATH, {"scale": 2}, "takes no scale"),
        (BIRTH_DEATH, {"method": "gibs"}, "did you mean 'gibbs'"),
        (BIRTH_DEATH, {"weights": [1, 2]}, "weights"),
        (BIRTH_DEATH.with_noise(cn.Series("ks", [0, 1], [1, 2])), {}, "ks follows a series"),
        (BIRTH_DEATH.replace(events=[cn.Event("X > 20", {"X": 0})]), {"method": "direct"}, "events"),
        (cn.example("rb-e2f"), {"method": "direct"}, "simulat"),
        (cn.Model(["-> X; 1"]), {}, "no stationary distribution"),
        (cn.Model(["A -> B; A", "A -> C; A"], initial={"A": 1}), {}, "2 closed classes"),
    ],
)
def test_refusals_say_why(model, options, message):
    with pytest.raises(cn.CellNoiseError, match=message):
        cn.steady_state(model, **options)
