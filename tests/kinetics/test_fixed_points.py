import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.polynomial import Polynomial
from scipy.optimize import brentq

import cellnoise as cn
from cellnoise.kinetics.fixed_points import find_fixed_points, fixed_points_of_each
from cellnoise.kinetics.rates import RateEquations


def kinds(model):
    return [point.kind for point in cn.fixed_points(model)]


def sign_changes(function):
    grid = np.geomspace(1e-12, 1e11, 200_001)
    signs = np.sign(function(grid))
    return [brentq(function, grid[at], grid[at + 1], xtol=1e-300) for at in np.flatnonzero(np.diff(signs))]


def test_the_gene_has_its_textbook_means_and_rates():
    (point,) = cn.fixed_points(cn.example("gene"))
    assert point.state == pytest.approx({"Goff": 6 / 7, "Gon": 1 / 7, "M": 2, "P": 1000})
    assert point.eigenvalues == pytest.approx([-0.0004, -0.005, -0.035])
    assert point.stable
    assert repr(point) == "<FixedPoint, stable: Goff=0.857143, Gon=0.142857, M=2, P=1000>"
    with pytest.raises(cn.ModelError, match="did you mean 'Gon'"):
        point["gon"]


def test_rb_e2f_has_its_three_points():
    expected = [
        ("stable", "714.3 166.5 0.717 1.11 2907 28.37 129.1"),
        ("saddle", "714.3 166.5 33.27 42.36 425.0 1672 1806"),
        ("stable", "714.3 166.5 1035.8 203.8 19.45 2442.5 1076.2"),
    ]
    for point, (kind, row) in zip(cn.fixed_points(cn.example("rb-e2f")), expected, strict=True):
        assert point.kind == kind
        for name, text in zip(["M", "CD", "E", "CE", "R", "RP", "RE"], row.split(), strict=True):
            assert f"{point[name]:.{len(text.partition('.')[2])}f}" == text


@pytest.mark.parametrize(
    ("serum", "count", "stable"), [(0.12, 1, 1), (0.14, 3, 1), (0.15, 3, 2), (1.0, 3, 2), (1.06, 1, 1)]
)
def test_rb_e2f_over_serum_levels(serum, count, stable):
    found = kinds(cn.example("rb-e2f").with_parameters(S=serum))
    assert (len(found), found.count("stable")) == (
        count,
        stable,
    )  # at 0.14 the ON point is an unstable spiral


@pytest.mark.parametrize("power", [2, 4])
@pytest.mark.parametrize("size", [10, 1e3, 1e5, 1e9])
def test_toggles_of_every_size(size, power):
    lines = ["-> U; r/(1 + V^n)", "-> V; 0.9*r/(1 + U^n)", "U -> ; U", "V -> ; V"]
    points = cn.fixed_points(cn.Model(lines, {"r": size, "n": power}))
    assert [point.kind for point in points] == ["stable", "saddle", "stable"]
    for point in points:
        assert point["U"] * (1 + point["V"] ** power) == pytest.approx(size, rel=1e-9)
        assert point["V"] * (1 + point["U"] ** power) == pytest.approx(0.9 * size, rel=1e-9)


def test_schloegl_has_the_roots_of_its_cubic():
    lines = [
        "2 X -> 3 X; 0.015*X*(X - 1)",
        "3 X -> 2 X; 1e-4*X*(X - 1)*(X - 2)/6",
        "-> X; 200",
        "X -> ; 3.5*X",
    ]
    x = Polynomial([0, 1])
    cubic = 0.015 * x * (x - 1) - 1e-4 * x * (x - 1) * (x - 2) / 6 + 200 - 3.5 * x
    points = cn.fixed_points(cn.Model(lines))
    assert [point["X"] for point in points] == pytest.approx(cubic.roots())
    assert [point.eigenvalues[0] for point in points] == pytest.approx(cubic.deriv()(cubic.roots()))
    assert [point.kind for point in points] == ["stable", "unstable", "stable"]


def check_switch(basal, steps):
    law = " + ".join([str(basal), *(f"{top}*x^{n}/({half}^{n} + x^{n})" for top, half, n in steps)])
    roots = sign_changes(lambda x: basal + sum(top * x**n / (half**n + x**n) for top, half, n in steps) - x)
    assert [p["x"] for p in cn.fixed_points(cn.Model([f"-> x; {law}", "x -> ; x"]))] == pytest.approx(roots)
    return len(roots)


def test_bistable_and_tristable_switches():
    assert check_switch(10.0, [(60.0, 36.0, 4)]) == 3
    assert check_switch(1.1, [(60.0, 30.0, 8), (600.0, 300.0, 8)]) == 5
    assert check_switch(0.0011, [(1.1e9, 1e8, 20)]) == 3


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_random_switches_agree_with_a_scan(seed):
    rng = np.random.default_rng(seed)
    halves = 10 ** rng.uniform(-1, 7, 3)
    check_switch(rng.uniform(0.001, 0.1), [(k * rng.uniform(1, 4), k, rng.integers(2, 12)) for k in halves])


def test_independent_switches_combine():
    lines = [line for x in "abc" for line in (f"-> {x}; 10 + 60*{x}^4/(36^4 + {x}^4)", f"{x} -> ; {x}")]
    found = kinds(cn.Model(lines))
    assert [found.count(kind) for kind in ("stable", "saddle", "unstable")] == [8, 18, 1]


def test_a_switch_downstream_of_another_is_found_in_each_state():
    lines = ["-> a; 1e4*a^2/(16e6 + a^2)", "a -> ; a", "-> b; a/8*b^2/(16e4 + b^2)", "b -> ; b"]
    found = [list(point.state.values()) for point in cn.fixed_points(cn.Model(lines))]
    assert np.array(found) == pytest.approx(np.array([[0, 0], [2e3, 0], [8e3, 0], [8e3, 200], [8e3, 800]]))


def test_the_repressilator_spirals_outwards():
    lines = [line for x, y in ("ab", "bc", "ca") for line in (f"-> {x}; 30/(1 + ({y}/5)^3)", f"{x} -> ; {x}")]
    (point,) = cn.fixed_points(cn.Model(lines))
    (level,) = sign_changes(lambda x: 30 / (1 + (x / 5) ** 3) - x)
    gain = 3 * (1 - level / 30)
    assert point["a"] == pytest.approx(level)
    assert point.eigenvalues[0] == pytest.approx(-1 + gain * np.exp(1j * np.pi / 3))
    assert not point.stable


def test_the_vilar_oscillator_has_one_point_and_it_is_unstable():
    lines = """
        Da + A -> Ba; Da*A
        Ba -> Da + A; 50*Ba
        Dr + A -> Br; Dr*A
        Br -> Dr + A; 100*Br
        -> Ma; 50*Da + 500*Ba
        -> Mr; 0.01*Dr + 50*Br
        -> A; 50*Ma
        -> R; 5*Mr
        A + R -> C; 2*A*R
        C -> R; C
        A -> ; A
        Ma -> ; 10*Ma
        Mr -> ; 0.5*Mr
        R -> ; 0.2*R
    """
    (point,) = cn.fixed_points(cn.Model(lines, initial={"Da": 1, "Dr": 1}))
    (level,) = sign_changes(
        lambda a: 5 * (2500 + 500 * a) / (50 + a) - a - 100 * a * (1 + 50 * a) / (100 + a)
    )
    assert point["A"] == pytest.approx(level)
    assert len(point.eigenvalues) == 7
    assert point.eigenvalues[0].real > 0


@pytest.mark.parametrize("speed", [1, 1e6])
def test_binding_keeps_the_initial_totals(speed):
    lines = ["A + B -> C; k*A*B", "C -> A + B; 10*k*C", "-> P; C", "P -> ; 0.001*P"]
    (point,) = cn.fixed_points(cn.Model(lines, {"k": speed}, {"A": 30, "B": 40}))
    bound = 40 - np.sqrt(400)
    assert point.state == pytest.approx({"A": 30 - bound, "B": 40 - bound, "C": bound, "P": 1000 * bound})
    assert point.stable


@pytest.mark.parametrize(
    ("lines", "initial", "expected"),
    [
        (["X -> 2 X; X", "X -> ; X^2/1e9"], {}, [("unstable", 0), ("stable", 1e9)]),
        (
            ["X -> 2 X; X", "X + Y -> 2 Y; X*Y/50", "Y -> ; 2*Y"],
            {},
            [("saddle", 0, 0), ("marginal", 100, 50)],
        ),
        (["S + I -> 2 I; S*I/40", "I -> S; I"], {"S": 100}, [("stable", 40, 60), ("unstable", 100, 0)]),
        (["2 X -> ; X^2"], {"X": 9}, [("marginal", 0)]),
        (["X -> 2 X; X"], {"X": 9}, [("unstable", 0)]),
        (["A + B -> C; A*B"], {"A": 5, "B": 3}, [("stable", 2, 0, 3)]),
        (["-> X; 25 + X^2", "X -> ; 10*X"], {}, [("marginal", 5)]),
        (["A -> B; 0*A", "-> X; A", "X -> ; X"], {"A": 4}, [("stable", 4, 0, 4)]),
        (["-> X; 1"], {}, []),
        (["-> X; 1 + 2*X", "X -> ; X"], {}, []),
        (["-> X; 1", "X -> ; X/(1 + X)"], {}, []),
        (["-> A; 1", "2 A -> B; A^2", "B -> 2 A; 1000*B"], {}, []),
    ],
)
def test_boundaries_and_degenerate_cases(lines, initial, expected):
    points = cn.fixed_points(cn.Model(lines, initial=initial))
    assert [point.kind for point in points] == [kind for kind, *_ in expected]
    for point, (_, *state) in zip(points, expected, strict=True):
        assert list(point.state.values()) == pytest.approx(state, abs=0, rel=1e-6)
        assert point.isolated


def test_a_continuum_is_represented_by_one_point():
    (point,) = cn.fixed_points(cn.Model(["A -> B; A", "A -> C; 3*A"], initial={"A": 100}))
    assert point.state == pytest.approx({"A": 0, "B": 25, "C": 75})
    assert not point.isolated
    assert "marginal, one of a continuum" in repr(point)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"noise": cn.LogNormalOU("k", cv=1, tau=1)}, r"noise on k; use model.without_noise\(\)"),
        ({"events": cn.Event("time > 1", {"k": 0})}, "events"),
        ({"division": cn.Division(period=1, partition="X")}, "division"),
        ({"reactions": ["-> X; k + time", "X -> ; X"]}, "time in the rate of reaction 1"),
    ],
)
def test_changing_conditions_are_refused_in_public_only(change, message):
    model = cn.Model(["-> X; k", "X -> ; X"], {"k": 3}).replace(**change)
    with pytest.raises(cn.ModelError, match=message):
        cn.fixed_points(model)
    assert [point["X"] for point in find_fixed_points(RateEquations(model))] == [3]


def test_a_joint_search_finds_what_each_finds_alone():
    toggle, logistic = cn.example("toggle"), ["X -> 2 X; r*X", "X -> ; X^2"]
    models = [toggle.with_parameters(ru=ru, rv=rv) for ru in (0, 1, 10, 1e4) for rv in (1, 9, 1e4)]
    models += [toggle.with_parameters(du=0), cn.Model(["-> X; 3", "X -> ; X"])]
    models += [cn.Model(logistic, {"r": r}) for r in (2, 50)]
    together = fixed_points_of_each([RateEquations(model) for model in models])
    assert {len(points) for points in together} >= {1, 2, 3}
    assert [point["X"] for point in together[-1]] == pytest.approx([0, 50])
    for model, points in zip(models, together, strict=True):
        for point, alone in zip(points, cn.fixed_points(model), strict=True):
            assert point.kind == alone.kind
            assert point.state == pytest.approx(alone.state, rel=1e-9)


def test_both_states_of_a_long_even_ring_of_repressors_are_found():
    lines = [f"-> X{i}; 20/(1 + (X{(i + 1) % 300}/5)^2)" for i in range(300)]
    points = cn.fixed_points(cn.Model(lines + [f"X{i} -> ; X{i}" for i in range(300)]))
    # Neighbours x and y have x + y = 20 and x·y = 25.
    assert [p["X0"] for p in points if p.stable] == pytest.approx([10 - 75**0.5, 10 + 75**0.5])
