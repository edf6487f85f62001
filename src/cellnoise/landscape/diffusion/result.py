"""What tracks say about diffusion."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellnoise.landscape.checks import Check, check_lines
from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.timelapse.resampling import Resampling, interval, resampling
from cellnoise.landscape.timelapse.trend import CellCycle
from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.version import __version__
from cellnoise.runtime.wording import aligned

if TYPE_CHECKING:
    import xarray as xr

_FACTS = (
    *("D", "chosen", "measurement_noise", "exponent", "exponent_stderr", "pull", "fitted_lags"),
    *("left_out", "resampled", "seed", "version"),
)
_CURVES = {
    **dict.fromkeys(("lags", "msd", "msd_stderr"), ("lag",)),
    **dict.fromkeys(("bin_intensity", "bin_D", "bin_stderr"), ("bin",)),
    **dict.fromkeys(("bin_lags", "bin_msd"), ("bin", "lag")),
}


@dataclass(frozen=True, eq=False, repr=False)
class Diffusion(Plotted):
    """D in the `coordinate`, on the microscope's scale, per `time_unit`: the MSD grows as 2Dt.

    D is NaN if the tracks fail a check and show no diffusion at short times.
    measurement_noise: its standard deviation, in the coordinate.
    exponent: on the linear scale, D grows as intensity to this power. It is NaN if the data cannot tell.
    pull: the rate at which the MSD levels off.
    lags, msd: mean times between points, and the MSD at each. D comes from the first `fitted_lags`.
    bin_intensity, bin_lags, bin_msd, bin_D: the same by intensity, from dim to bright.
    left_out: the number of points not used, by reason.
    """

    D: float
    replicates: Floats
    coordinate: Coordinate
    chosen: bool  # from the data
    measurement_noise: float
    exponent: float
    exponent_stderr: float
    pull: float
    fitted_lags: int
    lags: Floats
    msd: Floats
    msd_stderr: Floats
    bin_intensity: Floats
    bin_lags: Floats
    bin_msd: Floats
    bin_D: Floats
    bin_stderr: Floats
    checks: tuple[Check, ...]
    tracks: Tracks
    cell_cycle: CellCycle
    left_out: dict[str, int]
    resampled: str
    seed: int
    version: str = __version__

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of D."""
        return interval(self.replicates)

    @property
    def stderr(self) -> float:
        return float(self.replicates.std(ddof=1))

    @property
    def time_unit(self) -> str:
        return self.tracks.time_unit

    @property
    def passed(self) -> bool:
        """Whether no check contradicts simple diffusion."""
        return all(check.passed for check in self.checks)

    @property
    def detrended(self) -> Floats:
        """The value at each point of `tracks` without the cell cycle's trend; NaN where a size is missing."""
        return self.tracks.value / self.cell_cycle.factor

    def resampling(self) -> Resampling:
        """The resamples behind `replicates`."""
        return resampling(self.tracks, self.seed, len(self.replicates))

    def to_dict(self) -> dict[str, Any]:
        """Plain data, keyed like the attributes, without the tracks and replicates."""
        figures = {name: getattr(self, name) for name in (*_FACTS, "interval", "stderr", "time_unit")}
        return {
            "passed": self.passed,
            **figures,
            "coordinate": {"name": self.coordinate.name, "power": self.coordinate.power},
            "cell_cycle": self.cell_cycle.method,
            "checks": [check.to_dict() for check in self.checks],
            **{name: getattr(self, name).tolist() for name in _CURVES},
        }

    def to_dataset(self) -> xr.Dataset:
        """The whole result, with its tracks, which is how it is saved."""
        facts = {name: getattr(self, name) for name in _FACTS}
        facts |= {"power": self.coordinate.power, "method": self.cell_cycle.method}
        facts["checks"] = [check.to_dict() for check in self.checks]
        arrays = {name: (dims, getattr(self, name)) for name, dims in _CURVES.items()}
        arrays |= {
            "replicates": (("resample",), self.replicates),
            "factor": (("point",), self.cell_cycle.factor),
        }
        facts["curve"] = self.cell_cycle.curve.tolist()
        return self.tracks.to_dataset().assign(arrays).assign_attrs(diffusion=json.dumps(facts))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        facts = json.loads(dataset.attrs["diffusion"])
        facts["coordinate"] = Coordinate(facts.pop("power"))
        facts["cell_cycle"] = CellCycle(
            facts.pop("method"), dataset["factor"].values, np.array(facts.pop("curve"))
        )
        facts["checks"] = tuple(Check(**check) for check in facts["checks"])
        facts |= {name: dataset[name].values for name in (*_CURVES, "replicates")}
        return cls(tracks=Tracks.from_dataset(dataset), **facts)

    def __repr__(self) -> str:
        axis = self.coordinate.label(self.tracks.columns["value"])
        low, high = self.interval
        figure = f"D = {self.D:.3g} ({axis})² per {self.time_unit} (95%: {low:.3g} to {high:.3g})"
        if math.isnan(self.D):
            figure = "No D: the tracks show no diffusion at short times"
        elif not self.passed:
            figure = f"Apparent {figure}"
        dependence = f"D grows as intensity^({self.exponent:.2f} ± {self.exponent_stderr:.2f})"
        if math.isnan(self.exponent):
            dependence = "the data do not show how D depends on intensity"
        rows = [
            ["coordinate", f"{self.coordinate.name}{', as given' * (not self.chosen)}; {dependence}"],
            ["cell cycle", str(self.cell_cycle)],
            ["noise", f"{self.measurement_noise:.2g} ({axis}) in each measurement, allowed for"],
            ["tracks", f"{len(self.tracks):,}; {self.resampled} resampled, seed {self.seed}"],
            *(["left out", f"{count:,} points with {reason}"] for reason, count in self.left_out.items()),
        ]
        details, verdicts = [figure, *aligned(rows)], check_lines(sorted(self.checks, key=lambda c: c.passed))
        if self.passed:
            return "\n".join([*details, "Checks", *verdicts])
        return "\n".join(
            ["Not simple diffusion: do not trust rates predicted from these tracks", *verdicts, *details]
        )
