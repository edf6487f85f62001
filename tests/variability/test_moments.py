"""The exact method, against published values, closed forms and simulation."""

import numpy as np
import pytest
from scipy import integrate, stats
from variability.gene_moments import TABLE

import cellnoise as cn
from cellnoise.variability.moments_in_time import exact_autocovariance, exact_integrals
from cellnoise.variability.reporters import reporters_of

GENE, OU = cn.example("gene"), cn.LogNormalOU
BIRTH_DEATH = cn.Model(["-> X; k*c", "X -> ; d*X"], {"k": 10, "c": 1, "d": 1})
CASCADE = cn.Model(
    ["-> 3 A; k", "A -> B; a*A", "B -> A; b*B", "B -> ; 0.7*B", "B -> B + X; v*B", "X -> ; d*X"],
    {"k": 2, "a": 2, "b": 1, "v": 1.5, "d": 0.5},
)
BRANCHING = cn.Model(["-> X; k", "X -> 2 X; b*X", "X -> ; d*X"], {"k": 4, "b": 0.3, "d": 1})
PROMOTER = cn.Model(["-> G; on*(2 - G)", "G -> ; G", "-> X; v*G", "X -> ; X"], {"on": 1, "v": 8})


def moments(model, species="X", **options):
    return cn.decompose_noise(model, species, "moments", **options)


def assert_simulation_agrees(model, species="X", **options):
    exact = moments(model, species, **options).squared
    found = cn.decompose_noise(model, species, "simulation", rng=1, **options)
    assert (np.abs(np.subtract(found.squared, exact)) <= 5 * np.array(found.squared_stderr) + 1e-12).all()


@pytest.mark.parametrize("names", TABLE)
def test_the_gene_to_every_digit(names):
    for (cv, tau), expected in zip([(1, 1e3), (1, 1e4), (2, 1e3)], TABLE[names], strict=False):
        result = cn.decompose_noise(GENE.with_noise(OU(*names.split(), cv=cv, tau=tau)), "P")
        assert result.method == "moments"
        assert (round(result.mean, 2), round(result.intrinsic, 4), round(result.extrinsic, 4)) == expected


@pytest.mark.parametrize("correlation", [1, 0.5, 0, -0.7])
def test_two_correlated_factors_in_one_rate(correlation):
    variance = 2 * np.log(1.49) * (1 + correlation)
    mean = 10 * 1.49**correlation
    result = moments(BIRTH_DEATH.with_noise(OU("k", "c", cv=0.7, tau=3, correlation=correlation)))
    extrinsic = integrate.quad(lambda lag: np.expm1(variance * np.exp(-lag / 3)) * np.exp(-lag), 0, np.inf)[0]
    assert result.squared[:3] == pytest.approx((mean, 1 / mean, extrinsic), rel=1e-6)


def test_many_static_sources_on_sparse_grids():
    # X is Poisson about a product of eight independent factors, whose moments multiply.
    names, factor = [f"k{number}" for number in range(8)], stats.gamma(4, scale=0.25)
    model = cn.Model([f"-> X; 10*{'*'.join(names[1:])}", "X -> ; k0*X"], dict.fromkeys(names, 0.0))
    lifetime = stats.invgamma(12, scale=11)
    sources = [cn.Static("k0", stats.gamma(12, scale=1 / 11)), *(cn.Static(k, factor) for k in names[1:])]
    result = cn.decompose_noise(model.with_noise(sources), "X", "moments")
    extrinsic = lifetime.moment(2) * factor.moment(2) ** 7 - 1
    assert result.squared == pytest.approx([10, 0.1, extrinsic, 0.1 + extrinsic], rel=2e-4)


def gated(gate):
    names = ["a", "b", "k0", "k1", "k2", "k3"]
    model = cn.Model([f"-> X; k0*k1*k2*k3*(1 + {gate})", "X -> ; X"], dict.fromkeys(names, 1))
    return model.with_noise(OU(*names, cv=0.8, tau=np.inf, correlation=0))


def test_a_source_hidden_behind_a_gate_that_is_shut_at_the_median():
    level = stats.lognorm(np.log(1.64) ** 0.5, scale=1.64**-0.5)
    first, second = (level.expect(lambda a, n=n: (100 * a**6 / (6**6 + a**6)) ** n) for n in (1, 2))
    mean, square = 1 + first, (1 + 2 * first + 1.64 * second) * 1.64**4
    result = cn.decompose_noise(gated("100*b*a^6/(6^6 + a^6)"), "X", "moments")
    assert result.squared[:3] == pytest.approx([mean, 1 / mean, square / mean**2 - 1], rel=1e-2)


def test_sparse_grids_leave_kinks_to_simulation():
    with pytest.raises(cn.CellNoiseError, match="use method='simulation'"):
        cn.decompose_noise(gated("10*(a > 2)*(b > 2)"), "X", "moments")


def test_a_kink_three_sds_out_is_not_overlooked():
    model = cn.Model(["-> X; 10 + 1000*max(0, a - kink)", "X -> ; X"], {"a": 1, "kink": 1.8})
    model = model.with_noise(OU("a", cv=0.2, tau=np.inf))
    with pytest.raises(cn.CellNoiseError, match=r"bends or jumps.*use method='simulation'"):
        cn.decompose_noise(model, "X", "moments")
    assert cn.decompose_noise(model.with_parameters(kink=10), "X", "moments").mean == pytest.approx(10)


def test_many_moving_sources_on_sparse_grids():
    # The product of seven factors with one lifetime is itself log-normal.
    names = [f"k{number}" for number in range(7)]
    model = cn.Model([f"-> X; 10*{'*'.join(names)}", "X -> ; X"], dict.fromkeys(names, 1))
    apart = cn.decompose_noise(model.with_noise(cn.LogNormalOU(*names, cv=0.4, tau=2, correlation=0)), "X")
    joined = cn.decompose_noise(model.with_noise(cn.LogNormalOU("k0", cv=(1.16**7 - 1) ** 0.5, tau=2)), "X")
    assert apart.method == "moments"
    assert abs(apart.squared.extrinsic - joined.squared.extrinsic) < apart.squared_stderr.extrinsic < 2e-3


@pytest.mark.parametrize(("size", "tau"), [(100, None), (12, 1e-2), (30, 1e3)])
def test_a_long_ring_of_species_that_turn_into_each_other(size, tau):
    moves = [f"X{at} -> X{(at + 1) % size}; 5*X{at}" for at in range(size)]
    model = cn.Model(["-> X0; k", *moves, *(f"X{at} -> ; X{at}" for at in range(size))], {"k": 100})
    model = model.replace(rules={"whole": "+".join(model.species)})
    noise = [cn.LogNormalOU("k", cv=1, tau=tau)] if tau else []
    found = cn.decompose_noise(model.with_noise(noise), "whole", "moments")
    plain = cn.decompose_noise(cn.Model(["-> X; k", "X -> ; X"], {"k": 100}, noise=noise), "X", "moments")
    assert found.squared == pytest.approx(plain.squared, rel=1e-6, abs=1e-12)


def test_four_independent_sources_on_a_grid_too_large_to_factorise():
    model = cn.Model(["-> X; a*b*c*e", "X -> ; X"], dict.fromkeys("abce", 1))
    taus = np.array([0.1, 1, 3, 50])
    noisy = model.with_noise(*(OU(name, cv=0.5, tau=tau) for name, tau in zip("abce", taus, strict=True)))
    extrinsic = integrate.quad(lambda t: (1.25 ** np.exp(-t / taus).sum() - 1) * np.exp(-t), 0, np.inf)[0]
    assert moments(noisy).squared[:3] == pytest.approx((1, 1, extrinsic), rel=1e-6)


@pytest.mark.parametrize(
    ("name", "distribution", "level"),
    [
        ("k", stats.gamma(4, scale=2.5), stats.gamma(4, scale=2.5)),
        ("k", stats.poisson(3), stats.poisson(3)),
        ("k", stats.uniform(1, 4), stats.uniform(1, 4)),
        ("d", stats.gamma(3), stats.invgamma(3, scale=10)),
    ],
)
def test_static_sources(name, distribution, level):
    result = moments(BIRTH_DEATH.with_noise(cn.Static(name, distribution)))
    mean = level.mean()
    assert result.squared[:3] == pytest.approx((mean, 1 / mean, level.var() / mean**2), rel=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        CASCADE.with_noise(OU("a", cv=1, tau=2), OU("d", cv=0.5, tau=0.7)),
        CASCADE.with_noise(
            OU("b", "v", cv=0.6, tau=4, correlation=-0.6), cn.Static("k", stats.gamma(9, scale=0.2))
        ),
        BRANCHING.with_noise(OU("k", cv=0.5, tau=3), OU("d", cv=0.2, tau=1)),
        PROMOTER.with_noise(OU("on", cv=1, tau=2), OU("v", cv=0.5, tau=1)),
    ],
    ids=["two sources", "correlated and static", "branching", "capped promoter"],
)
def test_simulation_agrees(model):
    assert_simulation_agrees(model)


def test_a_rule_as_the_reporter():
    result = moments(BIRTH_DEATH.replace(rules={"signal": "2*X + k/2"}), "signal")
    assert result.squared[:3] == pytest.approx((25, 40 / 625, 0))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BIRTH_DEATH.with_noise(cn.Static("d", stats.gamma(2))), "may not exist"),
        (BRANCHING.with_noise(OU("b", cv=1, tau=1)), "does not exist"),
        (BRANCHING.with_noise(OU("d", cv=2, tau=20)), "does not exist"),
        (BRANCHING.with_parameters(b=1), "no single stationary state"),
        (BIRTH_DEATH.with_parameters(k=0), "mean of X is 0"),
    ],
)
def test_no_figure_where_a_moment_does_not_exist(model, message):
    with pytest.raises(cn.ConvergenceError, match=message):
        moments(model)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (cn.Model(["-> X; 10", "2 X -> ; X*(X - 1)"]), "reaction 2 .* is not first order"),
        (cn.Model(["-> X; 10", "X -> ; 1 + X"]), "stops when a reactant runs out"),
        (cn.Model(["-> X; 2 + sin(time)", "X -> ; X"]), "depends on time"),
        (BIRTH_DEATH.replace(division=cn.Division(period=1, partition="X")), "has division"),
        (BIRTH_DEATH.replace(events=cn.Event("time > 1", {"k": 3})), "has events"),
        (BIRTH_DEATH.with_noise(cn.Series("k", [0, 1000], [1, 2])), "follows a series"),
    ],
)
def test_other_models_are_refused_by_name_and_simulated_by_default(model, message):
    with pytest.raises(cn.ModelError, match=message):
        moments(model)
    assert cn.decompose_noise(model, "X", rtol=0.2, rng=1).method == "simulation"


def test_a_law_that_can_turn_negative_is_refused():
    with pytest.raises(cn.ModelError, match="may be negative"):
        moments(cn.Model(["-> X; 2.5 - X", "X -> ; X"]))


def test_autocovariances_and_their_integrals():
    reporters, lags = reporters_of(BIRTH_DEATH.with_noise(OU("k", cv=1, tau=3)), "X"), np.arange(4.0)

    def passed_on(lag):
        def kernel(gap):
            return 50 * (2 ** np.exp(-abs(gap) / 3) - 1) * np.exp(-abs(gap - lag))

        return integrate.quad(kernel, -60, 60, points=[0, lag])[0]

    intrinsic, extrinsic = exact_autocovariance(reporters).at(lags).T
    assert intrinsic == pytest.approx(10 * np.exp(-lags))
    assert extrinsic == pytest.approx([passed_on(lag) for lag in lags], rel=1e-6)
    whole = integrate.quad(lambda lag: 100 * (2 ** np.exp(-lag / 3) - 1), 0, np.inf)[0]
    assert exact_integrals(reporters) == pytest.approx((10, whole))


def test_a_static_source_leaves_a_plateau():
    reporters = reporters_of(BIRTH_DEATH.with_noise(cn.Static("k", stats.gamma(4, scale=2.5))), "X")
    assert exact_autocovariance(reporters).at(np.array([50.0]))[0, 1] == pytest.approx(25)
    assert exact_integrals(reporters) == pytest.approx((10, np.inf))


class TestSharedSpecies:
    REGULATED = cn.Model(["-> R; 4", "R -> ; 0.5*R", "-> X; v*R", "X -> ; X"], {"v": 3})

    def test_an_upstream_regulator_counts_as_extrinsic(self):
        from_regulator = 1 / 8 * 1 / 1.5
        assert moments(self.REGULATED).squared[1:3] == pytest.approx((1 / 24 + from_regulator, 0))
        assert moments(self.REGULATED, shared="R").squared[1:3] == pytest.approx((1 / 24, from_regulator))

    @pytest.mark.parametrize("shared", ["R", ["R", "X"]])
    def test_simulation_agrees(self, shared):
        assert_simulation_agrees(self.REGULATED.with_noise(OU("v", cv=0.5, tau=2)), shared=shared)

    def test_reporters_that_compete_for_a_shared_substrate(self):
        model = cn.Model(["-> 4 S; 2", "S -> X; S", "X -> ; X"])
        assert moments(model, shared="S").mean == pytest.approx(4)
        assert_simulation_agrees(model, shared="S")

    def test_a_shared_species_may_trigger_events(self):
        telegraph = cn.Model(
            ["Off -> On; Off", "On -> Off; On", "-> X; k", "X -> ; X"],
            {"k": 0},
            {"Off": 1},
            events=[cn.Event("On > 0", {"k": 20}), cn.Event("On < 1", {"k": 0})],
        )
        with pytest.raises(cn.ModelError, match="own state"):
            cn.decompose_noise(telegraph, "X")
        result = cn.decompose_noise(telegraph, "X", shared=["On", "Off"], rng=1)
        assert (
            np.abs(np.subtract(result.squared, (10, 0.1, 1 / 3, 13 / 30)))
            < 5 * np.array(result.squared_stderr)
        ).all()

    def test_division_at_a_constant_rate_is_shared(self):
        model = cn.Model(["-> X; 10"], division=cn.Division(rate=1, partition="X"))
        result = cn.decompose_noise(model, "X", rng=1)
        # Given the divisions X is Poisson, about a level with mean 20 and second moment 1600/3.
        assert (
            np.abs(np.subtract(result.squared[:3], (20, 0.05, 1 / 3)))
            < 5 * np.array(result.squared_stderr[:3])
        ).all()

    def test_an_unknown_name(self):
        with pytest.raises(cn.ModelError, match="shared: unknown species 'r'; did you mean 'R'"):
            moments(self.REGULATED, shared="r")
