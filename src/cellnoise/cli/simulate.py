"""`cellnoise simulate`: trajectories of single cells."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.interrupts import writing
from cellnoise.cli.models import build_model
from cellnoise.cli.output import check_destinations, deliver, print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import CellNoiseError, located

if TYPE_CHECKING:
    import xarray as xr

    from cellnoise.runtime.checks import Floats

_DEFAULT_POINTS = 101
_MOST_POINTS = 10**8
_MOST_ROWS_SHOWN = 20
_MOST_VALUES_HELD = 2**25  # more are streamed to a .nc file, and only this many are drawn


def simulate(
    model: options.ModelName,
    until: Annotated[float | None, Option(metavar="T", help="Simulate from time 0 to T.")] = None,
    points: Annotated[
        float | None, Option(metavar="N", help=f"Record N evenly spaced times; by default {_DEFAULT_POINTS}.")
    ] = None,
    times: Annotated[
        list[str] | None, Option(metavar="T1,T2,...", help="Record these times, in place of --until.")
    ] = None,
    cells: Annotated[float, Option(metavar="N", help="How many cells.")] = 1,
    species: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES", help="Species, rules or parameters to record; by default all but parameters."
        ),
    ] = None,
    fluctuate: options.Fluctuate = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    method: Annotated[
        str, Option(metavar="NAME", help="auto, lanes, sparse, first-reaction, langevin or ode.")
    ] = "auto",
    additive: Annotated[
        list[str] | None,
        Option(metavar="NAME=OMEGA", help="For langevin: add white noise to a species. Repeatable."),
    ] = None,
    step: Annotated[
        float | None,
        Option(metavar="DT", help="The longest step of langevin, or the step of first-reaction."),
    ] = None,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    reduce: Annotated[
        bool, Option("--summary", help="Keep only the mean, SD, min and max over cells.")
    ] = False,
    seed: options.Seed = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the runs: .nc or .csv.")] = None,
    plot: options.Plot = None,
) -> None:
    """Simulate single cells over time.

    \b
    cellnoise simulate gene --until 20000 --cells 1000 --plot gene.png
    """
    from cellnoise.formats.results import DATASET_SUFFIXES
    from cellnoise.runtime.checks import whole_number
    from cellnoise.simulation.run import CONTINUOUS

    check_destinations(out, DATASET_SUFFIXES, plot)
    if reduce and plot:
        raise CellNoiseError("--plot draws single cells, which --summary does not keep; leave one out")
    grid, count = _times(until, points, times), whole_number("--cells", cells, at_least=1, at_most=1e15)
    with located("--additive"):
        strengths = options.assignments(additive, "X=0.5")
    with located("--initial"):  # a model holds whole counts only, so fractions go to the run
        amounts = options.assignments(initial, "P=100") if method in CONTINUOUS else None
    with progress_bar("preparing"), ExitStack() as stack:
        network = build_model(model, system_size, parameters, None if amounts else initial, fluctuate)
        recorded = options.items(species) or [*network.species, *network.rules]
        recorded += network.fluctuating if plot else ()
        held = max(_MOST_VALUES_HELD // (len(grid) * len(recorded)), 1)
        streamed = out and out.suffix.lower() == ".nc" and count > held and not (reduce or as_json)
        if streamed:
            stack.enter_context(writing())
        runs = cn.simulate(
            network,
            grid,
            cells=count,
            species=recorded,
            initial=amounts,
            rng=seed,
            threads=threads,
            method=method,
            additive=strengths or None,
            step=step,
            executor=scheduler,
            checkpoint=checkpoint,
            out=out if streamed else None,
            summary=reduce,
        )
    deliver(
        runs.isel(cell=slice(held)) if streamed else runs,
        lambda: print_json(runs.to_dict(data="array")) if as_json else typer.echo(summary(runs)),
        None if streamed else out,
        plot,
    )


def summary(runs: xr.Dataset) -> str:
    """What was run, and where the cells ended up."""
    import numpy as np

    cells, about = runs.sizes.get("cell") or runs.attrs["cells"], runs.attrs
    end = f"{runs['time'].values[-1]:g} {runs['time'].attrs.get('units', '')}".strip()
    names = [str(name) for name in runs.data_vars][:_MOST_ROWS_SHOWN]
    width = max(map(len, names))

    def row(name: str, fields: list[str]) -> str:
        return f"  {name:<{width}}" + "".join(f" {field:>12}" for field in fields)

    lines = [f"{cells:,} cell{'s' * (cells > 1)} of {about.get('model', 'the model')} at time {end}"]
    lines += [row("", ["mean", "SD", "min", "max"])] * (cells > 1)
    for name in names:
        last = runs[name].isel(time=-1).values
        with np.errstate(all="ignore"):  # a rule may be infinite or NaN
            is_runs = "cell" in runs.dims and cells > 1
            figures = [last.mean(), last.std(ddof=1), last.min(), last.max()] if is_runs else last
        figures = figures if cells > 1 else figures[:1]
        lines.append(
            row(name, [f"{x:.5g}" if last.dtype.kind == "f" or x % 1 else f"{x:.0f}" for x in figures])
        )
    if hidden := len(runs.data_vars) - len(names):
        lines.append(f"  and {hidden:,} more; choose with --species")
    facts = [f"method {about['method']}"]
    facts += [f"{about['events']:,} reactions fired"] if about.get("events") else []
    facts += [f"{about['steps']:,} steps"] if about.get("steps") else []
    facts += [f"seed {about['seed']}"] if "seed" in about else []
    return "\n".join([*lines, ", ".join(facts)])


def _times(until: float | None, points: float | None, times: list[str] | None) -> Floats:
    import numpy as np

    from cellnoise.runtime import checks

    if times:
        if until is not None or points is not None:
            raise CellNoiseError("give either --times, or --until and --points, but not both")
        return checks.ordered_times("--times", options.numbers("--times", times))
    if until is None:
        raise CellNoiseError("say how long to simulate, as in --until 1000 or --times 0,10,100")
    end = checks.positive("--until", until)
    points = _DEFAULT_POINTS if points is None else points
    count = checks.whole_number("--points", points, at_least=1, at_most=_MOST_POINTS)
    return np.linspace(0, end, count) if count > 1 else np.array([end])
