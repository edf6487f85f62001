"""One point of Fig. 2.

Also the whole of Fig. 3, against that one point.
"""

import math
from functools import cache

import bngsim
import numpy as np
import pandas as pd
from scipy.signal import lfilter

import cellnoise as cn
from benchmarks.compare import require_agreement
from benchmarks.models import GENE_RATES, gene
from benchmarks.peers import bngsim_model
from benchmarks.report import Row, at_least, vector_target
from benchmarks.timing import best_of

DURATION, CV, TAU = 1e8, 1, 1000
MODELS = 10_000
KNOT_SPACING = TAU / 50
BURN_IN_SAMPLES = 50  # one is taken every TAU


def run():
    model = gene().with_noise(cn.LogNormalOU("v0", cv=CV, tau=TAU))

    def decompose(duration=DURATION):
        return cn.decompose_noise(model, "P", method="simulation", duration=duration, rng=1, threads=1)

    decompose(DURATION / 10)
    ours, eta = best_of(decompose)
    theirs, estimates = bngsim_point()
    for name, value in estimates.items():
        stderr = math.sqrt(2) * getattr(eta.stderr, name)  # the two runs are equally long
        require_agreement(f"bngsim's {name}", getattr(eta, name), value, stderr)
    yield Row("10⁸ s, two reporters", ours, "s", {"bngsim": theirs}, vector_target(30))

    seconds, exact = best_of(lambda: cn.decompose_noise(model, "P", method="moments"), 10)
    for name, value in estimates.items():
        require_agreement(f"bngsim's {name}", getattr(exact, name), value, getattr(eta.stderr, name))
    yield Row("the same point, exactly", seconds, "s", {"bngsim": theirs}, at_least(1000))

    models = random_genes(MODELS)
    seconds, table = best_of(lambda: cn.sweep(cn.decompose_noise, model, models, species="P", threads=1), 1)
    if unsolved := int((table["method"] != "moments").sum()):
        raise SystemExit(f"{unsolved} of the models of Fig. 3 were not solved exactly")
    yield Row(f"all {MODELS:,} models of Fig. 3, exactly", seconds, "s", {"bngsim": theirs}, at_least(1))


def random_genes(count: int) -> pd.DataFrame:
    """Log-normal rates, and for k0 a log-normal chance that the promoter is on. One rate fluctuates."""
    rng = np.random.default_rng(1)

    def around(mean: float, spread: float) -> np.ndarray:
        return mean * rng.lognormal(-(spread**2) / 2, spread, count)

    rates = {name: around(rate, 0.2) for name, rate in GENE_RATES.items()}
    active = np.minimum(around(GENE_RATES["k0"] / (GENE_RATES["k0"] + GENE_RATES["k1"]), 0.7), 0.99)
    rates["k0"] = rates["k1"] * active / (1 - active)
    return pd.DataFrame(rates | {"noise.on": rng.choice(list(rates), count), "noise.tau": around(2500, 0.5)})


@cache
def bngsim_point() -> tuple[float, dict[str, float]]:
    """The seconds that bngsim's run takes once its rate table is loaded, and its estimates."""
    pair = gene(copies=("1", "2"))
    simulator = bngsim.Simulator(bngsim_model(pair, _transcription()), method="ssa")
    seconds, result = best_of(lambda: simulator.run((0, DURATION), round(DURATION / TAU) + 1, seed=1), 1)
    counts = np.asarray(result.species)[BURN_IN_SAMPLES:]
    first, second = (counts[:, pair.species.index(name)] for name in ("P1", "P2"))
    mean = np.mean([first, second])
    return seconds, {
        "mean": mean,
        "intrinsic": math.sqrt(np.mean((first - second) ** 2) / 2) / mean,
        "extrinsic": math.sqrt(np.mean(first * second) - mean**2) / mean,
    }


def _transcription() -> cn.Series:
    times = np.arange(0, DURATION + KNOT_SPACING, KNOT_SPACING)
    memory, variance = math.exp(-KNOT_SPACING / TAU), math.log1p(CV**2)
    kicks = np.random.default_rng(1).standard_normal(len(times))
    z = lfilter([math.sqrt(1 - memory**2)], [1, -memory], kicks)
    return cn.Series("v0", times, GENE_RATES["v0"] * np.exp(math.sqrt(variance) * z - variance / 2))
