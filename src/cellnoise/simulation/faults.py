"""Turning a stopped or runaway cell into a message that says what happened."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from cellnoise.model import Model
from cellnoise.model.definitions import MAX_COUNT
from cellnoise.model.expressions import TIME, Name
from cellnoise.model.operators import evaluate
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import SimulationError, listing
from cellnoise.simulation.kernel import events, rows

if TYPE_CHECKING:
    from cellnoise.simulation.engine import Engine

_SUSPECT_RISE = 1e6  # in a count: time to look ahead
_SUSPECT_WORK = 1e13  # reactions that one cell would fire at its pace so far
_FEWEST_TO_JUDGE = 2**18


def bad_propensity(model: Model, index: int, value: float, values: Mapping[str, float]) -> SimulationError:
    """The error for a reaction's propensity (or, past the last, division's) at the given values."""
    if index < len(model.reactions):
        place, law = f"reaction {index + 1} ({model.reactions[index]})", model.laws[index]
    else:
        assert model.division is not None
        assert model.division.rate is not None
        place, law = f"division ({model.division.rate})", model.expand(model.division.rate)
    shown = [name for name in (*model.species, *model.parameters) if name in law.names]
    state = f" with {listing(f'{name} = {values[name]:.10g}' for name in shown)}" if shown else ""
    remedy = (
        "a propensity cannot be negative, so write a reverse flux as its own reaction or use max(0, ...)"
        if value < 0
        else "look for a division by zero, an overflow, or a function outside its domain"
    )
    return SimulationError(f"{place}: the rate is {value:g} at t = {values[TIME.name]:g}{state}; {remedy}")


def explain_fault(engine: Engine, lane: Floats) -> SimulationError:
    """The error for a lane that the kernel stopped."""
    clock, proposed = lane[rows.CLOCK], lane[rows.PROPOSED]
    if lane[rows.STATUS] == rows.ENDLESS_EVENTS:
        return SimulationError(f"events set each other off without end at t = {clock:g}; break the cycle")
    if lane[rows.STATUS] == rows.BAD_ASSIGNMENT:
        assignment = engine.program.assignments[int(lane[rows.SCRATCH])]
        if assignment.kind == events.LATER_TIME:
            return SimulationError(f"division: the period must be above 0, but is not at t = {clock:g}")
        remedies = {
            events.COUNT: "a count must be a whole number from 0 up, so use floor(...) or max(0, ...)",
            events.AMOUNT: "an amount must be finite and not negative, so use max(0, ...)",
        }
        return SimulationError(
            f"{assignment.place}: it sets {assignment.target} to {proposed:.10g} at t = {clock:g}; "
            + remedies.get(assignment.kind, "a parameter must stay finite")
        )
    values = lane_values(engine, lane, proposed)
    rates = np.array([evaluate(propensity, values) for propensity in engine.program.propensities], float)
    # If each rate is sound by itself, their sum overflowed or rounding took one below zero.
    unsound = ~((rates >= 0) & (rates < math.inf))
    index = int(
        unsound.argmax() if unsound.any() else rates.argmax() if rates.max() > 1e300 else rates.argmin()
    )
    return bad_propensity(engine.model, index, rates[index], as_the_user_sees(engine, values))


def refuse_runaway(model: Model, values: Mapping[str, float], until: float) -> None:
    """Raise if the rate equations, run on from a cell's state, say that it cannot reach `until`."""

    from cellnoise.kinetics.forecast import MAX_REACTIONS, MAX_RISE, forecast

    for name in model.species:
        if values[name] > MAX_COUNT:
            raise SimulationError(
                f"{name} passed the limit of {MAX_COUNT:g} molecules at t = {values[TIME.name]:g}"
            )
    ahead = forecast(model, values, until)
    if ahead and ahead.species:
        raise SimulationError(
            f"{ahead.species} is running away: it is {values[ahead.species]:.3g} at t = "
            f"{values[TIME.name]:.3g}, and would gain more than the limit of {MAX_RISE:g} molecules by t = "
            f"{ahead.time:.3g}; shorten the run, or add a reaction that holds it back"
        )
    if ahead and ahead.runaway:
        raise SimulationError(
            f"one cell would fire more than the limit of {MAX_REACTIONS:g} reactions before t = {until:g}; "
            "check the units of the fastest rates, shorten the run, or use method='langevin' or 'ode'"
        )


class RunawayWatch:
    """Looks ahead when a count soars or the clock all but stops, and again each time the work doubles."""

    def __init__(self, engine: Engine, until: float) -> None:
        self._engine, self._until = engine, until
        self._places = np.array([engine.places[name] for name in engine.model.species], np.int64)
        self._suspect_counts = np.array(list(engine.model.initial.values())) + _SUSPECT_RISE
        self._fired = _FEWEST_TO_JUDGE

    def look(self, block: Floats, active: int) -> None:
        fired = block[rows.FIRED : rows.FIRED + active]
        if not active or fired.max() < self._fired:
            return
        lane = block[fired.argmax() :]
        stalled = lane[rows.FIRED] * self._until > _SUSPECT_WORK * lane[rows.CLOCK]
        if stalled or (lane[self._places] > self._suspect_counts).any():
            self._fired = 2 * lane[rows.FIRED]
            values = as_the_user_sees(self._engine, lane_values(self._engine, lane, lane[rows.CLOCK]))
            refuse_runaway(self._engine.model, values, self._until)


def lane_values(engine: Engine, lane: Floats, time: float) -> dict[str, float]:
    in_rows = {name: float(lane[place]) for name, place in engine.places.items()}
    return {**engine.model.parameters, **in_rows, TIME.name: float(time)}


def as_the_user_sees(engine: Engine, values: Mapping[str, float]) -> dict[str, float]:
    names = (*engine.model.species, *engine.model.parameters, TIME.name)
    return {name: float(evaluate(engine.program.lowered(Name(name)), values)) for name in names}
