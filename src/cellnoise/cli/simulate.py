"""`cellnoise simulate`: trajectories of single cells."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated, Any

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import assignments, items, series
from cellnoise.cli.interrupts import writing
from cellnoise.cli.models import ModelOptions
from cellnoise.cli.options import count, flag, option
from cellnoise.cli.output import DatasetOutput
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.cli.summaries import runs_summary
from cellnoise.runtime.errors import CellNoiseError, located

if TYPE_CHECKING:
    from cellnoise.runtime.checks import Floats

_DEFAULT_POINTS = 101
_MOST_POINTS = 10**8
_MOST_VALUES_HELD = 2**25  # more are streamed to a .nc file


def simulate(
    *,
    until: Annotated[float | None, option("T", "Simulate from time 0 to T.")] = None,
    points: Annotated[
        int | None, count("--points", f"Record N evenly spaced times; by default {_DEFAULT_POINTS}.")
    ] = None,
    times: Annotated[
        list[str] | None, option("T1,T2,...", "Record these times, or START:END:COUNT, in place of --until.")
    ] = None,
    cells: options.Cells = 1,
    species: Annotated[
        list[str] | None,
        option("NAMES", "Species, rules or parameters to record; by default all but parameters."),
    ] = None,
    model: ModelOptions,
    from_steady: options.FromSteady = False,
    method: Annotated[str, option("NAME", "auto, lanes, sparse, first-reaction, langevin or ode.")] = "auto",
    additive: Annotated[
        list[str] | None, option("NAME=OMEGA", "For langevin: add white noise to a species. Repeatable.")
    ] = None,
    step: Annotated[
        float | None, option("DT", "The longest step of langevin, or the step of first-reaction.")
    ] = None,
    reduce: Annotated[bool, flag("--summary", "Keep only the mean, SD, min and max over cells.")] = False,
    threads: options.Threads = None,
    scheduler: options.Scheduler = None,
    checkpoint: options.Checkpoint = None,
    seed: options.Seed = None,
    output: DatasetOutput,
) -> None:
    """Simulate single cells over time.

    \b
    cellnoise simulate gene --until 20000 --cells 1000 --plot gene.png
    """
    grid, out = recorded_times(until, points, times), output.out
    with located("--additive"):
        strengths = assignments(additive, "X=0.5")
    with progress_bar("preparing"):
        from cellnoise.simulation.run import CONTINUOUS

        start: Any = "steady" if from_steady else None
        if model.initial and method in CONTINUOUS and not from_steady:
            with located("--initial"):  # a model holds whole counts only, so fractions go to the run
                start, model.initial = assignments(model.initial, "P=100"), None
        network = model.build()
        recorded = items(species) or [*network.species, *network.rules]
        recorded += network.fluctuating if output.plot else ()
        is_large = cells > 1 and cells * len(grid) * len(recorded) > _MOST_VALUES_HELD
        streamed = is_large and out and out.suffix.lower() == ".nc" and not (reduce or output.as_json)
        with writing() if streamed else nullcontext():
            runs = cn.simulate(
                network,
                grid,
                cells=cells,
                species=recorded,
                initial=start,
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
    if streamed:
        output.out = None  # it is written already
    output.deliver(runs, runs_summary)


def recorded_times(until: float | None, points: int | None = None, times: list[str] | None = None) -> Floats:
    """The times that --until and --points, or else --times, ask for."""
    import numpy as np

    from cellnoise.runtime import checks

    if times:
        if until is not None or points is not None:
            raise CellNoiseError("give either --times, or --until and --points, but not both")
        return checks.ordered_times("--times", series("--times", times))
    if until is None:
        raise CellNoiseError("say how long to simulate, as in --until 1000 or --times 0,10,100")
    end = checks.positive("--until", until)
    points = _DEFAULT_POINTS if points is None else points
    points = checks.whole_number("--points", points, at_least=1, at_most=_MOST_POINTS)
    return np.linspace(0, end, points) if points > 1 else np.array([end])
