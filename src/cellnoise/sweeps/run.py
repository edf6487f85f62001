"""`sweep`: one analysis at many points."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cellnoise.model import Model
from cellnoise.runtime.attempts import attempt_each, own_seeds
from cellnoise.runtime.errors import CellNoiseError, unknown
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.runtime.version import __version__
from cellnoise.simulation.program import varying
from cellnoise.simulation.run import check_model
from cellnoise.sweeps.points import Points, points_of
from cellnoise.sweeps.records import Record, record_of
from cellnoise.sweeps.table import gather
from cellnoise.sweeps.variants import Variants

if TYPE_CHECKING:
    import xarray as xr

STAGE = "Sweeping"
_SUPPLIED = ("rng", "threads")  # by the sweep, to an analysis that takes them


def sweep(
    analysis: Callable[..., Any],
    model: Model,
    over: Any,
    *,
    rng: Seed = None,
    threads: int | None = None,
    **arguments: Any,
) -> xr.Dataset:
    """Call `analysis(model, **arguments)` at each point, and gather the results in one Dataset.

    over: a dict of lists, for every combination of them; or a DataFrame or file with a row for each point.
        Its names are parameters ("d1"), initial counts ("M"), arguments of the analysis, and the settings
        of a noise source ("v0.cv", "v0.tau", "v0.correlation"). "noise.cv" and so on mean the model's only
        source, and "noise.on" moves that source to other parameters ("k0", or "v0+d0" for both).
    analysis: one of cellnoise's, or a function that returns a number, an array, a dict of those, a Dataset
        or a result. If it takes `rng` and `threads`, it is given each point's own.

    A point that fails is NaN, with the reason in `table["failure"]` and the count in `attrs["failed"]`.
    """
    check_model(model)
    points, seed, threads = points_of(over), resolve_seed(rng), thread_count(threads)
    job = Job(analysis, model, points, arguments, seed)
    outcomes = attempt_each(STAGE, job.record, range(len(points)), threads)
    if all(isinstance(outcome, Exception) for outcome in outcomes):
        raise outcomes[0]
    attrs = {"analysis": getattr(analysis, "__name__", "function"), "seed": seed, "version": __version__}
    return gather(points, outcomes, model.species, attrs | ({"model": model.name} if model.name else {}))


class Job:
    """All that is needed to work out any point from its number, in any order and in any place."""

    def __init__(
        self, analysis: Callable[..., Any], model: Model, points: Points, arguments: dict[str, Any], seed: int
    ) -> None:
        if not callable(analysis):
            raise CellNoiseError(
                f"the analysis must be a function, such as cellnoise.decompose_noise, got {reprlib.repr(analysis)}"
            )
        signature = inspect.signature(analysis)
        named = [
            name
            for name, entry in list(signature.parameters.items())[1:]
            if entry.kind in (entry.POSITIONAL_OR_KEYWORD, entry.KEYWORD_ONLY)
        ]
        self.analysis, self.points, self.arguments = analysis, points, arguments
        self.variants = Variants(model, points, [name for name in named if name not in _SUPPLIED])
        self.seeds = own_seeds(seed, "sweep", len(points))
        self._supplied = [name for name in _SUPPLIED if name in named]
        derived = [name for name in model.start_formulas if name in model.parameters]
        self.varied = frozenset([*self.variants.parameters, *derived])
        self._check_arguments(signature, named)

    def record(self, number: int, threads: int) -> Record:
        point, supplied = self.points.at(number), {"rng": self.seeds[number], "threads": threads}
        own = {name: point[name] for name in self.variants.arguments}
        own |= {name: supplied[name] for name in self._supplied}
        with varying(self.varied):
            return record_of(self.analysis(self.variants.model_at(point), **self.arguments, **own))

    def _check_arguments(self, signature: inspect.Signature, named: list[str]) -> None:
        takes_any = any(entry.kind == entry.VAR_KEYWORD for entry in signature.parameters.values())
        for name in self.arguments:
            if name in self.variants.arguments:
                raise CellNoiseError(f"{name} is both swept and given; keep one")
            if name not in named and not takes_any:
                raise CellNoiseError(unknown("argument", name, named))
        try:
            signature.bind(
                None, **dict.fromkeys([*self.arguments, *self.variants.arguments, *self._supplied])
            )
        except TypeError as error:
            raise CellNoiseError(f"the analysis cannot be called: {error}") from None
