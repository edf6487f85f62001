"""Cells shared out among threads."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from cellnoise.model.expressions import Expression
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.threads import Tick, run_tasks
from cellnoise.simulation.engine import Cells, Engine

Result = TypeVar("Result")


def share_out(
    engine: Engine,
    task: Callable[[slice, Tick], Result],
    count: int,
    values: int,
    threads: int,
    together: int = 1,
) -> list[Result]:
    """Run a task on each share of `count` groups of cells that stay `together` and record so many values."""
    shares = engine.split(together * count, values, threads, together)
    tasks = [partial(task, slice(share.start // together, share.stop // together)) for share in shares]
    return run_tasks("Simulating", tasks, threads)


def values_at(
    engine: Engine, cells: Cells, times: Floats, formulas: Sequence[Expression], threads: int
) -> Floats:
    """Carry cells through `times`. The values are over (formula, cell, time)."""
    values = np.empty((len(formulas), len(cells.states), len(times)))

    def run(share: slice, tick: Tick) -> None:
        for stretch, outputs in engine.advance(cells[share], times, formulas, tick):
            for row, output in enumerate(outputs):
                values[row, share, stretch] = output

    share_out(engine, run, len(cells.states), len(formulas) * len(times), threads)
    return values
