"""Landscapes."""

import math
from functools import partial
from itertools import product

import numpy as np

import cellnoise as cn
from benchmarks.report import Row, at_least, at_most
from benchmarks.timing import best_of

WEIGHTS, MEANS, SIGMAS, D = (17, 4), (1.2, 2.5), (0.2, 0.58), 0.02
DAYS = (0, 7, 14, 28, 56)
ACCURACY = 0.01  # in every fraction
# Cells in a dish and the step in days, from the cheapest up.
SETTINGS = sorted(product((2500, 5000, 10_000, 20_000, 40_000), (0.5, 0.25, 0.1)), key=lambda s: s[0] / s[1])


def numpy_dishes(land, gates, cells, step):
    """Euler's steps for weighted cells, with the force and growth looked up in tables."""
    rng, recipe = np.random.default_rng(1), land.estimate
    grid, spacing = recipe.y, recipe.y[1] - recipe.y[0]
    push, growth = step * land.force(grid), step * recipe.growth
    ends = np.interp(
        [[math.log10(low or 1e-9), math.log10(high or 1e9)] for low, high in gates], grid, recipe.below
    )
    y = np.interp(rng.uniform(ends[:, :1], ends[:, 1:], (len(gates), cells)), recipe.below, grid)
    log_weights, fractions = np.zeros_like(y), []
    for steps in np.rint(np.diff(DAYS, prepend=0) / step).astype(int):
        for _ in range(steps):
            at = ((y - grid[0]) / spacing + 0.5).astype(int)
            log_weights += growth.take(at, mode="clip")
            y += push.take(at, mode="clip") + math.sqrt(2 * D * step) * rng.standard_normal(y.shape)
        fractions.append(np.average(y < land.barriers[0], axis=1, weights=np.exp(log_weights)))
    return np.transpose(fractions)


def whole_analysis(made):
    land = cn.Landscape.from_data(made.intensities, made.tracks, rng=1)
    return cn.analyse_landscape(land)


def run():
    made = cn.landscape_demo(events=10**6, cells=10**4, frames=88, rng=1)
    land, gates = made.truth, list(made.gates.values())
    ours, sort = best_of(lambda: land.relax(gates, DAYS), 10)
    ensembles = (partial(numpy_dishes, land, gates, *setting) for setting in SETTINGS)
    cheapest = next(each for each in ensembles if np.abs(each() - sort.fraction).max() <= ACCURACY)
    theirs = best_of(cheapest)[0]
    yield Row("four dishes for 56 days", ours, "s", {"Langevin cells in NumPy": theirs}, at_least(50))
    seconds = best_of(lambda: whole_analysis(made), 2)[0]
    yield Row("whole analysis, 10⁶ events and 10⁴ tracks", seconds, "s", target=at_most(10, "s"))
