"""`cellnoise switching`: exact mean times between states."""

import re
from typing import Annotated

import typer
from typer import Option

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.models import build_model
from cellnoise.cli.output import print_json
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import located

_PLACE = 'Counts, as in U=10,V=0, or a condition in quotes, as in "U > V".'


def switching(
    model: options.ModelName,
    start: Annotated[
        str | None, Option("--from", metavar="PLACE", help=f"{_PLACE} By default, the initial state.")
    ] = None,
    target: Annotated[str | None, Option("--to", metavar="PLACE", help=_PLACE)] = None,
    parameters: options.Set = None,
    initial: options.Initial = None,
    system_size: options.SystemSize = None,
    as_json: options.Json = False,
) -> None:
    """Find exact mean switching times, by default between the stable states.

    \b
    cellnoise switching toggle --set ru=100,rv=90
    cellnoise switching toggle --from U=10,V=0 --to "V > U"
    """
    with progress_bar("preparing"):
        network = build_model(model, system_size, parameters, initial, None)
        result = cn.switching_times(network, _place("--from", start), _place("--to", target))
    if as_json:
        print_json(result.to_dict())
    else:
        typer.echo(result)


def _place(option: str, text: str | None) -> dict[str, float] | str | None:
    if text is None or not re.match(r"\s*\w+\s*=(?!=)", text):
        return text
    with located(option):
        return options.assignments([text], "U=10")
