"""`cellnoise fit`: the parameters that best explain measured cells."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import assignments, ends, items, number, pairs
from cellnoise.cli.measurements import Gating, TableOptions
from cellnoise.cli.models import ModelOptions
from cellnoise.cli.options import count, option
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import ReportedOutput
from cellnoise.runtime.errors import CellNoiseError, located

_READOUT = ("gain", "background", "background_sd", "sigma", "sigma_off", "sigma_on", "border", "cv")


def fit(
    *,
    model: ModelOptions,
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Tables of cells, FCS files, or a sample sheet.")
    ],
    species: Annotated[str | None, option("NAME", "The species that was measured.")] = None,
    channel: Annotated[
        str | None, option("NAME", "Its channel or column; by default the species' name.")
    ] = None,
    free: Annotated[
        list[str] | None, option("NAMES", "What to fit, with starts if need be: kon,koff=2.")
    ] = None,
    separate: Annotated[
        list[str] | None, option("NAMES", "What to fit for each condition by itself.")
    ] = None,
    label: Annotated[str | None, option("COLUMN", "The column that names the conditions.")] = None,
    tie: Annotated[
        list[str] | None, option("NAME=FORMULA", "Set by a formula, as in k0=f*k0. Repeatable.")
    ] = None,
    bound: Annotated[list[str] | None, option("NAME=LOW:HIGH", "Limit a free parameter. Repeatable.")] = None,
    readout: Annotated[
        list[str] | None, option("NAME=X", f"For fluorescence, as in gain=20,cv=0.2: {', '.join(_READOUT)}.")
    ] = None,
    blank: Annotated[Path | None, option("FILE", "A sample that shows the background.")] = None,
    versus: Annotated[
        str | None, option("FORMULA", "The border for ON fractions; by default the valley.")
    ] = None,
    sampling: options.Sampling = None,
    starts: Annotated[int | None, count("--starts", "Starts to try; by default up to 8.")] = None,
    max_states: options.MaxStates = None,
    gating: Gating,
    layout: TableOptions,
    scheduler: options.Scheduler = None,
    output: ReportedOutput,
) -> None:
    """Fit a model's steady state to measured cells. They may be counts, fluorescence or ON fractions.

    \b
    cellnoise fit telegraph.toml counts.csv --species M --free kon,koff,v
    cellnoise fit toggle doses.csv --species U --channel FL1-H --blank blank.fcs --free ru,kA,gain,cv
    """
    from cellnoise.fitting.sheets import read_values
    from cellnoise.fitting.solving import noise_parameters
    from cellnoise.model.parser import as_expression

    with located("--free"):
        starting = {
            name: number(text) if text else None
            for name, text in pairs(items(free), "kon=2", optional=True).items()
        }
    with located("--bound"):
        bounds = {name: ends(text, "1:4 or :4") for name, text in pairs(items(bound), "n=1:4").items()}
    prepare = gating.apply if gating.gate or gating.compensate else None
    with progress_bar("reading"):
        network = output.build(model)
        output.reads(*files, blank)
        with located("--tie"):
            tied = pairs(tie, "k0=f*k0")
            names = {*network.parameters, *(n for text in tied.values() for n in as_expression(text).names)}
        fitted = {n.removeprefix("readout.") for n in (*starting, *items(separate)) if n not in names}
        has_readout = bool(readout or blank or fitted.intersection(_READOUT))
        names |= {*noise_parameters(network), *(set(_READOUT) - {"border"} if has_readout else ())}
        column = channel or species or (network.species[0] if len(network.species) == 1 else None)
        conditions = [
            condition
            for file in files
            for condition in cn.read_conditions(
                file, sorted(names), column, label=label, prepare=prepare, **asdict(layout)
            )
        ]
        output.reads(*(condition.source for condition in conditions))
        settings: dict[str, Any] = {} if max_states is None else {"max_states": max_states}
        if has_readout:
            background = read_values(blank, column, prepare, layout.decimal) if blank else None
            settings["readout"] = _readout(readout, background, fitted)
        result = cn.fit(
            network,
            conditions,
            species=species,
            free=starting,
            separate=items(separate),
            tied=tied,
            bounds=bounds,
            versus=versus,
            sampling=sampling,
            starts=starts,
            rng=output.rng,
            executor=scheduler,
            **settings,
        )
    output.deliver(result)


def _readout(given: list[str] | None, blank: cn.Channel | None, fitted: set[str]) -> cn.Readout:
    from cellnoise.runtime.checks import choice

    with located("--readout"):
        values: dict[str, Any] = assignments(given, "gain=20,cv=0.2")
        for name in values:
            choice("setting", name, _READOUT)
        if {"sigma_off", "sigma_on"} & {*values, *fitted}:
            shared = values.get("sigma", 0.0)
            values["sigma"] = values.pop("sigma_off", shared), values.pop("sigma_on", shared)
        if blank is not None and values.setdefault("background", blank) is not blank:
            raise CellNoiseError("--blank gives the background; leave it out here")
        return cn.Readout(**values)
