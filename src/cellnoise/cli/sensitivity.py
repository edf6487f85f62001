"""`cellnoise sensitivity`: which parameters' fluctuations cause most noise."""

from __future__ import annotations

from typing import Annotated

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import items
from cellnoise.cli.models import ModelOptions, one_species
from cellnoise.cli.options import flag, option
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.summaries import sensitivity_summary


def sensitivity(
    *,
    species: options.Species = None,
    cv: Annotated[float, option("X", "The CV of the trial fluctuation.")] = 0.3,
    tau: Annotated[float | None, option("T", "Its lifetime; by default the slowest relaxation time.")] = None,
    tried: Annotated[
        list[str] | None, option("NAMES", "Those to try; by default all.", "--parameters")
    ] = None,
    in_pairs: Annotated[bool, flag("--pairs", "Also try every pair, independent and shared.")] = False,
    model: ModelOptions,
    method: options.NoiseMethod = "auto",
    shared: options.Shared = None,
    rtol: options.NoiseTolerance = 0.01,
    threads: options.Threads = None,
    seed: options.Seed = None,
    output: Output,
) -> None:
    """Rank parameters by the noise that they cause.

    \b
    cellnoise sensitivity gene --species P --cv 1 --tau 1000 --pairs
    """
    with progress_bar("preparing"):
        network = model.build()
        result = cn.sensitivity(
            network,
            one_species(species, network),
            cv=cv,
            tau=tau,
            parameters=items(tried) or None,
            pairs=in_pairs,
            method=method,
            shared=items(shared),
            rtol=rtol,
            rng=seed,
            threads=threads,
        )
    output.deliver(result, sensitivity_summary)
