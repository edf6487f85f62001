"""`cellnoise autocorrelation`: how long a species' fluctuations last."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import build_model
from cellnoise.cli.noise import MaxEvents, Shared, Species, one_species, summary
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar


def autocorrelation(
    model: options.ModelName,
    species: Species = None,
    fluctuate: options.Fluctuate = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    lags: Annotated[
        list[str] | None,
        Option(metavar="T1,T2,...", help="The lags; by default they cover the curve's fall."),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="auto, moments (exact), simulation, or the approximate langevin.")
    ] = "auto",
    shared: Shared = None,
    rtol: Annotated[
        float, Option(metavar="X", help="Simulate until no point of the curves has a larger error.")
    ] = 0.01,
    max_events: MaxEvents = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the result: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
) -> None:
    """Find how long a species' fluctuations last.

    \b
    cellnoise autocorrelation gene --species P --fluctuate v0:cv=1,tau=10000 --plot memory.png
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    with progress_bar("preparing"):
        network = build_model(model, system_size, parameters, initial, fluctuate)
        result = cn.autocorrelation(
            network,
            one_species(species, network),
            options.numbers("--lags", lags) if lags else None,
            method,
            shared=options.items(shared),
            rtol=rtol,
            max_events=max_events,
            rng=seed,
            threads=threads,
        )
    text = summary(result) + (_table(result) if lags else "")
    deliver(result, lambda: print_json(result.to_dict()) if as_json else typer.echo(text), out, plot)


def _table(result: "cn.Autocorrelation") -> str:
    kinds = ("total", "intrinsic", "extrinsic")
    lines = ["\n", f"{'lag':>10}" + "".join(f"  {kind:<18}" for kind in kinds)]
    for at, lag in enumerate(result.lags):
        figures = ((getattr(result, kind)[at], getattr(result.stderr, kind)[at]) for kind in kinds)
        cells = (f"{value:z.4f}" + (f" ± {error:.4f}" if error else "") for value, error in figures)
        lines.append(f"{lag:>10g}" + "".join(f"  {cell:<18}" for cell in cells))
    return "\n" + "\n".join(line.rstrip() for line in lines)
