"""libsbml's syntax trees to formulas, with function definitions written out."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import libsbml

from cellnoise.formats.sbml.algebra import number
from cellnoise.model.bounds import as_condition
from cellnoise.model.expressions import COMPARISONS, ONE, TIME, ZERO, Expression, Name, call, substitute
from cellnoise.model.parser import MAX_DEPTH, within_limits
from cellnoise.runtime.errors import ModelError, unknown

AVOGADRO = 6.02214179e23  # the value that SBML level 3 fixes
MAX_EXPANSION = 2_000_000  # terms that all calls of function definitions may come to

Symbols = Mapping[str, Expression]

# MathML's names for the operators that formulas have too.
ELEMENTS = {
    **{name: name for name in ("abs", "floor", "exp", "ln", "factorial", "min", "max")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{"asin": "arcsin", "acos": "arccos", "atan": "arctan", "ceil": "ceiling"},
    **{"+": "plus", "-": "minus", "*": "times", "/": "divide", "^": "power"},
    **{"<": "lt", "<=": "leq", ">": "gt", ">=": "geq", "==": "eq", "!=": "neq"},
    **{"&&": "and", "||": "or", "!": "not"},
}
_OPERATORS = {element: operator for operator, element in ELEMENTS.items()}
_ELEMENT_OF_TYPE = {
    getattr(libsbml, constant): constant.rpartition("_")[2].lower()
    for constant in dir(libsbml)
    if constant.startswith("AST_")
}
_CONSTANTS = {
    libsbml.AST_NAME_TIME: TIME,
    libsbml.AST_NAME_AVOGADRO: number(AVOGADRO),
    libsbml.AST_CONSTANT_PI: number(math.pi),
    libsbml.AST_CONSTANT_E: number(math.e),
    libsbml.AST_CONSTANT_TRUE: ONE,
    libsbml.AST_CONSTANT_FALSE: ZERO,
}


def _inverse(x: Expression) -> Expression:
    return call("/", 1, x)


def _minus(a: Expression | float, b: Expression | float) -> Expression:
    return call("+", a, call("-", b))


def _sign(x: Expression) -> Expression:
    return call("piecewise", number(-1), call("<", x, 0), 1)


def _asinh(x: Expression) -> Expression:
    root = call("sqrt", call("+", call("^", x, 2), 1))
    return call("*", _sign(x), call("ln", call("+", call("abs", x), root)))  # no cancellation below zero


def _acosh(x: Expression) -> Expression:
    return call("ln", call("+", x, call("sqrt", _minus(call("^", x, 2), 1))))


def _atanh(x: Expression) -> Expression:
    return call("*", 0.5, call("ln", call("/", call("+", 1, x), _minus(1, x))))


def _log(base: Expression, x: Expression) -> Expression:
    named = {number(10): "log10", number(2): "log2"}.get(base)
    return call(named, x) if named else call("/", call("ln", x), call("ln", base))


def _quotient(a: Expression, b: Expression) -> Expression:
    ratio = call("/", a, b)
    return call("piecewise", call("ceil", ratio), call("<", ratio, 0), call("floor", ratio))


_OF_ONE: dict[str, Callable[..., Expression]] = {
    "sec": lambda x: _inverse(call("cos", x)),
    "csc": lambda x: _inverse(call("sin", x)),
    "cot": lambda x: _inverse(call("tan", x)),
    "sech": lambda x: _inverse(call("cosh", x)),
    "csch": lambda x: _inverse(call("sinh", x)),
    "coth": lambda x: _inverse(call("tanh", x)),
    "arcsec": lambda x: call("acos", _inverse(x)),
    "arccsc": lambda x: call("asin", _inverse(x)),
    "arccot": lambda x: call("atan", _inverse(x)),
    "arcsinh": _asinh,
    "arccosh": _acosh,
    "arctanh": _atanh,
    "arcsech": lambda x: _acosh(_inverse(x)),
    "arccsch": lambda x: _asinh(_inverse(x)),
    "arccoth": lambda x: _atanh(_inverse(x)),
    "root": lambda x: call("sqrt", x),
    "log": lambda x: call("log10", x),
}
_OF_TWO: dict[str, Callable[..., Expression]] = {
    "root": lambda n, x: call("sqrt", x) if n == number(2) else call("^", x, _inverse(n)),
    "log": _log,
    "quotient": _quotient,  # it rounds toward zero, so the remainder has the sign of the dividend
    "rem": lambda a, b: call("*", _sign(a), call("%", call("abs", a), call("abs", b))),
    "implies": lambda a, b: call("||", call("!", a), b),
}


def _applied(element: str, arguments: list[Expression]) -> Expression:
    """A MathML operator in terms of the operators that formulas have."""
    operator, count = _OPERATORS.get(element), len(arguments)
    if lowered := {1: _OF_ONE, 2: _OF_TWO}.get(count, {}).get(element):
        return lowered(*arguments)
    if element == "piecewise":  # with no last value it is undefined, and a run that gets there says so
        pieces = arguments if count % 2 else [*arguments, number(math.nan)]
        return call(element, *pieces) if len(pieces) > 1 else pieces[0]
    if element == "xor":
        return call("==", call("%", call("+", 0, *map(as_condition, arguments)), 2), 1)
    if operator in ("&&", "||"):
        return call(operator, *arguments, *[float(operator == "&&")] * (2 - count))
    if operator in ("+", "*"):
        return call(operator, *arguments or [ONE if operator == "*" else ZERO])
    if operator in COMPARISONS and count >= 2:
        pairs = [call(operator, a, b) for a, b in pairwise(arguments)]
        return pairs[0] if count == 2 else call("&&", *pairs)
    if operator is None and element not in _OF_ONE and element not in _OF_TWO:
        raise ModelError(f"the MathML function {element!r} is not supported; write the formula without it")
    expected = (
        2 if operator in ("/", "^", *COMPARISONS) else max(count, 1) if operator in ("min", "max") else 1
    )
    if operator is None or count != expected:
        raise ModelError(f"<{element}> cannot take {count} argument(s)")
    return call(operator, *arguments)


class Translator:
    """Turns the formulas of one SBML model into trees."""

    def __init__(self, model: Any) -> None:
        self.definitions = {function.getId(): function for function in model.getListOfFunctionDefinitions()}
        self.bodies: dict[str, Expression | None] = {}
        self.nesting = 0
        self.expanded = 0

    def formula(self, node: Any, symbols: Symbols) -> Expression:
        """The tree of a libsbml node, in which each name stands for what `symbols` gives it."""
        if node is None:
            raise ModelError("the formula is missing")
        kind = node.getType()
        if kind == libsbml.AST_NAME:
            if (name := node.getName()) not in symbols:
                raise ModelError(unknown("name", name, symbols))
            return symbols[name]
        if kind == libsbml.AST_REAL_E:  # libsbml's own product is off in the last digit
            mantissa = node.getMantissa()
            return number(
                float(f"{mantissa:.30f}e{node.getExponent()}") if math.isfinite(mantissa) else mantissa
            )
        if kind in (libsbml.AST_INTEGER, libsbml.AST_REAL, libsbml.AST_RATIONAL):
            return number(node.getValue())
        if kind in _CONSTANTS:
            return _CONSTANTS[kind]
        self.nesting += 1
        if self.nesting > 2 * MAX_DEPTH:
            raise ModelError(f"the formula nests deeper than the limit of {MAX_DEPTH} levels")
        tree = self._operation(node, kind, symbols)
        self.nesting -= 1
        return within_limits(tree)

    def _operation(self, node: Any, kind: int, symbols: Symbols) -> Expression:
        if kind == libsbml.AST_FUNCTION_DELAY:
            raise ModelError("delay() is not supported; model the delay as a chain of reactions")
        if kind == libsbml.AST_FUNCTION_RATE_OF:
            raise ModelError("rateOf() has no meaning for counts that jump; write out the rate instead")
        if kind == libsbml.AST_TIMES or _adds(node, kind):
            return self._chain(node, kind == libsbml.AST_TIMES, symbols)
        arguments = [self.formula(node.getChild(at), symbols) for at in range(node.getNumChildren())]
        if kind == libsbml.AST_FUNCTION:
            return self._called(node.getName(), arguments)
        return _applied(_ELEMENT_OF_TYPE.get(kind) or node.getName(), arguments)

    def _chain(self, node: Any, multiplies: bool, symbols: Symbols) -> Expression:
        """A long sum or product, which libsbml nests to the left, as one flat call."""
        kind, backwards = node.getType(), []
        while kind == libsbml.AST_TIMES if multiplies else _adds(node, kind):
            if not (count := node.getNumChildren()):
                break
            for at in range(count - 1, 0, -1):
                operand = self.formula(node.getChild(at), symbols)
                backwards.append(call("-", operand) if kind == libsbml.AST_MINUS else operand)
            node = node.getChild(0)
            kind = node.getType()
        else:
            backwards.append(self.formula(node, symbols))
        return _applied("times" if multiplies else "plus", backwards[::-1])

    def _called(self, name: str, arguments: list[Expression]) -> Expression:
        if name not in self.definitions:
            raise ModelError(unknown("function", name, self.definitions))
        definition = self.definitions[name]
        slots = [Name(f"#{at}") for at in range(definition.getNumArguments())]
        if name not in self.bodies:
            self.bodies[name] = None
            if "sbml.org/annotations/distribution" in definition.getAnnotationString():
                raise ModelError(f"function {name!r} draws random numbers; use a noise source instead")
            own = {definition.getArgument(at).getName(): slot for at, slot in enumerate(slots)}
            if None in own or len(own) < len(slots):
                raise ModelError(f"each argument of function {name!r} needs a name of its own")
            try:
                self.bodies[name] = self.formula(definition.getBody(), own)
            except ModelError as error:
                error.places = error.places or [f"function {name!r}"]  # the innermost, of what may be many
                raise
        if (body := self.bodies[name]) is None:
            raise ModelError(f"function {name!r} calls itself, which SBML forbids")
        if len(arguments) != len(slots):
            raise ModelError(f"function {name!r} takes {len(slots)} argument(s), got {len(arguments)}")
        self.expanded += body.size
        if self.expanded > MAX_EXPANSION:
            raise ModelError(
                f"the functions, written out, have more than the limit of {MAX_EXPANSION:,} terms"
            )
        return substitute(body, {slot.name: value for slot, value in zip(slots, arguments, strict=True)})


def _adds(node: Any, kind: int) -> bool:
    return bool(kind == libsbml.AST_PLUS or (kind == libsbml.AST_MINUS and node.getNumChildren() == 2))
