"""The public `simulate`, which can also start cells in the model's steady state."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from cellnoise.model import Model
from cellnoise.model.expressions import TIME
from cellnoise.runtime import checks
from cellnoise.runtime.errors import ModelError, listing, located
from cellnoise.runtime.seeds import resolve_seed, stream
from cellnoise.simulation import run

if TYPE_CHECKING:
    import xarray as xr


@functools.wraps(run.simulate, assigned=("__doc__",))
def simulate(model: Model, *arguments: Any, **options: Any) -> xr.Dataset:
    if isinstance(options.get("initial"), str):
        from cellnoise.stationary.steady import steady_state

        run.check_model(model)
        checks.choice("initial", options["initial"], ["steady"])
        seed = resolve_seed(options.get("rng"))
        with located("initial='steady'"):
            _check_counts_are_enough(model)
            own = stream(seed, "steady start")
            start = steady_state(model, sampling="lineage", rng=own, threads=options.get("threads"))
            if not start.basin_weights_known:
                raise ModelError(
                    "the modes do not exchange cells, so their weights are unknown; "
                    "give them, as in initial=steady_state(model, weights=[...])"
                )
        # Parameters that are worked out from initial counts keep the values that the steady state had.
        derived = {name: value for name, value in model.parameters.items() if name in model.start_formulas}
        model, options = model.with_parameters(derived), options | {"initial": start, "rng": seed}
    return run.simulate(model, *arguments, **options)


def _check_counts_are_enough(model: Model) -> None:
    """Refuse a model whose cells have more to their state than their counts."""
    hidden = [*model.fluctuating, *(name for name in model.parameters if name in model.assigned)]
    burn_in = "leave initial out, and begin the times after a burn-in"
    if model.events or any(TIME.name in formula.names for formula in model.formulas):
        raise ModelError(
            "the model has events or depends on time, so it is unclear which steady state is meant; "
            "give initial=steady_state(...) of the model as it is before the change"
        )
    if hidden:
        raise ModelError(f"a cell's counts would not match its own value of {listing(hidden)}; {burn_in}")
    if model.division and model.division.period:
        raise ModelError(f"with division by a period, a cell's counts would not match its age; {burn_in}")
