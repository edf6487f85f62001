"""`cellnoise switching`: exact mean times between states."""

from __future__ import annotations

import re
from typing import Annotated

import cellnoise as cn
from cellnoise.cli import options
from cellnoise.cli.entries import assignments
from cellnoise.cli.models import NoiselessModelOptions
from cellnoise.cli.options import option
from cellnoise.cli.output import Output
from cellnoise.cli.progress_bar import progress_bar
from cellnoise.runtime.errors import located

_PLACE = 'Counts, as in U=10,V=0, or a condition in quotes, as in "U > V".'


def switching(
    *,
    start: Annotated[
        str | None, option("PLACE", f"{_PLACE} By default, the initial state.", "--from")
    ] = None,
    target: Annotated[str | None, option("PLACE", _PLACE, "--to")] = None,
    model: NoiselessModelOptions,
    max_states: options.MaxStates = None,
    output: Output,
) -> None:
    """Find exact mean switching times. By default they are between the stable states.

    \b
    cellnoise switching toggle --set ru=100,rv=90
    cellnoise switching toggle --from U=10,V=0 --to "V > U"
    """
    limit = {} if max_states is None else {"max_states": max_states}
    with progress_bar("preparing"):
        result = cn.switching_times(model.build(), _place("--from", start), _place("--to", target), **limit)
    output.deliver(result)


def _place(name: str, text: str | None) -> dict[str, float] | str | None:
    if text is None or not re.match(r"\s*\w+\s*=(?!=)", text):
        return text
    with located(name):
        return assignments(text, "U=10")
