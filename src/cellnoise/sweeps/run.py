"""`sweep`: one analysis at many points."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from cellnoise.model import Model, check_model
from cellnoise.runtime import progress
from cellnoise.runtime.attempts import attempt_each, failure_text
from cellnoise.runtime.checkpoints import Checkpoint, seed_for
from cellnoise.runtime.errors import ConvergenceError, SimulationError, located
from cellnoise.runtime.executors import Executor, working_on
from cellnoise.runtime.files import PathLike
from cellnoise.runtime.seeds import Seed
from cellnoise.runtime.threads import thread_count
from cellnoise.runtime.version import __version__
from cellnoise.simulation.provenance import model_settings
from cellnoise.sweeps.job import Job
from cellnoise.sweeps.packing import can_pack, simulate_packed
from cellnoise.sweeps.points import Points, described, points_of
from cellnoise.sweeps.records import Outcome, Record
from cellnoise.sweeps.spreading import Spread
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
    executor: Executor = None,
    checkpoint: PathLike | None = None,
    **arguments: Any,
) -> xr.Dataset:
    """Call `analysis(model, **arguments)` at each point, and gather the results in one Dataset.

    over: a dict of lists, for every combination of them; or a DataFrame or file with a row for each point.
        Its names are parameters ("d1"), initial counts ("M"), arguments of the analysis, and the settings
        of a noise source ("v0.cv", "v0.tau", "v0.correlation"). "noise.cv" and so on mean the model's only
        source, and "noise.on" moves that source to other parameters ("k0", or "v0+d0" for both).
    analysis: one of cellnoise's, or a function that returns a number, an array, a dict of those, a Dataset
        or a result. If it takes `rng` and `threads`, it is given each point's own.
    executor, checkpoint: where to work, and a folder from which a rerun resumes, as for `simulate`.

    A point that fails is NaN, with the reason in `table["failure"]` and the count in `attrs["failed"]`.
    """
    check_model(model)
    seed, local = seed_for(checkpoint, rng), thread_count(threads)
    job = Job(analysis, model, points_of(over), arguments, seed)
    points = job.points
    if executor is None and checkpoint is None:
        outcomes = _outcomes(job, partial(_work, job, threads=local))
    else:
        saved = None if checkpoint is None else Checkpoint(checkpoint, _settings(job, model), seed)
        each = max(local // len(points), 1) if executor is None else 1 if threads is None else local
        with working_on(executor, local) as workers:
            outcomes = _outcomes(job, partial(Spread(_work, job, workers, each, saved).outcomes, STAGE))
    if not any(isinstance(outcome, Record) for outcome in outcomes):
        _raise_first(points, outcomes)
    attrs = {"analysis": getattr(analysis, "__name__", "function"), "seed": seed, "version": __version__}
    return gather(points, outcomes, model.species, attrs | ({"model": model.name} if model.name else {}))


def _settings(job: Job, model: Model) -> dict[str, Any]:
    return {
        "the analysis (or something that it uses)": job.analysis,
        "the layout of the points": (list(job.points.values), job.points.is_grid),
        **{f"the list of {name}": values for name, values in job.points.values.items()},
        **{f"argument {name}": value for name, value in job.arguments.items()},
        **model_settings(model),
    }


def _outcomes(job: Job, work: Callable[[Sequence[int]], list[Outcome]]) -> list[Outcome]:
    """A long sweep begins with a scattered sample of its points, where a mistake common to all shows."""
    count = len(job.points)
    if count <= 8 * _SAMPLE:
        return work(range(count))
    sample = sorted(np.random.default_rng(0).choice(count, _SAMPLE, replace=False).tolist())
    with progress.part(STAGE, 0.0, _SAMPLE / count):
        found = dict(zip(sample, work(sample), strict=True))
    is_mistake = not any(isinstance(outcome, (Record, *_OF_ONE_POINT)) for outcome in found.values())
    if is_mistake and len(set(map(failure_text, found.values()))) == 1:
        _raise_first(job.points, list(found.values()))
    rest = [number for number in range(count) if number not in found]
    with progress.part(STAGE, _SAMPLE / count, 1.0):
        found |= zip(rest, work(rest), strict=True)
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
