"""`cellnoise sensitivity`: which parameters' fluctuations cause most noise."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import build_model
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError, listing


def sensitivity(
    model: options.ModelName,
    species: Annotated[
        list[str] | None, Option(metavar="NAME", help="The species to measure. Required.")
    ] = None,
    cv: Annotated[float, Option(metavar="X", help="The CV of the trial fluctuation.")] = 0.3,
    tau: Annotated[
        float | None, Option(metavar="T", help="Its lifetime; by default the slowest relaxation time.")
    ] = None,
    tried: Annotated[
        list[str] | None, Option("--parameters", metavar="NAMES", help="Those to try; by default all.")
    ] = None,
    pairs: Annotated[bool, Option("--pairs", help="Also try every pair, independent and shared.")] = False,
    fluctuate: options.Fluctuate = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    method: Annotated[str, Option(metavar="NAME", help="As for the noise command.")] = "auto",
    shared: Annotated[
        list[str] | None, Option(metavar="NAMES", help="Species that exist once for both reporters.")
    ] = None,
    rtol: Annotated[float, Option(metavar="X", help="As for the noise command.")] = 0.01,
    threads: options.Threads = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the result: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
) -> None:
    """Rank parameters by the noise that their fluctuations cause.

    \b
    cellnoise sensitivity gene --species P --cv 1 --tau 1000 --pairs
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    with progress_bar("preparing"):
        network = build_model(model, system_size, parameters, initial, fluctuate)
        if len(names := options.items(species)) != 1:
            raise CellNoiseError(f"name one species with --species; choose from {listing(network.species)}")
        result = cn.sensitivity(
            network,
            names[0],
            cv=cv,
            tau=tau,
            parameters=options.items(tried) or None,
            pairs=pairs,
            method=method,
            shared=options.items(shared),
            rtol=rtol,
            rng=seed,
            threads=threads,
        )
    summary = f"{result}\nseed {result.table.attrs['seed']}"
    deliver(result, lambda: print_json(result.to_dict()) if as_json else typer.echo(summary), out, plot)
