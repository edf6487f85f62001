"""The autocorrelation of the gene's protein."""

import math

import bngsim
import numpy as np
from scipy.signal import correlate

import cellnoise as cn
from benchmarks.compare import require_agreement
from benchmarks.models import gene
from benchmarks.peers import bngsim_model
from benchmarks.report import Row
from benchmarks.timing import best_of

SPACING, LAGS, BURN_IN, SEGMENTS = 100, 100, 300, 64  # the last three are counts
DURATION = 1e8


def run():
    model = gene()

    def ours(method):
        return cn.autocorrelation(model, "P", method=method, rng=1, threads=1)

    ours("simulation")
    exact_seconds, exact = best_of(lambda: ours("moments"))
    simulated_seconds, simulated = best_of(lambda: ours("simulation"))
    require_agreement("the simulated lifetime", exact.lifetime, simulated.lifetime, simulated.stderr.lifetime)
    seconds, lifetime, stderr = _bngsim_lifetime(model)
    require_agreement("bngsim's lifetime", exact.lifetime, lifetime, stderr)
    # Errors fall as the root of the time, so this is what bngsim needs to be as precise as our simulation.
    peer = {"bngsim": seconds * (stderr / simulated.stderr.lifetime) ** 2}
    precision = f"{simulated.stderr.lifetime / exact.lifetime:.1%}"
    yield Row(f"simulated, lifetime to {precision}", simulated_seconds, "s", peer, None)
    yield Row(f"exact, beside a lifetime to {precision}", exact_seconds, "s", peer, None)


def _bngsim_lifetime(model: cn.Model) -> tuple[float, float, float]:
    """The seconds for one long run, and the lifetime from it with its standard error."""
    simulator = bngsim.Simulator(bngsim_model(model), method="ssa")
    seconds, result = best_of(lambda: simulator.run((0, DURATION), round(DURATION / SPACING) + 1, seed=1), 1)
    protein = np.asarray(result.species)[BURN_IN:, model.species.index("P")]
    lifetimes = []
    for segment in np.array_split(protein - protein.mean(), SEGMENTS):
        curve = correlate(segment, segment)[len(segment) - 1 :][:LAGS]
        after = int((curve < curve[0] / math.e).argmax())
        lifetimes.append(
            SPACING * np.interp(curve[0] / math.e, curve[[after, after - 1]], [after, after - 1])
        )
    return seconds, np.mean(lifetimes), np.std(lifetimes, ddof=1) / math.sqrt(SEGMENTS)
