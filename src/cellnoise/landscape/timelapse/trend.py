"""The rise of intensity over the cell cycle, pooled over cells.

Removing each track's own trend would remove much diffusion too. The pooled trend is a polynomial in the
phase, fitted to steps of log intensity, so that it does not matter which cells are seen at which phase.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.polynomial import legendre

from cellnoise.landscape.timelapse.cycles import doubling_time, observed_cycles
from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime import checks
from cellnoise.runtime.checks import Floats
from cellnoise.runtime.errors import CellNoiseError

METHODS = ("auto", "phase", "whole", "size", "none")
_DEGREE = 6
_FEWEST_DIVISIONS = 10
_CURVE = np.linspace(0, 1, 51)


@dataclass(frozen=True, eq=False)
class CellCycle:
    """`factor` divides each point's value, and is NaN where a size is missing. Its geometric mean is 1.

    `curve` is the trend at evenly spaced phases from birth to division, if one was fitted.
    """

    method: str
    factor: Floats
    curve: Floats

    def __str__(self) -> str:
        if len(self.curve):
            return f"pooled trend removed (×{self.curve[-1] / self.curve[0]:.3g} from birth to division)"
        return "divided by size" if self.method == "size" else "no trend removed"


def as_tracks(tracks: Any, method: str = "auto") -> Tracks:
    """The tracks, marked as running from birth to division if the method declares that."""
    if not isinstance(tracks, Tracks):
        raise CellNoiseError(f"expected tracks from read_tracks, got {type(tracks).__name__}")
    if checks.choice("cell_cycle", method, METHODS) != "whole":
        return tracks
    every = np.ones(tracks.pieces, bool)
    return replace(tracks, born=every, divided=every, divisions_from=("whole cycles, as declared",))


def cell_cycle_trend(tracks: Tracks, method: str = "auto", size: Any = None) -> CellCycle:
    """The trend by a method of `estimate_diffusion`, for tracks from `as_tracks`."""
    if size is not None and method not in ("auto", "size"):
        raise CellNoiseError(f"sizes are not used with cell_cycle={method!r}; leave one of the two out")
    if size is not None or method == "size":
        return _by_size(tracks, tracks.size if size is None else size)
    events = max(int(tracks.born.sum()), int(tracks.divided.sum()))
    if method != "none" and events >= _FEWEST_DIVISIONS:
        return _by_phase(tracks)
    if method in ("phase", "whole"):
        raise CellNoiseError(
            f"a pooled trend needs at least {_FEWEST_DIVISIONS} divisions, and the tracks show {events}; "
            "mark them when reading, or use cell_cycle='whole' if every track is one whole cycle"
        )
    if method == "auto" and _follows_size(tracks):
        return _by_size(tracks, tracks.size)
    return CellCycle("none", np.ones(len(tracks.value)), np.empty(0))


def _by_size(tracks: Tracks, size: Any) -> CellCycle:
    if size is None:
        raise CellNoiseError("the tracks have no sizes; name their column when reading, with size=")
    try:
        sizes = np.asarray(size, dtype=np.float64)
    except (TypeError, ValueError):
        raise CellNoiseError("size must be numbers; to use a column, name it in read_tracks") from None
    if sizes.shape != tracks.value.shape:
        raise CellNoiseError(f"expected a size for each of {len(tracks.value):,} points, got {sizes.shape}")
    known = np.isfinite(sizes) & (sizes > 0)
    if not known.any():
        raise CellNoiseError("no size is above 0; name another column, or use cell_cycle='none'")
    return CellCycle(
        "size", np.where(known, sizes, np.nan) / np.exp(np.log(sizes[known]).mean()), np.empty(0)
    )


def _follows_size(tracks: Tracks) -> bool:
    """Whether dividing by size steadies the tracks, as it does a total but not a concentration."""
    if tracks.size is None:
        return False
    ends = np.stack([tracks.offsets[:-1], tracks.offsets[1:] - 1])
    ends = ends[:, ((tracks.value[ends] > 0) & (tracks.size[ends] > 0)).all(axis=0)]
    rise, swelling = (np.diff(np.log(column[ends]), axis=0) for column in (tracks.value, tracks.size))
    return bool(np.abs(rise - swelling).sum() < 0.9 * np.abs(rise).sum())


def _by_phase(tracks: Tracks) -> CellCycle:
    piece, phase = tracks.piece, _phases(tracks)
    placed = (tracks.born | tracks.divided)[piece]
    usable = placed & (tracks.value > 0)
    first = np.flatnonzero(usable[1:] & usable[:-1] & (piece[1:] == piece[:-1]))
    if len(first) < 10 * _DEGREE:
        raise CellNoiseError(
            "too few positive values lie next to a division to fit the cell cycle's trend; "
            "track more cells, or use cell_cycle='none'"
        )
    steps = np.log(tracks.value[first + 1] / tracks.value[first])
    basis = legendre.legvander(2 * phase - 1, _DEGREE).T[1:]
    design = np.diff(basis)[:, first]
    weighted = design * _precision(tracks, piece[first], steps)
    coefficients = np.linalg.lstsq(weighted @ design.T, weighted @ steps, rcond=1e-8)[0]
    curve = legendre.legval(2 * _CURVE - 1, [0, *coefficients])
    # A cell that is never seen to divide could be at any phase, so it gets the mean slope.
    logs = np.where(placed, coefficients @ basis, (phase - 0.5) * (curve[-1] - curve[0]))
    return CellCycle("phase", np.exp(logs - logs.mean()), np.exp(curve - logs.mean()))


def _precision(tracks: Tracks, piece: Any, steps: Floats) -> Floats:
    """Weights for steps, by tenths of the cells' brightness: dim cells are noisier."""
    brightness = np.bincount(tracks.piece, tracks.value) / tracks.lengths
    tenth = (brightness.argsort().argsort() * 10 // tracks.pieces)[piece]
    variance = np.bincount(tenth, steps**2) / np.maximum(np.bincount(tenth), 1)
    return np.asarray(1 / (variance + 0.01 * np.median(variance) + 1e-30)[tenth])


def _phases(tracks: Tracks) -> Floats:
    """From 0 at birth to 1 at division. A cycle that is seen in part is taken to be of typical length."""
    seen = tracks.end - tracks.start + tracks.time_step
    whole = tracks.born & tracks.divided
    typical = 0.0 if whole.all() else _typical_cycle(tracks, seen)
    length = np.where(whole, seen, np.maximum(seen, typical))
    unseen = (length - seen) * np.select([tracks.born, tracks.divided], [0, 1], 0.5)
    birth = tracks.start - tracks.time_step / 2 - unseen
    return np.asarray((tracks.time - birth[tracks.piece]) / length[tracks.piece])


def _typical_cycle(tracks: Tracks, seen: Floats) -> float:
    """Cycles seen whole in a short movie are the short ones, so censored ones must count too."""
    try:
        return doubling_time(observed_cycles(tracks))
    except CellNoiseError:  # few or synchronous divisions, when the longest pieces are the best guide
        return float(np.quantile(seen[tracks.born | tracks.divided], 0.9))
