"""`cellnoise fit`: the parameters that best explain measured cells."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.flow import Gates, gated
from cellnoise.cli.models import build_model
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import Report, ReportFile
from cellnoise.runtime.errors import CellNoiseError, located

if TYPE_CHECKING:
    from cellnoise.measurements.channel import Channel
    from cellnoise.measurements.flow import FlowSample

_READOUT = ("gain", "background", "background_sd", "sigma", "sigma_off", "sigma_on", "border", "cv")


def fit(
    context: typer.Context,
    model: options.ModelName,
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Tables of cells, FCS files, or a sample sheet.")
    ],
    species: Annotated[str | None, Option(metavar="NAME", help="The species that was measured.")] = None,
    channel: Annotated[
        str | None, Option(metavar="NAME", help="Its channel or column; by default the species' name.")
    ] = None,
    free: Annotated[
        list[str] | None, Option(metavar="NAMES", help="What to fit, with starts if need be: kon,koff=2.")
    ] = None,
    separate: Annotated[
        list[str] | None, Option(metavar="NAMES", help="What to fit for each condition by itself.")
    ] = None,
    tie: Annotated[
        list[str] | None, Option(metavar="NAME=FORMULA", help="Set by a formula, as in k0=f*k0. Repeatable.")
    ] = None,
    bound: Annotated[
        list[str] | None, Option(metavar="NAME=LOW:HIGH", help="Limit a free parameter. Repeatable.")
    ] = None,
    readout: Annotated[
        list[str] | None,
        Option(metavar="NAME=X", help=f"For fluorescence, as in gain=20,cv=0.2: {', '.join(_READOUT)}."),
    ] = None,
    blank: Annotated[Path | None, Option(metavar="FILE", help="A sample that shows the background.")] = None,
    gate: Gates = None,
    compensate: Annotated[
        bool, Option("--compensate", help="Apply each file's spillover matrix, before any gate.")
    ] = False,
    versus: Annotated[
        str | None, Option(metavar="FORMULA", help="The border for ON fractions; by default the valley.")
    ] = None,
    sampling: Annotated[
        str | None, Option(metavar="NAME", help="For dividing cells: one lineage, or a growing population.")
    ] = None,
    fluctuate: options.Fluctuate = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    starts: Annotated[int | None, Option(metavar="N", help="Starts to try; by default up to 8.")] = None,
    max_states: Annotated[int | None, Option(metavar="N", help="The most states in one solve.")] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="A table's decimal mark, . or ,")] = None,
    header: Annotated[int | None, Option(metavar="ROW", help="A table's row of names, or 0.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the result: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
    report_file: ReportFile = None,
) -> None:
    """Fit a model's steady state to molecule counts, fluorescence or ON fractions.

    \b
    cellnoise fit telegraph.toml counts.csv --species M --free kon,koff,v
    cellnoise fit toggle doses.csv --species U --channel FL1-H --blank blank.fcs --free ru,kA,gain,cv
    """
    from cellnoise.fitting.sheets import read_values
    from cellnoise.fitting.solving import noise_parameters
    from cellnoise.formats.results import RESULT_SUFFIXES
    from cellnoise.model.parser import as_expression

    def prepared(sample: FlowSample) -> FlowSample:
        return gated(sample.compensate() if compensate else sample, gate)

    check_destinations(out, RESULT_SUFFIXES, plot)
    report = Report(context, report_file, seed)
    starting, tied = _pairs("--free", options.items(free), None), _pairs("--tie", tie or [], "k0=f*k0")
    bounds = {name: _ends(text) for name, text in _pairs("--bound", options.items(bound), "n=1:4").items()}
    prepare = prepared if gate or compensate else None
    with progress_bar("reading"):
        network = build_model(model, system_size, parameters, initial, fluctuate)
        with located("--tie"):
            names = {*network.parameters, *(n for text in tied.values() for n in as_expression(text).names)}
        fitted = {n.removeprefix("readout.") for n in (*starting, *options.items(separate)) if n not in names}
        has_readout = bool(readout or blank or fitted.intersection(_READOUT))
        names |= {*noise_parameters(network), *(set(_READOUT) - {"border"} if has_readout else ())}
        column = channel or species or (network.species[0] if len(network.species) == 1 else None)
        layout = {"decimal": decimal, "header": header, "sheet": sheet}
        conditions = [
            condition
            for file in files
            for condition in cn.read_conditions(file, sorted(names), column, prepare=prepare, **layout)
        ]
        read = [*files, blank, *(condition.source for condition in conditions)]
        if out and out.exists() and any(file and out.samefile(file) for file in read):
            raise CellNoiseError(f"--out {out} would replace the measurements; choose another name")
        settings: dict[str, Any] = {} if max_states is None else {"max_states": max_states}
        if has_readout:
            settings["readout"] = _readout(
                readout, read_values(blank, column, prepare, decimal) if blank else None, fitted
            )
        report.note_model(model, network)
        report.note_files(read)
        result = cn.fit(
            network,
            conditions,
            species=species,
            free={n: options.numbers("--free", [text])[0] if text else None for n, text in starting.items()},
            separate=options.items(separate),
            tied=tied,
            bounds=bounds,
            versus=versus,
            sampling=sampling,
            starts=starts,
            rng=report.seed,
            executor=scheduler,
            **settings,
        )
    deliver(
        result,
        lambda: print_json(result.to_dict()) if as_json else typer.echo(repr(result)),
        out,
        plot,
        report,
    )


def _pairs(option: str, given: list[str], example: str | None) -> dict[str, str]:
    """Entries of the form name=text. Without an `example`, the text is optional."""
    pairs: dict[str, str] = {}
    for item in given:
        name, _, text = (part.strip() for part in item.partition("="))
        if name in pairs:
            raise CellNoiseError(f"{option}: {name!r} is given twice; keep one")
        if example and not text:
            raise CellNoiseError(f"{option}: expected something like {example}, got {item!r}")
        pairs[name] = text
    return pairs


def _ends(text: str) -> tuple[float | None, float | None]:
    if text.count(":") != 1:
        raise CellNoiseError(f"--bound: expected LOW:HIGH, as in 1:4 or :4, got {text!r}")
    low, high = (options.numbers("--bound", [end])[0] if end.strip() else None for end in text.split(":"))
    return low, high


def _readout(given: list[str] | None, blank: Channel | None, fitted: set[str]) -> cn.Readout:
    from cellnoise.runtime.checks import choice

    with located("--readout"):
        values: dict[str, Any] = options.assignments(given, "gain=20,cv=0.2")
        for name in values:
            choice("setting", name, _READOUT)
        if {"sigma_off", "sigma_on"} & {*values, *fitted}:
            shared = values.get("sigma", 0.0)
            values["sigma"] = values.pop("sigma_off", shared), values.pop("sigma_on", shared)
        if blank is not None and values.setdefault("background", blank) is not blank:
            raise CellNoiseError("--blank gives the background; leave it out here")
        return cn.Readout(**values)
