"""`simulate`: trajectories of many cells, as a labelled Dataset."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.model import Model, check_model
from cellnoise.runtime import checks
from cellnoise.runtime.checkpoints import Checkpoint, seed_for
from cellnoise.runtime.errors import CellNoiseError, ModelError, unknown
from cellnoise.runtime.executors import Executor, Workers, working_on
from cellnoise.runtime.files import PathLike
from cellnoise.runtime.memory import require_memory
from cellnoise.runtime.seeds import Seed
from cellnoise.runtime.threads import thread_count
from cellnoise.runtime.version import __version__
from cellnoise.simulation.environments import check_environments
from cellnoise.simulation.initial import Population, drawn_counts, starting_counts
from cellnoise.simulation.parts import Ensemble, Part, pieces
from cellnoise.simulation.provenance import model_settings
from cellnoise.simulation.request import Request

if TYPE_CHECKING:
    import xarray as xr

METHODS = ("auto", "lanes", "sparse", "first-reaction", "langevin", "ode")
CONTINUOUS = ("langevin", "ode")
_TAKEN_BY = {
    "interpolation": ["first-reaction"],
    "step": ["first-reaction", "langevin"],
    "additive": ["langevin"],
}


def simulate(
    model: Model,
    times: ArrayLike,
    cells: int = 1,
    *,
    species: str | Iterable[str] | None = None,
    initial: Mapping[str, ArrayLike] | Population | Literal["steady"] | None = None,
    rng: Seed = None,
    threads: int | None = None,
    method: str = "auto",
    interpolation: str | None = None,
    step: float | None = None,
    additive: Mapping[str, float] | None = None,
    executor: Executor = None,
    checkpoint: PathLike | None = None,
    out: PathLike | None = None,
    summary: bool = False,
) -> xr.Dataset:
    """Simulate independent cells from time 0, and record them at `times`.

    species: the species, rules and parameters to record; by default every species and rule.
    initial: counts that replace the model's, each one number or one for every cell; a Distribution to
        draw them from, whatever each cell's extrinsic noise; or "steady", for the model's steady state.
    rng: a seed or a NumPy generator. Cell i depends on the seed and on i alone.
    method: "auto" is exact and fast. "first-reaction" is the slow reference algorithm, which takes
        an `interpolation` ("linear" or "step") of the propensities over intervals of length `step`.
        "langevin" is the chemical Langevin equation, with steps no longer than `step` if that is given,
        and "ode" the rate equations. In both, amounts are floats.
    additive: for "langevin", the strength ω of white noise added to each species named.
    executor: a concurrent.futures executor, a Dask client or a scheduler's address. The result is the same.
    checkpoint: a folder in which finished parts are kept, and from which a rerun resumes.
    out: a .nc file to which the runs are streamed. The result then reads from it as it is used.
    summary: keep only the mean, SD, min and max over cells, in a Dataset over (statistic, time).

    Returns a Dataset over (cell, time), with the reactions that an exact method fired in `attrs["events"]`.
    """
    check_model(model)
    method = checks.choice("method", method, METHODS)
    for option, value in {"interpolation": interpolation, "step": step, "additive": additive}.items():
        if value is not None and method not in _TAKEN_BY[option]:
            others = " or ".join(map(repr, _TAKEN_BY[option]))
            raise CellNoiseError(f"method {method!r} takes no {option}; leave it out, or use method {others}")
    whole = method not in CONTINUOUS
    grid = checks.ordered_times("times", times)
    checks.number("the first time (the clock starts at 0)", grid[0], at_least=0)
    cells = checks.whole_number("cells", cells, at_least=1)
    kinds = _recorded(model, species)
    if summary and out is not None:
        raise CellNoiseError("out is for the runs themselves; leave it out, and save the summary afterwards")
    _require_room(cells, len(grid) * len(kinds), streamed=summary or out is not None)
    check_environments(model, cells, grid[-1])
    seed = seed_for(checkpoint, rng)
    model, counts = starting_counts(model, drawn_counts(initial, seed, cells), cells, whole=whole)
    types: dict[str, type] = {
        name: np.int64 if kind == "species" and whole else np.float64 for name, kind in kinds.items()
    }
    run = partial(_run, method, interpolation, step, additive)
    ensemble = Ensemble(model, grid, types, seed, thread_count(threads), method, run)
    everyone = Part(range(cells), counts)
    if executor is None and checkpoint is None and out is None and not summary:
        return _dataset(ensemble, kinds, {"cell": np.arange(cells)}, *ensemble(everyone))

    saved = None
    if checkpoint is not None:
        settings = {
            "times": grid,
            "cells": cells,
            "species": list(kinds),
            "initial": counts,
            "method": method,
        }
        settings |= {"interpolation": interpolation, "step": step, "additive": additive, "summary": summary}
        saved = Checkpoint(checkpoint, model_settings(model) | settings, seed)
    local, each = ensemble.threads, 1 if executor is None or threads is None else ensemble.threads
    with working_on(executor, local) as workers:
        each = max(local // len(ensemble.split(cells)), 1) if executor is None else each
        return _in_parts(replace(ensemble, threads=each), everyone, kinds, workers, saved, out, summary)


def _require_room(cells: int, values: int, *, streamed: bool) -> None:
    remedy = "record fewer cells, times or species"
    if streamed:
        require_memory(8 * (cells + 8 * values), remedy)
    else:
        others = "stream it to a .nc file (out=, or --out), keep only summaries (summary=True, or --summary)"
        require_memory(8 * cells * (values + 1), f"{others}, or {remedy}")


def _run(
    method: str, interpolation: str | None, step: float | None, additive: Any, request: Request
) -> dict[str, Any]:
    if method == "first-reaction":
        from cellnoise.simulation.first_reaction import run_first_reaction

        return run_first_reaction(request, interpolation or "linear", step)
    if method == "langevin":
        from cellnoise.simulation.langevin import run_langevin

        return run_langevin(request, additive, step)
    if method == "ode":
        from cellnoise.simulation.ode import run_ode

        return run_ode(request)
    from cellnoise.simulation.ensemble import run_ensemble

    return run_ensemble(request, method)


def _in_parts(
    ensemble: Ensemble,
    everyone: Part,
    kinds: Mapping[str, str],
    workers: Workers,
    saved: Checkpoint | None,
    out: PathLike | None,
    summary: bool,
) -> xr.Dataset:
    from cellnoise.simulation import streaming

    cells = len(everyone.numbers)
    details: dict[str, Any] = {}
    ensemble = replace(ensemble, reduce=streaming.moments if summary else None)
    parts = pieces(ensemble, everyone, workers, saved, details)
    if summary:
        figures = streaming.summaries(parts)
        rows = {"statistic.summary" if "statistic" in kinds else "statistic": list(streaming.STATISTICS)}
        return _dataset(ensemble, kinds, rows, figures, details | {"cells": cells})
    if out is not None:
        frame = _dataset(ensemble, {}, {"cell": np.arange(cells)}, {}, {})
        return streaming.on_disk(out, frame, ensemble, kinds, parts, details)
    streaming.fill(results := ensemble.empty(cells), parts)
    return _dataset(ensemble, kinds, {"cell": np.arange(cells)}, results, details)


def _recorded(model: Model, wanted: str | Iterable[str] | None) -> dict[str, str]:
    kinds = dict.fromkeys(model.species, "species") | dict.fromkeys(model.rules, "rule")
    if wanted is None:
        return kinds
    kinds |= dict.fromkeys(model.parameters, "parameter")
    names = checks.names("species", wanted)
    for name in names:
        if name not in kinds:
            raise ModelError(unknown("species", name, kinds))
    return {name: kinds[name] for name in names}


def _dataset(
    ensemble: Ensemble,
    kinds: Mapping[str, str],
    rows: dict[str, Any],
    results: Mapping[str, Any],
    details: Mapping[str, Any],
) -> xr.Dataset:
    import xarray as xr

    model = ensemble.model
    return xr.Dataset(
        {name: ((*rows, "time"), results[name], {"kind": kind}) for name, kind in kinds.items()},
        coords={
            **rows,
            "time": ("time", ensemble.times.copy(), {"units": model.time_unit} if model.time_unit else {}),
        },
        attrs={
            **details,
            "seed": ensemble.seed,
            "version": __version__,
            **({"model": model.name} if model.name else {}),
        },
    )
