"""`cellnoise sweep`: one analysis over a grid or a table of points."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import items, pairs, spaced
from cellnoise.cli.measurements import TableOptions
from cellnoise.cli.models import ModelOptions
from cellnoise.cli.options import count, option
from cellnoise.cli.output import DatasetFile, DatasetOutput
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import ReportedOutput
from cellnoise.cli.simulate import recorded_times
from cellnoise.runtime.errors import CellNoiseError, located

_ANALYSES = {
    "noise": "decompose_noise",
    "autocorrelation": "autocorrelation",
    "cycles": "cycles",
    "response": "response_times",
    "sensitivity": "sensitivity",
    "simulate": "simulate",
    "steady": "steady_state",
    "switching": "switching_times",
}
_NEEDS = {"response": ["condition"], "cycles": ["species", "until"]} | {
    name: ["species"] for name in ("noise", "autocorrelation", "sensitivity")
}
_NOT_FOR_WITH = ("analysis", "model", "over", "rng", "threads", "executor", "checkpoint")


@dataclass
class _Output(ReportedOutput, DatasetOutput):
    """A Dataset, and a report of it."""

    out: DatasetFile = None


def sweep(
    *,
    over: Annotated[
        list[str] | None,
        option(
            "NAME=VALUES",
            "An axis of the grid: d1=1e-4,2e-4 or v0.cv=0:2:9 (start, end, count) or "
            "v0.tau=10:1e5:5:log or noise.on=k0,v0+d0. Repeatable.",
        ),
    ] = None,
    table: Annotated[
        Path | None, option("FILE", "In place of a grid, a table with a row for each point.")
    ] = None,
    analysis: Annotated[
        str, option("NAME", f"{', '.join(_ANALYSES)}. Cycles gives period and amplitude.")
    ] = "noise",
    species: Annotated[
        list[str] | None, option("NAME", "The species to measure, or those to record.")
    ] = None,
    condition: Annotated[str | None, option("TEST", 'For response, as in "P >= 500".')] = None,
    until: Annotated[float | None, option("T", "For simulate, cycles and response: the end.")] = None,
    cells: Annotated[int | None, count("--cells", "How many cells to simulate.")] = None,
    method: Annotated[str | None, option("NAME", "The analysis's method.")] = None,
    others: Annotated[
        list[str] | None, option("NAME=VALUE", "Any other argument, as in rtol=0.02. Repeatable.", "--with")
    ] = None,
    model: ModelOptions,
    layout: TableOptions,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    output: _Output,
) -> None:
    """Repeat an analysis over parameters, CVs and lifetimes.

    \b
    cellnoise sweep gene --species P --fluctuate v0:cv=1,tau=1000 --over v0.tau=10:1e5:9:log
    """
    import numpy as np

    from cellnoise.runtime import checks
    from cellnoise.sweeps.summary import summary

    output.reads(table)
    function = getattr(cn, _ANALYSES[checks.choice("analysis", analysis, _ANALYSES)])
    if bool(over) == bool(table):
        raise CellNoiseError("say what to sweep with either --over, as in --over d1=1e-4,2e-4, or --table")
    with located("--over"):
        grid = {name: _values(text) for name, text in pairs(over, "d1=1e-4,2e-4").items()}
    given = {"species": _one_or_many(items(species)) if species else None}
    given |= {"condition": condition, "until": until, "cells": cells, "method": method}
    arguments = {name: value for name, value in given.items() if value is not None}
    with located("--with"):
        for name, text in pairs(others, "rtol=0.02").items():
            if name in (*arguments, *_NOT_FOR_WITH):
                raise CellNoiseError(f"{name} is set by another option; leave it out here")
            arguments[name] = _one_or_many(_values(text))
    for needed in _NEEDS.get(analysis, ()):
        if needed not in (*arguments, *grid) and not table:
            raise CellNoiseError(f"the {analysis} analysis needs --{needed}")
    if analysis == "simulate" and "times" not in arguments:
        if until is None:
            raise CellNoiseError("say how long to simulate, as in --until 1000 or --with times=0,10,100")
        arguments["times"] = recorded_times(arguments.pop("until"))
    if (output.plot or output.report) and grid:
        from cellnoise.plots.sweeps import check_drawable

        axes = grid | ({"time": np.ravel(arguments["times"])} if "times" in arguments else {})
        with located("--plot" if output.plot else "--report"):
            check_drawable("the sweep", {name: len(values) for name, values in axes.items()})
    with progress_bar("preparing"):
        result = cn.sweep(
            function,
            output.build(model),
            cn.read_table(table, **asdict(layout)) if table else grid,
            rng=output.seed,
            threads=threads,
            executor=scheduler,
            checkpoint=checkpoint,
            **arguments,
        )
    output.rng = result.attrs["seed"]  # which may be that of the checkpoint
    output.deliver(result, summary)


def _values(text: str) -> list[Any]:
    return [x for item in items(text) for x in (spaced(item) if ":" in item else [_value(item)])]


def _value(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)


def _one_or_many(values: list[Any]) -> Any:
    return values[0] if len(values) == 1 else values
