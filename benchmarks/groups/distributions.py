"""Working with a table of a million states."""

from functools import partial

import numpy as np
from scipy import ndimage

import cellnoise as cn
from benchmarks.report import Row
from benchmarks.timing import best_of


def run():
    states = np.indices((1000, 1000)).reshape(2, -1).T
    weights = sum(np.exp(-((states - centre) ** 2).sum(axis=1) / 2e4) for centre in ([200, 700], [700, 200]))
    dist = cn.Distribution(["U", "V"], states, weights, method="formula")
    for sigma in (2, 50):
        bare = partial(ndimage.gaussian_filter, weights.reshape(1000, 1000), sigma, truncate=8.5)
        others = {"SciPy's filter on a bare grid": best_of(bare)[0]}
        yield Row(f"convolve, σ = {sigma}", best_of(partial(dist.convolve, sigma))[0], "s", others)
    for work, task in {
        "convolve, a full covariance": partial(dist.convolve, covariance=[[25, 10], [10, 16]]),
        "convolve, σ a formula of both species": partial(dist.convolve, "1 + (U + V)/1000"),
        "find the modes": lambda: dist.replace().mode_weights,
        "draw a million cells": partial(dist.sample, 10**6, 1),
    }.items():
        yield Row(work, best_of(task)[0], "s")
