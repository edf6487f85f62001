"""Named formulas that refer to each other: rules, and starting values."""

import graphlib
import math
from collections.abc import Mapping

from cellnoise.model.expressions import TIME, Expression, Number, substitute
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import within_limits
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError, located

MAX_COUNT = 10**15  # counts are held in doubles, which are exact up to 9e15
CONSTANTS: dict[str, Expression] = {"pi": Number(math.pi)}  # unless the model gives the name a meaning


def in_order(definitions: Mapping[str, Expression]) -> list[str]:
    """The defined names, each after those that it uses."""
    uses = {
        name: sorted(n for n in formula.names if n in definitions) for name, formula in definitions.items()
    }
    try:
        return list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as cycle:
        raise ModelError(
            f"these are defined by each other in a circle: {' -> '.join(cycle.args[1])}"
        ) from None


def written_out(definitions: Mapping[str, Expression]) -> dict[str, Expression]:
    """The same definitions, with none referring to another."""
    done: dict[str, Expression] = {}
    for name in in_order(definitions):
        with located(f"rule {name!r}"):
            done[name] = within_limits(substitute(definitions[name], done))
    return done


def starting_values(known: Mapping[str, float], formulas: Mapping[str, Expression]) -> dict[str, float]:
    """The value at time 0 of every name, given numbers for some and formulas for the rest."""
    values = {TIME.name: 0.0} | {name: float(value) for name, value in known.items()}
    for name in in_order(formulas):
        values[name] = float(evaluate(formulas[name], values))
    return values


def as_count(what: str, value: object) -> int:
    """A number of molecules. Only the rounding error of arithmetic is forgiven, as in 0.1*30."""
    amount = checks.number(what, value, at_least=0, at_most=MAX_COUNT)
    if not math.isclose(amount, round(amount), rel_tol=1e-14, abs_tol=1e-9):
        raise ModelError(f"{what} must be a whole number of molecules, got {amount!r}")
    return round(amount)
