"""The order in which events fire within one instant."""

from collections.abc import MutableMapping
from typing import NamedTuple

import numpy as np

from cellnoise.model import Model
from cellnoise.model.events import MAX_CASCADE
from cellnoise.model.expressions import TIME
from cellnoise.model.operators import evaluator
from cellnoise.runtime.errors import SimulationError

Values = MutableMapping[str, float]


def may_tie(model: Model) -> bool:
    """Whether the order of its events can be left to chance."""
    return sum(event.priority is not None for event in model.events) > 1


class _Due(NamedTuple):
    event: int
    assignments: dict[str, float]  # as worked out when the trigger rose


class EventRunner:
    """Fires one cell's events. `values` maps every species, parameter and "time" to its number.

    `held` is each trigger's truth when last looked at. With `whole`, a species must be set to a count.
    """

    def __init__(self, model: Model, rng: np.random.Generator, *, whole: bool = False) -> None:
        self.held = [not event.at_start for event in model.events]
        self._model, self._rng, self._whole = model, rng, whole
        self._triggers = [evaluator(model.expand(event.trigger)) for event in model.events]
        self._priorities = [e.priority and evaluator(model.expand(e.priority)) for e in model.events]
        self._sets = [{name: evaluator(model.expand(f)) for name, f in e.set} for e in model.events]

    def truths(self, values: Values) -> list[bool]:
        """Which triggers hold."""
        with np.errstate(all="ignore"):
            return [bool(trigger(values)) for trigger in self._triggers]

    def settle(self, values: Values) -> int:
        """Fire all that is due at `values["time"]`, and all that it sets off. Returns how many fired."""
        fired = 0
        with np.errstate(all="ignore"):
            waiting = self._updated([], values)
            while waiting:
                event, assignments = waiting.pop(self._next(waiting, values))
                if not self._model.events[event].values_at_trigger:
                    assignments = self._assignments(event, values)
                fired += 1
                if fired > MAX_CASCADE + len(self.held):
                    raise self._error(event, values, "events keep setting each other off; break the cycle")
                values.update(
                    {name: self._checked(event, name, v, values) for name, v in assignments.items()}
                )
                waiting = self._updated(waiting, values)
        return fired

    def _updated(self, waiting: list[_Due], values: Values) -> list[_Due]:
        """The queue without the events that have lapsed, and with those whose triggers have risen."""
        before, self.held = self.held, self.truths(values)
        kept = [due for due in waiting if self.held[due.event] or self._model.events[due.event].persistent]
        risen = [event for event, holds in enumerate(self.held) if holds and not before[event]]
        return kept + [_Due(event, self._assignments(event, values)) for event in risen]

    def _next(self, waiting: list[_Due], values: Values) -> int:
        ranks = {at: rank(values) for at, due in enumerate(waiting) if (rank := self._priorities[due.event])}
        if not ranks:
            return min(range(len(waiting)), key=lambda at: waiting[at].event)
        for at, priority in ranks.items():
            if np.isnan(priority):
                raise self._error(
                    waiting[at].event, values, "its priority is not a number; check the formula"
                )
        highest = max(ranks.values())
        tied = [at for at, priority in ranks.items() if priority == highest]
        return tied[self._rng.integers(len(tied))] if len(tied) > 1 else tied[0]

    def _assignments(self, event: int, values: Values) -> dict[str, float]:
        return {name: float(formula(values)) for name, formula in self._sets[event].items()}

    def _checked(self, event: int, name: str, value: float, values: Values) -> float:
        is_species = name in self._model.initial
        if not np.isfinite(value) or (is_species and value < -1e-9):
            raise self._error(event, values, f"it would set {name} to {value:g}; check the formula")
        if is_species and self._whole:
            if not np.isclose(value, round(value), rtol=1e-14, atol=1e-9):
                raise self._error(event, values, f"it would set {name} to {value:g} molecules; use floor()")
            return float(round(value))
        return max(value, 0.0) if is_species else value

    def _error(self, event: int, values: Values, problem: str) -> SimulationError:
        name = self._model.events[event].name or event + 1
        return SimulationError(f"event {name}, at time {values[TIME.name]:g}: {problem}")
