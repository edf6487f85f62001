"""An SBML model as a `Model`: its reactions become one-way steps between counts of molecules."""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np

from cellnoise.formats.sbml import document
from cellnoise.formats.sbml.algebra import fraction, product, quotient
from cellnoise.formats.sbml.contents import Contents, NetReaction, Terms
from cellnoise.formats.sbml.directions import Scheme
from cellnoise.formats.sbml.quantities import Quantities
from cellnoise.model import Event, Model, Reaction
from cellnoise.model.bounds import never_negative
from cellnoise.model.definitions import written_out
from cellnoise.model.expressions import (
    ONE,
    TIME,
    ZERO,
    Call,
    Expression,
    Name,
    Number,
    call,
    rewrite,
    substitute,
)
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import within_limits
from cellnoise.model.validation import check_sources
from cellnoise.runtime.errors import ModelError, located

_PROBES = 512

Step = tuple[str, dict[str, float], dict[str, float], Expression]  # name, reactants, products, rate


def read(text: str, system_size: float | None, counted_in: str | None = None) -> Model:
    """The model in an SBML text. One unit of its amounts is `system_size` molecules.

    counted_in: a compartment that stands for none, so that its concentrations are plain numbers.
    """
    parsed = document.parse(text)
    return _Reader(Quantities(Contents(parsed.getModel()), system_size, counted_in)).model()


class _Reader:
    def __init__(self, quantities: Quantities) -> None:
        self.quantities, self.contents = quantities, quantities.contents
        self.species = self.contents.species
        self.nonnegative = {TIME.name, *self.species} | {
            name
            for name, value in quantities.start.items()
            if value >= 0 and not (name in quantities.definitions and name in quantities.varying)
        }

    def model(self) -> Model:
        contents, quantities = self.contents, self.quantities
        for constraint in contents.constraints:
            self._check_constraint(constraint)
        steps: list[Step] = []
        for reaction in contents.reactions:
            with located(f"reaction {reaction.name!r}"):
                steps += self._steps(reaction)
        quantities.settle()
        changed = quantities.event_targets.union(*(left | right for _, left, right, _ in steps))
        model = Model(
            [self._reaction(*step) for step in steps],
            quantities.parameters,
            quantities.initial,
            events=[self._event(event) for event in contents.events],
            rules=quantities.rules,
            boundary=[
                name for name in quantities.initial if self.species[name].boundary or name not in changed
            ],
            name=contents.name,
            time_unit=contents.time_unit,
        )
        check_sources(model, model.initial.keys() - quantities.used)
        return model

    def _check_constraint(self, constraint: Expression) -> None:
        """Only a constraint that cannot fail is let through, since runs do not watch for it."""
        match constraint:
            case Call("&&", parts):
                for part in parts:
                    self._check_constraint(part)
            case Call(">=", (Name(name), Number(0))) | Call("<=", (Number(0), Name(name))) if (
                name in self.species and name not in self.quantities.definitions
            ):
                pass
            case _ if constraint != ONE:
                raise ModelError(f"the constraint {str(constraint)[:200]} is not supported; remove it")

    def _steps(self, reaction: NetReaction) -> list[Step]:
        """The reaction's one or two directions, with rates still in the file's units."""
        left, right = self._side(reaction.reactants), self._side(reaction.products)
        rates: tuple[Expression, ...] = (reaction.law,)
        if not never_negative(reaction.law, self.nonnegative):
            consumed = {name for name, count in left.items() if count > right.get(name, 0)}
            made = {name for name, count in right.items() if count > left.get(name, 0)}
            law = within_limits(substitute(reaction.law, self._varying_rules))
            sinks = {name for name in made if self.species[name].boundary and name not in law.names}
            scheme = Scheme(left.keys(), consumed, made - sinks, self.species)
            rates = scheme.directions(law, reaction.reversible, self._goes_negative) or rates
        factor = self._unit_conversion([*left, *right])
        left, right = self._molecules(left, factor is None), self._molecules(right, factor is None)
        steps = [(reaction.name, left, right, product([factor or ONE, rates[0]]))]
        if len(rates) == 2:
            name = self.contents.names.fresh(f"{reaction.name}_reverse")
            steps.append((name, right, left, product([factor or ONE, rates[1]])))
        return steps

    def _side(self, terms: Terms) -> dict[str, float]:
        counts: dict[str, float] = {}
        for name, count in terms:
            value = self.quantities.fixed(f"the stoichiometry of {name}", count)
            counts[name] = counts.get(name, 0) + value
        return counts

    def _unit_conversion(self, names: list[str]) -> Expression | None:
        """A conversion factor that only turns the unit of extent into that of substance.

        It scales how often the reaction fires. Any other factor scales what one firing does.
        """
        factors = [self.species[name].conversion for name in names if not self.species[name].boundary]
        extent, substance = self.contents.molecules_in_extent, self.quantities.molecules_in_unit
        if not (factors and extent and substance) or ONE in factors:
            return None
        values = [self.quantities.fixed("the conversion factor", factor) for factor in factors]
        converts = len(set(values)) == 1 and math.isclose(values[0], extent / substance, rel_tol=1e-3)
        return factors[0] if converts else None

    def _molecules(self, side: dict[str, float], converted: bool) -> dict[str, float]:
        """How many molecules of each counted species one firing takes or gives."""
        counts = {}
        for name, count in side.items():
            species = self.species[name]
            if name in self.quantities.definitions and not species.boundary:
                raise ModelError(f"{name!r} is changed both by it and by a rule; make it a boundary species")
            if converted and species.conversion != ONE and not species.boundary:
                count *= self.quantities.fixed("the conversion factor", species.conversion)
            if 0 <= count < math.inf and math.isclose(count, round(count), rel_tol=1e-14):
                if name not in self.quantities.definitions and name not in self.quantities.levels:
                    counts[name] = float(round(count))
            elif not species.boundary:
                raise ModelError(
                    f"the stoichiometry of {name} comes to {count:g}, but a reaction moves whole molecules; "
                    "scale the reaction so that it does"
                )
        return counts

    def _reaction(
        self, name: str, left: dict[str, float], right: dict[str, float], law: Expression
    ) -> Reaction:
        with located(f"reaction {name!r}"):
            rate = self.quantities.counted(law)
            if rate != law or self.quantities.scale != ONE:
                rate = self._constants_first(product([self.quantities.scale, rate]))
            needed = {species: count for species, count in left.items() if not self.species[species].boundary}
            return Reaction.of(left, right, _ungated(rate, needed), name)

    def _constants_first(self, rate: Expression) -> Expression:
        """Gathers a product's constants, so that V*k*(A/V)*(B/V) is again mass action: k/V*A*B."""
        tops, bottoms = fraction(rate)
        is_fixed = self.quantities.varying.isdisjoint
        constant = quotient(*([part for part in parts if is_fixed(part.names)] for parts in (tops, bottoms)))
        above, below = ([part for part in parts if not is_fixed(part.names)] for parts in (tops, bottoms))
        factors = (
            constant.arguments if isinstance(constant, Call) and constant.operator == "*" else [constant]
        )
        rate = product([*factors, *above])
        return call("/", rate, product(below)) if below else rate

    def _event(self, event: Event) -> Event:
        quantities = self.quantities
        for name, _ in event.set:
            if name in quantities.definitions:
                raise ModelError(f"{name!r} is set both by a rule and by an event; remove one")
        arguments = vars(event) | {
            "trigger": quantities.counted(event.trigger),
            "set": {name: quantities.assigned(name, value) for name, value in event.set},
            "priority": event.priority and quantities.counted(event.priority),
        }
        return Event(**cast(dict[str, Any], arguments))

    @cached_property
    def _varying_rules(self) -> dict[str, Expression]:
        """The rules that could hide a law's sign, written out."""
        quantities = self.quantities
        return written_out(
            {
                name: formula
                for name, formula in quantities.definitions.items()
                if name in quantities.varying and name not in self.species
            }
        )

    @cached_property
    def _probes(self) -> dict[str, Any]:
        """A fixed spread of states and times, from none of a species to very many."""
        generator = np.random.default_rng(0)
        most = 1e7 * max(self.quantities.system_size or 1, 1)

        def spread() -> Any:
            return generator.choice([10.0, 1e3, most], _PROBES) ** generator.random(_PROBES) - 1

        with np.errstate(all="ignore"):  # a probe that overflows finds nothing
            amounts = {name: np.floor(spread()) / self.quantities.count_of_one(name) for name in self.species}
        return self.quantities.start | amounts | {TIME.name: spread()}

    def _goes_negative(self, law: Expression) -> bool:
        """Whether a probe finds a law negative beyond rounding. A run stops at any state that they miss."""
        unsigned = rewrite(
            law, lambda n: call("abs", n) if isinstance(n, Call) and n.operator == "-" else None
        )
        return bool(np.any(evaluate(law, self._probes) < -1e-12 * np.abs(evaluate(unsigned, self._probes))))


def _ungated(rate: Expression, reactants: dict[str, float]) -> Expression:
    """A rate without the test for its own reactants, which the writer adds and a `Model` makes anyway."""
    if isinstance(rate, Call) and rate.operator == "piecewise" and rate.arguments[2:] == (ZERO,):
        law, test = rate.arguments[:2]
        tests = test.arguments if isinstance(test, Call) and test.operator == "&&" else (test,)
        if {ONE, *(call(">=", Name(name), count) for name, count in reactants.items())}.issuperset(tests):
            return law
    return rate
