"""The single options that commands share, so that each has one name and one help."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cellnoise.cli.entries import number
from cellnoise.runtime.errors import located


def option(metavar: str, text: str, *name: str) -> Any:
    """An option with a value. It is named after its parameter unless it is given a `name`."""
    return Option(*name, metavar=metavar, help=text)


def flag(name: str, text: str) -> Any:
    return Option(name, help=text)


def count(name: str, text: str, at_least: int = 1) -> Any:
    """An option whose value is a whole number, which may be written as 1e6."""

    def whole(given: str) -> int:
        from cellnoise.runtime.checks import whole_number

        with located(name):
            value = number(given)
        return whole_number(name, value, at_least=at_least, at_most=2**53)

    return Option(name, metavar="N", help=text, parser=whole)


Species = Annotated[list[str] | None, option("NAME", "The species to measure. Required.")]
Shared = Annotated[
    list[str] | None, option("NAMES", "Species that both reporters share, so that they count as extrinsic.")
]
NoiseMethod = Annotated[
    str, option("NAME", "auto, moments (exact), simulation, or the approximate langevin or ucna.")
]
NoiseTolerance = Annotated[
    float, option("X", "Run until each squared noise has this error, relative to the total.")
]
MaxEvents = Annotated[
    float | None, option("N", "The most reactions that one cell may fire to become stationary.")
]
FromSteady = Annotated[bool, flag("--from-steady", "Start cells in the model's steady state.")]
Cells = Annotated[int, count("--cells", "How many cells to simulate.")]
Sampling = Annotated[str | None, option("NAME", "For dividing cells: one lineage, or a growing population.")]
MaxStates = Annotated[int | None, count("--max-states", "The most states in one solve.")]
Components = Annotated[int | None, count("--components", "The mixture's size; by default from the data.")]
Resamples = Annotated[int, count("--resamples", "Bootstrap resamples.", at_least=0)]
Coordinate = Annotated[str, option("NAME", "Where cells diffuse: auto, log, sqrt, linear or a power.")]
CellCycle = Annotated[str, option("NAME", "How its trend is removed: auto, phase, whole, size or none.")]
GrowthThreshold = Annotated[float | None, option("X", "The intensity at which growth changes.")]
TimeUnit = Annotated[str | None, option("UNIT", "s, min, h or day; also that of bare times.")]

Threads = Annotated[int | None, option("N", "Threads to use; by default, all cores.")]
Scheduler = Annotated[str | None, option("ADDRESS", "Work on the Dask cluster whose scheduler is there.")]
Checkpoint = Annotated[Path | None, option("FOLDER", "Keep finished parts there, and resume from them.")]
Seed = Annotated[int | None, option("N", "Repeat a run; by default a new seed is drawn.")]
Json = Annotated[bool, flag("--json", "Print the result as JSON, and nothing else.")]
Plot = Annotated[Path | None, option("FILE", "Save a figure: .png, .pdf or .svg.")]
