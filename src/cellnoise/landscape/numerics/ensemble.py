"""Relaxation as an ensemble of Langevin cells, dy = F dt + √(2D) dW, that proliferate.

A cell's weight is the size of its clone. When weights grow uneven the dish is passaged: as many cells as
at first are drawn in proportion to them. Errors are found by founder, since relatives are not independent.
"""

import math

import numpy as np

from cellnoise.landscape.numerics.terrain import Terrain
from cellnoise.runtime import progress
from cellnoise.runtime.checks import Floats, Integers
from cellnoise.runtime.errors import CellNoiseError

_MOST_MOVES = 1e10
_STEP = 0.1  # of the shortest time scale
_VISITED = 12.0  # in ln Pss, below the highest start or the peak


def langevin_dish(
    terrain: Terrain,
    edges: Floats,
    times: Floats,
    threshold: float,
    cells: int,
    start: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The bins' shares at each time, and the standard error of the share below the threshold."""
    first, last, spacing = terrain.y[0], terrain.y[-1], terrain.step
    force = terrain.D * np.gradient(terrain.log_density, spacing)

    def node(y: Floats) -> Integers:
        return np.asarray((y - first) / spacing + 0.5, np.int64).clip(0, len(force) - 1)

    y = np.interp(rng.random(cells), np.append(0, start.cumsum()), edges)
    visited = terrain.log_density > np.interp(np.median(y), terrain.y, terrain.log_density) - _VISITED
    stiffness = np.abs(np.gradient(force, spacing))[visited].max()
    longest = _STEP / max(stiffness, np.ptp(terrain.growth))
    if cells * times[-1] / longest > _MOST_MOVES:
        raise CellNoiseError(
            f"the ensemble would take {times[-1] / longest:.2g} steps of {cells:,} cells; use fewer cells, "
            "earlier times or method='fokker-planck'"
        )
    weights, founders, gain = np.ones(cells), np.arange(cells), terrain.growth - terrain.growth.max()
    shares, errors = [], []
    for now, time in zip([0, *times], times, strict=False):
        steps = math.ceil((time - now) / longest)
        step = (time - now) / max(steps, 1)
        half_growth, at = np.exp(gain * step / 2), node(y)
        for done in range(steps):
            kicked, push = y + math.sqrt(2 * terrain.D * step) * rng.standard_normal(cells), force[at] * step
            y = kicked + (push + force[node(kicked + push)] * step) / 2  # Heun's step
            y = np.minimum(np.maximum(y, 2 * first - y), 2 * last - y)
            before, at = at, node(y)
            weights *= half_growth[before] * half_growth[at]
            weights /= weights.mean()
            if (weights * weights).mean() > 2:
                kept = np.searchsorted(weights.cumsum(), np.arange(cells) + rng.random()).clip(max=cells - 1)
                y, at, founders, weights = y[kept], at[kept], founders[kept], np.ones(cells)
            progress.report("simulating", (now + step * done) / times[-1])
        shares.append(np.histogram(y.clip(edges[0], edges[-1]), edges, weights=weights)[0] / cells)
        below = y < threshold
        surplus = np.bincount(founders, weights * (below - np.average(below, weights=weights)))
        errors.append(math.sqrt((surplus**2).sum()) / cells)
    return np.array(shares), np.array(errors)
