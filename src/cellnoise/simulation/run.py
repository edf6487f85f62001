"""`simulate`: trajectories of many cells, as a labelled Dataset."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.model import Model
from cellnoise.model.definitions import MAX_COUNT
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, ModelError, located, unknown
from cellnoise.runtime.memory import require_memory
from cellnoise.runtime.seeds import Seed, resolve_seed
from cellnoise.runtime.threads import thread_count
from cellnoise.runtime.version import __version__
from cellnoise.simulation.environments import check_environments
from cellnoise.simulation.request import Request

if TYPE_CHECKING:
    import xarray as xr

METHODS = ("auto", "lanes", "first-reaction")


def simulate(
    model: Model,
    times: ArrayLike,
    cells: int = 1,
    *,
    species: str | Iterable[str] | None = None,
    initial: Mapping[str, ArrayLike] | None = None,
    rng: Seed = None,
    threads: int | None = None,
    method: str = "auto",
    interpolation: str | None = None,
    step: float | None = None,
) -> xr.Dataset:
    """Simulate independent cells from time 0, and record them at `times`.

    species: the species, rules and parameters to record; by default every species and rule.
    initial: counts that replace the model's, each one number or one for every cell.
    rng: a seed or a NumPy generator. Cell i depends on the seed and on i alone.
    method: "auto" is exact and fast. "first-reaction" is the slow reference algorithm, which alone takes
        an `interpolation` ("linear" or "step") of the propensities over intervals of length `step`.

    Returns a Dataset over (cell, time), with the number of reactions fired in `attrs["events"]`.
    """
    check_model(model)
    method = checks.choice("method", method, METHODS)
    grid = checks.ordered_times("times", times)
    checks.number("the first time (the clock starts at 0)", grid[0], at_least=0)
    cells = checks.whole_number("cells", cells, at_least=1)
    kinds = _recorded(model, species)
    require_memory(8 * cells * (len(grid) * len(kinds) + 1), "record fewer cells, times or species")
    check_environments(model, cells, grid[-1])
    model, counts = _starting_counts(model, initial, cells)
    results = {
        name: np.empty((cells, len(grid)), np.int64 if kind == "species" else np.float64)
        for name, kind in kinds.items()
    }
    request = Request(model, grid, cells, counts, resolve_seed(rng), thread_count(threads), results)

    if method == "first-reaction":
        from cellnoise.simulation.first_reaction import run_first_reaction

        details = run_first_reaction(request, interpolation or "linear", step)
    elif interpolation is not None or step is not None:
        raise CellNoiseError(f"method {method!r} is exact and takes no interpolation or step")
    else:
        from cellnoise.simulation.ensemble import run_ensemble

        details = run_ensemble(request, method)
    return _dataset(request, kinds, details)


def check_model(model: object) -> None:
    """Refuse anything but a Model, such as the name of one."""
    if not isinstance(model, Model):
        raise CellNoiseError(
            f"expected a Model, got {reprlib.repr(model)}; get one from cellnoise.load or cellnoise.example"
        )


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


def _starting_counts(model: Model, initial: Any, cells: int) -> tuple[Model, dict[str, checks.Floats]]:
    """The model with the counts that all cells share, and the counts that differ between cells."""
    if not isinstance(initial, Mapping | None):
        raise CellNoiseError(f"initial must map species to counts, got {reprlib.repr(initial)}")
    shared, each = {}, {}
    with located("initial"):
        for name, given in (initial or {}).items():
            counts = checks.numbers(f"the count of {name}", given)
            if counts.ndim and counts.shape != (cells,):
                raise ModelError(f"{name} needs one count, or {cells} (one a cell), got shape {counts.shape}")
            wrong = (counts != np.round(counts)) | (counts < 0) | (counts > MAX_COUNT)
            shared[name] = float(counts.flat[wrong.argmax()])  # the model then words any fault
            if counts.ndim:
                each[name] = counts
        return model.with_initial(shared) if shared else model, {name: c.round() for name, c in each.items()}


def _dataset(request: Request, kinds: Mapping[str, str], details: Mapping[str, Any]) -> xr.Dataset:
    import xarray as xr

    model = request.model
    return xr.Dataset(
        {name: (("cell", "time"), request.results[name], {"kind": kind}) for name, kind in kinds.items()},
        coords={
            "cell": np.arange(request.cells),
            "time": ("time", request.times.copy(), {"units": model.time_unit} if model.time_unit else {}),
        },
        attrs={
            **details,
            "seed": request.seed,
            "version": __version__,
            **({"model": model.name} if model.name else {}),
        },
    )
