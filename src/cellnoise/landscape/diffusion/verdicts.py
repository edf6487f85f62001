"""Whether tracks are simple diffusion."""

import numpy as np
from scipy.special import chdtri

from cellnoise.landscape.checks import Check, matters
from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.diffusion.msd import MsdFit
from cellnoise.landscape.timelapse.points import Points
from cellnoise.landscape.timelapse.resampling import Resampling
from cellnoise.runtime.checks import Floats

_BEND = 0.5  # the share by which the MSD's slope may change
_CORRELATION = 0.1
_BLUR = 0.2  # an exposure that fills the whole frame correlates successive steps by 1/6
_UNEVENNESS = 0.2  # the coefficient of variation of D over bands
_JUMP, _FEWEST_JUMPS, _JUMPS_SHARE = 4.5, 5, 0.25


def check_tracks(
    points: Points, coordinate: Coordinate, fit: MsdFit, sampling: Resampling, reach: float
) -> tuple[Check, ...]:
    """`reach` is the longest lag at which the MSD can be judged."""
    msd, times = fit.pooled(fit.msd), fit.pooled(fit.times)
    # What departures are measured against: 2D, unless the MSD starts flat.
    rate = max(
        2 * fit.D[0], (msd[0, 3] - msd[0, 0]) / (times[0, 3] - times[0, 0]), 1e-6 * msd[0, 0] / times[0, 0]
    )
    return (
        _linear(fit, msd, times, rate, sampling, reach),
        _uncorrelated(fit, msd, times, rate, sampling),
        _constant(fit, coordinate, rate, sampling),
        _small_steps(points, coordinate, fit, rate),
    )


def _linear(
    fit: MsdFit, msd: Floats, times: Floats, rate: float, sampling: Resampling, reach: float
) -> Check:
    """A landscape bends the MSD down in the end, but never up, and should not do so within a few frames."""
    last = max(int((times[0] <= reach).sum()) - 1, 3)
    ends = sorted({min(end, last) for end in (5, 7, last)})
    starts = [min(3, ends[0] - 2), *ends[:-1]]
    slopes = (msd[:, ends] - msd[:, starts]) / (times[:, ends] - times[:, starts])
    changes = (slopes - 2 * fit.D[:, None]) / rate
    change, errors = changes[0], sampling.stderr(changes)
    failed = matters(change, errors, _BEND) & ((change > 0) | (np.arange(len(ends)) == 0))
    at = int(failed.argmax()) if failed.any() else len(ends) - 1
    statement = (
        f"its slope has changed by {change[at]:+.0%} ± {errors[at]:.0%} "
        f"at {fit.lags[starts[at]]} to {fit.lags[ends[at]]} frames"
    )
    if failed.any() and change[at] > 0:
        statement += "; cells keep their direction, as under slow noise in rates or a trend that is left in"
    elif failed.any():
        statement += "; the frames are too far apart, or a fast fluctuation hides the slow one"
    return Check("linear MSD", not failed.any(), statement, float(change[at]), float(errors[at]))


def _uncorrelated(fit: MsdFit, msd: Floats, times: Floats, rate: float, sampling: Resampling) -> Check:
    """The covariance of steps is half the MSD's second difference. Noise lowers it for neighbours alone."""
    slopes = np.diff(msd[:, :4], prepend=0) / np.diff(times[:, :4], prepend=0)
    correlations = np.diff(slopes) / (2 * rate)
    found, errors = correlations[0], sampling.stderr(correlations)
    failed = matters(np.append(max(found[0], 0), found[1:]), errors, [_BLUR, _CORRELATION, _CORRELATION])
    at = int(failed.argmax()) if failed.any() else 1
    apart = f"steps {at + 1} frames apart" if at else "successive steps"
    statement = f"{apart} have a covariance of {found[at]:.2f} ± {errors[at]:.2f} times a step's 2DΔt"
    statement += "; the steps have memory, or the tracks were smoothed" * bool(failed.any())
    return Check("uncorrelated steps", not failed.any(), statement, float(found[at]), float(errors[at]))


def _constant(fit: MsdFit, coordinate: Coordinate, rate: float, sampling: Resampling) -> Check:
    values, errors = fit.D_by_band[0], sampling.stderr(fit.D_by_band)
    if len(values) < 2 or not errors.all():
        return Check("constant D", True, "not tested: too few cells change to compare intensities")
    weights = errors**-2.0
    misfit = weights @ (values - np.average(values, weights=weights)) ** 2
    # Errors from few cells are themselves uncertain, which lengthens the tail.
    limit = chdtri(len(values) - 1, 0.001) * (1 + 10 * len(values) / sampling.effective)
    unevenness = float(np.sqrt(fit.shares @ (values - fit.D[0]) ** 2) / (rate / 2))
    failed = bool(misfit > limit and unevenness > _UNEVENNESS)
    statement = f"it varies by {unevenness:.0%} over {len(values)} bins of intensity"
    if failed:
        statement += f"; the {coordinate.name} coordinate does not even out the noise"
    elif misfit <= limit:
        statement += ", which is within chance"
    return Check("constant D", not failed, statement, unevenness)


def _small_steps(points: Points, coordinate: Coordinate, fit: MsdFit, rate: float) -> Check:
    """Unmarked divisions and swapped cells leave the MSD straight, but inflate it."""
    within, band = np.diff(points.piece) == 0, points.band_of_point[:-1]
    steps, dt = np.diff(coordinate.forward(points.value)) * within, np.diff(points.time) * within
    usual = fit.msd[0, band, 0] * np.maximum(dt / fit.times[0, band, 0], 1)
    jumps = np.flatnonzero(steps**2 > _JUMP**2 * usual)
    padded = np.pad(steps, 1)
    lasting = steps[jumps] * (padded[jumps] + steps[jumps] + padded[jumps + 2])  # a spike cancels itself
    weights = fit.shares / np.bincount(band, dt, len(fit.shares))
    share = max(float(weights[band[jumps]] @ lasting / rate), 0.0)
    failed = bool(share > _JUMPS_SHARE and (lasting > steps[jumps] ** 2 / 2).sum() >= _FEWEST_JUMPS)
    statement = f"sudden jumps make up {min(share, 1):.0%} of D"
    statement += "; if they are divisions, mark them when reading, as with halving='value'" * failed
    return Check("small steps", not failed, statement, share)
