"""A model's arguments, from the forms in which users give them to the one form that it keeps."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from cellnoise.model.expressions import Expression
from cellnoise.model.noise import Noise
from cellnoise.model.parser import Formula, as_expression
from cellnoise.model.reactions import Reaction
from cellnoise.runtime.errors import ModelError, located

MAX_REACTIONS = 100_000


def reactions(given: str | Iterable[str | Reaction]) -> tuple[Reaction, ...]:
    if isinstance(given, str):
        given = [text for line in given.splitlines() if (text := line.partition("#")[0].strip())]
    lines = several("reactions", given, str | Reaction, "lines such as 'M -> ; d0*M'")
    if not lines:
        raise ModelError("the model has no reactions; add some, such as 'M -> ; d0*M'")
    if len(lines) > MAX_REACTIONS:
        raise ModelError(f"the model has {len(lines):,} reactions; the limit is {MAX_REACTIONS:,}")
    parsed = []
    for number, line in enumerate(lines, 1):
        with located(f"reaction {number}"):
            parsed.append(Reaction.parse(line) if isinstance(line, str) else line)
    return tuple(parsed)


def sources(given: Noise | Iterable[Noise]) -> tuple[Noise, ...]:
    return several("noise", given, Noise, "LogNormalOU, Static or Series")


def several(what: str, given: Any, kind: Any, expected: str) -> tuple[Any, ...]:
    if given is None:
        return ()
    items = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else (given,)
    for item in items:
        if not isinstance(item, kind):
            raise ModelError(f"{what} must be a list of {expected}, got {reprlib.repr(item)}")
    return items


def table(what: str, given: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise ModelError(f"{what} must map names to values, got {reprlib.repr(given)}")
    return dict(given or {})


def only_formulas(values: Mapping[str, Formula]) -> dict[str, Formula]:
    return {name: value for name, value in values.items() if isinstance(value, str | Expression)}


def formulas(kind: str, given: Mapping[str, Formula]) -> dict[str, Expression]:
    trees = {}
    for name, formula in given.items():
        with located(f"{kind} {name!r}"):
            trees[name] = as_expression(formula)
    return trees
