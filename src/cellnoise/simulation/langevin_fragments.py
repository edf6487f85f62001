"""The code of the Langevin method that is particular to a model, beside the fragments that watch the clock.

pace(cell, time)                     the steps needed in a unit of time, and whether the state is sound
roughness(cell, start, end)          how much the clock can change the rates; above 1 is too much for a step
half_step(cell, time, length, sign)  move the amounts on; the sign is 1 in the first half and −1 in the second
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from cellnoise.kinetics.crossings import comparisons
from cellnoise.kinetics.derivatives import derivative
from cellnoise.kinetics.ode import MAX_AMOUNT
from cellnoise.model.bounds import bounds, never_negative
from cellnoise.model.expressions import TIME, ZERO, Expression, Name, call, substitute
from cellnoise.simulation.build import Build, lane_offsets, places_of
from cellnoise.simulation.kernel.langevin import CHANNEL, CHANNELS, MOVING, RATE, TOTAL
from cellnoise.simulation.kernel.rows import HEADER_ROWS, LANES, WAIT
from cellnoise.simulation.program import DIVIDING, Program
from cellnoise.simulation.source import PREAMBLE, Function
from cellnoise.simulation.triggers import END, START, timing_fragments

# The most that one step may hold.
_RELAXATION = 0.2  # of a species' relaxation time, which biases variances by up to 0.2²/6
_COUPLING = 0.6  # of the time scale that Gershgorin's theorem gives for all modes, long loops included
_DRIFT = 0.05  # net change, as a share of the amount
_OUTFLOW = 0.5  # gross loss, likewise
_VARIANCE = 0.1  # as a share of the amount squared
_HAZARD = 0.05  # of division
_CLOCK_SHARE, _CLOCK_MOLECULES = 0.02, 1e-4  # change that the clock makes to a reaction's flux
_CLOSER = 4096  # how many times shorter steps become at a trigger's threshold

_TRACE = 0.01  # slopes are taken at no smaller amount, since some are infinite at zero
OVERSHOOT = 10  # molecules by which noise may carry a law, such as k·(N − X), past its zero

_IMPORTS = """\
from cellnoise.simulation.kernel import langevin
from cellnoise.simulation.kernel.langevin import jolt, least, most, usable
from cellnoise.simulation.kernel.primitives import shifted
"""

Flow = tuple[Expression, Mapping[str, int]]


def build_langevin(program: Program, additive: Sequence[str]) -> Build:
    """The module that runs a continuous program. The last rows hold the variance of each additive noise."""
    reactions = len(program.model.reactions)
    flows: list[Flow] = list(zip(program.propensities[:reactions], program.changes, strict=False))
    kicks: list[Flow] = [(Name(f"{name}:additive"), {name: 1}) for name in additive]
    channels, own = len(flows) + len(kicks), (HEADER_ROWS + len(program.rows)) * LANES
    places = places_of(program, lane_offsets(program))
    saved = [places[name] for name in program.model.species]
    saved += [own + CHANNELS + index * CHANNEL + TOTAL for index in range(channels)]
    spare = own + CHANNELS + channels * CHANNEL
    offsets = lane_offsets(program, (spare - own) // LANES + len(saved) + len(kicks))
    places |= {str(kick): int(offsets[at]) for at, (kick, _) in enumerate(kicks, -len(kicks))}

    timed = [law for law in program.propensities if TIME.name in law.names]
    entry = (
        f"SAVED = np.array({saved})\n\n\n@entry\ndef advance(block, lanes, steps, tables):\n"
        "    model = pace, roughness, ceiling, switch, unchanged, half_step\n"
        f"    layout = {own}, {channels}, {spare}, {offsets[-1] + LANES}\n"
        "    return langevin.step_lanes(block, lanes, steps, layout, SAVED, model)\n"
    )
    fragments = [
        _pace(program, places, flows, kicks),
        _roughness(program, places, timed),
        _half_step(program, places, flows, kicks, own),
        *timing_fragments(program, places, timed),
    ]
    return Build("\n\n".join([PREAMBLE + _IMPORTS, *fragments, entry]), LANES, offsets, channels * LANES)


def slopes(law: Expression, species: Iterable[str]) -> dict[str, Expression]:
    """A law's derivative with respect to each species in it."""
    traces = {name: call("max", Name(name), _TRACE) for name in species if name in law.names}
    found = {name: substitute(derivative(law, name), traces) for name in traces}
    return {name: slope for name, slope in found.items() if slope != ZERO}


def _sum(terms: Iterable[str]) -> str:
    return f"({' + '.join(terms) or '0.0'})"


def _pace(program: Program, places: Mapping[str, int], flows: list[Flow], kicks: list[Flow]) -> str:
    pace = Function("pace(cell, time)", places, time=TIME)
    keep, species = pace.keep, program.model.species
    moving = list(dict.fromkeys(name for _, change in flows + kicks for name in change))
    tests = [f"({pace.value(Name(name))} < {MAX_AMOUNT})" for name in moving]
    terms: dict[str, list[tuple[int, str]]] = defaultdict(list)
    entries: dict[str, dict[str, list[str]]] = {name: defaultdict(list) for name in moving}
    for law, change in zip(program.propensities, program.changes, strict=True):
        rate = pace.value(law)
        steepness = {name: pace.value(slope) for name, slope in slopes(law, species).items()}
        tests.append(f"({rate} < inf)")
        if not never_negative(law, program.nonnegative):
            tests.append(f"({rate} >= -{OVERSHOOT}.0 * {_sum(f'abs({s})' for s in steepness.values())})")
        for name in change.keys() & entries.keys():
            terms[name].append((change[name], rate))
            for other in steepness.keys() & entries.keys():
                entries[name][other].append(f"{change[name]}.0 * {steepness[other]}")
    jacobian = {
        name: {
            other: keep(f"usable(abs({_sum(entries[name][other])}), 0.0)") for other in sorted(entries[name])
        }
        for name in moving
    }
    sizes = {name: keep(f"{pace.value(Name(name))} + 1.0") for name in moving}

    frequency = "0.0"
    for name, row in jacobian.items():
        relaxation = [
            entry if other == name else keep("math.sqrt({} * {})".format(*sorted([entry, back])))
            for other, entry in row.items()
            if (back := jacobian[other].get(name))
        ]
        spread = [f"{by * by}.0 * {rate}" for by, rate in terms[name]]
        spread += [pace.value(kick) for kick, change in kicks if name in change]
        scale = keep(f"1.0 / {sizes[name]}")
        for need, limit in (
            (_sum(relaxation), _RELAXATION),
            (f"{_sum(f'{entry} * {sizes[other]}' for other, entry in row.items())} * {scale}", _COUPLING),
            (f"abs({_sum(f'{by}.0 * {rate}' for by, rate in terms[name])}) * {scale}", _DRIFT),
            (f"{_sum(f'{-by}.0 * {rate}' for by, rate in terms[name] if by < 0)} * {scale}", _OUTFLOW),
            (f"{_sum(spread)} * {scale} * {scale}", _VARIANCE),
        ):
            frequency = keep(f"most({frequency}, {need} * {1 / limit})")

    ordinary = frequency
    for test in comparisons([trigger.condition for trigger in program.triggers], set(moving)):
        need = _approach(pace, call("+", test.arguments[0], call("-", test.arguments[1])), flows, kicks)
        # A cell at rest on the threshold has a need of 0/0, which this order of arguments ignores.
        frequency = keep(f"most({frequency}, least({need}, {_CLOSER}.0 * {ordinary}))")
    for hazard in program.propensities[len(flows) :]:
        frequency = keep(f"most({frequency}, {pace.value(hazard)} / least({_HAZARD}, cell[{WAIT}]))")
    sound = "True"
    for check in tests:
        sound = keep(f"{sound} & {check}")
    return pace.returning(f"{frequency}, {sound}")


def _approach(pace: Function, gap: Expression, flows: list[Flow], kicks: list[Flow]) -> str:
    """The pace at which a step covers half of a gap by drift, or a quarter by noise."""
    drift, spread = [], []
    for index, (law, change) in enumerate(flows + kicks):
        if steepness := slopes(gap, change):
            by = pace.keep(_sum(f"{change[name]}.0 * {pace.value(s)}" for name, s in steepness.items()))
            drift += [f"{by} * {pace.value(law)}"] * (index < len(flows))
            spread.append(f"{by} * {by} * {pace.value(law)}")
    if not spread:  # as with floor(X) == 5, which gives no warning of its approach
        return "inf"
    size = pace.value(call("abs", gap))
    return pace.keep(f"(2.0 * abs({_sum(drift)}) + 16.0 * {_sum(spread)} / {size}) / {size}")


def _roughness(program: Program, places: Mapping[str, int], timed: list[Expression]) -> str:
    roughness = Function("roughness(cell, start, end)", places, start=START, end=END)
    width = call("+", END, call("-", START))
    parts: list[Expression] = [ZERO]
    for law in timed:
        low, high = (call("*", width, bound) for bound in bounds(law, START, END, program.nonnegative))
        allowed = call("+", call("*", _CLOCK_SHARE, call("abs", high)), _CLOCK_MOLECULES)
        parts += [call("/", call("+", high, call("-", low)), allowed)]
    return roughness.returning(roughness.value(call("max", *parts)))


def _half_step(
    program: Program, places: Mapping[str, int], flows: list[Flow], kicks: list[Flow], own: int
) -> str:
    """Each reaction moves along its own direction, and no further than its species allow."""
    half = Function("half_step(cell, time, length, sign)", places, time=TIME)
    keep = half.keep
    amounts = {name: half.value(Name(name)) for _, change in flows + kicks for name in change}

    def room(change: Mapping[str, int], side: int = 0) -> str:
        limits = [f"{amounts[name]} * {1 / abs(by)}" for name, by in change.items() if by * side >= 0]
        result = limits.pop() if limits else str(math.inf)
        for limit in limits:
            result = keep(f"least({result}, {limit})")
        return result

    def move(change: Mapping[str, int], extent: str) -> None:
        for name, by in change.items():
            moved = f"{amounts[name]} + {by}.0 * {extent}"
            amounts[name] = keep(moved if abs(by) <= 2 else f"most(0.0, {moved})")  # thirds are rounded

    fluxes = []
    for index, (law, _) in enumerate(flows):
        row = f"cell[{own + CHANNELS + index * CHANNEL + RATE}]"
        rate = keep(f"usable({half.value(law)}, select(sign > 0.0, 0.0, {row}))")
        fluxes.append(keep(f"length * ({rate} + select(sign > 0.0, 0.0, {rate} - {row}))"))
        half.add(f"{row} = {rate}")
    fluxes += [keep(f"length * {half.value(kick)}") for kick, _ in kicks]
    for flux, (_, change) in zip(fluxes, flows, strict=False):
        move(change, keep(f"most(-({room(change, 1)}), least({room(change, -1)}, {flux}))"))
    for index, (flux, (_, change)) in enumerate(zip(fluxes, flows + kicks, strict=True)):
        channel = f"shifted(cell, {own + CHANNELS + index * CHANNEL})"
        move(change, keep(f"jolt({channel}, sign, {flux}, {room(change)})"))
    for hazard in program.propensities[len(flows) :]:
        counts = keep(f"(sign < 0.0) & (cell[{own + MOVING}] != 0.0)")
        left = keep(f"cell[{WAIT}] - select({counts}, 2.0 * length * usable({half.value(hazard)}, 0.0), 0.0)")
        divides = keep(f"{counts} & ({left} < 1e-9)")
        half.add(f"cell[{WAIT}] = select({divides}, 0.0, {left})")
        half.add(f"cell[{places[DIVIDING]}] += select({divides}, 1.0, 0.0)")
    for name, amount in amounts.items():
        half.add(f"cell[{places[name]}] = {amount}")
    return half.returning()
