"""`cellnoise noise`: a species' intrinsic and extrinsic noise."""

from __future__ import annotations

from typing import Annotated

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import items, numbers
from cellnoise.cli.models import ModelOptions, one_species
from cellnoise.cli.options import option
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import ReportedOutput
from cellnoise.cli.summaries import with_facts


def noise(
    *,
    species: options.Species = None,
    model: ModelOptions,
    method: options.NoiseMethod = "auto",
    shared: options.Shared = None,
    rtol: options.NoiseTolerance = 0.01,
    duration: Annotated[
        float | None, option("T", "Simulate this much time in all, in place of --rtol.")
    ] = None,
    window: Annotated[
        str | None, option("START,END", "Average over these times, and seek no stationary state.")
    ] = None,
    max_events: options.MaxEvents = None,
    threads: options.Threads = None,
    output: ReportedOutput,
) -> None:
    """Split noise into intrinsic and extrinsic parts.

    \b
    cellnoise noise gene --species P --fluctuate v0:cv=1,tau=1000
    """
    with progress_bar("preparing"):
        network = output.build(model)
        result = cn.decompose_noise(
            network,
            one_species(species, network),
            method=method,
            shared=items(shared),
            rtol=rtol,
            duration=duration,
            window=None if window is None else numbers("--window", window),
            max_events=max_events,
            rng=output.rng,
            threads=threads,
        )
    if window is not None:
        span = " to ".join(items(window))
        output.remarks.append(f"These are averages over the times {span}, and not a stationary state.")
    output.deliver(result, with_facts)
