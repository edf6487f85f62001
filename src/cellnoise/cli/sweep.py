"""`cellnoise sweep`: one analysis over a grid or a table of points."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import build_model
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError, located

if TYPE_CHECKING:
    import xarray as xr

ANALYSES = {
    "noise": "decompose_noise",
    "autocorrelation": "autocorrelation",
    "response": "response_times",
    "sensitivity": "sensitivity",
    "simulate": "simulate",
    "steady": "steady_state",
    "switching": "switching_times",
}
_NEEDS = {"response": "condition"} | dict.fromkeys(("noise", "autocorrelation", "sensitivity"), "species")
_TIMES_RECORDED = 101


def sweep(
    model: options.ModelName,
    over: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUES",
            help="An axis of the grid: d1=1e-4,2e-4 or v0.cv=0:2:9 (start, end, count) or "
            "v0.tau=10:1e5:5:log or noise.on=k0,v0+d0. Repeatable.",
        ),
    ] = None,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="In place of a grid, a table with a row for each point.")
    ] = None,
    analysis: Annotated[str, Option(metavar="NAME", help=f"{', '.join(ANALYSES)}.")] = "noise",
    species: Annotated[
        list[str] | None, Option(metavar="NAME", help="The species to measure, or those to record.")
    ] = None,
    condition: Annotated[str | None, Option(metavar="TEST", help='For response, as in "P >= 500".')] = None,
    until: Annotated[float | None, Option(metavar="T", help="For simulate and response: the end.")] = None,
    cells: Annotated[float | None, Option(metavar="N", help="For simulate and response: how many.")] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="The analysis's method.")] = None,
    others: Annotated[
        list[str] | None,
        Option("--with", metavar="NAME=VALUE", help="Any other argument, as in rtol=0.02. Repeatable."),
    ] = None,
    fluctuate: options.Fluctuate = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the table: .nc or .csv.")] = None,
    plot: options.Plot = None,
) -> None:
    """Repeat an analysis over parameter values, CVs and lifetimes.

    \b
    cellnoise sweep gene --species P --fluctuate v0:cv=1,tau=1000 --over v0.tau=10:1e5:9:log
    """
    import numpy as np

    from cellnoise.formats.results import DATASET_SUFFIXES
    from cellnoise.runtime import checks
    from cellnoise.sweeps.summary import summary

    check_destinations(out, DATASET_SUFFIXES, plot)
    function = getattr(cn, ANALYSES[checks.choice("analysis", analysis, ANALYSES)])
    if bool(over) == bool(table):
        raise CellNoiseError("say what to sweep with either --over, as in --over d1=1e-4,2e-4, or --table")
    with located("--over"):
        grid = {name: _axis(text) for name, text in _named(over, "d1=1e-4,2e-4").items()}
    given = {"species": _one_or_many(options.items(species)) if species else None}
    given |= {"condition": condition, "until": until, "cells": cells, "method": method}
    arguments = {name: value for name, value in given.items() if value is not None}
    with located("--with"):
        for name, text in _named(others, "rtol=0.02").items():
            if name in (*arguments, "analysis", "model", "over", "rng", "threads", "executor", "checkpoint"):
                raise CellNoiseError(f"{name} is set by another option; leave it out here")
            arguments[name] = _one_or_many(list(map(_value, options.items([text]))))
    needed = _NEEDS.get(analysis)
    if needed and needed not in (*arguments, *grid) and not table:
        raise CellNoiseError(f"the {analysis} analysis needs --{needed}")
    if analysis == "simulate" and "times" not in arguments:
        if until is None:
            raise CellNoiseError("say how long to simulate, as in --until 1000 or --with times=0,10,100")
        arguments["times"] = np.linspace(
            0, checks.positive("--until", arguments.pop("until")), _TIMES_RECORDED
        )
    with progress_bar("preparing"):
        network = build_model(model, system_size, parameters, initial, fluctuate)
        result: xr.Dataset = cn.sweep(
            function,
            network,
            table or grid,
            rng=seed,
            threads=threads,
            executor=scheduler,
            checkpoint=checkpoint,
            **arguments,
        )
    deliver(
        result,
        lambda: print_json(result.to_dict(data="array")) if as_json else typer.echo(summary(result)),
        out,
        plot,
    )


def _named(given: list[str] | None, example: str) -> dict[str, str]:
    texts: dict[str, str] = {}
    for item in given or ():
        name, _, text = (part.strip() for part in item.partition("="))
        if not name or not text:
            raise CellNoiseError(f"expected a name and its values, as in {example}, got {item!r}")
        if name in texts:
            raise CellNoiseError(f"{name!r} is given twice; keep one")
        texts[name] = text
    return texts


def _axis(text: str) -> Any:
    import numpy as np

    from cellnoise.runtime import checks
    from cellnoise.sweeps.points import MAX_POINTS

    if ":" not in text:
        return list(map(_value, options.items([text])))
    is_log, parts = text.endswith(":log"), text.removesuffix(":log").split(":")
    if len(parts) != 3:
        raise CellNoiseError(f"expected START:END:COUNT or START:END:COUNT:log, got {text!r}")
    check = checks.positive if is_log else checks.number
    start, end = (check("each end of the range", _value(part)) for part in parts[:2])
    count = checks.whole_number("the count", _value(parts[2]), at_least=2, at_most=MAX_POINTS)
    values = (np.geomspace if is_log else np.linspace)(start, end, count)
    return [float(f"{value:.14g}") for value in values]  # so that 0.3 and 1000 can be selected as written


def _value(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)


def _one_or_many(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
