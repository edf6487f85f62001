"""The direct method's straight-line code for one model, written out as a Python module.

    rates(cell)             the running sums of the propensities, and whether they are all sound
    fire(cell, sums, draw)  apply the reaction in whose share of the sums the draw falls

With rates in time, `rates` sums their lower bounds and also gives the gap to their upper bounds, and:

    enclose(cell)           bound the formulas in time over the cell's window
    excess(cell)            the running sums of the true propensities' excess over their lower bounds
"""

import math
from collections.abc import Mapping
from itertools import accumulate

from cellnoise.model.bounds import Range, bounds, never_negative
from cellnoise.model.expressions import TIME, ZERO, Expression, Name, call, rewrite
from cellnoise.simulation.build import Build, lane_offsets, places_of
from cellnoise.simulation.kernel.rows import CLOCK, LANES, WINDOW_END, WINDOW_START
from cellnoise.simulation.program import Program
from cellnoise.simulation.source import PREAMBLE, Function
from cellnoise.simulation.triggers import END, START, switch_fragment, trigger_fragments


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
        rates.returning(f"{_sums(rates, lows)}, {gap}, {rates.all_of(tests)}"),
        excess.returning(f"{_sums(excess, excesses)}, {_sound(excess, program, program.propensities)}"),
        switch_fragment(program, places, program.propensities),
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
