"""The sparse method against closed forms, with every feature that it must work with."""

import numpy as np
import pytest
from exact import assert_follows, assert_mean, assert_variance
from scipy import integrate, stats

import cellnoise as cn
from cellnoise.simulation import methods
from cellnoise.simulation.engine import Engine
from cellnoise.simulation.program import Program
from cellnoise.simulation.sparse import build_sparse

BIRTH_DEATH = cn.Model(["-> X; k", "X -> ; d*X"], {"k": 10, "d": 1})
BIRTH = BIRTH_DEATH.with_parameters(d=0)
# One kernel serves every test of rates in time; each turns on the law that it needs.
IN_TIME = cn.Model(
    [
        "-> X; wave*(1 + sin(time))",
        "-> X; piecewise(jump, time >= 3, 0)",
        "-> X; pulse*exp(-((time - 2)/width)^2)",
        "Y -> ; ageing*time*Y",
        "-> X; k",
    ],
    {"wave": 0, "jump": 0, "pulse": 0, "width": 1, "ageing": 0, "k": 0},
    {"Y": 20},
    noise=cn.Series("k", [0], [0]),
)
DIVIDING = BIRTH_DEATH.replace(
    division=cn.Division(period=1, partition="X"), events=cn.Event("time >= 2.5", {"k": 40})
)


def run(model, times, cells=20_000, **options):
    return cn.simulate(model, times, cells, **{"rng": 1, "method": "sparse"} | options)


def with_series(*arguments):
    return IN_TIME.without_noise().with_noise(cn.Series("k", *arguments))


def chain(length, law="{x}"):
    steps = [f"X{i} -> X{i + 1}; {law.format(x=f'X{i}')}" for i in range(length)]
    return cn.Model(steps, initial={"X0": 50})


@pytest.mark.parametrize("length", [1, 2, 4, 5, 16, 17, 300])
def test_molecules_move_down_a_chain_by_poisson_steps(length):
    arrived = run(chain(length), [length], 40_000 // length + 100, species=f"X{length}")[f"X{length}"]
    assert_follows(arrived, stats.binom(50, stats.poisson(length).sf(length - 1)))


def test_rates_that_span_thirty_orders_of_magnitude_leave_no_residue():
    model = cn.Model(["A -> ; 1e30*A", "-> X; 5"], initial={"A": 7})
    assert_follows(run(model, [1])["X"], stats.poisson(5))


@pytest.mark.parametrize(
    ("law", "rate"),
    [("X*(X - 1)/2", 3), ("0.1*X^2", 0.9), ("2", 2), ("4*X/(1 + X)", 3), ("a*X*X*X*a*X", 0.81)],
)
def test_a_tabled_law_has_its_rate_and_needs_its_whole_left_hand_side(law, rate):
    model = cn.Model([f"2 X -> Y; {law}"], {"a": 0.1}, {"X": 3})
    runs = run(model, [0.3, 500])
    assert_mean(runs["Y"][:, 0], -np.expm1(-0.3 * rate))
    assert (runs["X"][:, 1] == 1).all()


def test_laws_of_one_form_keep_their_own_rows():
    lines = [f"-> X{i}; {10 + i}*S{i}^2/(5 + S{i}^2)" for i in range(3)] + ["-> Z; sqrt(S2)"]
    runs = run(cn.Model(lines, initial={"S0": 1, "S1": 2, "S2": 9}), [1])
    for name, mean in {"X0": 10 / 6, "X1": 44 / 9, "X2": 12 * 81 / 86, "Z": 3}.items():
        assert_follows(runs[name], stats.poisson(mean))


def test_the_source_does_not_grow_with_the_network():
    def source(model):
        return build_sparse(Program(model)).source

    assert source(chain(300)) == source(BIRTH_DEATH) == source(cn.Model(["2 A -> ; A*(A - 1)/2"]))
    assert source(chain(300, "{x}^2/(3 + {x}^2)")) == source(chain(1, "{x}^2/(3 + {x}^2)"))


def test_the_tables_stay_linear_when_every_reaction_reads_and_changes_one_species():
    hub = cn.Model([f"R -> X{i}; R" for i in range(1000)])
    assert len(build_sparse(Program(hub)).tables) < 30 * 1000


@pytest.mark.parametrize("tau", [0.05, 1])
def test_log_normal_noise_gives_the_exact_variance(tau):
    runs = run(BIRTH_DEATH.with_noise(cn.LogNormalOU("k", cv=1, tau=tau)), [8], 10_000)
    passed_on = integrate.quad(lambda lag: (2 ** np.exp(-lag / tau) - 1) * np.exp(-lag), 0, 40)[0]
    assert_mean(runs["X"], 10 * -np.expm1(-8))
    assert_variance(runs["X"], 10 + 100 * passed_on, slack=0.005)


def test_a_static_gamma_rate_makes_a_negative_binomial():
    model = BIRTH.with_noise(cn.Static("k", stats.gamma(3, scale=2)))
    assert_follows(run(model, [1])["X"], stats.nbinom(3, 1 / 3))


@pytest.mark.parametrize(
    ("interpolation", "births"), [("linear", [2, 5.5, 6, 11, 13]), ("step", [2, 6, 8, 17, 19])]
)
def test_a_series_with_a_jump(interpolation, births):
    model = IN_TIME if interpolation == "linear" else BIRTH
    model = model.without_noise().with_noise(cn.Series("k", [1, 2, 2, 3], [4, 0, 9, 1], interpolation))
    assert_mean(run(model, [0.5, 1.5, 2, 3, 5])["X"], births)


@pytest.mark.parametrize(
    ("parameters", "births"),
    [
        ({"wave": 10}, 10 * (5 - np.cos(4))),
        ({"jump": 10}, 10),
        ({"pulse": 10 / 4e-9, "width": 4e-9}, 10 * np.sqrt(np.pi)),
        ({"pulse": 10 / 4e-9, "width": 4e-9, "wave": 1, "ageing": 1}, 10 * np.sqrt(np.pi) + 5 - np.cos(4)),
    ],
)
def test_births_at_a_rate_in_time_are_poisson(parameters, births):
    assert_follows(run(IN_TIME.with_parameters(parameters), [4], 10_000)["X"], stats.poisson(births))


def test_a_rate_in_both_time_and_a_count():
    assert_follows(run(IN_TIME.with_parameters(ageing=0.5), [2])["Y"], stats.binom(20, np.exp(-1)))


def test_division_at_a_period_and_a_timed_event():
    runs = run(DIVIDING.with_parameters(d=0), [0.5, 1.5, 2.25, 3.5])
    for column, mean in enumerate([5, 10, 10, 36.25]):
        assert_follows(runs["X"][:, column], stats.poisson(mean))


def test_division_at_a_rate():
    model = BIRTH.replace(division=cn.Division(2, partition="X"))
    assert_mean(run(model, [1, 3])["X"], 10 * -np.expm1([-1, -3]))


def test_an_event_that_undoes_what_reactions_did_is_noticed():
    model = cn.Model(["X -> 2 X + N; X"], initial={"X": 1}, events=cn.Event("X >= 2", {"X": 1}))
    assert_follows(run(model, [6])["N"], stats.poisson(6))


@pytest.mark.parametrize(
    ("law", "value"), [("2.5 - X", "-0.5"), ("1/(3 - X)", "inf"), ("(3 - X)/(3 - X)", "nan")]
)
def test_a_bad_propensity_names_the_reaction_and_the_state(law, value):
    with pytest.raises(cn.SimulationError, match=rf"reaction 2 .*: the rate is {value} at t = .* X = 3;"):
        run(cn.Model(["-> Y; 1", f"-> X; {law}"]), [1000], 1)


def test_a_ramp_is_a_fault_as_soon_as_it_is_below_zero():
    model = with_series([0, 2], [10, -10])
    assert run(model, [0.999], 10).attrs["events"] > 0
    with pytest.raises(cn.SimulationError, match=r"reaction 5 .* at t = 1 "):
        run(model, [1.001], 1)


def test_an_infinite_rate_beside_rates_in_time_is_a_fault():
    with pytest.raises(cn.SimulationError, match=r"reaction 2 .* the rate is inf"):
        run(cn.Model(["-> Y; time", "-> X; 1/(3 - X)"]), [1000], 1)


def test_a_runaway_population_is_refused():
    with pytest.raises(cn.SimulationError, match="X is running away"):
        run(cn.Model(["X -> 2 X; X"], initial={"X": 5}), [100], 1)


@pytest.mark.parametrize(
    "model",
    [
        BIRTH_DEATH.with_noise(cn.LogNormalOU("k", "d", cv=1, tau=1)),
        with_series([0, 1, 5], [3, 20, 0]).with_parameters(wave=5, jump=9, pulse=50, ageing=0.1),
        DIVIDING,
    ],
)
def test_a_cell_depends_only_on_the_seed_and_its_number(model):
    times = np.linspace(0, 6, 61)
    runs = run(model, times, 40, threads=1)
    assert runs.equals(run(model, times, 40, threads=3))
    assert runs.isel(cell=slice(3), time=[7, 60]).equals(run(model, times[[7, 60]], 3))

    engine = Engine(model, "sparse")
    cells = engine.start(1, np.arange(40))
    for time in times[::3]:
        [(_, [counts])] = engine.advance(cells, np.array([time]), [model.formula("X")], lambda _: None)
        assert (counts[:, 0] == runs["X"].sel(time=time)).all()


def test_the_method_follows_the_number_of_reactions_that_can_fire():
    small, large = chain(methods.MOST_FOR_LANES), chain(methods.MOST_FOR_LANES + 1)
    stilled = large.replace(reactions=[*small.reactions, "X1 -> X0; 0"], initial={"X0": 50})
    assert [methods.exact_method(model) for model in (small, large, stilled)] == ["lanes", "sparse", "lanes"]
    assert cn.simulate(large, [1]).attrs["method"] == "sparse"


def test_the_lanes_refuse_a_network_that_would_take_long_to_compile():
    with pytest.raises(cn.ModelError, match=r"limit of .*method='sparse'"):
        cn.simulate(chain(methods.LANES_LIMIT + 1), [1], method="lanes")


def test_the_noise_of_a_large_network_is_decomposed():
    ways = methods.MOST_FOR_LANES
    model = cn.Model(["-> X; k", *[f"X -> ; X/{ways}"] * ways], {"k": 10})
    model = model.with_noise(cn.LogNormalOU("k", cv=0.5, tau=1))
    assert methods.exact_method(model) == "sparse"
    noise = cn.decompose_noise(model, "X", "simulation", rng=1)
    extrinsic = integrate.quad(lambda lag: (1.25 ** np.exp(-lag) - 1) * np.exp(-lag), 0, 40)[0]
    assert abs(noise.squared.intrinsic - 0.1) < 5 * noise.squared_stderr.intrinsic
    assert abs(noise.squared.extrinsic - extrinsic) < 5 * noise.squared_stderr.extrinsic


def test_a_small_part_of_a_large_network_is_decomposed_on_the_lanes():
    model = BIRTH_DEATH.replace(reactions=[*chain(2000).reactions, *BIRTH_DEATH.reactions])
    noise = cn.decompose_noise(model, "X", "simulation", rng=1)
    assert abs(noise.squared.intrinsic - 0.1) < 5 * noise.squared_stderr.intrinsic
