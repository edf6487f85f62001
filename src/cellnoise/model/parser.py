"""Text to expression trees. This is the only way that users' formulas get in, and it runs nothing."""

import math
import re
from typing import NamedTuple

from cellnoise.model.expressions import (
    BINDING,
    COMPARISONS,
    PREFIX_BINDING,
    Call,
    Expression,
    Name,
    Number,
    call,
)
from cellnoise.model.operators import OPERATORS
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError, suggestion, underline

MAX_DEPTH = 64
MAX_SIZE = 20_000
MAX_LENGTH = 200_000

Formula = str | float | Expression

NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{NAME})"
    r"|(?P<sign>\*\*|[<>=!]=|&&|\|\||\S)"
)
_SIGN_SPELLINGS = {"**": "^", "and": "&&", "or": "||", "−": "-"}
_FUNCTION_SPELLINGS = {"log": "ln", "pow": "^", "mod": "%", "ceiling": "ceil"}
_FUNCTIONS = [name for name in OPERATORS if name.isidentifier()] + list(_FUNCTION_SPELLINGS)


def as_expression(formula: Formula) -> Expression:
    """A tree from text, a number or a tree."""
    if isinstance(formula, str):
        return parse(formula)
    if isinstance(formula, Expression):
        return _as_parsed(within_limits(formula))
    return Number(checks.number("a value that is not a formula in quotes", formula))


def _as_parsed(tree: Expression) -> Expression:
    """The tree that its own text parses to, in which (a*b)*c is a*b*c. So a saved model reads back equal."""
    if not isinstance(tree, Call) or tree.depth < 3:
        return tree
    first, *rest = map(_as_parsed, tree.arguments)
    joins = isinstance(first, Call) and first.operator == tree.operator in ("+", "*", "&&", "||")
    arguments = (*first.arguments, *rest) if isinstance(first, Call) and joins else (first, *rest)
    return tree if arguments == tree.arguments else Call(tree.operator, arguments)


def parse(text: str, start: int = 0) -> Expression:
    """The formula that runs from `start` to the end of `text`."""
    if len(text) > MAX_LENGTH:
        raise ModelError(f"the formula is longer than the limit of {MAX_LENGTH:,} characters")
    parser = _Parser(text, start)
    expression = parser.formula()
    parser.expect("", "an operator such as * or +")
    return expression


def within_limits(expression: Expression) -> Expression:
    """The same tree, unless it is too deep or too large to work with."""
    if expression.depth > MAX_DEPTH:
        raise ModelError(f"the formula nests deeper than the limit of {MAX_DEPTH} levels")
    if expression.size > MAX_SIZE:
        raise ModelError(f"the formula, written out in full, has more than the limit of {MAX_SIZE:,} terms")
    return expression


class _Token(NamedTuple):
    kind: str | None
    text: str
    start: int
    end: int


class _Parser:
    """Precedence climbing over a list of tokens."""

    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.nesting = 0
        tokens = [
            _Token("sign", _SIGN_SPELLINGS[found[0]], *found.span())
            if found[0] in _SIGN_SPELLINGS
            else _Token(found.lastgroup, found[0], *found.span())
            for found in _TOKEN.finditer(text, start)
        ]
        self.tokens = [_Token("end", "", len(text), len(text)), *reversed(tokens)]

    @property
    def ahead(self) -> _Token:
        return self.tokens[-1]

    def error(self, problem: str, token: _Token, remedy: str) -> ModelError:
        return ModelError(problem + underline(self.text, token.start, token.end, remedy))

    def unexpected(self, wanted: str) -> ModelError:
        problem = f"unexpected {self.ahead.text[:20]!r}" if self.ahead.text else "the formula ends too soon"
        return self.error(problem, self.ahead, f"expected {wanted}")

    def expect(self, text: str, wanted: str) -> None:
        if self.ahead.text != text:
            raise self.unexpected(wanted)
        self.tokens.pop()

    def binding(self) -> int:
        return BINDING.get("+" if self.ahead.text == "-" else self.ahead.text, 0)

    def formula(self, least: int = 1) -> Expression:
        self.nesting += 1
        if self.nesting > 2 * MAX_DEPTH:  # a bracket and the operator before it each take one
            raise ModelError(f"the formula nests deeper than the limit of {MAX_DEPTH} levels")
        left = self.operand()
        while (binding := self.binding()) >= least:
            left = within_limits(self.chain(left, binding))
        self.nesting -= 1
        return within_limits(left)

    def chain(self, first: Expression, binding: int) -> Expression:
        """A run of one operator. Long sums and products stay flat."""
        sign = self.ahead.text
        if sign in ("^", "/", "%"):
            self.tokens.pop()
            return call(sign, first, self.formula(binding if sign == "^" else binding + 1))
        operands, signs = [first], []
        while self.binding() == binding and self.ahead.text not in ("/", "%"):
            signs.append(self.tokens.pop().text)
            operand = self.formula(binding + 1)
            operands.append(call("-", operand) if signs[-1] == "-" else operand)
        if sign in COMPARISONS:  # a < b < c means a < b and b < c
            pairs = tuple(map(call, signs, operands, operands[1:]))
            return pairs[0] if len(pairs) == 1 else Call("&&", pairs)
        operator = "+" if sign == "-" else sign
        if isinstance(first, Call) and first.operator == operator:  # (a + b) + c is written back as a + b + c
            operands[:1] = first.arguments
        return call(operator, *operands)

    def operand(self) -> Expression:
        token = self.ahead
        if token.kind not in ("number", "name") and token.text not in ("(", "+", "-", "!"):
            raise self.unexpected("a number, a name or '('")
        self.tokens.pop()
        if token.kind == "number":
            if math.isinf(float(token.text)):
                raise self.error("the number is too large", token, "the largest is about 1e308")
            return Number(float(token.text))
        if token.text == "not":  # binds loosely, as in Python
            return call("!", self.formula(BINDING["<"]))
        if token.kind == "name":
            return self.function(token) if self.ahead.text == "(" else Name(token.text)
        if token.text == "(":
            inside = self.formula()
            self.expect(")", "')'")
            return inside
        operand = self.formula(PREFIX_BINDING)
        return operand if token.text == "+" else call(token.text, operand)

    def function(self, name: _Token) -> Expression:
        if name.text not in _FUNCTIONS:
            remedy = f"to multiply write {name.text}*(...); otherwise {suggestion(name.text, _FUNCTIONS)}"
            raise self.error(f"unknown function {name.text!r}", name, remedy)
        arguments: list[Expression] = []
        while not arguments or self.ahead.text == ",":
            self.tokens.pop()
            arguments.append(self.formula())
        self.expect(")", "',' or ')'")
        operator = _FUNCTION_SPELLINGS.get(name.text, name.text)
        _, fewest, most, _ = OPERATORS[operator]
        if operator == "piecewise" and (len(arguments) < fewest or len(arguments) % 2 == 0):
            raise self.error(
                "piecewise needs a last value", name, "write piecewise(value, condition, otherwise)"
            )
        if not fewest <= len(arguments) <= most:
            remedy = f"it takes {fewest}{' or more' if most > fewest else ''}"
            raise self.error(f"{name.text} was given {len(arguments)} argument(s)", name, remedy)
        return call(operator, *arguments)
