"""Comparisons of a sample with an exact value. Each has a false-alarm chance near one in a million."""

import numpy as np
from scipy import stats

Z = 5.0


def assert_mean(sample, expected, slack=0.0):
    """`slack` is a stated bias, as a share of the expected value."""
    sample = np.asarray(sample, dtype=float)
    error = sample.std(axis=0, ddof=1) / np.sqrt(len(sample))
    gap = np.abs(sample.mean(axis=0) - expected)
    assert (gap <= Z * error + (slack + 1e-12) * np.abs(expected)).all(), (
        sample.mean(axis=0),
        expected,
        error,
    )


def assert_variance(sample, expected, slack=0.0):
    sample = np.asarray(sample, dtype=float)
    assert_mean((sample - sample.mean(axis=0)) ** 2 * len(sample) / (len(sample) - 1), expected, slack)


def assert_same_mean(one, other):
    one, other = np.asarray(one, dtype=float), np.asarray(other, dtype=float)
    error = np.sqrt(one.var(axis=0) / len(one) + other.var(axis=0) / len(other))
    gap = np.abs(one.mean(axis=0) - other.mean(axis=0))
    assert (gap <= Z * error + 1e-12).all(), (one.mean(axis=0), other.mean(axis=0), error)


def assert_follows(counts, distribution):
    """A chi-squared test against a discrete SciPy distribution, in about twenty bins."""
    counts = np.asarray(counts).ravel()
    edges = np.unique(distribution.ppf(np.linspace(0.02, 0.98, 20)))
    expected = np.diff([0, *distribution.cdf(edges), 1]) * len(counts)
    observed = np.bincount(np.searchsorted(edges, counts), minlength=len(expected))
    assert not observed[expected == 0].any()
    assert stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue > 1e-6, counts.mean()
