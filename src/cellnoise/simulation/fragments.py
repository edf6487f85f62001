"""The direct method's straight-line code for one model, written out as a Python module.

    stage(cell)             on the lanes, lay out the powers that are worked out before `rates`
    rates(cell)             the running sums of the propensities, and whether they are all sound
    fire(cell, sums, draw)  apply the reaction in whose share of the sums the draw falls

With rates in time, `rates` sums their lower bounds and also gives the gap to their upper bounds, and:

    enclose(cell)           bound the formulas in time over the cell's window
    excess(cell)            the running sums of the true propensities' excess over their lower bounds
"""

import math
from collections.abc import Mapping
from itertools import accumulate, count

from cellnoise.model.bounds import Range, bounds, never_negative
from cellnoise.model.expressions import TIME, ZERO, Call, Expression, Name, call, rewrite, walk
from cellnoise.simulation.build import Build, lane_offsets, places_of
from cellnoise.simulation.kernel.powers import BASE, EXPONENT, RESULT, STAGED_SIZE
from cellnoise.simulation.kernel.rows import CLOCK, LANES, WINDOW_END, WINDOW_START
from cellnoise.simulation.program import Program, Trigger
from cellnoise.simulation.source import PREAMBLE, Function, is_general_power
from cellnoise.simulation.triggers import (
    END,
    START,
    as_held,
    events_fragment,
    switch_fragment,
    unchanged_fragment,
)

Drivers = dict[Expression, tuple[Name, Name]]

_ENTRY = """\
@entry
def advance(block, lanes, steps, tables):
    model = {model}
    return {method}.{stepping}
"""
_CLOCKS = {TIME.name: CLOCK, START.name: WINDOW_START, END.name: WINDOW_END}
# Whether the triggers that only follow the clock hold still over the window, and start it as last inspected.
_CALM, _AS_HELD = "window:calm", "window:as held"


def build_direct(program: Program, *, alone: bool) -> Build:
    """The direct method, on the lanes or for one cell alone."""
    drivers = _drivers(program)
    extra = [row.name for rows in drivers.values() for row in rows] + [_CALM, _AS_HELD] * program.timed
    offsets = lane_offsets(program, len(extra))
    places = places_of(program, offsets, extra) | _CLOCKS
    rates = Function("rates(cell)", places, alone=alone)
    if alone:
        powers, fragments = [], [_fire_by_table(program, places)]
        stepping = "step_alone(block, lanes, steps, model)"
    else:
        powers, scratch = _costly_powers(program), int(offsets[-1]) + LANES
        fragments = [_fire_by_masks(program, places), _stage(powers, scratch, places, rates)]
        stepping = f"step_lanes(block, lanes, steps, model, (stage, {scratch}, {len(powers)}))"
    if program.timed:
        fragments += _thinning_fragments(program, places, drivers, rates)
        method, model = "thinning", "rates, excess, enclose, switch, unchanged, fire"
    else:
        fragments += [_steady_rates(program, rates), unchanged_fragment(program, places)]
        method, model = "direct", "rates, unchanged, fire"
    entry = _ENTRY.format(model=model, method=method, stepping=stepping)
    source = "\n\n".join([PREAMBLE, *fragments, events_fragment(program, places), entry])
    return Build(source, 1 if alone else LANES, offsets, len(powers) * STAGED_SIZE)


def _steady_rates(program: Program, rates: Function) -> str:
    values = [rates.value(propensity) for propensity in program.propensities]
    return rates.returning(f"{_sums(rates, values)}, {_sound(rates, program, program.propensities)}")


def _costly_powers(program: Program) -> list[Call]:
    """The general powers in the propensities that do not follow the clock."""
    nodes = dict.fromkeys(node for propensity in program.propensities for node in walk(propensity))
    return [n for n in nodes if isinstance(n, Call) and is_general_power(n) and TIME.name not in n.names]


def _stage(powers: list[Call], first: int, places: Mapping[str, int], rates: Function) -> str:
    """The fragment that lays out each power's rows, from which `rates` then takes the result."""
    stage = Function("stage(cell)", places)
    for rows, power in zip(count(first, STAGED_SIZE), powers):
        for row, argument in zip((BASE, EXPONENT), power.arguments, strict=True):
            stage.add(f"cell[{rows + row}] = {stage.value(argument)}")
        rates.find_at(power, rows + RESULT)
    return stage.returning()


def _is_driver(program: Program, formula: Expression) -> bool:
    """Whether a formula follows the clock, and no reaction changes it."""
    return TIME.name in formula.names and program.model.initial.keys().isdisjoint(formula.names)


def _drivers(program: Program) -> Drivers:
    """The largest formulas in time that no reaction changes, each with the rows for its bounds."""
    drivers: Drivers = {}

    def collect(node: Expression) -> Expression | None:
        if _is_driver(program, node):
            drivers.setdefault(node, (Name(f"low:{len(drivers)}"), Name(f"high:{len(drivers)}")))
        return None if TIME.name in node.names and node not in drivers else node

    watched = [t.condition for t in program.triggers if not _is_driver(program, t.condition)]
    for formula in (*program.propensities, *watched):
        rewrite(formula, collect)
    return drivers


def _thinning_fragments(
    program: Program, places: Mapping[str, int], drivers: Drivers, rates: Function
) -> list[str]:
    def over_window(formula: Expression) -> Range:
        return bounds(formula, START, END, program.nonnegative, drivers)

    excess = Function("excess(cell)", places)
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
    scheduled = [trigger for trigger in program.triggers if _is_driver(program, trigger.condition)]
    watched = [trigger for trigger in program.triggers if not _is_driver(program, trigger.condition)]
    unchanged = Function("unchanged(cell)", places)
    same = as_held(unchanged, watched, places)
    if scheduled:
        tests.append(f"(cell[{places[_CALM]}] != 0.0)")
        same.append(f"(cell[{places[_AS_HELD]}] != 0.0)")
    for trigger in watched:
        if TIME.name in trigger.condition.names:
            tests.append("({} == {})".format(*map(rates.value, over_window(trigger.condition))))
    return [
        _enclose(program, places, drivers, scheduled),
        unchanged.returning(unchanged.all_of(same)),
        rates.returning(f"{_sums(rates, lows)}, {gap}, {rates.all_of(tests)}"),
        excess.returning(f"{_sums(excess, excesses)}, {_sound(excess, program, program.propensities)}"),
        switch_fragment(program, places, program.propensities),
    ]


def _enclose(program: Program, places: Mapping[str, int], drivers: Drivers, scheduled: list[Trigger]) -> str:
    """Triggers that only follow the clock are judged here, once for a window, however many they are."""
    enclose = Function("enclose(cell)", {**places, TIME.name: WINDOW_START})
    for driver, rows in drivers.items():
        for row, bound in zip(rows, bounds(driver, START, END, program.nonnegative), strict=True):
            enclose.add(f"cell[{places[row.name]}] = {enclose.value(bound)}")
    if scheduled:
        ranges = [bounds(trigger.condition, START, END, program.nonnegative) for trigger in scheduled]
        calm = [f"({enclose.value(surely)} == {enclose.value(possibly)})" for surely, possibly in ranges]
        for name, tests in ((_CALM, calm), (_AS_HELD, as_held(enclose, scheduled, places))):
            enclose.add(f"cell[{places[name]}] = select({enclose.all_of(tests)}, 1.0, 0.0)")
    return enclose.returning()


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
    return function.all_of([f"({total} < inf)", *(f"({function.value(p)} >= 0.0)" for p in doubtful)])


def _changed_species(program: Program) -> list[str]:
    return list(dict.fromkeys(species for change in program.changes for species in change))


def _fire_by_masks(program: Program, places: Mapping[str, int]) -> str:
    """Going down the reactions, a species needs one select wherever its change differs from the next."""
    fire = Function("fire(cell, sums, draw)", places)
    for species in _changed_species(program):
        result, following = "0.0", 0
        for reaction, change in reversed(list(enumerate(program.changes))):
            if (by := change.get(species, 0)) != following:
                up_to_here = fire.keep(f"draw < sums[{reaction}]")
                result, following = fire.keep(f"select({up_to_here}, {by}.0, {result})"), by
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
