"""Mean squared displacements, and the fit that gives D.

    MSD(τ) = 2σ² + 2D (1 − exp(−κτ)) / κ

σ is the noise of measurement, and κ the pull of the landscape, which bends the curve. Each band of intensity
is fitted by generalised least squares, with the covariance of a random walk seen through that band's noise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from cellnoise.landscape.coordinates import Coordinate
from cellnoise.landscape.diffusion_resampling import Resampling
from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
_MOST_FITTED, _FEWEST_FITTED = 8, 4  # of those lags
_FEWEST_CELLS, _FEWEST_PAIRS = 10, 100
_BLOCK = 24  # points that share one intensity, since a long track can cross the whole landscape
_BANDS, _CELLS_IN_A_BAND = 5, 8
_CLEAR_OF_NOISE = 5  # standard deviations


@dataclass(frozen=True)
class Points:
    """The usable points of detrended tracks, in blocks. Each block is in a band of intensity."""

    time: Floats
    value: Floats
    piece: Integers
    starts: Integers
    band: Integers
    levels: Floats  # of the bands
    left_out: dict[str, int]

    @property
    def band_of_point(self) -> Integers:
        return np.repeat(self.band, np.diff(self.starts, append=len(self.time)))


@dataclass(frozen=True)
class Fit:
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


def blocks(piece: Integers) -> Integers:
    """Where each block starts. A piece is cut into equal parts."""
    lengths = np.bincount(piece)
    within = np.arange(len(piece)) - (lengths.cumsum() - lengths)[piece]
    part = within * np.ceil(lengths / _BLOCK).astype(int)[piece] // lengths[piece]
    return np.flatnonzero((within == 0) | (np.diff(part, prepend=0) != 0))


def block_means(values: Floats, starts: Integers) -> tuple[Floats, Integers]:
    """The mean and the number of points of each block."""
    sizes = np.diff(starts, append=len(values))
    return np.add.reduceat(values, starts) / sizes, sizes


def usable_points(tracks: Tracks, detrended: Floats, curved: bool) -> Points:
    """A curved coordinate loses stretches that are within the noise of zero, and lone values at or below it.

    Leaving out only the values below zero would keep the upward half of the noise.
    """
    kept = np.flatnonzero(np.isfinite(detrended))
    left_out = {"no size": len(detrended) - len(kept)}
    if curved:
        values = detrended[kept]
        levels, sizes = block_means(values, blocks(tracks.piece[kept]))
        level = np.repeat(levels, sizes)
        dim = level < _CLEAR_OF_NOISE * _noise_of_dimmest(values, tracks.piece[kept], level)
        left_out["a value at or below 0"] = int((values <= 0).sum())
        left_out["an intensity within the noise of 0"] = int((dim & (values > 0)).sum())
        kept = kept[~dim & (values > 0)]
    left_out = {reason: count for reason, count in left_out.items() if count}
    piece, values = tracks.piece[kept], detrended[kept]
    lengths = np.bincount(piece)
    cells, pairs = int((lengths > _FEWEST_FITTED).sum()), int((lengths - _FEWEST_FITTED).clip(0).sum())
    if cells < _FEWEST_CELLS or pairs < _FEWEST_PAIRS:
        lost = "".join(f"; {count:,} points have {reason}" for reason, count in left_out.items())
        raise CellNoiseError(
            f"too few tracks: diffusion needs {_FEWEST_CELLS} cells with over {_FEWEST_FITTED} "
            f"points each, and {_FEWEST_PAIRS} points beyond those, but there are {cells} and {pairs}{lost}; "
            "follow more cells for longer" + ", or use coordinate='linear'" * (curved and bool(lost))
        )
    starts = blocks(piece)
    levels, sizes = block_means(values, starts)
    # Bands hold equal numbers of the pairs at the longest lag that every fit needs.
    ahead = np.append(piece[_FEWEST_FITTED:] == piece[:-_FEWEST_FITTED], np.zeros(_FEWEST_FITTED, bool))
    counts, order = np.add.reduceat(ahead, starts, dtype=np.int64), np.argsort(levels, kind="stable")
    bands = int(np.clip(min(cells // _CELLS_IN_A_BAND, pairs // _FEWEST_PAIRS), 1, _BANDS))
    band = np.empty(len(starts), np.int64)
    band[order] = np.minimum((counts[order].cumsum() - counts[order]) * bands // pairs, bands - 1)
    centres = np.array([np.median(np.repeat(levels, sizes * (band == b))) for b in range(bands)])
    return Points(tracks.time[kept], values, piece, starts, band, centres, left_out)


def _noise_of_dimmest(values: Floats, piece: Integers, level: Floats) -> float:
    dimmest = (level <= np.quantile(level, 0.05))[1:] & (piece[1:] == piece[:-1])
    return float(np.median(np.abs(np.diff(values)[dimmest]))) / 0.954 if dimmest.any() else 0.0


def fit_msd(points: Points, coordinate: Coordinate, sampling: Resampling) -> Fit:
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
        fit = Fit(lags, fitted, times, msd, solution[..., 1] / (2 * step), solution[..., 0] / 2, shares, pull)
        _, rise, bend = shares @ solution[0]
        ratios = (solution[0, :, 0] / 2).clip(0) / max(rise, 1e-3 * msd[0, :, 0].min(), 1e-300)
        ratios = ratios.clip(max=1e6)
        pull = float(np.clip(pull + (bend / rise if rise > 0 else 0) / step, 0, 0.5 / step))
        fitted = min(fitted, max(_FEWEST_FITTED, int((pull * step * lags <= 2).sum())))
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
        if len(found) >= _FEWEST_FITTED and (sums[0, 0].min() < _FEWEST_PAIRS or cells < _FEWEST_CELLS):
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
