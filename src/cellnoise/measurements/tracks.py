"""Time-lapse tracks of single cells."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from cellnoise.measurements import time_units
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.wording import aligned

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_PER_POINT = ("time", "value", "size")
_PER_PIECE = ("id", "track", "parent", "lineage", "born", "divided", "start", "end")
_DESCRIPTION = ("time_unit", "columns", "divisions_from", "dropped", "notes")


@dataclass(frozen=True, eq=False, repr=False)
class Tracks(Plotted):
    """A file's tracks, cut into pieces that each follow one cell and hold no division.

    `len` counts the file's tracks, and `pieces` what they were cut into. Piece i has the points
    `offsets[i]:offsets[i + 1]`, in order of time. All arrays are read-only.

    For each point: `time`, `value` (always finite), and `size` (None if there is none; NaN where missing).
    For each piece:
        id: the track's name, followed by #1, #2 and so on if it was cut.
        track, lineage: numbers from 0. Relatives share a lineage, so that is the unit to resample.
        parent: the mother's piece, or -1. It may be -1 for a newborn whose mother is not in the table.
        born, divided: whether it is known to begin at a birth, and to end in a division.
        start, end: when it was first and last seen, with or without a value.
    divisions_from: how divisions were found. If it is empty, `divided` says nothing about growth.
    dropped: the number of rows left out, by reason.
    """

    time: Floats
    value: Floats
    size: Floats | None
    offsets: Integers
    id: NDArray[np.str_]
    track: Integers
    parent: Integers
    lineage: Integers
    born: NDArray[np.bool_]
    divided: NDArray[np.bool_]
    start: Floats
    end: Floats
    time_unit: str
    columns: Mapping[str, str]
    divisions_from: tuple[str, ...]
    dropped: Mapping[str, int]
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        for name in (*_PER_POINT, *_PER_PIECE, "offsets"):
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, _read_only(array))
        for name in ("columns", "dropped"):
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))
        for name in ("divisions_from", "notes"):
            object.__setattr__(self, name, tuple(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dataset, (self.to_dataset(),)  # read-only mappings do not pickle

    def __len__(self) -> int:
        return int(self.track.max()) + 1

    @property
    def pieces(self) -> int:
        return len(self.id)

    @property
    def lineages(self) -> int:
        return int(self.lineage.max()) + 1

    @property
    def lengths(self) -> Integers:
        """The number of points in each piece."""
        return np.diff(self.offsets)

    @cached_property
    def piece(self) -> Integers:
        """The piece that each point is in."""
        return _read_only(np.repeat(np.arange(self.pieces), self.lengths))

    @cached_property
    def time_step(self) -> float:
        """The median time between a cell's successive points; NaN if no cell has two."""
        steps = self._steps()
        return float(np.quantile(steps, 0.5, method="lower")) if steps.size else math.nan

    @property
    def gaps(self) -> int:
        """How many steps last over one and a half times `time_step`."""
        return int((self._steps() > 1.5 * self.time_step).sum())

    def _steps(self) -> Floats:
        return np.delete(np.diff(self.time), self.offsets[1:-1] - 1)

    def in_unit(self, unit: str) -> Self:
        """The same tracks, with times in another unit."""
        factor = time_units.conversion(self.time_unit, unit)
        times = {name: getattr(self, name) * factor for name in ("time", "start", "end")}
        return replace(self, time_unit=time_units.time_unit(unit), **times)

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each point, with the id of its piece and of that piece's mother."""
        import pandas as pd

        mothers = np.array([*self.id.tolist(), None], dtype=object)[self.parent]
        pieces = {"cell": self.id.astype(object), "parent": mothers}
        pieces |= {name: getattr(self, name) for name in ("track", "lineage", "born", "divided")}
        table = pd.DataFrame(pieces).take(self.piece).reset_index(drop=True)
        table[f"time ({self.time_unit})"] = self.time
        return table.assign(value=self.value, **({} if self.size is None else {"size": self.size}))

    def to_dict(self) -> dict[str, Any]:
        """The summary."""
        return {
            "tracks": len(self),
            "pieces": self.pieces,
            "lineages": self.lineages,
            "points": len(self.time),
            "births": int(self.born.sum()),
            "divisions": int(self.divided.sum()),
            "whole_cycles": int((self.born & self.divided).sum()),
            "time_step": self.time_step,
            "gaps": self.gaps,
        } | self._description()

    def _description(self) -> dict[str, Any]:
        described = {name: getattr(self, name) for name in _DESCRIPTION}
        return described | {"columns": dict(self.columns), "dropped": dict(self.dropped)}

    def to_dataset(self) -> xr.Dataset:
        import xarray as xr

        points = {name: ("point", v) for name in _PER_POINT if (v := getattr(self, name)) is not None}
        pieces = {name: ("piece", getattr(self, name)) for name in (*_PER_PIECE, "lengths")}
        return xr.Dataset(points | pieces, attrs={"description": json.dumps(self._description())})

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        arrays: dict[str, Any] = {"size": None}
        arrays |= {name: dataset[name].values for name in (*_PER_POINT, *_PER_PIECE) if name in dataset}
        arrays["id"] = arrays["id"].astype(str)
        arrays["offsets"] = np.append(0, dataset["lengths"].values.cumsum())
        return cls(**arrays, **json.loads(dataset.attrs["description"]))

    def __repr__(self) -> str:
        counts, lengths = self.to_dict(), self.lengths
        title = f"{len(self):,} tracks of {self.columns['value']}"
        title += f", cut into {self.pieces:,} pieces of one cell each" * (self.pieces > len(self))
        divisions = "{divisions:,}; whole cycles {whole_cycles:,}; lineages {lineages:,}"
        divisions = f"{divisions.format(**counts)}; from {' and '.join(self.divisions_from)}"
        span = f"{self.time.min():.6g} to {self.time.max():.6g} ({self.time_unit})"
        rows = [
            ["columns", "; ".join(f"{role} = {name}" for role, name in self.columns.items())],
            ["points", f"{len(self.time):,}, from {lengths.min():,} to {lengths.max():,} in a piece"],
            ["time", span + f", step {self.time_step:.4g}, {self.gaps:,} gaps" * int(lengths.max() > 1)],
            [
                "values",
                f"{self.value.min():.4g} to {self.value.max():.4g}, median {np.median(self.value):.4g}",
            ],
            ["divisions", divisions if self.divisions_from else "not recorded"],
            *(["rows left out", f"{count:,} with {reason}"] for reason, count in self.dropped.items()),
        ]
        return "\n".join([title, *aligned(rows), *self.notes])


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
