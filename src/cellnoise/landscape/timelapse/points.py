"""The points of tracks that can show diffusion, in blocks and bands of intensity."""

from dataclasses import dataclass

import numpy as np

from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError

FEWEST_FITTED = 4  # lags
FEWEST_CELLS, FEWEST_PAIRS = 10, 100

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
    cells, pairs = int((lengths > FEWEST_FITTED).sum()), int((lengths - FEWEST_FITTED).clip(0).sum())
    if cells < FEWEST_CELLS or pairs < FEWEST_PAIRS:
        lost = "".join(f"; {count:,} points have {reason}" for reason, count in left_out.items())
        raise CellNoiseError(
            f"too few tracks: diffusion needs {FEWEST_CELLS} cells with over {FEWEST_FITTED} "
            f"points each, and {FEWEST_PAIRS} points beyond those, but there are {cells} and {pairs}{lost}; "
            "follow more cells for longer" + ", or use coordinate='linear'" * (curved and bool(lost))
        )
    starts = blocks(piece)
    levels, sizes = block_means(values, starts)
    # Bands hold equal numbers of the pairs at the longest lag that every fit needs.
    ahead = np.append(piece[FEWEST_FITTED:] == piece[:-FEWEST_FITTED], np.zeros(FEWEST_FITTED, bool))
    counts, order = np.add.reduceat(ahead, starts, dtype=np.int64), np.argsort(levels, kind="stable")
    bands = int(np.clip(min(cells // _CELLS_IN_A_BAND, pairs // FEWEST_PAIRS), 1, _BANDS))
    band = np.empty(len(starts), np.int64)
    band[order] = np.minimum((counts[order].cumsum() - counts[order]) * bands // pairs, bands - 1)
    centres = np.array([np.median(np.repeat(levels, sizes * (band == b))) for b in range(bands)])
    return Points(tracks.time[kept], values, piece, starts, band, centres, left_out)


def _noise_of_dimmest(values: Floats, piece: Integers, level: Floats) -> float:
    dimmest = (level <= np.quantile(level, 0.05))[1:] & (piece[1:] == piece[:-1])
    return float(np.median(np.abs(np.diff(values)[dimmest]))) / 0.954 if dimmest.any() else 0.0
