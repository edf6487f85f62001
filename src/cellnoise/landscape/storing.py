"""What the landscape's results share: their wording, and a form that can be saved."""

from __future__ import annotations

import json
import math
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from cellnoise.formats.result_json import plain
from cellnoise.runtime.display import Plotted

if TYPE_CHECKING:
    import xarray as xr


class Stored(Plotted):
    """A dataclass whose arrays have the dimensions in `DIMENSIONS`, and whose other fields are plain data."""

    DIMENSIONS: ClassVar[dict[str, tuple[str, ...]]] = {}

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes."""
        return self._plain()

    def _plain(self, without: tuple[str, ...] = ()) -> dict[str, Any]:
        kept = {name: value for name, value in self._fields().items() if name not in without}
        return {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in kept.items()}

    def to_dataset(self) -> xr.Dataset:
        """The whole result as labelled arrays, which is how it is saved."""
        import xarray as xr

        facts = self._fields()
        arrays = {name: (dims, facts.pop(name)) for name, dims in self.DIMENSIONS.items()}
        return xr.Dataset(arrays, attrs={"facts": json.dumps(facts, default=plain)})

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The result that `to_dataset` was called on."""
        arrays = {name: dataset[name].values for name in cls.DIMENSIONS}
        return cls(**arrays, **json.loads(dataset.attrs["facts"], object_hook=_with_tuples))


def _with_tuples(data: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(value) if isinstance(value, list) else value for name, value in data.items()}


def nested(parts: dict[str, xr.Dataset]) -> xr.Dataset:
    """Datasets as one, with each part's name before its variables, dimensions and attributes."""
    import xarray as xr

    variables = {}
    attrs: dict[str, Any] = {}
    for part, dataset in parts.items():
        for name, variable in dataset.variables.items():
            variables[f"{part}.{name}"] = [f"{part}.{dim}" for dim in variable.dims], variable.values
        attrs |= {f"{part}.{name}": value for name, value in dataset.attrs.items()}
    return xr.Dataset(variables, attrs=attrs)


def part_of(dataset: xr.Dataset, part: str) -> xr.Dataset:
    """One of the parts of `nested`; it is empty if there is none."""
    import xarray as xr

    skip = len(part) + 1
    variables = {
        str(name)[skip:]: ([str(dim)[skip:] for dim in variable.dims], variable.values)
        for name, variable in dataset.variables.items()
        if str(name).startswith(f"{part}.")
    }
    attrs = {name[skip:]: value for name, value in dataset.attrs.items() if name.startswith(f"{part}.")}
    return xr.Dataset(variables, attrs=attrs)


def with_limits(value: float, ends: Any, form: str = ".3g") -> str:
    """A figure and its interval, if it has one. NaN is a dash."""
    if math.isnan(value):
        return "-"
    low, high = ends
    return f"{value:{form}}" + ("" if math.isnan(low) else f" ({low:{form}} to {high:{form}})")


def printable(lines: list[str]) -> str:
    """Names come from users' files, and must not act on a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in "\n".join(lines))
