"""`sweep`: one analysis at many points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from cellnoise.model import Model
from cellnoise.runtime import progress
from cellnoise.runtime.attempts import attempt_each, failure_text
from cellnoise.runtime.errors import ConvergenceError, SimulationError, located
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.runtime.version import __version__
from cellnoise.simulation.run import check_model
from cellnoise.sweeps.job import Job
from cellnoise.sweeps.packing import can_pack, simulate_packed
from cellnoise.sweeps.points import Points, described, points_of
from cellnoise.sweeps.records import Outcome, Record
from cellnoise.sweeps.table import gather

if TYPE_CHECKING:
    import xarray as xr

STAGE = "Sweeping"
_SAMPLE = 256
_OF_ONE_POINT = (ConvergenceError, SimulationError, ArithmeticError)  # whose cause may lie in its values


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
    outcomes = _outcomes(job, threads)
    if not any(isinstance(outcome, Record) for outcome in outcomes):
        _raise_first(points, outcomes)
    attrs = {"analysis": getattr(analysis, "__name__", "function"), "seed": seed, "version": __version__}
    return gather(points, outcomes, model.species, attrs | ({"model": model.name} if model.name else {}))


def _outcomes(job: Job, threads: int) -> list[Outcome]:
    """A long sweep begins with a scattered sample of its points, where a mistake common to all shows."""
    count = len(job.points)
    if count <= 8 * _SAMPLE:
        return _work(job, range(count), threads)
    sample = sorted(np.random.default_rng(0).choice(count, _SAMPLE, replace=False).tolist())
    with progress.part(STAGE, 0.0, _SAMPLE / count):
        found = dict(zip(sample, _work(job, sample, threads), strict=True))
    is_mistake = not any(isinstance(outcome, (Record, *_OF_ONE_POINT)) for outcome in found.values())
    if is_mistake and len(set(map(failure_text, found.values()))) == 1:
        _raise_first(job.points, list(found.values()))
    rest = [number for number in range(count) if number not in found]
    with progress.part(STAGE, _SAMPLE / count, 1.0):
        found |= zip(rest, _work(job, rest, threads), strict=True)
    return [found[number] for number in range(count)]


def _work(job: Job, numbers: Sequence[int], threads: int) -> list[Outcome]:
    if can_pack(job):
        return simulate_packed(STAGE, job, numbers, threads)
    return attempt_each(STAGE, job.record, numbers, threads)


def _raise_first(points: Points, errors: Sequence[Outcome]) -> NoReturn:
    """With no result at all there is no table to give."""
    assert isinstance(errors[0], Exception)
    if len(set(map(failure_text, errors))) == 1:
        raise errors[0]
    with located(f"every point failed; the first, at {described(points.at(0))}"):
        raise errors[0]
