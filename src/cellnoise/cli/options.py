"""The options that commands share, and the reading of their text."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cellnoise.runtime.errors import CellNoiseError, located

ModelName = Annotated[str, Argument(metavar="MODEL", help="A model file, or the name of an example.")]
Fluctuate = Annotated[
    list[str] | None,
    Option(
        "--fluctuate",
        metavar="NAMES:cv=X,tau=T",
        help="Log-normal extrinsic noise, as in v0:cv=1,tau=1000 or v0,d0:cv=1,tau=1000,correlation=0.5. "
        "With tau=inf each cell keeps one value. Repeatable.",
    ),
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a parameter. Repeatable.")
]
Initial = Annotated[
    list[str] | None, Option("--initial", metavar="NAME=COUNT", help="Change an initial count. Repeatable.")
]
SystemSize = Annotated[
    float | None,
    Option("--system-size", metavar="X", help="Molecules per unit of amount, for a model not in counts."),
]
Threads = Annotated[
    int | None, Option("--threads", metavar="N", help="Threads to use; by default, all cores.")
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster whose scheduler is there."),
]
Checkpoint = Annotated[
    Path | None,
    Option("--checkpoint", metavar="FOLDER", help="Keep finished parts there, and resume from them."),
]
Seed = Annotated[
    int | None, Option("--seed", metavar="N", help="Repeat a run; by default a new seed is drawn.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Plot = Annotated[Path | None, Option("--plot", metavar="FILE", help="Save a figure: .png, .pdf or .svg.")]


def items(given: Iterable[str] | None) -> list[str]:
    """The entries of an option that may be repeated or separated by commas."""
    return [item.strip() for text in given or () for item in text.split(",") if item.strip()]


def numbers(option: str, given: Iterable[str]) -> list[float]:
    """Entries that are numbers."""
    with located(option):
        return [_number(item) for item in items(given)]


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise CellNoiseError(f"expected a number such as 0.5 or 1e4, got {text!r}") from None


def assignments(given: Iterable[str] | None, example: str) -> dict[str, float]:
    """Entries of the form name=number."""
    values: dict[str, float] = {}
    for item in items(given):
        name, _, value = (part.strip() for part in item.partition("="))
        if not name or not value:
            raise CellNoiseError(f"expected a name and its value, as in {example}, got {item!r}")
        if name in values:
            raise CellNoiseError(f"{name!r} is given twice; keep one")
        values[name] = _number(value)
    return values
