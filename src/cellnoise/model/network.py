"""The model: an immutable description of a reaction network and its environment."""

from __future__ import annotations

import copy
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any

from cellnoise.model import inputs, validation
from cellnoise.model.definitions import CONSTANTS, as_count, starting_values, written_out
from cellnoise.model.events import Division, Event
from cellnoise.model.expressions import TIME, Call, Expression, Name, call, factors, substitute
from cellnoise.model.noise import Noise, Series, Static
from cellnoise.model.operators import evaluate
from cellnoise.model.parser import Formula, as_expression, within_limits
from cellnoise.model.reactions import Reaction
from cellnoise.runtime import checks
from cellnoise.runtime.display import Displayed
from cellnoise.runtime.errors import CellNoiseError, ModelError, located, unknown


@dataclass(frozen=True, init=False, repr=False)
class Model(Displayed):
    """A reaction network in molecule counts.

    reactions: lines such as "M -> M + P; v1*M", where the rate is the whole propensity.
    parameters, initial: numbers, or formulas that are worked out once, at the start. A species that
        `initial` leaves out starts at 0.
    noise: sources of extrinsic noise.
    rules: named formulas that hold at all times. Rates can use them, and runs can record them.
    boundary: species that reactions neither change nor run out of.
    """

    reactions: tuple[Reaction, ...]
    parameters: Mapping[str, float]
    initial: Mapping[str, int]
    start_formulas: Mapping[str, Expression]  # for the parameters and species that were given a formula
    noise: tuple[Noise, ...]
    division: Division | None
    events: tuple[Event, ...]
    rules: Mapping[str, Expression]
    boundary: tuple[str, ...]
    name: str | None
    time_unit: str | None

    def __init__(
        self,
        reactions: str | Iterable[str | Reaction],
        parameters: Mapping[str, Formula] | None = None,
        initial: Mapping[str, Formula] | None = None,
        *,
        noise: Noise | Iterable[Noise] = (),
        division: Division | None = None,
        events: Event | Iterable[Event] = (),
        rules: Mapping[str, Formula] | None = None,
        boundary: str | Iterable[str] = (),
        name: str | None = None,
        time_unit: str | None = None,
    ) -> None:
        parsed = inputs.reactions(reactions)
        parameters, initial = inputs.table("parameters", parameters), inputs.table("initial", initial)
        reacting = [species for reaction in parsed for species, _ in reaction.reactants + reaction.products]
        marked = [species for reaction in parsed for species in reaction.boundary]
        fixed = checks.names("boundary", boundary)
        for species in set(fixed).difference(reacting, initial):
            with located("boundary"):
                raise ModelError(unknown("species", species, dict.fromkeys([*reacting, *initial])))
        if not isinstance(division, Division | None):
            raise ModelError(f"division must be a Division, got {reprlib.repr(division)}")
        counts = dict.fromkeys(reacting, 0) | initial
        self._set(
            reactions=parsed,
            parameters=parameters,
            initial=counts,
            start_formulas=inputs.formulas("starting value of", inputs.only_formulas(parameters | initial)),
            noise=inputs.sources(noise),
            division=division,
            events=inputs.several("events", events, Event, "Event"),
            rules=inputs.formulas("rule", inputs.table("rules", rules)),
            boundary=tuple(filter({*fixed, *marked}.__contains__, counts)),
            name=None if name is None else str(name),
            time_unit=None if time_unit is None else str(time_unit),
        )
        validation.check_names(self)
        validation.check_formulas(self)
        validation.check_species_used(self)
        validation.check_noise(self)
        self._start_from({n: v for n, v in (parameters | counts).items() if n not in self.start_formulas})
        validation.check_sources(self, counts.keys() - initial.keys())

    @cached_property
    def species(self) -> tuple[str, ...]:
        """The species' names, in order of first appearance."""
        return tuple(self.initial)

    @cached_property
    def laws(self) -> tuple[Expression, ...]:
        """Each reaction's rate as written, in terms of species, parameters and time alone."""
        return tuple(self.expand(reaction.rate) for reaction in self.reactions)

    @cached_property
    def propensities(self) -> tuple[Expression, ...]:
        """The laws, made zero wherever a reaction lacks part of its left-hand side."""
        return tuple(map(self._gated, self.reactions, self.laws))

    @cached_property
    def changes(self) -> tuple[dict[str, int], ...]:
        """For each reaction, the net change in every species that it changes."""
        changes, fixed = [], set(self.boundary)
        for reaction in self.reactions:
            net = dict(reaction.products)
            for species, count in reaction.reactants:
                net[species] = net.get(species, 0) - count
            changes.append({name: by for name, by in net.items() if by and name not in fixed})
        return tuple(changes)

    @cached_property
    def formulas(self) -> tuple[Expression, ...]:
        """Everything that is evaluated during a run, written out."""
        others = [formula for part in (*self.events, self.division) if part for formula in part.formulas]
        return (*self.laws, *map(self.expand, [*self.rules.values(), *others]))

    @cached_property
    def assigned(self) -> frozenset[str]:
        """The species and parameters that events or division set."""
        names = [name for event in self.events for name, _ in event.set]
        if self.division:
            names += [*self.division.partition, *dict(self.division.reset)]
        return frozenset(names)

    @property
    def fluctuating(self) -> tuple[str, ...]:
        """The parameters that have a noise source."""
        return tuple(name for source in self.noise for name in source.parameters)

    def expand(self, formula: Expression) -> Expression:
        """A formula with the rules that it uses written out."""
        return within_limits(substitute(formula, self._definitions))

    def formula(self, text: Formula) -> Expression:
        """A user's formula about this model, such as "P >= 500", checked and written out."""
        expression = as_expression(text)
        known = [*self.species, *self.parameters, *self._definitions, TIME.name]
        validation.check_known(expression, known, text if isinstance(text, str) else None)
        return self.expand(expression)

    def with_parameters(self, values: Mapping[str, float] | None = None, /, **named: float) -> Model:
        """A copy with other values for some parameters."""
        return self._with_values("parameter", "parameters", inputs.table("parameters", values) | named)

    def with_initial(self, counts: Mapping[str, float] | None = None, /, **named: float) -> Model:
        """A copy with other initial counts for some species."""
        return self._with_values("species", "initial", inputs.table("initial", counts) | named)

    def with_noise(self, *sources: Noise | Iterable[Noise]) -> Model:
        """A copy with more sources of extrinsic noise, each independent of the others."""
        added = tuple(source for given in sources for source in inputs.sources(given))
        model = copy.copy(self)
        model._set(noise=self.noise + added)
        validation.check_noise(model)
        return model

    def without_noise(self) -> Model:
        """A copy with no extrinsic noise."""
        model = copy.copy(self)
        model._set(noise=())
        return model

    def replace(self, **arguments: Any) -> Model:
        """A copy with some of the constructor's arguments replaced."""
        current = self.arguments()
        for name in arguments:
            checks.choice("argument", name, current)
        return Model(**current | arguments)

    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments that make this model."""
        plain = ("reactions", "noise", "division", "events", "boundary", "name", "time_unit")
        return {key: getattr(self, key) for key in plain} | {
            "parameters": {
                name: self.start_formulas.get(name, value) for name, value in self.parameters.items()
            },
            "initial": {name: self.start_formulas.get(name, count) for name, count in self.initial.items()},
            "rules": dict(self.rules),
        }

    def __repr__(self) -> str:
        parts = [f"{len(self.species)} species", f"{len(self.reactions)} reactions"]
        parts += [f"noise on {', '.join(self.fluctuating)}"] * bool(self.noise)
        parts += [f"{len(self.events)} events"] * bool(self.events) + ["division"] * bool(self.division)
        return f"<Model{f' {self.name}' if self.name else ''}: {', '.join(parts)}>"

    def __hash__(self) -> int:
        return hash((self.reactions, frozenset(self.parameters.items())))

    def __copy__(self) -> Model:
        """It shares all that is cached, since none of that depends on values or on noise."""
        model = object.__new__(Model)
        vars(model).update(vars(self))
        return model

    def __getstate__(self) -> dict[str, Any]:
        return {key: dict(v) if isinstance(v, MappingProxyType) else v for key, v in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)

    def _set(self, **fields: Any) -> None:
        vars(self).update(
            {key: MappingProxyType(v) if isinstance(v, dict) else v for key, v in fields.items()}
        )

    @cached_property
    def _definitions(self) -> Mapping[str, Expression]:
        taken = {*self.species, *self.parameters}
        return written_out({name: v for name, v in CONSTANTS.items() if name not in taken} | dict(self.rules))

    def _gated(self, reaction: Reaction, law: Expression) -> Expression:
        parts = factors(law)
        simple = all(not isinstance(part, Call) or part.names <= self.parameters.keys() for part in parts)
        needs = [
            call(">=", Name(species), count)
            for species, count in reaction.reactants
            if species not in self.boundary and not (simple and count == 1 and Name(species) in parts)
        ]
        if not needs:
            return law
        return call("piecewise", law, needs[0] if len(needs) == 1 else call("&&", *needs), 0)

    def _with_values(self, kind: str, field: str, values: dict[str, float]) -> Model:
        current = getattr(self, field)
        for name in values:
            if name in self.rules:
                raise ModelError(f"{name!r} is set by the rule {self.rules[name]}; change a parameter in it")
            if name not in current and (name in self.initial or name in self.parameters):
                other = (
                    "a species; set its initial count"
                    if name in self.initial
                    else "a parameter; set it as one"
                )
                raise ModelError(f"{name!r} is not a {kind} but {other}")
            if name not in current:
                raise ModelError(unknown(kind, name, current))
            if any(isinstance(s, Static | Series) and s.parameter == name for s in self.noise):
                raise ModelError(
                    f"{name!r} takes its values from its noise source, so a new value would have no effect; "
                    "change the source"
                )
        model = copy.copy(self)
        kept = {name: formula for name, formula in self.start_formulas.items() if name not in values}
        model._set(start_formulas=kept)
        model._start_from(values)
        return model

    def _start_from(self, values: Mapping[str, Any]) -> None:
        """Take new starting values, and work out those that follow from them."""
        self._take(values)
        if formulas := self.start_formulas:
            known = {
                name: v for name, v in {**self.parameters, **self.initial}.items() if name not in formulas
            }
            found = starting_values(known, {name: self.expand(f) for name, f in formulas.items()})
            self._take({name: found[name] for name in formulas})
        if self.division and self.division.period:
            with located("division"):
                period = self.expand(self.division.period)
                if not period.names <= self.parameters.keys():
                    raise ModelError("the period can depend on parameters only; otherwise give a rate")
                checks.positive("the period", evaluate(period, self.parameters))

    def _take(self, values: Mapping[str, Any]) -> None:
        parameters, initial = {**self.parameters}, {**self.initial}
        for name, value in values.items():
            if name in initial:
                initial[name] = as_count(f"the initial count of {name}", value)
            else:
                parameters[name] = checks.number(f"parameter {name}", value)
        self._set(parameters=parameters, initial=initial)


def check_model(model: object) -> None:
    """Refuse anything but a Model, such as the name of one."""
    if not isinstance(model, Model):
        raise CellNoiseError(
            f"expected a Model, got {reprlib.repr(model)}; get one from cellnoise.load or cellnoise.example"
        )
