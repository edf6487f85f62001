"""Modified Gibbs sampling."""

import numpy as np

import cellnoise as cn
from benchmarks.report import Row
from benchmarks.timing import best_of

SAMPLES, NUMPY_SAMPLES = 100_000, 2000


def run():
    toggle = cn.example("toggle")
    for moves in ("plain", "rotated", "hyperspherical", "blocks"):
        others = {"a NumPy loop": _numpy_cost()} if moves == "plain" else {}
        yield Row(f"toggle, {moves} moves", _cost(toggle, SAMPLES, moves), "µs a sample", others)
    yield Row("rb-e2f, moves along reactions", _cost(cn.example("rb-e2f"), 5000, "reactions"), "µs a sample")


def _cost(model, samples, moves) -> float:
    def sample():
        return cn.steady_state(model, method="gibbs", moves=moves, samples=samples, rng=1, threads=1)

    seconds, result = best_of(sample)
    return 1e6 * seconds / len(result.states)


def _numpy_cost() -> float:
    """The same plain moves, told that counts stay below 40."""

    def sample():
        rng, state, counts = np.random.default_rng(1), [10, 0], np.arange(1, 40)
        for _ in range(NUMPY_SAMPLES):
            for species, rate in enumerate((10, 9)):
                ratios = rate / (1 + state[1 - species] ** 2) / counts
                cumulative = np.cumsum(np.append(1, np.cumprod(ratios)))
                state[species] = np.searchsorted(cumulative, rng.random() * cumulative[-1])

    return 1e6 * best_of(sample)[0] / NUMPY_SAMPLES
