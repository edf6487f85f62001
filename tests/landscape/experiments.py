"""Simulated experiments of the paper's size, with the truth behind them. Times are in days.

The landscape is the paper's. In the square-root coordinate it is stretched tenfold, which leaves its rates as
they are. Nothing here uses cellnoise, except to read the table of tracks.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.linalg import eigh_tridiagonal

import cellnoise as cn

WEIGHTS, MEANS, SIGMAS = np.array([17, 4]) / 21, np.array([1.2, 2.5]), np.array([0.2, 0.58])
D, BARRIER, UP, DOWN = 0.02, 1.84919, 0.002640, 0.014289
GROWTH = (0.9 * np.log(2), np.log(2))
STEP = 15 / 1440
_GRID = np.linspace(0.02, 5.5, 2741)
_SUBSTEPS = 2


@dataclass(frozen=True)
class Experiment:
    """`flow`, `D` and `threshold` are on the cytometer's scale, which reads `gain` times the microscope's."""

    tracks: cn.Tracks
    table: pd.DataFrame
    flow: np.ndarray
    power: float
    gain: float
    D: float
    threshold: float
    rates: tuple[float, float]  # of growth, below and above the threshold
    up: float = UP
    down: float = DOWN

    @property
    def microscope_D(self):
        return self.D / self.gain ** (2 * self.power)

    def growth(self, intensity):
        return np.where(np.asarray(intensity) < self.threshold, *self.rates)

    def force(self, y):
        stretch = _stretch(self.power)
        return stretch * _force(np.asarray(y) / stretch)


def experiment(
    seed,
    power=0.0,
    *,
    cells=344,
    frames=88,
    events=100_000,
    noise=0.02,
    background=0.0,
    gain=0.04,
    growth=GROWTH,
    cycle_cv=0.15,
    trend=True,
    whole_cycles=False,
):
    """Cells drawn from the growing steady state, each followed through its divisions into one daughter.

    noise: the SD of measurement in the coordinate, as the paper's log10 units. background: that of an added
    noise, in the cytometer's units. whole_cycles: each track runs from a birth to the next division instead.
    """
    rng = np.random.default_rng(seed)
    u = _steady_sample(rng, cells, growth)
    shape = cycle_cv**-2
    scale = 2 ** (1 / shape) - 1  # a cycle ends when ∫g dt reaches a gamma variate; then 2<exp(−gT)> = 1
    length, done = rng.gamma(shape, scale, cells), np.zeros(cells)
    if not whole_cycles:
        length, done = _ages(rng, cells, shape, scale)
    frames = int(3 / min(growth) / STEP) if whole_cycles else frames
    places, phases, divides = np.empty((3, frames, cells))
    for frame in range(frames):
        places[frame], phases[frame] = u, done / length
        done = done + np.where(u < BARRIER, *growth) * STEP
        divides[frame] = ends = done >= length
        done[ends] -= length[ends]
        length[ends] = rng.gamma(shape, scale, ends.sum())
        for _ in range(_SUBSTEPS):
            dt = STEP / _SUBSTEPS
            u = np.abs(u + _force(u) * dt + rng.normal(0, np.sqrt(2 * D * dt), cells))
    divides[-1] = 0
    values = _intensity(places + rng.normal(0, noise, places.shape), power)
    if trend:
        values *= 2 ** (phases + 0.06 * np.sin(2 * np.pi * phases) - 0.5)
    values = (values + rng.normal(0, background, values.shape)) / gain
    frame, cell = np.indices(values.shape)
    columns = {"cell": cell, "frame": frame, "gfp": values, "divides": divides.astype(int)}
    seen = divides.cumsum(axis=0) - divides == 0 if whole_cycles else np.ones(values.shape, bool)
    table = pd.DataFrame({name: column.T[seen.T] for name, column in columns.items()})
    if whole_cycles:
        table["born"] = (table["frame"] == 0).astype(int)
    flow = _intensity(_steady_sample(rng, events, growth), power)
    threshold = float(_intensity(BARRIER, power))
    return Experiment(read(table), table, flow, power, gain, D * _stretch(power) ** 2, threshold, growth)


def read(table, **settings):
    """Tracks from an experiment's table, or from one made out of it."""
    flags = {name: name for name in ("divides", "born") if name in table}
    return cn.read_tracks(table, value="gfp", time_step="15 min", time_unit="day", **flags | settings)


def _stretch(power):
    return 10.0 if power else 1.0


def _intensity(u, power):
    return np.abs(_stretch(power) * u) ** (1 / power) if power else 10.0**u


def _components(u):
    z = (np.asarray(u)[..., None] - MEANS) / SIGMAS
    return WEIGHTS / SIGMAS * np.exp(-(z**2) / 2), z


def _force(u):
    parts, z = _components(u)
    return -D * (parts * z / SIGMAS).sum(axis=-1) / parts.sum(axis=-1)


@cache
def _steady_cdf(growth):
    """The leading eigenvector of the Fokker-Planck operator with growth, in its symmetric form."""
    root = np.sqrt(_components(_GRID)[0].sum(axis=-1))
    hop = D / (_GRID[1] - _GRID[0]) ** 2
    leaving = hop * (np.append(root[1:] / root[:-1], 0) + np.append(0, root[:-1] / root[1:]))
    diagonal, last = np.where(_GRID < BARRIER, *growth) - leaving, len(_GRID) - 1
    _, vector = eigh_tridiagonal(diagonal, np.full(last, hop), select="i", select_range=(last, last))
    density = np.abs(vector[:, 0]) * root
    return (density.cumsum() - density / 2) / density.sum()


def _steady_sample(rng, count, growth):
    return np.interp(rng.random(count), _steady_cdf(tuple(growth)), _GRID)


def _ages(rng, count, shape, scale):
    """Cycles in progress in a growing population, where cells born a time a ago are exp(−ga) as many."""
    length, age = rng.gamma(shape, scale, 8 * count + 100), rng.exponential(size=8 * count + 100)
    alive = np.flatnonzero(age < length)[:count]
    return length[alive], age[alive]
