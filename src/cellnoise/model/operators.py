"""What each operator of a formula means, and evaluation with NumPy."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from cellnoise.model.expressions import SMALL_SIZE, Call, Expression, Name, Number, walk


class Operator(NamedTuple):
    apply: Callable[..., Any]
    fewest: int = 1
    most: float = 1
    pair: Callable[[Any, Any], Any] | None = None  # a quicker way with two arguments


def _folding(pair: Callable[[Any, Any], Any]) -> Operator:
    return Operator(lambda *values: reduce(pair, values), 2, math.inf, pair)


def _condition(test: Callable[..., Any], count: int = 2) -> Operator:
    return Operator(lambda *values: test(*values) * 1.0, count, count)


def _piecewise(*pieces: Any) -> Any:
    result = pieces[-1]
    for value, condition in reversed(list(zip(pieces[:-1:2], pieces[1::2], strict=True))):
        result = np.where(condition, value, result)[()]
    return result


def _factorial(value: Any) -> Any:
    from scipy.special import gamma

    return np.where(value >= 0, gamma(value + 1), np.nan)[()]


OPERATORS: dict[str, Operator] = {
    "+": _folding(lambda a, b: a + b),
    "*": _folding(lambda a, b: a * b),
    "-": Operator(np.negative),  # a − b is a + (−b)
    "/": Operator(np.divide, 2, 2),
    "%": Operator(np.mod, 2, 2),  # takes the sign of the divisor
    "^": Operator(np.float_power, 2, 2),
    "<": _condition(np.less),
    "<=": _condition(np.less_equal),
    ">": _condition(np.greater),
    ">=": _condition(np.greater_equal),
    "==": _condition(np.equal),
    "!=": _condition(np.not_equal),
    "&&": _folding(lambda a, b: np.logical_and(a, b) * 1.0),
    "||": _folding(lambda a, b: np.logical_or(a, b) * 1.0),
    "!": _condition(np.logical_not, 1),
    "piecewise": Operator(_piecewise, 3, math.inf),  # value, condition, ..., value otherwise
    "min": _folding(np.minimum),
    "max": _folding(np.maximum),
    "abs": Operator(np.abs),
    "floor": Operator(np.floor),
    "ceil": Operator(np.ceil),
    "sqrt": Operator(np.sqrt),
    "exp": Operator(np.exp),
    "ln": Operator(np.log),
    "log2": Operator(np.log2),
    "log10": Operator(np.log10),
    "sin": Operator(np.sin),
    "cos": Operator(np.cos),
    "tan": Operator(np.tan),
    "sinh": Operator(np.sinh),
    "cosh": Operator(np.cosh),
    "tanh": Operator(np.tanh),
    "asin": Operator(np.arcsin),
    "acos": Operator(np.arccos),
    "atan": Operator(np.arctan),
    "factorial": Operator(_factorial),
}

Evaluator = Callable[[Mapping[str, Any]], Any]


def evaluator(expression: Expression) -> Evaluator:
    """A function from the names' values (floats, or float arrays) to the formula's value.

    It leaves NumPy's floating-point warnings to the caller.
    """
    if expression.size > SMALL_SIZE and expression.size > 4 * len(nodes := list(walk(expression))):
        return _each_once(sorted(nodes, key=lambda node: node.depth))
    return _nested(expression)


def _each_once(nodes: list[Expression]) -> Evaluator:
    """For a tree that is mostly shared branches, as bounds are. Its nodes come arguments first."""
    places = {node: place for place, node in enumerate(nodes)}
    leaves = [_nested(node) for node in nodes if not isinstance(node, Call)]
    steps = [
        (OPERATORS[node.operator].apply, [places[argument] for argument in node.arguments])
        for node in nodes
        if isinstance(node, Call)
    ]

    def value(values: Mapping[str, Any]) -> Any:
        results = [leaf(values) for leaf in leaves]
        for apply, arguments in steps:
            results.append(apply(*[results[place] for place in arguments]))
        return results[-1]

    return value


def _nested(expression: Expression) -> Evaluator:
    if isinstance(expression, Number):
        return lambda _: expression.value
    if isinstance(expression, Name):
        return lambda values: values[expression.name]
    apply, _, _, pair = OPERATORS[expression.operator]
    arguments = [_nested(argument) for argument in expression.arguments]
    if len(arguments) == 2:
        (left, right), combine = arguments, pair or apply
        return lambda values: combine(left(values), right(values))
    return lambda values: apply(*[argument(values) for argument in arguments])


def evaluate(expression: Expression, values: Mapping[str, Any]) -> Any:
    """A formula's value; outside its domain that is infinite or NaN, with no warning."""
    with np.errstate(all="ignore"):
        return evaluator(expression)(values)
