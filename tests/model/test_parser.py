import math
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

from cellnoise import CellNoiseError
from cellnoise.model.expressions import Name, Number, call
from cellnoise.model.operators import OPERATORS, evaluate
from cellnoise.model.parser import MAX_DEPTH, as_expression, parse

VALUES = {"a": 1.5, "b": 2.0, "c": 0.25}


def calls(inner):
    def of(name):
        _, fewest, most, _ = OPERATORS[name]
        counts = [fewest] if most == fewest else [fewest, fewest + 2]
        return (
            st.sampled_from(counts).flatmap(lambda n: st.tuples(*[inner] * n)).map(lambda a: call(name, *a))
        )

    signs = [name for name in OPERATORS if not name.isidentifier()]
    return st.sampled_from([*signs, "piecewise", "min", "exp"]).flatmap(of)


def joined(inner):
    signs = st.sampled_from(["+", "-", "*", "/", "%", "**", "<", ">=", "==", "*-", "**-", "- -"])
    return st.tuples(inner, signs, inner).map(" ".join) | inner.map("({})".format) | inner.map("-{}".format)


TREES = st.recursive(
    st.sampled_from([*map(Name, VALUES), *map(Number, (0.0, 3.0, -2.0, 1e-7))]), calls, max_leaves=12
)


@given(st.recursive(st.sampled_from([*VALUES, "3.", ".5"]), joined, max_leaves=7))
def test_arithmetic_binds_as_in_python(text):
    try:
        with np.errstate(all="raise"):
            expected = eval(text, {}, VALUES)
    except (ArithmeticError, TypeError):
        return
    if not isinstance(expected, complex):
        assert evaluate(parse(text), VALUES) == pytest.approx(float(expected), rel=1e-12)


@given(TREES)
def test_a_written_tree_reads_back_with_the_same_value(tree):
    read = parse(str(tree))
    np.testing.assert_array_equal(evaluate(read, VALUES), evaluate(tree, VALUES))
    assert parse(str(read)) == read == pickle.loads(pickle.dumps(read))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2^3^2", 512), ("-2^2", -4), ("2**-1", 0.5), ("8/4/2", 1), ("8/4*2", 4), ("5 − 3", 2),
        ("1e-3", 0.001),
        ("-7 % 3", 2), ("mod(7, -3)", -2), ("log(exp(2))", 2), ("log10(1000)", 3), ("pow(2, 5)", 32),
        ("1 < 2 < 2", 0), ("1 or 1 and 0", 1), ("1 || 1 && 0", 1), ("not 1 > 2", 1), ("!0 + 1", 2),
        ("piecewise(1, 0, 2, 5, 3)", 2), ("max(1, 5, 2)", 5), ("ceiling(0.1)", 1), ("factorial(5)", 120),
        ("1/0", math.inf), ("piecewise(1/0, 0, 4)", 4), ("+".join(["1"] * 5000), 5000),
    ],
    ids=lambda given: str(given)[:30],
)  # fmt: skip
def test_values(text, value):
    assert evaluate(parse(text), {}) == pytest.approx(value)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "ends too soon"),
        ("k*(A + 1", r"expected '\)'"),
        ("2 A", r"unexpected 'A'\n    2 A\n      \^ expected an operator"),
        ("0,5", "unexpected ','"),
        ("A = 1", "unexpected '='"),
        ("epx(A)", "did you mean 'exp'"),
        ("k(A + 1)", r"to multiply write k\*"),
        ("log(2, 8)", r"log was given 2 argument"),
        ("piecewise(1, A > 2)", "needs a last value"),
        ("1e999", "too large"),
        ("abs(" * MAX_DEPTH + "1" + ")" * MAX_DEPTH, "limit of 64 levels"),
        ("(" * 50_000, "limit of 64 levels"),
        ("-" * 50_000 + "1", "limit of 64 levels"),
        ("1" + "/1" * 50_000, "limit of 64 levels"),
        ("2" + "^2" * 50_000, "limit of 64 levels"),
        ("1" + "+1" * 30_000, "limit of 20,000 terms"),
        ("1" * 200_001, "limit of 200,000 characters"),
        (True, "must be a number"),
        (math.nan, "must be finite"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_refused(formula, message):
    with pytest.raises(CellNoiseError, match=message):
        as_expression(formula)


@pytest.mark.parametrize(
    "text",
    ["open({!r}, 'w')", "__import__('os').mkdir({!r})", "a.__class__", "[a for a in b]", "lambda: 1", "1; 2"],
)
def test_python_is_not_run(text, tmp_path):
    with pytest.raises(CellNoiseError):
        parse(text.format(str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())


@given(st.text("ab1.e()+-*/^<=!&|, ²٣\n", max_size=12))
def test_any_text_parses_or_is_refused(text):
    try:
        tree = parse(text)
    except CellNoiseError:
        return
    assert parse(str(tree)) == tree
