"""Interval arithmetic on formulas: new formulas that bound the old over a stretch of time.

The bounds are sure but not always tight, and they close in on the value as the stretch shrinks.
A bound of NaN means that nothing is known.
"""

import math
from collections.abc import Container, Mapping
from functools import cache

from cellnoise.model.expressions import COMPARISONS, TIME, ZERO, Call, Expression, Name, Number, call, walk
from cellnoise.runtime.errors import ModelError

Range = tuple[Expression, Expression]

_MAX_DEPTH = 250  # of a bound; the code that reads trees recurses
_MOST_PIECES_CHAINED = 8
_RISING = {"+", "min", "max", "floor", "ceil", "exp", "sinh", "tanh", "atan"}
_DOMAINS = {
    **dict.fromkeys(("sqrt", "ln", "log2", "log10"), (0.0, math.inf)),
    **dict.fromkeys(("asin", "acos"), (-1.0, 1.0)),
}
_CONDITIONS = {*COMPARISONS, "&&", "||", "!"}
_NEVER_NEGATIVE = {*_CONDITIONS, "abs", "sqrt", "exp", "cosh", "acos", "factorial"}
_KEEPS_SIGN = {"+", "*", "/", "%", "min", "floor", "ceil", "sinh", "tanh", "asin", "atan"}
_LEAST_FACTORIAL = 0.8856  # between 0! and 1! the gamma function dips to just above this


def never_negative(expression: Expression, names: Container[str]) -> bool:
    """Whether a formula's shape alone rules out a negative value, given the `names` that are never so."""
    match expression:
        case Number(value):
            return value >= 0
        case Name(name):
            return name in names
        case Call("^", (base, exponent)):
            return (isinstance(exponent, Number) and exponent.value % 2 == 0) or never_negative(base, names)
        case Call("max", arguments):
            return any(never_negative(argument, names) for argument in arguments)
        case Call("piecewise", arguments):
            return all(never_negative(value, names) for value in arguments[::2])
    return expression.operator in _NEVER_NEGATIVE or (
        expression.operator in _KEEPS_SIGN and all(never_negative(a, names) for a in expression.arguments)
    )


def as_condition(expression: Expression) -> Expression:
    """A formula that is 1 where the given one counts as true, and 0 elsewhere."""
    is_condition = isinstance(expression, Call) and expression.operator in _CONDITIONS
    return expression if is_condition else call("!=", expression, 0)


def switch_times(expression: Expression) -> list[Expression]:
    """The timeless formulas that the clock itself is compared with, such as 3600 in `time >= 3600`."""
    return [
        other
        for node in walk(expression)
        if isinstance(node, Call) and node.operator in COMPARISONS and TIME in node.arguments
        for other in node.arguments
        if TIME.name not in other.names
    ]


def bounds(
    expression: Expression,
    start: Expression,
    end: Expression,
    nonnegative: Container[str] = (),
    known: Mapping[Expression, Range] | None = None,
) -> Range:
    """The least and greatest value of a formula while the clock runs from `start` to `end`.

    `nonnegative` names what is known never to be negative, which makes the result shorter. `known` has
    the ranges of any parts that are bounded already.
    """

    @cache
    def over(node: Expression) -> Range:
        if TIME.name not in node.names:
            return node, node
        if known and node in known:
            return known[node]
        if not isinstance(node, Call):
            return start, end
        operator, arguments = node.operator, node.arguments
        if operator == "piecewise":
            conditions = map(over, map(as_condition, arguments[1::2]))
            pieces = list(zip(map(over, arguments[:-1:2]), conditions, strict=True))
            return _piecewise(pieces, over(arguments[-1]))
        if operator in ("&&", "||", "!"):
            arguments = tuple(map(as_condition, arguments))
        ranges = [over(argument) for argument in arguments]
        if operator in ("*", "/", "^") and all(
            never_negative(argument, nonnegative) for argument in arguments
        ):
            return _of_nonnegative(operator, ranges)
        if operator == "*":
            return _product(ranges, [never_negative(argument, nonnegative) for argument in arguments])
        return _of_any(operator, ranges)

    result = over(expression)
    if max(bound.depth for bound in result) > _MAX_DEPTH:
        raise ModelError(
            f"the formula {str(expression)[:40]}... nests or multiplies too many terms that follow time; "
            "simplify it, or give its values over time as a series"
        )
    return result


def _piecewise(pieces: list[tuple[Range, Range]], otherwise: Range) -> Range:
    """Pieces are (value, condition). Many are first joined in pairs, which keeps the result shallow."""
    while len(pieces) > _MOST_PIECES_CHAINED:
        joined = list(map(_joined, pieces[::2], pieces[1::2]))
        pieces = joined + pieces[2 * len(joined) :]
    for value, condition in reversed(pieces):
        otherwise = _either(value, condition, otherwise)
    return otherwise


def _joined(first: tuple[Range, Range], second: tuple[Range, Range]) -> tuple[Range, Range]:
    """One piece that stands for two in a row."""
    (value, condition), (later, later_condition) = first, second
    possibly = later_condition[1]
    either = _either(_either(value, condition, later), (possibly, possibly), value)
    return either, _rising("||", [condition, later_condition])


def _of_nonnegative(operator: str, ranges: list[Range]) -> Range:
    if operator == "*":
        return _rising("*", ranges)
    (low, high), (least, most) = ranges
    if operator == "/":
        return call("/", low, most), call("/", high, least)
    if isinstance(least, Number):
        return call("^", low, least), call("^", high, least)
    return _corners("^", *ranges)


def _product(ranges: list[Range], nonnegative: list[bool]) -> Range:
    """Multiplies from the left, in the order of evaluation, so that rounding cannot cross a bound."""
    result, known = ranges[0], nonnegative[0]
    for factor, factor_known in zip(ranges[1:], nonnegative[1:], strict=True):
        scales = (known and result[0] == result[1]) or (factor_known and factor[0] == factor[1])
        known = known and factor_known
        result = _rising("*", [result, factor]) if known or scales else _corners("*", result, factor)
    return result


def _of_any(operator: str, ranges: list[Range]) -> Range:
    low, high = ranges[0]
    least, most = ranges[-1]
    width = call("+", high, call("-", low))
    if operator in _RISING or operator in ("&&", "||"):
        return _rising(operator, ranges)
    if operator in _DOMAINS:
        first, last = _DOMAINS[operator]
        ends = [call(operator, call("min", call("max", value, first), last)) for value in (low, high)]
        return (ends[1], ends[0]) if operator == "acos" else (ends[0], ends[1])
    match operator:
        case "-" | "!":
            return call(operator, high), call(operator, low)
        case "<" | "<=":
            return call(operator, high, least), call(operator, low, most)
        case ">" | ">=":
            return call(operator, low, most), call(operator, high, least)
        case "==":
            surely = call("&&", call("==", low, most), call("==", high, least))
            return surely, call("&&", call("<=", low, most), call(">=", high, least))
        case "!=":
            return _of_any("!", [_of_any("==", ranges)])
        case "abs":
            return call("max", low, call("-", high), 0), call("max", call("-", low), high)
        case "cosh":
            return _rising("cosh", [_of_any("abs", ranges)])
        case "sin" | "cos":  # they change no faster than their argument; one evaluation serves both bounds
            radius = call("*", 0.5, width)
            middle = call(operator, call("+", low, radius))
            return call("max", call("+", middle, call("-", radius)), -1), call(
                "min", call("+", middle, radius), 1
            )
        case "tan":
            ends = [call("tan", low), call("tan", high)]
            return _unbounded_if(call("||", call(">", width, 3), call(">", *ends)), (ends[0], ends[1]))
        case "factorial":
            ends = [call("factorial", call("max", value, 0)) for value in (low, high)]
            dips = call("&&", call("<", low, 1), call(">", width, 0))
            return call("piecewise", _LEAST_FACTORIAL, dips, ends[0]), call("max", *ends)
        case "/":
            return (
                _corners("/", *ranges)
                if least == most
                else _unbounded_if(_holds_zero(ranges[1]), _corners("/", *ranges))
            )
        case "%":
            turns = _rising("floor", [_of_any("/", ranges)])
            whole_turn = call("min", least, 0), call("max", most, 0)
            same_turn = call("==", *turns)
            return _either(_corners("%", *ranges), (same_turn, same_turn), whole_turn)
    return _power(*ranges)


def _power(base: Range, exponent: Range) -> Range:
    """A power is monotonic on each side of zero, so its extremes lie at the ends or next to zero."""
    power = exponent[0]
    if isinstance(power, Number) and power.value >= 0:
        if power.value % 2 == 0:
            base = _of_any("abs", [base])
        elif power.value % 1:
            base = _rising("max", [base, (ZERO, ZERO)])
        return _rising("^", [base, exponent])
    whole = call("&&", call("==", *exponent), call("==", power, call("floor", power)))
    low, high = (call("piecewise", value, whole, call("max", value, 0)) for value in base)
    nearest_zero = call("min", call("max", low, 0), high)
    values = [call("^", value, end) for value in (low, nearest_zero, high) for end in dict.fromkeys(exponent)]
    pole = call("&&", call("<", power, 0), call("<", low, 0), call(">=", high, 0))
    if power != exponent[1]:  # an exponent that jumps between whole numbers flips a negative base's sign
        pole = call("||", pole, call("&&", call("<", base[0], 0), call("!=", *exponent)))
    return _unbounded_if(pole, (call("min", *values), call("max", *values)))


def _rising(operator: str, ranges: list[Range]) -> Range:
    return call(operator, *(low for low, _ in ranges)), call(operator, *(high for _, high in ranges))


def _corners(operator: str, left: Range, right: Range) -> Range:
    values = dict.fromkeys(call(operator, a, b) for a in left for b in right)
    return call("min", *values), call("max", *values)


def _either(value: Range, condition: Range, otherwise: Range) -> Range:
    surely, possibly = condition

    def bound(side: int, extreme: str) -> Expression:
        unsure = () if surely == possibly else (call(extreme, value[side], otherwise[side]), possibly)
        return call("piecewise", value[side], surely, *unsure, otherwise[side])

    return bound(0, "min"), bound(1, "max")


def _holds_zero(values: Range) -> Expression:
    return call("&&", call("<=", values[0], 0), call(">=", values[1], 0))


def _unbounded_if(condition: Expression, values: Range) -> Range:
    return _either((Number(-math.inf), Number(math.inf)), (condition, condition), values)
