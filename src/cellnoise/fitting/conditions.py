"""What was measured in one sample, and how that sample was treated."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cellnoise.measurements.channel import Channel, as_channel
from cellnoise.measurements.on_fraction_result import MeasuredOnFraction
from cellnoise.runtime import checks
from cellnoise.runtime.errors import CellNoiseError, listing


class Condition:
    """One sample: `Condition(values, A=250)`, or `Condition(on=0.48, cells=10_000, A=250)`.

    values: a count or a fluorescence for each cell, as an array or a flow channel.
    on, cells: instead of values, the share of cells that are ON, and how many were counted. The result of
        `on_fraction` brings its own precision.
    label: its name in results; by default, its settings.
    settings, or other keywords: values of parameters, or of names that tying formulas use.
    """

    def __init__(
        self,
        values: Any = None,
        /,
        *,
        on: float | MeasuredOnFraction | None = None,
        cells: float | None = None,
        label: str | None = None,
        settings: Mapping[str, float] | None = None,
        **named: float,
    ) -> None:
        if (values is None) == (on is None):
            raise CellNoiseError(
                "a condition needs either the cells' values, as in Condition(values, A=250), or an ON "
                "fraction, as in Condition(on=0.48, A=250)"
            )
        if on is None and cells is not None:
            raise CellNoiseError("cells goes with an ON fraction; leave it out when the values are given")
        if not isinstance(settings, Mapping | None):
            raise CellNoiseError("settings must map names to numbers, as in settings={'A': 250}")
        if isinstance(on, MeasuredOnFraction):
            on, cells = _with_precision(on, cells)
        self.values: Channel | None = None if values is None else as_channel(values)
        self.on = None if on is None else checks.number("the ON fraction", on, at_least=0, at_most=1)
        self.cells = None if cells is None else checks.number("cells", cells, at_least=1)
        self.source: Path | None = None  # the file, if a sample sheet named one
        given = {**(settings or {}), **named}
        self.settings = {str(name): checks.number(str(name), value) for name, value in given.items()}
        self.label = listing(f"{n}={v:g}" for n, v in self.settings.items()) if label is None else str(label)

    def __repr__(self) -> str:
        what = f"{self.on:.1%} ON" if self.values is None else f"{len(self.values):,} cells"
        return f"<Condition {self.label}: {what}>" if self.label else f"<Condition: {what}>"


def as_conditions(data: Any) -> dict[str, Condition]:
    """The conditions, by labels that differ."""
    given = list(data) if isinstance(data, list | tuple) else [data]
    kinds = {isinstance(item, Condition) for item in given}
    if len(kinds) > 1 or (False in kinds and np.iterable(given[0]) and len(given) > 1):
        raise CellNoiseError("several samples must be Conditions; wrap each, as in Condition(values, A=250)")
    named: dict[str, Condition] = {}
    for number, condition in enumerate(given if True in kinds else [Condition(data)], 1):
        label = condition.label or ("sample" if len(given) == 1 or False in kinds else f"sample {number}")
        while label in named or label == "blank":
            label += f" ({number})"
        named[label] = condition
    return named


def _with_precision(found: MeasuredOnFraction, cells: float | None) -> tuple[float, float]:
    """The fraction, and the number of cells whose binomial error equals its error."""
    if found.unimodal:
        raise CellNoiseError(f"{found.channel} shows one population, so no ON fraction; give it a threshold")
    variance, events = ((found.interval[1] - found.interval[0]) / 3.92) ** 2, found.counts["events"]
    binomial = found.fraction * (1 - found.fraction)
    return found.fraction, cells or (
        min(max(binomial / variance, 1), events) if variance * binomial else events
    )
