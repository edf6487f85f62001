"""The diffusion coefficient of intensity, and the coordinate in which it is constant."""

import math
from typing import Any, NamedTuple

import numpy as np

from cellnoise.landscape.checks import SIGNIFICANT
from cellnoise.landscape.coordinates import Coordinate, as_coordinate
from cellnoise.landscape.diffusion.msd import MsdFit, fit_msd
from cellnoise.landscape.diffusion.result import Diffusion
from cellnoise.landscape.diffusion.verdicts import check_tracks
from cellnoise.landscape.timelapse.points import Points, usable_points
from cellnoise.landscape.timelapse.resampling import Resampling, interval, resampling
from cellnoise.landscape.timelapse.trend import as_tracks, cell_cycle_trend
from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime.errors import CellNoiseError
from cellnoise.runtime.seeds import Seed, resolve_seed

_HARMLESS = 0.1  # a change of ln D, from the dimmest band to the brightest, that is not worth a coordinate


class _Trial(NamedTuple):
    """The fit in one coordinate, and the slope of ln D against ln intensity that is left in it."""

    coordinate: Coordinate
    points: Points
    fit: MsdFit
    slope: float
    stderr: float

    @property
    def best_power(self) -> float:
        return self.coordinate.power - self.slope / 2

    @property
    def rejected(self) -> bool:
        if math.isnan(self.slope):
            return False
        levels = self.points.levels[self.points.levels > 0]
        return abs(self.slope) > max(SIGNIFICANT * self.stderr, _HARMLESS / math.log(levels[-1] / levels[0]))


def estimate_diffusion(
    tracks: Tracks,
    coordinate: Coordinate | str | float = "auto",
    *,
    cell_cycle: str = "auto",
    size: Any = None,
    resamples: int = 1000,
    rng: Seed = None,
) -> Diffusion:
    """How fast intensity wanders in single cells, with a 95% interval and checks that it is diffusion.

    coordinate: "log", "sqrt", "linear" or a power of intensity. "auto" keeps log unless the data reject it.
    cell_cycle: "phase" removes a trend pooled over cells between their divisions, and "whole" does so for
        tracks that are each one whole cycle. "size" divides by the tracks' sizes, and "none" does nothing.
        "auto" goes by phase if there are divisions, or else by size if the values follow it.
    size: one size for each point of `tracks`, to divide by in place of their own.
    rng: the seed of the resampling.
    """
    tracks, seed = as_tracks(tracks, cell_cycle), resolve_seed(rng)
    automatic = isinstance(coordinate, str) and coordinate == "auto"
    start = Coordinate(0) if automatic else as_coordinate(coordinate)
    sampling = resampling(tracks, seed, resamples)
    cycle = cell_cycle_trend(tracks, cell_cycle, size)
    points = usable_points(tracks, tracks.value / cycle.factor, curved=start.power != 1)
    if not np.diff(points.value)[np.diff(points.piece) == 0].any():
        raise CellNoiseError(f"{tracks.columns['value']} never changes within a cell; choose another column")
    trial = _try(start, points, sampling)
    if automatic and trial.rejected:
        trial = _choose(trial, sampling)

    fit = trial.fit
    reach = math.inf
    if cycle.method == "phase" and not (tracks.born & tracks.divided).all():
        # The phase of a cycle seen in part is a guess, which leaves some trend in the MSD at long lags.
        reach = float(np.quantile(tracks.end - tracks.start, 0.9)) / 4
    verdicts = check_tracks(points, trial.coordinate, fit, sampling, reach)
    value, replicates = float(fit.D[0]), sampling.widened(fit.D)
    low, high = interval(replicates)
    if low <= 0:
        if all(check.passed for check in verdicts):
            raise CellNoiseError(
                "the tracks move too little to tell diffusion from the noise of measurement (in the "
                f"{trial.coordinate.name} coordinate, D is below {high - min(value, 0):.2g} per "
                f"{tracks.time_unit}); follow more cells, or space the frames further apart"
            )
        value, replicates = math.nan, np.full_like(replicates, np.nan)
    return Diffusion(
        D=value,
        replicates=replicates,
        coordinate=trial.coordinate,
        chosen=automatic,
        measurement_noise=math.sqrt(max(fit.pooled(fit.variance_by_band)[0], 0)),
        exponent=2 - 2 * trial.best_power,
        exponent_stderr=trial.stderr,
        pull=fit.pull,
        fitted_lags=fit.fitted,
        lags=fit.pooled(fit.times)[0],
        msd=fit.pooled(fit.msd)[0],
        msd_stderr=sampling.stderr(fit.pooled(fit.msd)),
        bin_intensity=points.levels,
        bin_lags=fit.times[0],
        bin_msd=fit.msd[0],
        bin_D=fit.D_by_band[0],
        bin_stderr=sampling.stderr(fit.D_by_band),
        checks=verdicts,
        tracks=tracks,
        cell_cycle=cycle,
        left_out=points.left_out,
        resampled=f"{sampling.count:,} {sampling.unit}",
        seed=seed,
    )


def _choose(log: _Trial, sampling: Resampling) -> _Trial:
    """The square root or the linear scale if the data allow it, and otherwise the power that fits."""
    named = _try(Coordinate(0.5 if log.best_power < 0.75 else 1), log.points, sampling)
    if not named.rejected:
        return named if log.best_power > 0 else log
    trial = min(log, named, key=lambda tried: abs(tried.slope))
    for _ in range(2):
        power = round(float(np.clip(trial.best_power, 0, 2)), 2)
        if power < 0.03:
            return log
        better = _try(Coordinate(power), log.points, sampling)
        if math.isnan(better.slope):
            break
        trial = better
    return trial


def _try(coordinate: Coordinate, points: Points, sampling: Resampling) -> _Trial:
    fit = fit_msd(points, coordinate, sampling)
    values, errors = fit.D_by_band, sampling.stderr(fit.D_by_band)
    clear = (points.levels > 0) & (values[0] > 2 * errors) & (errors > 0)
    if np.unique(points.levels[clear]).size < 2:
        return _Trial(coordinate, points, fit, math.nan, math.nan)
    values, weights = values[:, clear], (values[0, clear] / errors[clear]) ** 2
    place = np.log(points.levels[clear])
    place -= np.average(place, weights=weights)
    logs = np.log(values[0]) + values / values[0] - 1  # linear in a resample, which may fall below zero
    slopes = logs @ (weights * place) / (weights @ place**2)
    return _Trial(coordinate, points, fit, float(slopes[0]), float(sampling.stderr(slopes)))
