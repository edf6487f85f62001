"""A large network as tables, with code generated only for each form of rate law that is not mass action.

Two laws have one form if they differ only in the rows that fill its slots. So compiling takes no longer for
more reactions, and all networks of mass action without events share one kernel.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from cellnoise.model.bounds import bounds
from cellnoise.model.expressions import ONE, TIME, ZERO, Call, Expression, Name, Number, substitute, walk
from cellnoise.runtime.checks import Integers
from cellnoise.simulation.build import Build, places_of
from cellnoise.simulation.kernel import sparse as kernel
from cellnoise.simulation.kernel.rows import HEADER_ROWS, LANES, WINDOW_END, WINDOW_START
from cellnoise.simulation.program import WHOLE_POWERS, Program
from cellnoise.simulation.source import PREAMBLE, Function
from cellnoise.simulation.triggers import END, START, timing_fragments

Pairs = list[tuple[Expression, Expression]]

_FACTORS = kernel.LAW_SIZE - kernel.SLOTS
_IMPORT = "from cellnoise.simulation.kernel import sparse\n"
_STEADY = """\
@inlined
def weigh(cell, table, law):
    return sparse.propensity(cell, table, law, 0.0, rate)


@entry
def advance(block, lanes, steps, tables):
    return sparse.step(block, table_at(tables), steps, weigh, unchanged)
"""
_THINNED = """\
@inlined
def weigh(cell, table, law):
    return sparse.upper_bound(cell, table, law, rate, bound)


@entry
def advance(block, lanes, steps, tables):
    model = weigh, rate, ceiling, switch, unchanged
    return sparse.step_thinned(block, table_at(tables), steps, model)
"""


class Form(NamedTuple):
    law: Expression  # in terms of its slots
    slots: tuple[Name, ...]
    nonnegative: frozenset[str]


def build_sparse(program: Program) -> Build:
    """The sparse method's tables for a program, and the module that reads them."""
    offsets = _offsets(program)
    places = places_of(program, offsets)
    free = int(offsets.max()) + LANES
    tables = _Tables(program, places, free)
    parts = [PREAMBLE + _IMPORT, *_form_fragments(tables.forms), *timing_fragments(program, places, [])]
    source = "\n\n".join([*parts, _THINNED if program.timed else _STEADY])
    return Build(source, 1, offsets, tables.free - free, np.array(tables.numbers, np.int32))


def _offsets(program: Program) -> Integers:
    """Rows that come in groups keep the stride that the shared code expects. The rest lie side by side."""
    grouped = kernel.OWN + LANES * (1 + np.arange(program.grouped))
    packed = kernel.OWN + LANES * (1 + program.grouped) + np.arange(len(program.rows) - program.grouped)
    return np.concatenate([LANES * np.arange(HEADER_ROWS), grouped, packed, [kernel.REJECTIONS]])


class _Tables:
    """The numbers that `kernel/sparse.py` reads, whose constants describe the layout."""

    def __init__(self, program: Program, places: Mapping[str, int], free: int) -> None:
        self._program, self._places = program, places
        self.free = free  # the first offset that is not yet taken
        self.forms: dict[Form, int] = {}
        laws = program.propensities
        self.numbers = [0] * (kernel.LAWS + kernel.LAW_SIZE * len(laws))

        readers = defaultdict(list)
        for reaction, law in enumerate(laws):
            for name in law.names:
                readers[name].append(reaction)
        self._readers = {name: self._add(readers[name]) for name in program.rows if name in readers}
        for reaction, (law, change) in enumerate(zip(laws, program.changes, strict=True)):
            changes = self._add(number for name, by in change.items() for number in self._entry(name, by))
            form, slots = self._form_and_slots(law)
            self._set(
                kernel.LAWS + kernel.LAW_SIZE * reaction, form, TIME.name in law.names, *changes, *slots
            )

        timed = readers[TIME.name]
        self._set(kernel.ALL, *self._add(range(len(laws))))
        self._set(kernel.TIMED, *self._add(timed))
        self._set(kernel.PATIENCE, max(len(timed), 1))
        self._set(kernel.ENVIRONMENT, *self._watch(list(program.rows)[: program.grouped]))
        self._set(kernel.TARGETS, *self._watch(dict.fromkeys(a.target for a in program.assignments)))

        levels = ((len(laws) - 1).bit_length() + 1) // 2
        tree = self.free + -self.free % 8  # so that no node's children straddle two cache lines
        self._set(kernel.TREE, tree)
        self._set(kernel.LEVELS, levels)
        self.free = tree + 2 * 4**levels

    def _add(self, numbers: Iterable[int]) -> tuple[int, int]:
        first = len(self.numbers)
        self.numbers += numbers
        return first, len(self.numbers)

    def _set(self, address: int, *numbers: int) -> None:
        self.numbers[address : address + len(numbers)] = numbers

    def _entry(self, name: str, value: int) -> tuple[int, ...]:
        return self._places[name], value, *self._readers.get(name, (0, 0))

    def _watch(self, names: Iterable[str]) -> tuple[int, int]:
        """Give a shadow to each of the rows that some propensity reads."""
        shadows = list(enumerate((name for name in names if name in self._readers), self.free))
        self.free += len(shadows)
        return self._add(number for shadow, name in shadows for number in self._entry(name, shadow))

    def _place(self, row: Expression) -> int:
        if isinstance(row, Name):
            return self._places[row.name]
        return kernel.ALWAYS_ONE if row == ONE else kernel.ALWAYS_ZERO

    def _form_and_slots(self, law: Expression) -> tuple[int, list[int]]:
        gates, ungated = _gates(law)
        above: Pairs = []
        below: Pairs = []
        if TIME.name in law.names or not _gather(ungated, above, below):
            return self._generated(law)
        if not gates and not below and len(above) <= _FACTORS and all(added is ZERO for _, added in above):
            factors = [factor for factor, _ in above] + [ONE] * (_FACTORS - len(above))
            return kernel.PRODUCT, list(map(self._place, factors))
        spans = [
            self._add(self._place(row) for pair in part for row in pair) for part in (gates, above, below)
        ]
        return kernel.MASS_ACTION, [spans[0][0], *(end for _, end in spans)]

    def _generated(self, law: Expression) -> tuple[int, list[int]]:
        rows = [node.name for node in walk(law) if isinstance(node, Name) and node != TIME]
        slots = {row: Name(f"slot{number}") for number, row in enumerate(rows)}
        signs = rows if TIME.name in law.names else []  # only bounds depend on them
        nonnegative = frozenset(slots[row].name for row in signs if row in self._program.nonnegative)
        form = Form(substitute(law, slots), tuple(slots.values()), nonnegative | {TIME.name})
        first, _ = self._add(self._places[row] for row in rows)
        return self.forms.setdefault(form, kernel.FIRST_GENERATED + len(self.forms)), [first]


def _is_row(node: Expression) -> bool:
    return isinstance(node, Name) or node in (ZERO, ONE)


def _gates(law: Expression) -> tuple[Pairs, Expression]:
    """The counts that a law needs, as (species, how many), and the law that holds when they are there."""
    match law:
        case Call("piecewise", (gated, Call() as condition, Number(0.0))):
            tests = condition.arguments if condition.operator == "&&" else (condition,)
            needs = [
                (t.arguments[0], t.arguments[1]) for t in tests if isinstance(t, Call) and t.operator == ">="
            ]
            if len(needs) == len(tests) and all(_is_row(row) for need in needs for row in need):
                return needs, gated
    return [], law


def _gather(law: Expression, above: Pairs, below: Pairs) -> bool:
    """List a law's factors and divisors, if each is a row or the sum of two, such as A − 1."""
    match law:
        case Call("*", factors):
            return all(_gather(factor, above, below) for factor in factors)
        case Call("/", (top, bottom)):
            nested: Pairs = []
            return _gather(top, above, below) and _gather(bottom, below, nested) and not nested
        case Call("^", (base, Number(power))) if power in WHOLE_POWERS and _is_row(base):
            above += [(base, ZERO)] * int(power)
        case Call("+", (one, other)) if _is_row(one) and _is_row(other):
            above.append((one, other))
        case _ if _is_row(law):
            above.append((law, ZERO))
        case _:
            return False
    return True


def _form_fragments(forms: Mapping[Form, int]) -> list[str]:
    """`rate`, which works out a law of any form, and `bound`, the most that one can be in the window."""
    highs = {
        form: bounds(form.law, START, END, form.nonnegative)[1]
        for form in forms
        if TIME.name in form.law.names
    }
    rates = {form: form.law for form in forms}
    return [
        _by_form("rate(cell, form, slots, time)", forms, rates),
        _by_form("bound(cell, form, slots)", forms, highs),
    ]


def _by_form(signature: str, forms: Mapping[Form, int], formulas: Mapping[Form, Expression]) -> str:
    """One function with a branch for each form, since every further function would slow the compiler."""
    lines = ["@called", f"def {signature}:"]
    for form, formula in formulas.items():
        slots = {slot.name: slot for slot in form.slots}
        window = {START.name: WINDOW_START, END.name: WINDOW_END}
        function = Function("branch()", window, alone=True, time=TIME, **slots)
        for number, slot in enumerate(slots):
            function.add(f"{slot} = cell[slots[{number}]]")
        body = function.returning(function.value(formula)).partition("def branch():\n")[2]
        lines += [f"    if form == {forms[form]}:", *(f"    {line}" for line in body.splitlines())]
    return "\n".join([*lines, "    return nan\n"])
