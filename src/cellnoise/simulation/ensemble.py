"""Running a request on the compiled kernel, a share of the cells to each thread."""

from functools import lru_cache
from typing import Any

import numpy as np

from cellnoise.model import Model
from cellnoise.model.expressions import Name
from cellnoise.runtime.threads import Tick
from cellnoise.simulation.engine import Engine
from cellnoise.simulation.program import varied_parameters
from cellnoise.simulation.request import Request
from cellnoise.simulation.shares import share_out

_MOST_CELLS_ALONE = 2  # for each thread: a step of the scalar loop takes about half as long as a vector's


def run_ensemble(request: Request, method: str) -> dict[str, Any]:
    alone = request.cells <= _MOST_CELLS_ALONE * request.threads
    engine = _engine(request.model, method, alone, varied_parameters())
    return {"events": run_cells(request, engine), "method": engine.method}


@lru_cache(maxsize=2)
def _engine(model: Model, method: str, alone: bool, _varied: frozenset[str]) -> Engine:
    """The parts of an ensemble, and repeats with other seeds, prepare the model once."""
    return Engine(model, method, alone=alone)


def run_cells(request: Request, engine: Engine) -> int:
    """Fill in the results. Returns how many moves the cells made."""
    formulas = [Name(name) for name in request.results]

    def run(share: slice, tick: Tick) -> int:
        counts = {name: values[share] for name, values in request.counts.items()}
        cells = engine.start(request.seed, request.first + np.arange(share.start, share.stop), counts=counts)
        for stretch, outputs in engine.advance(cells, request.times, formulas, tick):
            for result, output in zip(request.results.values(), outputs, strict=True):
                result[share, stretch] = output
        return int(cells.fired.sum())

    return sum(share_out(engine, run, request.cells, len(request.times) * len(formulas), request.threads))
