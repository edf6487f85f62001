"""Sums and products taken apart and put together again."""

from collections.abc import Iterable

from cellnoise.model.expressions import ONE, ZERO, Call, Expression, Number, call


def number(value: float) -> Expression:
    """Any float as the tree that its text would parse to."""
    if value - value != 0:  # formulas have no word for infinity or NaN
        return call("/", number(0.0 if value != value else 1.0 if value > 0 else -1.0), 0)
    return call("-", -value) if value < 0 else Number(value + 0.0)


def product(parts: Iterable[Expression]) -> Expression:
    """A product without its factors of 1."""
    return call("*", *[part for part in parts if part != ONE] or [ONE])


def quotient(tops: Iterable[Expression], bottoms: Iterable[Expression]) -> Expression:
    """One product over another, with the factors that they share cancelled."""
    above, below = list(tops), []
    for bottom in bottoms:
        if bottom in above and bottom != ZERO:
            above.remove(bottom)
        elif bottom != ONE:
            below.append(bottom)
    return call("/", product(above), product(below)) if below else product(above)


def fraction(expression: Expression) -> tuple[list[Expression], list[Expression]]:
    """The factors above and below the line, however they are bracketed."""
    if not isinstance(expression, Call) or expression.operator not in ("*", "/"):
        return [expression], []
    tops, bottoms = fraction(expression.arguments[0])
    for argument in expression.arguments[1:]:
        above, below = fraction(argument)
        tops += above if expression.operator == "*" else below
        bottoms += below if expression.operator == "*" else above
    return tops, bottoms


def signed_terms(expression: Expression, positive: bool = True) -> list[tuple[bool, Expression]]:
    """The terms of a sum, each with whether it is added. A minus sign on a factor counts for its term."""
    match expression:
        case Call("+", terms):
            return [signed for term in terms for signed in signed_terms(term, positive)]
        case Call("-", (term,)):
            return signed_terms(term, not positive)
    tops, bottoms = fraction(expression)
    for at, top in enumerate(tops):
        if isinstance(top, Call) and top.operator == "-":
            return signed_terms(
                quotient([*tops[:at], *top.arguments, *tops[at + 1 :]], bottoms), not positive
            )
    return [(positive, expression)]
