"""An SBML model's species and parameters, turned from the file's amounts into molecules."""

import math
import warnings

from cellnoise.formats.sbml.algebra import number, product, quotient
from cellnoise.formats.sbml.contents import Contents
from cellnoise.model.definitions import MAX_COUNT, in_order, starting_values
from cellnoise.model.expressions import ONE, TIME, Expression, Name, Number, call, substitute
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import Formula
from cellnoise.runtime.errors import ModelError, listing


class Quantities:
    """The meaning and starting value of each name.

    `start` is in the file's units. `parameters`, `initial` and `rules` are ready for a `Model` once
    `settle` has run.
    """

    def __init__(self, contents: Contents, system_size: float | None, counted_in: str | None) -> None:
        self.contents, self.system_size = contents, system_size
        self.scale = number(system_size or 1)
        self.event_targets = {name for event in contents.events for name, _ in event.set}
        self.used = _names_used(contents)
        laws = {reaction.name: reaction.law for reaction in contents.reactions if reaction.name in self.used}
        self.definitions = contents.rules | laws  # a reaction's name stands for its rate
        self._at_start = self._starting_formulas()
        self._check_values()
        self.start = starting_values(
            {n: v for n, v in contents.values.items() if n not in self._at_start}, self._at_start
        )
        self.varying = {TIME.name, *contents.species, *self.event_targets} - self.definitions.keys()
        for name in in_order(self.definitions):
            if not self.varying.isdisjoint(self.definitions[name].names):
                self.varying.add(name)
        self._check_compartments()
        self.presumed_counts: list[str] = []
        self.molecules_in_unit = self._check_units(counted_in)
        # A compartment of size 1 would only clutter the laws.
        self._folded = {
            name
            for name in contents.compartments - self._at_start.keys() - self.varying
            if self.start[name] == 1
        }
        self.levels = {name for name in contents.species if self._is_level(name)}
        self._meanings: dict[str, Expression] = {}

    def fixed(self, what: str, formula: Expression) -> float:
        """A value that goes into the network's structure. The parameters behind it become plain numbers."""
        if isinstance(formula, Number):
            return formula.value
        if not self.varying.isdisjoint(formula.names):
            raise ModelError(f"{what} changes during a run, which is not supported; make it constant")
        waiting = list(formula.names)
        while waiting:
            name = waiting.pop()
            if name not in self._folded and name not in self.varying:
                self._folded.add(name)
                waiting += self._at_start[name].names if name in self._at_start else []
        return float(evaluate(formula, self.start))

    def settle(self) -> None:
        """Work out the model's tables, now that everything `fixed` is known."""
        contents = self.contents
        self._folded |= contents.stoichiometries - self._at_start.keys() - self.varying
        self._meanings = {name: number(self.start[name]) for name in self._folded}
        for name in contents.species:
            if (size := self._molecules_in_one(name)) != ONE:
                self._meanings[name] = call("/", Name(name), size)
        self.rules = {
            name: self.assigned(name, formula)
            for name, formula in self.definitions.items()
            if name not in self._folded
        }
        self.parameters: dict[str, Formula] = {
            name: self.counted(contents.starts[name]) if name in contents.starts else value
            for name, value in contents.values.items()
            if name not in self._folded
            and name not in self.rules
            and (name in contents.starts or math.isfinite(value))
        }
        starts = {name: self._first_count(name) for name in contents.species if name not in self.rules}
        self.parameters |= {name: start for name, start in starts.items() if name in self.levels}
        self.initial = {name: start for name, start in starts.items() if name not in self.levels}
        rounded = [
            f"{name} from {count:.3g} to {math.floor(count + 0.5)}"
            for name in self.initial
            if abs((count := self._count(name)) - round(count)) > 0.01 * count
        ]
        if self.presumed_counts:
            warnings.warn(
                f"the file gives no unit, so the values of {listing(self.presumed_counts)} are read as "
                "molecule counts; give system_size=1 to confirm that, or for concentrations give "
                "system_size, the molecules in one unit",
                stacklevel=2,
            )
        if rounded:
            warnings.warn(
                f"system_size={self.system_size:g} rounds the initial count of {listing(rounded)}",
                stacklevel=2,
            )

    def counted(self, formula: Expression) -> Expression:
        """A formula of the file, in terms of molecule counts."""
        return substitute(formula, self._meanings)

    def assigned(self, name: str, formula: Expression) -> Expression:
        """The value to give a name, where the file gives it `formula`."""
        if name not in self.contents.species:
            return self.counted(formula)
        return self._whole(name, product([self.counted(formula), self._molecules_in_one(name)]))

    def count_of_one(self, name: str) -> float:
        """The molecules that make a species' name worth 1 in the file's formulas, at the start."""
        species = self.contents.species[name]
        return (self.system_size or 1) * (
            float(evaluate(species.compartment, self.start)) if species.is_concentration else 1
        )

    def _molecules_in_one(self, name: str) -> Expression:
        species = self.contents.species[name]
        return product([self.scale, self.counted(species.compartment) if species.is_concentration else ONE])

    def _count(self, name: str) -> float:
        return self.start[name] * self.count_of_one(name)

    def _whole(self, name: str, count: Expression) -> Expression:
        if self.system_size is None or name in self.levels or name in self.definitions:
            return count
        return call("floor", call("+", count, 0.5))

    def _is_level(self, name: str) -> bool:
        """Whether a boundary species is held as a parameter, because a count could not hold its values."""
        if not self.contents.species[name].boundary or name in self.definitions:
            return False
        is_set = name in self.event_targets or name in self.contents.starts
        if is_set and self.system_size is not None:
            return True
        later = [value for event in self.contents.events for target, value in event.set if target == name]
        values = [self.start[name], *(float(evaluate(value, self.start)) for value in later)]
        counts = [value * self.count_of_one(name) for value in values]
        return not all(_is_whole(count) and count <= MAX_COUNT for count in counts)

    def _first_count(self, name: str) -> Formula:
        species, count = self.contents.species[name], self._count(name)
        if not 0 <= count < math.inf:
            raise ModelError(
                f"species {name!r} starts at {self.start[name]:g}; give it an amount of 0 or more"
            )
        if self.system_size is None and name not in self.levels and not _is_whole(count):
            raise _needs_size(
                f"species {name!r} starts at an amount of {count:g}, which is no count of molecules"
            )
        if name in self.contents.starts:
            formula = self.assigned(name, self.contents.starts[name])
        else:
            volume = self.counted(species.compartment) if species.starts_as_concentration and count else ONE
            formula = self._whole(name, product([number(species.start), self.scale, volume]))
        if formula.names:
            return formula
        return count if name in self.levels else math.floor(count + 0.5)

    def _starting_formulas(self) -> dict[str, Expression]:
        formulas = {}
        for name, species in self.contents.species.items():
            tops, bottoms = [number(species.start)], []
            if species.start and species.starts_as_concentration:
                tops.append(species.compartment)
            if species.is_concentration:
                bottoms.append(species.compartment)
            formulas[name] = quotient(tops, bottoms)
        return formulas | self.contents.starts | self.definitions

    def _check_values(self) -> None:
        for name, value in self.contents.values.items():
            if name in self.used and name not in self._at_start and not math.isfinite(value):
                kind = "compartment" if name in self.contents.compartments else "parameter"
                raise ModelError(
                    f"{kind} {name!r} has no finite {'size' if kind == 'compartment' else 'value'}; "
                    "give it one"
                )

    def _check_compartments(self) -> None:
        for name, species in self.contents.species.items():
            if not species.is_concentration:
                continue
            if not evaluate(species.compartment, self.start) > 0:
                raise ModelError(f"compartment '{species.compartment}' must have a size above 0")
            if self.varying & species.compartment.names and (species.constant or name in self.event_targets):
                raise ModelError(
                    f"the concentration of {name!r} is held or set while its compartment "
                    f"'{species.compartment}' "
                    "changes size, which is not supported; give the species as an amount"
                )

    def _check_units(self, counted_in: str | None) -> float | None:
        """The molecules in the file's unit of substance, if it declares one."""
        changing = {
            name: one
            for name, one in self.contents.species.items()
            if not one.boundary and name not in self.definitions
        }
        declared = {
            f"{one.molecules_in_unit:.4g}": (name, one.molecules_in_unit)
            for name, one in changing.items()
            if one.molecules_in_unit is not None
        }
        if len(declared) > 1:
            names = " and ".join(repr(name) for name, _ in declared.values())
            raise ModelError(f"species {names} have different units of substance; give them the same")
        size = next((size for _, size in declared.values()), self.contents.molecules_in_extent)
        if self.system_size is not None:
            return size
        if size is None:
            # No unit is declared. Whole amounts are surely counts, but a concentration of 10 may be 10 µM.
            unsure = [n for n, one in changing.items() if one.is_concentration or one.starts_as_concentration]
            for name in unsure:
                if str(changing[name].compartment) != counted_in:
                    raise _needs_size(f"species {name!r} is a concentration in no declared unit")
            self.presumed_counts = unsure
        elif not math.isclose(size, 1):
            literal = f" (taken literally, that is {size:.4g})" if size > 0 else ""
            raise _needs_size(
                f"its amounts are in {'moles' if literal else 'another unit'}, not molecules", literal
            )
        return size


def _needs_size(problem: str, hint: str = "") -> ModelError:
    return ModelError(
        f"{problem}; give system_size, the number of molecules in one unit of the file's amounts{hint}, or "
        "system_size=1 if they are counts after all"
    )


def _is_whole(count: float) -> bool:
    return math.isfinite(count) and math.isclose(count, round(count), rel_tol=1e-14)


def _names_used(contents: Contents) -> set[str]:
    formulas: list[Expression] = [*contents.rules.values(), *contents.starts.values(), *contents.constraints]
    formulas += [formula for event in contents.events for formula in event.formulas]
    formulas += [Name(name) for event in contents.events for name, _ in event.set]
    for reaction in contents.reactions:
        formulas += [reaction.law, *(count for _, count in reaction.reactants + reaction.products)]
    for species in contents.species.values():
        needs_size = species.is_concentration or (species.starts_as_concentration and species.start)
        formulas += [species.conversion, species.compartment if needs_size else ONE]
    return {name for formula in formulas for name in formula.names}
