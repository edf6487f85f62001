"""Cells that stop, and give up their lanes, at the first moment that a condition holds."""

import copy
import dataclasses
from functools import cached_property

import numpy as np

from cellnoise.model import Event, Model
from cellnoise.model.expressions import TIME, Expression, Name, call
from cellnoise.model.transforms import unused_name
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.threads import Tick
from cellnoise.simulation.build import Build
from cellnoise.simulation.engine import Cells, Engine
from cellnoise.simulation.faults import RunawayWatch
from cellnoise.simulation.kernel import events
from cellnoise.simulation.methods import builder
from cellnoise.simulation.program import Program

_NOT_YET = -1.0


class PassageEngine(Engine):
    """The model with one more event, which notes the time and ends the cell's run."""

    def __init__(self, model: Model, condition: Expression) -> None:
        self._noted = unused_name(model, "response_time")
        arguments = {
            "parameters": model.arguments()["parameters"] | {self._noted: _NOT_YET},
            "events": [*model.events, Event(condition, {self._noted: TIME})],
        }
        super().__init__(model.replace(**arguments))

    def passage_times(self, cells: Cells, until: float, tick: Tick) -> Floats:
        """Carry cells forward. Those that get to `until` have a time of infinity, and can go on later."""
        [(_, [noted])] = self.advance(cells, np.array([until]), [Name(self._noted)], tick)
        return np.where(noted[:, 0] == _NOT_YET, np.inf, noted[:, 0])

    def _prepared(self, model: Model, *, alone: bool) -> tuple[Program, Build]:
        program = Program(model)
        noting = program.triggers[len(model.events) - 1].assignments
        noting[0] = noting[0]._replace(kind=events.FINAL)
        return program, builder(self.method, alone=alone)(program)

    def _watch(self, until: float) -> RunawayWatch:
        return RunawayWatch(self._as_forecast, until)

    @cached_property
    def _as_forecast(self) -> Engine:
        """Growth that the condition will cut short is no runaway, so the forecast's reactions stop there."""
        waiting, engine = call("<", Name(self._noted), 0), copy.copy(self)
        engine.model = self.model.replace(
            reactions=[dataclasses.replace(r, rate=call("*", r.rate, waiting)) for r in self.model.reactions]
        )
        return engine
