"""Response times."""

import math

import bngsim
import numpy as np

import cellnoise as cn
from benchmarks.compare import require_agreement
from benchmarks.models import gene
from benchmarks.peers import bngsim_model
from benchmarks.report import Row
from benchmarks.timing import best_of

CELLS, PEER_CELLS, THRESHOLD = 100_000, 500, 500
# Without this analysis, one records whole trajectories that are long enough for nearly every cell.
GRID = np.linspace(0, 15_000, 1501)


def run():
    model = gene()

    def respond():
        return cn.response_times(model, f"P >= {THRESHOLD}", cells=CELLS, rng=1, threads=1)

    def in_cellnoise():
        return cn.simulate(model, GRID, PEER_CELLS, species="P", rng=2, threads=1)["P"].values

    def in_bngsim():
        runs = simulator.run_replicates(PEER_CELLS, (0, GRID[-1]), len(GRID), seed=1)
        return np.array([run.species[:, model.species.index("P")] for run in runs])

    simulator = bngsim.Simulator(bngsim_model(model), method="ssa")
    ours, result = best_of(respond)
    others = {}
    for name, simulate in {"`simulate` on a grid": in_cellnoise, "bngsim on a grid": in_bngsim}.items():
        seconds, counts = best_of(simulate)
        reached = counts >= THRESHOLD
        times = np.where(reached.any(axis=1), GRID[reached.argmax(axis=1)], GRID[-1])
        require_agreement(
            f"the mean by {name}", result.mean, times.mean(), times.std() / math.sqrt(PEER_CELLS)
        )
        others[name] = 1e6 * seconds / PEER_CELLS
    yield Row("one cell of the gene, to 500 proteins", 1e6 * ours / CELLS, "µs", others)
    yield Row("one reaction, with each cell's start and stop", 1e9 * ours / result.events, "ns")
