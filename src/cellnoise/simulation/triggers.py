"""The straight-line code that watches a model's clock and triggers, for every compiled method.

ceiling(cell, start, end)  a bound on some propensities' total, or infinity if a trigger may change
switch(cell)               the next time that the clock is compared with
unchanged(cell)            whether every trigger is as it was when last inspected
inspect(cell)              work out every trigger, priority and assigned value
"""

import math
from collections.abc import Mapping

from cellnoise.model.bounds import bounds, switch_times
from cellnoise.model.expressions import TIME, Expression, Name, Number, call
from cellnoise.simulation.kernel.rows import CLOCK
from cellnoise.simulation.program import Program, Trigger
from cellnoise.simulation.source import Function

START, END = Name("window:start"), Name("window:end")


def timing_fragments(
    program: Program, places: Mapping[str, int], propensities: list[Expression]
) -> list[str]:
    """The fragments that watch the clock and the triggers, and the entry point that fires events."""
    return [
        _ceiling(program, places, propensities),
        switch_fragment(program, places, propensities),
        unchanged_fragment(program, places),
        events_fragment(program, places),
    ]


def unchanged_fragment(program: Program, places: Mapping[str, int]) -> str:
    unchanged = Function("unchanged(cell)", {**places, TIME.name: CLOCK})
    return unchanged.returning(unchanged.all_of(as_held(unchanged, program.triggers, places)))


def as_held(function: Function, triggers: list[Trigger], places: Mapping[str, int]) -> list[str]:
    """For each trigger, the test that it is as it was when last inspected."""
    return [f"({function.value(t.condition)} == cell[{places[t.rows + ':held']}])" for t in triggers]


def _ceiling(program: Program, places: Mapping[str, int], propensities: list[Expression]) -> str:
    ceiling = Function("ceiling(cell, start, end)", places, start=START, end=END)
    highs = [bounds(propensity, START, END, program.nonnegative)[1] for propensity in propensities]
    bound = call("+", *highs) if highs else Number(0.0)
    for trigger in program.triggers:
        if TIME.name in trigger.condition.names:
            surely, possibly = bounds(trigger.condition, START, END, program.nonnegative)
            bound = call("piecewise", bound, call("==", surely, possibly), math.inf)
    return ceiling.returning(ceiling.value(bound))


def switch_fragment(program: Program, places: Mapping[str, int], propensities: list[Expression]) -> str:
    switch = Function("switch(cell)", places)
    formulas = [*propensities, *(trigger.condition for trigger in program.triggers)]
    first = "inf"
    for time in dict.fromkeys(switch.value(t, brittle=True) for f in formulas for t in switch_times(f)):
        first = switch.keep(f"select(({time} >= cell[{CLOCK}]) & ({time} < {first}), {time}, {first})")
    return switch.returning(first)


def events_fragment(program: Program, places: Mapping[str, int]) -> str:
    """`inspect`, and the entry point that fires events."""
    if not program.triggers:
        return ""
    inspect = Function("inspect(cell)", {**places, TIME.name: CLOCK})
    events: list[list[int]] = []
    assignments: list[list[int]] = []
    copies: list[list[int]] = []  # tabled, since a division can partition thousands of species
    for trigger in program.triggers:
        results = {f"{trigger.rows}:holds": trigger.condition, f"{trigger.rows}:priority": trigger.priority}
        results |= {f"{assignment.rows}:value": assignment.value for assignment in trigger.assignments}
        for row, formula in results.items():
            if isinstance(formula, Name) and formula != TIME:
                copies.append([places[row], places[formula.name]])
            else:
                inspect.add(f"cell[{places[row]}] = {inspect.value(formula, brittle=True)}")
        span = [len(assignments), len(assignments) + len(trigger.assignments)]
        options = [int(trigger.event.persistent), int(trigger.event.values_at_trigger)]
        events.append([places[f"{trigger.rows}:held"], *span, *options])
        assignments += [[places[f"{a.rows}:value"], places[a.target], a.kind] for a in trigger.assignments]
    return (
        f"COPIES = np.array({copies}, np.int64).reshape(-1, 2)\n"
        f"EVENTS = np.array({events})\nASSIGNMENTS = np.array({assignments}, np.int64).reshape(-1, 3)\n\n\n"
        f"{inspect.returning()}\n\n@entry\ndef respond(cell, lanes, steps, tables):\n"
        "    return events.fire_events(cell, inspect, COPIES, EVENTS, ASSIGNMENTS)\n"
    )
