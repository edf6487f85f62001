"""What an SBML model says, as plain data in the file's own units."""

import math
import re
from collections import ChainMap, Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from cellnoise.formats.sbml import units
from cellnoise.formats.sbml.algebra import number
from cellnoise.formats.sbml.mathml import Translator
from cellnoise.model import Event
from cellnoise.model.expressions import ONE, TIME, ZERO, Expression, Name, substitute
from cellnoise.model.parser import NAME
from cellnoise.model.validation import RESERVED
from cellnoise.runtime.errors import ModelError, located, unknown

Terms = list[tuple[str, Expression]]  # species, and their stoichiometry


class Species(NamedTuple):
    compartment: Expression
    is_concentration: bool  # what its name means in formulas
    starts_as_concentration: bool
    start: float
    boundary: bool
    constant: bool
    conversion: Expression
    molecules_in_unit: float | None


class NetReaction(NamedTuple):
    name: str
    reactants: Terms
    products: Terms
    law: Expression
    reversible: bool


class Names:
    """Hands out names that nothing else has."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)

    def fresh(self, wanted: str) -> str:
        name, tries = wanted, 0
        while name in self.taken:
            tries += 1
            name = f"{wanted}_{tries if tries > 1 else ''}"
        self.taken.add(name)
        return name


class Contents:
    """The parts of a libsbml model. Parameters, compartments and named stoichiometries are all `values`."""

    def __init__(self, model: Any) -> None:
        self._model, self._translator = model, Translator(model)
        self.level: int = model.getLevel()
        self.name: str | None = model.getName() or model.getId() or None
        self.time_unit = units.time_unit(model)
        self.molecules_in_extent = units.molecules_in(model, model.getExtentUnits() or "substance")
        compartments, parameters = list(model.getListOfCompartments()), list(model.getListOfParameters())
        species, reactions = list(model.getListOfSpecies()), list(model.getListOfReactions())
        self._name_all([*compartments, *parameters, *species, *reactions])
        self.compartments = {self._name(compartment.getId()) for compartment in compartments}
        self.values = {
            self._name(c.getId()): c.getSize() if c.isSetSize() else math.nan for c in compartments
        }
        self.values |= {self._name(parameter.getId()): _value(parameter) for parameter in parameters}
        self.species = {self._name(one.getId()): self._species(one) for one in species}
        self.stoichiometries: set[str] = set()
        sides = [
            [_references(r.getReactant, r.getNumReactants()), _references(r.getProduct, r.getNumProducts())]
            for r in reactions
        ]
        for reference in (reference for both in sides for side in both for reference in side):
            self._name_stoichiometry(reference)
        laws = [reaction.getKineticLaw() for reaction in reactions]
        own = [_references(law.getParameter, law.getNumParameters()) if law else [] for law in laws]
        self._local_uses = Counter(parameter.getId() for parameters in own for parameter in parameters)
        self.reactions = [self._reaction(*parts) for parts in zip(reactions, laws, own, sides, strict=True)]
        self.rules = self._assignments("rule for", model.getListOfRules())
        starts = self._assignments("initial assignment to", model.getListOfInitialAssignments())
        self.starts = {name: substitute(formula, {TIME.name: ZERO}) for name, formula in starts.items()}
        for name in self.rules.keys() & self.starts.keys():
            raise ModelError(f"{name!r} has both a rule and an initial assignment; remove one")
        self.events = [
            e for at, part in enumerate(model.getListOfEvents(), 1) if (e := self._event(at, part))
        ]
        with located("constraint"):
            self.constraints = [self._formula(c) for c in model.getListOfConstraints() if c.isSetMath()]

    def _name_all(self, parts: list[Any]) -> None:
        ids = [part.getId() for part in parts]
        for name, uses in Counter(ids).items():
            if uses > 1 or not re.fullmatch(NAME, name):
                raise ModelError(f"the id {name!r} is {'used twice' if uses > 1 else 'malformed'}; rename it")
        self.names = Names([*ids, *RESERVED])
        self._symbols = {name: Name(self.names.fresh(name) if name in RESERVED else name) for name in ids}

    def _name_stoichiometry(self, reference: Any) -> None:
        if self.level > 2 and reference.isSetId():
            if reference.getId() in self._symbols:
                raise ModelError(f"the id {reference.getId()!r} is used twice; rename it")
            name = self.names.fresh(reference.getId())
            self._symbols[reference.getId()] = Name(name)
            self.values[name] = reference.getStoichiometry()
            self.stoichiometries.add(name)

    def _name(self, given: str, kind: str = "name", *among: Iterable[str]) -> str:
        symbol = self._symbols.get(given)
        if symbol is None or (among and not any(symbol.name in names for names in among)):
            raise ModelError(unknown(kind, given, [name for names in among for name in names]))
        return symbol.name

    def _target(self, given: str) -> str:
        return self._name(given, "species or parameter", self.species, self.values)

    def _formula(self, part: Any) -> Expression:
        return self._translator.formula(part.getMath(), self._symbols)

    def _species(self, species: Any) -> Species:
        model = self._model
        with located(f"species {species.getId()!r}"):
            compartment = self._name(species.getCompartment(), "compartment", self.compartments)
            factor = species.getConversionFactor() or model.getConversionFactor()
            conversion = Name(self._name(factor, "conversion factor", self.values)) if factor else ONE
        is_point = model.getCompartment(species.getCompartment()).getSpatialDimensionsAsDouble() == 0
        as_concentration = species.isSetInitialConcentration()
        amount = species.getInitialAmount() if species.isSetInitialAmount() else 0.0
        return Species(
            compartment=ONE if is_point else Name(compartment),
            is_concentration=not (species.getHasOnlySubstanceUnits() or is_point),
            starts_as_concentration=as_concentration,
            start=species.getInitialConcentration() if as_concentration else amount,
            boundary=species.getBoundaryCondition() or species.getConstant(),
            constant=species.getConstant(),
            conversion=conversion,
            molecules_in_unit=units.molecules_in(model, units.substance_unit(model, species)),
        )

    def _reaction(self, reaction: Any, law: Any, own: list[Any], sides: list[list[Any]]) -> NetReaction:
        name = self._name(reaction.getId())
        with located(f"reaction {name!r}"):
            if reaction.isSetFast() and reaction.getFast():
                raise ModelError(
                    "a fast reaction is not supported; give it real rates and remove fast='true'"
                )
            if law is None or not law.isSetMath():
                raise ModelError("it has no kinetic law; give it one")
            local: dict[str, Expression] = {}
            for parameter in own:
                given = parameter.getId()
                if given in local:
                    raise ModelError(f"the id {given!r} is used twice; rename it")
                is_unique = self._local_uses[given] == 1 and given not in self.names.taken
                local[given] = Name(self.names.fresh(given if is_unique else f"{name}_{given}"))
                self.values[str(local[given])] = _value(parameter)
            rate = self._translator.formula(
                law.getMath(), ChainMap[str, Any](local, self._symbols) if local else self._symbols
            )
            reactants, products = ([self._term(reference) for reference in side] for side in sides)
        return NetReaction(name, reactants, products, rate, reaction.getReversible())

    def _term(self, reference: Any) -> tuple[str, Expression]:
        species = self._name(reference.getSpecies(), "species", self.species)
        if self.level > 2 and reference.isSetId():
            return species, self._symbols[reference.getId()]
        if self.level == 2 and reference.isSetStoichiometryMath():
            return species, self._formula(reference.getStoichiometryMath())
        if math.isnan(count := reference.getStoichiometry()):
            raise ModelError(f"the stoichiometry of {species} is missing; give it one")
        return species, number(count / reference.getDenominator())

    def _assignments(self, kind: str, parts: Iterable[Any]) -> dict[str, Expression]:
        formulas = {}
        for part in parts:
            given = part.getSymbol() if part.getElementName() == "initialAssignment" else part.getVariable()
            with located(f"{kind} {given!r}"):
                if (name := self._target(given)) in formulas:
                    raise ModelError("there are two; remove one")
                if part.isSetMath():  # level 3 lets it be left out, and then nothing is set
                    formulas[name] = self._formula(part)
        return formulas

    def _event(self, position: int, event: Any) -> Event | None:
        trigger, delay, priority = event.getTrigger(), event.getDelay(), event.getPriority()
        if trigger is None or not trigger.isSetMath():  # it can never fire
            return None
        name = event.getId() or event.getName() or None
        with located(f"event {name or position!r}"):
            if delay and delay.isSetMath() and self._formula(delay) != ZERO:
                raise ModelError("a delay is not supported; trigger the event at the later time instead")
            return Event(
                self._formula(trigger),
                self._assignments("assignment to", event.getListOfEventAssignments()),
                name=name,
                at_start=not trigger.getInitialValue(),
                priority=self._formula(priority) if priority and priority.isSetMath() else None,
                persistent=trigger.getPersistent(),
                values_at_trigger=event.getUseValuesFromTriggerTime(),
            )


def _value(parameter: Any) -> float:
    return float(parameter.getValue()) if parameter.isSetValue() else math.nan


def _references(get: Any, count: int) -> list[Any]:
    return [get(at) for at in range(count)]  # several times faster than libsbml's own lists
