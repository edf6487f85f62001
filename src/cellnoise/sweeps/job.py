"""A checked sweep, and the work at one of its points."""

import copy
import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cellnoise.model import Model
from cellnoise.runtime.attempts import Abandoned, own_seeds
from cellnoise.runtime.errors import CellNoiseError, unknown
from cellnoise.runtime.memory import require_memory
from cellnoise.simulation.program import varying
from cellnoise.stationary.start import simulate
from cellnoise.sweeps.points import Points
from cellnoise.sweeps.records import Record, record_of
from cellnoise.sweeps.variants import Variants, sweepable

_SUPPLIED = ("rng", "threads")  # by the sweep, to an analysis that takes them


class Job:
    """All that is needed to work out any point from its number, in any order and in any place."""

    def __init__(
        self, analysis: Callable[..., Any], model: Model, points: Points, arguments: dict[str, Any], seed: int
    ) -> None:
        if not callable(analysis):
            raise CellNoiseError(
                f"expected an analysis, such as cellnoise.decompose_noise, got {reprlib.repr(analysis)}"
            )
        signature = inspect.signature(analysis)
        named = [
            name
            for name, entry in list(signature.parameters.items())[1:]
            if entry.kind in (entry.POSITIONAL_OR_KEYWORD, entry.KEYWORD_ONLY)
        ]
        free = [name for name in named if name not in _SUPPLIED]
        self.analysis, self.arguments = analysis, arguments
        self.points = points.spelt_as(sweepable(model, free))
        self.variants = Variants(model, self.points, free)
        self.seeds = own_seeds(seed, "sweep", len(points))
        self._supplied = [name for name in _SUPPLIED if name in named]
        derived = [name for name in model.start_formulas if name in model.parameters]
        self.varied = frozenset([*self.variants.parameters, *derived])
        self._has_room = False
        self._check_arguments(signature, named)

    def record(self, number: int, threads: int) -> Record:
        point, supplied = self.points.at(number), {"rng": self.seeds[number], "threads": threads}
        own = {name: point[name] for name in self.variants.arguments}
        own |= {name: supplied[name] for name in self._supplied}
        with varying(self.varied):
            record = record_of(self.analysis(self.variants.model_at(point), **self.arguments, **own))
        self.require_room_for(record)
        return record

    def only(self, numbers: Sequence[int]) -> "Job":
        """A job of just these points, numbered afresh, which is small enough to send."""
        part = copy.copy(self)
        part.points, part.seeds = self.points.only(numbers), [self.seeds[number] for number in numbers]
        part._has_room = True  # memory is judged where the whole table is gathered
        return part

    def require_room_for(self, record: Record) -> None:
        if not self._has_room:
            self.require_room(sum(getattr(entry.values, "size", 1) for entry in record.variables.values()))

    def require_room(self, values: int) -> None:
        """Stop now if so many values at each point, held once apart and once together, cannot fit."""
        try:
            require_memory(2 * 8 * values * len(self.points), "sweep fewer points, or return less from each")
        except CellNoiseError as error:
            raise Abandoned(error.problem) from None
        self._has_room = True

    def _check_arguments(self, signature: inspect.Signature, named: list[str]) -> None:
        takes_any = any(entry.kind == entry.VAR_KEYWORD for entry in signature.parameters.values())
        if "out" in self.arguments and self.analysis is simulate:
            raise CellNoiseError(
                "every point would write to the same file; leave out `out`, and save the table"
            )
        for name in self.arguments:
            if name in self.variants.arguments:
                raise CellNoiseError(f"{name} is both swept and given; keep one")
            if name not in named and not takes_any:
                raise CellNoiseError(unknown("argument", name, named))
        initial = self.arguments.get("initial")
        for species in self.variants.counts if isinstance(initial, Mapping) else ():
            if species in self.arguments["initial"]:
                raise CellNoiseError(f"the count of {species} is both swept and given in initial; keep one")
        try:
            signature.bind(
                None, **dict.fromkeys([*self.arguments, *self.variants.arguments, *self._supplied])
            )
        except TypeError as error:
            raise CellNoiseError(f"the analysis cannot be called: {error}") from None
