"""The straight-line code that is particular to a model, written out as a Python module.

Only row offsets, numbers and the operators below appear in it: never a user's text.

    rates(cell, time)          the running sums of the propensities, and whether they are all sound
    ceiling(cell, start, end)  a bound on their total, or infinity if a trigger may change meanwhile
    switch(cell)               the next time that the clock is compared with
    unchanged(cell)            whether every trigger is as it was when last inspected
    fire(cell, sums, draw)     apply the reaction in whose share of the sums the draw falls
    inspect(cell)              work out every trigger, priority and assigned value
"""

import math
from collections.abc import Iterable, Mapping
from itertools import accumulate

from cellnoise.model.bounds import bounds, never_negative, switch_times
from cellnoise.model.expressions import COMPARISONS, TIME, Call, Expression, Name, Number, call
from cellnoise.simulation.kernel.rows import CLOCK
from cellnoise.simulation.program import Program

START, END = Name("window:start"), Name("window:end")

PREAMBLE = """\
import math
from math import inf, nan
import numpy as np
from cellnoise.simulation.kernel import direct, events, vector_math
from cellnoise.simulation.kernel.primitives import entry, inlined, select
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


class Function:
    """The source of one function, with each distinct subexpression worked out once."""

    def __init__(self, signature: str, places: Mapping[str, int], **arguments: Name) -> None:
        self._lines = ["@inlined", f"def {signature}:"]
        self._places = places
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

    def keep(self, code: str) -> str:
        """The variable that holds the result of some code."""
        if code not in self._variables:
            self._variables[code] = f"v{len(self._variables)}"
            self.add(f"{self._variables[code]} = {code}")
        return self._variables[code]

    def add(self, line: str) -> None:
        self._lines.append(f"    {line}")

    def returning(self, code: str = "None") -> str:
        return "\n".join([*self._lines, f"    return {code}\n"])

    def _call(self, node: Call, brittle: bool) -> str:
        operator = node.operator
        values = [self.value(a, brittle=brittle or operator in _BRITTLE) for a in node.arguments]
        spelling = (_ROUND_SPELLINGS if brittle else _VECTOR_SPELLINGS)[operator]
        exponent = node.arguments[-1]
        if operator == "^" and isinstance(exponent, Number) and exponent.value in range(1, 17):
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


def direct_module(program: Program, places: Mapping[str, int], *, alone: bool) -> str:
    """The module that runs a program by the direct method, on the lanes or for one cell alone."""
    loop, fire = ("step_alone", _fire_by_table) if alone else ("step_lanes", _fire_by_masks)
    propose = "thin" if program.timed else "wait_and_pick"
    entry = (
        "@entry\ndef advance(block, lanes, steps, tables):\n"
        "    model = rates, ceiling, switch, unchanged, fire\n"
        f"    return direct.{loop}(block, lanes, steps, direct.{propose}, model)\n"
    )
    timing = timing_fragments(program, places, program.propensities if program.timed else [])
    return "\n\n".join([PREAMBLE, _rates(program, places), fire(program, places), *timing, entry])


def timing_fragments(
    program: Program, places: Mapping[str, int], propensities: list[Expression]
) -> list[str]:
    """The fragments that watch the clock and the triggers, and the entry point that fires events."""
    fragments = [_ceiling(program, places, propensities), _switch(program, places, propensities)]
    unchanged = Function("unchanged(cell)", {**places, TIME.name: CLOCK})
    tests = [
        f"({unchanged.value(t.condition)} == cell[{places[t.rows + ':held']}])" for t in program.triggers
    ]
    fragments.append(unchanged.returning(_all(unchanged, tests)))
    return fragments + ([_events(program, places)] if program.triggers else [])


def _all(function: Function, tests: Iterable[str]) -> str:
    result = "True"
    for test in tests:
        result = test if result == "True" else function.keep(f"{result} & {test}")
    return result


def _rates(program: Program, places: Mapping[str, int]) -> str:
    rates = Function("rates(cell, time)", places, time=TIME)
    values = [rates.value(propensity) for propensity in program.propensities]
    sums = list(accumulate(values, lambda total, value: rates.keep(f"{total} + {value}")))
    tests = [f"({sums[-1]} < inf)"] + [
        f"({value} >= 0.0)"
        for value, propensity in zip(values, program.propensities, strict=True)
        if not never_negative(propensity, program.nonnegative)
    ]
    return rates.returning(f"({', '.join(sums)},), {_all(rates, tests)}")


def _ceiling(program: Program, places: Mapping[str, int], propensities: list[Expression]) -> str:
    ceiling = Function("ceiling(cell, start, end)", places, start=START, end=END)
    highs = [bounds(propensity, START, END, program.nonnegative)[1] for propensity in propensities]
    bound = call("+", *highs) if highs else Number(0.0)
    for trigger in program.triggers:
        if TIME.name in trigger.condition.names:
            surely, possibly = bounds(trigger.condition, START, END, program.nonnegative)
            bound = call("piecewise", bound, call("==", surely, possibly), math.inf)
    return ceiling.returning(ceiling.value(bound))


def _switch(program: Program, places: Mapping[str, int], propensities: list[Expression]) -> str:
    switch = Function("switch(cell)", places)
    formulas = [*propensities, *(trigger.condition for trigger in program.triggers)]
    first = "inf"
    for time in dict.fromkeys(switch.value(t, brittle=True) for f in formulas for t in switch_times(f)):
        first = switch.keep(f"select(({time} >= cell[{CLOCK}]) & ({time} < {first}), {time}, {first})")
    return switch.returning(first)


def _changed_species(program: Program) -> list[str]:
    return list(dict.fromkeys(species for change in program.changes for species in change))


def _fire_by_masks(program: Program, places: Mapping[str, int]) -> str:
    """Going down the reactions, a species needs one select wherever its change differs from the next."""
    fire = Function("fire(cell, sums, draw)", places)
    for species in _changed_species(program):
        result, following = "0.0", 0
        for reaction, change in reversed(list(enumerate(program.changes))):
            if (by := change.get(species, 0)) != following:
                result, following = (
                    fire.keep(f"select({fire.keep(f'draw < sums[{reaction}]')}, {by}.0, {result})"),
                    by,
                )
        fire.add(f"cell[{places[species]}] += {result}")
    return fire.returning()


def _fire_by_table(program: Program, places: Mapping[str, int]) -> str:
    fire, species = Function("fire(cell, sums, draw)", places), _changed_species(program)
    table = [[float(change.get(name, 0)) for name in species] for change in program.changes]
    chosen = "0"
    for reaction in range(len(table) - 1):
        chosen = fire.keep(f"{chosen} + (draw >= sums[{reaction}])")
    for column, name in enumerate(species):
        fire.add(f"cell[{places[name]}] += CHANGES[{chosen}, {column}]")
    return f"CHANGES = np.array({table})\n\n\n{fire.returning()}"


def _events(program: Program, places: Mapping[str, int]) -> str:
    inspect = Function("inspect(cell)", {**places, TIME.name: CLOCK})
    events, assignments = [], []
    for trigger in program.triggers:
        results = {f"{trigger.rows}:holds": trigger.condition, f"{trigger.rows}:priority": trigger.priority}
        results |= {f"{assignment.rows}:value": assignment.value for assignment in trigger.assignments}
        for row, formula in results.items():
            inspect.add(f"cell[{places[row]}] = {inspect.value(formula, brittle=True)}")
        span = [len(assignments), len(assignments) + len(trigger.assignments)]
        options = [int(trigger.event.persistent), int(trigger.event.values_at_trigger)]
        events.append([places[f"{trigger.rows}:held"], *span, *options])
        assignments += [[places[f"{a.rows}:value"], places[a.target], a.kind] for a in trigger.assignments]
    return (
        f"EVENTS = np.array({events})\nASSIGNMENTS = np.array({assignments}, np.int64).reshape(-1, 3)\n\n\n"
        f"{inspect.returning()}\n\n@entry\ndef respond(cell, lanes, steps, tables):\n"
        "    return events.fire_events(cell, inspect, EVENTS, ASSIGNMENTS)\n"
    )
