"""The rate of growth against intensity, from the divisions in tracks: one rate on each side of a step."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit

from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.diffusion.reuse import prepared
from cellnoise.landscape.timelapse.cycles import (
    CycleFit,
    Cycles,
    first_fit,
    fit_cycles,
    fit_missed_divisions,
    observed_cycles,
)
from cellnoise.landscape.timelapse.resampling import Resampling, interval
from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.display import Plotted
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import Seed
from cellnoise.runtime.version import __version__
from cellnoise.runtime.wording import aligned

if TYPE_CHECKING:
    import xarray as xr

_FEWEST_ON_A_SIDE = 5
_CANDIDATES = np.linspace(0.08, 0.92, 15)  # the quantiles of intensity that are tried as thresholds
_FACTS = (
    *("low", "high", "threshold", "width", "cycle_cv"),
    *("divisions", "time_unit", "notes", "seed", "version"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Growth(Plotted):
    """Exponential growth per `time_unit`, at `low` below the `threshold` and `high` above it.

    Call it with detrended intensities on the microscope's scale. `width` is the step's, in decades.
    `replicates` has a row of low, high and threshold for each resample. `divisions` counts each side's.
    """

    low: float
    high: float
    threshold: float
    width: float
    replicates: Floats
    cycle_cv: float
    divisions: tuple[int, int]
    time_unit: str
    notes: tuple[str, ...]
    seed: int
    version: str = __version__

    def __call__(self, intensity: Any) -> Floats:
        return self.low + (self.high - self.low) * _step(intensity, self.threshold, self.width)

    def resampled(self, intensity: Any) -> Floats:
        """The rates at these intensities, with a row for each replicate."""
        low, high, threshold = self.replicates.T.reshape(3, -1, *[1] * np.ndim(intensity))
        return np.asarray(low + (high - low) * _step(intensity, threshold, self.width))

    @property
    def difference(self) -> float:
        """How much faster bright cells grow, which is all that shapes a steady state."""
        return self.high - self.low

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95% intervals of low, high, difference and threshold."""
        low, high, threshold = self.replicates.T
        named = {"low": low, "high": high, "difference": high - low, "threshold": threshold}
        return {name: interval(values) for name, values in named.items()}

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_FACTS, "difference", "intervals")}

    def to_dataset(self) -> xr.Dataset:
        import xarray as xr

        facts = json.dumps({name: getattr(self, name) for name in _FACTS})
        return xr.Dataset(
            {"replicates": (("resample", "quantity"), self.replicates)}, attrs={"growth": facts}
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        facts = json.loads(dataset.attrs["growth"])
        facts |= {name: tuple(facts[name]) for name in ("divisions", "notes")}
        return cls(replicates=dataset["replicates"].values, **facts)

    def __repr__(self) -> str:
        names = {"low": f"below {self.threshold:.3g}", "high": "above", "difference": "difference"}
        counts, ends = [*(f"{count:,} divisions" for count in self.divisions), ""], self.intervals
        rows = [
            [label, f"{getattr(self, name):.3g}", "(95%: {:.3g} to {:.3g})".format(*ends[name]), count]
            for (name, label), count in zip(names.items(), counts, strict=True)
        ]
        title = f"Growth per {self.time_unit}; cycle times vary by {self.cycle_cv:.0%}; seed {self.seed}"
        return "\n".join([title, *aligned(rows), *(f"  {note}" for note in self.notes)])


def estimate_growth(
    tracks: Diffusion | Tracks,
    threshold: float | None = None,
    *,
    width: float = 0.0,
    cell_cycle: str = "auto",
    resamples: int = 1000,
    rng: Seed = None,
) -> Growth:
    """The growth rates of dim and of bright cells, from their divisions. Death is not seen.

    threshold: the intensity that parts them, on the microscope's scale. By default it is fitted too.
    width: the scale, in decades, of a smooth logistic step; 0 is a sharp one.
    cell_cycle, resamples, rng: as in `estimate_diffusion`, for bare tracks. A `Diffusion` brings its own, so
        that the replicates pair up with its D's.
    """
    width = checks.number("the step's width", width, at_least=0)
    tracks, values, sampling, seed = prepared(tracks, resamples, rng, cell_cycle)
    cycles = observed_cycles(tracks)
    sides = _sides(tracks, values, cycles, threshold, width)

    middle = list(sides.values())[len(sides) // 2]
    fit = first_fit(cycles, middle)
    notes = cycles.notes
    if missing := fit_missed_divisions(cycles, middle, fit):
        fit, share = missing, expit(missing.parameters[3])
        notes += (
            f"cells vanish at the age of division, so {share:.0%} of divisions are taken as unrecorded",
        )
    fits = [fit_cycles(cycles, above, fit.parameters) for above in sides.values()]
    parameters, heights = zip(*(_resampled(each, cycles, sampling) for each in fits), strict=True)
    best = np.argmax(heights, axis=0)  # each resample chooses its own threshold
    rates = np.exp(np.array(parameters)[best, np.arange(len(best)), :2]) / cycles.scale
    thresholds, fit = np.array(list(sides))[best], fits[best[0]]
    if not (np.diag(fit.covariance)[:2] > 0).all() or not np.log(rates).std(axis=0).max() < 1:
        raise CellNoiseError(
            "the divisions do not determine the rates of growth; follow more cells for longer"
        )
    if threshold is None:
        notes += ("the threshold is fitted too (95%: {:.3g} to {:.3g})".format(*interval(thresholds[1:])),)
    bright = round(float(cycles.divided @ sides[thresholds[0]]))
    return Growth(
        low=float(rates[0, 0]),
        high=float(rates[0, 1]),
        threshold=float(thresholds[0]),
        width=width,
        replicates=np.column_stack([np.exp(sampling.widened(np.log(rates))), thresholds[1:]]),
        cycle_cv=math.exp(-fit.parameters[2] / 2),
        divisions=(int(cycles.divided.sum()) - bright, bright),
        time_unit=tracks.time_unit,
        notes=notes,
        seed=seed,
    )


def _step(intensity: Any, threshold: Any, width: float) -> Floats:
    intensity = np.asarray(intensity, dtype=np.float64)
    if not width:
        return np.asarray(intensity >= threshold, dtype=np.float64)
    return np.asarray(expit(np.log10(np.maximum(intensity / threshold, 1e-300)) / width))


def _sides(
    tracks: Tracks, values: Floats, cycles: Cycles, given: float | None, width: float
) -> dict[float, Floats]:
    """For each threshold with divisions on both sides, the share of each piece's time that is above it."""
    known = np.isfinite(values)
    values, piece = values[known], tracks.piece[known]
    points = np.bincount(piece, minlength=tracks.pieces)[cycles.piece]
    if not points.all():
        raise CellNoiseError("some cells have no size at all; estimate growth with another cell_cycle method")
    thresholds = (
        np.quantile(values, _CANDIDATES) if given is None else [checks.positive("the threshold", given)]
    )
    sides, total, bright = {}, cycles.divided.sum(), 0.0
    for threshold in (float(each) for each in thresholds if each > 0):
        above = np.bincount(piece, _step(values, threshold, width), tracks.pieces)[cycles.piece] / points
        bright = float(cycles.divided @ above)
        if min(bright, total - bright) >= _FEWEST_ON_A_SIDE:
            sides[threshold] = above
    if not sides:
        found = "no threshold gives that"
        if given is not None:
            found = f"there are {total - bright:.0f} below {given:.3g} and {bright:.0f} above"
        raise CellNoiseError(
            f"growth needs {_FEWEST_ON_A_SIDE} divisions on each side of the threshold, but {found}; "
            "track more cells of both kinds, or give the rates of growth"
        )
    return sides


def _resampled(fit: CycleFit, cycles: Cycles, sampling: Resampling) -> tuple[Floats, Floats]:
    """Each resample's parameters and log likelihood, by one Newton step from the data's."""
    columns = (fit.log_likelihoods, *fit.scores.T)
    totals = np.hstack([sampling.totals(cycles.piece, column) for column in columns])
    slopes = totals[:, 1:] - totals[0, 1:]
    moves = slopes @ fit.covariance
    return fit.parameters + moves.clip(-20, 20), totals[:, 0] + (moves * slopes).sum(axis=1) / 2
