"""`cellnoise landscape`: from a flow sample and tracks to switching rates and a predicted sort."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import ends, growth_rates, items
from cellnoise.cli.measurements import FlowOptions, TrackOptions
from cellnoise.cli.options import flag, option
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.report import ReportedOutput
from cellnoise.runtime.errors import CellNoiseError, located


def landscape(
    *,
    flow: Annotated[
        Path | None, option("FILE", "The steady state: an FCS file, or a table of events.")
    ] = None,
    channel: Annotated[str | None, option("NAME", "The reporter's channel.")] = None,
    tracks: Annotated[Path | None, option("FILE", "Time-lapse tracks of the same cells.")] = None,
    demo: Annotated[bool, flag("--demo", "Analyse data that are simulated on the spot.")] = False,
    growth: Annotated[
        str | None,
        option(
            "RATES", "tracks (the default), equal, one rate, or dim and bright cells', as in 0.62,0.69/day."
        ),
    ] = None,
    growth_threshold: options.GrowthThreshold = None,
    sort: Annotated[
        list[str] | None, option("[NAME=]LOW:HIGH", "A sorting gate, as in dim=:30. Repeatable.")
    ] = None,
    start: Annotated[
        list[str] | None, option("[NAME=]FILE", "A measured sample for a dish to start from. Repeatable.")
    ] = None,
    times: Annotated[list[str] | None, option("T1,T2", "Times since the sort, as in 7d,14d,28d.")] = None,
    threshold: Annotated[float | None, option("X", "Count cells below this; by default the barrier.")] = None,
    purity: Annotated[float, option("X", "Find when each dish becomes less pure than this.")] = 0.9,
    measured: Annotated[Path | None, option("FILE", "Fractions by dish and time, to compare with.")] = None,
    method: Annotated[str, option("NAME", "fokker-planck or langevin.")] = "fokker-planck",
    correction: Annotated[str, option("NAME", "Remove growth: exact, or reweight with --ratio.")] = "exact",
    ratio: Annotated[float | None, option("X", "Dim over bright cells, without growth.")] = None,
    components: options.Components = None,
    coordinate: options.Coordinate = "auto",
    cell_cycle: options.CellCycle = "auto",
    gain: Annotated[float | None, option("X", "The cytometer's reading over the microscope's.")] = None,
    resamples: options.Resamples = 200,
    cytometer: FlowOptions,
    microscope: TrackOptions,
    scheduler: options.Scheduler = None,
    output: ReportedOutput,
) -> None:
    """Predict switching rates and the drift of sorted cells. It takes a flow sample and time-lapse tracks.

    \b
    cellnoise landscape --demo --plot demo.png
    cellnoise landscape --flow steady.fcs --channel FL1-H --tracks spots.csv \\
        --time-step 15min --time-unit day --growth 0.62,0.69/day --sort dim=:30
    """

    def read(file: Path) -> cn.Channel:
        sample = cytometer.read(file, decimal=microscope.decimal)
        if channel is None and len(sample.channels) > 1:
            raise CellNoiseError(
                f"name the reporter's channel with --channel; `cellnoise flow {file}` lists them"
            )
        return cytometer.channel(sample, channel or sample.channels[0])

    output.reads(flow, tracks, microscope.edges, measured, *(Path(_named(text)[1]) for text in start or ()))
    seed, label = output.rng, ""
    with progress_bar("reading"):
        starts, table = _starts(sort or [], start or [], read), measured and cn.read_sorting(measured)
        if demo and not (flow or tracks):
            made = cn.landscape_demo(rng=seed)
            values, label = cn.as_channel(made.intensities, "GFP"), _demo_label(made.truth)
            movie = made.tracks.in_unit(microscope.time_unit or made.tracks.time_unit)
            if growth is None:
                growth = "{},{}/day".format(*made.growth)
                growth_threshold = growth_threshold or made.truth.threshold
            if not starts and not table and threshold is None:
                starts, table, threshold = made.gates, cn.read_sorting(made.sorting), made.truth.threshold
        elif flow and tracks and not demo:
            values, movie = read(flow), microscope.read(tracks)
        else:
            raise CellNoiseError(
                "give a steady state with --flow and tracks with --tracks, or else --demo alone"
            )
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
            executor=scheduler,
            rng=seed,
            label=label,
        )
    output.deliver(result)


def _demo_label(truth: cn.Landscape) -> str:
    rates = truth.switching_rates()
    return (
        "SIMULATED DATA: a demonstration, not a measurement\n"
        f"The truth behind them, per day: D {truth.D:g}, up {rates.up:.3g}, down {rates.down:.3g}"
    )


def _named(text: str) -> tuple[str, str]:
    name, equals, rest = text.partition("=")
    return (name.strip(), rest) if equals and not Path(text).exists() else ("", text)


def _starts(gates: list[str], files: list[str], read: Callable[[Path], cn.Channel]) -> dict[str, Any]:
    from cellnoise.landscape.relaxation import gate_name

    entries: list[tuple[str, Any]] = []
    for name, text in map(_named, gates):
        with located("--sort"):
            low, high = ends(text, "30:200, dim=:30 or bright=500:")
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
            duration("a time", text, unit) for text in items(given) if not re.fullmatch("[0.]+ *[a-z]*", text)
        ]
        return sorted({0.0, *(amount * conversion(own, unit) for amount, own in spans)}) if given else None
