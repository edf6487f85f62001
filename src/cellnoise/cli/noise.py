"""`cellnoise noise`: a species' intrinsic and extrinsic noise."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import build_model
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import Report, ReportFile
from cellnoise.runtime.errors import CellNoiseError, listing

if TYPE_CHECKING:
    from cellnoise.model import Model
    from cellnoise.variability import Autocorrelation, NoiseDecomposition

Species = Annotated[list[str] | None, Option(metavar="NAME", help="The species to measure. Required.")]
Shared = Annotated[
    list[str] | None,
    Option(metavar="NAMES", help="Species that both reporters share, so that they count as extrinsic."),
]
MaxEvents = Annotated[
    float | None, Option(metavar="N", help="The most reactions that one cell may fire to become stationary.")
]


def noise(
    context: typer.Context,
    model: options.ModelName,
    species: Species = None,
    fluctuate: options.Fluctuate = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME", help="auto, moments (exact), simulation, or the approximate langevin or ucna."
        ),
    ] = "auto",
    shared: Shared = None,
    rtol: Annotated[
        float, Option(metavar="X", help="Run until each squared noise has this error, relative to the total.")
    ] = 0.01,
    duration: Annotated[
        float | None, Option(metavar="T", help="Simulate this much time in all, in place of --rtol.")
    ] = None,
    window: Annotated[
        str | None,
        Option(metavar="START,END", help="Average over these times, and seek no stationary state."),
    ] = None,
    max_events: MaxEvents = None,
    threads: options.Threads = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the result: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
    report_file: ReportFile = None,
) -> None:
    """Split a species' noise into intrinsic and extrinsic parts.

    \b
    cellnoise noise gene --species P --fluctuate v0:cv=1,tau=1000
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    check_destinations(out, RESULT_SUFFIXES, plot)
    report = Report(context, report_file, seed)
    with progress_bar("preparing"):
        network = build_model(model, system_size, parameters, initial, fluctuate)
        report.note_model(model, network)
        result = cn.decompose_noise(
            network,
            one_species(species, network),
            method=method,
            shared=options.items(shared),
            rtol=rtol,
            duration=duration,
            window=None if window is None else options.numbers("--window", [window]),
            max_events=max_events,
            rng=report.seed,
            threads=threads,
        )
    if window is not None:
        span = " to ".join(options.items([window]))
        report.remarks.append(f"These are averages over the times {span}, and not a stationary state.")
    deliver(
        result,
        lambda: print_json(result.to_dict()) if as_json else typer.echo(summary(result)),
        out,
        plot,
        report,
    )


def one_species(given: list[str] | None, model: Model) -> str:
    if len(names := options.items(given)) != 1:
        raise CellNoiseError(f"name one species with --species; choose from {listing(model.species)}")
    return names[0]


def summary(result: NoiseDecomposition | Autocorrelation) -> str:
    """The figures, and how they were found."""
    return f"{result}\n{facts(result.details)}".rstrip()


def facts(details: Mapping[str, object]) -> str:
    """The numbers among a result's details, on one line."""
    return ", ".join(
        f"{key.replace('_', '-')} "
        + format(value, ".3g" if isinstance(value, float) else "" if key == "seed" else ",")
        for key, value in details.items()
        if isinstance(value, int | float)
    )
