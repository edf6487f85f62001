"""Models derived from a model, with the same behaviour in what they keep."""

import dataclasses
from collections.abc import Iterable, Mapping

from cellnoise.model.events import Assignments, Division, Event
from cellnoise.model.expressions import ZERO, Expression, Name, call, substitute
from cellnoise.model.network import Model
from cellnoise.model.noise import LogNormalOU


def unused_name(model: Model, wanted: str) -> str:
    """`wanted`, with underscores added until the model has no such name."""
    while wanted in model.initial or wanted in model.parameters or wanted in model.rules:
        wanted += "_"
    return wanted


def with_levels_apart(model: Model) -> Model:
    """Split each parameter that both fluctuates and is set by an event into a level and a factor.

    The event then sets the level, the noise acts on the factor, and the parameter is their product.
    """
    lognormal = [
        name for source in model.noise if isinstance(source, LogNormalOU) for name in source.parameters
    ]
    split = [name for name in lognormal if name in model.assigned]
    if not split:
        return model
    levels = {name: unused_name(model, f"{name}_level") for name in split}
    factors = {name: unused_name(model, f"{name}_factor") for name in split}

    def to_levels(assignments: Assignments) -> Assignments:
        return tuple(
            (levels[name], substitute(model.expand(value), {name: Name(levels[name])}))
            if name in levels
            else (name, value)
            for name, value in assignments
        )

    noise = [
        source.on(*(factors.get(name, name) for name in source.parameters))
        if isinstance(source, LogNormalOU)
        else source
        for source in model.noise
    ]
    division = model.division
    return model.replace(
        parameters={levels.get(name, name): value for name, value in model.parameters.items()}
        | dict.fromkeys(factors.values(), 1.0),
        rules={**model.rules, **{name: call("*", Name(levels[name]), Name(factors[name])) for name in split}},
        noise=noise,
        events=[dataclasses.replace(event, set=to_levels(event.set)) for event in model.events],
        division=division and dataclasses.replace(division, reset=to_levels(division.reset)),
    )


def upstream_of(model: Model, formulas: Iterable[Expression]) -> Model:
    """The model with everything stilled that cannot affect the formulas. Reactions keep their numbers."""
    needed = _influences(model, {name for formula in formulas for name in formula.names})
    idle = [name for name in model.species if name not in needed and name not in model.boundary]
    noise = [source for source in model.noise if not needed.isdisjoint(source.parameters)]
    if not idle and model.assigned <= needed and len(noise) == len(model.noise):
        return model

    def kept(assignments: Assignments) -> Assignments:
        return tuple((name, value) for name, value in assignments if name in needed)

    events: list[Event] = [dataclasses.replace(e, set=kept(e.set)) for e in model.events if kept(e.set)]
    division = None
    if whole := model.division:
        partition = [name for name in whole.partition if name in needed]
        if partition or kept(whole.reset):
            division = Division(whole.rate, partition, kept(whole.reset), period=whole.period)
    reactions = [
        dataclasses.replace(reaction, rate=ZERO) if needed.isdisjoint(change) else reaction
        for reaction, change in zip(model.reactions, model.changes, strict=True)
    ]
    return model.replace(
        reactions=reactions, boundary=[*model.boundary, *idle], events=events, division=division, noise=noise
    )


def _influences(model: Model, wanted: set[str]) -> set[str]:
    """The wanted names, and every name that can affect one of them."""
    causes: dict[str, set[str]] = {}

    def add(targets: Iterable[str], formulas: Iterable[Expression | None]) -> None:
        names = {name for formula in formulas if formula for name in model.expand(formula).names}
        for target in targets:
            causes.setdefault(target, set()).update(names)

    for propensity, change in zip(model.propensities, model.changes, strict=True):
        add(change, [propensity])
    for event in model.events:
        for target, value in event.set:
            add([target], [value, event.trigger, event.priority])
    if division := model.division:
        assignments: Mapping[str, Expression | None] = dict.fromkeys(division.partition) | dict(
            division.reset
        )
        for target, reset in assignments.items():
            add([target], [reset, division.rate, division.period])
    needed, waiting = set(wanted), list(wanted)
    while waiting:
        fresh = causes.get(waiting.pop(), set()) - needed
        needed |= fresh
        waiting += fresh
    return needed
