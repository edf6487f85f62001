"""The straight-line code that is particular to a model, written out as a Python module.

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

from cellnoise.model.bounds import Range, bounds, never_negative, switch_times
from cellnoise.model.expressions import TIME, ZERO, Expression, Name, Number, call, rewrite
from cellnoise.simulation.build import Build, lane_offsets, places_of
from cellnoise.simulation.kernel.rows import CLOCK, LANES, WINDOW_END, WINDOW_START
from cellnoise.simulation.program import Program
from cellnoise.simulation.source import PREAMBLE, Function

START, END = Name("window:start"), Name("window:end")


def build_direct(program: Program, *, alone: bool) -> Build:
    """The direct method, on the lanes or for one cell alone."""
    drivers = _drivers(program)
    offsets = lane_offsets(program, extra=2 * len(drivers))
    places = places_of(program, offsets)
    loop, fire = ("step_alone", _fire_by_table) if alone else ("step_lanes", _fire_by_masks)
    if program.timed:
        names = [row.name for rows in drivers.values() for row in rows]
        places |= dict(zip(names, offsets[-len(names) :].tolist(), strict=True))
        fragments = _thinning_fragments(program, places, drivers)
        stepping = f"thinning.{loop}(block, lanes, steps, (rates, excess, enclose, switch, unchanged, fire))"
    else:
        rates = Function("rates(cell)", places)
        values = [rates.value(propensity) for propensity in program.propensities]
        fragments = [
            rates.returning(f"{_sums(rates, values)}, {_sound(rates, program, program.propensities)}")
        ]
        stepping = f"direct.{loop}(block, lanes, steps, (rates, unchanged, fire))"
    entry = f"@entry\ndef advance(block, lanes, steps, tables):\n    return {stepping}\n"
    parts = [PREAMBLE, *fragments, fire(program, places), *trigger_fragments(program, places), entry]
    return Build("\n\n".join(parts), 1 if alone else LANES, offsets)


def _drivers(program: Program) -> dict[Expression, tuple[Name, Name]]:
    """The largest formulas in time that no reaction changes, each with the rows for its bounds."""
    drivers: dict[Expression, tuple[Name, Name]] = {}

    def collect(node: Expression) -> Expression | None:
        if TIME.name in node.names and any(name in program.model.initial for name in node.names):
            return None
        if TIME.name in node.names:
            drivers.setdefault(node, (Name(f"low:{len(drivers)}"), Name(f"high:{len(drivers)}")))
        return node

    for formula in (*program.propensities, *(trigger.condition for trigger in program.triggers)):
        rewrite(formula, collect)
    return drivers


def _thinning_fragments(
    program: Program, places: Mapping[str, int], drivers: Mapping[Expression, tuple[Name, Name]]
) -> list[str]:
    places = {**places, TIME.name: CLOCK, START.name: WINDOW_START, END.name: WINDOW_END}
    enclose = Function("enclose(cell)", places)
    for driver, rows in drivers.items():
        for row, bound in zip(rows, bounds(driver, START, END, program.nonnegative), strict=True):
            enclose.add(f"cell[{places[row.name]}] = {enclose.value(bound)}")

    def over_window(formula: Expression) -> Range:
        return bounds(formula, START, END, program.nonnegative, drivers)

    rates, excess = Function("rates(cell)", places), Function("excess(cell)", places)
    lows, gaps, excesses = [], [], []
    for propensity in program.propensities:
        low, high = over_window(propensity)
        if timed := low != high:
            low = call("max", low, 0)
            gaps.append(call("max", call("+", high, call("-", low)), 0))
        lows.append(rates.value(low))
        excesses.append(
            excess.value(call("max", call("+", propensity, call("-", low)), 0) if timed else ZERO)
        )
    gap = rates.value(call("+", *gaps) if gaps else ZERO)
    steady = [propensity for propensity in program.propensities if TIME.name not in propensity.names]
    tests = [f"({gap} < inf)", _sound(rates, program, steady, lows)]
    for trigger in program.triggers:
        if TIME.name in trigger.condition.names:
            tests.append("({} == {})".format(*map(rates.value, over_window(trigger.condition))))
    return [
        enclose.returning(),
        rates.returning(f"{_sums(rates, lows)}, {gap}, {_all(rates, tests)}"),
        excess.returning(f"{_sums(excess, excesses)}, {_sound(excess, program, program.propensities)}"),
        _switch(program, places, program.propensities),
    ]


def _running_sums(function: Function, values: list[str]) -> list[str]:
    sums: list[str] = []
    run = math.ceil(math.sqrt(len(values)))  # summed in runs, which the processor works on side by side
    for first in range(0, len(values), run):
        within = accumulate(values[first : first + run], lambda a, b: function.keep(f"{a} + {b}"))
        sums += [function.keep(f"{sums[-1]} + {total}") if first else total for total in within]
    return sums


def _sums(function: Function, values: list[str]) -> str:
    return f"({', '.join(_running_sums(function, values))},)"


def _sound(
    function: Function, program: Program, propensities: list[Expression], terms: list[str] | None = None
) -> str:
    """Whether no propensity is negative and their total (or that of `terms`) is finite."""
    total = _running_sums(function, terms or [function.value(p) for p in propensities])[-1]
    doubtful = [p for p in propensities if not never_negative(p, program.nonnegative)]
    return _all(function, [f"({total} < inf)", *(f"({function.value(p)} >= 0.0)" for p in doubtful)])


def timing_fragments(
    program: Program, places: Mapping[str, int], propensities: list[Expression]
) -> list[str]:
    """The fragments that watch the clock and the triggers, and the entry point that fires events."""
    watching = [_ceiling(program, places, propensities), _switch(program, places, propensities)]
    return watching + trigger_fragments(program, places)


def trigger_fragments(program: Program, places: Mapping[str, int]) -> list[str]:
    """`unchanged`, and the entry point that fires events."""
    fragments = []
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
    events: list[list[int]] = []
    assignments: list[list[int]] = []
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
