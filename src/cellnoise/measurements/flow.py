"""A cytometer's events, and the steps that narrow or correct them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from cellnoise.measurements import gates
from cellnoise.measurements.channel import Channel, Mask, loosely, short_names
from cellnoise.measurements.spillover import stored_spillover, unmixed, unmixing
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.errors import CellNoiseError, listing, located, unknown
from cellnoise.runtime.wording import aligned


class Detector(NamedTuple):
    """A channel's short and long names, the ends of its range, and the spacing of its levels."""

    name: str
    label: str = ""
    bottom: float = -math.inf
    top: float = math.inf
    step: float = 0.0
    log_step: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class FlowSample(Plotted):
    """Events on the linear scale. Each gate or correction returns a new sample, and adds to its `history`.

    `keywords` are the file's, in lower case and without "$".
    """

    source: str
    values: Floats  # by event and channel
    detectors: tuple[Detector, ...]
    keywords: Mapping[str, str] = field(default_factory=dict)
    data_set: int = 1
    data_sets: int = 1
    history: tuple[str, ...] = ()
    gated_out: int = 0
    compensated: bool = False
    # Saturated and floored events by column, where the values no longer show them.
    marks: Mapping[int, tuple[Mask, Mask]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.values.flags.writeable = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def channels(self) -> list[str]:
        """The short names. A repeat is numbered, as in "FL1 (2)"."""
        return list(self._names)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        names: dict[str, None] = {}
        repeats: dict[str, int] = {}
        for detector in self.detectors:
            name = detector.name
            while name in names:
                repeats[detector.name] = repeats.get(detector.name, 1) + 1
                name = f"{detector.name} ({repeats[detector.name]})"
            names[name] = None
        return tuple(names)

    @property
    def events(self) -> pd.DataFrame:
        """A row for each event. It is a read-only view, so copy it to change values."""
        return pd.DataFrame(self.values, columns=self.channels, copy=False)

    @property
    def spillover(self) -> pd.DataFrame | None:
        """The file's spillover matrix, if it has one."""
        return stored_spillover(self.keywords)

    def channel(self, name: str) -> Channel:
        """One channel as analyses take it, by its short or long name in any letter case."""
        return self._finite(self._place(name))

    def gate_range(self, channel: str, low: float | None = None, high: float | None = None) -> Self:
        """Keep events from `low` to `high`, both included."""
        low = -math.inf if low in (None, -math.inf) else checks.number("the gate's low end", low)
        high = (
            math.inf if high in (None, math.inf) else checks.number("the gate's high end", high, at_least=low)
        )
        x = self._whole(self._place(channel))
        return self._gated((x.values >= low) & (x.values <= high), f"{x.name} from {low:g} to {high:g}")

    def gate_polygon(self, x: str, y: str, vertices: Any, *, log: bool = False) -> Self:
        """Keep events inside (x, y) vertices, whose edges are straight on linear axes, or on `log` ones."""
        one, two = (self._whole(self._place(name)) for name in (x, y))
        inside = gates.in_polygon(one.values, two.values, vertices, log)
        corners = " ".join("({:g}, {:g})".format(*corner) for corner in np.asarray(vertices))
        return self._gated(inside, f"{one.name} and {two.name} within {corners}{' on log axes' * log}")

    def gate_density(self, x: str, y: str, keep: float = 0.5) -> Self:
        """Keep the share of events that lie densest in two channels, usually forward and side scatter."""
        keep = checks.number("the share to keep", checks.positive("the share to keep", keep), at_most=1)
        one, two = (self._whole(self._place(name)) for name in (x, y))
        inside = gates.in_densest(one, two, keep)
        return self._gated(inside, f"the densest {100 * keep:g}% in {one.name} and {two.name}")

    def compensate(self, spillover: pd.DataFrame | None = None) -> Self:
        """Undo spillover, by the file's matrix or a given one, with a row for each dye.

        An event that was out of range in a channel stays marked so in that channel.
        """
        if self.compensated:
            raise CellNoiseError("this sample is compensated already; start from the one that was read")
        matrix = self.spillover if spillover is None else spillover
        if matrix is None:
            raise CellNoiseError(f"{self.source} has no spillover matrix; give one")
        names, inverse = unmixing(matrix)
        with located("the spillover matrix"):
            places = [self._place(name) for name in names]
            if len(set(places)) < len(places):
                raise CellNoiseError("it names a channel twice")
        values, marks, detectors = self.values.copy(), dict(self.marks), list(self.detectors)
        values[:, places] = unmixed(values[:, places], inverse)
        for at in np.compress((inverse != np.eye(len(places))).any(axis=0), places).tolist():
            before = self._whole(at)
            marks[at], detectors[at] = (before.saturated, before.floored), Detector(*detectors[at][:2])
        step = f"compensated by {'the stored' if spillover is None else 'a given'} matrix of {listing(names)}"
        changed = replace(self, values=values, detectors=tuple(detectors), marks=marks)
        return replace(changed, compensated=True, history=(*self.history, step))

    def with_ratio(self, numerator: str, denominator: str, name: str | None = None) -> Self:
        """Add a channel such as intensity over volume, named "numerator/denominator" by default.

        Events whose denominator is out of range or not positive have no ratio, and are gated out.
        """
        above, below = self._place(numerator), self._place(denominator)
        name = str(name or f"{self.channels[above]}/{self.channels[below]}")
        if loosely(name) in map(loosely, self.channels):
            raise CellNoiseError(f"there is a channel {name!r} already; give the ratio another name")
        size = self._whole(below)
        kept = self._gated(
            size.in_range & (size.values > 0), f"{size.name} positive and within range, to divide by it"
        )
        signal = kept._whole(above)
        with np.errstate(over="ignore"):
            ratio = signal.values / kept.values[:, below]
        return replace(
            kept,
            values=np.column_stack([kept.values, ratio]),
            detectors=(*kept.detectors, Detector(name)),
            marks={**kept.marks, len(kept.detectors): (signal.saturated, signal.floored)},
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data: each channel's median and counts, without the events."""
        channels = {}
        for at, detector in enumerate(self.detectors):
            channel = self._finite(at)
            median = float(np.median(channel.values)) if len(channel) else math.nan
            channels[channel.name] = {"label": detector.label, "median": median, **channel.counts}
        facts = {name: getattr(self, name) for name in ("source", "data_set", "data_sets", "gated_out")}
        return facts | {"events": len(self), "history": list(self.history), "channels": channels}

    def __repr__(self) -> str:
        channels = self.to_dict()["channels"]
        counted = ["saturated", "floored", "not_positive"]
        counted += ["missing"] * any(figures["missing"] for figures in channels.values())
        rows = [["channel", "long name", "median", *(name.replace("_", " ") for name in counted)]]
        for name, figures in channels.items():
            label = "" if figures["label"] == name else figures["label"]
            rows.append([name, label, f"{figures['median']:.5g}", *(f"{figures[c]:,}" for c in counted)])
        which = f", data set {self.data_set} of {self.data_sets}" * (self.data_sets > 1)
        title = f"{self.source}{which}: {len(self):,} events"
        title += f", {self.gated_out:,} more gated out" * bool(self.gated_out)
        lines = [title, *(f"  {step}" for step in self.history), *aligned(rows)]
        # Names come from the file, and must not act on a terminal.
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)

    def _place(self, name: str) -> int:
        names, labels = self.channels, [detector.label for detector in self.detectors]
        for known in ([[n] for n in names], [[n] for n in labels], [short_names(n) for n in names]):
            found = [at for at, others in enumerate(known) if name and name in others] or [
                at for at, others in enumerate(known) if loosely(name) in map(loosely, filter(None, others))
            ]
            if len(found) > 1:
                raise CellNoiseError(
                    f"{name!r} could be {listing(names[at] for at in found)}; name one of these"
                )
            if found:
                return found[0]
        raise CellNoiseError(unknown("channel", name, dict.fromkeys(filter(None, names + labels))))

    def _whole(self, at: int) -> Channel:
        """With an entry for every event, even one that has no value."""
        detector, values = self.detectors[at], np.ascontiguousarray(self.values[:, at])
        marks = self.marks.get(at) or (_saturated(values, detector), values <= detector.bottom)
        steps = detector.step, detector.log_step
        return Channel(self._names[at], values, *marks, *steps, self.gated_out, history=self.history)

    def _finite(self, at: int) -> Channel:
        whole = self._whole(at)
        known = np.isfinite(whole.values)
        if known.all():
            return whole
        arrays = {name: getattr(whole, name)[known] for name in ("values", "saturated", "floored")}
        return replace(whole, **arrays, missing=int((~known).sum()))

    def _gated(self, inside: Mask, gate: str) -> Self:
        lost = len(self) - int(inside.sum())
        if lost == len(self):
            raise CellNoiseError(f"no event has {gate}; gates take values on the linear scale")
        return replace(
            self,
            values=self.values.compress(inside, axis=0),
            marks={at: (high[inside], low[inside]) for at, (high, low) in self.marks.items()},
            history=(*self.history, f"kept {gate}: {lost:,} gated out"),
            gated_out=self.gated_out + lost,
        )


def _saturated(values: Floats, detector: Detector) -> Mask:
    """A float channel's stated range is no hard limit: beyond it, only a pile at the largest value counts."""
    beyond = values >= detector.top
    if detector.step or detector.log_step or not beyond.any():
        return beyond
    largest = values[beyond].max()
    pile: Mask = values == largest
    return pile if pile.sum() > 1 or largest == detector.top else np.zeros_like(pile)
