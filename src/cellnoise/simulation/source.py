"""Writing formulas as straight-line Python for the kernel.

Only row offsets, numbers and the operators below appear in the result: never a user's text.
"""

import math
from collections.abc import Iterable, Mapping

from cellnoise.model.expressions import COMPARISONS, Call, Expression, Name, Number
from cellnoise.simulation.program import WHOLE_POWERS

PREAMBLE = """\
import math
from math import inf, nan
import numpy as np
from cellnoise.simulation.kernel import direct, events, powers, thinning, vector_math
from cellnoise.simulation.kernel.primitives import called, entry, inlined, select, table_at
"""

_SPELLINGS = {
    "+": "{0} + {1}",
    "*": "{0} * {1}",
    "/": "{0} / {1}",
    "-": "-{0}",
    "%": "{0} - {1} * np.floor({0} / {1})",
    "^": "{0} ** {1}",
    **{sign: f"select({{0}} {sign} {{1}}, 1.0, 0.0)" for sign in COMPARISONS},
    "&&": "select(({0} != 0.0) & ({1} != 0.0), 1.0, 0.0)",
    "||": "select(({0} != 0.0) | ({1} != 0.0), 1.0, 0.0)",
    "!": "select({0} == 0.0, 1.0, 0.0)",
    "piecewise": "select({1} != 0.0, {0}, {2})",
    "min": "select(({0} < {1}) | ({0} != {0}), {0}, {1})",
    "max": "select(({0} > {1}) | ({0} != {0}), {0}, {1})",
    "abs": "abs({0})",
    "floor": "np.floor({0})",
    "ceil": "np.ceil({0})",
    "ln": "math.log({0})",
    "factorial": "select({0} >= 0.0, math.gamma({0} + 1.0), nan)",
    **{
        name: f"math.{name}({{0}})"
        for name in [
            "sqrt",
            "exp",
            "log2",
            "log10",
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "asin",
            "acos",
            "atan",
        ]
    },
}
_VECTOR_SPELLINGS = _SPELLINGS | {
    "^": "vector_math.power({0}, {1})",
    "exp": "vector_math.exp({0})",
    "ln": "vector_math.ln({0})",
    "log2": f"vector_math.ln({{0}}) * {1 / math.log(2)!r}",
    "log10": f"vector_math.ln({{0}}) * {1 / math.log(10)!r}",
    "sin": "vector_math.sine({0}, 0.0)",
    "cos": "vector_math.sine({0}, 0.5)",
    "tanh": "vector_math.tanh({0})",
}
# Inside these, a last-place error can change the answer outright, as in floor(log10(1000)). The
# functions that are exact at round arguments are then left to libm, at the price of a scalar loop.
_BRITTLE = {*COMPARISONS, "floor", "ceil", "%"}
_ROUND_SPELLINGS = _VECTOR_SPELLINGS | {name: _SPELLINGS[name] for name in ("^", "log2", "log10")}
_ALONE_SPELLINGS = _VECTOR_SPELLINGS | {"^": "powers.remembered(cell, {0}, {1})"}


def is_general_power(node: Expression) -> bool:
    """Whether it is a power that is not written out as a product."""
    if not isinstance(node, Call) or node.operator != "^":
        return False
    return not (isinstance(exponent := node.arguments[1], Number) and exponent.value in WHOLE_POWERS)


class Function:
    """The source of one function, with each distinct subexpression worked out once.

    `alone` says that the cell has a block to itself. `arguments` gives the name that each variable holds.
    """

    def __init__(
        self, signature: str, places: Mapping[str, int], *, alone: bool = False, **arguments: Name
    ) -> None:
        self._lines = ["@inlined", f"def {signature}:"]
        self._places = places
        self._spellings = _ALONE_SPELLINGS if alone else _VECTOR_SPELLINGS
        self._arguments = {name: variable for variable, name in arguments.items()}
        self._variables: dict[str, str] = {}
        self._done: dict[tuple[Expression, bool], str] = {}

    def value(self, expression: Expression, *, brittle: bool = False) -> str:
        """The variable or number that holds an expression's value."""
        if isinstance(expression, Number):
            return f"({float(expression.value)!r})"
        if isinstance(expression, Name):
            return self._arguments.get(expression) or self.keep(f"cell[{self._places[expression.name]}]")
        if (expression, brittle) not in self._done:
            self._done[expression, brittle] = self._call(expression, brittle)
        return self._done[expression, brittle]

    def find_at(self, expression: Expression, offset: int) -> None:
        """Say that an expression's value is already in a row."""
        self._done[expression, False] = self.keep(f"cell[{offset}]")

    def keep(self, code: str) -> str:
        """The variable that holds the result of some code."""
        if code not in self._variables:
            self._variables[code] = f"v{len(self._variables)}"
            self.add(f"{self._variables[code]} = {code}")
        return self._variables[code]

    def all_of(self, tests: Iterable[str]) -> str:
        """The variable that holds whether every test is true."""
        result = "True"
        for test in tests:
            result = test if result == "True" else self.keep(f"{result} & {test}")
        return result

    def add(self, line: str) -> None:
        self._lines.append(f"    {line}")

    def returning(self, code: str = "None") -> str:
        return "\n".join([*self._lines, f"    return {code}\n"])

    def _call(self, node: Call, brittle: bool) -> str:
        operator = node.operator
        values = [self.value(a, brittle=brittle or operator in _BRITTLE) for a in node.arguments]
        spelling = (_ROUND_SPELLINGS if brittle else self._spellings)[operator]
        exponent = node.arguments[-1]
        if operator == "^" and isinstance(exponent, Number) and not is_general_power(node):
            return self._whole_power(values[0], int(exponent.value))
        if operator == "piecewise":
            while len(values) > 1:
                values[-3:] = [self.keep(spelling.format(*values[-3:]))]
            return values[0]
        result = values[0] if len(values) > 1 else self.keep(spelling.format(values[0]))
        for value in values[1:]:
            result = self.keep(spelling.format(result, value))
        return result

    def _whole_power(self, base: str, exponent: int) -> str:
        if exponent == 1:
            return base
        half = self._whole_power(base, exponent // 2)
        square = self.keep(f"{half} * {half}")
        return self.keep(f"{square} * {base}") if exponent % 2 else square
