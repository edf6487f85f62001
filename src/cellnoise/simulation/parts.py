"""An ensemble in parts, which can run anywhere, be saved, and be dropped once they are used."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellnoise.model import Model
from cellnoise.runtime import progress
from cellnoise.runtime.checkpoints import Checkpoint
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.executors import Workers
from cellnoise.simulation.request import Request

Arrays = dict[str, NDArray[Any]]
Piece = tuple[Arrays, dict[str, Any]]  # a part's values, and the attributes of its run

_FEWEST_FOR_ODE = 512  # its cells are solved side by side, and a few cost almost as much as many
_FEWEST_PARTS, _USUAL_PARTS, _FULL_LANES, _VECTOR = 8, 256, 256, 8
_VALUES_IN_A_PART = 2**22


class Part(NamedTuple):
    numbers: range
    counts: dict[str, Floats]


@dataclass(frozen=True)
class Ensemble:
    """All that a worker needs to simulate any of the cells."""

    model: Model
    times: Floats
    types: Mapping[str, type]  # of each recorded name
    seed: int
    threads: int
    method: str
    run: Callable[[Request], dict[str, Any]]
    reduce: Callable[[NDArray[Any]], Floats] | None = None

    def __call__(self, part: Part) -> Piece:
        cells = len(part.numbers)
        results = self.empty(cells)
        request = Request(
            self.model, self.times, cells, part.counts, self.seed, self.threads, results, part.numbers.start
        )
        details = self.run(request)
        return {name: self.reduce(v) for name, v in results.items()} if self.reduce else results, details

    def empty(self, cells: int) -> Arrays:
        return {name: np.empty((cells, len(self.times)), kind) for name, kind in self.types.items()}

    def split(self, cells: int) -> list[range]:
        """Parts depend on the ensemble's shape alone, so sums over them round alike wherever they run."""
        wanted = max(cells / _USUAL_PARTS, min(cells / _FEWEST_PARTS, _FULL_LANES))
        roomy = max(_VALUES_IN_A_PART // max(len(self.times) * len(self.types), 1), 1)
        wanted = max(wanted, _FEWEST_FOR_ODE) if self.method == "ode" else wanted
        size = min(_VECTOR * math.ceil(wanted / _VECTOR), roomy)
        return [range(first, min(first + size, cells)) for first in range(0, cells, size)]


def pieces(
    ensemble: Ensemble, whole: Part, workers: Workers, saved: Checkpoint | None, details: dict[str, Any]
) -> Iterator[tuple[range, Arrays]]:
    """Every part's values once: the saved ones, then the others. Their attributes add up in `details`."""
    cells, missing = len(whole.numbers), []

    def noted(piece: Piece) -> Arrays:
        for name, value in piece[1].items():
            details[name] = value if isinstance(value, str) else details.get(name, 0) + value
        return piece[0]

    for numbers in ensemble.split(cells):
        if saved and (piece := saved.load(_name(numbers))):
            progress.report("Resuming", numbers.stop / cells)
            yield numbers, noted(piece)
        else:
            counts = {name: values[numbers.start : numbers.stop] for name, values in whole.counts.items()}
            missing.append(Part(numbers, counts))
    left = sum(len(part.numbers) for part in missing)
    for part, piece in workers.stream(
        "Simulating", ensemble, missing, lambda part: len(part.numbers) / left, ordered=bool(ensemble.reduce)
    ):
        if saved:
            saved.save(_name(part.numbers), piece)
        yield part.numbers, noted(piece)


def _name(numbers: range) -> str:
    return f"{numbers.start}-{numbers.stop}"
