"""Distributions worked out without the package's solvers."""

from functools import cache

import numpy as np
from scipy import stats

import cellnoise as cn


def table(probabilities, species="X", **options):
    probabilities = np.asarray(probabilities, dtype=float)
    states = np.indices(probabilities.shape).reshape(probabilities.ndim, -1).T
    return cn.Distribution(species, states, probabilities.ravel(), method="formula", **options)


def poisson(mean, size=120):
    return stats.poisson.pmf(np.arange(size), mean)


def drawn(dist, n, seed=1):
    return cn.Distribution.from_counts(dist.sample(n, seed))


def _solved(shape, moves, species):
    size = int(np.prod(shape))
    rates = np.zeros((size, size))
    for state in np.ndindex(shape):
        for target, rate in moves(*state):
            if all(0 <= count < limit for count, limit in zip(target, shape, strict=True)):
                rates[np.ravel_multi_index(target, shape), np.ravel_multi_index(state, shape)] += rate
    rates -= np.diag(rates.sum(axis=0))
    rates[0] = 1
    return table(np.linalg.solve(rates, np.eye(size)[0]).clip(0).reshape(shape), species)


@cache
def toggle():
    def moves(u, v):
        return [((u + 1, v), 10 / (1 + v**2)), ((u - 1, v), u), ((u, v + 1), 9 / (1 + u**2)), ((u, v - 1), v)]

    return _solved((38, 36), moves, ["U", "V"]).with_model(cn.example("toggle"))


@cache
def t7(k0=0.0011, k1=0.0087, mu=0.007):
    def moves(n, bound):
        yield (n + 1, bound), k0 * (10 - bound) + k1 * bound
        yield (n - 1, bound + 1), 0.01 * (10 - bound) * n
        yield (n + 1, bound - 1), 0.11 * bound
        yield (n - 1, bound), 0.003 * n
        for kept, chance in enumerate(stats.binom.pmf(np.arange(n + 1), n, 0.5)):
            yield (kept, 0), chance * mu / (1 + n)

    return _solved((70, 11), moves, ["n", "O1"])
