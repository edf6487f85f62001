"""`simulate`: trajectories of many cells, as a labelled Dataset."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.model import Model
from cellnoise.model.definitions import MAX_COUNT
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, ModelError, located, unknown
from cellnoise.runtime.memory import require_memory
from cellnoise.runtime.seeds import Seed, resolve_seed, uniforms
from cellnoise.runtime.threads import thread_count
from cellnoise.runtime.version import __version__
from cellnoise.simulation.environments import check_environments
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


@runtime_checkable
class Population(Protocol):
    """What cells can be drawn from, as they can from a Distribution."""

    species: tuple[str, ...]

    def states_at(self, draws: checks.Floats) -> Any:
        """A row of counts for each uniform random number."""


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
    require_memory(8 * cells * (len(grid) * len(kinds) + 1), "record fewer cells, times or species")
    check_environments(model, cells, grid[-1])
    seed = resolve_seed(rng)
    model, counts = starting_counts(model, drawn_counts(initial, seed, cells), cells, whole=whole)
    results = {
        name: np.empty((cells, len(grid)), np.int64 if kind == "species" and whole else np.float64)
        for name, kind in kinds.items()
    }
    request = Request(model, grid, cells, counts, seed, thread_count(threads), results)

    if method == "first-reaction":
        from cellnoise.simulation.first_reaction import run_first_reaction

        details = run_first_reaction(request, interpolation or "linear", step)
    elif method == "langevin":
        from cellnoise.simulation.langevin import run_langevin

        details = run_langevin(request, additive, step)
    elif method == "ode":
        from cellnoise.simulation.ode import run_ode

        details = run_ode(request)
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


def drawn_counts(initial: Any, seed: int, cells: int) -> Any:
    """Each cell's counts if `initial` is a population, and otherwise `initial` itself."""
    if not isinstance(initial, Population):
        return initial
    with located("initial"):
        states = initial.states_at(uniforms(seed, "initial counts", np.arange(cells))[0])
    return dict(zip(initial.species, states.T, strict=True))


def starting_counts(
    model: Model, initial: Any, cells: int, *, whole: bool
) -> tuple[Model, dict[str, checks.Floats]]:
    """The model with the counts that it can hold, and those that differ by cell or are fractions."""
    if not isinstance(initial, Mapping | None):
        raise CellNoiseError(f"initial must map species to counts, got {reprlib.repr(initial)}")
    shared, each = {}, {}
    with located("initial"):
        for name, given in (initial or {}).items():
            counts = checks.numbers(f"the count of {name}", given)
            if counts.ndim and counts.shape != (cells,):
                raise ModelError(f"{name} needs one count, or {cells} (one a cell), got shape {counts.shape}")
            checked = counts if whole else np.where(counts < 0, counts, np.round(counts))
            wrong = (checked != np.round(checked)) | (checked < 0) | (checked > MAX_COUNT)
            shared[name] = float(checked.flat[wrong.argmax()])  # the model then words any fault
            if counts.ndim or counts != checked:
                each[name] = np.broadcast_to(counts.round() if whole else counts, cells)
        model = model.with_initial(shared) if shared else model
        for target, formula in model.start_formulas.items():
            for name in sorted(model.expand(formula).names & each.keys()):
                if (each[name] != model.initial[name]).any():
                    raise ModelError(
                        f"the starting value of {target} is worked out from {name}, which must then be one "
                        f"whole number for all cells; give {target} a value of its own"
                    )
        return model, each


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
