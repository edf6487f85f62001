"""Fitting the toggle switch at six doses."""

from functools import partial

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.linalg import spsolve

import cellnoise as cn
from benchmarks.report import Row, at_least, at_most
from benchmarks.timing import best_of

DOSES = (0, 5, 15, 40, 100, 250)
START = {"ru": 30.0, "dv1": 1.61 / 3, "kA": 3 * 36.7}
SIDE = 50  # the plain fit is told a box that holds the start and the answer


def run():
    toggle = cn.example("toggle")
    steady = [cn.steady_state(toggle.with_parameters(A=dose)) for dose in DOSES]
    few, many = ([d.sample(n, rng=i)["U"].to_numpy() for i, d in enumerate(steady)] for n in (10**4, 10**6))
    seconds, result = best_of(partial(_fit, toggle, few))
    plain_seconds, plain = best_of(partial(_plain_fit, few), 1)
    for (low, high), value in zip(result.intervals.values(), plain, strict=True):
        assert low < value < high, "the two fits disagree"
    others = {"spsolve and L-BFGS-B": plain_seconds}
    yield Row("10,000 cells a dose", seconds, "s", others, at_least(10))
    ratio = best_of(partial(_fit, toggle, many))[0] / seconds
    yield Row("1,000,000 cells a dose, against 10,000", ratio, "times", target=at_most(2, "times"))


def _fit(model, samples):
    conditions = [cn.Condition(counts, A=dose) for dose, counts in zip(DOSES, samples, strict=True)]
    return cn.fit(model, conditions, species="U", free=START, rng=1)


def _plain_fit(samples):
    """From the same start, with no intervals."""
    histograms = [np.bincount(counts, minlength=SIDE) for counts in samples]
    u, v = np.indices((SIDE, SIDE)).reshape(2, -1)

    def marginal(ru, dv):
        rates = [ru / (1 + v**2) * (u < SIDE - 1), 1.0 * u, 9 / (1 + u**2) * (v < SIDE - 1), dv * v]
        matrix = sparse.dia_array(([*rates, -sum(rates)], [-SIDE, SIDE, -1, 1, 0]), (SIDE**2,) * 2).tocsc()
        pin = 10 * SIDE  # U = 10, V = 0
        matrix -= sparse.csc_array(([1.0], ([pin], [pin])), matrix.shape)
        weights = spsolve(matrix, -1.0 * (np.arange(SIDE**2) == pin))
        return np.bincount(u, weights) / weights.sum()

    def cost(logs):
        ru, dv1, ka = np.exp(logs)
        tables = [marginal(ru, 1 + dv1 * dose / (ka + dose)) for dose in DOSES]
        total = sum(h @ np.log(np.maximum(p, 1e-300)) for h, p in zip(histograms, tables, strict=True))
        return -total / np.sum(histograms)

    return np.exp(optimize.minimize(cost, np.log(list(START.values())), method="L-BFGS-B").x)
