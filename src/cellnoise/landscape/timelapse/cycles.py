"""The likelihood of the cell cycles that tracks show, in whole or in part.

Cycle times are gamma-distributed with shape k and rate β, so a population grows at g = β(2^(1/k) − 1). A cell
first seen at an unknown age is one of a steadily growing population. Its time r to division then has

    density  g exp(gr) Q(k, (β + g)r)     and survival  2 Q(k, βr) − exp(gr) Q(k, (β + g)r),

where Q is the upper incomplete gamma function. With k = 1 all of these are exponential.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, gammainc, gammaincc, gammaln

from cellnoise.measurements.channel import Mask
from cellnoise.measurements.tracks import Tracks
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError

# A piece begins at a birth or at an unknown age. It ends in a division, with the movie, or by being lost.
WHOLE, OUTLASTS, LOST, REMAINDER, UNDIVIDED = range(5)

_STRAYS = 0.005  # the share of cycles taken as exponential, so that a tracking error cannot rule the fit
_BOUNDS = ((-5, 5), (-5, 5), (-1, math.log(2500)), (-6, 6), (-12, 5))
_FEWEST = 10


@dataclass(frozen=True)
class Cycles:
    """For each piece that is used: its kind, and its duration in units of `scale`.

    `limit` is the longest that could have been seen, if only completed cycles are listed, and otherwise 0.
    """

    piece: Integers
    kind: Integers
    duration: Floats
    limit: Floats
    scale: float
    notes: tuple[str, ...]

    @property
    def divided(self) -> Floats:
        return np.isin(self.kind, (WHOLE, REMAINDER)).astype(float)


@dataclass(frozen=True)
class CycleFit:
    """Parameters: ln g below and above, ln k, and perhaps logit(missed divisions) and ln(loss rate)."""

    parameters: Floats
    log_likelihoods: Floats  # of each piece
    scores: Floats
    covariance: Floats


def observed_cycles(tracks: Tracks) -> Cycles:
    if not tracks.divisions_from:
        raise CellNoiseError(
            "the tracks say nothing about divisions, so growth cannot be estimated from them; read them with "
            "parent=, divides=, born= or halving=, or use cell_cycle='whole' if each is one whole cycle"
        )
    born, divided, step = tracks.born, tracks.divided, tracks.time_step
    # A birth or a division lies half a frame, on average, beyond the nearest point.
    duration = tracks.end - tracks.start + step / 2 * (1.0 * born + divided)
    kind = np.select(
        [born & divided, born & _watched_to_end(tracks), born, divided],
        list(np.array([[WHOLE], [OUTLASTS], [LOST], [REMAINDER]])),
        UNDIVIDED,
    )
    used, notes = duration > 0, []
    first = duration[used & (kind == REMAINDER)]
    if len(first) > 2 * _FEWEST and np.quantile(first, 0.2) > 0.55 * np.quantile(first, 0.8):
        if (kind == WHOLE).sum() < _FEWEST:
            raise CellNoiseError(
                "cells first divide at much the same time after their tracks begin, so their ages are not "
                "those of a steady population; if each track is one whole cycle, use cell_cycle='whole'"
            )
        used &= born
        notes.append("first divisions are in step, so only cells seen from birth are used")
    if (divisions := int((used & divided).sum())) < _FEWEST:
        raise CellNoiseError(f"growth needs at least {_FEWEST} divisions, and the tracks show {divisions}")
    limit = np.zeros(tracks.pieces)
    if (kind[used] == WHOLE).all():
        limit = tracks.end.max() - tracks.start + 1.5 * step
        notes.append("only completed cycles are listed; those too long for the movie are allowed for")
    scale = float(duration[used].sum() / divisions)
    return Cycles(
        np.flatnonzero(used), kind[used], duration[used] / scale, limit[used] / scale, scale, tuple(notes)
    )


def _watched_to_end(tracks: Tracks) -> Mask:
    """Pieces that stop when the movie does, or together with many others."""
    frames = np.rint(tracks.end / tracks.time_step)
    _, place, counts = np.unique(frames, return_inverse=True, return_counts=True)
    return np.asarray((frames == frames.max()) | (counts[place] >= max(5, 0.05 * (~tracks.divided).sum())))


def first_fit(cycles: Cycles, above: Floats) -> CycleFit:
    """The better of the fits that start from irregular and from regular cycles."""
    fits = (fit_cycles(cycles, above, np.array([-0.3, -0.3, shape])) for shape in (0.5, 3.0))
    return max(fits, key=lambda fit: fit.log_likelihoods.sum())


def doubling_time(cycles: Cycles) -> float:
    """Of all cells together."""
    return math.log(2) * cycles.scale / math.exp(first_fit(cycles, np.zeros(len(cycles.kind))).parameters[0])


def fit_cycles(cycles: Cycles, above: Floats, start: Floats) -> CycleFit:
    """`above` is the share of its time that each piece spends above the threshold."""
    table = np.column_stack([cycles.kind, cycles.duration.round(5), cycles.limit.round(5), above.round(2)])
    _, first, row, counts = np.unique(
        np.ascontiguousarray(table).view("V32")[:, 0],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    rows, size = table[first].T, len(start)

    def scores(parameters: Floats) -> Floats:
        moves = 1e-5 * np.eye(size)
        return np.array([_logs(parameters + m, *rows) - _logs(parameters - m, *rows) for m in moves]) / 2e-5

    # Rates are known far better than the shape, so the search is scaled by a first estimate of the errors.
    unit = 1 / np.sqrt(scores(start) ** 2 @ counts + 1)
    bounds = (np.array(_BOUNDS[:size]) - start[:, None]) / unit[:, None]
    found = minimize(  # type: ignore[call-overload]  # the stubs lack some of these options
        lambda z: -float(counts @ _logs(start + unit * z, *rows)),
        np.zeros(size),
        method="L-BFGS-B",
        bounds=bounds,
        options={"eps": 1e-5, "gtol": 0.01, "ftol": 1e-12},
    )
    best = start + unit * found.x
    slopes = scores(best)
    curvature = np.array([(slopes - scores(best + move)) @ counts / 1e-4 for move in 1e-4 * np.eye(size)])
    free = np.flatnonzero((found.x > bounds[:, 0]) & (found.x < bounds[:, 1]) | (np.arange(size) < 2))
    covariance = np.zeros((size, size))
    covariance[np.ix_(free, free)] = np.linalg.pinv((curvature + curvature.T)[np.ix_(free, free)] / 2)
    return CycleFit(best, _logs(best, *rows)[row], slopes.T[row], covariance)


def _logs(parameters: Floats, kind: Floats, time: Floats, limit: Floats, above: Floats) -> Floats:
    low, high, shape = np.exp(parameters[:3])
    rate = low + (high - low) * above
    age, speed = np.clip(rate * time, 1e-12, 200), 1 / math.expm1(math.log(2) / shape)  # gt, and β/g
    density = np.exp(shape * np.log(speed * age) - speed * age - gammaln(shape)) / age
    survival, unborn = gammaincc(shape, speed * age), kind >= REMAINDER
    density[unborn] = np.exp(age[unborn]) * gammaincc(shape, (speed + 1) * age[unborn])
    survival[unborn] = np.maximum(2 * survival[unborn] - density[unborn], 0)
    density, survival = ((1 - _STRAYS) * part + _STRAYS * np.exp(-age) for part in (density, survival))
    likelihood = np.where((kind == WHOLE) | (kind == REMAINDER), rate * density, survival)
    if limit.any():
        likelihood /= (1 - _STRAYS) * gammainc(shape, speed * rate * limit) - _STRAYS * np.expm1(
            -rate * limit
        )
    if len(parameters) == 3:
        return np.asarray(np.log(likelihood))
    missed, loss = expit(parameters[3]), math.exp(parameters[4])
    likelihood[kind == WHOLE] *= 1 - missed
    likelihood = np.where(kind == LOST, missed * rate * density + loss * survival, likelihood)
    return np.asarray(np.log(likelihood) - loss * time * ~unborn)


def fit_missed_divisions(cycles: Cycles, above: Floats, plain: CycleFit) -> CycleFit | None:
    """A fit in which some lost cells divided unrecorded, if they vanish at the ages when cells divide."""
    lost = int((cycles.kind == LOST).sum())
    if lost < 3 or (cycles.kind == WHOLE).sum() < _FEWEST:
        return None
    loss = lost / cycles.duration[cycles.kind < REMAINDER].sum()
    fit = fit_cycles(cycles, above, np.append(plain.parameters, [-1, np.clip(math.log(loss / 2), -11, 4)]))
    gained = fit.log_likelihoods.sum() - plain.log_likelihoods.sum() - lost * (math.log(loss) - 1)
    return fit if gained > 5 else None  # chance gives this about once in a thousand times
