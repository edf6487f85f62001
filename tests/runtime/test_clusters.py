"""Executors, a real Dask cluster on loopback, checkpoints and streaming."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr

import cellnoise as cn
from cellnoise.runtime import clusters, parcels
from cellnoise.runtime.executors import map_on

GENE, TIMES = cn.example("gene"), [0, 200, 500]
OVER = {"v0": np.linspace(0.05, 0.1, 12)}
SCRIPT = """
import os, sys, numpy as np, cellnoise as cn
def analysis(model, rng):
    if model.parameters["v0"] > 0.09 and len(sys.argv) > 2:
        os.kill(os.getpid(), 9)
    print("worked", flush=True)
    return np.random.default_rng(rng).random(3)
over = {"v0": np.linspace(0.05, 0.1, 12)}
cn.save(cn.sweep(analysis, cn.example("gene"), over, threads=1, checkpoint=sys.argv[1]), sys.argv[1] + ".nc")
"""


def runs(model=GENE, cells=100, **options):
    return cn.simulate(model, TIMES, cells, **{"rng": 1} | options)


def test_a_cluster_gives_the_local_result_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    flag = tmp_path / "alive"

    def analysis(model, rng):
        if model.parameters["v0"] > 0.075 and flag.exists():
            flag.rename(flag.with_name("killed"))
            os.kill(os.getpid(), signal.SIGKILL)
        return cn.simulate(model, [500], 20, rng=rng, threads=1)

    local = cn.sweep(analysis, GENE, OVER, rng=1)
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as client,
    ):
        xr.testing.assert_identical(runs(executor=cluster.scheduler_address), runs())
        pairs = np.random.default_rng(1).gamma(5, size=(2, 50))
        there, here = (cn.decompose_reporters(*pairs, rng=1, executor=e) for e in (client, None))
        assert there.stderr == here.stderr
        counts, simple = np.random.default_rng(1).poisson(7, 300), cn.Model(["-> X; k", "X -> ; X"], {"k": 5})
        there, here = (
            cn.fit(simple, counts, species="X", free="k", starts=3, rng=1, executor=e) for e in (client, None)
        )
        assert (there.parameters, there.intervals, there.solves) == (
            here.parameters,
            here.intervals,
            here.solves,
        )
        with pytest.raises(cn.ModelError, match="additive: unknown species 'Q'"):
            runs(method="langevin", additive={"Q": 1}, executor=client)
        flag.touch()
        xr.testing.assert_identical(cn.sweep(analysis, GENE, OVER, rng=1, executor=client), local)
    assert not flag.exists()


def test_another_version_and_a_missing_dask_are_refused(monkeypatch):
    with pytest.raises(cn.CellNoiseError, match="same version"):
        parcels.result_of(parcels.perform("0.0.1", b"", b""))
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(cn.CellNoiseError, match="needs Dask"), clusters.connected(""):
        pass


def test_a_killed_sweep_resumes_with_its_seed(tmp_path):
    command = [sys.executable, "-c", SCRIPT, str(tmp_path / "parts")]
    assert subprocess.run([*command, "die"], capture_output=True).returncode == -signal.SIGKILL
    assert 0 < subprocess.check_output(command).count(b"worked") < 12
    resumed = cn.load_result(tmp_path / "parts.nc")
    whole = cn.sweep(lambda _, rng: np.random.default_rng(rng).random(3), GENE, OVER, rng=resumed.seed)
    xr.testing.assert_equal(resumed["value"], whole["value"])


def test_packed_sweeps_resume_with_their_failures(tmp_path):
    def table(**options):
        return cn.sweep(cn.simulate, GENE, {"M": [1, -1, 2, 3]}, times=TIMES, cells=5, rng=1, **options)

    for _ in range(2):
        xr.testing.assert_identical(table(checkpoint=tmp_path, threads=2), table())


def test_damaged_parts_are_recomputed_and_foreign_ones_refused(tmp_path):
    first = runs(rng=None, checkpoint=tmp_path)
    damaged, lost, *_ = tmp_path.iterdir()
    content = bytearray(damaged.read_bytes())
    content[-400] ^= 1
    damaged.write_bytes(content)
    lost.unlink()
    with ThreadPoolExecutor(3) as pool:
        xr.testing.assert_identical(runs(rng=None, checkpoint=tmp_path, executor=pool), first)
    xr.testing.assert_identical(runs(rng=first.seed), first)
    for change, words in (
        ({"rng": 1}, "the seed was"),
        ({"cells": 99}, "cells was 100 and is now 99"),
        ({"model": GENE.with_parameters(v0=0.1)}, "parameter v0 was 0.07 and is now 0.1"),
    ):
        with pytest.raises(cn.CellNoiseError, match=words):
            runs(checkpoint=tmp_path, **{"rng": None} | change)


def test_streamed_runs_and_summaries_match_those_in_memory(tmp_path):
    whole = runs()
    xr.testing.assert_identical(runs(out=tmp_path / "runs.nc"), whole)
    xr.testing.assert_identical(cn.load_result(tmp_path / "runs.nc"), whole)
    summary, values = runs(summary=True, threads=1), whole["P"].values
    xr.testing.assert_identical(runs(summary=True, threads=3), summary)
    expected = [values.mean(0), values.std(0, ddof=1), values.min(0), values.max(0)]
    np.testing.assert_allclose(summary["P"], expected, rtol=1e-12)
    with pytest.raises(cn.CellNoiseError, match=r"out=.*summary=True"):
        runs(cells=1e12)


def test_a_steady_start_resumes_and_keeps_its_clock_on_disk(tmp_path):
    noisy = GENE.with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
    first = runs(noisy, initial="steady", rng=None, checkpoint=tmp_path / "parts")
    again = runs(noisy, initial="steady", rng=None, checkpoint=tmp_path / "parts", out=tmp_path / "runs.nc")
    xr.testing.assert_identical(again, first)
    xr.testing.assert_identical(cn.load_result(tmp_path / "runs.nc"), first)


def test_closures_travel_both_ways_through_a_process_pool_and_its_death_is_explained():
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        assert [made() for made in map_on(pool, "", lambda n: lambda: n * n, range(5))] == [0, 1, 4, 9, 16]
        with pytest.raises(cn.CellNoiseError, match="executor gave up"):
            map_on(pool, "", os._exit, [1])
