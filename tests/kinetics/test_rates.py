import numpy as np
import pytest
from hypothesis import given, strategies as st

import cellnoise as cn
from cellnoise.kinetics.conservation import conservation
from cellnoise.kinetics.derivatives import derivative
from cellnoise.kinetics.rates import RateEquations
from cellnoise.model.expressions import Name, call
from cellnoise.model.operators import OPERATORS, evaluate


@pytest.mark.parametrize("operator", OPERATORS)
def test_each_derivative_matches_a_difference_quotient(operator):
    x = Name("x")
    arguments = [call("*", x, x, 2), call("+", x, -0.2), call("*", x, 3)][: OPERATORS[operator].fewest]
    formula = call(operator, *arguments)
    points = np.array([0.31, 0.62])
    quotient = (evaluate(formula, {"x": points + 1e-6}) - evaluate(formula, {"x": points - 1e-6})) / 2e-6
    assert evaluate(derivative(formula, "x"), {"x": points}) == pytest.approx(quotient, rel=1e-7, abs=1e-9)


def test_a_batch_has_its_own_parameters_and_times():
    model = cn.Model(["2 A -> B; k*A^2", "B -> A; k*B*time", "-> A; v/(1 + B^n)"], {"k": 2, "v": 5, "n": 2})
    equations = RateEquations(model)
    arguments = [[3, 0], [1, 2]], {"k": np.array([2, 10])}, np.array([1, 0.5])
    assert equations.stoichiometry.tolist() == [[-2, 1, 1], [1, -1, 0]]
    assert equations.rates(*arguments).tolist() == [[18, 0, 5], [10, 10, 1]]
    assert equations.drift(*arguments).tolist() == [[-31, 18], [-9, 0]]
    assert equations.jacobian(*arguments) == pytest.approx(
        np.array([[[-24, 2], [12, -2]], [[-40, 4.2], [20, -5]]])
    )
    assert equations.sparse_jacobian([3, 0], time=1).toarray().tolist() == [[-24, 2], [12, -2]]


def test_laws_of_one_form_are_evaluated_together():
    lines = [f"X{i} -> X{i + 1}; {i + 1}*X{i}" for i in range(500)]
    equations = RateEquations(cn.Model(lines))
    assert equations.form_count == 1
    assert equations.rates(np.arange(501.0)).tolist() == [(i + 1) * i for i in range(500)]
    assert equations.conservation.laws.tolist() == [[1] * 501]


@given(st.lists(st.lists(st.integers(-3, 3), min_size=5, max_size=5), min_size=1, max_size=6))
def test_conservation_laws_span_the_left_null_space(columns):
    changes = [{name: by for name, by in zip("abcde", column, strict=True) if by} for column in columns]
    found, matrix = conservation("abcde", changes), np.array(columns).T
    assert len(found.laws) == 5 - np.linalg.matrix_rank(matrix)
    assert np.allclose(found.laws @ matrix, 0)
    assert np.allclose(found.link @ matrix[found.independent], matrix)


@pytest.mark.parametrize(
    "law", ["k", "k*Y", "k*(time > 1e6)", "k*(Y > 1e4)", "k*X^zero", "k*X + Y", "exp(-X)"]
)
def test_a_law_that_outlasts_its_reactant_is_refused_or_tapered(law):
    model = cn.Model(["-> Y; 1", f"X -> ; {law}"], {"k": 2, "zero": 0})
    with pytest.raises(cn.ModelError, match=r"reaction 2: .* when X runs out"):
        RateEquations(model)
    rates = RateEquations(model, taper=True).rates([[1e5, x] for x in (0, 0.25, 3)], time=1e7)[:, 1]
    written = [
        evaluate(model.laws[1], {**model.parameters, "X": x, "Y": 1e5, "time": 1e7}) for x in (0.25, 3)
    ]
    assert rates.tolist() == [0, written[0] / 4, written[1]]


@pytest.mark.parametrize(
    "law",
    [
        "k*X^k/(1 + X^k)",
        "1 - exp(-k*X)",
        "min(X, Y)",
        "max(0, X - Y)",
        "k*(X > 0)",
        "X/(X + Y)",
        "X*exp(time)",
    ],
)
def test_a_law_that_vanishes_with_its_reactant_is_accepted(law):
    assert RateEquations(cn.Model(["-> Y; 1", f"X -> ; {law}"], {"k": 2})).rates([0, 0]).tolist() == [1, 0]


def test_a_rate_constant_that_an_event_switches_on_counts_as_nonzero():
    with pytest.raises(cn.ModelError, match="runs out"):
        RateEquations(cn.Model("X -> ; k", {"k": 0}, events=cn.Event("time > 1", {"k": 1})))


def test_a_boundary_species_never_runs_out():
    assert RateEquations(cn.Model("$S -> X; 3")).drift([0, 0]).tolist() == [0, 3]


def test_pairing_does_not_run_backwards_below_one_molecule():
    assert RateEquations(cn.Model("2 X -> Y; X*(X - 1)")).rates([[0.5, 0], [1.5, 0]]).tolist() == [
        [0],
        [0.75],
    ]
