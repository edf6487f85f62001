"""Measured reporters and tables."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import cellnoise as cn
from benchmarks.report import Row
from benchmarks.timing import best_of


def squared_noises(first, second, axis):
    a, b = (x / x.mean(axis, keepdims=True) for x in (first, second))
    return np.array([((a - b) ** 2).mean(axis) / 2, (a * b).mean(axis) - 1])


def run():
    rng = np.random.default_rng(1)
    pairs = rng.gamma(16, 1, 10**6) * rng.gamma(50, 1, (2, 10**6))
    peer = partial(stats.bootstrap, paired=True, n_resamples=2000, batch=100, method="percentile", rng=1)
    for cells in (250, 10**4, 10**6):
        sample = tuple(pairs[:, :cells])
        ours = best_of(partial(cn.decompose_reporters, *sample, rng=1))[0]
        others = {"SciPy": best_of(partial(peer, sample, squared_noises))[0]} if cells < 10**6 else {}
        yield Row(f"2,000 resamples of {cells:,} cells", ours, "s", others)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "cells.csv"
        for name, style in (("commas", {}), ("semicolons", {"sep": ";", "decimal": ","})):
            pd.DataFrame({"CFP": pairs[0], "YFP": pairs[1]}).to_csv(path, index=False, **style)
            others = {"pandas, told the layout": best_of(partial(pd.read_csv, path, **style))[0]}
            yield Row(f"read 1,000,000 rows, {name}", best_of(partial(cn.read_table, path))[0], "s", others)
