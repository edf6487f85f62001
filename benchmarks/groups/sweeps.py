"""Simulated sweeps."""

from functools import partial

import numpy as np

import cellnoise as cn
from benchmarks.models import GENE_RATES, gene
from benchmarks.report import Row, at_least
from benchmarks.timing import POINTS, best_of, time_simulation

UNTIL, CELLS = 1e5, 2048


def run():
    model = gene().with_noise(cn.LogNormalOU("v0", cv=1, tau=1000))
    plain = time_simulation(model, UNTIL, CELLS)[0]
    times = np.linspace(0, UNTIL, POINTS)

    def row(work, analysis, name, centre, points, **arguments):
        over = {name: centre * np.linspace(0.9, 1.1, points)}
        sweep = partial(cn.sweep, analysis, model, over, rng=1, threads=1, **arguments)
        seconds, table = best_of(sweep)
        cost = 1e9 * seconds / float(table["events"].sum())
        return Row(f"{points:,} values of {name}, {work}", cost, "ns", {"one ensemble": plain}, at_least(0.8))

    for name, centre, points in (
        *(("d1", GENE_RATES["d1"], n) for n in (4, 256, CELLS)),
        ("v0.tau", 1000, 16),
    ):
        cells = CELLS // points
        work = f"{cells} cell{'s' * (cells > 1)} each"
        yield row(work, cn.simulate, name, centre, points, times=times, cells=cells)
    work, settings = "decomposed over 10⁸ s", {"species": "P", "method": "simulation", "duration": 1e8}
    yield row(work, cn.decompose_noise, "v0.tau", 1000, 4, **settings)
