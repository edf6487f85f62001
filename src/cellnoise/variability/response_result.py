"""A sample of response times, some of them censored, and what it does and does not determine."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.version import __version__

if TYPE_CHECKING:
    import xarray as xr

SUMMARIES = ("mean", "mean_stderr", "mean_at_least", "median", "mode", "censored", "until")
_FACTS = ("condition", "method", "seed", "events", "time_unit", "version")
_FEWEST_FOR_A_MODE = 20
_BINS_IN_A_BANDWIDTH = 16


@dataclass(frozen=True, eq=False, repr=False)
class ResponseTimes(Plotted):
    """When a condition first held in each cell. A figure that the sample does not determine is NaN."""

    condition: str
    times: Floats  # one for each cell; infinity for a cell that had not responded by `until`
    until: float
    method: str
    seed: int
    events: int  # reactions fired
    time_unit: str | None = None
    version: str = __version__

    @property
    def censored(self) -> float:
        """The fraction of cells that had not responded by `until`."""
        return 1 - len(self._responses) / len(self.times)

    def survival(self, time: ArrayLike) -> Any:
        """The fraction of cells that are still waiting at a time, or at each of several."""
        at = checks.numbers("time", time)
        waiting = 1 - np.searchsorted(self._responses, at, side="right") / len(self.times)
        return _plain(np.where((at > self.until) & (self.censored > 0), math.nan, waiting))

    def quantile(self, fraction: ArrayLike) -> Any:
        """The time by which a fraction of all the cells had responded, or each of several fractions."""
        fractions = checks.numbers("fraction", fraction)
        if ((fractions < 0) | (fractions > 1)).any():
            raise CellNoiseError(f"fraction must be from 0 to 1, got {fractions.tolist()}")
        times = np.quantile(self.times, fractions, method="inverted_cdf")
        return _plain(np.where(times < math.inf, times, math.nan))

    @property
    def median(self) -> float:
        return float(self.quantile(0.5))

    @property
    def mean(self) -> float:
        """NaN if any cell is censored, or the tail is too heavy for a standard error: see `mean_at_least`."""
        return float(self.times.mean()) if self._cut == math.inf else math.nan

    @property
    def mean_stderr(self) -> float:
        if self._cut < math.inf or len(self.times) < 2:
            return math.nan
        return float(self.times.std(ddof=1)) / math.sqrt(len(self.times))

    @property
    def mean_at_least(self) -> float:
        """The mean with the unknown tail cut short, which is a lower bound apart from sampling error."""
        return float(np.minimum(self.times, self._cut).mean())

    @cached_property
    def mode(self) -> float:
        """The peak of a Gaussian kernel density, if most cells responded and it lies well before `until`."""
        from scipy.ndimage import gaussian_filter1d

        times, half = self._responses, len(self.times) // 2
        if len(times) <= max(half, _FEWEST_FOR_A_MODE):
            return math.nan
        # Silverman's bandwidth, with the spread taken from the shortest half so that a long tail has no say.
        spans = times[half:] - times[:-half]
        start, span = float(times[spans.argmin()]), float(spans.min())
        if span <= 1e-9 * start:
            return start
        bandwidth = 0.9 * span / 1.349 * len(self.times) ** -0.2
        low, high = max(start - 50 * span, 0.0), start + 50 * span
        counts, edges = np.histogram(
            times, round(_BINS_IN_A_BANDWIDTH * (high - low) / bandwidth), (low, high)
        )
        peak = int(gaussian_filter1d(counts.astype(float), _BINS_IN_A_BANDWIDTH, mode="reflect").argmax())
        mode = float(edges[peak : peak + 2].mean())
        return math.nan if self.censored and mode > self.until - 5 * bandwidth else mode

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes, with the number of cells in place of their times."""
        return {name: getattr(self, name) for name in (*SUMMARIES, *_FACTS)} | {"cells": len(self.times)}

    def to_dataset(self) -> xr.Dataset:
        """The summaries and every cell's time, which is how the result is saved."""
        import xarray as xr

        return xr.Dataset(
            {**{name: getattr(self, name) for name in SUMMARIES}, "times": ("cell", self.times)},
            attrs={name: value for name in _FACTS if (value := getattr(self, name)) is not None},
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The result that `to_dataset` was called on."""
        facts = {name: dataset.attrs[name] for name in _FACTS if name in dataset.attrs}
        return cls(times=dataset["times"].values, until=float(dataset["until"]), **facts)

    def __repr__(self) -> str:
        def shown(value: float, digits: int = 4) -> str:
            return "not determined" if math.isnan(value) else format(float(f"{value:.{digits}g}"), "g")

        mean = shown(self.mean) + f" ± {shown(self.mean_stderr, 2)}" * (self.mean_stderr > 0)
        if math.isnan(self.mean):
            reason = "some cells are censored" if self.censored else "the tail is too heavy to say more"
            mean = f"at least {shown(self.mean_at_least)} ({reason})"
        left = len(self.times) - len(self._responses)
        lines = {
            "mean": mean,
            "median": shown(self.median),
            "mode": shown(self.mode),
            "10%, 90%": ", ".join(map(shown, self.quantile([0.1, 0.9]))),
            "censored": f"{left:,} ({100 * self.censored:.3g}%) at t = {self.until:.6g}" if left else "none",
        }
        unit = f" ({self.time_unit})" if self.time_unit else ""
        title = f"Time{unit} until {self.condition}, in {len(self.times):,} cells"
        return "\n".join([title, *(f"  {name:<10}{text}" for name, text in lines.items())])

    @cached_property
    def _responses(self) -> Floats:
        return np.sort(self.times[self.times < math.inf])

    @cached_property
    def _cut(self) -> float:
        """The time past which the sample does not pin down the tail; infinity if it does throughout."""
        if self.censored:
            return self.until
        times = self._responses[self._responses > 0]
        slowest = math.isqrt(len(times))
        if slowest < 3:
            return math.inf
        # Hill's estimate of 1/α for a tail like t^−α. From ½ up there is no variance, and from 1 up no mean.
        threshold = float(times[-slowest - 1])
        heaviness = np.log(times[-slowest:] / threshold).mean()
        return threshold if heaviness > 0.5 * (1 + slowest**-0.5) else math.inf


def _plain(values: Floats) -> Any:
    return values if values.ndim else float(values)
