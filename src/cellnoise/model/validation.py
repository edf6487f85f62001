"""Checks that the parts of a model fit together, each with a message that names the place."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Set
from typing import TYPE_CHECKING

from cellnoise.model.definitions import CONSTANTS
from cellnoise.model.expressions import TIME, Expression, Name, Number
from cellnoise.model.noise import Series
from cellnoise.model.parser import NAME
from cellnoise.runtime.errors import ModelError, located, suggestion, underline, unknown

if TYPE_CHECKING:
    from cellnoise.model.network import Model

RESERVED = ("cell", "time", "and", "or", "not")


def check_names(model: Model) -> None:
    """Each name is well formed and has one meaning."""
    kinds: dict[str, str] = {}
    for kind, names in (("species", model.species), ("parameter", model.parameters), ("rule", model.rules)):
        for name in names:
            if not isinstance(name, str) or not re.fullmatch(NAME, name):
                raise ModelError(f"{name!r} cannot name a {kind}; use a letter, then letters, digits or _")
            if name in RESERVED:
                raise ModelError(f"{name!r} is reserved and cannot name a {kind}; choose another name")
            if kinds.setdefault(name, kind) != kind:
                raise ModelError(f"{name!r} is both a {kinds[name]} and a {kind}; rename or remove one")


def check_formulas(model: Model) -> None:
    """Each formula uses known names, and each assignment has something to set."""
    known = dict.fromkeys([*model.species, *model.parameters, *model.rules, TIME.name, *CONSTANTS])
    settable = dict.fromkeys([*model.species, *model.parameters])
    for number, reaction in enumerate(model.reactions, 1):
        with located(f"reaction {number}"):
            check_known(reaction.rate, known, reaction.text)
    for kind, formulas in (("rule", model.rules), ("starting value of", model.start_formulas)):
        for name, formula in formulas.items():
            with located(f"{kind} {name!r}"):
                check_known(formula, known)
    for name, formula in model.start_formulas.items():
        if TIME.name in formula.names:
            raise ModelError(
                f"{name!r} is worked out once, at the start, so it would not follow time in {formula}; "
                "move it to rules"
            )
    for number, event in enumerate(model.events, 1):
        with located(f"event {event.name or number}"):
            for formula in event.formulas:
                check_known(formula, known)
            _check_members("species or parameter", dict(event.set), settable)
            _check_trigger(event.trigger, model)
    if division := model.division:
        with located("division"):
            for formula in division.formulas:
                check_known(formula, known)
            _check_members("species", division.partition, model.species)
            _check_members("species or parameter", dict(division.reset), settable)


def _check_trigger(trigger: Expression, model: Model) -> None:
    """A time given where its condition belongs would count as true, and so fire at the start."""
    match trigger:
        case Number(value) if value not in (0, 1):
            example = f"time >= {trigger}"
        case Name(TIME.name):
            example = "time >= 10"
        case Name(name) if model.parameters.get(name, 0) not in (0, 1) and name not in model.assigned:
            example = f"time >= {name}"
        case _:
            return
    raise ModelError(f"the trigger {trigger} is not a condition; write one, such as '{example}'")


def check_known(formula: Expression, known: Collection[str], text: str | None = None) -> None:
    """Point at the first name in a formula that is not among `known`."""
    missing = [name for name in formula.names if name not in known]
    if missing:
        text = text or str(formula)
        found = next(word for word in re.compile(rf"\b{NAME}").finditer(text) if word[0] in missing)
        remedy = suggestion(found[0], known)
        if not remedy.endswith("?"):
            remedy = f"give it a value in parameters, or {remedy}"
        raise ModelError(f"unknown name {found[0]!r}" + underline(text, *found.span(), remedy))


def check_species_used(model: Model) -> None:
    """A species that has an initial count and no part in the model is taken for a misspelling."""
    used = {name for reaction in model.reactions for name, _ in reaction.reactants + reaction.products}
    for formula in (*model.formulas, *model.start_formulas.values()):
        used |= formula.names
    used |= model.assigned
    with located("initial"):
        for name in model.species:
            if name not in used and name not in model.boundary:
                raise ModelError(
                    unknown("species", name, [other for other in model.species if other in used])
                )


def check_sources(model: Model, suspects: Set[str]) -> None:
    """Refuse a stand-in for nothing, as in `null -> X; k`, since its reaction could never fire.

    It is one of `suspects` that no formula reads and that can never be present.
    """
    present = {name for name, count in model.initial.items() if count} | {*model.boundary, *model.assigned}
    suspects = suspects - present - {name for formula in model.formulas for name in formula.names}
    sources = [r for r in model.reactions if r.products and not suspects.isdisjoint(dict(r.reactants))]
    if not sources:
        return
    present = _reachable(model, present)
    for reaction in sources:
        for name, _ in reaction.reactants:
            if name in suspects and name not in present:
                raise ModelError(
                    f"reaction {str(reaction)!r} can never fire, since it needs {name!r} and there is "
                    "never any; give that an initial count or, if it stands for nothing, leave it out or "
                    f"make it a boundary species (${name})"
                )


def _reachable(model: Model, present: Set[str]) -> set[str]:
    """The species that reactions can make, in any number of steps, out of those present."""
    lacking = [set(dict(reaction.reactants)) - present for reaction in model.reactions]
    waiting = defaultdict(list)
    for at, names in enumerate(lacking):
        for name in names:
            waiting[name].append(at)
    found, ready = set(present), [at for at, names in enumerate(lacking) if not names]
    while ready:
        for name, _ in model.reactions[ready.pop()].products:
            found.add(name)
            for at in waiting.pop(name, ()):
                lacking[at].remove(name)
                ready += [] if lacking[at] else [at]
    return found


def check_noise(model: Model) -> None:
    """Each source acts on parameters of its own, and nothing hides its effect."""
    taken: set[str] = set()
    for source in model.noise:
        _check_lasting(source.parameters, model)
        for name in source.parameters:
            if name in model.rules:
                raise ModelError(
                    f"{name!r} is set by the rule {model.rules[name]}; put the noise on a parameter in it"
                )
            with located("noise"):
                _check_members("parameter", [name], model.parameters)
            if name in taken:
                raise ModelError(
                    f"{name!r} has two noise sources; for their product, write the rate with two "
                    "parameters, and to replace a source, start from without_noise()"
                )
            taken.add(name)
            if isinstance(source, Series) and name in model.assigned:
                raise ModelError(
                    f"{name!r} is set both by a series and by an event; put the change in the series"
                )
            for other, formula in model.start_formulas.items():
                if other in model.parameters and name in model.expand(formula).names:
                    raise ModelError(
                        f"{other!r} is worked out from {name!r} once, at the start, so it would not follow "
                        f"the noise; put the noise on {other!r}, or make {other!r} a rule"
                    )


def _check_lasting(names: tuple[str, ...], model: Model) -> None:
    """Noise on parameters that only set initial counts would silently change nothing."""
    for species, formula in model.start_formulas.items():
        given = [name for name in names if name in model.parameters and name in model.expand(formula).names]
        if given and species in model.initial:
            if any(not used.names.isdisjoint(names) for used in model.formulas):
                return
            raise ModelError(
                f"{given[0]!r} only sets the initial count of {species!r}, which does not follow noise; "
                f"set {species} in an event with the trigger 'time >= 0' instead"
            )


def _check_members(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ModelError(unknown(kind, name, known))
