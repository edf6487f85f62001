"""How long cells take to get from one place to another.

One cell:   T(a → b) = 1/D ∫_a^b dy / Pss(y) ∫^y Pss,  for a below b.
Kramers:    K = √(U″min |U″max|) / 2π · exp(−ΔU/D).
A clone:    the chance u(y, t) that some cell has arrived obeys ∂t u = F u′ + D u″ + g u (1 − u), with
            u(b) = 1, if cells divide at random times and daughters start where their mother was.
"""

import math
import threading
from itertools import pairwise
from typing import Any

import numpy as np

from cellnoise.landscape.numerics.chain import Chain
from cellnoise.landscape.numerics.terrain import Terrain, integral
from cellnoise.landscape.numerics.wells import Wells, derivatives
from cellnoise.runtime.checks import Floats

_ONE_AT_A_TIME = threading.Lock()  # in older versions of SciPy, odeint keeps its state in globals
_CLONE_BINS = 120
_UNVISITED = 25.0  # this far below the start in ln Pss, and behind it, a wall changes nothing
_RAREST = 1e100  # passage times beyond this overflow the clone's equation


def passage_time(terrain: Terrain, start: float, end: float) -> float:
    """The mean time until a cell at `start` first reaches `end`."""
    if end < start:
        return passage_time(_mirrored(terrain), -start, -end)
    y, logs = terrain.y, terrain.log_density
    panels = np.logaddexp(logs[1:], logs[:-1]) + math.log(terrain.step / 2)
    log_waits = np.append(-np.inf, np.logaddexp.accumulate(panels)) - logs
    nodes = slice(max(int(np.searchsorted(y, start)) - 1, 0), int(np.searchsorted(y, end)) + 2)
    top = log_waits[nodes].max()
    places = np.concatenate([[start], y[(y > start) & (y < end)], [end]])
    waits = np.interp(places, y[nodes], np.exp(log_waits[nodes] - top))
    with np.errstate(over="ignore"):
        return float(np.exp(top) * integral(places, waits)[-1] / terrain.D)


def exact_rates(terrain: Terrain, wells: Wells) -> Floats:
    """Rows up and down, with a column for each barrier."""
    pairs = list(pairwise(wells.minima))
    times = [[passage_time(terrain, *pair[::way]) for pair in pairs] for way in (1, -1)]
    return np.asarray(1 / np.array(times))


def kramers_rates(terrain: Terrain, wells: Wells) -> Floats:
    """Rows up and down, with a column for each barrier. They are NaN where a well has gone."""
    floor, _, floor_curvature = derivatives(terrain, wells.minima)
    top, _, top_curvature = derivatives(terrain, wells.barriers)
    depths = np.array([floor[:-1], floor[1:]]) - top
    product = -np.array([floor_curvature[:-1], floor_curvature[1:]]) * top_curvature
    product = np.where((product > 0) & (depths > 1e-9).all(axis=0), product, np.nan)
    return np.asarray(terrain.D * np.sqrt(product) / (2 * math.pi) * np.exp(-depths.clip(0)))


def clone_time(terrain: Terrain, start: float, end: float) -> float:
    """The mean time until the first descendant of a cell at `start` reaches `end`."""
    from scipy.integrate import odeint

    if end < start:
        return clone_time(_mirrored(terrain), -start, -end)
    alone = passage_time(terrain, start, end)
    visited = terrain.log_density > np.interp(start, terrain.y, terrain.log_density) - _UNVISITED
    wall = min(terrain.y[visited][0], start - terrain.step)
    half = (end - wall) / (2 * _CLONE_BINS - 1)  # the last bin is centred on the end
    chain = Chain(terrain, np.linspace(wall, end + half, _CLONE_BINS + 1))
    up, down, growth = chain.up, np.append(0, chain.down[:-1]), chain.growth[:-1]
    if growth.min() < 0 or alone > _RAREST:
        return math.nan
    bands, padded = (
        np.array([np.append(0, up[:-1]), -up - down, np.append(down[1:], 0)]),
        np.ones(len(up) + 2),
    )
    net = growth - up - down

    def change(u: Floats, _: float) -> Floats:
        padded[1:-1] = u
        return np.asarray(up * padded[2:] + down * padded[:-2] + u * (net - growth * u))

    def jacobian(u: Floats, _: float) -> Floats:
        bands[1] = net - 2 * growth * u
        return bands

    fastest = max(growth.max(), 1 / alone)
    times = np.append(0, np.geomspace(0.01 / fastest, 30 * alone, 400))
    # Rare early arrivals multiply, so they have to be resolved however few they are.
    least = 1e-7 / (fastest * alone)
    settings: Any = {"ml": 1, "mu": 1, "rtol": 1e-4, "atol": least, "mxstep": 10**5}
    with _ONE_AT_A_TIME:
        u = odeint(change, np.zeros(len(up)), times, Dfun=jacobian, **settings)
    share, at = math.modf(float(np.interp(start, chain.centres[:-1], np.arange(len(up)))))
    waiting = 1 - (1 - share) * u[:, int(at)] - share * u[:, min(int(at) + 1, len(up) - 1)]
    return float(integral(times, waiting * (np.minimum.accumulate(waiting) > 1e-4))[-1])


def _mirrored(terrain: Terrain) -> Terrain:
    return Terrain(-terrain.y[::-1], terrain.log_density[::-1], terrain.growth[::-1], terrain.D)
