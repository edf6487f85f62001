"""`cellnoise autocorrelation`: how long a species' fluctuations last."""

from __future__ import annotations

from typing import Annotated

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import items, series
from cellnoise.cli.models import ModelOptions, one_species
from cellnoise.cli.options import option
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.summaries import with_facts
from cellnoise.runtime.wording import aligned


def autocorrelation(
    *,
    species: options.Species = None,
    model: ModelOptions,
    lags: Annotated[
        list[str] | None,
        option("T1,T2,...", "The lags, or START:END:COUNT; by default they cover the curve's fall."),
    ] = None,
    method: Annotated[
        str, option("NAME", "auto, moments (exact), simulation, or the approximate langevin.")
    ] = "auto",
    shared: options.Shared = None,
    rtol: Annotated[float, option("X", "Simulate until no point of the curves has a larger error.")] = 0.01,
    max_events: options.MaxEvents = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    output: Output,
) -> None:
    """Find how long a species' fluctuations last.

    \b
    cellnoise autocorrelation gene --species P --fluctuate v0:cv=1,tau=10000 --plot memory.png
    """
    with progress_bar("preparing"):
        network = model.build()
        result = cn.autocorrelation(
            network,
            one_species(species, network),
            series("--lags", lags) if lags else None,
            method,
            shared=items(shared),
            rtol=rtol,
            max_events=max_events,
            rng=seed,
            threads=threads,
        )
    output.deliver(result, _with_curves if lags else with_facts)


def _with_curves(result: cn.Autocorrelation) -> str:
    kinds = ["total", "intrinsic", "extrinsic"]
    rows = [["lag", *kinds]]
    for at, lag in enumerate(result.lags):
        figures = ((getattr(result, kind)[at], getattr(result.stderr, kind)[at]) for kind in kinds)
        rows.append(
            [f"{lag:g}", *(f"{x:z.4f}" + (f" ± {error:.4f}" if error else "") for x, error in figures)]
        )
    return "\n".join([with_facts(result), "", *aligned(rows)])
