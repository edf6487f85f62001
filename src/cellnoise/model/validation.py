"""Checks that the parts of a model fit together, each with a message that names the place."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from cellnoise.model.definitions import CONSTANTS
from cellnoise.model.expressions import TIME, Expression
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
    for number, event in enumerate(model.events, 1):
        with located(f"event {event.name or number}"):
            for formula in event.formulas:
                check_known(formula, known)
            _check_members("species or parameter", dict(event.set), settable)
    if division := model.division:
        with located("division"):
            for formula in division.formulas:
                check_known(formula, known)
            _check_members("species", division.partition, model.species)
            _check_members("species or parameter", dict(division.reset), settable)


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


def check_noise(model: Model) -> None:
    """Each source acts on parameters of its own, and nothing hides its effect."""
    taken: set[str] = set()
    for source in model.noise:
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


def _check_members(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ModelError(unknown(kind, name, known))
