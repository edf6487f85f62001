"""Two Dask workers."""

import time
from functools import partial

import numpy as np

import cellnoise as cn
from benchmarks.models import GENE_RATES, gene
from benchmarks.report import Row, at_least
from benchmarks.timing import best_of


def run(seconds=60):
    from distributed import LocalCluster

    def timed(points, executor):
        over = {"d1": GENE_RATES["d1"] * np.linspace(0.9, 1.1, points)}
        work = {"times": [1e5], "cells": 2048, "species": "P", "rng": 1, "threads": 1}
        sweep = partial(cn.sweep, cn.simulate, gene(), over, executor=executor, **work)
        return best_of(sweep, 1, time.perf_counter)

    timed(2, None)
    points, found = max(round(4 * seconds / timed(4, None)[0]), 8), []
    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    for count in (1, 2):
        with (
            LocalCluster(n_workers=count, threads_per_worker=1, **local) as cluster,
            cluster.get_client() as client,
        ):
            timed(8, client)  # so that each worker has loaded the kernel
            found.append(timed(points, client))
    (one, expected), (two, table) = found
    assert table.identical(expected)
    yield Row(f"a sweep of {points:,} ensembles", two, "s", {"one worker": one}, at_least(1.7))
