"""Derivatives of formulas, as new formulas. A jump counts as flat, and a corner takes one of its sides."""

import math
from collections.abc import Callable, Set

from cellnoise.model.expressions import ONE, ZERO, Call, Expression, Number, call


def _minus(left: Expression | float, right: Expression) -> Expression:
    return call("+", left, call("-", right))


def _factorial_slope(x: Expression) -> Expression:
    """x! times the digamma function, whose asymptotic series is good to rounding 15 steps further on."""
    far = call("+", x, 16)
    series = {1: 1 / 2, 2: 1 / 12, 4: -1 / 120, 6: 1 / 252, 8: -1 / 240, 10: 1 / 132}
    terms = [call("/", weight, call("^", far, power)) for power, weight in series.items()]
    terms += [call("/", 1, call("+", x, step)) for step in range(1, 16)]
    return call("*", call("factorial", x), _minus(call("ln", far), call("+", *terms)))


_SLOPES: dict[str, Callable[[Expression], Expression]] = {
    "-": lambda x: Number(-1.0),
    "abs": lambda x: call("piecewise", -1, call("<", x, 0), 1),
    "sqrt": lambda x: call("/", 0.5, call("sqrt", x)),
    "exp": lambda x: call("exp", x),
    "ln": lambda x: call("/", 1, x),
    "log2": lambda x: call("/", 1 / math.log(2), x),
    "log10": lambda x: call("/", 1 / math.log(10), x),
    "sin": lambda x: call("cos", x),
    "cos": lambda x: call("-", call("sin", x)),
    "tan": lambda x: call("^", call("cos", x), -2),
    "sinh": lambda x: call("cosh", x),
    "cosh": lambda x: call("sinh", x),
    "tanh": lambda x: call("^", call("cosh", x), -2),
    "asin": lambda x: call("^", _minus(1, call("*", x, x)), -0.5),
    "acos": lambda x: call("-", _SLOPES["asin"](x)),
    "atan": lambda x: call("/", 1, call("+", 1, call("*", x, x))),
    "factorial": _factorial_slope,
}


def derivative(expression: Expression, name: str) -> Expression:
    """The partial derivative of a formula with respect to a name."""
    if name not in expression.names:
        return ZERO
    if not isinstance(expression, Call):
        return ONE
    operator, arguments = expression.operator, expression.arguments
    slopes = [derivative(argument, name) for argument in arguments]
    first, last = arguments[0], arguments[-1]
    match operator:
        case "+":
            return _sum(*slopes)
        case "*":
            return _sum(*(_product(*arguments[:at], s, *arguments[at + 1 :]) for at, s in enumerate(slopes)))
        case "/":
            return call("/", _sum(slopes[0], _product(call("-", expression), slopes[1])), last)
        case "%":
            return _sum(slopes[0], _product(call("-", call("floor", call("/", first, last))), slopes[1]))
        case "^":
            lowered = call("^", first, call("piecewise", call("+", last, -1), last, 0))
            logarithm = call("ln", call("piecewise", first, first, 1))  # 0^n does not change with n
            return _sum(_product(last, lowered, slopes[0]), _product(expression, logarithm, slopes[1]))
        case "piecewise":
            return call(operator, *(arguments[at] if at % 2 else s for at, s in enumerate(slopes)))
        case "min" | "max":
            chosen = [call("==", argument, expression) for argument in arguments[:-1]]
            return call(
                "piecewise", *(p for pair in zip(slopes, chosen, strict=False) for p in pair), slopes[-1]
            )
    return _product(_SLOPES[operator](first), slopes[0]) if operator in _SLOPES else ZERO


def is_affine(expression: Expression, names: Set[str]) -> bool:
    """Whether a formula's shape makes it a constant plus multiples of the `names`."""
    if not isinstance(expression, Call) or names.isdisjoint(expression.names):
        return True
    varying = [argument for argument in expression.arguments if not names.isdisjoint(argument.names)]
    return (
        expression.operator in ("+", "-")
        or (expression.operator == "*" and len(varying) == 1)
        or (expression.operator == "/" and names.isdisjoint(expression.arguments[1].names))
    ) and all(is_affine(argument, names) for argument in varying)


def _sum(*terms: Expression) -> Expression:
    return call("+", *[term for term in terms if term != ZERO] or [ZERO])


def _product(*factors: Expression) -> Expression:
    return ZERO if ZERO in factors else call("*", *[factor for factor in factors if factor != ONE] or [ONE])
