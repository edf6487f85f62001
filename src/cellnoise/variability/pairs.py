"""Two reporters in each of many environments.

The reporters of a pair are two cells of the ordinary kernel with the same environment number, so they
meet the same noise, timed events and fixed-period divisions, and fire their own reactions.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from cellnoise.model import Model
from cellnoise.model.expressions import Expression
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import ModelError, listing
from cellnoise.runtime.threads import Tick, run_tasks
from cellnoise.simulation.engine import Cells, Engine

Result = TypeVar("Result")


class Pairs:
    def __init__(self, model: Model, seed: int, threads: int) -> None:
        _refuse_private_triggers(model)
        self.model, self.seed, self.threads = model, seed, threads
        self.engine = Engine(model)

    def start(
        self,
        environments: Integers,
        starts: Floats | None = None,
        widening: Mapping[str, float] | None = None,
    ) -> Cells:
        """A pair in each environment. `starts` has counts over (pair, reporter, species), or broadcasts."""
        counts = {}
        if starts is not None:
            rows = np.broadcast_to(starts, (len(environments), 2, len(self.model.species)))
            counts = {name: rows[..., column].ravel() for column, name in enumerate(self.model.species)}
        numbers = (2 * environments[:, None] + np.arange(2)).ravel()
        return self.engine.start(
            self.seed, numbers, environments=numbers // 2, counts=counts, widening=widening
        )

    def advance(
        self, cells: Cells, times: Floats, formulas: Sequence[Expression], tick: Tick
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        """A stretch of `times`, and each reporter's values there over (formula, environment, time)."""
        for stretch, outputs in self.engine.advance(cells, times, formulas, tick):
            values = np.array(outputs)
            yield stretch, values[:, ::2], values[:, 1::2]

    def share_out(
        self, task: Callable[[slice, Tick], Result], environments: int, values: int
    ) -> list[Result]:
        """Run a task on each share of the environments, each of which records so many values."""
        shares = self.engine.split(2 * environments, values, self.threads, together=2)
        tasks = [partial(task, slice(share.start // 2, share.stop // 2)) for share in shares]
        return run_tasks("Simulating", tasks, self.threads)


def _refuse_private_triggers(model: Model) -> None:
    causes = {f"event {event.name or event.trigger}": event.trigger for event in model.events}
    if model.division and model.division.rate:
        causes["division"] = model.division.rate
    for place, formula in causes.items():
        own = [name for name in model.species if name in model.expand(formula).names - set(model.boundary)]
        if own:
            raise ModelError(
                f"{place} depends on a reporter's own state ({listing(own)}), so two reporters could not "
                "share it and the noise cannot be split; use simulate for the total noise"
            )
    if "division" in causes:
        raise ModelError("two reporters cannot share division at a rate; give it a period")
