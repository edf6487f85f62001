"""What the two reporters of a model are, and what they have in common.

Usually they are two copies of the whole model that meet the same environment. When they also share
species, or a division that comes at random, both must live in one network, which is built here.
"""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

from cellnoise.model import Division, Model, Reaction
from cellnoise.model.events import Assignments
from cellnoise.model.expressions import TIME, Expression, Name, substitute
from cellnoise.model.reactions import Side
from cellnoise.model.transforms import unused_name, upstream_of
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError, listing, located, unknown


class Reporters(NamedTuple):
    """`first` and `second` are the reporters' values; with no `second`, each has its own copy of `model`."""

    species: str
    model: Model
    first: Expression
    second: Expression | None = None

    @property
    def are_independent(self) -> bool:
        """Whether they have nothing in common, so that their stationary noise is all intrinsic."""
        model = self.model
        is_timed = any(TIME.name in formula.names for formula in (*model.laws, self.first))
        return not (self.second or model.noise or model.events or model.division or is_timed)


def reported(model: Model, species: str) -> Expression:
    """The formula of a species or rule."""
    if not isinstance(species, str) or (species not in model.initial and species not in model.rules):
        raise ModelError(unknown("species", species, [*model.species, *model.rules]))
    return model.expand(Name(species))


def reporters_of(model: Model, species: str, shared: str | Iterable[str] = ()) -> Reporters:
    """Two reporters for a species or rule, without whatever cannot affect it."""
    first = reported(model, species)
    common = checks.names("shared", shared)
    for name in common:
        if name not in model.initial:
            with located("shared"):
                raise ModelError(unknown("species", name, model.species))
    model = upstream_of(model, [first])
    constant = set(model.boundary) - model.assigned
    private = [name for name in model.species if name not in common and name not in constant]
    _refuse_private_triggers(model, private)
    if constant.issuperset(common) and not (model.division and model.division.rate):
        return Reporters(species, model, first)
    doubling = _Doubling(model, private)
    return Reporters(species, doubling.model(), first, doubling.formula(first))


def _refuse_private_triggers(model: Model, private: list[str]) -> None:
    causes = {f"event {event.name or event.trigger}": event.trigger for event in model.events}
    if model.division and model.division.rate:
        causes["division"] = model.division.rate
    for place, formula in causes.items():
        _refuse_private(model, private, place, formula)


def _refuse_private(model: Model, private: list[str], place: str, formula: Expression) -> None:
    names = model.expand(formula).names
    if own := [name for name in private if name in names]:
        raise ModelError(
            f"{place} depends on a reporter's own state ({listing(own)}), so two reporters could not share "
            "it and the noise cannot be split; name an upstream species in shared, or use simulate for the "
            "total noise"
        )


class _Doubling:
    """The first reporter keeps the model's names, and the second gets a twin of each private species."""

    def __init__(self, model: Model, private: list[str]) -> None:
        self._single, self._private = model, private
        self._twins = {name: unused_name(model, f"{name}_second") for name in private}
        self._renaming: dict[str, Expression] = {name: Name(twin) for name, twin in self._twins.items()}

    def formula(self, formula: Expression) -> Expression:
        return substitute(self._single.expand(formula), self._renaming)

    def model(self) -> Model:
        single, twins = self._single, self._twins
        copies = [
            Reaction(self._side(reaction.reactants), self._side(reaction.products), self.formula(law))
            for reaction, law in zip(single.reactions, single.laws, strict=True)
            if any(name in twins for name in (*dict(reaction.reactants + reaction.products), *law.names))
        ]
        division = single.division and Division(
            single.division.rate,
            [*single.division.partition, *(twins[n] for n in single.division.partition if n in twins)],
            self._assignments("division", single.division.reset),
            period=single.division.period,
        )
        events = [
            dataclasses.replace(
                event, set=self._assignments(f"event {event.name or event.trigger}", event.set)
            )
            for event in single.events
        ]
        return single.replace(
            reactions=[*single.reactions, *copies],
            initial={**single.initial, **{twin: single.initial[name] for name, twin in twins.items()}},
            boundary=[*single.boundary, *(twins[name] for name in single.boundary if name in twins)],
            events=events,
            division=division,
        )

    def _side(self, side: Side) -> Side:
        return tuple((self._twins.get(name, name), count) for name, count in side)

    def _assignments(self, place: str, assignments: Assignments) -> Assignments:
        for name, value in assignments:
            if name not in self._twins:
                _refuse_private(self._single, self._private, f"the value that {place} gives {name}", value)
        copies = (
            (self._twins[name], self.formula(value)) for name, value in assignments if name in self._twins
        )
        return (*assignments, *copies)
