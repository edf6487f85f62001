"""Formulas as immutable trees.

Everything is a real number: a condition is 1 or 0, and any number but 0 counts as true.
`operators.OPERATORS` lists what a `Call` can be.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

SMALL_SIZE = 200  # up to here, visiting a shared branch again costs less than remembering it


class _Node:
    names: frozenset[str] = frozenset()
    depth = 1
    size = 1

    def __str__(self) -> str:
        return _written(self)[0]


@dataclass(frozen=True)
class Number(_Node):
    value: float


@dataclass(frozen=True)
class Name(_Node):
    """A species, a parameter, a rule or the clock."""

    name: str

    def __post_init__(self) -> None:
        vars(self)["names"] = frozenset([self.name])


@dataclass(frozen=True)
class Call(_Node):
    """An operator or a function, applied to its arguments."""

    operator: str
    arguments: tuple[Expression, ...]

    def __post_init__(self) -> None:
        # Worked out once, because trees share branches and a walk would visit them many times.
        names, depth, size = [], 0, 1
        for argument in self.arguments:
            names.append(argument.names)
            depth, size = max(depth, argument.depth), size + argument.size
        vars(self).update(
            names=frozenset().union(*names),
            depth=depth + 1,
            size=size,
            _hash=hash((self.operator, self.arguments)),
        )

    def __hash__(self) -> int:
        return int(vars(self)["_hash"])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Call) or vars(self)["_hash"] != vars(other)["_hash"]:
            return False
        if self.size > SMALL_SIZE:
            return _same(self, other)
        return self.operator == other.operator and self.arguments == other.arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (self.operator, self.arguments)  # the hash of a string differs between processes


Expression = Number | Name | Call

TIME = Name("time")
ZERO, ONE = Number(0.0), Number(1.0)
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def _same(one: Call, other: Call) -> bool:
    """Equality that compares each pair of shared branches once."""
    seen, waiting = set(), [(one, other)]
    while waiting:
        one, other = waiting.pop()
        if one.operator != other.operator or len(one.arguments) != len(other.arguments):
            return False
        for left, right in zip(one.arguments, other.arguments, strict=True):
            if not (isinstance(left, Call) and isinstance(right, Call)):
                if left != right:
                    return False
            elif left is not right and (pair := (id(left), id(right))) not in seen:
                seen.add(pair)
                waiting.append((left, right))
    return True


def call(operator: str, *arguments: Expression | float) -> Expression:
    """Build a call; an operator that folds many arguments gives a lone argument back."""
    trees = tuple(a if isinstance(a, Expression) else Number(float(a)) for a in arguments)
    if len(trees) == 1 and operator in ("+", "*", "min", "max"):
        return trees[0]
    return Call(operator, trees)


def walk(expression: Expression) -> Iterator[Expression]:
    """Every distinct node of a tree, parents first."""
    seen, waiting = {expression}, [expression]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Call):
            fresh = [argument for argument in dict.fromkeys(node.arguments) if argument not in seen]
            seen.update(fresh)
            waiting.extend(reversed(fresh))


def rewrite(expression: Expression, replacement: Callable[[Expression], Expression | None]) -> Expression:
    """Replace, from the root down, each node for which `replacement` gives a tree."""
    done: dict[Expression, Expression] = {}

    def visit(node: Expression) -> Expression:
        if node not in done:
            result = replacement(node)
            if result is None and isinstance(node, Call):
                result = Call(node.operator, tuple(map(visit, node.arguments)))
            done[node] = result or node
        return done[node]

    return visit(expression)


def substitute(expression: Expression, definitions: Mapping[str, Expression]) -> Expression:
    """Replace names by trees, all at once."""

    defined = definitions.keys()

    def replacement(node: Expression) -> Expression | None:
        if defined.isdisjoint(node.names):
            return node
        return definitions[node.name] if isinstance(node, Name) else None

    return expression if defined.isdisjoint(expression.names) else rewrite(expression, replacement)


def factors(expression: Expression) -> list[Expression]:
    """The factors of a product, however it is bracketed; anything else is its own one factor."""
    if isinstance(expression, Call) and expression.operator == "*":
        return [factor for argument in expression.arguments for factor in factors(argument)]
    return [expression]


BINDING = {"||": 1, "&&": 2, **dict.fromkeys(COMPARISONS, 3), "+": 4, "*": 5, "/": 5, "%": 5, "^": 7}
PREFIX_BINDING = 6
_ATOM_BINDING = 8


def _written(node: object) -> tuple[str, int]:
    """Text that parses back to the same value, and how tightly it binds."""

    def operand(argument: Expression, least: int) -> str:
        text, binding = _written(argument)
        return text if binding >= least else f"({text})"

    match node:
        case Number(value):
            return repr(float(value)).removesuffix(".0"), PREFIX_BINDING if value < 0 else _ATOM_BINDING
        case Name(name):
            return name, _ATOM_BINDING
        case Call("-" | "!" as sign, (argument,)):
            return sign + operand(argument, PREFIX_BINDING + 1), PREFIX_BINDING
        case Call(operator, (first, *rest)) if operator in BINDING:
            binding = BINDING[operator]
            text = operand(first, binding + (operator == "^" or operator in COMPARISONS))
            for argument in rest:
                if operator == "+" and isinstance(argument, Call) and argument.operator == "-":
                    text += " - " + operand(argument.arguments[0], binding + 1)
                else:
                    text += (operator if operator in "*/^" else f" {operator} ") + operand(
                        argument, binding + 1
                    )
            return text, binding
    assert isinstance(node, Call)
    return f"{node.operator}({', '.join(map(str, node.arguments))})", _ATOM_BINDING
