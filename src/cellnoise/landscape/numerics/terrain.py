"""A landscape as numbers on an even grid, and the removal of growth from a steady state.

A population obeys ∂t n = −∂y(F n) + D ∂y² n + g n. If its steady state is q, with mean growth ḡ, cells
cross y at the net rate J = ∫^y (g − ḡ) q. Since J = F q − D q′, one cell's own steady state is

    ln Pss = ln q + ∫ J / (D q),    with U = −D ln Pss and F = −U′.
"""

import math
from typing import NamedTuple

import numpy as np

from cellnoise.estimation.mixtures import Mixture
from cellnoise.runtime.checks import Floats

THINNING = 8  # a replicate's grid takes one node in this many

_REACH = 7.0  # standard deviations
_NODES_PER_SIGMA, _FEWEST_NODES, _MOST_NODES = 14, 400, 2000
_STEEPEST = 200.0  # in ln Pss, from one node to the next


class Terrain(NamedTuple):
    """`log_density` is ln Pss up to a constant, and `growth` the mean rate around each node."""

    y: Floats
    log_density: Floats
    growth: Floats
    D: float

    @property
    def step(self) -> float:
        return float(self.y[1] - self.y[0])


def grid_for(mixture: Mixture, low: float = -math.inf, high: float = math.inf) -> Floats:
    """Nodes that cover the mixture, or its part between two limits."""
    low = max(low, (mixture.means - _REACH * mixture.sigmas).min())
    high = min(high, (mixture.means + _REACH * mixture.sigmas).max())
    steps = np.clip(_NODES_PER_SIGMA * (high - low) / mixture.sigmas.min(), _FEWEST_NODES, _MOST_NODES)
    return np.linspace(low, high, THINNING * int(steps) + 1)


def log_pdf(mixture: Mixture, y: Floats) -> Floats:
    """It keeps its digits where the density itself would round to zero."""
    weights, means, sigmas = (part[:, None] for part in mixture[:3])
    logs = np.log(weights / (sigmas * math.sqrt(2 * math.pi))) - ((y - means) / sigmas) ** 2 / 2
    top = logs.max(axis=0)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))


def without_growth(y: Floats, log_observed: Floats, growth: Floats, diffusion: float) -> Terrain:
    """The terrain whose growing population has the observed steady state."""
    if np.ptp(growth) == 0:
        return Terrain(y, log_observed, growth, diffusion)
    step, q = y[1] - y[0], np.exp(np.maximum(log_observed - log_observed.max(), -600))
    surplus = (growth - growth @ q / q.sum()) * q * step
    # Each tail is summed from its own end, or rounding would swamp the little that crosses there.
    left, right = surplus.cumsum()[:-1], -surplus[::-1].cumsum()[::-1][1:]
    flux = np.where(q.cumsum()[:-1] < q.sum() / 2, left, right)
    rises = flux * step / (diffusion * np.sqrt(q[1:]) * np.sqrt(q[:-1]))
    return Terrain(
        y, log_observed + np.append(0, rises.clip(-_STEEPEST, _STEEPEST).cumsum()), growth, diffusion
    )


def integral(y: Floats, values: Floats) -> Floats:
    """From the first node to each one, by trapezoids."""
    return np.append(0, (np.diff(y) * (values[1:] + values[:-1]) / 2).cumsum())


def normalised(y: Floats, logs: Floats) -> Floats:
    """The logarithm of a density that integrates to 1."""
    logs = logs - logs.max()
    return np.asarray(logs - math.log(integral(y, np.exp(logs))[-1]))


def averaged(y: Floats, values: Floats, edges: Floats) -> Floats:
    """The mean between successive edges of values that each hold for half a step around their node."""
    half = (y[1] - y[0]) / 2
    if np.ptp(values) == 0:
        return np.full(len(edges) - 1, values[0])
    totals = np.append(0, values.cumsum() * 2 * half)
    edges = edges.clip(y[0] - half, y[-1] + half)
    return np.asarray(np.diff(np.interp(edges, borders(y), totals)) / np.diff(edges))


def borders(y: Floats) -> Floats:
    """The edges half a step either side of each node."""
    half = (y[1] - y[0]) / 2
    return np.append(y - half, y[-1] + half)
