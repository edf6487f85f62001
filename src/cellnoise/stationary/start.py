"""`cellnoise.simulate`: the simulator of `simulation/run.py`, with `initial="steady"` added.

A steady state may itself be found by simulating, so the simulator cannot ask for one. This wrapper turns
"steady" into a start that the simulator knows, and passes every other call straight on.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from cellnoise.model import Model, Series, check_model
from cellnoise.model.expressions import TIME
from cellnoise.runtime import checks
from cellnoise.runtime.checkpoints import seed_for
from cellnoise.runtime.errors import ModelError, listing, located
from cellnoise.runtime.seeds import resolve_seed, stream
from cellnoise.runtime.threads import thread_count
from cellnoise.simulation import run

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import ArrayLike

    from cellnoise.stationary.distribution import Distribution

_APART = (
    "the modes do not exchange cells, so their weights are unknown; "
    "give them, as in initial=steady_state(model, weights=[...])"
)


@functools.wraps(run.simulate, assigned=("__doc__",))
def simulate(model: Model, times: ArrayLike, *arguments: Any, **options: Any) -> xr.Dataset:
    if not isinstance(options.get("initial"), str):
        return run.simulate(model, times, *arguments, **options)
    check_model(model)
    checks.choice("initial", options.pop("initial"), ["steady"])
    clock = checks.ordered_times("times", times)
    checks.number("the first time (the clock starts at 0)", clock[0], at_least=0)
    options["rng"] = seed = seed_for(options.get("checkpoint"), options.get("rng"))
    own, threads = resolve_seed(stream(seed, "steady start")), thread_count(options.get("threads"))
    hidden = [*model.fluctuating, *(name for name in model.parameters if name in model.assigned)]
    with located("initial='steady'"):
        _check_steady_start(model, hidden, options.get("method"))
        # Counts drawn from a table would not match each cell's own hidden values, so such cells start early.
        start = _burn_in(model, own, threads) if hidden else _steady_counts(model, own, threads)
    if isinstance(start, float):
        return _after_burn_in(model, clock, start, *arguments, **options)
    # Parameters that are worked out from initial counts keep the values that the steady state had.
    derived = {name: value for name, value in model.parameters.items() if name in model.start_formulas}
    return run.simulate(model.with_parameters(derived), clock, *arguments, initial=start, **options)


def _after_burn_in(
    model: Model, clock: checks.Floats, burn_in: float, *arguments: Any, **options: Any
) -> xr.Dataset:
    """Runs whose clock starts when the burn-in ends."""
    runs = run.simulate(model, clock + burn_in, *arguments, **options)
    runs.close()
    runs = runs.assign_coords(time=runs["time"].copy(data=clock)).assign_attrs(burn_in=burn_in)
    if options.get("out") is not None:
        from cellnoise.simulation.streaming import relabel

        relabel(options["out"], runs)
    return runs


def _steady_counts(model: Model, seed: int, threads: int) -> Distribution:
    from cellnoise.stationary.steady import steady_state

    start = steady_state(model, sampling="lineage", rng=seed, threads=threads)
    if not start.basin_weights_known:
        raise ModelError(_APART)
    return start


def _burn_in(model: Model, seed: int, threads: int) -> float:
    """A time after which cells have forgotten the initial state, in any environment that matters."""
    from cellnoise.stationary.sampled import Effort, sample_lineages
    from cellnoise.stationary.steady import affordable_events

    trial = sample_lineages(model, model.species, Effort(1.0, affordable_events(model)), seed, threads)
    if not trial.basin_weights_known:
        raise ModelError(_APART)
    return float(trial.details["burn_in"])


def _check_steady_start(model: Model, hidden: list[str], method: str | None) -> None:
    burn_in = "leave initial out, and begin the times after a burn-in"
    has_series = any(isinstance(source, Series) for source in model.noise)
    if model.events or has_series or any(TIME.name in formula.names for formula in model.formulas):
        raise ModelError(
            "the model has events or depends on time, so it is unclear which steady state is meant; "
            "give initial=steady_state(...) of the model as it is before the change"
        )
    if hidden and method in run.CONTINUOUS:
        raise ModelError(
            f"with method {method!r}, a cell's amounts would not match its own value of {listing(hidden)}; "
            f"{burn_in}"
        )
    if model.division and model.division.period:
        raise ModelError(f"with division by a period, a cell's counts would not match its age; {burn_in}")
