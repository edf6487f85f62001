"""A sweep in parts, which run on any executor and are saved as they finish."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from cellnoise.runtime import errors, progress
from cellnoise.runtime.checkpoints import Checkpoint
from cellnoise.runtime.executors import Workers
from cellnoise.runtime.parcels import portable
from cellnoise.sweeps.job import Job
from cellnoise.sweeps.packing import points_in_a_pack
from cellnoise.sweeps.records import Entry, Outcome, Record

Work = Callable[[Job, Sequence[int], int], list[Outcome]]
Part = tuple[Sequence[int], Job]

_PART_SECONDS = 1.0  # long beside the cost of sending and saving, and little to lose
_PARTS_AT_THE_END = 4  # to a worker, so that all finish together


class Spread:
    """Works out points that the checkpoint lacks. Parts grow or shrink to suit the time that points take."""

    def __init__(
        self, work: Work, job: Job, workers: Workers, threads: int, saved: Checkpoint | None
    ) -> None:
        self._work, self._job, self._workers, self._saved = (
            partial(_timed, work, threads),
            job,
            workers,
            saved,
        )
        self._size = 1.0
        self._found: dict[int, Outcome] = {}
        for content in saved.contents() if saved else ():
            self._found |= {number: _restored(stored) for number, stored in content.items()}
            progress.report("Resuming", len(self._found) / len(job.points))

    def outcomes(self, stage: str, numbers: Sequence[int]) -> list[Outcome]:
        missing = [number for number in numbers if number not in self._found]
        for (share, _), (outcomes, seconds) in self._workers.stream(
            stage, self._work, self._parts(missing), lambda part: len(part[0]) / len(missing)
        ):
            self._size = len(share) * min(_PART_SECONDS / max(seconds, 1e-9), 8)
            found = dict(zip(share, outcomes, strict=True))
            self._found |= found
            # Other errors, such as a full disk, may not happen again, so their points are tried anew.
            kept = {n: _stored(o) for n, o in found.items() if isinstance(o, Record | errors.CellNoiseError)}
            if self._saved and any(isinstance(outcome, Record) for outcome in outcomes):
                self._saved.save(f"{share[0]}-{share[-1] + 1}", kept)
            for outcome in outcomes:
                if isinstance(outcome, Record):
                    self._job.require_room_for(outcome)
        return [self._found[number] for number in numbers]

    def _parts(self, numbers: list[int]) -> Iterator[Part]:
        first = 0
        while first < len(numbers):
            count = self._workers.count
            full = min(points_in_a_pack(self._job), len(numbers) / count)
            even = (len(numbers) - first) / (count * _PARTS_AT_THE_END)
            share = numbers[first : first + math.ceil(max(min(self._size, even), full))]
            first += len(share)
            yield share, self._job.only(share)


def _timed(work: Work, threads: int, part: Part) -> tuple[list[Outcome], float]:
    started = time.perf_counter()
    outcomes = work(part[1], range(len(part[0])), threads)
    return [o if isinstance(o, Record) else portable(o) for o in outcomes], time.perf_counter() - started


def _stored(outcome: Record | errors.CellNoiseError) -> Any:
    if isinstance(outcome, Record):
        return outcome
    return {"kind": type(outcome).__name__, "problem": outcome.problem, "places": outcome.places}


def _restored(stored: Any) -> Outcome:
    if isinstance(stored, dict):
        kinds = {
            kind.__name__: kind
            for kind in (errors.ModelError, errors.SimulationError, errors.ConvergenceError)
        }
        error = kinds.get(stored["kind"], errors.CellNoiseError)(stored["problem"])
        error.places = stored["places"]
        return error
    variables, coords = ({name: Entry(*entry) for name, entry in table.items()} for table in stored[:2])
    return Record(variables, coords, stored[2])
