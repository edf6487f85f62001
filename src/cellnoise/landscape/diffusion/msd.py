"""Mean squared displacements, and the fit that gives D.

    MSD(τ) = 2σ² + 2D (1 − exp(−κτ)) / κ

σ is the noise of measurement, and κ the pull of the landscape, which bends the curve. Each band of intensity
is fitted by generalised least squares, with the covariance of a random walk seen through that band's noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.timelapse.points import FEWEST_CELLS, FEWEST_FITTED, FEWEST_PAIRS, Points
from cellnoise.landscape.timelapse.resampling import Resampling
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_MOST_FITTED = 8  # of those lags


@dataclass(frozen=True)
class MsdFit:
    """Arrays run over resamples (the data come first), then bands, then lags."""

    lags: Integers
    fitted: int
    times: Floats
    msd: Floats
    D_by_band: Floats
    variance_by_band: Floats  # of measurement
    shares: Floats  # of the bands in D
    pull: float

    def pooled(self, values: Floats) -> Floats:
        return np.asarray(np.tensordot(values, self.shares, (1, 0)))

    @property
    def D(self) -> Floats:
        return self.pooled(self.D_by_band)


def fit_msd(points: Points, coordinate: Coordinate, sampling: Resampling) -> MsdFit:
    lags, (pairs, times, squared_times, msd) = _moments(points, coordinate.forward(points.value), sampling)
    spread = squared_times - times**2
    step = float(times[0, :, 0].mean())
    fitted, pull = min(len(lags), _MOST_FITTED), 0.0
    ratios = np.ones(len(points.levels))  # of the noise's variance to that of one step of the walk
    for _ in range(5):
        design = _design(times[..., :fitted] / step, spread[..., :fitted] / step**2, pull * step)
        precision = np.linalg.inv([_covariance(lags[:fitted], ratio) for ratio in ratios])
        weighted = design[0].swapaxes(1, 2) @ precision
        inverse = np.linalg.inv(weighted @ design[0])
        # Each resample has its own mean times; one step of refinement allows for that.
        solver, observed = inverse @ weighted, msd[..., :fitted, None]
        solution = solver @ observed
        solution = (solution + solver @ (observed - design @ solution))[..., 0]
        shares = pairs[0, :, 0] / inverse[:, 1, 1]
        shares /= shares.sum()
        fit = MsdFit(
            lags, fitted, times, msd, solution[..., 1] / (2 * step), solution[..., 0] / 2, shares, pull
        )
        _, rise, bend = shares @ solution[0]
        ratios = (solution[0, :, 0] / 2).clip(0) / max(rise, 1e-3 * msd[0, :, 0].min(), 1e-300)
        ratios = ratios.clip(max=1e6)
        pull = float(np.clip(pull + (bend / rise if rise > 0 else 0) / step, 0, 0.5 / step))
        fitted = min(fitted, max(FEWEST_FITTED, int((pull * step * lags <= 2).sum())))
    return fit


def _moments(points: Points, y: Floats, sampling: Resampling) -> tuple[Integers, Floats]:
    """Pairs of points a number of frames apart: how many, and their mean τ, τ² and Δy²."""
    time, piece, bands = points.time, points.piece, len(points.levels)
    longest_step = 3 * np.quantile(np.diff(time)[piece[1:] == piece[:-1]], 0.75)
    found: list[Floats] = []
    terms = np.zeros((4, len(y)))
    for lag in (lag for lag in LAGS if lag < len(y)):
        terms[:, -lag:] = 0
        paired, tau, squared_tau, square = terms[:, :-lag]
        np.subtract(time[lag:], time[:-lag], out=tau)
        paired[:] = (piece[lag:] == piece[:-lag]) & (tau <= lag * longest_step)
        tau *= paired
        np.square(tau, out=squared_tau)
        np.square((y[lag:] - y[:-lag]) * paired, out=square)
        by_block = np.add.reduceat(terms, points.starts, axis=1)
        sums = np.array([sampling.totals(piece[points.starts], row, points.band, bands) for row in by_block])
        cells = np.unique(piece[points.starts][by_block[0] > 0]).size
        if len(found) >= FEWEST_FITTED and (sums[0, 0].min() < FEWEST_PAIRS or cells < FEWEST_CELLS):
            break
        if not sums[0, 0].all():
            raise CellNoiseError("the tracks are too broken by gaps to estimate diffusion; image more evenly")
        sums = np.where(sums[0] > 0, sums, sums[:, :1])  # a resample can miss a band
        sums[1:] /= sums[0]
        found.append(sums)
    return np.array(LAGS[: len(found)]), np.stack(found, axis=-1)


def _design(times: Floats, spread: Floats, pull: float) -> Floats:
    """Columns for 2σ², for 2D, and for 2D times a change in κ. `spread` is the variance of uneven times."""

    def rise(rate: float) -> Floats:
        return np.asarray(times * exprel(-rate * times) - rate * np.exp(-rate * times) * spread / 2)

    return np.stack(
        [np.ones_like(times), rise(pull), (rise(pull + 1e-5) - rise(pull - 1e-5)) / 2e-5], axis=-1
    )


def _covariance(lags: Integers, ratio: float) -> Floats:
    """Of the MSDs of a long walk with unit steps, up to a factor: Σ over shifts of Cov(Δy, Δy′)²."""
    one, two = lags[:, None, None], lags[None, :, None]
    shift = np.arange(-lags[-1], lags[-1] + 1)
    overlap = (np.minimum(one, shift + two) - np.maximum(0, shift)).clip(0)
    shared = 1.0 * (shift == 0) + (shift + two == one) - (shift == one) - (shift + two == 0)
    return np.asarray(((overlap + ratio * shared) ** 2).sum(axis=-1))
