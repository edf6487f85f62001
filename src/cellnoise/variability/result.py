"""The result of a two-reporter noise decomposition."""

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

_Z_95 = 1.959963984540054
_DIGITS = 5


class Figures(NamedTuple):
    """One number for the mean and one for each kind of noise."""

    mean: float
    intrinsic: float
    extrinsic: float
    total: float


@dataclass(frozen=True, repr=False)
class NoiseDecomposition(Plotted):
    """A species' mean, and its noise as coefficients of variation η: total² = intrinsic² + extrinsic².

    `squared` has the mean and each η² as estimated, and `squared_stderr` their standard errors. Sampling
    error can leave an extrinsic η² that is really zero slightly negative there; its η is then 0, and
    the total, which is a single reporter's noise, is below the intrinsic noise.
    """

    species: str
    squared: Figures
    squared_stderr: Figures
    method: str
    details: dict[str, Any] = field(default_factory=dict)  # how it was found: seed, duration, burn-in ...
    reporters: Floats | None = field(default=None, compare=False)  # a sample of pairs, shape (n, 2)
    version: str = __version__
    squared_limits: tuple[Figures, Figures] | None = None  # lower and upper 95% limits, from a bootstrap

    @property
    def mean(self) -> float:
        return self.squared.mean

    @property
    def intrinsic(self) -> float:
        return math.sqrt(max(self.squared.intrinsic, 0.0))

    @property
    def extrinsic(self) -> float:
        return math.sqrt(max(self.squared.extrinsic, 0.0))

    @property
    def total(self) -> float:
        return math.sqrt(max(self.squared.total, 0.0))

    @property
    def stderr(self) -> Figures:
        """Standard errors of the mean and of each η. Near η = 0 one tends to the root of η²'s."""
        mean_error, *errors = self.squared_stderr
        noises = (self.intrinsic, self.extrinsic, self.total)
        of_roots = [e and e / max(2 * eta, math.sqrt(e)) for eta, e in zip(noises, errors, strict=True)]
        return Figures(mean_error, *of_roots)

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals of the mean and of each η: the bootstrap's, or else from the errors of each η²."""
        spans = zip(self.squared, self.squared_stderr, strict=True)
        normal = [(value - _Z_95 * error, value + _Z_95 * error) for value, error in spans]
        mean, *squares = zip(*self.squared_limits, strict=True) if self.squared_limits else normal
        roots = [(math.sqrt(max(low, 0.0)), math.sqrt(max(high, 0.0))) for low, high in squares]
        return dict(zip(Figures._fields, [mean, *roots], strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes, without the sample of reporters."""
        return {
            "species": self.species,
            **{name: getattr(self, name) for name in Figures._fields},
            **{name: getattr(self, name)._asdict() for name in ("stderr", "squared", "squared_stderr")},
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
            **{name: getattr(self, name) for name in ("method", "details", "version")},
        }

    def to_dataset(self) -> xr.Dataset:
        """The whole result as labelled arrays, which is how it is saved."""
        import xarray as xr

        columns = {"value": [getattr(self, name) for name in Figures._fields]}
        columns |= {name: list(getattr(self, name)) for name in ("stderr", "squared", "squared_stderr")}
        if self.squared_limits:
            columns["squared_low"], columns["squared_high"] = map(list, self.squared_limits)
        details = json.dumps(self.details, default=lambda number: number.tolist())
        dataset = xr.Dataset(
            {name: ("quantity", column) for name, column in columns.items()},
            coords={"quantity": list(Figures._fields)},
            attrs={
                "species": self.species,
                "method": self.method,
                "details": details,
                "version": self.version,
            },
        )
        if self.reporters is not None:
            first, second = self.reporters.T
            return dataset.assign(reporter_1=("pair", first), reporter_2=("pair", second))
        return dataset

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The result that `to_dataset` was called on."""
        figures, reporters = dataset.sel(quantity=list(Figures._fields)), None
        if "pair" in dataset.dims:
            reporters = dataset[["reporter_1", "reporter_2"]].to_dataarray().values.T

        def column(name: str) -> Figures:
            return Figures(*figures[name].values.tolist())

        limits = (column("squared_low"), column("squared_high")) if "squared_low" in figures else None
        return cls(
            squared=column("squared"),
            squared_stderr=column("squared_stderr"),
            squared_limits=limits,
            details=json.loads(dataset.attrs["details"]),
            reporters=reporters,
            **{name: dataset.attrs[name] for name in ("species", "method", "version")},
        )

    def __repr__(self) -> str:
        lines = [f"Noise in {self.species}, by {self.method}"]
        for name, error in self.stderr._asdict().items():
            value = getattr(self, name)
            line = f"  {name:<10}{value:<#9.{_DIGITS}g}"
            # An error below half of the last digit says nothing. A noise of 0 is shown as 0.0000.
            size = abs(value) if 0 < abs(value) < math.inf else 1
            if error >= 0.5 * 10 ** (math.floor(math.log10(size)) + 1 - _DIGITS):
                line += f" ± {error:<8.2g}"
                if self.squared_limits:
                    line += " 95%: {:#.5g} to {:#.5g}".format(*self.intervals[name])
            lines.append(line)
        if note := self.details.get("note"):
            lines.append(note)
        return "\n".join(line.rstrip() for line in lines)
