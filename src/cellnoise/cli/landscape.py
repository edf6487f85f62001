"""`cellnoise landscape`: from a flow sample and tracks to switching rates and a predicted sort."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli import tracks as track_options
from cellnoise.cli.flow import Gates, gated
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import Report, ReportFile
from cellnoise.cli.two_state import growth_rates
from cellnoise.runtime.errors import CellNoiseError, located

if TYPE_CHECKING:
    from cellnoise.measurements.channel import Channel


def _option(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text)


def landscape(
    context: typer.Context,
    flow: Annotated[
        Path | None, _option("FILE", "The steady state: an FCS file, or a table of events.")
    ] = None,
    channel: Annotated[str | None, _option("NAME", "The reporter's channel.")] = None,
    tracks: Annotated[Path | None, _option("FILE", "Time-lapse tracks of the same cells.")] = None,
    demo: Annotated[bool, Option("--demo", help="Analyse data that are simulated on the spot.")] = False,
    growth: Annotated[
        str | None,
        _option(
            "RATES", "tracks (the default), equal, one rate, or dim and bright cells', as in 0.62,0.69/day."
        ),
    ] = None,
    growth_threshold: Annotated[float | None, _option("X", "The intensity at which growth changes.")] = None,
    sort: Annotated[
        list[str] | None, _option("[NAME=]LOW:HIGH", "A sorting gate, as in dim=:30. Repeatable.")
    ] = None,
    start: Annotated[
        list[str] | None, _option("[NAME=]FILE", "A measured sample for a dish to start from. Repeatable.")
    ] = None,
    times: Annotated[list[str] | None, _option("T1,T2", "Times since the sort, as in 7d,14d,28d.")] = None,
    threshold: Annotated[
        float | None, _option("X", "Count cells below this; by default the barrier.")
    ] = None,
    purity: Annotated[float, _option("X", "Find when each dish becomes less pure than this.")] = 0.9,
    measured: Annotated[Path | None, _option("FILE", "Fractions by dish and time, to compare with.")] = None,
    method: Annotated[str, _option("NAME", "fokker-planck or langevin.")] = "fokker-planck",
    correction: Annotated[str, _option("NAME", "Remove growth: exact, or reweight with --ratio.")] = "exact",
    ratio: Annotated[float | None, _option("X", "Dim over bright cells, without growth.")] = None,
    components: Annotated[int | None, _option("N", "The mixture's size; by default from the data.")] = None,
    coordinate: Annotated[str, _option("NAME", "auto, log, sqrt, linear or a power.")] = "auto",
    cell_cycle: Annotated[str, _option("NAME", "Its removal: auto, phase, whole, size or none.")] = "auto",
    gain: Annotated[float | None, _option("X", "The cytometer's reading over the microscope's.")] = None,
    resamples: Annotated[int, _option("N", "Bootstrap resamples.")] = 200,
    gate: Gates = None,
    compensate: Annotated[bool, Option("--compensate", help="Apply the file's spillover matrix.")] = False,
    per: Annotated[str | None, _option("NAME", "Divide the channel by this one, such as volume.")] = None,
    data_set: Annotated[int, _option("N", "Which one, in a flow file that has several.")] = 1,
    cell: track_options.Cell = None,
    time: track_options.Time = None,
    value: track_options.Value = None,
    parent: track_options.Parent = None,
    size: track_options.Size = None,
    time_step: track_options.TimeStep = None,
    time_unit: track_options.TimeUnit = None,
    edges: track_options.Edges = None,
    divides: track_options.Divides = None,
    born: track_options.Born = None,
    halving: track_options.Halving = None,
    max_gap: track_options.MaxGap = None,
    layout: track_options.Layout = None,
    decimal: track_options.DecimalMark = None,
    header: track_options.Header = None,
    sheet: track_options.Sheet = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, _option("FILE", "Save the analysis: .nc, .csv or .json.")] = None,
    plot: options.Plot = None,
    report_file: ReportFile = None,
) -> None:
    """Predict switching rates and the drift of sorted cells, from a flow sample and time-lapse tracks.

    \b
    cellnoise landscape --demo --plot demo.png
    cellnoise landscape --flow steady.fcs --channel FL1-H --tracks spots.csv \\
        --time-step 15min --time-unit day --growth 0.62,0.69/day --sort dim=:30
    """
    from cellnoise.formats.results import RESULT_SUFFIXES

    def read(file: Path) -> Channel:
        sample = cn.read_flow(file, data_set=data_set, decimal=decimal)
        sample = gated(sample.compensate() if compensate else sample, gate)
        if channel is None and len(sample.channels) > 1:
            raise CellNoiseError(
                f"name the reporter's channel with --channel; `cellnoise flow {file}` lists them"
            )
        name = channel or sample.channels[0]
        if per is not None:
            sample = sample.with_ratio(name, per)
            name = sample.channels[-1]
        return sample.channel(name)

    check_destinations(out, RESULT_SUFFIXES, plot)
    report = Report(context, report_file, seed)
    inputs = [flow, tracks, edges, measured, *(Path(_named(text)[1]) for text in start or ())]
    track_options.keep_measurements(out, *inputs)
    seed, label = report.seed, ""
    with progress_bar("reading"):
        starts, table = _starts(sort or [], start or [], read), measured and cn.read_sorting(measured)
        if demo and not (flow or tracks):
            made = cn.landscape_demo(rng=seed)
            values, movie, label = (
                cn.as_channel(made.intensities, "GFP"),
                made.tracks,
                _demo_label(made.truth),
            )
            movie = movie.in_unit(time_unit or movie.time_unit)
            if growth is None:
                growth = "{},{}/day".format(*made.growth)
                growth_threshold = growth_threshold or made.truth.threshold
            if not starts and not table and threshold is None:
                starts, table, threshold = made.gates, cn.read_sorting(made.sorting), made.truth.threshold
        elif flow and tracks and not demo:
            values = read(flow)
            movie = track_options.load_tracks(tracks, context)
        else:
            raise CellNoiseError(
                "give a steady state with --flow and tracks with --tracks, or else --demo alone"
            )
    report.note_files(inputs)
    rates, when = growth_rates(growth or "tracks", movie.time_unit), _times(times, movie.time_unit)
    with progress_bar("analysing"):
        diffusion = cn.estimate_diffusion(
            movie, coordinate, cell_cycle=cell_cycle, resamples=max(resamples, 1000), rng=seed
        )
        land = cn.Landscape.from_data(
            values,
            diffusion,
            rates,
            correction=correction,
            ratio=ratio,
            threshold=growth_threshold,
            components=components,
            gain=gain,
            resamples=resamples,
            executor=scheduler,
            rng=seed,
        )
        result = cn.analyse_landscape(
            land,
            starts or None,
            when,
            threshold=threshold,
            purity=purity,
            measured=table,
            method=method,
            rng=seed,
            label=label,
        )
    deliver(
        result,
        lambda: print_json(result.to_dict()) if as_json else typer.echo(repr(result)),
        out,
        plot,
        report,
    )


def _demo_label(truth: cn.Landscape) -> str:
    rates = truth.switching_rates()
    return (
        "SIMULATED DATA: a demonstration, not a measurement\n"
        f"The truth behind them, per day: D {truth.D:g}, up {rates.up:.3g}, down {rates.down:.3g}"
    )


def _named(text: str) -> tuple[str, str]:
    name, equals, rest = text.partition("=")
    return (name.strip(), rest) if equals and not Path(text).exists() else ("", text)


def _starts(gates: list[str], files: list[str], read: Callable[[Path], Channel]) -> dict[str, Any]:
    from cellnoise.landscape.starts import gate_name

    entries: list[tuple[str, Any]] = []
    for name, text in map(_named, gates):
        with located(f"--sort {text}"):
            try:
                low, high = (float(end) if end.strip() else None for end in text.split(":"))
            except ValueError:
                raise CellNoiseError("expected LOW:HIGH, as in 30:200, dim=:30 or bright=500:") from None
            entries.append((name or gate_name(low, high), (low, high)))
    entries += [(name or Path(file).stem, read(Path(file))) for name, file in map(_named, files)]
    if len(dict(entries)) < len(entries):
        raise CellNoiseError("two dishes have the same name; give each its own, as in --sort dim=:30")
    return dict(entries)


def _times(given: list[str] | None, unit: str) -> list[float] | None:
    """Time 0 is always among them. Bare numbers are in the result's unit."""
    from cellnoise.measurements.time_units import conversion, duration

    with located("--times"):
        spans = [
            duration("a time", text, unit)
            for text in options.items(given)
            if not re.fullmatch("[0.]+ *[a-z]*", text)
        ]
        return sorted({0.0, *(amount * conversion(own, unit) for amount, own in spans)}) if given else None
