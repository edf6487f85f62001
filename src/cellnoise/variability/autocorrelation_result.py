"""How long a cell keeps its deviation from the mean."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from cellnoise.runtime.checks import Floats
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.version import __version__

if TYPE_CHECKING:
    import xarray as xr

ONE_OVER_E = math.exp(-1)
CURVES = ("total", "intrinsic", "extrinsic")
SCALARS = ("mean", "lifetime", "integral_time", "plateau")
_TIMES = ("lag", "lifetime", "lifetime_stderr", "integral_time", "integral_time_stderr")


class Estimates(NamedTuple):
    """Curves over the lags, and the figures that sum them up; or the standard errors of these."""

    total: Floats
    intrinsic: Floats
    extrinsic: Floats
    mean: float
    lifetime: float
    integral_time: float
    plateau: float


@dataclass(frozen=True, eq=False, repr=False)
class Autocorrelation(Plotted):
    """A species' stationary autocorrelation. `stderr` has the standard errors, under the same names.

    total: the autocovariance at each of `lags`, divided by the variance. It is intrinsic + extrinsic,
        where the extrinsic part is what one reporter's past tells of the other's future.
    lifetime: the first lag at which the total falls to 1/e; infinite if it never does.
    integral_time: the area under the total; infinite if there is a plateau.
    plateau: the share of the variance that never fades, which comes from static sources.
    """

    species: str
    lags: Floats
    total: Floats
    intrinsic: Floats
    extrinsic: Floats
    mean: float
    lifetime: float
    integral_time: float
    plateau: float
    stderr: Estimates
    method: str
    time_unit: str = ""
    details: dict[str, Any] = field(default_factory=dict)  # how it was found: seed, duration, burn-in ...
    version: str = __version__

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes."""
        return {
            **vars(self),
            **{name: getattr(self, name).tolist() for name in ("lags", *CURVES)},
            "stderr": self.stderr._asdict() | {name: getattr(self.stderr, name).tolist() for name in CURVES},
        }

    def to_dataset(self) -> xr.Dataset:
        """The curves over `lag`, and the scalars. Each has a partner whose name ends in `_stderr`."""
        import xarray as xr

        variables = {
            name + ending: (("lag",) if name in CURVES else (), getattr(holder, name))
            for name in Estimates._fields
            for ending, holder in (("", self), ("_stderr", self.stderr))
        }
        attrs = {name: getattr(self, name) for name in ("species", "method", "time_unit", "version")}
        dataset = xr.Dataset(variables, {"lag": self.lags}, attrs | {"details": json.dumps(self.details)})
        for name in _TIMES if self.time_unit else ():
            dataset[name].attrs["units"] = self.time_unit
        return dataset

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The result that `to_dataset` was called on."""

        def read(ending: str) -> dict[str, Any]:
            curves = {name: dataset[name + ending].values for name in CURVES}
            return curves | {name: float(dataset[name + ending]) for name in SCALARS}

        return cls(
            lags=dataset["lag"].values,
            stderr=Estimates(**read("_stderr")),
            details=json.loads(dataset.attrs["details"]),
            **read(""),
            **{name: dataset.attrs[name] for name in ("species", "method", "time_unit", "version")},
        )

    def __repr__(self) -> str:
        rows = {
            "mean": ("mean", ""),
            "lifetime": ("lifetime (1/e)", self.time_unit),
            "integral_time": ("integral time", self.time_unit),
            **({"plateau": ("plateau", "")} if self.plateau else {}),
        }
        lines = [f"Autocorrelation of {self.species}, by {self.method}"]
        for name, (label, unit) in rows.items():
            value, error = getattr(self, name), getattr(self.stderr, name)
            spread = f" ± {float(f'{error:.2g}'):g}" if error else ""
            text = f"{value:.5g}{spread} {unit}" if math.isfinite(value) else "infinite"
            lines.append(f"  {label:<16}{'undetermined' if math.isnan(value) else text}".rstrip())
        return "\n".join(lines)
